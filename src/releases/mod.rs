//! The commands that steer guarded releases: `promote`, `abort` and `release-all`.

pub(crate) mod release_all;
pub(crate) mod steer;
mod workload;
