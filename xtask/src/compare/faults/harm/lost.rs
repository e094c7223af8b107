//! Whether a write loses something.

use serde_json::Value;

use super::Harm;
use super::timeline::{Timeline, wanted};
use crate::api::{Fields, Kind};
use crate::compare::faults::object::{Object, active_pods, count};
use crate::compare::mirror::Change;
use crate::compare::state::{node_of, size_of, template_of};

pub(super) fn by(change: &Change, timeline: &Timeline) -> Option<(Harm, String)> {
    if timeline.is_deletion(change) {
        let harm = by_deletion(change.kind, timeline.before(change)?, timeline)?;
        Some((harm, format!("{} {} is deleted", change.kind, change.object.name())))
    } else if change.kind == Kind::Job {
        by_job_status(&change.object, timeline)
    } else {
        None
    }
}

fn by_deletion(kind: Kind, object: &Value, timeline: &Timeline) -> Option<Harm> {
    if timeline.orphaners.contains(object.owner("uid")) {
        // Nobody can keep a creation or an adoption from crossing the owner's deletion.
        return timeline.taken_back.contains(object.uid()).then_some(Harm::OrphanDeleted);
    }
    if kind == Kind::PersistentVolumeClaim {
        return (!policy_allows(object, timeline)).then_some(Harm::ClaimDeleted);
    }
    if timeline.is_garbage(object) || timeline.disrupted.contains(object.uid()) {
        return None;
    }
    let mut pods = active_pods(&timeline.objects);
    match kind {
        Kind::Pod if object.has_ended() => None,
        Kind::Pod if !has_cause(object, timeline) => Some(Harm::PodDeleted),
        Kind::Pod => {
            let floor = timeline.script.min_available()?;
            let was_up = timeline.most_ready >= timeline.script.size;
            (was_up && object.phase() == "Running" && timeline.ready_pods() <= floor)
                .then_some(Harm::BudgetBroken)
        }
        Kind::ReplicaSet if timeline.script.kind == Kind::Deployment => {
            pods.any(|pod| pod.owner("uid") == object.uid()).then_some(Harm::RevisionDeleted)
        }
        Kind::ControllerRevision => {
            let is_of_it = |pod: &Value| {
                object.name().ends_with(pod.text("/metadata/labels/controller-revision-hash"))
            };
            pods.any(is_of_it).then_some(Harm::RevisionDeleted)
        }
        Kind::Job if timeline.script.kind == Kind::CronJob => {
            let may_replace = timeline.script.spec["concurrencyPolicy"] == "Replace";
            (!may_replace && !object.has_condition("Complete")).then_some(Harm::RunDeleted)
        }
        _ => None,
    }
}

fn policy_allows(claim: &Value, timeline: &Timeline) -> bool {
    let policy = &timeline.script.spec["persistentVolumeClaimRetentionPolicy"];
    let was_surplus = || {
        let mut sets = timeline.generations_since_deletion(claim.owner("uid")).iter();
        sets.any(|set| claim.ordinal() >= Some(size_of(set)))
    };
    timeline.is_garbage(claim)
        && match claim.owner("kind") {
            "Pod" => policy["whenScaled"] == "Delete" && was_surplus(),
            _ => policy["whenDeleted"] == "Delete",
        }
}

fn has_cause(pod: &Value, timeline: &Timeline) -> bool {
    let owners = timeline.generations_since_birth(pod.uid());
    let is_outdated = || owners.iter().any(|owner| template_of(owner) != template_of(pod));
    let has_twin = |key: fn(&Value) -> &str| {
        !key(pod).is_empty() && timeline.siblings(pod).any(|other| key(other) == key(pod))
    };
    match timeline.script.kind {
        Kind::StatefulSet => {
            is_outdated() || owners.iter().any(|set| pod.ordinal() >= Some(size_of(set)))
        }
        Kind::DaemonSet => {
            is_outdated() || timeline.unsuitable_nodes.contains(node_of(pod)) || has_twin(node_of)
        }
        _ => {
            let has_shrunk = owners.windows(2).any(|pair| wanted(&pair[1]) < wanted(&pair[0]));
            // A workload that is made again may adopt pods after it has made its own.
            let may_have_surplus = owners.iter().any(|owner| owner.uid() != owners[0].uid())
                || owners.iter().any(|owner| count(timeline.siblings(pod)) >= wanted(owner));
            has_shrunk || may_have_surplus || has_twin(Object::completion_index)
        }
    }
}

fn by_job_status(job: &Value, timeline: &Timeline) -> Option<(Harm, String)> {
    let (failed, disrupted) = (job.number("/status/failed"), count(timeline.disrupted.iter()));
    if failed > disrupted {
        let evidence = format!("{} counts {failed} failures of {disrupted}", job.name());
        return Some((Harm::FalseFailure, evidence));
    }
    // A Job that is made again cannot count the pods that went before it came.
    let own = timeline.successes.iter().filter(|pod| pod.owner("uid") == job.uid());
    let (counted, succeeded) = (job.number("/status/succeeded"), count(own));
    (job.has_condition("Complete") && counted < succeeded).then(|| {
        (
            Harm::SuccessUncounted,
            format!("{} counts {counted} successes of {succeeded}", job.name()),
        )
    })
}
