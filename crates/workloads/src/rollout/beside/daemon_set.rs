//! Under `OnDelete`, stock replaces whichever pod is deleted with a new one.

use rollcall_engine::Write;
use rollcall_objects::apps::{DaemonSet, Strategy};

use crate::common::pods;
use crate::limits::RollingLimits;
use crate::release::{Census, Revision};

/// Those that its user gave it.
pub(super) fn limits(set: &DaemonSet) -> Option<RollingLimits> {
    let (Strategy::RollingUpdate(limits) | Strategy::OnDelete(limits)) = &set.spec.update_strategy
    else {
        return None;
    };
    let strategy = Strategy::RollingUpdate(limits.clone());
    RollingLimits::of_daemon_set(&strategy, set.status.desired_number_scheduled).ok()?
}

/// The old pods that go now. Those of an abandoned release go first, and then by the node's name.
pub(super) fn wave(
    set: &DaemonSet,
    current: Revision<'_>,
    (stable, new_pods): (&str, u32),
    census: &Census<'_>,
) -> Option<Vec<Write>> {
    let wanted = set.status.desired_number_scheduled;
    let limits = limits(set)?;
    let vacant = wanted.saturating_sub(census.total());
    let missing = new_pods.saturating_sub(census.count(current.hash) + vacant);
    let mut spare = census.all_available().saturating_sub(limits.min_available());
    if missing == 0 {
        return None;
    }
    let mut old: Vec<_> = census.pods().filter(|(hash, _)| *hash != current.hash).collect();
    // A stable pod that is down may be on a node that is, and would prove nothing.
    old.sort_by_key(|(hash, pod)| (*hash == stable, (*hash == stable) != pod.is_ready, &pod.node));
    let mut writes = Vec::new();
    for (_, pod) in old.into_iter().take(missing as usize) {
        if pod.is_ready {
            let Some(left) = spare.checked_sub(1) else { break };
            spare = left;
        }
        writes.push(pods::delete(&pod.meta));
    }
    Some(writes)
}
