//! What each node holds, kept up to date as pods come and go.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rollcall_objects::node::NodeInfo;
use rollcall_objects::pod::{ContainerPort, PodAffinityTerm, PodResources, PodSchedulingSpec};
use rollcall_objects::{Key, Labels, ObjectMeta, ResourceList, Text};

/// The nodes, the pods on them, and the labels of namespaces.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    /// By their UIDs.
    pods: HashMap<Text, Arc<PlacedPod>>,
    /// The node on which room is held for a pod, by the pod's UID.
    nominations: HashMap<Text, Text>,
    /// How many of the pods mount each claim.
    claim_users: HashMap<Key, u32>,
    /// By the node's name, which pods may bear before the node is known.
    usage: HashMap<Text, NodeUsage>,
    /// The known nodes, by their pods, and then in the order of the tie-break.
    ranking: BTreeSet<(u32, u64, Text)>,
    tie_break: u64,
    groups: HashMap<PodGroup, PodsByNode>,
    /// Those with required anti-affinity are apart, since every pod must be checked against them.
    groups_with_anti_affinity: HashMap<PodGroup, PodsByNode>,
    namespaces: HashMap<Text, Labels>,
}

pub(crate) type PodsByNode = BTreeMap<Text, u32>;

#[derive(Debug)]
pub(crate) struct PlacedPod {
    pub(crate) uid: Text,
    pub(crate) key: Key,
    node: Text,
    pub(crate) group: PodGroup,
    pub(crate) spec: Arc<PodSchedulingSpec>,
}

/// What the pods on one node take of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeUsage {
    node: Option<Arc<NodeInfo>>,
    pub(crate) pods: u32,
    /// How many of those only take room, and so do not count in the ranking.
    reserved: u32,
    pub(crate) requests: ResourceList,
    pub(crate) host_ports: Vec<ContainerPort>,
    /// The priority and UID of each pod that could be preempted.
    by_priority: BTreeSet<(i32, Text)>,
    /// The pods that wait for victims to leave this node, by their UIDs.
    nominees: BTreeMap<Text, Arc<PodSchedulingSpec>>,
}

/// Pods that no affinity can tell apart, such as those of one ReplicaSet.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PodGroup {
    pub(crate) namespace: Text,
    pub(crate) labels: Labels,
    pub(crate) is_terminating: bool,
    pub(crate) anti_affinity: Vec<PodAffinityTerm>,
}

impl Cache {
    /// Picks the order in which equal nodes are taken. With 0 it is by name. Set it before any node.
    pub fn with_tie_break(self, tie_break: u64) -> Self {
        Self { tie_break, ..self }
    }

    /// Adds, changes or removes a node.
    pub fn set_node(&mut self, name: &Text, node: Option<Arc<NodeInfo>>) {
        self.edit_usage(name, |usage| usage.node = node);
    }

    /// Adds, changes or removes a namespace.
    pub fn set_namespace(&mut self, name: &Text, labels: Option<&Labels>) {
        self.namespaces.remove(name);
        self.namespaces.extend(labels.map(|labels| (name.clone(), labels.clone())));
    }

    /// Puts a pod on a node, in place of any earlier state of it.
    pub fn add_pod(&mut self, pod: &ObjectMeta, spec: &Arc<PodSchedulingSpec>, node: &Text) {
        let group = PodGroup {
            namespace: pod.key.namespace.clone(),
            labels: pod.labels.clone(),
            is_terminating: pod.deleting,
            anti_affinity: spec.anti_affinity().to_vec(),
        };
        let (uid, key, node, spec) =
            (pod.uid.clone(), pod.key.clone(), node.clone(), Arc::clone(spec));
        self.place(Arc::new(PlacedPod { uid, key, node, group, spec }));
    }

    pub(crate) fn place(&mut self, pod: Arc<PlacedPod>) {
        let PlacedPod { uid, key, node, group, spec } = &*pod;
        self.remove_pod(uid);
        self.edit_usage(node, |usage| {
            usage.add(&spec.resources);
            usage.by_priority.insert((spec.priority, uid.clone()));
        });
        for claim in &spec.claims {
            *self.claim_users.entry(key.sibling(claim)).or_default() += 1;
        }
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
            if let Some(users) = self.claim_users.remove(&claim).filter(|users| *users > 1) {
                self.claim_users.insert(claim, users - 1);
            }
        }
        let groups = self.groups_for(group);
        let Some(pods) = groups.get_mut(group) else { return };
        if let Some(count) = pods.remove(node).filter(|count| *count > 1) {
            pods.insert(node.clone(), count - 1);
        } else if pods.is_empty() {
            groups.remove(group);
        }
    }

    /// How many pods have been added, and not removed.
    pub fn pod_count(&self) -> usize {
        self.pods.len()
    }

    /// How many nodes are known.
    pub fn node_count(&self) -> u32 {
        self.ranking.len().try_into().unwrap_or(u32::MAX)
    }

    pub(crate) fn is_claim_in_use(&self, claim: &Key) -> bool {
        self.claim_users.contains_key(claim)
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
        self.groups.iter().chain(&self.groups_with_anti_affinity)
    }

    pub(crate) fn groups_with_anti_affinity(&self) -> &HashMap<PodGroup, PodsByNode> {
        &self.groups_with_anti_affinity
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

    fn groups_for(&mut self, group: &PodGroup) -> &mut HashMap<PodGroup, PodsByNode> {
        if group.anti_affinity.is_empty() {
            &mut self.groups
        } else {
            &mut self.groups_with_anti_affinity
        }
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
        if usage.node.is_some() {
            self.ranking.insert(rank(usage));
        } else if usage.pods == 0 && usage.nominees.is_empty() {
            self.usage.remove(name);
        }
    }
}

impl NodeUsage {
    /// The room that is taken or held, as a pod of this UID and priority finds it. The copy has
    /// only the amounts.
    pub(crate) fn with_nominees(&self, uid: &Text, priority: i32) -> Self {
        let Self { pods, requests, host_ports, .. } = self;
        let mut usage = Self {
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
}
