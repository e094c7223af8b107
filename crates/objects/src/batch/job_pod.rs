//! The view of a pod as a Job sees it. Of other controllers' pods it keeps only the metadata.

use std::sync::{Arc, LazyLock};

use crate::codec::Decoder;
use crate::pod::{Pod, PodPhase, WirePod};
use crate::{Condition, Kind, ObjectMeta, Text, Time, View};

/// A pod that is, or may become, a Job's.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobPod {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// How it is doing. That is blank if another kind controls it.
    pub run: Arc<JobPodState>,
}

/// How a Job's pod is doing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobPodState {
    /// What every controller knows of it.
    pub pod: Pod,
    /// Its finalizers.
    pub finalizers: Vec<Text>,
    /// Whether it has the annotation [`JobPod::SURPLUS`].
    pub is_surplus: bool,
    /// The completion that it is for.
    pub index: Option<u32>,
    /// How many earlier pods of that index failed.
    pub earlier_failures: u32,
    /// How many more failed in a way that does not count.
    pub earlier_ignored_failures: u32,
    /// The restarts of all its containers together.
    pub restarts: u32,
    /// The name and exit code of each container that has ended, init containers last.
    pub exits: Vec<(Text, i32)>,
    /// Its conditions.
    pub conditions: Vec<Condition>,
    /// When it ended, as near as it says.
    pub ended: Time,
}

impl JobPod {
    /// Keeps a pod until its Job has counted it.
    pub const FINALIZER: &str = "batch.kubernetes.io/job-tracking";
    /// The annotation and label of [`JobPodState::index`].
    pub const INDEX: &str = "batch.kubernetes.io/job-completion-index";
    /// The annotation of [`JobPodState::earlier_failures`].
    pub const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
    /// The annotation of [`JobPodState::earlier_ignored_failures`].
    pub const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";

    /// Takes the finalizer's place on a pod that its Job is about to delete. If that pod succeeds
    /// first, this tells it from one that has been counted.
    pub const SURPLUS: &str = "rollcall/surplus";

    /// Whether its Job has yet to account for it.
    pub fn is_tracked(&self) -> bool {
        self.run.finalizers.iter().any(|it| *it == Self::FINALIZER)
            || self.run.is_surplus
                && self.run.pod.phase == PodPhase::Succeeded
                && !self.meta.deleting
    }
}

impl View for JobPod {
    crate::meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        Ok(Self::from(&*WirePod::of(object)?))
    }

    fn stand_in(object: &Decoder<'_>, _: Option<&Self>) -> Option<Self> {
        WirePod::salvage(object).as_ref().map(Self::from)
    }
}

impl From<&WirePod> for JobPod {
    fn from(wire: &WirePod) -> Self {
        static BLANK: LazyLock<Arc<JobPodState>> = LazyLock::new(Arc::default);
        let meta = wire.metadata.meta();
        let is_foreign = meta.controller().is_some_and(|owner| owner.kind != Kind::JOB.name());
        Self { meta, run: if is_foreign { Arc::clone(&BLANK) } else { Arc::new(wire.into()) } }
    }
}

impl From<&WirePod> for JobPodState {
    fn from(wire: &WirePod) -> Self {
        let (WirePod { metadata, status, .. }, mut pod) = (wire, Pod::from(wire));
        // So that a change to no other field wakes nobody.
        pod.meta.version = crate::ResourceVersion::default();
        let number = |name: &str| metadata.annotations.get(name)?.parse::<u32>().ok();
        let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
        let exits = containers.clone().filter_map(|it| Some((it, it.state.terminated.as_ref()?)));
        let last_exit = exits.clone().filter_map(|(_, exit)| exit.finished_at).max();
        let unready = status.conditions.get("Ready").filter(|_| !pod.is_ready);
        let grace_ms = metadata.deletion_grace_period_seconds.unwrap_or(0).saturating_mul(1000);
        let deleted = metadata.deletion_timestamp;
        let deleted = deleted.map(|it| Time::from_unix_ms(it.unix_ms().saturating_sub(grace_ms)));
        let stopped = last_exit.or(unready.and_then(|it| it.last_transition_time));
        Self {
            is_surplus: metadata.annotations.contains_key(JobPod::SURPLUS),
            index: number(JobPod::INDEX),
            earlier_failures: number(JobPod::FAILURES).unwrap_or(0),
            earlier_ignored_failures: number(JobPod::IGNORED_FAILURES).unwrap_or(0),
            restarts: containers.fold(0, |sum, it| sum.saturating_add(it.restart_count)),
            exits: exits.map(|(it, exit)| (it.name.clone(), exit.exit_code)).collect(),
            ended: stopped.filter(|_| pod.is_finished()).or(deleted).unwrap_or(pod.meta.created),
            finalizers: metadata.finalizers.clone(),
            conditions: status.conditions.iter().cloned().collect(),
            pod,
        }
    }
}
