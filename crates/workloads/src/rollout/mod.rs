//! Canary steps and automatic rollback, for Deployments, DaemonSets and StatefulSets alike.
//!
//! `judge` works out a release's next record. Our own controllers obey that, and `beside` imposes it
//! on kube-controller-manager.

mod beside;
mod checks;
mod controller;
mod judge;
mod progress;
mod standing;

pub use self::checks::{Answer, Query, answer_query, take_queries};
pub(crate) use self::controller::add;
pub use self::controller::{standing, standings};
pub use self::standing::{Awaited, Standing, State};
pub use crate::release::{
    ABORT, CHECK, Failure, HELD, ON_FAILURE, PROGRESS_DEADLINE, PROMOTE, Phase, Progress, Release,
    STEPS, Subject, is_guarded, is_recorded, misspelt,
};
