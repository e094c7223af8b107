//! A pod as something that runs and has an address.

use std::sync::Arc;

use rollcall_engine::Write;
use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::{ContainerStatus, Pod, PodPhase, PodReferences, PodSpec, WirePod};
use rollcall_objects::{
    Condition, ConditionStatus, Conditions, Interner, Kind, Labels, ObjectMeta, Source, Text, Time,
    View, meta_in,
};
use serde_json::json;

pub(crate) const KUBELET_PODS: Source<KubeletPod> = Source::new(Kind::POD);

/// Why a container waits whose variables cannot all be set.
pub(crate) const CONFIG_ERROR: &str = "CreateContainerConfigError";

const KUBELETS_CONDITIONS: [&str; 5] =
    ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"];

#[derive(PartialEq)]
pub(crate) struct KubeletPod {
    pub(crate) meta: ObjectMeta,
    pub(crate) node: Option<Text>,
    pub(crate) spec: Arc<PodSpec>,
    /// Kept only while it is pending.
    pub(crate) references: Option<Arc<PodReferences>>,
    /// Its `rollcall/` annotations.
    pub(crate) script: Labels,
    /// Whether it is meant to end: a Job's, a Helm hook, or that of `kubectl run -i`.
    pub(crate) is_task: bool,
    /// Whether any of its containers has run, if only an init container.
    pub(crate) has_run: bool,
    pub(crate) summary: StatusSummary,
    pub(crate) ip: Option<Text>,
    pub(crate) start_time: Option<Time>,
    conditions: Arc<Conditions>,
    /// When its grace period ends, and how many seconds that is.
    pub(crate) deletion: Option<(Time, i64)>,
}

/// The gist of a pod's status.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct StatusSummary {
    pub(crate) phase: PodPhase,
    /// Why a container is not running, an init container before the others.
    pub(crate) waiting_for: Option<Text>,
    /// Each container that waits with [`CONFIG_ERROR`], and the message.
    pub(crate) config_errors: Vec<(Text, String)>,
    /// Whether it is not yet ready to start containers.
    pub(crate) lacks_sandbox: bool,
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

    /// The conditions that others than its kubelet have set.
    pub(crate) fn other_conditions(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|it| !KUBELETS_CONDITIONS.contains(&&*it.r#type))
    }

    pub(crate) fn is_disrupted_for(&self, reason: &str) -> bool {
        self.conditions.holding(Pod::DISRUPTION_TARGET).is_some_and(|it| it.reason == reason)
    }

    /// The write that says why it is about to be deleted, unless it says so already.
    pub(crate) fn mark_as_disrupted(
        &self,
        reason: &str,
        message: &str,
        now: Time,
    ) -> Option<Write> {
        (!self.is_disrupted_for(reason)).then(|| {
            let (mut conditions, r#type) =
                (Conditions::clone(&self.conditions), Pod::DISRUPTION_TARGET);
            conditions.refresh(Condition::new(r#type, ConditionStatus::True, reason, message, now));
            Write::patch_status(
                Kind::POD,
                &self.meta,
                json!({"status": {"conditions": conditions}}),
            )
        })
    }
}

impl View for KubeletPod {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire = WirePod::of(object)?;
        let (WirePod { metadata, status, .. }, meta) = (&*wire, wire.metadata.meta());
        let mut containers =
            status.init_container_statuses.iter().chain(&status.container_statuses);
        let config_errors = containers.clone().filter_map(|container| {
            let waiting = container.state.waiting.as_ref()?;
            (waiting.reason.as_deref() == Some(CONFIG_ERROR))
                .then(|| (container.name.clone(), waiting.message.clone()))
        });
        let sandbox = status.conditions.get("PodReadyToStartContainers");
        let summary = StatusSummary {
            config_errors: config_errors.collect(),
            lacks_sandbox: sandbox.is_some_and(|it| it.status == ConditionStatus::False),
            phase: status.phase,
            waiting_for: containers.find_map(|it| it.state.waiting.as_ref()?.reason.clone()),
            restarts: status.container_statuses.first().map_or(0, |it| it.restart_count),
            is_outdated: status.observed_generation.is_some_and(|it| it < meta.generation),
            are_containers_ready: status.conditions.holding("ContainersReady").is_some(),
            is_ready: status.conditions.holding("Ready").is_some(),
        };
        let script = metadata.annotations.iter().filter(|(name, _)| name.starts_with("rollcall/"));
        let earlier = earlier.filter(|earlier| wire.has_spec_of(&earlier.meta));
        let spec =
            earlier.map_or_else(|| PodSpec::of(object), |earlier| Ok(Arc::clone(&earlier.spec)))?;
        let references = match earlier.and_then(|earlier| earlier.references.clone()) {
            _ if status.phase != PodPhase::Pending => None,
            None => Some(PodReferences::of(object)?),
            known => known,
        };
        let has_completed = |container: &ContainerStatus| {
            container.state.terminated.as_ref().is_some_and(|end| end.exit_code == 0)
        };
        let reads_input = spec.containers.iter().any(|container| container.stdin_once);
        let is_jobs = meta.controller().is_some_and(|owner| owner.kind == Kind::JOB.name());
        let grace = metadata.deletion_grace_period_seconds.unwrap_or(0);
        Ok(Self {
            is_task: is_jobs || reads_input || metadata.annotations.contains_key("helm.sh/hook"),
            meta,
            node: wire.node_name().cloned(),
            spec,
            references,
            script: script.map(|(name, value)| (&**name, &**value)).collect(),
            has_run: matches!(status.phase, PodPhase::Running | PodPhase::Succeeded)
                || status.init_container_statuses.iter().any(has_completed),
            summary,
            conditions: Arc::new(status.conditions.clone()),
            ip: status.pod_ip.clone(),
            start_time: status.start_time,
            deletion: metadata.deletion_timestamp.map(|end| (end, grace)),
        })
    }

    fn share(&mut self, interner: &mut Interner) {
        interner.share(&mut self.spec);
        interner.share(&mut self.conditions);
        self.references.iter_mut().for_each(|references| interner.share(references));
        interner.share_labels(&mut self.script);
        self.node.iter_mut().for_each(|node| interner.share_text(node));
    }
}
