//! What differs by kind.

mod admission;
mod allocations;
pub(crate) mod defaults;
pub(crate) mod lifecycle;
mod limit_ranges;
mod quota;
pub(crate) mod validation;

pub use admission::check_supported;
pub(crate) use allocations::Allocations;
