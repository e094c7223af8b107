//! What differs by kind.

mod admission;
mod allocations;
pub(crate) mod defaults;
pub(crate) mod lifecycle;
mod limit_ranges;
mod quota;
pub(crate) mod validation;

pub(crate) use admission::inert_part;
pub(crate) use allocations::Allocations;
