//! How many pods a budget should see, and how many of them must be healthy.

use std::collections::BTreeMap;

use rollcall_engine::{Cluster, Notice, Setup};
use rollcall_objects::{
    Amount, DEPLOYMENTS, DisruptionBudgetSpec, Kind, Meta, Pod, REPLICA_SETS,
    REPLICATION_CONTROLLERS, Rounding, STATEFUL_SETS, Source, View,
};

use super::DisruptionBudgets;

#[derive(Default)]
pub(super) struct Expectation {
    pub(super) expected: u32,
    pub(super) wanted: u32,
    pub(super) warning: Option<Notice>,
}

impl Expectation {
    /// A plain minimum is of the pods that there are. Any other limit is of their owners' sizes.
    pub(super) fn of(
        spec: &DisruptionBudgetSpec,
        pods: &[&Pod],
        cluster: &Cluster,
    ) -> Result<Self, String> {
        let limit = match (&spec.max_unavailable, &spec.min_available) {
            (None, None) => return Ok(Self::default()),
            (None, Some(Amount::Count(wanted))) => {
                return Ok(Self {
                    expected: pods.iter().map(|_| 1).sum(),
                    wanted: *wanted,
                    warning: None,
                });
            }
            (Some(limit), _) | (_, Some(limit)) => limit,
        };
        let (mut sizes, mut warning) = (BTreeMap::new(), None);
        for pod in pods {
            let name = &pod.meta.key.name;
            let Some(owner) = pod.meta.controller() else {
                let message = format!(
                    "The pod {name} has no controller, so only a whole number in minAvailable can guard it"
                );
                warning.get_or_insert_with(|| Notice::warning("UnmanagedPods", message));
                continue;
            };
            let unknown = || {
                format!(
                    "the size of the {} {}, which controls the pod {name}, is not known",
                    owner.kind, owner.name
                )
            };
            let (workload, size) = sized_owner(&pod.meta, cluster).ok_or_else(unknown)?;
            sizes.insert(&workload.uid, size);
        }
        let expected = sizes.into_values().fold(0, u32::saturating_add);
        let count = limit.of(expected, Rounding::Up).map_err(|cause| cause.to_string())?;
        let wanted =
            if spec.max_unavailable.is_some() { expected.saturating_sub(count) } else { count };
        Ok(Self { expected, wanted, warning })
    }
}

/// Has a namespace's budgets decided again when a workload there comes, goes or changes its size.
pub(super) fn watch_sizes(setup: &mut Setup<'_, DisruptionBudgets>) {
    fn watch<V: View>(
        setup: &mut Setup<'_, DisruptionBudgets>,
        source: Source<V>,
        size: fn(&V) -> u32,
    ) {
        setup.watch(source, move |change, wake| {
            let [old, new] = [&change.old, &change.new]
                .map(|it| it.as_deref().map(|it| (size(it), &it.meta().owners)));
            let Some(workload) = change.states().next().filter(|_| old != new) else { return };
            for budget in wake.subjects.in_namespace(&workload.meta().key.namespace) {
                wake.subject(budget);
            }
        });
    }
    watch(setup, DEPLOYMENTS, |it| it.spec.replicas);
    watch(setup, REPLICA_SETS, |it| it.spec.replicas);
    watch(setup, REPLICATION_CONTROLLERS, |it| it.spec.replicas);
    watch(setup, STATEFUL_SETS, |it| it.spec.replicas);
}

fn sized_owner<'a>(pod: &Meta, cluster: &'a Cluster) -> Option<(&'a Meta, u32)> {
    if let Some(set) = cluster.objects(STATEFUL_SETS).controller_of(pod) {
        return Some((&set.meta, set.spec.replicas));
    }
    let set = [REPLICA_SETS, REPLICATION_CONTROLLERS]
        .into_iter()
        .find_map(|it| cluster.objects(it).controller_of(pod))?;
    match set.meta.controller() {
        Some(owner) if owner.kind == Kind::DEPLOYMENT.name() => cluster
            .objects(DEPLOYMENTS)
            .controller_of(&set.meta)
            .map(|it| (&it.meta, it.spec.replicas)),
        _ => Some((&set.meta, set.spec.replicas)),
    }
}
