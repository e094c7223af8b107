//! Encoded objects, the record of their changes, and how they are selected.

mod encoding;
mod filter;
mod store;

pub use filter::{EventType, Filter};
pub(crate) use store::Store;
pub use store::{Change, Stored};
