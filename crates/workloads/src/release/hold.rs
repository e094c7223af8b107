//! The edit of a spec that holds stock, and the annotation that says that the edit is ours.

use rollcall_engine::Write;
use rollcall_objects::apps::{StatefulSet, Strategy};
use serde_json::{Value, json};

use super::subject::Subject;
use crate::limits::LARGEST_COUNT;

/// On a workload that is held beside kube-controller-manager: `paused`, `OnDelete`, or for a
/// StatefulSet its user's partition and ours, as in `0/7`.
pub const HELD: &str = "rollcall/held";

impl Subject<'_> {
    pub(crate) fn is_held(self) -> bool {
        self.annotations().contains_key(HELD)
    }

    pub(crate) fn is_paused_by_user(self) -> bool {
        matches!(self, Self::Deployment(deployment) if deployment.spec.paused && !self.is_held())
    }

    /// How many pods its user's own strategy lets be new.
    pub(crate) fn reach(self) -> u32 {
        match self {
            Self::StatefulSet(set) => set.spec.replicas.saturating_sub(own_partition(set)),
            _ => self.wanted(),
        }
    }

    /// A merge patch that lets stock make no more than so many new pods, unless it is in place.
    pub(crate) fn holding(self, new_pods: u32) -> Option<Value> {
        let (mark, spec) = match self {
            Self::Deployment(deployment) if !deployment.spec.paused => {
                ("paused".to_owned(), json!({"paused": true}))
            }
            Self::DaemonSet(set) if !matches!(set.spec.update_strategy, Strategy::OnDelete(_)) => {
                ("OnDelete".to_owned(), json!({"updateStrategy": {"type": "OnDelete"}}))
            }
            Self::StatefulSet(set) if self.other_strategy().is_none() => {
                // Pods that scaling adds must not be new either.
                let partition = match new_pods {
                    0 => LARGEST_COUNT,
                    _ => set.spec.replicas.saturating_sub(new_pods),
                };
                let mark = format!("{}/{partition}", own_partition(set));
                if set.annotations.get(HELD) == Some(&mark)
                    && set.spec.partition() == Some(partition)
                {
                    return None;
                }
                (mark, partitioned(partition))
            }
            _ => return None,
        };
        Some(json!({"metadata": {"annotations": {HELD: mark}}, "spec": spec}))
    }

    /// Stops stock at once, unless it is held already.
    pub(crate) fn seizure(self) -> Option<Write> {
        self.holding(0).filter(|_| !self.is_held()).map(|patch| self.patch(patch))
    }

    /// A merge patch that leaves it as its user wrote it, unless it is.
    pub(crate) fn letting_go(self) -> Option<Value> {
        let spec = match self {
            _ if !self.is_held() => return None,
            Self::Deployment(_) => json!({"paused": null}),
            Self::DaemonSet(_) => json!({"updateStrategy": {"type": "RollingUpdate"}}),
            Self::StatefulSet(_) if self.other_strategy().is_some() => json!({}),
            Self::StatefulSet(set) => partitioned(own_partition(set)),
        };
        Some(json!({"metadata": {"annotations": {HELD: null}}, "spec": spec}))
    }
}

/// A partition other than the one that we wrote is its user's latest word.
pub(crate) fn own_partition(set: &StatefulSet) -> u32 {
    let present = set.spec.partition().unwrap_or(0);
    let own = || {
        let (own, written) = set.annotations.get(HELD)?.split_once('/')?;
        own.parse().ok().filter(|_| written.parse() == Ok(present))
    };
    own().unwrap_or(present)
}

fn partitioned(partition: u32) -> Value {
    json!({"updateStrategy": {"rollingUpdate": {"partition": partition}}})
}
