//! Why a workload is not yet as it should be.

use std::fmt;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Text, Time};

use crate::StockFault;

/// What a workload controller is waiting for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// Its own writes are under way.
    Writing,
    /// The server refuses a write, for this cause.
    Refused(StatusError),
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
    RollingLimitsReached {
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
    /// The controller `rollout` lets it go no further.
    Held,
    /// Under `OnDelete`, this many pods are old until someone deletes them.
    ManualDeletion(u32),
    /// A StatefulSet goes on only when this pod is available, or gone.
    OrderedPod(Text),
    /// Another object holds a name that it needs, and must go first.
    Occupied(Kind, Text),
    /// The Job or CronJob is suspended.
    Suspended,
    /// This other controller is to run the Job.
    OtherManager(Text),
    /// A Job's pods are running.
    Completions {
        /// How many have succeeded.
        succeeded: u32,
        /// How many must.
        wanted: u32,
    },
    /// The Job has failed for good, for this cause.
    Failed(Text),
    /// A CronJob's run is due, and may not begin before this Job ends.
    EarlierRun(Text),
    /// A disruption budget has no pod to spare.
    NoDisruption {
        /// How many are healthy.
        healthy: u32,
        /// How many must be.
        wanted: u32,
    },
    /// rollcall cannot handle the object, for this cause.
    Invalid(String),
    /// kube-controller-manager would stop here, and is being mimicked.
    StockFault(StockFault),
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
            Self::RollingLimitsReached { max_surge, max_unavailable } => write!(
                f,
                "maxSurge {max_surge} and maxUnavailable {max_unavailable} are spent until a new \
                 pod is available"
            ),
            Self::ReplicaSetStatus => {
                write!(f, "a ReplicaSet has not yet reported on its new size")
            }
            Self::OldPodsEnding => write!(f, "old pods are still ending"),
            Self::Paused => write!(f, "the rollout is paused"),
            Self::Held => write!(f, "the rollout controller lets it go no further"),
            Self::ManualDeletion(old) => write!(f, "{old} old pods stay until they are deleted"),
            Self::OrderedPod(pod) => write!(f, "it goes on after the pod {pod}"),
            Self::Occupied(kind, name) => write!(f, "the {kind} {name} is in the way"),
            Self::Suspended => write!(f, "it is suspended"),
            Self::OtherManager(name) => write!(f, "it is left to {name}"),
            Self::Completions { succeeded, wanted } => {
                write!(f, "{succeeded} of {wanted} pods have succeeded")
            }
            Self::Failed(cause) => write!(f, "it has failed: {cause}"),
            Self::EarlierRun(job) => write!(f, "a run is due, and {job} has not finished"),
            Self::NoDisruption { healthy, wanted } => {
                write!(f, "no pod may be evicted: {healthy} are healthy, and {wanted} must be")
            }
            Self::Invalid(cause) => write!(f, "cannot be handled: {cause}"),
            Self::StockFault(fault) => fault.fmt(f),
        }
    }
}

/// A decision about a workload.
pub(crate) type Decision = rollcall_engine::Decision<Waiting>;
