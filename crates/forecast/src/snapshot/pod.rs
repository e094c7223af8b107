//! A pod, cut down to what decides where it goes and why it is not ready.

use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::codec::{Decoder, Encoded};
use rollcall_objects::pod::{Pod, PodFailure, PodSchedulingSpec, PodSpec, WirePod};
use rollcall_objects::{ConditionStatus, Kind, OwnerReference, Text, Time};
use rollcall_scheduler::FitError;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::AnyWorkload;

#[derive(Clone)]
pub(crate) struct SnapshotPod {
    pub(crate) pod: Pod,
    pub(crate) spec: Arc<PodSchedulingSpec>,
    /// A valid pod. It is whole if it is not ready, has restarted, or has a controller that is not
    /// simulated. Any other has lost its variables, its probes and most of its volumes.
    pub(crate) json: Box<str>,
    pub(crate) has_empty_dir: bool,
    pub(crate) images: Vec<Text>,
    pub(crate) finalizers: Vec<Text>,
    /// When the grace period of its deletion ends.
    pub(crate) grace_ends: Option<Time>,
    /// When its node took it on.
    started: Option<Time>,
    /// Since when it has been on a node without being ready.
    pub(crate) unready_since: Option<Time>,
    /// Why the scheduler has not placed it.
    pub(crate) fit_error: Option<FitError>,
    /// Why its containers do not run.
    pub(crate) failure: Option<PodFailure>,
}

impl SnapshotPod {
    pub(crate) fn read(whole: &str) -> Result<Self, serde_json::Error> {
        let mut slim: Slim = serde_json::from_str(whole)?;
        slim.spec.volumes.retain(Volume::holds_data);
        let json = serde_json::to_string(&slim)?;
        let (wire, spec): (WirePod, _) =
            (serde_json::from_str(&json)?, PodSpec::of(&Decoder::new(&json))?);
        let (pod, status) = (Pod::from(&wire), &wire.status);
        let unready = status.conditions.get("Ready").and_then(|it| it.last_transition_time);
        let scheduled = status.conditions.get("PodScheduled");
        let unscheduled =
            scheduled.filter(|it| it.status == ConditionStatus::False && !pod.is_ready);
        // Few pods are not ready, and only these need the states of their containers.
        let unabridged =
            (!pod.is_ready).then(|| Encoded::json(whole).decode::<WirePod>()).transpose()?;
        let is_simulated = |owner: &OwnerReference| {
            AnyWorkload::KINDS.iter().any(|kind| *kind != Kind::JOB && owner.kind == kind.name())
        };
        let is_plain = pod.is_ready
            && pod.restarts + pod.sidecar_restarts == 0
            && pod.meta.controller().is_none_or(is_simulated);
        Ok(Self {
            has_empty_dir: slim.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            spec: Arc::new(PodSchedulingSpec::new(&spec, &pod.meta.labels)),
            images: spec.all_containers().map(|container| container.image.clone()).collect(),
            finalizers: wire.metadata.finalizers.clone(),
            grace_ends: wire.metadata.deletion_timestamp,
            started: status.start_time,
            unready_since: unready.max(status.start_time).filter(|_| !pod.is_ready),
            fit_error: unscheduled
                .filter(|_| spec.scheduling_gates.is_empty())
                .map(|it| FitError::from(&*it.message)),
            failure: unabridged.and_then(|it| PodFailure::of(&spec, &it.status)),
            json: if is_plain { json.into() } else { whole.into() },
            pod,
        })
    }

    /// How long it took to turn ready, unless it has restarted since.
    pub(crate) fn startup(&self) -> Option<Duration> {
        Some(self.pod.ready_since?.since(self.started?)).filter(|_| self.pod.restarts == 0)
    }

    /// The latest time that it tells of, bar the end of a grace period.
    pub(crate) fn last_change(&self) -> Time {
        self.pod.ready_since.max(self.unready_since).unwrap_or_default().max(self.pod.meta.created)
    }

    /// Whether it is held up by something that waiting is unlikely to end.
    pub(crate) fn has_lasting_failure(&self) -> bool {
        self.spec.is_gated
            || self.fit_error.is_some()
            || self.failure.as_ref().is_some_and(|it| !it.is_transient())
    }

    /// The node on which it takes room.
    pub(crate) fn bound_node(&self) -> Option<&Text> {
        self.pod.node.as_ref().filter(|_| self.pod.is_bound && !self.pod.is_finished())
    }

    /// Whether it comes and goes with its node, as a DaemonSet's pod or a static one does.
    pub(crate) fn belongs_to_its_node(&self) -> bool {
        belongs_to_its_node(&self.pod)
    }

    /// Whether its required anti-affinity selects another pod.
    pub(crate) fn avoids(&self, other: &Self) -> bool {
        self.spec.anti_affinity().iter().any(|term| term.selects(&other.pod.meta.labels))
    }
}

/// For kubectl, another group's DaemonSet is an owner like any other.
pub(crate) fn belongs_to_its_node(pod: &Pod) -> bool {
    let kind =
        pod.meta.controller().and_then(|owner| Kind::built_in(&owner.api_version, &owner.kind));
    matches!(kind, Some(Kind::DAEMON_SET | Kind::NODE))
}

/// A struct that passes some fields through unread, reads others, and drops the rest.
macro_rules! slim {
    ($name:ident { $($raw:ident)* } { $($typed:ident: $type:ty,)* }) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name {
            $(#[serde(skip_serializing_if = "Option::is_none")] $raw: Option<Box<RawValue>>,)*
            $($typed: $type,)*
        }
    };
}

// A field that is not named here reads as empty, in a diagnosis and in a simulation.
slim!(Slim {} { metadata: Metadata, spec: Spec, status: Status, });
slim!(Metadata {
    namespace name uid resource_version creation_timestamp deletion_timestamp
    deletion_grace_period_seconds labels owner_references finalizers
} { annotations: Annotations, });
slim!(Spec {
    node_name node_selector affinity tolerations topology_spread_constraints scheduling_gates
    host_network overhead resources priority_class_name active_deadline_seconds termination_grace_period_seconds
    priority preemption_policy
} { containers: Vec<Container>, init_containers: Vec<Container>, volumes: Vec<Volume>, });
slim!(Volume { name persistent_volume_claim ephemeral empty_dir } {});
slim!(Container { name image resources ports restart_policy } {});
slim!(ContainerStatus { name restart_count } {});
slim!(Status { phase start_time conditions } {
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
});

impl Volume {
    fn holds_data(&self) -> bool {
        [&self.persistent_volume_claim, &self.ephemeral, &self.empty_dir]
            .into_iter()
            .any(Option::is_some)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Annotations {
    #[serde(
        rename = "controller.kubernetes.io/pod-deletion-cost",
        skip_serializing_if = "Option::is_none"
    )]
    deletion_cost: Option<String>,
    #[serde(
        rename = "batch.kubernetes.io/job-completion-index",
        skip_serializing_if = "Option::is_none"
    )]
    completion_index: Option<String>,
}
