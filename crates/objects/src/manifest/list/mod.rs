//! Reads a list one item at a time, since the dump of a cluster is one list of hundreds of MiB.
//!
//! Whatever is unusual or wrong is left to the reader of whole documents, which alone reports faults.

mod json;
mod yaml;

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) use self::json::of_json;
pub(super) use self::yaml::of_yaml;

/// Reads some items of a list straight into another form, which spares a pass over their text.
pub trait ItemReader: Default {
    /// What it makes of an item.
    type Object: Send;

    /// The object with which `json` begins, and how many bytes that has. It must return None for
    /// one that is not valid JSON, or that [`super::Document::read`] would refuse.
    fn read(&mut self, json: &str) -> Option<(Self::Object, usize)>;
}

/// Leaves every item to be a document.
impl ItemReader for () {
    type Object = std::convert::Infallible;

    fn read(&mut self, _: &str) -> Option<(Self::Object, usize)> {
        None
    }
}

/// A list whose first items have been taken out.
pub(super) struct List<'t, T> {
    pub(super) items: Vec<Item<'t, T>>,
    /// The list without those.
    pub(super) rest: Box<RawValue>,
}

pub(super) enum Item<'t, T> {
    Read(T),
    Unread(Cow<'t, RawValue>),
}

impl<'t, T> List<'t, T> {
    /// None unless its kind is that of a list.
    fn new(items: Vec<Item<'t, T>>, rest: Box<RawValue>) -> Option<Self> {
        #[derive(Deserialize)]
        struct WithKind {
            kind: String,
        }
        let WithKind { kind } = serde_json::from_str(rest.get()).ok()?;
        kind.ends_with("List").then_some(Self { items, rest })
    }
}
