//! Why a workload is not yet as it should be.

use std::fmt;

use rollcall_objects::Time;

/// What a workload controller is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// Its own writes are under way.
    Writing,
    /// The server refuses a write, for this cause.
    Refused(String),
    /// Pods keep ending before they are ready, so the next one comes only at this time.
    BackingOff(Time),
    /// There are enough pods, but not all are available.
    Availability {
        /// How many are available.
        available: u32,
        /// How many should be.
        wanted: u32,
    },
    /// A rolling update can neither add a pod nor remove one until a new pod is available.
    BudgetSpent {
        /// How many pods it may have beyond those wanted.
        max_surge: u32,
        /// How many of those wanted may be unavailable.
        max_unavailable: u32,
    },
    /// A ReplicaSet has not yet reported on its new size.
    ReplicaSetStatus,
    /// Old pods must be gone before new ones come.
    OldPodsEnding,
    /// The rollout is paused.
    Paused,
    /// Under `OnDelete`, this many pods are old until someone deletes them.
    ManualDeletion(u32),
    /// rollcall cannot handle the object, for this cause.
    Invalid(String),
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Writing => write!(f, "changes are under way"),
            Self::Refused(cause) => write!(f, "the server refuses: {cause}"),
            Self::BackingOff(until) => write!(f, "pods keep failing; the next comes at {until}"),
            Self::Availability { available, wanted } => {
                write!(f, "{available} of {wanted} pods are available")
            }
            Self::BudgetSpent { max_surge, max_unavailable } => write!(
                f,
                "maxSurge {max_surge} and maxUnavailable {max_unavailable} are spent until a new \
                 pod is available"
            ),
            Self::ReplicaSetStatus => {
                write!(f, "a ReplicaSet has not yet reported on its new size")
            }
            Self::OldPodsEnding => write!(f, "old pods are still ending"),
            Self::Paused => write!(f, "the rollout is paused"),
            Self::ManualDeletion(old) => write!(f, "{old} old pods stay until they are deleted"),
            Self::Invalid(cause) => write!(f, "cannot be handled: {cause}"),
        }
    }
}
