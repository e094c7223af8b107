//! The view of a pod as a Job sees it. Of other controllers' pods only the metadata is read.

use std::sync::{Arc, LazyLock};

use serde::Deserialize;

use crate::codec::Encoded;
use crate::pod::{Pod, PodPhase};
use crate::{Annotations, Condition, Kind, ObjectMeta, Text, Time, View, WireMeta};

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
    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        static BLANK: LazyLock<Arc<JobPodState>> = LazyLock::new(Arc::default);
        let meta: ObjectMeta = object.metadata()?;
        if meta.controller().is_some_and(|owner| owner.kind != Kind::JOB.name()) {
            return Ok(Self { meta, run: Arc::clone(&BLANK) });
        }
        let mut pod: Pod = object.decode()?;
        // So that a change to no other field wakes nobody.
        pod.meta.version = crate::ResourceVersion::default();
        Ok(Self { meta, run: Arc::new(object.decode::<Wire>()?.into_run(pod)) })
    }

    fn stand_in(object: Encoded<'_>, _: Option<&Self>) -> Option<Self> {
        let (pod, metadata) = (Pod::stand_in(object, None)?, object.metadata().ok()?);
        let meta = pod.meta.clone();
        Some(Self { meta, run: Arc::new(Wire { metadata, ..Wire::default() }.into_run(pod)) })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: WireMeta<Annotations>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Text,
    restart_count: i32,
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    terminated: Option<Exit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Exit {
    exit_code: i32,
    finished_at: Option<Time>,
}

impl Wire {
    fn into_run(self, pod: Pod) -> JobPodState {
        let Self { metadata, status } = self;
        let number = |name: &str| metadata.annotations.get(name)?.parse::<u32>().ok();
        let containers = status.container_statuses.iter().chain(&status.init_container_statuses);
        let exits = containers.clone().filter_map(|it| Some((it, it.state.terminated.as_ref()?)));
        let is_over = matches!(pod.phase, PodPhase::Succeeded | PodPhase::Failed);
        let last_exit = exits.clone().filter_map(|(_, exit)| exit.finished_at).max();
        let lapse = status.conditions.iter().find(|it| it.r#type == "Ready" && !pod.is_ready);
        let grace_ms = metadata.deletion_grace_period_seconds.unwrap_or(0).saturating_mul(1000);
        let deleted = metadata.deletion_timestamp;
        let deleted = deleted.map(|it| Time::from_unix_ms(it.unix_ms().saturating_sub(grace_ms)));
        let stopped = last_exit.or(lapse.and_then(|it| it.last_transition_time));
        JobPodState {
            is_surplus: metadata.annotations.contains_key(JobPod::SURPLUS),
            index: number(JobPod::INDEX),
            earlier_failures: number(JobPod::FAILURES).unwrap_or(0),
            earlier_ignored_failures: number(JobPod::IGNORED_FAILURES).unwrap_or(0),
            restarts: containers.fold(0, |sum, it| sum.saturating_add_signed(it.restart_count)),
            exits: exits.map(|(it, exit)| (it.name.clone(), exit.exit_code)).collect(),
            ended: stopped.filter(|_| is_over).or(deleted).unwrap_or(pod.meta.created),
            finalizers: metadata.finalizers,
            conditions: status.conditions,
            pod,
        }
    }
}
