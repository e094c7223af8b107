//! Keeps each ResourceQuota's status, which is what admission goes by.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use rollcall_engine::{Change, Context, Controller, Decision, Event, Setup, Verb, Wake, Write};
use rollcall_objects::pod::{POD_INFOS, PodInfo};
use rollcall_objects::policy::{
    ClaimUsage, DeviceUsage, ObjectCount, RESOURCE_QUOTAS, ResourceQuota, ServiceUsage, Usage,
    is_resource_claim,
};
use rollcall_objects::{Key, Kind, Quantity, ResourceList, Source, Text, Time, View};
use serde_json::json;

use crate::views::{PartialObjectMetadata, metadata_of};

pub(crate) struct ResourceQuotaController {
    /// The kinds that can be counted, pods apart.
    kinds: Vec<Kind>,
    watch_lag: Duration,
    foreign_usage: BTreeMap<Key, ResourceList>,
}

#[derive(Default)]
pub(crate) struct Memory {
    /// For each resource that has been counted: the kind that uses it, and how much, as it has
    /// changed since.
    counted: BTreeMap<Text, (Kind, Quantity)>,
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

    pub(crate) fn set_kinds(&mut self, all: &[Kind], added: &[Kind], setup: &mut Setup<'_, Self>) {
        self.kinds = countable(all);
        countable(added).into_iter().for_each(|kind| watch(kind, setup));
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
        setup.watch(RESOURCE_QUOTAS, |change, wake| {
            if let Some((old, new)) = change.old.as_ref().zip(change.new.as_ref())
                && (&old.wanted, &old.scopes) != (&new.wanted, &new.scopes)
            {
                wake.subject(new).counted.clear();
            }
        });
        watch(Kind::POD, setup);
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
        if let Some(until) = caught_up {
            return Decision::revisit_at(until);
        }
        let mut usage = |name: &Text| {
            let mut kinds = [&Kind::POD].into_iter().chain(&self.kinds);
            let kind = *kinds.find(|kind| ResourceQuota::tracks(name, **kind))?;
            let known = memory.counted.get(name).filter(|(counted, _)| *counted == kind);
            let amount = known.map_or_else(|| total(kind, quota, name, context), |(_, it)| *it);
            memory.counted.insert(name.clone(), (kind, amount));
            Some(amount)
        };
        // A real server refuses whatever needs a resource whose usage is unknown, so each gets one.
        let mut untracked = Vec::new();
        let mut usage_or_none = |name: &Text| {
            usage(name).unwrap_or_else(|| {
                untracked.push(name.to_string());
                Quantity::default()
            })
        };
        let mut used: ResourceList =
            quota.wanted.keys().map(|name| (name.clone(), usage_or_none(name))).collect();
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

/// A view of objects that use resources.
trait Charged: View {
    /// What it counts for under one name of a quota, which tracks its kind.
    fn charge(&self, quota: &ResourceQuota, name: &str) -> Option<Quantity>;
}

impl Charged for PodInfo {
    fn charge(&self, quota: &ResourceQuota, name: &str) -> Option<Quantity> {
        quota
            .charge_for(name, &self.spec.resources)
            .filter(|_| !self.is_finished || name == "count/pods")
    }
}

impl Charged for PartialObjectMetadata {
    fn charge(&self, quota: &ResourceQuota, name: &str) -> Option<Quantity> {
        quota.covers(&ObjectCount).then(|| ObjectCount.amount(name))
    }
}

macro_rules! charged_by_usage {
    ($($view:ty),*) => {
        $(impl Charged for $view {
            fn charge(&self, quota: &ResourceQuota, name: &str) -> Option<Quantity> {
                quota.covers(self).then(|| self.amount(name))
            }
        })*
    };
}

charged_by_usage!(ServiceUsage, ClaimUsage, DeviceUsage);

/// Calls a function with the source through which a kind's usage is seen.
macro_rules! with_source {
    ($kind:expr, $function:ident($($argument:expr),*)) => {
        match $kind {
            Kind::POD => $function(POD_INFOS, $($argument),*),
            Kind::SERVICE => $function(Source::<ServiceUsage>::new($kind), $($argument),*),
            Kind::PERSISTENT_VOLUME_CLAIM => $function(Source::<ClaimUsage>::new($kind), $($argument),*),
            _ if is_resource_claim($kind) => $function(Source::<DeviceUsage>::new($kind), $($argument),*),
            _ => $function(metadata_of($kind), $($argument),*),
        }
    };
}

fn watch(kind: Kind, setup: &mut Setup<'_, ResourceQuotaController>) {
    fn follow<V: Charged>(source: Source<V>, setup: &mut Setup<'_, ResourceQuotaController>) {
        setup.watch(source, move |change, wake| recount(source.kind, change, wake));
    }
    with_source!(kind, follow(setup));
}

/// What the objects of a kind use of one of a quota's resources.
fn total(kind: Kind, quota: &ResourceQuota, name: &str, context: &Context<'_>) -> Quantity {
    fn sum<V: Charged>(
        source: Source<V>,
        quota: &ResourceQuota,
        name: &str,
        context: &Context<'_>,
    ) -> Quantity {
        let objects = context.cluster.objects(source).in_namespace(&quota.meta.key.namespace);
        objects.filter_map(|object| object.charge(quota, name)).sum()
    }
    with_source!(kind, sum(quota, name, context))
}

fn recount<V: Charged>(
    kind: Kind,
    change: &Change<V>,
    wake: &mut Wake<'_, ResourceQuotaController>,
) {
    let (Some(object), quotas) = (change.states().next(), wake.subjects) else { return };
    for quota in quotas.in_namespace(&object.meta().key.namespace) {
        let counted = wake.subject(quota).counted.iter_mut();
        for (name, (_, used)) in counted.filter(|(_, (counted, _))| *counted == kind) {
            let [old, new] = [&change.old, &change.new].map(|it| it.as_ref()?.charge(quota, name));
            *used = *used - old.unwrap_or_default() + new.unwrap_or_default();
        }
    }
}
