//! How the pods of each workload behave: how long they take, and which never turn ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_objects::patch::apply_strategic_merge;
use rollcall_objects::pod::{
    Container, LifecycleHandler, PodFailure, PodSpec, PodTemplateSpec, TEMPLATE_HASH_LABEL,
};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Labels, ObjectMeta, ResourceVersion, Text, Time};
use rollcall_support::annotations::{READY, START_SECONDS, STOP_SECONDS};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Basis, Timing};
use crate::object::ObjectRef;
use crate::options::Options;
use crate::snapshot::{Snapshot, SnapshotPod, WorkloadHistory};

const DEFAULT_SECONDS: f64 = 1.0;
/// Beyond this, a pod has more likely been unready for a while since it started.
const LONGEST_PLAUSIBLE_START: f64 = 3600.0;
/// A pod that is this much later than expected is not going to turn ready.
pub(crate) const OVERDUE: Duration = Duration::from_secs(60);

pub(crate) struct PodBehaviour {
    pub(super) broken_images: Vec<String>,
    /// What is taken to go on failing, in words.
    pub(crate) inferences: BTreeSet<String>,
    pub(crate) timings: BTreeMap<ObjectRef, Timing>,
    /// The workload of each pod that is there already.
    owners: BTreeMap<Key, ObjectRef>,
    /// The labels of templates whose pods all fail, so that further ones will too.
    failing: Vec<(Text, Labels)>,
}

impl PodBehaviour {
    pub(super) fn new(
        snapshot: &Snapshot,
        histories: &BTreeMap<ObjectRef, WorkloadHistory>,
        options: &Options,
    ) -> Self {
        let (inferences, timings, owners, failing) = Default::default();
        let mut behaviour = Self {
            broken_images: options.broken_images.clone(),
            inferences,
            timings,
            owners,
            failing,
        };
        for (name, history) in histories {
            let pods: Vec<_> = snapshot.pods_of(history).map(|(pod, _)| pod).collect();
            let timing = timing(snapshot, history, options);
            let (ready, unready): (Vec<&SnapshotPod>, Vec<_>) =
                pods.iter().partition(|it| it.pod.is_ready);
            let is_alive =
                |node: &Text| snapshot.nodes.get(node).is_none_or(|it| !it.info.is_not_ready);
            for it in unready
                .into_iter()
                .filter(|it| it.bound_node().is_some_and(is_alive) && it.pod.is_active())
            {
                let meta = &it.pod.meta;
                match &it.failure {
                    _ if !has_failed(it, &timing, snapshot.now) => {}
                    Some(PodFailure::ImagePull { .. })
                        if has_new_credentials(snapshot, history) =>
                    {
                        behaviour
                            .inferences
                            .insert(format!("the new credentials of {name} pull its image"));
                    }
                    Some(PodFailure::ImagePull { image, .. })
                        if ready.iter().all(|it| !it.images.contains(image)) =>
                    {
                        behaviour.broken_images.push(image.to_string());
                        behaviour
                            .inferences
                            .insert(format!("the image {image} still cannot be pulled"));
                    }
                    _ if ready.iter().all(|it| it.pod.meta.labels != meta.labels) => {
                        behaviour.failing.push((meta.key.namespace.clone(), meta.labels.clone()));
                        behaviour.inferences.insert(format!(
                            "the template of {name} whose pods fail now goes on failing"
                        ));
                    }
                    _ => {}
                }
            }
            behaviour.owners.extend(pods.iter().map(|it| (it.pod.meta.key.clone(), name.clone())));
            behaviour.timings.insert(name.clone(), timing);
        }
        behaviour
    }

    pub(super) fn slowest(&self, histories: &BTreeMap<ObjectRef, WorkloadHistory>) -> Duration {
        let waits = histories.values().map(|it| f64::from(it.workload.min_ready_seconds));
        let timings =
            self.timings.values().flat_map(|it| [it.startup_seconds, it.shutdown_seconds]);
        duration(waits.chain(timings).fold(0.0, f64::max))
    }

    /// Tells the simulated kubelet what to make of a pod that is there already.
    pub(super) fn script_present(&self, it: &SnapshotPod, pod: &mut Value, now: Time) {
        let timing = self.owners.get(&it.pod.meta.key).and_then(|name| self.timings.get(name));
        let Some(timing) = timing else { return };
        script(pod, timing, !it.pod.is_ready && has_failed(it, timing, now));
        if !it.pod.is_ready {
            // Its start time then counts, as for a pod whose containers are yet to come.
            json_patch::merge(pod, &json!({"status": {"phase": "Pending"}}));
        }
    }

    /// Likewise for a pod that a controller creates.
    pub(super) fn script_new(&self, pod: &mut Value) -> Result<(), StatusError> {
        #[derive(Deserialize)]
        struct NewPod {
            metadata: ObjectMeta,
            spec: PodSpec,
        }
        let NewPod { metadata, spec } =
            NewPod::deserialize(&*pod).map_err(StatusError::bad_request)?;
        let is_new = metadata.version == ResourceVersion::default();
        let Some((_, timing)) =
            self.timings.iter().find(|(name, _)| is_new && is_pod_of(name, &metadata))
        else {
            return Ok(());
        };
        script(pod, timing, self.failing.contains(&(metadata.key.namespace, metadata.labels)));
        // The start time has the probes' delays in it, and the controllers that open gates are absent.
        let unprobed = |containers: &[Container]| -> Value {
            let patch = |it: &Container| json!({"name": it.name, "readinessProbe": null, "startupProbe": null});
            Some(containers.iter().map(patch).collect::<Vec<_>>())
                .filter(|it| !it.is_empty())
                .into()
        };
        let patch = json!({"spec": {
            "containers": unprobed(&spec.containers),
            "initContainers": unprobed(&spec.init_containers),
            "readinessGates": null,
            "schedulerName": "default-scheduler",
        }});
        let message =
            Kind::POD.message().ok_or_else(|| StatusError::internal("no schema of pods"))?;
        apply_strategic_merge(pod, &patch, message).map_err(StatusError::bad_request)
    }
}

/// Whether a new pod's owner is this workload, or a ReplicaSet that is named after it.
fn is_pod_of(ObjectRef { kind, key }: &ObjectRef, pod: &ObjectMeta) -> bool {
    let Some(owner) = pod.owners.first().filter(|_| key.namespace == pod.key.namespace) else {
        return false;
    };
    let hash = pod.labels.get(TEMPLATE_HASH_LABEL).filter(|_| *kind == Kind::DEPLOYMENT);
    match hash.and_then(|hash| owner.name.strip_suffix(&**hash)?.strip_suffix('-')) {
        // A long name is cut to make room for the hash.
        Some(stem) => key.name == stem || stem.len() > 240 && key.name.starts_with(stem),
        None => owner.kind == kind.name() && owner.name == key.name,
    }
}

fn has_new_credentials(snapshot: &Snapshot, history: &WorkloadHistory) -> bool {
    let new = &history.workload.pod.spec;
    snapshot.workloads.get(&history.workload.name).map(|it| &it.pod.spec).is_some_and(|old| {
        old.image_pull_secrets != new.image_pull_secrets
            || old.service_account_name != new.service_account_name
    })
}

fn script(pod: &mut Value, timing: &Timing, fails: bool) {
    let times = [(START_SECONDS, timing.startup_seconds), (STOP_SECONDS, timing.shutdown_seconds)];
    let times = times.map(|(name, seconds)| (name, seconds.to_string()));
    let annotations: Value =
        times.into_iter().chain(fails.then(|| (READY, "false".into()))).collect();
    json_patch::merge(pod, &json!({"metadata": {"annotations": annotations}}));
}

/// Whether a pod that is not ready has had its chance.
pub(crate) fn has_failed(it: &SnapshotPod, timing: &Timing, now: Time) -> bool {
    let is_overdue = |since| now.since(since) > duration(timing.longest_start) + OVERDUE;
    it.bound_node().is_some()
        && (it.has_lasting_failure() || it.unready_since.is_some_and(is_overdue))
}

pub(crate) fn timing(snapshot: &Snapshot, history: &WorkloadHistory, options: &Options) -> Timing {
    let name = &history.workload.name;
    let new = &history.workload.pod;
    // It is the pods of the present template that will have to end.
    let present = snapshot.workloads.get(name).map_or(new, |workload| &workload.pod);
    let annotated = |template: &PodTemplateSpec, name: &str| {
        let text = template.metadata.annotations.get(name)?;
        text.trim_end_matches('s').parse().ok().filter(|it: &f64| (0.0..1e9).contains(it))
    };
    let longest = |template: &PodTemplateSpec, pick: fn(&Container) -> f64| {
        template.spec.all_containers().map(pick).reduce(f64::max).filter(|it| *it > 0.0)
    };

    let probes = longest(new, |it| {
        it.readiness_probe.initial_delay_seconds.max(it.startup_probe.initial_delay_seconds).into()
    });
    let mut seen: Vec<_> = snapshot.pods_of(history).filter_map(|(pod, _)| pod.startup()).collect();
    seen.sort();
    // Of an even number the shorter counts: a pod that was once unready shows too long a time.
    let live =
        seen.get(seen.len().saturating_sub(1) / 2).filter(|_| !snapshot.simulated.contains(name));
    let live = live
        .map(Duration::as_secs_f64)
        .filter(|it| *it >= probes.unwrap_or(DEFAULT_SECONDS) && *it <= LONGEST_PLAUSIBLE_START);
    let (startup_seconds, startup_from) = first([
        (options.startup.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(new, START_SECONDS).map(|it| it + probes.unwrap_or(0.0)), Basis::Annotation),
        (live, Basis::LivePods),
        (probes, Basis::Probes),
    ]);
    let (shutdown, shutdown_from) = first([
        (options.shutdown.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(present, STOP_SECONDS), Basis::Annotation),
        (longest(present, |it| sleep_of(&it.lifecycle.pre_stop)), Basis::PreStop),
    ]);
    let grace = present.spec.termination_grace_period_seconds.map_or(f64::MAX, |it| it as f64);
    let allowed = longest(new, |Container { startup_probe: probe, .. }| {
        f64::from(probe.initial_delay_seconds)
            + f64::from(probe.period_seconds) * f64::from(probe.failure_threshold)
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
fn sleep_of(hook: &LifecycleHandler) -> f64 {
    let words = hook.exec.command.iter().flat_map(|part| part.split([' ', ';']));
    let argument = words.skip_while(|word| !word.ends_with("sleep")).nth(1);
    let typed = argument.and_then(|it| it.trim_end_matches('s').parse::<u32>().ok());
    hook.sleep.as_ref().map_or(typed.unwrap_or(0).into(), |sleep| sleep.seconds as f64)
}

pub(crate) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
