//! Any object, as an owner and a dependent.

use rollcall_engine::Write;
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ObjectMeta, PropagationPolicy, Source, Text, View, WireMeta};
use serde::Deserialize;
use serde_json::json;

pub(crate) const fn relatives(kind: Kind) -> Source<Relative> {
    Source::new(kind)
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct Relative {
    pub(crate) meta: ObjectMeta,
    pub(crate) finalizers: Vec<Text>,
}

impl View for Relative {
    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        object.metadata().map(|metadata| Wire { metadata }.into())
    }
}

impl Relative {
    pub(crate) fn is_being_deleted(&self, how: PropagationPolicy) -> bool {
        how.finalizer().is_some_and(|it| self.waits_for(it))
    }

    /// Whether it is being deleted, and this finalizer holds it back.
    pub(crate) fn waits_for(&self, finalizer: &str) -> bool {
        self.meta.deleting && self.finalizers.iter().any(|it| *it == finalizer)
    }

    /// Removes one finalizer.
    pub(crate) fn lift(&self, kind: Kind, finalizer: &str) -> Write {
        let others: Vec<_> = self.finalizers.iter().filter(|it| **it != finalizer).collect();
        Write::patch(kind, &self.meta, json!({"metadata": {"finalizers": others}}))
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
}

impl From<Wire> for Relative {
    fn from(Wire { metadata }: Wire) -> Self {
        Self { meta: metadata.meta(), finalizers: metadata.finalizers }
    }
}
