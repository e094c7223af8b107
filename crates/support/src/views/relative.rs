//! Any object, as an owner and a dependent.

use rollcall_objects::{Kind, Meta, Propagation, Source, Text, WireMeta, impl_view};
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

impl_view!(Relative);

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
