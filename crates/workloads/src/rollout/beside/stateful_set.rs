//! Stock replaces the pods from the partition up. It leaves those below it, of whatever revision,
//! and waits for ever for one that is not ready.

use std::collections::BTreeSet;

use rollcall_engine::Write;
use rollcall_objects::apps::StatefulSet;

use crate::common::pods;
use crate::limits::RollingLimits;
use crate::release::{Census, Phase, Release, own_partition};
use crate::stateful_set::ordinal_of;

/// How many of its highest ordinals stock may make new. New pods below those, as scaling up leaves
/// them, count against the step.
pub(super) fn highest(
    set: &StatefulSet,
    release: &Release<'_>,
    new_pods: u32,
    census: &Census<'_>,
) -> u32 {
    let new = release.current.map(|current| reached(set, current.hash, census)).unwrap_or_default();
    let (end, mut highest) = (set.spec.ordinals().end, new_pods);
    for ordinal in new {
        // Each that is left below takes the place of one.
        if ordinal < end.saturating_sub(highest) {
            highest = highest.saturating_sub(1);
        }
    }
    highest
}

/// The ordinals of a revision's pods that are wanted, and that an update may reach. Lowest first.
fn reached(set: &StatefulSet, hash: &str, census: &Census<'_>) -> BTreeSet<u32> {
    let wanted = set.spec.ordinals();
    let range = wanted.start.saturating_add(own_partition(set))..wanted.end;
    let ordinals = census
        .pods()
        .filter(|(own, _)| *own == hash)
        .filter_map(|(_, pod)| ordinal_of(set, &pod.meta));
    ordinals.filter(|ordinal| range.contains(ordinal)).collect()
}

/// The pods that stock will only mend once they are gone.
pub(super) fn deletions(
    set: &StatefulSet,
    release: &Release<'_>,
    new_pods: Option<u32>,
    census: &Census<'_>,
) -> Option<Vec<Write>> {
    release.record.as_ref().filter(|record| record.phase != Phase::Complete)?;
    let (current, stable) = (release.current?.hash, release.stable().map(|stable| stable.hash));
    let new = reached(set, current, census);
    let surplus = new.len().saturating_sub(new_pods.map_or(usize::MAX, |most| most as usize));
    let surplus: BTreeSet<_> = new.into_iter().take(surplus).collect();
    let first = |partition: u32| set.spec.ordinals().start.saturating_add(partition);
    let (reached, held) = (first(own_partition(set)), first(set.spec.partition().unwrap_or(0)));
    let limits = RollingLimits::of_stateful_set(&set.spec).ok()?;
    let mut spare = census.all_available().saturating_sub(limits.min_available());
    let numbered =
        census.pods().filter_map(|(hash, pod)| Some((ordinal_of(set, &pod.meta)?, hash, pod)));
    let mut numbered: Vec<_> = numbered.filter(|(ordinal, ..)| *ordinal >= reached).collect();
    numbered.sort_by_key(|(ordinal, ..)| *ordinal);
    // Below the partition a pod comes back as of this revision.
    let comes_back = stable.filter(|stable| set.status.current_revision == *stable);
    // Stock spends the same budget on the pods from the partition up.
    let is_stock_idle =
        numbered.iter().all(|(ordinal, hash, _)| *ordinal < held || *hash == current);
    let mut writes = Vec::new();
    for (ordinal, hash, pod) in numbered {
        let is_stray = comes_back.is_some_and(|stable| ordinal < held && hash != stable)
            && (hash != current || surplus.contains(&ordinal));
        let is_abandoned = ordinal >= held && hash != current && Some(hash) != stable;
        if !pod.is_ready && (is_stray || is_abandoned) {
            writes.push(pods::delete(&pod.meta));
        } else if is_stray && spare > 0 && is_stock_idle {
            spare -= 1;
            writes.push(pods::delete(&pod.meta));
        }
    }
    Some(writes)
}
