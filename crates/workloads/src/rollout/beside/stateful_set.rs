//! Stock replaces the pods from the partition up. It leaves those below it, of whatever revision,
//! and waits for ever for one that is not ready.

use rollcall_engine::Write;
use rollcall_objects::apps::StatefulSet;

use super::hold::own_partition;
use crate::common::pods;
use crate::limits::RollingLimits;
use crate::rollout::census::Census;
use crate::rollout::record::Phase;
use crate::rollout::release::Release;
use crate::rollout::subject::Subject;
use crate::stateful_set::ordinal_of;

/// The new pods of a StatefulSet that are not among its highest, as after scaling up. They count
/// against the step until they have gone back.
pub(super) fn strays(release: &Release<'_>, new_pods: u32, census: &Census<'_>) -> u32 {
    let (Subject::StatefulSet(set), Some(current)) = (release.subject, release.current) else {
        return 0;
    };
    let first = set.spec.ordinals().start.saturating_add(own_partition(set));
    let below = first..set.spec.ordinals().end.saturating_sub(new_pods);
    let ordinals = census.of_revision(current.hash).filter_map(|pod| ordinal_of(set, &pod.meta));
    ordinals.map(|ordinal| u32::from(below.contains(&ordinal))).sum()
}

/// The pods that stock will only mend once they are gone.
pub(super) fn deletions(
    set: &StatefulSet,
    release: &Release<'_>,
    census: &Census<'_>,
) -> Option<Vec<Write>> {
    release.record.as_ref().filter(|record| record.phase != Phase::Complete)?;
    let (current, stable) = (release.current?.hash, release.stable().map(|stable| stable.hash));
    let first = |partition: u32| set.spec.ordinals().start.saturating_add(partition);
    let (reached, held) = (first(own_partition(set)), first(set.spec.partition().unwrap_or(0)));
    let limits = RollingLimits::of_stateful_set(&set.spec).ok()?;
    let mut spare = census.all_available().saturating_sub(limits.min_available());
    let numbered = census
        .pods
        .iter()
        .filter_map(|(hash, pod)| Some((ordinal_of(set, &pod.meta)?, *hash, *pod)));
    let mut numbered: Vec<_> = numbered.filter(|(ordinal, ..)| *ordinal >= reached).collect();
    numbered.sort_by_key(|(ordinal, ..)| *ordinal);
    // Below the partition a pod comes back as of this revision.
    let comes_back = stable.filter(|stable| set.status.current_revision == *stable);
    // Stock spends the same budget on the pods from the partition up.
    let is_stock_idle =
        numbered.iter().all(|(ordinal, hash, _)| *ordinal < held || *hash == current);
    let mut writes = Vec::new();
    for (ordinal, hash, pod) in numbered {
        let is_stray = comes_back.is_some_and(|stable| ordinal < held && hash != stable);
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
