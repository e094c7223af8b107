//! Canary steps and automatic rollback, for Deployments, DaemonSets and StatefulSets alike.
//!
//! `policy` is what the annotations ask, and `release` what the cluster holds. From those, `judge`
//! works out the next `record`, which is all the state that there is. The record gives an
//! `allowance`. Our own controllers obey that, and `beside` imposes it on kube-controller-manager.

mod allowance;
mod beside;
mod census;
mod checks;
mod controller;
mod judge;
mod policy;
mod progress;
mod record;
mod release;
mod standing;
mod subject;

pub(crate) use self::allowance::{Allowance, Limit};
pub use self::beside::HELD;
pub use self::checks::{Answer, Query, answer_query, take_queries};
pub(crate) use self::controller::add;
pub use self::controller::{standing, standings};
pub use self::policy::{
    ABORT, CHECK, ON_FAILURE, PROGRESS_DEADLINE, PROMOTE, STEPS, is_guarded, misspelt,
};
pub(crate) use self::record::is_on_trial;
pub use self::record::{Failure, Phase, is_recorded};
pub use self::release::{Progress, Release};
pub use self::standing::{Awaited, Standing, State};
pub use self::subject::Subject;
pub(crate) use self::subject::hash_of;
