//! A few workloads of a scenario, among the others as a run has left them. A fix is tried on such a
//! part, so that its cost does not grow with the rest of the plan.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rollcall_objects::{Kind, Text};
use rollcall_scheduler::Cache;

use super::foreign::{place, quota_usage_of_part};
use super::room::is_particular;
use super::scenario::named_claims;
use super::scope::Scope;
use super::surroundings::Cast;
use super::{Ending, Scenario};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::snapshot::{SnapshotNode, SnapshotPod};

/// A fix may add this many pods to a workload, beside a surge as large as the workload.
pub(crate) const MOST_SPARE_PODS: u32 = 4;
/// Keeps the UIDs of a part from those of every tie-break of the whole.
const SEED_OFFSET: u64 = 1 << 31;

impl Scenario {
    /// It plays these workloads from their start. `wanted` is what will be applied to it.
    pub(crate) fn part(
        &self,
        names: &BTreeSet<ObjectRef>,
        wanted: &[Object],
        ending: &Ending,
    ) -> Result<Self, Error> {
        let snapshot = &self.snapshot;
        let histories =
            names.iter().filter_map(|name| Some((name.clone(), self.histories.get(name)?.clone())));
        let histories: BTreeMap<_, _> = histories.collect();
        let players = names.iter().filter_map(|name| ending.players.get(name));
        let budgets: BTreeSet<_> = players.flat_map(|player| &player.budgets).cloned().collect();
        let counted = budgets
            .iter()
            .filter_map(|name| ending.budgets.all.get(name))
            .flat_map(|budget| &budget.pods);
        let loose = counted.filter(|key| self.scope.loose_pods.contains(key));
        let own = histories.values().flat_map(|history| snapshot.pods_of(history));
        let keys: BTreeSet<_> =
            own.map(|(pod, _)| &pod.pod.meta.key).chain(loose).chain(&self.rivals).collect();
        let pods: Vec<_> = keys.iter().filter_map(|key| snapshot.pods.get(key).cloned()).collect();

        let others = ending.players.iter().filter(|(name, _)| !names.contains(name));
        let new_pods = wanted.iter().filter(|object| object.name.kind == Kind::POD);
        let new_pods: BTreeSet<_> = new_pods.map(|pod| &pod.name.key).collect();
        let loose = ending.loose_pods.iter().filter(|pod| {
            !keys.contains(&pod.pod.meta.key) && !new_pods.contains(&pod.pod.meta.key)
        });
        let others: Vec<_> =
            others.flat_map(|(_, player)| &player.pods).chain(loose).map(|pod| &**pod).collect();
        let (nodes, mut placed) = match self.nodes_of_part(names, &pods, wanted, ending) {
            Some(chosen) => {
                let is_chosen =
                    |node: Option<&Text>| node.is_some_and(|node| chosen.contains(node));
                let nodes = self.nodes.iter().filter(|node| is_chosen(Some(node.name())));
                (
                    nodes.cloned().collect(),
                    others.iter().copied().filter(|pod| is_chosen(pod.bound_node())).collect(),
                )
            }
            None => (self.nodes.clone(), others.clone()),
        };
        placed.retain(|pod| pod.pod.is_active());
        let joined = ending.new_nodes.iter().map(|new| Arc::new(new.node.clone()));
        let nodes: Vec<Arc<SnapshotNode>> = nodes.into_iter().chain(joined).collect();
        let mut foreign_pods = Cache::clone(&self.foreign_pods);
        place(&mut foreign_pods, &histories, &named_claims(&histories), &placed);

        let cast = Cast { histories: &histories, pods: &pods, nodes: &nodes, budgets: &budgets };
        let environment = cast.environment(snapshot, wanted, &self.behaviour, self.is_bring_up)?;
        let among = |all: &[Text]| -> Vec<_> {
            let names = nodes.iter().map(|node| node.name());
            names.filter(|name| all.binary_search(name).is_ok()).cloned().collect()
        };
        Ok(Self {
            now: self.now,
            snapshot: Arc::clone(snapshot),
            scope: Scope { budgets, ..Scope::default() },
            rivals: self.rivals.clone(),
            behaviour: Arc::clone(&self.behaviour),
            pruned: BTreeSet::new(),
            node_events: self.node_events.clone(),
            drained: among(&self.drained),
            lost: among(&self.lost),
            slowest: self.slowest,
            foreign_pods: Arc::new(foreign_pods),
            foreign_usage: quota_usage_of_part(
                snapshot,
                &environment,
                &self.foreign_usage,
                &others,
            )?,
            settings: self.settings.clone(),
            is_admitted: self.is_admitted,
            is_bring_up: self.is_bring_up,
            joined_nodes: ending.new_nodes.len(),
            seed: self.seed + SEED_OFFSET,
            environment,
            histories,
            pods,
            nodes,
        })
    }

    /// The nodes of its pods, and for each pod that it may have one more with room. None if any
    /// node may matter.
    fn nodes_of_part<'a>(
        &self,
        names: &BTreeSet<ObjectRef>,
        pods: &'a [Arc<SnapshotPod>],
        wanted: &[Object],
        ending: &'a Ending,
    ) -> Option<BTreeSet<&'a Text>> {
        let players: Vec<_> = names.iter().filter_map(|name| ending.players.get(name)).collect();
        let specs = players.iter().flat_map(|player| &player.specs);
        let is_avoided =
            |labels| !ending.anti_affinities.matching(&Text::default(), labels).is_empty();
        if self.node_events.max_new_nodes.is_some()
            || wanted.iter().any(|object| matches!(object.name.kind, Kind::NODE | Kind::POD))
            || names.iter().any(|name| name.kind == Kind::DAEMON_SET)
            || players.iter().any(|player| is_avoided(&player.labels))
            || specs.clone().chain(pods.iter().map(|pod| &pod.spec)).any(|spec| is_particular(spec))
        {
            return None;
        }
        let most_pods: usize =
            players.iter().map(|player| 2 * (player.most_pods + MOST_SPARE_PODS) as usize).sum();
        let all_pods = players.iter().flat_map(|player| &player.pods).chain(pods);
        let mut nodes: BTreeSet<_> = all_pods.filter_map(|pod| pod.bound_node()).collect();
        for spec in specs.collect::<HashSet<_>>() {
            let places = ending.room.places(&spec.constraints, &spec.resources.requests);
            nodes.extend(
                places.filter(|(_, places)| *places > 0).map(|(node, _)| node).take(most_pods),
            );
        }
        Some(nodes)
    }
}
