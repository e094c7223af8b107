//! Making and removing pods.

use rollcall_engine::{Controller, Nameless, Notice, Setup, Verb, Write};
use rollcall_objects::{DeleteOptions, Kind, Labels, Pod, RESOURCE_QUOTAS, Template, Text};
use serde_json::{Value, json};

use super::Owner;

/// The most deletions in one decision.
pub(crate) const LARGEST_DELETION_BATCH: usize = 500;

/// Declares what every controller that makes pods needs.
pub(crate) fn set_up<C: Controller>(setup: &mut Setup<'_, C>) {
    setup.write(Kind::POD, &[Verb::Create, Verb::Patch, Verb::Delete]);
    watch_quotas(setup);
}

/// Has refused creations tried again as soon as a quota has more room.
pub(crate) fn watch_quotas<C: Controller>(setup: &mut Setup<'_, C>) {
    setup.watch(RESOURCE_QUOTAS, |change, wake| {
        let Some(old) = &change.old else { return };
        if change.new.as_ref().is_none_or(|new| new.is_looser_than(old)) {
            wake.retry_refused(&old.meta.key.namespace);
        }
    });
}

/// A pod that has no name yet.
#[derive(Clone)]
pub(crate) struct Blueprint<'a> {
    owner: Owner<'a>,
    metadata: Value,
    spec: Value,
}

impl<'a> Blueprint<'a> {
    /// Takes the template's annotations, finalizers and whole spec, and nothing else of it.
    pub(crate) fn new(owner: Owner<'a>, template: &Template, labels: &Labels) -> Self {
        let mut template = template.fields();
        let mut metadata = json!({
            "namespace": owner.meta.key.namespace,
            "labels": labels,
            "ownerReferences": [owner.reference()],
        });
        for field in ["annotations", "finalizers"] {
            if let Some(value) = template.get("metadata").and_then(|it| it.get(field)) {
                metadata[field] = value.clone();
            }
        }
        let spec = template.remove("spec").filter(Value::is_object).unwrap_or_else(|| json!({}));
        Self { owner, metadata, spec }
    }

    /// The same pod, with a changed spec.
    pub(crate) fn with_spec(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.spec);
        self
    }

    /// Creates one such pod. Pods of one `slot` are interchangeable.
    pub(crate) fn create(&self, slot: Text) -> Write {
        let key = &self.owner.meta.key;
        Write::generate(
            Kind::POD,
            key.sibling(format!("{}-", key.name)),
            slot,
            Nameless::new(
                &self.metadata,
                &json!({"apiVersion": "v1", "kind": "Pod", "spec": self.spec}),
            ),
        )
        .on_success(Notice::normal("SuccessfulCreate", "Created pod: ").followed_by_name())
        .on_failure(Notice::warning("FailedCreate", "Error creating: "))
    }
}

/// It must be as we saw it: by the time that this lands, it may be ready, or another's.
pub(crate) fn delete(pod: &Pod) -> Write {
    Write::delete_unchanged(Kind::POD, &pod.meta, DeleteOptions::default())
        .on_success(Notice::normal("SuccessfulDelete", "Deleted pod: ").followed_by_name())
        .on_failure(Notice::warning("FailedDelete", "Error deleting: "))
}
