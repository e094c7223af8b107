//! Which pods of an older template go, under each update strategy.

use std::ops::ControlFlow;
use std::ops::ControlFlow::{Break, Continue};

use rollcall_objects::pod::Pod;

use super::member_pod;
use super::roster::{count, span};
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
        let old = members.not_as_allowed();
        if *spec.strategy() == "OnDelete" {
            if !old.is_empty() {
                self.wait(Waiting::ManualDeletion(count(&old)));
            }
            return Ok(());
        }
        let max_unavailable = RollingLimits::of_stateful_set(spec)?.max_unavailable;
        let healthy = count(&(&members.healthy & span(spec.ordinals())));
        let room = max_unavailable.saturating_sub(spec.replicas - healthy);
        let (old, ready) = (old & members.active(), &members.roster.ready);
        let (mut doomed, serving) = (&old - ready, old & ready);
        doomed.extend(
            serving.iter().rev().take(room as usize).take_while(|it| members.healthy.contains(*it)),
        );
        members.pods(doomed.iter().rev()).for_each(|(ordinal, pod)| self.replace(ordinal, pod));
        if members.is_at_step() {
            self.wait(Waiting::Held);
        }
        Ok(())
    }

    /// An ordered set waits for a pod that is not ready. If its rollout has been given up, as by a
    /// revert from a broken image, that wait could be for ever.
    pub(super) fn replace_if_abandoned(&mut self, ordinal: u32) {
        let members = self.members;
        if let Some(pod) = members.pod(ordinal).filter(|pod| pod.is_active() && !pod.is_ready)
            && *members.set.spec.strategy() == "RollingUpdate"
            && members.beyond_partition().contains(&ordinal)
            && match members.is_at_step() {
                true => members.not_as_allowed().contains(ordinal),
                false => members.is_abandoned(ordinal),
            }
        {
            self.replace(ordinal, pod);
        }
    }

    /// Under `Recreate`, every old pod is gone before a new one comes.
    pub(super) fn recreate(&mut self) -> ControlFlow<()> {
        let (members, roster) = (self.members, self.members.roster);
        if *members.set.spec.strategy() != "Recreate"
            || members.is_at_step()
            || roster.present == members.updated
        {
            return Continue(());
        }
        self.wait(Waiting::OldPodsEnding);
        for (ordinal, pod) in members.pods(&roster.present - &members.updated - &roster.deleting) {
            self.replace(ordinal, pod);
        }
        Break(())
    }

    pub(super) fn replace(&mut self, ordinal: u32, pod: &Pod) {
        self.remove(ordinal, member_pod::replace(self.members, pod));
        self.wait_for(pod);
    }
}
