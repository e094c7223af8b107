//! What happens next: first every wanted pod is there, then the surplus goes, then old pods do.

use std::ops::ControlFlow::{self, Break, Continue};

use rollcall_engine::Notice;
use rollcall_objects::{Kind, PODS, Phase, Pod};

use super::members::Members;
use super::{member_pod, storage};
use crate::Waiting;
use crate::common::pods::LARGEST_DELETION_BATCH;
use crate::common::{Decision, Relapses};

const LARGEST_CREATION_BATCH: usize = 500;

/// The decision so far. An ordered set stops at its first obstacle, and a parallel one goes on.
struct Steps<'a> {
    members: &'a Members<'a>,
    decision: Decision,
}

pub(super) fn next(members: &Members<'_>, relapses: &Relapses) -> Decision {
    let (writes, warning) = storage::ownership(members);
    let mut steps =
        Steps { members, decision: Decision { writes, warning, ..Decision::default() } };
    // A claim must name the pod as its owner before that pod goes.
    if steps.decision.writes.is_empty()
        && steps.fill(relapses).is_continue()
        && steps.shrink().is_continue()
        && steps.decision.writes.is_empty()
    {
        steps.roll();
    }
    steps.decision
}

impl Steps<'_> {
    fn fill(&mut self, relapses: &Relapses) -> ControlFlow<()> {
        let (members, is_ordered) = (self.members, self.members.set.spec.is_ordered());
        // Batches double, so that a template that the server refuses costs one request.
        let mut allowance = (members.pods.len() + 1).min(LARGEST_CREATION_BATCH);
        let mut is_whole = true;
        for ordinal in members.set.spec.ordinals() {
            let pod = members.pods.get(&ordinal);
            match pod {
                None if allowance == 0 => break,
                None => {
                    allowance -= 1;
                    self.create(ordinal, relapses);
                }
                Some(pod) if pod.meta.deleting => self.wait_for(pod),
                Some(pod) if pod.is_finished() => {
                    self.decision.writes.push(member_pod::delete(members, pod))
                }
                Some(pod) => self.tend(ordinal, pod),
            }
            is_whole &= pod.is_some_and(|pod| !pod.is_finished());
            if is_ordered && !pod.is_some_and(|pod| members.is_healthy(pod)) {
                return Break(());
            }
        }
        // A pod that cannot come may be waiting for the very room that the surplus takes.
        if !is_whole {
            self.shrink()?;
            return Break(());
        }
        Continue(())
    }

    fn create(&mut self, ordinal: u32, relapses: &Relapses) {
        let (members, now) = (self.members, self.members.context.now);
        let key = members.set.meta.key.sibling(members.pod_name(ordinal));
        let holder =
            members.context.cluster.objects(PODS).get(&key).map(|pod| (Kind::POD, &pod.meta));
        if let Some((kind, meta)) = holder.or_else(|| storage::doomed_claim(members, ordinal)) {
            let message = format!(
                "Pod {} cannot be created until the {kind} {} is gone",
                key.name, meta.key.name
            );
            let is_lasting = kind == Kind::POD && !meta.deleting;
            self.decision.warning = is_lasting.then(|| Notice::warning("FailedCreate", message));
            return self.wait(Waiting::Occupied(kind, meta.key.name.clone()));
        }
        if let Some(until) = relapses.holds_until(now) {
            (self.decision.revisit, self.decision.warning) = (Some(until), relapses.warning(now));
            return self.wait(Waiting::BackingOff(until));
        }
        let claims = storage::missing_claims(members, ordinal);
        let pod = claims.is_empty().then(|| member_pod::create(members, ordinal));
        self.decision.writes.extend(claims.into_iter().chain(pod));
    }

    fn tend(&mut self, ordinal: u32, pod: &Pod) {
        let members = self.members;
        if pod.phase == Phase::Pending {
            self.decision.writes.extend(storage::missing_claims(members, ordinal));
        }
        let identity = member_pod::restore_identity(pod, ordinal);
        self.decision.writes.extend(identity.map(|write| member_pod::update(members, pod, write)));
        if !members.is_healthy(pod) {
            self.wait_for(pod);
        }
    }

    /// From the highest ordinal down.
    fn shrink(&mut self) -> ControlFlow<()> {
        let (members, wanted) = (self.members, self.members.set.spec.ordinals());
        let surplus = members
            .pods
            .iter()
            .filter(|(ordinal, _)| !wanted.contains(ordinal))
            .map(|(_, pod)| *pod);
        // A pod that has ended will never recover, so waiting for it would be for ever.
        let is_down = |pod: &Pod| !members.is_healthy(pod) && !pod.is_finished();
        let first_unhealthy = surplus.clone().find(|pod| is_down(pod));
        for pod in surplus.rev().take(LARGEST_DELETION_BATCH) {
            // In order, a pod that is down goes only if it is the only one.
            let blocker = first_unhealthy.filter(|first| {
                members.set.spec.is_ordered() && is_down(pod) && first.meta.uid != pod.meta.uid
            });
            match blocker {
                _ if pod.meta.deleting => self.wait_for(pod),
                Some(first) => self.wait_for(first),
                None => self.decision.writes.push(member_pod::delete(members, pod)),
            }
            if members.set.spec.is_ordered() {
                return Break(());
            }
        }
        Continue(())
    }

    /// One old pod goes, once all those above it are new and available.
    fn roll(&mut self) {
        let (members, spec) = (self.members, &self.members.set.spec);
        let wanted = spec.ordinals();
        let first = wanted.start.saturating_add(spec.partition().unwrap_or(0)).min(wanted.end);
        let mut pods = members.pods.range(first..wanted.end).rev().map(|(_, pod)| *pod);
        if *spec.strategy() == "OnDelete" {
            let old = pods.map(|pod| u32::from(!members.is_updated(pod))).sum();
            if old > 0 {
                self.wait(Waiting::ManualDeletion(old));
            }
        } else if let Some(pod) =
            pods.find(|pod| !members.is_updated(pod) || !members.is_healthy(pod))
        {
            let deletion = (!members.is_updated(pod) && !pod.meta.deleting)
                .then(|| member_pod::replace(members, pod));
            self.decision.writes.extend(deletion);
            self.decision.waiting = Some(Waiting::Turn(pod.meta.key.name.clone()));
        }
    }

    fn wait_for(&mut self, pod: &Pod) {
        self.wait(Waiting::Turn(pod.meta.key.name.clone()));
    }

    fn wait(&mut self, waiting: Waiting) {
        self.decision.waiting.get_or_insert(waiting);
    }
}
