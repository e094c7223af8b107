//! Where kube-controller-manager treats a StatefulSet's pods otherwise than rollcall does.

use std::ops::ControlFlow::{Break, Continue};
use std::ops::{ControlFlow, Range};

use super::roster::span;
use super::steps::Steps;
use crate::invalid::Invalid;
use crate::limits::RollingLimits;
use crate::revisions::LONGEST_LABEL;
use crate::{StockFault, Waiting};

/// A label has room for this, a dash and a hash of 10 characters.
const LONGEST_SET_NAME: usize = 52;

impl Steps<'_> {
    /// Unlike [`Steps::take`], it never replaces a pod that holds an ordered set up.
    pub(super) fn take_as_stock(&mut self) -> Result<(), Invalid> {
        let spec = &self.members.set.spec;
        if self.recreate().is_break()
            || self.fill_as_stock().is_break()
            || self.wait_for_surplus().is_break()
            || self.shrink().is_break()
        {
            return Ok(());
        }
        let is_rolling = *spec.strategy() != "OnDelete";
        if is_rolling
            && !spec.is_ordered()
            && RollingLimits::of_stateful_set(spec)?.max_unavailable == 1
        {
            self.roll_as_stock();
            return Ok(());
        }
        self.roll()
    }

    /// A parallel set goes no further than the first batch that lacks a pod.
    fn fill_as_stock(&mut self) -> ControlFlow<()> {
        let (members, wanted) = (self.members, self.members.set.spec.ordinals());
        let (obstacle, end) = if members.set.spec.is_ordered() {
            let unhealthy = self.first_unhealthy();
            (unhealthy, unhealthy.map(|ordinal| ordinal + 1))
        } else {
            let missing = (span(wanted.clone()) - &members.roster.present).first();
            (missing, missing.map(|ordinal| end_of_batch(&wanted, ordinal)))
        };
        if obstacle.is_some_and(|ordinal| self.is_label_too_long(ordinal)) {
            self.wait(Waiting::StockFault(StockFault::NameTooLong));
        } else {
            self.fill_in(wanted.start..end.unwrap_or(wanted.end));
        }
        obstacle.map_or(Continue(()), |_| Break(()))
    }

    /// Whether a pod is missing, and stock could not label it. Its hash is at times shorter, so a
    /// revision that it has named itself may fit all the same.
    fn is_label_too_long(&self, ordinal: u32) -> bool {
        let (name, revision) =
            (&self.members.set.meta.key.name, self.members.revision_for(ordinal).name);
        let is_uncut = revision.strip_prefix(&**name).is_some_and(|hash| hash.starts_with('-'));
        name.len() > LONGEST_SET_NAME
            && !(is_uncut && revision.len() <= LONGEST_LABEL)
            && !self.members.roster.present.contains(ordinal)
    }

    /// An ordered set removes a pod that is down only if it is the lowest such, even if that has failed.
    fn wait_for_surplus(&mut self) -> ControlFlow<()> {
        let (members, surplus) = (self.members, self.members.surplus());
        let down = &surplus - &members.healthy;
        let highest =
            surplus.last().filter(|last| members.set.spec.is_ordered() && down.contains(*last));
        let highest = highest.and_then(|it| members.pod(it)).filter(|pod| !pod.meta.deleting);
        let lowest =
            down.first().filter(|_| down.first() != surplus.last()).and_then(|it| members.pod(it));
        let Some((highest, lowest)) = highest.zip(lowest) else {
            return Continue(());
        };
        if highest.is_finished() && !lowest.meta.deleting {
            self.wait(Waiting::StockFault(StockFault::FailedSurplusPod(
                lowest.meta.key.name.clone(),
            )));
        }
        self.wait_for(lowest);
        Break(())
    }

    /// Stock looks only at the pods above the one that it replaces.
    fn roll_as_stock(&mut self) {
        let members = self.members;
        let undone = span(members.beyond_partition()) - (&members.updated & &members.healthy);
        if let Some(ordinal) = undone.last().filter(|last| !members.updated.contains(*last))
            && let Some(pod) = members.pod(ordinal).filter(|pod| pod.is_active())
        {
            self.replace(ordinal, pod);
        }
    }
}

/// Batches of 1, 2, 4... pods begin at the lowest ordinal, so that of the fifth pod ends after the seventh.
fn end_of_batch(wanted: &Range<u32>, ordinal: u32) -> u32 {
    let pods = (ordinal - wanted.start).saturating_add(2).checked_next_power_of_two();
    pods.map_or(wanted.end, |pods| wanted.start.saturating_add(pods - 1).min(wanted.end))
}
