//! Which pods of an older template go, under each update strategy.

use std::ops::ControlFlow;
use std::ops::ControlFlow::{Break, Continue};

use rollcall_objects::pod::Pod;

use super::member_pod;
use super::steps::Steps;
use crate::Waiting;
use crate::invalid::Invalid;
use crate::limits::RollingLimits;

impl Steps<'_> {
    /// Old pods go from the highest down, while fewer than `maxUnavailable` pods are unavailable.
    ///
    /// An ordered set gets here only with every pod available. In a parallel one, an old pod that is
    /// down goes at once. With a limit of 1 and pod 0 down, that pod is replaced and no other.
    pub(super) fn roll(&mut self) -> Result<(), Invalid> {
        let (members, spec) = (self.members, &self.members.set.spec);
        let reached = members.pods.range(members.beyond_partition()).rev();
        let old = reached.filter(|(ordinal, pod)| !members.is_as_allowed(**ordinal, pod));
        if *spec.strategy() == "OnDelete" {
            let count = old.map(|_| 1).sum();
            if count > 0 {
                self.wait(Waiting::ManualDeletion(count));
            }
            return Ok(());
        }
        let max_unavailable = RollingLimits::of_stateful_set(spec)?.max_unavailable;
        let wanted = members.pods.range(spec.ordinals());
        let healthy: u32 = wanted.map(|(_, pod)| u32::from(members.is_healthy(pod))).sum();
        let mut room = max_unavailable.saturating_sub(spec.replicas - healthy);
        for (ordinal, pod) in old.filter(|(_, pod)| pod.is_active()) {
            if !pod.is_ready {
                self.replace(*ordinal, pod);
            } else if room > 0 && members.is_healthy(pod) {
                room -= 1;
                self.replace(*ordinal, pod);
            } else {
                room = 0;
            }
        }
        if members.is_at_step() {
            self.wait(Waiting::Held);
        }
        Ok(())
    }

    /// An ordered set waits for a pod that is not ready. If its rollout has been given up, as by a
    /// revert from a broken image, that wait could be for ever.
    pub(super) fn replace_if_abandoned(&mut self, ordinal: u32) {
        let members = self.members;
        if let Some(pod) = members.pods.get(&ordinal).filter(|pod| pod.is_active() && !pod.is_ready)
            && *members.set.spec.strategy() == "RollingUpdate"
            && members.beyond_partition().contains(&ordinal)
            && match members.is_at_step() {
                true => !members.is_as_allowed(ordinal, pod),
                false => members.is_abandoned(pod),
            }
        {
            self.replace(ordinal, pod);
        }
    }

    /// Under `Recreate`, every old pod is gone before a new one comes.
    pub(super) fn recreate(&mut self) -> ControlFlow<()> {
        let (members, mut flow) = (self.members, Continue(()));
        if *members.set.spec.strategy() == "Recreate" && !members.is_at_step() {
            for (ordinal, pod) in members.pods.iter().filter(|(_, pod)| !members.is_updated(pod)) {
                self.wait(Waiting::OldPodsEnding);
                if !pod.meta.deleting {
                    self.replace(*ordinal, pod);
                }
                flow = Break(());
            }
        }
        flow
    }

    pub(super) fn replace(&mut self, ordinal: u32, pod: &Pod) {
        self.remove(ordinal, member_pod::replace(self.members, pod));
        self.wait_for(pod);
    }
}
