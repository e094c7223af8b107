//! A pod as something that runs and has an address.

use std::sync::Arc;

use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::{PodPhase, PodSpec, WirePod};
use rollcall_objects::{
    Condition, Interner, Kind, Labels, ObjectMeta, Source, Text, Time, View, meta_in,
};

pub(crate) const KUBELET_PODS: Source<KubeletPod> = Source::new(Kind::POD);

const KUBELETS_CONDITIONS: [&str; 5] =
    ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];

#[derive(PartialEq)]
pub(crate) struct KubeletPod {
    pub(crate) meta: ObjectMeta,
    pub(crate) node: Option<Text>,
    pub(crate) spec: Arc<PodSpec>,
    /// Its `rollcall/` annotations.
    pub(crate) script: Labels,
    /// Whether it is a Job's or a Helm hook, and so meant to end.
    pub(crate) is_task: bool,
    pub(crate) summary: StatusSummary,
    pub(crate) ip: Option<Text>,
    pub(crate) start_time: Option<Time>,
    /// The conditions that others have set.
    pub(crate) other_conditions: Vec<Condition>,
    /// When its grace period ends, and how many seconds that is.
    pub(crate) deletion: Option<(Time, i64)>,
}

/// The gist of a pod's status.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct StatusSummary {
    pub(crate) phase: PodPhase,
    /// Why a container is not running, an init container before the others.
    pub(crate) waiting_for: Option<Text>,
    pub(crate) restarts: u32,
    pub(crate) are_containers_ready: bool,
    pub(crate) is_ready: bool,
    /// Whether it is about an earlier spec, which may have had other images.
    pub(crate) is_outdated: bool,
}

impl KubeletPod {
    pub(crate) fn is_finished(&self) -> bool {
        self.summary.phase.is_finished()
    }
}

impl View for KubeletPod {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire = object.parse::<WirePod>()?;
        let (WirePod { metadata, status, .. }, meta) = (&*wire, wire.metadata.meta());
        let mut containers =
            status.init_container_statuses.iter().chain(&status.container_statuses);
        let summary = StatusSummary {
            phase: status.phase,
            waiting_for: containers.find_map(|it| it.state.waiting.as_ref()?.reason.clone()),
            restarts: status.container_statuses.first().map_or(0, |it| it.restart_count),
            is_outdated: status.observed_generation.is_some_and(|it| it < meta.generation),
            are_containers_ready: status.conditions.holding("ContainersReady").is_some(),
            is_ready: status.conditions.holding("Ready").is_some(),
        };
        let script = metadata.annotations.iter().filter(|(name, _)| name.starts_with("rollcall/"));
        let others =
            status.conditions.iter().filter(|it| !KUBELETS_CONDITIONS.contains(&&*it.r#type));
        let is_jobs = meta.controller().is_some_and(|owner| owner.kind == Kind::JOB.name());
        let grace = metadata.deletion_grace_period_seconds.unwrap_or(0);
        Ok(Self {
            is_task: is_jobs || metadata.annotations.contains_key("helm.sh/hook"),
            meta,
            node: wire.node_name().cloned(),
            spec: match earlier.filter(|earlier| wire.has_spec_of(&earlier.meta)) {
                Some(earlier) => Arc::clone(&earlier.spec),
                None => PodSpec::of(object)?,
            },
            script: script.map(|(name, value)| (&**name, &**value)).collect(),
            summary,
            other_conditions: others.cloned().collect(),
            ip: status.pod_ip.clone(),
            start_time: status.start_time,
            deletion: metadata.deletion_timestamp.map(|end| (end, grace)),
        })
    }

    fn share(&mut self, interner: &mut Interner) {
        interner.share(&mut self.spec);
        interner.share_labels(&mut self.script);
        self.node.iter_mut().for_each(|node| interner.share_text(node));
    }
}
