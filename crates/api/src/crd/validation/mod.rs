//! Checks a value against a compiled schema, apart from its CEL rules.

mod alternatives;
mod constraints;
pub(crate) mod extensions;
pub(crate) mod formats;
mod scalars;
mod walk;

pub(super) use self::constraints::Constraints;
