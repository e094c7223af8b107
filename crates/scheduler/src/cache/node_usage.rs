//! The room that pods take on one node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::node::NodeInfo;
use rollcall_objects::pod::{ContainerPort, CpuAndMemory, PodResources, PodSchedulingSpec};
use rollcall_objects::{ResourceList, Text};

/// The number under which the cache has a node.
pub(crate) type Slot = usize;

/// What the pods on one node take of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeUsage {
    pub(super) node: Option<Arc<NodeInfo>>,
    pub(crate) slot: Slot,
    pub(crate) zone: Option<Text>,
    pub(crate) pods: u32,
    /// How many of those only take room, and so do not count in the ranking.
    pub(super) reserved: u32,
    pub(crate) requests: ResourceList,
    /// The next three are kept as plain numbers, since scoring reads them for every node.
    pub(crate) allocatable: CpuAndMemory,
    pub(crate) plain_requests: CpuAndMemory,
    pub(crate) non_zero_requests: CpuAndMemory,
    /// Among nodes of equal score, the lowest is taken.
    pub(crate) tie_break: u64,
    pub(crate) host_ports: Vec<ContainerPort>,
    /// The priority and UID of each pod that could be preempted.
    pub(super) by_priority: BTreeSet<(i32, Text)>,
    /// The pods that wait for victims to leave this node, by their UIDs.
    pub(super) nominees: BTreeMap<Text, Arc<PodSchedulingSpec>>,
}

impl NodeUsage {
    /// The room that is taken or held, as a pod of this UID and priority finds it. The copy has
    /// only the amounts.
    pub(crate) fn with_nominees(&self, uid: &Text, priority: i32) -> Self {
        let Self { slot, pods, requests, host_ports, .. } = self;
        let mut usage = Self {
            slot: *slot,
            pods: *pods,
            requests: requests.clone(),
            host_ports: host_ports.clone(),
            ..Self::default()
        };
        for (nominee, spec) in &self.nominees {
            if nominee != uid && spec.priority >= priority {
                usage.add(&spec.resources);
            }
        }
        usage
    }

    pub(crate) fn has_nominees(&self) -> bool {
        !self.nominees.is_empty()
    }

    pub(crate) fn add(&mut self, pod: &PodResources) {
        self.pods += 1;
        self.count_for_scores(pod, i64::wrapping_add);
        self.host_ports.extend_from_slice(&pod.host_ports);
        for (name, amount) in &pod.requests {
            self.requests
                .entry(name.clone())
                .and_modify(|it| *it = *it + *amount)
                .or_insert(*amount);
        }
    }

    pub(crate) fn subtract(&mut self, pod: &PodResources) {
        self.pods -= 1;
        self.count_for_scores(pod, i64::wrapping_sub);
        for port in &pod.host_ports {
            self.host_ports
                .iter()
                .position(|it| it == port)
                .map(|at| self.host_ports.swap_remove(at));
        }
        for (name, amount) in &pod.requests {
            self.requests.entry(name.clone()).and_modify(|it| *it = *it - *amount);
        }
    }

    fn count_for_scores(&mut self, pod: &PodResources, how: fn(i64, i64) -> i64) {
        self.plain_requests = self.plain_requests.combine(CpuAndMemory::of(&pod.requests), how);
        self.non_zero_requests = self.non_zero_requests.combine(pod.non_zero_requests, how);
    }
}
