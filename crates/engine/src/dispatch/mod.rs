//! When to decide, and how a decision is carried out.

mod agenda;
mod brain;
mod debounce;
mod flight;
mod ledger;
mod load;
mod outbox;
mod parking;
mod recorder;
mod refusals;
mod rivalry;
mod runner;

pub(crate) use agenda::Agenda;
pub(crate) use brain::Brain;
pub(crate) use flight::{Flight, Subject};
pub(crate) use ledger::Ledger;
pub use load::{Load, Timings};
pub(crate) use recorder::{Recorder, UnsentEvent};
pub(crate) use runner::Runner;
