//! Any object, as an owner and a dependent.

use rollcall_engine::Write;
use rollcall_objects::codec::Decoder;
use rollcall_objects::{
    Kind, ObjectMeta, PropagationPolicy, Source, Text, View, WireMeta, meta_in,
};
use serde_json::json;

pub(crate) const fn metadata_of(kind: Kind) -> Source<PartialObjectMetadata> {
    Source::new(kind)
}

#[derive(PartialEq)]
pub(crate) struct PartialObjectMetadata {
    pub(crate) meta: ObjectMeta,
    /// They matter only once it is being deleted, and are read only then.
    pub(crate) finalizers: Vec<Text>,
}

impl View for PartialObjectMetadata {
    const IS_METADATA: bool = true;

    meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        let meta = object.meta()?;
        let wire = meta.deleting.then(|| object.encoded.metadata::<WireMeta>()).transpose()?;
        Ok(Self { meta, finalizers: wire.unwrap_or_default().finalizers })
    }
}

impl PartialObjectMetadata {
    pub(crate) fn is_being_deleted(&self, how: PropagationPolicy) -> bool {
        how.finalizer().is_some_and(|it| self.waits_for(it))
    }

    /// Whether it is being deleted, and this finalizer holds it back.
    pub(crate) fn waits_for(&self, finalizer: &str) -> bool {
        self.meta.deleting && self.finalizers.iter().any(|it| *it == finalizer)
    }

    /// Removes one finalizer.
    pub(crate) fn remove_finalizer(&self, kind: Kind, finalizer: &str) -> Write {
        let others: Vec<_> = self.finalizers.iter().filter(|it| **it != finalizer).collect();
        Write::patch(kind, &self.meta, json!({"metadata": {"finalizers": others}}))
    }
}
