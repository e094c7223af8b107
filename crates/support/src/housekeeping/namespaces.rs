//! Deletes everything in a namespace that is being deleted, and then lets it go.

use std::convert::Infallible;
use std::time::Duration;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{
    Action, Conditions, DeleteOptions, Key, Kind, ObjectMeta, PropagationPolicy, Source, Text,
    Time, impl_view,
};
use serde::Deserialize;
use serde_json::json;

use super::namespace_conditions;
use super::namespace_defaults::ACCOUNT;
use crate::ROOT_CA_BUNDLE;
use crate::throttle::Throttle;
use crate::views::{PartialObjectMetadata, metadata_of};

pub(super) const NAMESPACES: Source<Namespace> = Source::new(Kind::NAMESPACE);
const FINALIZER: &str = "kubernetes";
/// `kubectl delete -f` may delete a namespace first, and fails if what it deletes next has gone.
/// So a namespace is emptied only once nothing in it has changed for this long.
const QUIET: Duration = Duration::from_secs(2);
/// But it waits no longer than kube-controller-manager always does.
const LONGEST_DELAY: Duration = Duration::from_secs(5);

#[derive(PartialEq, Deserialize)]
pub(crate) struct Namespace {
    #[serde(rename = "metadata")]
    pub(super) meta: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

impl_view!(Namespace);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Spec {
    finalizers: Vec<Text>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
struct Status {
    conditions: Conditions,
}

pub(crate) struct NamespaceController {
    kinds: Vec<Kind>,
    watch_lag: Duration,
}

#[derive(Default)]
pub(crate) struct Memory {
    first_seen_going: Option<Time>,
    last_change: Time,
    is_emptying: bool,
    throttle: Throttle,
}

impl NamespaceController {
    pub(crate) fn new(kinds: &[Kind], watch_lag: Duration) -> Self {
        Self {
            kinds: kinds.iter().copied().filter(|kind| kind.is_namespaced()).collect(),
            watch_lag,
        }
    }

    pub(crate) fn set_kinds(&mut self, kinds: &[Kind], setup: &mut Setup<'_, Self>) {
        let old = std::mem::replace(self, Self::new(kinds, self.watch_lag)).kinds;
        self.kinds.iter().filter(|it| !old.contains(it)).for_each(|it| watch_contents(*it, setup));
        setup.wake_where(|namespace| namespace.meta.deleting);
    }
}

impl Controller for NamespaceController {
    type Subject = Namespace;
    type Memory = Memory;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "namespace-controller"
    }

    fn subjects(&self) -> Source<Namespace> {
        NAMESPACES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::NAMESPACE, &[Verb::Finalize, Verb::PatchStatus]);
        self.kinds.iter().for_each(|kind| watch_contents(*kind, setup));
    }

    fn decide(
        &mut self,
        namespace: &Namespace,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let (ours, others): (Vec<_>, Vec<_>) =
            namespace.spec.finalizers.iter().partition(|it| **it == FINALIZER);
        if !namespace.meta.deleting || ours.is_empty() {
            return Decision::default();
        }
        if let Some(until) = memory.throttle.paused_until(context.now) {
            return Decision::revisit_at(until);
        }
        // What was made just before the deletion began may not have reached us yet.
        let first_seen = *memory.first_seen_going.get_or_insert(context.now);
        let caught_up = first_seen + self.watch_lag;
        let of_kind = |&kind| {
            let objects =
                context.cluster.objects(metadata_of(kind)).in_namespace(&namespace.meta.key.name);
            objects.map(move |object| (kind, &**object))
        };
        let contents: Vec<_> = self.kinds.iter().flat_map(of_kind).collect();
        memory.throttle.looked_at(contents.len(), context.now);
        let start = (memory.last_change.max(first_seen) + QUIET).min(first_seen + LONGEST_DELAY);
        memory.is_emptying |= start <= context.now
            || contents.iter().all(|(kind, object)| is_automatic(*kind, &object.meta));
        match &*contents {
            _ if !memory.is_emptying => Decision::revisit_at(start),
            [] if context.now < caught_up => Decision::revisit_at(caught_up),
            [] => Decision::write([finalize(&namespace.meta, &others)]),
            _ => empty(namespace, &contents, context),
        }
    }
}

/// Deletes what is left, and once that is all under way or refused, says what stays.
fn empty(
    namespace: &Namespace,
    contents: &[(Kind, &PartialObjectMetadata)],
    context: &Context<'_>,
) -> Decision<Infallible> {
    let options = DeleteOptions {
        propagation_policy: Some(PropagationPolicy::Background),
        ..DeleteOptions::default()
    };
    let undeleted = contents.iter().filter(|(_, object)| !object.meta.deleting);
    let deletions: Vec<_> = undeleted
        .map(|(kind, object)| Write::delete_with(*kind, &object.meta, options.clone()))
        .collect();
    let old = &namespace.status.conditions;
    let refusal = contents
        .chunk_by(|one, other| one.0 == other.0)
        .find_map(|of_kind| context.deletion_refusal(of_kind.first()?.0));
    let is_stuck = deletions.is_empty() || refusal.is_some();
    let conditions =
        is_stuck.then(|| namespace_conditions::updated(old, contents, refusal, context.now));
    let status = conditions.filter(|new| new != old).map(|conditions| {
        Write::patch_status(
            Kind::NAMESPACE,
            &namespace.meta,
            json!({"status": {"conditions": conditions}}),
        )
    });
    Decision { status, ..Decision::write(deletions) }
}

/// Whether the cluster makes it by itself, so that no manifest is likely to name it.
fn is_automatic(kind: Kind, object: &ObjectMeta) -> bool {
    match kind {
        Kind::SERVICE_ACCOUNT => object.key.name == ACCOUNT,
        Kind::CONFIG_MAP => object.key.name == ROOT_CA_BUNDLE,
        _ => kind.name() == Kind::EVENT.name(),
    }
}

fn watch_contents(kind: Kind, setup: &mut Setup<'_, NamespaceController>) {
    setup.write(kind, &[Verb::Delete]);
    setup.watch(metadata_of(kind), |change, wake| {
        let namespace = change
            .states()
            .find_map(|it| wake.subjects.get(&Key::cluster_scoped(&it.meta.key.namespace)));
        if let Some(namespace) = namespace.filter(|it| it.meta.deleting) {
            wake.subject(namespace).last_change = wake.now;
        }
    });
}

/// Sets what a namespace's deletion still waits for.
fn finalize(namespace: &ObjectMeta, finalizers: &[&Text]) -> Write {
    let ObjectMeta { key, labels, version, .. } = namespace;
    let object = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": key.name, "labels": labels, "resourceVersion": version},
        "spec": {"finalizers": finalizers},
    });
    Write::to(Kind::NAMESPACE, namespace, Action::Finalize(object.to_string()))
}
