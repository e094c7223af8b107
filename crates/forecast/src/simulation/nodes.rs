//! The nodes to simulate on, where the snapshot has none.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::pod::PodSpec;
use rollcall_objects::{Labels, Operator};

use crate::error::Error;
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, SnapshotNode, SnapshotPod};

pub(crate) const DEFAULT_NODES: u32 = 3;
/// How the names begin of the further nodes for workloads whose selectors exclude each other.
const POOL: &str = "roomy-pool-";

/// The nodes to play on. If none is known, they are those that pods name, and roomy ones.
pub(super) fn nodes(
    snapshot: &Snapshot,
    workloads: &[Arc<AnyWorkload>],
    options: &Options,
) -> Result<Vec<Arc<SnapshotNode>>, Error> {
    if !snapshot.nodes.is_empty() {
        return Ok(snapshot.nodes.values().cloned().collect());
    }
    let selected = |it: &Arc<SnapshotPod>| {
        Some((it.bound_node()?.to_string(), it.spec.constraints.node_selector.clone()))
    };
    let mut named: BTreeMap<_, _> = snapshot.pods.values().filter_map(selected).collect();
    // Where the real nodes are hidden, one must do: its pods are then free to go anywhere.
    let is_hidden = snapshot.hides_nodes(options);
    let size = options.nodes.unwrap_or(if is_hidden { 1 } else { DEFAULT_NODES }) as usize;
    let mut lacking = size.saturating_sub(named.keys().filter(|it| !it.starts_with(POOL)).count());
    for name in (1..).map(|number| format!("node-{number}")) {
        if lacking == 0 {
            break;
        }
        if let Entry::Vacant(free) = named.entry(name) {
            free.insert(Labels::default());
            lacking -= 1;
        }
    }
    // A workload's present needs were met somehow. That a new need is met cannot be assumed.
    let mut present: BTreeMap<_, _> = workloads.iter().map(|it| (&it.name, it)).collect();
    present
        .extend(snapshot.workloads.iter().filter(|(_, it)| !is_hidden && !it.is_in_deployment()));
    let specs: Vec<_> = present.values().map(|workload| &workload.pod.spec).collect();
    let mut pools = pools(&specs).into_iter();
    let labels = pools.next().unwrap_or_default();
    for (pool, index) in pools.zip(2..) {
        if named.iter().all(|(name, own)| name.starts_with(POOL) || !own.includes(&pool)) {
            named.extend((1..=size).map(|it| (format!("{POOL}{index}-node-{it}"), pool.clone())));
        }
    }
    let limited = specs
        .iter()
        .flat_map(|spec| spec.all_containers())
        .flat_map(|it| it.resources.limits.keys());
    let resources: Vec<_> = limited
        .filter(|name| name.contains(['/', '-']))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    let node = |((name, own), index): ((String, Labels), _)| {
        Ok(Arc::new(SnapshotNode::unlimited(
            &name,
            index,
            &labels.iter().chain(own.iter()).collect(),
            &resources,
        )?))
    };
    named.into_iter().zip(0..).map(node).collect()
}

/// Sets of labels, as few as it takes for each template to have one that does for it.
fn pools(specs: &[&PodSpec]) -> Vec<Labels> {
    let mut pools = Vec::<Labels>::new();
    for needs in specs.iter().map(|spec| required_labels(spec)) {
        let agrees = |pool: &&mut Labels| {
            needs.iter().all(|(name, value)| pool.get(name).is_none_or(|it| it == value))
        };
        match pools.iter_mut().find(agrees) {
            Some(pool) => *pool = pool.iter().chain(needs.iter()).collect(),
            None => pools.push(needs),
        }
    }
    pools
}

/// Labels with which a node would do for a template.
fn required_labels(spec: &PodSpec) -> Labels {
    let term = spec.affinity.node_affinity.required.as_ref().and_then(|it| it.terms.first());
    let tests = term.into_iter().flat_map(|term| &term.match_expressions);
    let wanted = tests.filter(|test| matches!(test.operator, Operator::In | Operator::Exists));
    let wanted = wanted.map(|test| (&*test.key, test.values.first().map_or("", |value| value)));
    wanted.chain(spec.node_selector.iter().map(|(name, value)| (&**name, &**value))).collect()
}
