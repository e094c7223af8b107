//! When to decide, and how a decision is carried out.

mod agenda;
mod brain;
mod flight;
mod ledger;
mod parking;
mod patience;
mod recorder;
mod runner;

pub(crate) use agenda::Agenda;
pub(crate) use brain::Brain;
pub(crate) use flight::{Flight, Subject};
pub(crate) use ledger::Ledger;
pub(crate) use patience::Patience;
pub(crate) use recorder::Recorder;
pub use runner::Load;
pub(crate) use runner::Runner;
