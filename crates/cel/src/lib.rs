//! The Common Expression Language as kube-apiserver 1.34 has it: the same libraries, messages and
//! costs. It does no I/O.
//!
//! ```text
//! source -> syntax -> check -> Program -> cost::estimate   the most that it can cost
//!                                      -> eval             its value, over borrowed JSON
//! ```
//!
//! [`rule`] is the environment of `x-kubernetes-validations`, and [`admission`] that of policies
//! and match conditions.

pub mod admission;
mod check;
mod cost;
mod error;
mod eval;
pub mod go;
mod library;
mod program;
pub mod rule;
mod schema;
pub mod strfmt;
mod syntax;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use error::{CompileError, RuntimeError};
pub use schema::Schema;

/// What all the expressions that run for one object may cost together.
pub const BUDGET: u64 = 10_000_000;
