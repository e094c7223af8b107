//! What happens next: first every wanted pod is there, then the surplus goes, then old pods do.
//! An ordered set stops at its first obstacle, and a parallel one goes on.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::ops::ControlFlow::{Break, Continue};

use rollcall_engine::{Event, Write};
use rollcall_objects::Kind;
use rollcall_objects::pod::{PODS, Pod, PodPhase};

use super::members::Members;
use super::roster::{Ordinals, count, span};
use super::storage::Ownership;
use super::{member_pod, storage};
use crate::Waiting;
use crate::common::pods::LARGEST_DELETION_BATCH;
use crate::common::{FailureBackoff, pods};
use crate::invalid::Invalid;
use crate::waiting::Decision;

const LARGEST_CREATION_BATCH: usize = 500;

/// The decision so far.
pub(super) struct Steps<'a> {
    pub(super) members: &'a Members<'a>,
    /// By ordinal, so that one pod's failures keep no other waiting.
    backoff: &'a BTreeMap<u32, FailureBackoff>,
    pinned: BTreeSet<u32>,
    decision: Decision,
}

pub(super) fn next(
    members: &Members<'_>,
    backoff: &BTreeMap<u32, FailureBackoff>,
    mimics_stock: bool,
) -> Result<Decision, Invalid> {
    let Ownership { writes, warning, pinned } =
        storage::ownership(members, &members.roster.unchecked);
    let decision = Decision { writes, warning, ..Decision::default() };
    let mut steps = Steps { members, backoff, pinned, decision };
    if mimics_stock { steps.take_as_stock() } else { steps.take() }?;
    Ok(steps.decision)
}

/// Those of the unchecked pods that need a write of their own, or have a warning.
pub(super) fn still_unchecked(members: &Members<'_>) -> Ordinals {
    let needs_more = |(ordinal, pod): &(u32, &Pod)| {
        let Ownership { writes, warning, .. } = storage::ownership(members, [*ordinal]);
        !writes.is_empty()
            || warning.is_some()
            || pod.is_finished()
            || !repairs(members, *ordinal, pod).is_empty()
    };
    members.pods(&members.roster.unchecked).filter(needs_more).map(|(ordinal, _)| ordinal).collect()
}

/// What a pod that is to stay lacks.
fn repairs(members: &Members<'_>, ordinal: u32, pod: &Pod) -> Vec<Write> {
    if !pod.is_active() {
        return Vec::new();
    }
    let claims =
        (pod.phase == PodPhase::Pending).then(|| storage::missing_claims(members, ordinal));
    let identity = member_pod::restore_identity(pod, ordinal);
    claims
        .into_iter()
        .flatten()
        .chain(identity.map(|write| member_pod::update(members, pod, write)))
        .collect()
}

impl Steps<'_> {
    fn take(&mut self) -> Result<(), Invalid> {
        if self.recreate().is_continue() && self.fill().is_continue() && self.shrink().is_continue()
        {
            self.roll()?;
        }
        Ok(())
    }

    fn fill(&mut self) -> ControlFlow<()> {
        let (spec, wanted) = (&self.members.set.spec, self.members.set.spec.ordinals());
        let Some(obstacle) = spec.is_ordered().then(|| self.first_unhealthy()).flatten() else {
            self.fill_in(wanted);
            return Continue(());
        };
        self.fill_in(wanted.start..obstacle + 1);
        self.replace_if_abandoned(obstacle);
        Break(())
    }

    /// The lowest wanted ordinal whose pod is missing, or is not available and staying.
    pub(super) fn first_unhealthy(&self) -> Option<u32> {
        (span(self.members.set.spec.ordinals()) - &self.members.healthy).first()
    }

    pub(super) fn fill_in(&mut self, ordinals: std::ops::Range<u32>) {
        let (members, roster, ordinals) = (self.members, self.members.roster, span(ordinals));
        let ended = &roster.finished - &roster.deleting;
        for (ordinal, pod) in members.pods(&roster.unchecked & &ordinals) {
            match ended.contains(ordinal) {
                true => self.remove(ordinal, member_pod::delete(members, pod)),
                false => self.decision.writes.extend(repairs(members, ordinal, pod)),
            }
        }
        let awaited = (&roster.present & &ordinals) - &members.healthy - ended;
        members.pods(awaited.first()).for_each(|(_, pod)| self.wait_for(pod));
        // Batches double, so that a template that the server refuses costs few requests.
        let allowance = (count(&roster.present) as usize + 1).min(LARGEST_CREATION_BATCH);
        let missing = (ordinals - &roster.present).into_iter().filter(|it| self.may_create(*it));
        let refused_at = |ordinal: &u32| {
            let name = members.pod_name(*ordinal);
            members
                .context
                .creation_refused_at(Kind::POD, &name)
                .max(storage::refused_at(members, &name))
        };
        for ordinal in pods::next_batch(missing, allowance, refused_at) {
            let claims = storage::missing_claims(members, ordinal);
            let pod = claims.is_empty().then(|| member_pod::create(members, ordinal));
            self.decision.writes.extend(claims.into_iter().chain(pod));
        }
    }

    /// Takes note of the obstacle, if there is one.
    fn may_create(&mut self, ordinal: u32) -> bool {
        let (members, now) = (self.members, self.members.context.now);
        let key = members.set.meta.key.sibling(members.pod_name(ordinal));
        let holder =
            members.context.cluster.objects(PODS).get(&key).map(|pod| (Kind::POD, &pod.meta));
        if let Some((kind, meta)) = holder.or_else(|| storage::doomed_claim(members, ordinal)) {
            if kind == Kind::POD && !meta.deleting {
                let message =
                    format!("Pod {0} cannot be created until the Pod {0} is gone", key.name);
                self.decision.warning.get_or_insert(Event::warning("FailedCreate", message));
            }
            self.wait(Waiting::Occupied(kind, meta.key.name.clone()));
            return false;
        }
        let Some(backoff) = self.backoff.get(&ordinal) else { return true };
        let Some(until) = backoff.holds_until(now) else { return true };
        self.decision.revisit = self.decision.revisit.into_iter().chain([until]).min();
        self.decision.warning = self.decision.warning.take().or(backoff.warning(now));
        self.wait(Waiting::BackingOff(until));
        false
    }

    /// From the highest ordinal down.
    pub(super) fn shrink(&mut self) -> ControlFlow<()> {
        let (members, surplus) = (self.members, self.members.surplus());
        // A pod that has ended will never recover, so waiting for it would be for ever.
        let down = &surplus - &members.healthy - &members.roster.finished;
        for (ordinal, pod) in members.pods(surplus.iter().rev().take(LARGEST_DELETION_BATCH)) {
            // In order, a pod that is down goes only if it is the only one.
            let is_blocked = members.set.spec.is_ordered() && down.contains(ordinal);
            let blocker = down
                .first()
                .filter(|first| is_blocked && *first != ordinal)
                .and_then(|first| members.pod(first));
            match blocker {
                _ if pod.meta.deleting => self.wait_for(pod),
                Some(first) => self.wait_for(first),
                None => self.remove(ordinal, member_pod::delete(members, pod)),
            }
            if members.set.spec.is_ordered() {
                return Break(());
            }
        }
        Continue(())
    }

    /// Deletes a pod, once its claims have the owners that they should.
    pub(super) fn remove(&mut self, ordinal: u32, deletion: Write) {
        self.decision.writes.extend((!self.pinned.contains(&ordinal)).then_some(deletion));
    }

    pub(super) fn wait_for(&mut self, pod: &Pod) {
        self.wait(Waiting::OrderedPod(pod.meta.key.name.clone()));
    }

    pub(super) fn wait(&mut self, waiting: Waiting) {
        self.decision.waiting.get_or_insert(waiting);
    }
}
