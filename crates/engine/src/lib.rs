//! Turns watch events, replies and time into requests, without I/O. It is to rollcall what
//! informers and work queues are to client-go, and it knows no kind of object but Events.
//!
//! ```text
//!  updates ──> caches ──> changes ──> a controller's memory, and its work queue
//!                ^                                 │ decide
//!                │ confirmed writes                v
//!  replies ──> flights <──────── requests <── decision
//! ```
//!
//! Each module uses only those before it:
//!
//! - `cache` is what the server has told us.
//! - `decision` is what a controller says: writes and events, as values.
//! - `workqueue` is which subjects are due, and what became of their last writes.
//! - `controller` is the [`Controller`] trait, and what a controller sees.
//! - `dispatch` carries decisions out.
//!
//! A *subject* is an object that a controller decides about. It is never decided while one of its
//! writes is unsettled, and a confirmed write is in the cache before the next decision. So
//! controllers need no expectations.

mod backoff;
mod cache;
mod controller;
mod decision;
mod dispatch;
mod engine;
mod listeners;
mod workqueue;

pub use backoff::Backoff;
pub use cache::{Change, Cluster, Index, IndexFunc, Lister, Selecting, Update};
pub use controller::{Context, Controller, Gate, Permission, Setup, Wake};
pub use decision::{Decision, Event, Unnamed, Verb, Write};
pub use engine::{Engine, Lane, RequestId};
pub use workqueue::{QueueMetrics, Timings};
