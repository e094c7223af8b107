//! Any object, as an owner and a dependent.

use rollcall_objects::{Encoded, Kind, Meta, Propagation, Source, Text, View, WireMeta};
use serde::Deserialize;

pub(crate) const fn relatives(kind: Kind) -> Source<Relative> {
    Source::new(kind)
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub(crate) struct Relative {
    pub(crate) meta: Meta,
    pub(crate) finalizers: Vec<Text>,
}

impl View for Relative {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut Meta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        object.metadata().map(|metadata| Wire { metadata }.into())
    }
}

impl Relative {
    pub(crate) fn is_being_deleted(&self, how: Propagation) -> bool {
        self.meta.deleting && self.finalizers.iter().any(|it| Some(&**it) == how.finalizer())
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
