//! Keeps each ResourceQuota's status, which is what admission goes by.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Notice, Setup, Verb, Wake, Write};
use rollcall_objects::{
    Footprint, Kind, Meta, Quantity, RESOURCE_QUOTAS, ResourceQuota, Resources, Source,
};
use serde_json::json;

use crate::pace::Pace;
use crate::views::{PLACED_PODS, relatives};

/// Holds the kinds that can be counted, pods apart.
pub(crate) struct QuotaUsage(Vec<Kind>);

impl QuotaUsage {
    pub(crate) fn new(kinds: &[Kind]) -> Self {
        let is_countable =
            |kind: &Kind| kind.is_namespaced() && !matches!(kind.name(), "Event" | "Pod");
        Self(kinds.iter().copied().filter(is_countable).collect())
    }
}

impl Controller for QuotaUsage {
    type Subject = ResourceQuota;
    type Memory = Pace;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "resourcequota-controller"
    }

    fn subjects(&self) -> Source<ResourceQuota> {
        RESOURCE_QUOTAS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::RESOURCE_QUOTA, &[Verb::PatchStatus]);
        setup.watch(PLACED_PODS, |change, wake| {
            change.states().for_each(|it| wake_neighbours(&it.meta, wake))
        });
        for kind in &self.0 {
            setup.watch(relatives(*kind), |change, wake| {
                change.states().for_each(|it| wake_neighbours(&it.meta, wake))
            });
        }
    }

    fn decide(
        &mut self,
        quota: &ResourceQuota,
        pace: &mut Pace,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if let Some(until) = pace.rests_until(context.now) {
            return Decision::revisit_at(until);
        }
        let namespace = &quota.meta.key.namespace;
        let pods: Vec<_> = context.cluster.objects(PLACED_PODS).in_namespace(namespace).collect();
        pace.looked_at(pods.len(), context.now);
        let usage = |name: &str| {
            if Footprint::default().usage(name).is_some() {
                let counted = pods.iter().filter(|pod| !pod.is_finished || name == "count/pods");
                return Some(
                    counted.filter_map(|pod| quota.charge_for(name, &pod.needs.footprint)).sum(),
                );
            }
            let kind = self.0.iter().find(|kind| ResourceQuota::counts(name, **kind))?;
            let objects = context.cluster.objects(relatives(*kind)).in_namespace(namespace);
            Some(objects.map(|_| Quantity::whole(1)).sum())
        };
        // A real server refuses whatever needs a resource whose usage is unknown, so each gets one.
        let mut untracked = Vec::new();
        let mut usage_or_none = |name| {
            usage(name).unwrap_or_else(|| {
                untracked.push(name);
                Quantity::default()
            })
        };
        let used: Resources =
            quota.wanted.keys().map(|name| (name.clone(), usage_or_none(&**name))).collect();
        let (stored, wanted) = (
            json!({"hard": quota.hard, "used": quota.used}),
            json!({"hard": quota.wanted, "used": used}),
        );
        let is_stale = (&quota.hard, &quota.used) != (&quota.wanted, &used);
        Decision {
            status: Write::status(Kind::RESOURCE_QUOTA, &quota.meta, &stored, &wanted)
                .filter(|_| is_stale),
            warning: (!untracked.is_empty()).then(|| {
                Notice::warning(
                    "Unsupported",
                    format!("rollcall neither tracks nor enforces {}", untracked.join(", ")),
                )
            }),
            ..Decision::default()
        }
    }
}

fn wake_neighbours(object: &Meta, wake: &mut Wake<'_, QuotaUsage>) {
    let quotas = wake.subjects;
    for quota in quotas.in_namespace(&object.key.namespace) {
        wake.subject(quota);
    }
}
