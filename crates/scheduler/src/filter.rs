//! Filters nodes for one pod.

use rollcall_objects::Quantity;
use rollcall_objects::node::{Node, NodeInfo, Taint, TaintEffect};
use rollcall_objects::pod::PodSchedulingSpec;

use crate::PendingPod;
use crate::cache::{Cache, NodeUsage};
use crate::fit_error::UnschedulableReason;
use crate::inter_pod_affinity::InterPodAffinity;
use crate::pod_topology_spread::PodTopologySpread;
use crate::volumes::CLAIM_IN_USE;

type Filtered = Result<(), UnschedulableReason>;

/// What is worked out once for a pod, and then asked about each node.
pub(crate) struct CycleState<'a> {
    pod: &'a PendingPod<'a>,
    spec: &'a PodSchedulingSpec,
    cache: &'a Cache,
    spread: PodTopologySpread,
    affinity: InterPodAffinity,
}

impl<'a> CycleState<'a> {
    pub(crate) fn new(pod: &'a PendingPod<'a>, cache: &'a Cache) -> Self {
        let PendingPod { meta, spec, .. } = *pod;
        let spread = PodTopologySpread::new(meta, spec, cache);
        Self { pod, spec, cache, spread, affinity: InterPodAffinity::new(meta, spec, cache) }
    }

    /// The reasons of the first filter that fails. The names and the order are kube-scheduler's.
    pub(crate) fn filter(
        &self,
        info: &NodeInfo,
        usage: &NodeUsage,
    ) -> Result<(), Vec<UnschedulableReason>> {
        let one = |reason| vec![reason];
        self.pinned_node(&info.node).map_err(one)?;
        self.node_unschedulable(info).map_err(one)?;
        self.taint_toleration(info).map_err(one)?;
        self.node_affinity(&info.node).map_err(one)?;
        let held = usage
            .has_nominees()
            .then(|| usage.with_nominees(&self.pod.meta.uid, self.spec.priority));
        let usage = held.as_ref().unwrap_or(usage);
        self.node_ports(usage).map_err(one)?;
        self.node_resources_fit(info, usage)?;
        self.pod.volumes.filter(&info.node, self.cache)?;
        self.spread.filter(usage).map_err(one)?;
        self.affinity.filter(usage).map_err(one)
    }

    /// Whether the node might cease to give this reason if it had fewer pods.
    pub(crate) fn can_preemption_end(&self, reason: &UnschedulableReason, info: &NodeInfo) -> bool {
        use UnschedulableReason::*;
        match reason {
            Insufficient(name) => {
                self.spec.resources.requests.get(name) <= info.allocatable.get(name)
            }
            Volume(words) => *words == CLAIM_IN_USE,
            NodePorts | TooManyPods | TopologySpread | PodAntiAffinity | ExistingAntiAffinity => {
                true
            }
            _ => false,
        }
    }

    fn pinned_node(&self, node: &Node) -> Filtered {
        let affinity = &self.spec.constraints.affinity.node_affinity;
        let is_elsewhere = affinity.pinned_node().is_some_and(|name| *name != node.meta.key.name);
        UnschedulableReason::NotPinnedNode.unless(!is_elsewhere || affinity.matches(node))
    }

    fn node_unschedulable(&self, info: &NodeInfo) -> Filtered {
        let cordon = || Taint::no_schedule(Taint::UNSCHEDULABLE);
        let passes = !info.is_unschedulable || self.spec.constraints.tolerates(&cordon());
        UnschedulableReason::NodeUnschedulable.unless(passes)
    }

    fn taint_toleration(&self, info: &NodeInfo) -> Filtered {
        let taints = info.node.taints.iter().chain(&info.condition_taints);
        let mut hard = taints.filter(|it| it.effect != TaintEffect::PreferNoSchedule);
        match hard.find(|taint| !self.spec.constraints.tolerates(taint)) {
            Some(Taint { key, value, .. }) => {
                Err(UnschedulableReason::UntoleratedTaint(key.clone(), value.clone()))
            }
            None => Ok(()),
        }
    }

    fn node_affinity(&self, node: &Node) -> Filtered {
        UnschedulableReason::NodeAffinity.unless(self.spec.constraints.selects(node))
    }

    fn node_ports(&self, usage: &NodeUsage) -> Filtered {
        let is_free = |wanted| !usage.host_ports.iter().any(|used| used.collides_with(wanted));
        UnschedulableReason::NodePorts.unless(self.spec.resources.host_ports.iter().all(is_free))
    }

    fn node_resources_fit(
        &self,
        info: &NodeInfo,
        usage: &NodeUsage,
    ) -> Result<(), Vec<UnschedulableReason>> {
        let allocatable = |name: &str| info.allocatable.get(name).copied().unwrap_or_default();
        let short = self.spec.resources.requests.iter().filter(|&(name, &amount)| {
            let used = usage.requests.get(name).copied().unwrap_or_default();
            amount > Quantity::default() && amount + used > allocatable(name)
        });
        let is_full = Quantity::whole(usage.pods.into()) >= allocatable("pods");
        let reasons = short.map(|(name, _)| UnschedulableReason::Insufficient(name.clone()));
        let reasons: Vec<_> =
            reasons.chain(is_full.then_some(UnschedulableReason::TooManyPods)).collect();
        if reasons.is_empty() { Ok(()) } else { Err(reasons) }
    }
}
