//! What the server has told us: by list, by watch, and in replies.

mod cluster;
mod index;
mod lister;
mod store;

use std::sync::Arc;

pub use cluster::Cluster;
pub(crate) use cluster::{AnyChange, SourceId};
pub use index::{Index, IndexFunc, Selecting};
pub use lister::Lister;
pub(crate) use store::Observation;
pub use store::Update;

/// One object before and after a change to its view. Both, if present, have the same UID.
pub struct Change<V> {
    /// None if the object is new to us.
    pub old: Option<Arc<V>>,
    /// None if the object is gone.
    pub new: Option<Arc<V>>,
}

impl<V> Change<V> {
    /// The old state, then the new.
    pub fn states(&self) -> impl Iterator<Item = &Arc<V>> {
        self.old.iter().chain(&self.new)
    }
}
