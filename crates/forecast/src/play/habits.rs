//! How the pods of each workload behave: how long they take, and which never turn ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_api::Fields;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_objects::{Key, Kind, Labels, Text, Time};
use rollcall_support::annotations::{READY, START_SECONDS, STOP_SECONDS};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::survey::{Lineage, Resident, Trouble, Workload};
use crate::{Basis, Name, Options, Snapshot, Timing};

const DEFAULT_SECONDS: f64 = 1.0;
/// Beyond this, a pod has more likely been unready for a while since it started.
const LONGEST_PLAUSIBLE_START: f64 = 3600.0;
/// A pod that is this much later than expected is not going to turn ready.
pub(crate) const OVERDUE: Duration = Duration::from_secs(60);

pub(crate) struct Habits {
    pub(super) broken_images: Vec<String>,
    /// What is taken to go on failing, in words.
    pub(crate) inferences: BTreeSet<String>,
    pub(crate) timings: BTreeMap<Name, Timing>,
    /// The workload of each pod that is there already.
    owners: BTreeMap<Key, Name>,
    /// The labels of templates whose pods all fail, so that further ones will too.
    failing: Vec<(Text, Labels)>,
}

impl Habits {
    pub(super) fn new(
        snapshot: &Snapshot,
        lineages: &BTreeMap<Name, Lineage>,
        options: &Options,
    ) -> Self {
        let (inferences, timings, owners, failing) = Default::default();
        let mut habits = Self {
            broken_images: options.broken_images.clone(),
            inferences,
            timings,
            owners,
            failing,
        };
        for (name, lineage) in lineages {
            let pods: Vec<_> = snapshot.pods_of(lineage).map(|(pod, _)| pod).collect();
            let timing = timing(snapshot, lineage, options);
            let (ready, unready): (Vec<&Resident>, Vec<_>) =
                pods.iter().partition(|it| it.pod.is_ready);
            let is_alive = |node: &Text| snapshot.nodes.get(node).is_none_or(|it| it.is_alive);
            for it in unready
                .into_iter()
                .filter(|it| it.host().is_some_and(is_alive) && it.pod.is_active())
            {
                let meta = &it.pod.meta;
                match &it.trouble {
                    _ if !has_failed(it, &timing, snapshot.now) => {}
                    Some(Trouble::ImagePull { .. }) if has_new_credentials(snapshot, lineage) => {
                        habits
                            .inferences
                            .insert(format!("the new credentials of {name} pull its image"));
                    }
                    Some(Trouble::ImagePull { image, .. })
                        if ready.iter().all(|it| !it.images.contains(image)) =>
                    {
                        habits.broken_images.push(image.to_string());
                        habits
                            .inferences
                            .insert(format!("the image {image} still cannot be pulled"));
                    }
                    _ if ready.iter().all(|it| it.pod.meta.labels != meta.labels) => {
                        habits.failing.push((meta.key.namespace.clone(), meta.labels.clone()));
                        habits.inferences.insert(format!(
                            "the template of {name} whose pods fail now goes on failing"
                        ));
                    }
                    _ => {}
                }
            }
            habits.owners.extend(pods.iter().map(|it| (it.pod.meta.key.clone(), name.clone())));
            habits.timings.insert(name.clone(), timing);
        }
        habits
    }

    pub(super) fn slowest(&self, lineages: &BTreeMap<Name, Lineage>) -> Duration {
        let waits = lineages.values().map(|it| f64::from(it.workload.min_ready_seconds));
        let timings =
            self.timings.values().flat_map(|it| [it.startup_seconds, it.shutdown_seconds]);
        duration(waits.chain(timings).fold(0.0, f64::max))
    }

    /// Tells the simulated kubelet what to make of a pod that is there already.
    pub(super) fn script_present(&self, it: &Resident, pod: &mut Value, now: Time) {
        let timing = self.owners.get(&it.pod.meta.key).and_then(|name| self.timings.get(name));
        let Some(timing) = timing else { return };
        script(pod, timing, !it.pod.is_ready && has_failed(it, timing, now));
        if !it.pod.is_ready {
            // Its start time then counts, as for a pod whose containers are yet to come.
            pod["status"]["phase"] = json!("Pending");
        }
    }

    /// Likewise for a pod that a controller creates.
    pub(super) fn script_new(&self, pod: &mut Value) {
        let metadata = &pod["metadata"];
        let (owner, namespace) = (&metadata["ownerReferences"][0], metadata["namespace"].text());
        let suffix = format!("-{}", metadata["labels"][TEMPLATE_HASH_LABEL].text());
        let is_owner = |name: &Name| {
            let stem = owner["name"]
                .text()
                .strip_suffix(&suffix)
                .filter(|_| name.kind == Kind::DEPLOYMENT);
            name.key.namespace == namespace
                && match stem {
                    // A long name is cut to make room for the hash.
                    Some(stem) => {
                        name.key.name == stem || stem.len() > 240 && name.key.name.starts_with(stem)
                    }
                    None => owner["kind"] == name.kind.name() && owner["name"] == *name.key.name,
                }
        };
        let Some((_, timing)) = self.timings.iter().find(|(name, _)| is_owner(name)) else {
            return;
        };
        let labels = Labels::deserialize(&metadata["labels"]).unwrap_or_default();
        let fails = self.failing.iter().any(|it| it.0 == namespace && it.1 == labels);
        script(pod, timing, fails);
        // The start time has the probes' delays in it, and the controllers that open gates are absent.
        for list in ["containers", "initContainers"] {
            for container in
                pod["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
            {
                json_patch::merge(
                    container,
                    &json!({"readinessProbe": null, "startupProbe": null}),
                );
            }
        }
        json_patch::merge(
            &mut pod["spec"],
            &json!({"readinessGates": null, "schedulerName": "default-scheduler"}),
        );
    }
}

fn has_new_credentials(snapshot: &Snapshot, lineage: &Lineage) -> bool {
    let credentials = |it: &Workload| {
        let spec = it.template.pod_parts().spec;
        ["imagePullSecrets", "serviceAccountName"]
            .map(|field| spec.get(field).map(ToString::to_string))
    };
    let present = snapshot.workloads.get(&lineage.workload.name);
    present.is_some_and(|it| credentials(it) != credentials(&lineage.workload))
}

fn script(pod: &mut Value, timing: &Timing, fails: bool) {
    let annotations = &mut pod["metadata"]["annotations"];
    annotations[START_SECONDS] = timing.startup_seconds.to_string().into();
    annotations[STOP_SECONDS] = timing.shutdown_seconds.to_string().into();
    if fails {
        annotations[READY] = json!("false");
    }
}

/// Whether a pod that is not ready has had its chance.
pub(crate) fn has_failed(it: &Resident, timing: &Timing, now: Time) -> bool {
    let is_overdue = |since| now.since(since) > duration(timing.longest_start) + OVERDUE;
    it.host().is_some() && (it.has_lasting_trouble() || it.unready_since.is_some_and(is_overdue))
}

pub(crate) fn timing(snapshot: &Snapshot, lineage: &Lineage, options: &Options) -> Timing {
    let name = &lineage.workload.name;
    let new = Value::Object(lineage.workload.template.fields());
    // It is the pods of the present template that will have to end.
    let present = snapshot.workloads.get(name).map(|it| Value::Object(it.template.fields()));
    let present = present.as_ref().unwrap_or(&new);
    let annotated = |template: &Value, name: &str| {
        let text = template["metadata"]["annotations"][name].as_str()?;
        text.trim_end_matches('s').parse().ok().filter(|it: &f64| (0.0..1e9).contains(it))
    };
    let longest = |template: &Value, pick: fn(&Value) -> Option<f64>| {
        containers(template).filter_map(pick).reduce(f64::max).filter(|it| *it > 0.0)
    };

    let probes = longest(&new, |it| {
        let delays = ["readinessProbe", "startupProbe"]
            .map(|probe| it[probe]["initialDelaySeconds"].as_f64());
        delays.into_iter().flatten().reduce(f64::max)
    });
    let mut seen: Vec<_> = snapshot.pods_of(lineage).filter_map(|(pod, _)| pod.startup()).collect();
    seen.sort();
    // Of an even number the shorter counts: a pod that was once unready shows too long a time.
    let live =
        seen.get(seen.len().saturating_sub(1) / 2).filter(|_| !snapshot.simulated.contains(name));
    let live = live
        .map(Duration::as_secs_f64)
        .filter(|it| *it >= probes.unwrap_or(DEFAULT_SECONDS) && *it <= LONGEST_PLAUSIBLE_START);
    let (startup_seconds, startup_from) = first([
        (options.startup.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(&new, START_SECONDS).map(|it| it + probes.unwrap_or(0.0)), Basis::Annotation),
        (live, Basis::LivePods),
        (probes, Basis::Probes),
    ]);
    let (shutdown, shutdown_from) = first([
        (options.shutdown.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(present, STOP_SECONDS), Basis::Annotation),
        (longest(present, |it| sleep_of(&it["lifecycle"]["preStop"])), Basis::PreStop),
    ]);
    let grace = present["spec"]["terminationGracePeriodSeconds"].as_f64().unwrap_or(f64::MAX);
    let allowed = longest(&new, |it| {
        let field = |name: &str| it["startupProbe"][name].as_f64();
        Some(
            field("initialDelaySeconds").unwrap_or(0.0)
                + field("periodSeconds")? * field("failureThreshold")?,
        )
    });
    // A pod that were ready at once would hide the dip that every real one causes.
    Timing {
        startup_seconds: startup_seconds.max(0.25),
        startup_from,
        shutdown_seconds: shutdown.min(grace),
        shutdown_from,
        longest_start: startup_seconds.max(allowed.unwrap_or(0.0)),
    }
}

fn first<const N: usize>(sources: [(Option<f64>, Basis); N]) -> (f64, Basis) {
    let known = sources.into_iter().find_map(|(seconds, basis)| Some((seconds?, basis)));
    known.unwrap_or((DEFAULT_SECONDS, Basis::Default))
}

/// The seconds of `sleep: {seconds: 5}`, `[sleep, 5]` or `[sh, -c, sleep 5]`.
fn sleep_of(hook: &Value) -> Option<f64> {
    let words = hook["exec"]["command"].items().iter().flat_map(|it| it.text().split([' ', ';']));
    let argument = words.skip_while(|word| !word.ends_with("sleep")).nth(1);
    let typed = argument.and_then(|it| it.trim_end_matches('s').parse::<u32>().ok());
    hook["sleep"]["seconds"].as_f64().or(typed.map(f64::from))
}

pub(crate) fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    ["containers", "initContainers"].into_iter().flat_map(|list| template["spec"][list].items())
}

pub(crate) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
