//! Deletes everything in a namespace that is being deleted, and then lets it go.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{
    Action, Conditions, DeleteOptions, Key, Kind, ObjectMeta, PropagationPolicy, Source, Text,
    Time, impl_view,
};
use serde::Deserialize;
use serde_json::json;

use super::namespace_conditions;
use super::namespace_contents::Contents;
use crate::views::metadata_of;

pub(super) const NAMESPACES: Source<Namespace> = Source::new(Kind::NAMESPACE);
const FINALIZER: &str = "kubernetes";
/// `kubectl delete -f` may delete a namespace first, and fails if what it deletes next has gone.
/// So a namespace is emptied only once nothing in it has changed for this long.
const QUIET: Duration = Duration::from_secs(2);
/// But it waits no longer than kube-controller-manager always does.
const LONGEST_DELAY: Duration = Duration::from_secs(5);
/// The most deletions of one kind in one decision.
const LARGEST_BATCH: usize = 500;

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
    kinds: Arc<[Kind]>,
    watch_lag: Duration,
}

#[derive(Default)]
pub(crate) struct Memory {
    first_seen_going: Option<Time>,
    last_change: Time,
    is_emptying: bool,
    /// With the kinds that were searched for them. Since then, changes have kept them up to date.
    contents: Option<(Arc<[Kind]>, Contents)>,
}

impl NamespaceController {
    pub(crate) fn new(kinds: &[Kind], watch_lag: Duration) -> Self {
        Self {
            kinds: kinds.iter().copied().filter(|kind| kind.is_namespaced()).collect(),
            watch_lag,
        }
    }

    pub(crate) fn set_kinds(&mut self, all: &[Kind], added: &[Kind], setup: &mut Setup<'_, Self>) {
        *self = Self::new(all, self.watch_lag);
        added.iter().filter(|it| it.is_namespaced()).for_each(|it| watch_contents(*it, setup));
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
            memory.contents = None;
            return Decision::default();
        }
        // What was made just before the deletion began may not have reached us yet.
        let first_seen = *memory.first_seen_going.get_or_insert(context.now);
        let caught_up = first_seen + self.watch_lag;
        memory.contents.take_if(|(searched, _)| !Arc::ptr_eq(searched, &self.kinds));
        let (_, contents) = memory.contents.get_or_insert_with(|| {
            let mut contents = Contents::default();
            for &kind in self.kinds.iter() {
                let all = context.cluster.objects(metadata_of(kind));
                all.in_namespace(&namespace.meta.key.name).for_each(|it| contents.add(kind, it));
            }
            (Arc::clone(&self.kinds), contents)
        });
        let start = (memory.last_change.max(first_seen) + QUIET).min(first_seen + LONGEST_DELAY);
        memory.is_emptying |= start <= context.now || contents.not_automatic == 0;
        match contents.kinds.len() {
            _ if !memory.is_emptying => Decision::revisit_at(start),
            0 if context.now < caught_up => Decision::revisit_at(caught_up),
            0 => Decision::write([finalize(&namespace.meta, &others)]),
            _ => empty(namespace, contents, context),
        }
    }
}

/// Deletes what is left, and once that is all under way or refused, says what stays.
fn empty(
    namespace: &Namespace,
    contents: &Contents,
    context: &Context<'_>,
) -> Decision<Infallible> {
    let options = DeleteOptions {
        propagation_policy: Some(PropagationPolicy::Background),
        ..DeleteOptions::default()
    };
    let refusal = contents.kinds.keys().find_map(|kind| context.deletion_refusal(*kind));
    let mut deletions = Vec::new();
    for (&kind, keys) in &contents.undeleted {
        // Those that are refused must not keep the rest waiting.
        let most = if refusal.is_some() { usize::MAX } else { LARGEST_BATCH };
        let objects =
            keys.iter().filter_map(|key| context.cluster.objects(metadata_of(kind)).get(key));
        deletions.extend(
            objects.take(most).map(|it| Write::delete_with(kind, &it.meta, options.clone())),
        );
    }
    let old = &namespace.status.conditions;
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

fn watch_contents(kind: Kind, setup: &mut Setup<'_, NamespaceController>) {
    setup.write(kind, &[Verb::Delete]);
    setup.watch(metadata_of(kind), move |change, wake| {
        let namespace = change
            .states()
            .find_map(|it| wake.subjects.get(&Key::cluster_scoped(&it.meta.key.namespace)));
        if let Some(namespace) = namespace.filter(|it| it.meta.deleting) {
            let (now, memory) = (wake.now, wake.subject(namespace));
            memory.last_change = now;
            if let Some((_, contents)) = &mut memory.contents {
                change.old.iter().for_each(|old| contents.remove(kind, old));
                change.new.iter().for_each(|new| contents.add(kind, new));
            }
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
