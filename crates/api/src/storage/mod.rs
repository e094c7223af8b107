//! The objects and their recent changes, and the ways to select among them.

mod history;
mod predicate;
mod store;
mod stored;

pub use history::WatchCacheEvent;
pub use predicate::{EventType, SelectionPredicate};
pub(crate) use store::Store;
pub use stored::Stored;
pub(crate) use stored::{has_pod_spec, print};
