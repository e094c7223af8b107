//! What the server has told us: by list, by watch, and in replies.

mod cache;
mod cluster;
mod index;

pub(crate) use cache::Fact;
pub(crate) use cluster::{AnyChange, SourceId};
pub use cluster::{Cluster, Update};
pub use index::Objects;
