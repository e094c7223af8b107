//! Which node a pod goes to, or why there is none. It is pure: the caller keeps a [`Cache`] of
//! nodes and placed pods, and binds the pod.
//!
//! It has kube-scheduler's filters, in their order, but neither preempts nor looks at volumes. To
//! add a filter, give it an [`UnschedulableReason`] with its words, and call it in `filter.rs`. A
//! new field of the pod goes into [`PodSchedulingSpec`], and into `Slim` in `forecast`.

mod cache;
mod filter;
mod fit_error;
mod inter_pod_affinity;
mod pod_topology_spread;
mod topology;

use std::collections::BTreeMap;

use rollcall_objects::pod::PodSchedulingSpec;
use rollcall_objects::{ObjectMeta, Text};

pub use self::cache::Cache;
use self::filter::CycleState;
pub use self::fit_error::{FitError, UnschedulableReason};

/// The node with the highest score, and among equals the one with the fewest pods.
pub fn schedule(
    pod: &ObjectMeta,
    spec: &PodSchedulingSpec,
    cache: &Cache,
) -> Result<Text, FitError> {
    let cycle = CycleState::new(pod, spec, cache);
    if let Some(name) = spec.constraints.pinned_node()
        && cache.node(name).is_some_and(|(node, usage)| cycle.filter(node, usage).is_ok())
    {
        return Ok(name.clone());
    }
    let (mut best, mut nodes, mut reasons) = (None, 0, BTreeMap::new());
    for (info, usage) in cache.nodes() {
        nodes += 1;
        match cycle.filter(info, usage) {
            Err(failed) => failed.into_iter().for_each(|it| *reasons.entry(it).or_default() += 1),
            Ok(()) => {
                let score = cycle.score(&info.node);
                best = best.filter(|(most, _)| *most >= score).or(Some((score, &info.node)));
                if score >= 0 && !cycle.can_score_above_zero() {
                    break;
                }
            }
        }
    }
    best.map(|(_, node)| node.meta.key.name.clone()).ok_or_else(|| FitError::new(nodes, reasons))
}
