//! Encoded objects, the record of their changes, and how they are selected.

mod encoding;
mod predicate;
mod store;

pub(crate) use encoding::Unparsed;
pub use predicate::{EventType, SelectionPredicate};
pub(crate) use store::Store;
pub use store::{Stored, WatchCacheEvent};
