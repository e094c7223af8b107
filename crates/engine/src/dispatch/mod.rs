//! Carries decisions out: when each request goes, and what follows its reply.

mod debounce;
mod erased;
mod flight;
mod outbox;
mod recorder;
mod slow_requests;
mod worker;

pub(crate) use erased::Typed;
pub(crate) use flight::{Flight, Subject};
pub(crate) use recorder::{EventRecorder, UnsentEvent};
pub(crate) use worker::Worker;
