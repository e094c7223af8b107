//! Whether a write does something twice.

use serde_json::Value;

use super::Harm;
use super::timeline::{Timeline, wanted};
use crate::api::{Fields, Kind};
use crate::compare::faults::object::{Object, count};
use crate::compare::mirror::{Change, of_kind};
use crate::compare::state::{node_of, template_of};

pub(super) fn by(change: &Change, timeline: &Timeline) -> Option<(Harm, String)> {
    let (object, name) = (&*change.object, change.object.name());
    let is_creation = timeline.before(change).is_none();
    match change.kind {
        Kind::Pod if is_creation => is_surplus(object, timeline)
            .then(|| (Harm::SurplusPod, format!("{name} is made beside enough others"))),
        Kind::Pod if timeline.is_success(change) => is_repeat(object, timeline)
            .then(|| (Harm::WorkRepeated, format!("{name} succeeds at work that was done"))),
        Kind::ReplicaSet if is_creation => {
            let twin = of_kind(&timeline.objects, Kind::ReplicaSet).find(|set| {
                set.owner("uid") == object.owner("uid") && template_of(set) == template_of(object)
            })?;
            Some((Harm::SurplusSet, format!("{name} is made beside {}", twin.name())))
        }
        Kind::Job => {
            let counted = object.number("/status/succeeded");
            let succeeded = count(timeline.successes.iter().filter(|pod| job_of(pod) == name));
            (counted > succeeded).then(|| {
                (
                    Harm::SuccessOvercounted,
                    format!("{name} counts {counted} successes of {succeeded}"),
                )
            })
        }
        _ => None,
    }
}

/// Whether its owner now has more pods than it has ever asked for.
fn is_surplus(pod: &Value, timeline: &Timeline) -> bool {
    let siblings = || timeline.siblings(pod);
    if timeline.script.kind == Kind::DaemonSet {
        let surge = timeline.script.spec.number("/updateStrategy/rollingUpdate/maxSurge");
        let on_node = || siblings().filter(|other| node_of(other) == node_of(pod));
        return count(on_node()) > surge || on_node().any(|it| template_of(it) == template_of(pod));
    }
    let most = timeline.owner_generations(pod).iter().map(|owner| wanted(owner)).max();
    let index = pod.completion_index();
    count(siblings()) >= most.unwrap_or(0)
        || (!index.is_empty() && siblings().any(|other| other.completion_index() == index))
}

/// Whether its index, or else every completion of its Job, has succeeded before.
fn is_repeat(pod: &Value, timeline: &Timeline) -> bool {
    let mut earlier = timeline.successes.iter().filter(|other| job_of(other) == job_of(pod));
    match pod.completion_index() {
        // A CronJob's Job has one completion.
        "" => count(earlier) >= timeline.script.spec.number("/completions").max(1),
        index => earlier.any(|other| other.completion_index() == index),
    }
}

/// The name of the Job that made this pod, which outlasts its owner reference.
fn job_of(pod: &Value) -> &str {
    let prefix = pod.text("/metadata/generateName").trim_end_matches('-');
    match pod.completion_index() {
        "" => prefix,
        _ => prefix.rsplit_once('-').map_or(prefix, |(job, _index)| job),
    }
}
