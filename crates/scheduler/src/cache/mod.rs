//! What each node holds, kept up to date as pods come and go.

mod groups;
mod node_usage;
mod nodes;
mod pod_group;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_objects::node::{Node, NodeInfo, ZONE_LABEL};
use rollcall_objects::pod::{PodAffinityTerm, PodResources, PodSchedulingSpec};
use rollcall_objects::{Key, Labels, ObjectMeta, Text};

use self::groups::Groups;
pub(crate) use self::node_usage::{NodeUsage, Slot};
use self::nodes::Nodes;
use self::pod_group::{PodGroup, Siblings, adjust};
pub(crate) use self::pod_group::{PodsByNode, preferences};
use crate::topology::Topology;

/// The nodes, the pods on them, and the labels of namespaces.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// By their UIDs.
    pods: HashMap<Text, Arc<PlacedPod>>,
    /// The node on which room is held for a pod, by the pod's UID.
    nominations: HashMap<Text, Text>,
    /// The UIDs of the pods that mount each claim.
    claim_users: HashMap<Key, BTreeSet<Text>>,
    nodes: Nodes,
    has_quick_scoring: bool,
    groups: Groups,
    /// By the UID of their controller.
    siblings: HashMap<Text, Siblings>,
    namespaces: HashMap<Text, Labels>,
}

#[derive(Debug)]
pub(crate) struct PlacedPod {
    pub(crate) uid: Text,
    pub(crate) key: Key,
    node: Text,
    pub(crate) group: PodGroup,
    /// The UID that it shares with its [`Siblings`].
    controller: Option<Text>,
    pub(crate) spec: Arc<PodSchedulingSpec>,
}

impl Cache {
    /// Picks the order in which nodes of equal score are taken. With 0 it is by fewest pods, and
    /// then by name. Set it before any node.
    pub fn with_tie_break(mut self, tie_break: u64) -> Self {
        self.nodes.tie_break = tie_break;
        self
    }

    /// Whether to score only the few emptiest nodes for a pod that has no preferences. Then a
    /// pod costs the same in a cluster of any size.
    pub fn with_quick_scoring(self, has_quick_scoring: bool) -> Self {
        Self { has_quick_scoring, ..self }
    }

    /// Adds, changes or removes a node.
    pub fn set_node(&mut self, name: &Text, node: Option<Arc<NodeInfo>>) {
        let zone = node.as_ref().and_then(|info| info.node.meta.labels.get(ZONE_LABEL));
        let usage = self.nodes.named(name).filter(|usage| usage.zone.as_ref() != zone);
        let placed = usage.into_iter().flat_map(|usage| &usage.by_priority);
        let moved: Vec<_> = placed.filter_map(|(_, uid)| self.pods.get(uid).cloned()).collect();
        moved.iter().for_each(|pod| self.count_sibling(pod, -1));
        self.nodes.set(name, node);
        moved.iter().for_each(|pod| self.count_sibling(pod, 1));
    }

    /// Adds, changes or removes a namespace.
    pub fn set_namespace(&mut self, name: &Text, labels: Option<&Labels>) {
        self.namespaces.remove(name);
        self.namespaces.extend(labels.map(|labels| (name.clone(), labels.clone())));
    }

    /// Puts a pod on a node, in place of any earlier state of it.
    pub fn add_pod(&mut self, pod: &ObjectMeta, spec: &Arc<PodSchedulingSpec>, node: &Text) {
        self.place(Arc::new(PlacedPod {
            uid: pod.uid.clone(),
            key: pod.key.clone(),
            node: node.clone(),
            group: PodGroup::of(pod, spec),
            controller: Siblings::controller(pod).cloned(),
            spec: Arc::clone(spec),
        }));
    }

    pub(crate) fn place(&mut self, pod: Arc<PlacedPod>) {
        let PlacedPod { uid, key, node, group, spec, .. } = &*pod;
        self.remove_pod(uid);
        let slot = self.nodes.edit(node, |usage| {
            usage.add(&spec.resources);
            usage.by_priority.insert((spec.priority, uid.clone()));
        });
        for claim in &spec.claims {
            self.claim_users.entry(key.sibling(claim)).or_default().insert(uid.clone());
        }
        self.count_sibling(&pod, 1);
        self.groups.adjust(group, slot, 1);
        self.pods.insert(uid.clone(), pod);
    }

    /// Holds room on a node for a pod that has preempted others there. Only pods of a higher
    /// priority may take that room. It lasts until the pod is added or removed.
    pub fn nominate(&mut self, pod: &ObjectMeta, spec: &Arc<PodSchedulingSpec>, node: &Text) {
        self.remove_pod(&pod.uid);
        self.nominations.insert(pod.uid.clone(), node.clone());
        self.nodes.edit(node, |usage| usage.nominees.extend([(pod.uid.clone(), Arc::clone(spec))]));
    }

    /// Takes room on a node for good, for a pod that no affinity is about. That costs much less.
    pub fn reserve(&mut self, resources: &PodResources, node: &Text) {
        self.nodes.edit(node, |usage| {
            usage.add(resources);
            usage.reserved += 1;
        });
    }

    /// Takes a pod off its node, if it is on one.
    pub fn remove_pod(&mut self, uid: &Text) {
        if let Some(node) = self.nominations.remove(uid) {
            self.nodes.edit(&node, |usage| usage.nominees.retain(|nominee, _| nominee != uid));
        }
        let Some(pod) = self.pods.remove(uid) else { return };
        let PlacedPod { key, node, group, spec, .. } = &*pod;
        self.count_sibling(&pod, -1);
        let slot = self.nodes.edit(node, |usage| {
            usage.subtract(&spec.resources);
            usage.by_priority.remove(&(spec.priority, uid.clone()));
        });
        for claim in spec.claims.iter().map(|name| key.sibling(name)) {
            if self
                .claim_users
                .get_mut(&claim)
                .is_some_and(|users| users.remove(uid) && users.is_empty())
            {
                self.claim_users.remove(&claim);
            }
        }
        self.groups.adjust(group, slot, -1);
    }

    /// How many nodes are known.
    pub fn node_count(&self) -> u32 {
        self.nodes.count().try_into().unwrap_or(u32::MAX)
    }

    /// The pods that have been added and name this claim, each with its node.
    pub fn claim_users(&self, claim: &Key) -> impl Iterator<Item = (&Key, &Text)> + use<'_> {
        let uids = self.claim_users.get(claim).into_iter().flatten();
        uids.filter_map(|uid| self.pods.get(uid)).map(|pod| (&pod.key, &pod.node))
    }

    pub(crate) fn has_quick_scoring(&self) -> bool {
        self.has_quick_scoring
    }

    /// The placed pods among which this one is spread by default. None if it is not spread.
    pub(crate) fn siblings(&self, pod: &ObjectMeta) -> Option<&Siblings> {
        static NONE_YET: Siblings = Siblings { by_node: BTreeMap::new(), by_zone: BTreeMap::new() };
        Some(self.siblings.get(Siblings::controller(pod)?).unwrap_or(&NONE_YET))
    }

    /// The pods on a node whose priority is lower than this.
    pub(crate) fn pods_below(
        &self,
        usage: &NodeUsage,
        priority: i32,
    ) -> impl Iterator<Item = &Arc<PlacedPod>> {
        let lower = usage.by_priority.iter().take_while(move |(own, _)| *own < priority);
        lower.filter_map(|(_, uid)| self.pods.get(uid))
    }

    pub(crate) fn node(&self, name: &str) -> Option<(&NodeInfo, &NodeUsage)> {
        let usage = self.nodes.named(name)?;
        Some((usage.node.as_ref()?, usage))
    }

    /// Those with the fewest pods first.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&NodeInfo, &NodeUsage)> {
        self.nodes.ranked().filter_map(|usage| Some((usage.node.as_deref()?, usage)))
    }

    /// Some may hold no node.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot> {
        self.nodes.slots()
    }

    pub(crate) fn node_in(&self, slot: Slot) -> Option<&Node> {
        self.nodes.node_in(slot)
    }

    pub(crate) fn topology(&self, key: &str) -> Arc<Topology> {
        self.nodes.topology(key)
    }

    pub(crate) fn groups(&self) -> &Groups {
        &self.groups
    }

    /// Whether a term of a pod in the namespace `owner` selects pods with this namespace and labels.
    pub(crate) fn selects(
        &self,
        term: &PodAffinityTerm,
        owner: &Text,
        namespace: &Text,
        labels: &Labels,
    ) -> bool {
        let is_in_scope = || match &term.namespace_selector {
            _ if term.namespaces.contains(namespace) => true,
            None => term.namespaces.is_empty() && namespace == owner,
            Some(selector) => {
                selector.matches(self.namespaces.get(namespace).unwrap_or(&Labels::default()))
            }
        };
        term.selects(labels) && is_in_scope()
    }

    fn count_sibling(&mut self, PlacedPod { controller, node, .. }: &PlacedPod, change: i32) {
        let Some((controller, usage)) = controller.as_ref().zip(self.nodes.named(node)) else {
            return;
        };
        let siblings = self.siblings.entry(controller.clone()).or_default();
        adjust(&mut siblings.by_node, &usage.slot, change);
        usage.zone.iter().for_each(|zone| adjust(&mut siblings.by_zone, zone, change));
        if siblings.by_node.is_empty() {
            self.siblings.remove(controller);
        }
    }
}
