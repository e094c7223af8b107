//! All the nodes of one DaemonSet. One pod's change costs one node's judgement, however many there are.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rollcall_engine::{Change, Context};
use rollcall_objects::node::{NODES, Node};
use rollcall_objects::pod::{NodeConstraints, PODS, Pod};
use rollcall_objects::{Key, Text, Time};

use super::daemon_pod;
use super::node_state::{NodeCounts, NodeRules, NodeState, ShouldRun, Stage};
use crate::common::{FailureBackoff, Owner};
use crate::invalid::Invalid;
use crate::revisions::HASH_LABEL;

pub(super) struct NodeStates {
    rules: NodeRules,
    constraints: NodeConstraints,
    /// During a step, those of the stable template.
    stable_constraints: Option<NodeConstraints>,
    /// The DaemonSet's pods, by node.
    pods: HashMap<Text, Vec<Arc<Pod>>>,
    /// How many pods have each revision hash.
    hashes: HashMap<Text, u32>,
    /// By node, for those that have any.
    backoff: HashMap<Text, FailureBackoff>,
    /// Nodes whose judgement is out of date.
    changed: BTreeSet<Text>,
    as_of: Time,
    judged: Judged,
}

/// The judgement of each node, and the nodes by what it says.
#[derive(Debug, Default, PartialEq)]
struct Judged {
    /// Boxed, since up to half of a table is empty.
    states: HashMap<Text, Box<NodeState>>,
    counts: NodeCounts,
    lists: BTreeMap<List, BTreeSet<Text>>,
    revisits: BTreeSet<(Time, Text)>,
}

/// A reason for a node to be looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum List {
    At(Stage),
    Vacant,
    HasUnwanted,
    BackingOff,
}

impl NodeStates {
    /// Brings the states up to date, judging every node only if there is none or its rules have changed.
    pub(super) fn refresh<'a>(
        kept: &'a mut Option<Self>,
        rules: NodeRules,
        owner: Owner<'_>,
        context: &Context<'_>,
    ) -> Result<&'a Self, Invalid> {
        let nodes = context.cluster.objects(NODES);
        let mut all = match kept.take() {
            Some(all) if all.rules == rules && all.as_of <= context.now => all,
            outdated => {
                let mut all = Self::new(rules)?;
                // A new template deserves a fresh start; any other edit does not.
                if let Some(outdated) =
                    outdated.filter(|it| it.rules.template == all.rules.template)
                {
                    all.backoff = outdated.backoff;
                }
                nodes.iter().for_each(|node| all.touch(&node.meta.key.name));
                context
                    .cluster
                    .objects(PODS)
                    .controlled_by(owner.meta)
                    .for_each(|pod| all.add(pod));
                all
            }
        };
        all.judge(|name| nodes.get(&Key::cluster_scoped(name)).map(|node| &**node), context.now);
        Ok(kept.insert(all))
    }

    pub(super) fn touch(&mut self, node: &Text) {
        self.changed.insert(node.clone());
    }

    pub(super) fn add(&mut self, pod: &Arc<Pod>) {
        let Some(node) = self.node_of(pod) else { return };
        self.touch(node);
        self.pods
            .entry(node.clone())
            .or_insert_with(|| Vec::with_capacity(1))
            .push(Arc::clone(pod));
        if let Some(hash) = pod.meta.labels.get(HASH_LABEL) {
            *self.hashes.entry(hash.clone()).or_default() += 1;
        }
    }

    pub(super) fn remove(&mut self, pod: &Pod) {
        let Some(node) = self.node_of(pod) else { return };
        self.touch(node);
        if let Some(pods) = self.pods.get_mut(node) {
            pods.retain(|other| other.meta.uid != pod.meta.uid);
            if pods.is_empty() {
                self.pods.remove(node);
            }
        }
        if let Some(hash) = pod.meta.labels.get(HASH_LABEL)
            && let Some(count) = self.hashes.remove(hash).filter(|count| *count > 1)
        {
            self.hashes.insert(hash.clone(), count - 1);
        }
    }

    /// Notes whether a change to one of the DaemonSet's pods is a failure or a recovery.
    pub(super) fn observe(&mut self, change: &Change<Pod>, now: Time) {
        let Some(node) = change.states().last().and_then(|pod| pod.node.as_ref()) else { return };
        let mut backoff = self.backoff.remove(node).unwrap_or_default();
        backoff.observe(change, &self.rules.selector, now);
        if !backoff.is_clear() {
            self.backoff.insert(node.clone(), backoff);
        }
        self.touch(node);
    }

    pub(super) fn rules(&self) -> &NodeRules {
        &self.rules
    }

    pub(super) fn counts(&self) -> NodeCounts {
        self.judged.counts
    }

    /// The nodes on a list, in the order of their names.
    pub(super) fn on(&self, list: List) -> impl Iterator<Item = (&Text, &NodeState)> {
        let nodes = self.judged.lists.get(&list).into_iter().flatten();
        nodes.filter_map(|node| Some((node, &**self.judged.states.get(node)?)))
    }

    /// How many nodes are at a stage that passes the test.
    pub(super) fn count(&self, test: impl Fn(Stage) -> bool) -> usize {
        let lists = self
            .judged
            .lists
            .iter()
            .filter(|(list, _)| matches!(list, List::At(stage) if test(*stage)));
        lists.map(|(_, nodes)| nodes.len()).sum()
    }

    pub(super) fn has_pod_of(&self, hash: &str) -> bool {
        self.hashes.contains_key(hash)
    }

    /// When time alone next changes a judgement.
    pub(super) fn next_deadline(&self) -> Option<Time> {
        self.judged.revisits.first().map(|(time, _)| *time)
    }

    fn new(rules: NodeRules) -> Result<Self, Invalid> {
        let of = |rules: &NodeRules| daemon_pod::constraints(&rules.template, &rules.scheduling);
        let constraints = of(&rules)?;
        let stable_constraints =
            rules.canary.as_ref().map(|canary| of(&canary.stable)).transpose()?;
        let (pods, hashes, backoff, changed, as_of, judged) = Default::default();
        Ok(Self {
            rules,
            constraints,
            stable_constraints,
            pods,
            hashes,
            backoff,
            changed,
            as_of,
            judged,
        })
    }

    /// The node of a pod that counts. One that is tied to no node is no daemon.
    fn node_of<'p>(&self, pod: &'p Pod) -> Option<&'p Text> {
        pod.node.as_ref().filter(|_| self.rules.selector.matches(&pod.meta.labels))
    }

    fn judge<'n>(&mut self, find_node: impl Fn(&Text) -> Option<&'n Node>, now: Time) {
        let due = self.judged.revisits.iter().take_while(|(time, _)| *time <= now);
        self.changed.extend(due.map(|(_, node)| node.clone()));
        for node in std::mem::take(&mut self.changed) {
            let stable = self.rules.stable_for(&node).zip(self.stable_constraints.as_ref());
            let (rules, constraints) = stable.unwrap_or((&self.rules, &self.constraints));
            let fit = ShouldRun::of(find_node(&node), constraints);
            if fit == ShouldRun::Absent {
                self.backoff.remove(&node);
            }
            let held_until = self.backoff.get(&node).and_then(|it| it.holds_until(now));
            let pods = self.pods.get(&node).map(Vec::as_slice).unwrap_or_default();
            let mut state = NodeState::judge(rules, fit, pods, held_until, now);
            if stable.is_some() {
                // The status counts the pods of the present template, whatever a node should have.
                state.counts.updated =
                    NodeState::judge(&self.rules, fit, pods, None, now).counts.updated;
            }
            self.judged.withdraw(&node);
            self.judged.enter(node, state);
        }
        self.as_of = now;
    }
}

impl Judged {
    fn enter(&mut self, node: Text, state: NodeState) {
        if state == NodeState::default() {
            return;
        }
        self.counts = self.counts.combine(state.counts, u32::saturating_add);
        for list in lists_of(&state) {
            self.lists.entry(list).or_default().insert(node.clone());
        }
        self.revisits.extend(state.revisit.map(|time| (time, node.clone())));
        self.states.insert(node, Box::new(state));
    }

    fn withdraw(&mut self, node: &Text) {
        let Some(state) = self.states.remove(node) else { return };
        self.counts = self.counts.combine(state.counts, u32::saturating_sub);
        for list in lists_of(&state) {
            self.lists.entry(list).or_default().remove(node);
        }
        self.lists.retain(|_, nodes| !nodes.is_empty());
        if let Some(time) = state.revisit {
            self.revisits.remove(&(time, node.clone()));
        }
    }
}

fn lists_of(state: &NodeState) -> impl Iterator<Item = List> {
    let lists = [
        state.stage.map(List::At),
        state.is_vacant.then_some(List::Vacant),
        (!state.unwanted.is_empty()).then_some(List::HasUnwanted),
        state.held_until.map(|_| List::BackingOff),
    ];
    lists.into_iter().flatten()
}

#[cfg(test)]
mod tests;
