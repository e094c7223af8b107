//! How many pods a budget should see, and how many of them must be healthy.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_engine::{Cluster, Context, Event, Setup};
use rollcall_objects::apps::{DEPLOYMENTS, REPLICA_SETS, REPLICATION_CONTROLLERS, STATEFUL_SETS};
use rollcall_objects::pod::Pod;
use rollcall_objects::policy::DisruptionBudgetSpec;
use rollcall_objects::{
    IntOrPercent, Key, Kind, ObjectMeta, OwnerReference, Rounding, Source, Text, View,
};

use super::DisruptionController;

/// The controllers of each budget's pods, as of its last decision.
#[derive(Default)]
pub(super) struct Owners {
    /// A controller's UID, and a budget.
    pairs: BTreeSet<(Text, Key)>,
    by_budget: BTreeMap<Key, Vec<Text>>,
}

impl Owners {
    pub(super) fn set(&mut self, budget: &Key, pods: &[&Pod]) {
        for uid in self.by_budget.remove(budget).into_iter().flatten() {
            self.pairs.remove(&(uid, budget.clone()));
        }
        for owner in pods.iter().filter_map(|pod| pod.meta.controller()) {
            self.pairs.insert((owner.uid.clone(), budget.clone()));
            self.by_budget.entry(budget.clone()).or_default().push(owner.uid.clone());
        }
    }

    fn budgets(&self, owner: &Text) -> impl Iterator<Item = &Key> {
        let from = self.pairs.range((owner.clone(), Key::default())..);
        from.take_while(move |(uid, _)| uid == owner).map(|(_, budget)| budget)
    }
}

#[derive(Default)]
pub(super) struct ExpectedPods {
    pub(super) expected: u32,
    pub(super) wanted: u32,
    pub(super) warning: Option<Event>,
}

impl ExpectedPods {
    /// A plain minimum is of the pods that there are. Any other limit is of their owners' sizes,
    /// which `pods` stand for.
    pub(super) fn of(
        spec: &DisruptionBudgetSpec,
        pods: &[&Pod],
        unfinished: u32,
        context: &Context<'_>,
    ) -> Result<Self, String> {
        let Some(limit) = spec.share_of_owners() else {
            let Some(IntOrPercent::Count(wanted)) = spec.min_available else {
                return Ok(Self::default());
            };
            return Ok(Self { expected: unfinished, wanted, warning: None });
        };
        let (mut sizes, mut warning) = (BTreeMap::new(), None);
        for pod in pods {
            let name = &pod.meta.key.name;
            match pod.meta.controller().map(|owner| (owner, size_of(owner, &pod.meta, context))) {
                Some((_, Ok((workload, size)))) => drop(sizes.insert(workload, size)),
                // It serves nobody, so its owner's size cannot be missed. Often that is a Job.
                _ if pod.is_finished() => {}
                Some((OwnerReference { kind, name: owner, .. }, Err(cause))) => {
                    return Err(format!(
                        "the size of the {kind} {owner}, which controls the pod {name}, is not known: {cause}"
                    ));
                }
                None => {
                    let message = format!(
                        "The pod {name} has no controller, so only a whole number in minAvailable can guard it"
                    );
                    warning.get_or_insert_with(|| Event::warning("UnmanagedPods", message));
                }
            }
        }
        let expected = sizes.into_values().fold(0, u32::saturating_add);
        let count = limit.of(expected, Rounding::Up).map_err(|cause| cause.to_string())?;
        let wanted =
            if spec.max_unavailable.is_some() { expected.saturating_sub(count) } else { count };
        Ok(Self { expected, wanted, warning })
    }
}

/// The custom resources whose `scale` the budget needs, each once.
pub(super) fn custom_owners(spec: &DisruptionBudgetSpec, pods: &[&Pod]) -> Vec<OwnerReference> {
    let pods = pods.iter().filter(|_| spec.share_of_owners().is_some());
    let owners: BTreeMap<_, _> =
        pods.filter_map(|pod| pod.meta.controller()).map(|owner| (&owner.uid, owner)).collect();
    let is_custom =
        |owner: &&OwnerReference| Kind::built_in(&owner.api_version, &owner.kind).is_none();
    owners.into_values().filter(is_custom).cloned().collect()
}

/// The UID and the size of the workload behind a pod's controller.
pub(super) fn size_of<'a>(
    owner: &'a OwnerReference,
    pod: &ObjectMeta,
    context: &Context<'a>,
) -> Result<(&'a Text, u32), String> {
    match (sized_owner(pod, context.cluster), context.scale_of(owner)) {
        (Some((workload, size)), _) => Ok((&workload.uid, size)),
        (None, Some(Ok(scale))) if scale.meta.uid == owner.uid => {
            Ok((&owner.uid, scale.replicas()))
        }
        (None, Some(Ok(_))) => Err("another object has its name".to_owned()),
        (None, Some(Err(failure))) => Err(failure.to_string()),
        (None, None) => Err("it is gone, or has no scale subresource".to_owned()),
    }
}

/// Has the budgets of a workload's pods decided again when it comes, goes or changes its size.
pub(super) fn watch_sizes(setup: &mut Setup<'_, DisruptionController>) {
    fn watch<V: View>(
        setup: &mut Setup<'_, DisruptionController>,
        source: Source<V>,
        size: fn(&V) -> u32,
    ) {
        setup.watch(source, move |change, wake| {
            let [old, new] = [&change.old, &change.new]
                .map(|it| it.as_deref().map(|it| (size(it), &it.meta().owners)));
            let Some(workload) = change.states().next().filter(|_| old != new) else { return };
            let (own, cluster) = (workload.meta(), wake.cluster);
            let sets = cluster.objects(REPLICA_SETS).owned_by(&own.uid).map(|set| &set.meta.uid);
            let owners = [&own.uid].into_iter().chain(sets);
            let keys: BTreeSet<_> =
                owners.flat_map(|uid| wake.controller.owners.budgets(uid)).cloned().collect();
            let budgets = wake.subjects;
            keys.iter()
                .filter_map(|key| budgets.get(key))
                .for_each(|budget| _ = wake.subject(budget));
        });
    }
    watch(setup, DEPLOYMENTS, |it| it.spec.replicas);
    watch(setup, REPLICA_SETS, |it| it.spec.replicas);
    watch(setup, REPLICATION_CONTROLLERS, |it| it.spec.replicas);
    watch(setup, STATEFUL_SETS, |it| it.spec.replicas);
}

fn sized_owner<'a>(pod: &ObjectMeta, cluster: &'a Cluster) -> Option<(&'a ObjectMeta, u32)> {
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
