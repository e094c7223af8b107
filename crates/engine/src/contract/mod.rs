//! What a controller sees, and what it says.

mod controller;
mod decision;
mod setup;
mod write;

pub use controller::{Context, Controller};
pub(crate) use decision::Severity;
pub use decision::{Decision, Notice};
pub use setup::{Change, Permission, Setup, Wake};
pub(crate) use setup::{Handlers, Memories};
pub use write::{Nameless, Verb, Write};
pub(crate) use write::{Operation, Premise, Purpose};
