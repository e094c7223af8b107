//! Where kube-controller-manager treats a DaemonSet otherwise than rollcall does.

use rollcall_engine::Context;
use rollcall_objects::Key;
use rollcall_objects::apps::DaemonSet;
use rollcall_objects::node::{NODES, RuntimeClass};
use rollcall_objects::pod::{NodeConstraints, PODS};

use super::node_state::Health::{Available, Ready, Unready};
use super::node_state::Stage::{New, Old, Stranded};
use super::node_states::NodeStates;
use super::update::{ALL, Picks, Update};
use crate::limits::RollingLimits;
use crate::revisions::CurrentRevision;
use crate::{StockFault, Waiting};

/// Every old pod that is not available goes at once, though it may be ready.
pub(super) fn update(nodes: &NodeStates, limits: Option<RollingLimits>) -> Update {
    let mut update = Update::of(nodes, limits);
    match limits {
        None => {}
        Some(RollingLimits { max_surge: 0, max_unavailable, .. }) => {
            update.removals = by_removal(nodes, max_unavailable);
        }
        Some(_) => {
            update.removals.retain(|(stage, _)| *stage != Stranded(Ready));
            update.removals.push((Stranded(Ready), ALL));
        }
    }
    update
}

fn by_removal(nodes: &NodeStates, max_unavailable: u32) -> Picks {
    let down = nodes
        .count(|stage| !matches!(stage, New(Available) | Old(Available) | Stranded(Available)));
    let left = (max_unavailable as usize).saturating_sub(down);
    // Stock goes in any order. This is the worst, as a node left without a pod frees its turn.
    let others = left.saturating_sub(nodes.count(|stage| stage == Stranded(Available)));
    let unavailable = [Old(Unready), Old(Ready), Stranded(Unready), Stranded(Ready)];
    let available = [(Stranded(Available), left), (Old(Available), others)];
    unavailable.map(|stage| (stage, ALL)).into_iter().chain(available).collect()
}

/// Stock picks nodes without the RuntimeClass, whose selector admission then adds to each pod.
pub(super) fn pod_without_runtime(
    set: &DaemonSet,
    class: &RuntimeClass,
    current: &CurrentRevision,
    context: &Context<'_>,
) -> Option<Waiting> {
    let mut constraints = NodeConstraints::default();
    constraints.add(&class.scheduling);
    let pods = context.cluster.objects(PODS).controlled_by(&set.meta);
    let unbound = pods.filter(|pod| !pod.is_bound && pod.is_active() && current.has(&pod.meta));
    let node = unbound.filter_map(|pod| pod.node.as_ref()).find(|name| {
        let node = context.cluster.objects(NODES).get(&Key::cluster_scoped(*name));
        node.is_some_and(|node| !constraints.has_runtime(node))
    })?;
    let (class, node) = (class.meta.key.name.clone(), node.clone());
    Some(Waiting::StockFault(StockFault::RuntimeClassIgnored { class, node }))
}
