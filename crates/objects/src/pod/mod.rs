//! Pods and their templates.
//!
//! ```text
//!  each change     ──> WirePod ──┬──> Pod       for the workload controllers; kept small
//!                                ├──> PodInfo   for the scheduler and quotas
//!  each generation ──> PodSpec ──┴──> PodSchedulingSpec, shared by the pods of a template
//! ```

mod affinity;
mod failure;
mod info;
mod node_constraints;
mod references;
mod resources;
mod spec;
mod template;
mod wire;

pub use self::affinity::*;
pub use self::failure::PodFailure;
pub use self::info::{PodInfo, PodSchedulingSpec};
pub use self::node_constraints::NodeConstraints;
pub use self::references::{PodReferences, Reference, Referrer};
pub use self::resources::{CpuAndMemory, PodResources};
pub use self::spec::*;
pub use self::template::{PodParts, PodTemplate, TEMPLATE_HASH_LABEL, fill_pod_defaults};
pub use self::wire::*;
use crate::codec::Decoder;
use crate::{Conditions, Interner, Kind, ObjectMeta, Source, Text, Time, View, meta_in};

/// Pods, as the workload controllers see them.
pub const PODS: Source<Pod> = Source::new(Kind::POD);
/// Pods, as the scheduler sees them.
pub const POD_INFOS: Source<PodInfo> = Source::new(Kind::POD);

const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

/// What the workload controllers know of a pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// The node that it is bound to, or else the one that it requires by name.
    pub node: Option<Text>,
    /// Whether it is bound to a node.
    pub is_bound: bool,
    /// Its phase.
    pub phase: PodPhase,
    /// Whether it is ready.
    pub is_ready: bool,
    /// When it became ready, if it is and its node said when.
    pub ready_since: Option<Time>,
    /// The most restarts of any one container.
    pub restarts: u32,
    /// The most restarts of any one sidecar.
    pub sidecar_restarts: u32,
    /// How much its owner would rather keep it.
    pub deletion_cost: i32,
    /// All its conditions, if [`Pod::DISRUPTION_TARGET`] is true.
    pub conditions_if_disrupted: Option<Box<Conditions>>,
}

impl View for Pod {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        Ok(Self::from(&*WirePod::of(object)?))
    }

    /// It keeps its place, and is not relied on to serve.
    fn stand_in(object: &Decoder<'_>, earlier: Option<&Self>) -> Option<Self> {
        let pod = Self::from(&WirePod::salvage(object)?);
        let node = pod.node.clone().or_else(|| earlier?.node.clone());
        Some(Self { is_bound: node.is_some(), node, ..pod })
    }

    fn share(&mut self, interner: &mut Interner) {
        self.node.iter_mut().for_each(|node| interner.share_text(node));
    }
}

impl Pod {
    /// The condition that says that a pod is about to be evicted or preempted.
    pub const DISRUPTION_TARGET: &str = "DisruptionTarget";

    /// Whether its containers have ended for good.
    pub fn is_finished(&self) -> bool {
        self.phase.is_finished()
    }

    /// Whether it is neither finished nor being deleted.
    pub fn is_active(&self) -> bool {
        !self.is_finished() && !self.meta.deleting
    }

    /// From when it counts as available, if it stays as it is.
    pub fn available_from(&self, min_ready_seconds: u32) -> Option<Time> {
        match min_ready_seconds {
            // Without a delay, the node's clock does not matter, however far ahead it is.
            0 => self.is_ready.then_some(Time::from_unix_ms(i64::MIN)),
            seconds => self.ready_since.map(|since| since.plus_seconds(seconds)),
        }
    }

    /// Whether it has been ready for long enough.
    pub fn is_available(&self, min_ready_seconds: u32, now: Time) -> bool {
        self.available_from(min_ready_seconds).is_some_and(|from| from <= now)
    }
}

impl From<&WirePod> for Pod {
    fn from(wire: &WirePod) -> Self {
        let WirePod { metadata, status, .. } = wire;
        let ready = status.conditions.holding("Ready");
        let sidecars = status.init_container_statuses.iter().filter(|it| wire.is_sidecar(&it.name));
        let disrupted = status.conditions.holding(Self::DISRUPTION_TARGET);
        // The server validates the cost; one that it let through unchecked counts as none.
        let cost = metadata.annotations.get(DELETION_COST).and_then(|cost| cost.parse().ok());
        Self {
            meta: metadata.meta(),
            node: wire.node_name().or_else(|| wire.pinned_node()).cloned(),
            is_bound: wire.node_name().is_some(),
            phase: status.phase,
            is_ready: ready.is_some(),
            ready_since: ready.and_then(|ready| ready.last_transition_time),
            restarts: status
                .container_statuses
                .iter()
                .map(|it| it.restart_count)
                .max()
                .unwrap_or(0),
            sidecar_restarts: sidecars.map(|it| it.restart_count).max().unwrap_or(0),
            deletion_cost: cost.unwrap_or(0),
            conditions_if_disrupted: disrupted.map(|_| Box::new(status.conditions.clone())),
        }
    }
}
