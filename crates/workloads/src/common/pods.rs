//! Making and removing pods.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rollcall_engine::{Context, Controller, Event, Setup, Unnamed, Verb, Write};
use rollcall_objects::codec::to_json;
use rollcall_objects::pod::PodTemplate;
use rollcall_objects::policy::RESOURCE_QUOTAS;
use rollcall_objects::{DeleteOptions, Kind, Labels, ObjectMeta, Text, Time};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Owner;
use crate::Waiting;

/// The most deletions in one decision.
pub(crate) const LARGEST_DELETION_BATCH: usize = 500;

/// Declares what every controller that makes pods needs.
pub(crate) fn set_up<C: Controller>(setup: &mut Setup<'_, C>, owner: Kind) {
    setup.set_owners(owner, Kind::POD);
    setup.write(Kind::POD, &[Verb::Create, Verb::Patch, Verb::Delete]);
    watch_quotas(setup);
}

/// Has refused creations tried again as soon as a quota has more room.
pub(crate) fn watch_quotas<C: Controller>(setup: &mut Setup<'_, C>) {
    setup.listen(RESOURCE_QUOTAS, |change, wake| {
        let Some(old) = &change.old else { return };
        if change.new.as_ref().is_none_or(|new| new.is_looser_than(old)) {
            wake.retry_refused(&old.meta.key.namespace);
        }
    });
}

/// A pod that has no name yet. Most of it is the template's text, which is never decoded.
#[derive(Clone)]
pub(crate) struct PodBuilder<'a> {
    owner: Owner<'a>,
    metadata: Value,
    spec: BTreeMap<String, Cow<'a, RawValue>>,
}

impl<'a> PodBuilder<'a> {
    /// Takes the template's annotations, finalizers and whole spec, and nothing else of it.
    pub(crate) fn new(owner: Owner<'a>, template: &'a PodTemplate, labels: &Labels) -> Self {
        let parts = template.pod_parts();
        let mut metadata = json!({
            "namespace": owner.meta.key.namespace,
            "labels": labels,
            "ownerReferences": [owner.reference()],
        });
        for field in ["annotations", "finalizers"] {
            if let Some(value) = parts.metadata.get(field) {
                metadata[field] = json!(value);
            }
        }
        let spec = parts.spec.into_iter().map(|(name, it)| (name, Cow::Borrowed(it))).collect();
        Self { owner, metadata, spec }
    }

    /// One field of the spec, or null.
    pub(crate) fn field(&self, name: &str) -> Value {
        self.spec.get(name).and_then(|json| json.get().parse().ok()).unwrap_or_default()
    }

    /// The same pod, with one field of its spec changed.
    pub(crate) fn with_field(mut self, name: &str, edit: impl FnOnce(&mut Value)) -> Self {
        let mut value = self.field(name);
        edit(&mut value);
        self.spec.insert(name.to_owned(), Cow::Owned(to_json(&value)));
        self
    }

    /// The same pod, with its metadata changed.
    pub(crate) fn with_metadata(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        edit(&mut self.metadata);
        self
    }

    /// Creates one such pod. Pods of one `slot` are interchangeable.
    pub(crate) fn create(&self, slot: Text) -> Write {
        self.create_after(format!("{}-", self.owner.meta.key.name), slot)
    }

    /// Like [`Self::create`], with a name that begins with `prefix`.
    pub(crate) fn create_after(&self, prefix: String, slot: Text) -> Write {
        Write::generate(Kind::POD, self.owner.meta.key.sibling(prefix), slot, self.encode())
            .on_success(Event::normal("SuccessfulCreate", "Created pod: ").followed_by_name())
            .on_failure(Event::warning("FailedCreate", "Error creating: "))
    }

    /// Creates the pod under this very name.
    pub(crate) fn create_named(&self, name: &str) -> Write {
        let key = &self.owner.meta.key;
        Write::create(
            Kind::POD,
            key.sibling(name),
            self.encode().named(&format!("{}-", key.name), name),
        )
    }

    fn encode(&self) -> Unnamed {
        let others = [
            ("apiVersion", to_json(&"v1")),
            ("kind", to_json(&"Pod")),
            ("spec", to_json(&self.spec)),
        ];
        Unnamed::new(self.metadata.clone(), others)
    }
}

/// Up to `allowance` of the wanted creations: first those that were never refused, and then those
/// refused longest ago. So one that the server refuses does not stand in the way of the others.
pub(crate) fn next_batch<T>(
    wanted: impl Iterator<Item = T>,
    allowance: usize,
    refused_at: impl Fn(&T) -> Option<Time>,
) -> Vec<T> {
    let (mut batch, mut fresh) = (Vec::new(), 0);
    for creation in wanted {
        let refused = refused_at(&creation);
        fresh += usize::from(refused.is_none());
        batch.push((refused, creation));
        if fresh >= allowance {
            break;
        }
    }
    batch.sort_by_key(|(refused, _)| *refused);
    batch.into_iter().take(allowance).map(|(_, creation)| creation).collect()
}

/// A status with its count of terminating pods, which `field` picks out.
///
/// Servers before 1.35 drop that field. So where the stored status lacks it, it goes only with
/// another change: alone it would be written for ever.
pub(crate) fn with_terminating<S: PartialEq>(
    mut wanted: S,
    stored: &S,
    count: u32,
    field: fn(&mut S) -> &mut Option<u32>,
) -> S {
    if field(&mut wanted).is_some() || wanted != *stored {
        *field(&mut wanted) = Some(count);
    }
    wanted
}

/// Why the server refuses to create or delete an object of this kind, if it does.
pub(crate) fn refusal(context: &Context<'_>, kind: Kind) -> Option<Waiting> {
    let failure = context.creation_refusal(kind).or_else(|| context.deletion_refusal(kind))?;
    Some(Waiting::Refused(failure.clone()))
}

/// It must be as we saw it: by the time that this lands, it may be ready, or another's.
pub(crate) fn delete(pod: &ObjectMeta) -> Write {
    Write::delete_unchanged(Kind::POD, pod, DeleteOptions::default())
        .on_success(Event::normal("SuccessfulDelete", "Deleted pod: ").followed_by_name())
        .on_failure(Event::warning("FailedDelete", "Error deleting: "))
}
