//! What each node holds, kept up to date as pods come and go.

mod node_usage;
mod pod_group;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rollcall_objects::node::{NodeInfo, ZONE_LABEL};
use rollcall_objects::pod::{CpuAndMemory, PodAffinityTerm, PodResources, PodSchedulingSpec};
use rollcall_objects::{Key, Labels, ObjectMeta, Text};

pub(crate) use self::node_usage::NodeUsage;
use self::pod_group::{PodGroup, Siblings, adjust};
pub(crate) use self::pod_group::{PodsByNode, preferences};

/// The nodes, the pods on them, and the labels of namespaces.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// By their UIDs.
    pods: HashMap<Text, Arc<PlacedPod>>,
    /// The node on which room is held for a pod, by the pod's UID.
    nominations: HashMap<Text, Text>,
    /// The UIDs of the pods that mount each claim.
    claim_users: HashMap<Key, BTreeSet<Text>>,
    /// By the node's name, which pods may bear before the node is known.
    usage: HashMap<Text, NodeUsage>,
    /// The known nodes, by their pods, and then in the order of the tie-break.
    ranking: BTreeSet<(u32, u64, Text)>,
    tie_break: u64,
    has_quick_scoring: bool,
    groups: HashMap<PodGroup, PodsByNode>,
    /// Those that select other pods are apart, since every pod must be checked against them.
    groups_with_terms: HashMap<PodGroup, PodsByNode>,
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
    pub fn with_tie_break(self, tie_break: u64) -> Self {
        Self { tie_break, ..self }
    }

    /// Whether to score only the few emptiest nodes for a pod that has no preferences. Then a
    /// pod costs the same in a cluster of any size.
    pub fn with_quick_scoring(self, has_quick_scoring: bool) -> Self {
        Self { has_quick_scoring, ..self }
    }

    /// Adds, changes or removes a node.
    pub fn set_node(&mut self, name: &Text, node: Option<Arc<NodeInfo>>) {
        let has_moved =
            self.zone(name) != node.as_ref().and_then(|info| info.node.meta.labels.get(ZONE_LABEL));
        let placed = self
            .usage
            .get(name)
            .filter(|_| has_moved)
            .into_iter()
            .flat_map(|usage| &usage.by_priority);
        let moved: Vec<_> = placed.filter_map(|(_, uid)| self.pods.get(uid).cloned()).collect();
        moved.iter().for_each(|pod| self.count_sibling(pod, -1));
        self.edit_usage(name, |usage| {
            usage.allocatable =
                node.as_ref().map(|info| CpuAndMemory::of(&info.allocatable)).unwrap_or_default();
            usage.node = node;
        });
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
        self.edit_usage(node, |usage| {
            usage.add(&spec.resources);
            usage.by_priority.insert((spec.priority, uid.clone()));
        });
        for claim in &spec.claims {
            self.claim_users.entry(key.sibling(claim)).or_default().insert(uid.clone());
        }
        self.count_sibling(&pod, 1);
        let pods = self.groups_for(group).entry(group.clone()).or_default();
        *pods.entry(node.clone()).or_default() += 1;
        self.pods.insert(uid.clone(), pod);
    }

    /// Holds room on a node for a pod that has preempted others there. Only pods of a higher
    /// priority may take that room. It lasts until the pod is added or removed.
    pub fn nominate(&mut self, pod: &ObjectMeta, spec: &Arc<PodSchedulingSpec>, node: &Text) {
        self.remove_pod(&pod.uid);
        self.nominations.insert(pod.uid.clone(), node.clone());
        self.edit_usage(node, |usage| usage.nominees.extend([(pod.uid.clone(), Arc::clone(spec))]));
    }

    /// Takes room on a node for good, for a pod that no affinity is about. That costs much less.
    pub fn reserve(&mut self, resources: &PodResources, node: &Text) {
        self.edit_usage(node, |usage| {
            usage.add(resources);
            usage.reserved += 1;
        });
    }

    /// Takes a pod off its node, if it is on one.
    pub fn remove_pod(&mut self, uid: &Text) {
        if let Some(node) = self.nominations.remove(uid) {
            self.edit_usage(&node, |usage| usage.nominees.retain(|nominee, _| nominee != uid));
        }
        let Some(pod) = self.pods.remove(uid) else { return };
        let PlacedPod { key, node, group, spec, .. } = &*pod;
        self.edit_usage(node, |usage| {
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
        self.count_sibling(&pod, -1);
        let groups = self.groups_for(group);
        let Some(pods) = groups.get_mut(group) else { return };
        adjust(pods, node, -1);
        if pods.is_empty() {
            groups.remove(group);
        }
    }

    /// How many nodes are known.
    pub fn node_count(&self) -> u32 {
        self.ranking.len().try_into().unwrap_or(u32::MAX)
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
        let usage = self.usage.get(name)?;
        Some((usage.node.as_ref()?, usage))
    }

    /// Those with the fewest pods first.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&NodeInfo, &NodeUsage)> {
        self.ranking.iter().filter_map(|(.., name)| self.node(name))
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = (&PodGroup, &PodsByNode)> {
        self.groups.iter().chain(&self.groups_with_terms)
    }

    pub(crate) fn groups_with_terms(&self) -> &HashMap<PodGroup, PodsByNode> {
        &self.groups_with_terms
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

    fn zone(&self, node: &Text) -> Option<&Text> {
        self.node(node)?.0.node.meta.labels.get(ZONE_LABEL)
    }

    fn count_sibling(&mut self, PlacedPod { controller, node, .. }: &PlacedPod, change: i32) {
        let Some(controller) = controller else { return };
        let zone = self.zone(node).cloned();
        let siblings = self.siblings.entry(controller.clone()).or_default();
        adjust(&mut siblings.by_node, node, change);
        zone.iter().for_each(|zone| adjust(&mut siblings.by_zone, zone, change));
        if siblings.by_node.is_empty() {
            self.siblings.remove(controller);
        }
    }

    fn groups_for(&mut self, group: &PodGroup) -> &mut HashMap<PodGroup, PodsByNode> {
        if group.has_terms() { &mut self.groups_with_terms } else { &mut self.groups }
    }

    fn edit_usage(&mut self, name: &Text, edit: impl FnOnce(&mut NodeUsage)) {
        let order = match self.tie_break {
            0 => 0,
            seed => BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, name)),
        };
        let rank = |usage: &NodeUsage| (usage.pods - usage.reserved, order, name.clone());
        let usage = self.usage.entry(name.clone()).or_default();
        self.ranking.remove(&rank(usage));
        edit(usage);
        usage.tie_break = order;
        if usage.node.is_some() {
            self.ranking.insert(rank(usage));
        } else if usage.pods == 0 && usage.nominees.is_empty() {
            self.usage.remove(name);
        }
    }
}
