//! A guarded release, as the cluster holds it. Both the controller `rollout` and those that obey it
//! go by this.
//!
//! `policy` is what the annotations ask, and `record` how far the release has come, which is all
//! the state that there is. The record gives an `allowance`.

mod allowance;
mod census;
mod hold;
mod policy;
mod record;
mod revisions;
mod subject;

pub(crate) use self::allowance::{Allowance, Limit};
pub(crate) use self::census::Census;
pub use self::hold::HELD;
pub(crate) use self::hold::own_partition;
pub use self::policy::{
    ABORT, CHECK, ON_FAILURE, PROGRESS_DEADLINE, PROMOTE, STEPS, is_guarded, misspelt,
};
pub(crate) use self::policy::{Amount, InvalidPolicy, OnFailure, Policy, Step};
pub use self::record::{Failure, Phase, is_recorded};
pub(crate) use self::record::{Headway, Record, is_on_trial};
pub use self::revisions::{Progress, Release};
pub use self::subject::Subject;
pub(crate) use self::subject::{Revision, hash_of};
