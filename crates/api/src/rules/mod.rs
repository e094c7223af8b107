//! What differs by kind.

mod admission;
mod allocations;
pub(crate) mod defaults;
pub(crate) mod lifecycle;
mod quota;
pub(crate) mod validation;

pub(crate) use allocations::Allocations;
