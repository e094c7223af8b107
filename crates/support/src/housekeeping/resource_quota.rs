//! Keeps each ResourceQuota's status, which is what admission goes by.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::pod::POD_INFOS;
use rollcall_objects::policy::{
    ClaimUsage, DeviceUsage, ObjectCount, RESOURCE_QUOTAS, ResourceQuota, ServiceUsage, Usage,
    is_resource_claim,
};
use rollcall_objects::{Key, Kind, Quantity, ResourceList, Source, Time, View};
use serde_json::json;

use crate::throttle::Throttle;
use crate::views::metadata_of;

pub(crate) struct ResourceQuotaController {
    /// The kinds that can be counted, pods apart.
    kinds: Vec<Kind>,
    watch_lag: Duration,
    foreign_usage: BTreeMap<Key, ResourceList>,
}

#[derive(Default)]
pub(crate) struct Memory {
    throttle: Throttle,
    /// The stored usage, and since when it has not risen.
    used: ResourceList,
    steady_since: Time,
}

impl ResourceQuotaController {
    pub(crate) fn new(
        kinds: &[Kind],
        watch_lag: Duration,
        foreign_usage: BTreeMap<Key, ResourceList>,
    ) -> Self {
        Self { kinds: countable(kinds), watch_lag, foreign_usage }
    }

    pub(crate) fn set_kinds(&mut self, kinds: &[Kind], setup: &mut Setup<'_, Self>) {
        let old = std::mem::replace(&mut self.kinds, countable(kinds));
        let added = self.kinds.iter().filter(|kind| !old.contains(kind));
        added.for_each(|kind| watch(*kind, setup));
        setup.wake_where(|_| true);
    }
}

fn countable(kinds: &[Kind]) -> Vec<Kind> {
    let is_countable =
        |kind: &Kind| kind.is_namespaced() && !matches!(kind.name(), "Event" | "Pod");
    kinds.iter().copied().filter(is_countable).collect()
}

impl Controller for ResourceQuotaController {
    type Subject = ResourceQuota;
    type Memory = Memory;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "resourcequota-controller"
    }

    fn subjects(&self) -> Source<ResourceQuota> {
        RESOURCE_QUOTAS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::RESOURCE_QUOTA, &[Verb::PatchStatus]);
        setup.watch(POD_INFOS, wake_quotas);
        self.kinds.iter().for_each(|kind| watch(*kind, setup));
    }

    fn decide(
        &mut self,
        quota: &ResourceQuota,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if quota.used.iter().any(|(name, used)| memory.used.get(name).is_some_and(|it| it < used)) {
            memory.steady_since = context.now;
        }
        memory.used.clone_from(&quota.used);
        // Admission charges for an object before we see it. Counting too soon would refund that.
        let caught_up = Some(memory.steady_since + self.watch_lag).filter(|it| *it > context.now);
        if let Some(until) = memory.throttle.paused_until(context.now).max(caught_up) {
            return Decision::revisit_at(until);
        }
        let namespace = &quota.meta.key.namespace;
        let pods: Vec<_> = context.cluster.objects(POD_INFOS).in_namespace(namespace).collect();
        memory.throttle.looked_at(pods.len(), context.now);
        let usage = |name: &str| {
            if ResourceQuota::tracks(name, Kind::POD) {
                let counted = pods.iter().filter(|pod| !pod.is_finished || name == "count/pods");
                return Some(
                    counted.filter_map(|pod| quota.charge_for(name, &pod.spec.resources)).sum(),
                );
            }
            let kind = *self.kinds.iter().find(|kind| ResourceQuota::tracks(name, **kind))?;
            Some(match kind {
                Kind::SERVICE => total::<ServiceUsage>(kind, quota, name, context),
                Kind::PERSISTENT_VOLUME_CLAIM => total::<ClaimUsage>(kind, quota, name, context),
                _ if is_resource_claim(kind) => total::<DeviceUsage>(kind, quota, name, context),
                _ => {
                    let objects =
                        context.cluster.objects(metadata_of(kind)).in_namespace(namespace);
                    objects.filter(|_| quota.covers(&ObjectCount)).map(|_| Quantity::whole(1)).sum()
                }
            })
        };
        // A real server refuses whatever needs a resource whose usage is unknown, so each gets one.
        let mut untracked = Vec::new();
        let mut usage_or_none = |name| {
            usage(name).unwrap_or_else(|| {
                untracked.push(name);
                Quantity::default()
            })
        };
        let mut used: ResourceList =
            quota.wanted.keys().map(|name| (name.clone(), usage_or_none(&**name))).collect();
        for (name, amount) in self.foreign_usage.get(&quota.meta.key).into_iter().flatten() {
            used.entry(name.clone()).and_modify(|it| *it = *it + *amount);
        }
        let (stored, wanted) = (
            json!({"hard": quota.hard, "used": quota.used}),
            json!({"hard": quota.wanted, "used": used}),
        );
        let is_stale = (&quota.hard, &quota.used) != (&quota.wanted, &used);
        Decision {
            status: Write::status(Kind::RESOURCE_QUOTA, &quota.meta, &stored, &wanted)
                .filter(|_| is_stale),
            warning: (!untracked.is_empty()).then(|| {
                Event::warning(
                    "Unsupported",
                    format!("rollcall neither tracks nor enforces {}", untracked.join(", ")),
                )
            }),
            ..Decision::default()
        }
    }
}

fn watch(kind: Kind, setup: &mut Setup<'_, ResourceQuotaController>) {
    match kind {
        Kind::SERVICE => setup.watch(Source::<ServiceUsage>::new(kind), wake_quotas),
        Kind::PERSISTENT_VOLUME_CLAIM => setup.watch(Source::<ClaimUsage>::new(kind), wake_quotas),
        _ if is_resource_claim(kind) => setup.watch(Source::<DeviceUsage>::new(kind), wake_quotas),
        _ => setup.watch(metadata_of(kind), wake_quotas),
    }
}

/// What the objects of a kind use of one of a quota's resources.
fn total<V: View + Usage>(
    kind: Kind,
    quota: &ResourceQuota,
    name: &str,
    context: &Context<'_>,
) -> Quantity {
    let objects =
        context.cluster.objects(Source::<V>::new(kind)).in_namespace(&quota.meta.key.namespace);
    objects.filter(|object| quota.covers(&***object)).map(|object| object.amount(name)).sum()
}

fn wake_quotas<V: View>(change: &Change<V>, wake: &mut Wake<'_, ResourceQuotaController>) {
    let (Some(object), quotas) = (change.states().next(), wake.subjects) else { return };
    for quota in quotas.in_namespace(&object.meta().key.namespace) {
        wake.subject(quota);
    }
}
