//! Turns watch events, replies and time into requests, without I/O.
//!
//! ```text
//!  updates ──> caches ──> changes ──> a controller's memory, and its queue
//!                ^                                 │ decide
//!                │ confirmed writes                v
//!  replies ──> flights <──────── requests <── decision
//! ```
//!
//! - `contract` is what a [`Controller`] sees and says.
//! - `state` is what the server has told us.
//! - `dispatch` is when to decide, and how a decision is carried out.
//!
//! A subject is never decided while one of its writes is unsettled, and a confirmed write is in
//! the cache before the next decision. So controllers reason about facts alone.

mod backoff;
mod contract;
mod dispatch;
mod engine;
mod state;

pub use backoff::Backoff;
pub use contract::{
    Change, Context, Controller, Decision, Nameless, Notice, Permission, Setup, Verb, Wake, Write,
};
pub use dispatch::{Load, Timings};
pub use engine::{Engine, Lane, Ticket};
pub use state::{Cluster, Objects, Update};
