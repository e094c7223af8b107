//! Scores by the CPU and memory that would be requested of a node, the pod's included.

use rollcall_objects::pod::{CpuAndMemory, PodResources};

use super::{Feasible, MAX_SCORE, Scores};

/// The mean share that stays free.
pub(super) fn least_allocated(pod: &PodResources, nodes: &[Feasible<'_>]) -> Scores {
    let scores = nodes.iter().map(|(_, usage)| {
        let loads = loads(usage.non_zero_requests, pod.non_zero_requests, usage.allocatable);
        let free = loads.map(|(requested, room)| (room - requested) * MAX_SCORE / room);
        let (sum, count) = free.fold((0i64, 0), |(sum, count), free| (sum + free, count + 1));
        sum.checked_div(count).unwrap_or(0)
    });
    scores.collect()
}

/// How alike the two shares are. With 80% of its CPU and 20% of its memory taken, a node scores 70.
pub(super) fn balanced_allocation(pod: &PodResources, nodes: &[Feasible<'_>]) -> Scores {
    let requests = CpuAndMemory::of(&pod.requests);
    if requests == CpuAndMemory::default() {
        return Scores::new();
    }
    let scores = nodes.iter().map(|(_, usage)| {
        let mut shares = loads(usage.plain_requests, requests, usage.allocatable)
            .map(|(requested, room)| requested as f64 / room as f64);
        let gap =
            shares.next().zip(shares.next()).map_or(0.0, |(cpu, memory)| (cpu - memory).abs());
        ((1.0 - gap / 2.0) * MAX_SCORE as f64) as i64
    });
    scores.collect()
}

/// For each resource that the node has: what would be requested, up to all of it, and all of it.
fn loads(
    used: CpuAndMemory,
    added: CpuAndMemory,
    allocatable: CpuAndMemory,
) -> impl Iterator<Item = (i64, i64)> {
    let pairs = used.combine(added, i64::saturating_add).0.into_iter().zip(allocatable.0);
    pairs.filter(|(_, room)| *room > 0).map(|(requested, room)| (requested.clamp(0, room), room))
}
