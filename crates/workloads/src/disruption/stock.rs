//! Where kube-controller-manager counts a budget's pods otherwise than rollcall does.

use rollcall_engine::Context;
use rollcall_objects::pod::Pod;
use rollcall_objects::policy::DisruptionBudgetSpec;

use super::expected_pods::size_of;
use crate::StockFault;

/// Stock needs the size of every pod's owner, a finished pod's too, and a Job has none.
pub(super) fn fault(
    spec: &DisruptionBudgetSpec,
    pods: &[&Pod],
    context: &Context<'_>,
) -> Option<StockFault> {
    spec.share_of_owners()?;
    let pod = pods.iter().filter(|pod| pod.is_finished()).find(|pod| {
        pod.meta.controller().is_some_and(|owner| size_of(owner, &pod.meta, context).is_err())
    })?;
    Some(StockFault::FinishedPodInBudget(pod.meta.key.name.clone()))
}
