//! Keeps each ResourceQuota's status, which is what admission goes by. Only pods are counted.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{Kind, Meta, PODS, Quantity, Resources, Source, impl_view};
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The controller of quota usage.
#[derive(Debug, Default)]
pub struct QuotaUsage;

/// A quota with both its spec and its status.
#[derive(PartialEq, Deserialize)]
pub struct Quota {
    #[serde(rename = "metadata")]
    meta: Meta,
    #[serde(default)]
    spec: Amounts,
    #[serde(default)]
    status: Amounts,
}

impl_view!(Quota);

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Amounts {
    hard: Resources,
    used: Resources,
}

impl Controller for QuotaUsage {
    type Subject = Quota;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "resourcequota-controller"
    }

    fn subjects(&self) -> Source<Quota> {
        Source::new(Kind::RESOURCE_QUOTA)
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::RESOURCE_QUOTA, &[Verb::PatchStatus]);
        setup.watch(PODS, |change, wake| {
            let Some(pod) = change.states().next() else { return };
            for quota in wake.subjects.in_namespace(&pod.meta.key.namespace) {
                wake.subject(quota);
            }
        });
    }

    fn decide(
        &mut self,
        quota: &Quota,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let pods = context.cluster.objects(PODS).in_namespace(&quota.meta.key.namespace);
        let count = Quantity::whole(pods.filter(|pod| !pod.is_finished()).map(|_| 1).sum());
        let used = quota
            .spec
            .hard
            .keys()
            .filter(|name| **name == "pods")
            .map(|name| (name.clone(), count));
        let wanted = Amounts { hard: quota.spec.hard.clone(), used: used.collect() };
        let status = (wanted != quota.status).then(|| {
            let patch = rollcall_objects::merge_patch(&json!(quota.status), json!(wanted));
            Write::patch_status(Kind::RESOURCE_QUOTA, &quota.meta, json!({"status": patch}))
        });
        Decision { status, ..Decision::default() }
    }
}
