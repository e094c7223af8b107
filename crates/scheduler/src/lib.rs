//! Which node a pod goes to, or why there is none. It is pure: the caller keeps a [`Cache`] of
//! nodes and placed pods, and binds the pod.
//!
//! It has kube-scheduler's filters, in their order, its scores and its preemption. To add a filter, give it an
//! [`UnschedulableReason`] with its words, and call it in `filter.rs`. A new field of the pod goes
//! into [`PodSchedulingSpec`], and into `Slim` in `forecast`.

mod cache;
mod filter;
mod fit_error;
mod inter_pod_affinity;
mod pod_topology_spread;
mod preemption;
mod score;
mod topology;
mod volume_reason;
mod volume_zone;
mod volumes;

use std::collections::BTreeMap;

use rollcall_objects::pod::PodSchedulingSpec;
use rollcall_objects::{ObjectMeta, Text};

pub use self::cache::Cache;
use self::filter::CycleState;
pub use self::fit_error::{FitError, UnschedulableReason};
pub use self::preemption::{Candidate, PreemptionError, VictimLister, preempt};
pub use self::volume_reason::VolumeReason;
pub use self::volumes::{ClaimBinding, PodVolumes, StorageLister};

/// A pod that needs a node.
pub struct PendingPod<'a> {
    /// Its metadata.
    pub meta: &'a ObjectMeta,
    /// What it asks of a node.
    pub spec: &'a PodSchedulingSpec,
    /// Its claims.
    pub volumes: PodVolumes<'a>,
    /// The node that was chosen for it earlier, which it takes if it fits there.
    pub nominated_node: Option<&'a Text>,
}

/// The node with the highest score. In a large cluster only some are scored, the emptiest first.
pub fn schedule(pod: &PendingPod<'_>, cache: &Cache) -> Result<Text, FitError> {
    let cycle = CycleState::new(pod, cache);
    if let Some(name) = pod.nominated_node.or(pod.spec.constraints.pinned_node())
        && cache.node(name).is_some_and(|(node, usage)| cycle.filter(node, usage).is_ok())
    {
        return Ok(name.clone());
    }
    let mut reasons = BTreeMap::new();
    let feasible = cache.nodes().filter(|(info, usage)| {
        let Err(failed) = cycle.filter(info, usage) else { return true };
        failed.into_iter().for_each(|reason| *reasons.entry(reason).or_default() += 1);
        false
    });
    let feasible: Vec<_> = feasible.take(score::nodes_to_find(pod.spec, cache)).collect();
    let best = score::best(pod, &feasible, cache).map(|node| node.meta.key.name.clone());
    best.ok_or_else(|| FitError::new(cache.node_count(), reasons))
}
