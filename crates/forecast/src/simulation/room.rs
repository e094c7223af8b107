//! The room that pods leave on nodes, and whether it is so ample that no placement can matter.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rollcall_objects::node::Taint;
use rollcall_objects::pod::{NodeConstraints, PodAffinityTerm, PodSchedulingSpec};
use rollcall_objects::{Kind, Quantity, ResourceList, Text};

use super::{Meter, Scenario, Simulation};
use crate::object::Object;
use crate::snapshot::{AnyWorkload, SelectorIndex, SnapshotNode, SnapshotPod};

/// The nodes that stay open to new pods, each with the room that it has left.
pub(super) struct Room(BTreeMap<Text, SnapshotNode>);

impl Room {
    pub(super) fn beside<'a>(
        scenario: &Scenario,
        pods: impl Iterator<Item = &'a SnapshotPod>,
    ) -> Self {
        let open = scenario.nodes.iter().filter(|node| {
            !node.info.is_unschedulable
                && !node.info.is_not_ready
                && [&scenario.drained, &scenario.lost]
                    .iter()
                    .all(|names| names.binary_search(node.name()).is_err())
        });
        let mut room =
            Self(open.map(|node| (node.name().clone(), SnapshotNode::clone(node))).collect());
        room.take(pods);
        room
    }

    fn take<'a>(&mut self, pods: impl Iterator<Item = &'a SnapshotPod>) {
        for pod in pods {
            if let Some(node) = pod.bound_node().and_then(|name| self.0.get_mut(name)) {
                node.subtract(&pod.spec.resources);
            }
        }
    }

    /// The nodes that suit such pods, each with the number of them that it has room for.
    pub(super) fn places<'a>(
        &'a self,
        constraints: &NodeConstraints,
        requests: &ResourceList,
    ) -> impl Iterator<Item = (&'a Text, i128)> {
        let suited = self.0.iter().filter(|(_, node)| {
            constraints.selects(&node.info.node) && !constraints.is_repelled_by(&node.info.node)
        });
        suited.map(|(name, node)| {
            let left = |name: &str| node.info.allocatable.get(name).map_or(0, |left| left.nanos());
            let fitting =
                requests.iter().filter_map(|(name, own)| left(name).checked_div(own.nanos()));
            (name, fitting.fold(left("pods") / Quantity::whole(1).nanos(), Ord::min))
        })
    }

    /// Whether so many pods of this size find a place among the nodes of each of these constraints.
    fn holds(
        &self,
        constraints: &HashSet<&NodeConstraints>,
        size: &ResourceList,
        pods: i128,
    ) -> bool {
        constraints.iter().all(|constraints| {
            let mut lacking = pods;
            self.places(constraints, size).any(|(_, places)| {
                lacking -= places;
                lacking <= 0
            })
        })
    }
}

/// The terms that can keep a pod from a node.
pub(super) fn hard_terms(spec: &PodSchedulingSpec) -> impl Iterator<Item = &PodAffinityTerm> {
    let spread = spec.topology_spread.iter().filter(|spread| spread.is_hard());
    let affinity = spec.constraints.affinity.pod_affinity.required.iter();
    affinity.chain(spec.anti_affinity()).chain(spread.map(|spread| &spread.term))
}

/// Whether more than a node's labels, taints and room decides if the pod can be there.
pub(super) fn is_particular(spec: &PodSchedulingSpec) -> bool {
    hard_terms(spec).next().is_some()
        || !spec.resources.host_ports.is_empty()
        || !spec.claims.is_empty()
        || !spec.ephemeral_volumes.is_empty()
}

/// The selectors of the required anti-affinities of these pods, under the empty namespace.
pub(super) fn anti_affinities<'a>(
    specs: impl Iterator<Item = &'a Arc<PodSchedulingSpec>>,
) -> SelectorIndex<()> {
    let terms = specs.flat_map(|spec| spec.anti_affinity());
    let selectors: HashSet<_> = terms.flat_map(|term| &term.label_selector).collect();
    SelectorIndex::new(
        selectors.into_iter().map(|selector| (Text::default(), selector.clone(), ())),
    )
}

impl Simulation {
    /// Whether other tie-breaks of the scheduler might have ended it otherwise.
    pub(crate) fn may_depend_on_tie_breaks(&self, scenario: &Scenario, wanted: &[Object]) -> bool {
        if self.meters.values().any(|meter| !meter.crowded.is_empty()) {
            return true;
        }
        let moving: Vec<_> = self.meters.values().filter(|meter| meter.created > 0).collect();
        let is_daemon = |meter: &&Meter| meter.history.workload.is(Kind::DAEMON_SET);
        if scenario.nodes.len() <= 1 || moving.iter().all(is_daemon) {
            return false;
        }
        let snapshot = &scenario.snapshot;
        let specs = || moving.iter().flat_map(|meter| meter.specs.values());
        let anti_affinities = anti_affinities(snapshot.pods.values().map(|pod| &pod.spec));
        let is_avoided = |meter: &&Meter| {
            !anti_affinities
                .matching(&Text::default(), &meter.history.workload.pod_labels())
                .is_empty()
        };
        // Its pods may land on the nodes that are about to go, and they race for a quota.
        let may_meet_disruption = || {
            !wanted.is_empty()
                || moving.iter().any(|meter| meter.was_refused)
                || specs().any(|spec| {
                    spec.constraints.tolerates(&Taint::no_schedule(Taint::UNSCHEDULABLE))
                })
        };
        moving.iter().any(|meter| is_daemon(meter) || is_avoided(meter))
            || specs().any(|spec| is_particular(spec))
            || !scenario.rivals.is_empty()
            || wanted.iter().any(|object| !AnyWorkload::is_kind(object.name.kind))
            || scenario.node_events.disrupts() && may_meet_disruption()
            || !has_ample_room(scenario, &moving)
    }
}

/// Whether every new pod would find room even if each pod were as large as the largest: all that were
/// ever there at once, or else all that were made, beside those that they replace.
fn has_ample_room(scenario: &Scenario, moving: &[&Meter]) -> bool {
    let snapshot = &scenario.snapshot;
    let old: Vec<_> = moving
        .iter()
        .flat_map(|meter| snapshot.pods_of(&meter.history))
        .map(|(pod, _)| pod)
        .collect();
    let new = || moving.iter().flat_map(|meter| meter.specs.values());
    let mut size = ResourceList::new();
    let specs = new().chain(old.iter().map(|pod| &pod.spec));
    for (name, amount) in specs.flat_map(|spec| &spec.resources.requests) {
        let largest = size.entry(name.clone()).or_default();
        *largest = (*largest).max(*amount);
    }
    let keys: HashSet<_> = old.iter().map(|pod| &pod.pod.meta.key).collect();
    let others = snapshot.pods.values().filter(|pod| !keys.contains(&pod.pod.meta.key));
    let mut room = Room::beside(scenario, others.map(|pod| &**pod));
    let constraints = new().map(|spec| &spec.constraints).collect();
    let sum =
        |figure: fn(&Meter) -> u32| moving.iter().map(|meter| i128::from(figure(meter))).sum();
    room.holds(&constraints, &size, sum(|meter| meter.peak_pods + meter.peak_terminating)) || {
        room.take(old.into_iter());
        room.holds(&constraints, &size, sum(|meter| meter.created))
    }
}
