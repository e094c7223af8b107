//! Keeps a number of interchangeable pods, for ReplicaSets and ReplicationControllers alike.

mod pod_counts;
mod pods_to_delete;

use std::cmp::Ordering;

use rollcall_engine::{Change, Context, Controller, Setup, Verb, Wake, Write};
use rollcall_objects::apps::{ReplicaSet, ReplicaSetStatus};
use rollcall_objects::pod::{PODS, Pod, PodTemplate};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Condition, ConditionStatus, Kind, Source, Text, Time};

use self::pod_counts::PodCounts;
use self::pods_to_delete::Ranking;
use crate::Waiting;
use crate::common::pods::{LARGEST_DELETION_BATCH, PodBuilder};
use crate::common::{ControllerRefManager, FailureBackoff, Owner, OwnerChanges, pods};
use crate::invalid::Invalid;
use crate::waiting::Decision;

/// The condition that says why pods cannot be created or deleted.
pub(crate) const REPLICA_FAILURE: &str = "ReplicaFailure";

pub(crate) struct ReplicaSetController {
    pub(crate) name: &'static str,
    pub(crate) source: Source<ReplicaSet>,
    /// See [`crate::Settings::mimics_stock`].
    pub(crate) mimics_stock: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pod_refs: ControllerRefManager,
    counts: Option<PodCounts>,
    /// Only while it is shrinking, or may go on to in a rollout.
    ranking: Option<Ranking>,
    backoff: FailureBackoff,
    /// The template that `backoff` is about.
    template: Option<PodTemplate>,
}

/// What to do about the number of pods.
#[derive(Default)]
struct Resize<'a> {
    writes: Vec<Write>,
    /// The condition's reason, and the server's objection.
    refusal: Option<(&'static str, &'a StatusError)>,
    held_until: Option<Time>,
}

impl Controller for ReplicaSetController {
    type Subject = ReplicaSet;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        self.name
    }

    fn queue(&self) -> &'static str {
        if self.source.kind == Kind::REPLICA_SET { "replicaset" } else { "replicationmanager" }
    }

    fn subjects(&self) -> Source<ReplicaSet> {
        self.source
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(PODS, pod_changed);
        setup.write(self.source.kind, &[Verb::PatchStatus]);
        pods::set_up(setup, self.source.kind);
    }

    fn decide(&mut self, set: &ReplicaSet, memory: &mut Memory, context: &Context<'_>) -> Decision {
        if let Err(invalid) = Invalid::check_selector(&set.spec.selector, &set.spec.template) {
            return invalid.into_decision();
        }
        let owner = Owner { kind: self.source.kind, meta: &set.meta, selector: &set.spec.selector };
        if memory
            .template
            .replace(set.spec.template.clone())
            .is_some_and(|old| old != set.spec.template)
        {
            memory.backoff = FailureBackoff::default();
        }
        let counts = PodCounts::refresh(&mut memory.counts, set, context);

        let OwnerChanges { adoptions, releases } =
            memory.pod_refs.claim_objects(owner, context.cluster, PODS, Pod::is_active);
        let (related, surplus) = (self.related(set, context), counts.active() > set.spec.replicas);
        let is_rolling = related.iter().filter(|other| other.spec.replicas > 0).count() > 1;
        memory.ranking.take_if(|_| !surplus && !is_rolling);
        // To stock, one ready pod is as good as another.
        let min_ready_seconds = if self.mimics_stock { 0 } else { set.spec.min_ready_seconds };
        let ranking = (surplus || memory.ranking.is_some())
            .then(|| Ranking::refresh(&mut memory.ranking, owner, min_ready_seconds, context));
        let doomed = |count| {
            let related: Vec<_> = related.iter().map(|set| &set.meta).collect();
            ranking.map(|it| it.pods_to_delete(count, &related, context)).unwrap_or_default()
        };
        let mut resize = if adoptions.is_empty() && !set.meta.deleting {
            Resize::of(set, owner, counts.active(), &memory.backoff, doomed, context)
        } else {
            Resize { writes: adoptions, ..Resize::default() }
        };
        resize.writes.extend(releases);

        let mut status = status(set, counts, resize.refusal, context.now);
        if owner.kind == Kind::REPLICA_SET {
            let count = counts.terminating();
            status = pods::with_terminating(status, &set.status, count, |it| {
                &mut it.terminating_replicas
            });
        }
        Decision {
            status: Write::status(owner.kind, &set.meta, &set.status, &status)
                .map(|write| write.routine_if(is_routine(set, &status))),
            waiting: resize.waiting(status.available_replicas, set.spec.replicas),
            revisit: counts.next_available().into_iter().chain(resize.held_until).min(),
            warning: resize.held_until.and_then(|_| memory.backoff.warning(context.now)),
            writes: resize.writes,
            ..Decision::default()
        }
    }
}

impl ReplicaSetController {
    /// All the sets of its Deployment, if it has one.
    fn related<'a>(&self, set: &ReplicaSet, context: &Context<'a>) -> Vec<&'a ReplicaSet> {
        let (sets, parent) = (context.cluster.objects(self.source), set.meta.controller());
        parent.into_iter().flat_map(|it| sets.owned_by(&it.uid)).map(|set| &**set).collect()
    }
}

impl<'a> Resize<'a> {
    /// `doomed` gives so many pods to delete.
    fn of(
        set: &ReplicaSet,
        owner: Owner<'_>,
        active: u32,
        backoff: &FailureBackoff,
        doomed: impl FnOnce(usize) -> Vec<&'a Pod>,
        context: &'a Context<'_>,
    ) -> Self {
        let difference = active.abs_diff(set.spec.replicas) as usize;
        match (active.cmp(&set.spec.replicas), backoff.holds_until(context.now)) {
            (Ordering::Equal, _) => Resize::default(),
            (Ordering::Less, held_until) => {
                let difference = difference.saturating_sub(backoff.held(context.now) as usize);
                let builder =
                    PodBuilder::new(owner, &set.spec.template, set.spec.template.labels());
                let refusal =
                    context.creation_refusal(Kind::POD).filter(|it| !it.is_namespace_terminating());
                Resize {
                    writes: vec![
                        builder.create(Text::default());
                        difference.min(context.slow_start_batch_size())
                    ],
                    refusal: refusal.map(|failure| ("FailedCreate", failure)),
                    held_until,
                }
            }
            (Ordering::Greater, _) => {
                let doomed = doomed(difference.min(LARGEST_DELETION_BATCH));
                Resize {
                    writes: doomed.into_iter().map(|pod| pods::delete(&pod.meta)).collect(),
                    refusal: context
                        .deletion_refusal(Kind::POD)
                        .map(|failure| ("FailedDelete", failure)),
                    held_until: None,
                }
            }
        }
    }

    fn waiting(&self, available: u32, wanted: u32) -> Option<Waiting> {
        if let Some((_, failure)) = self.refusal {
            Some(Waiting::Refused(failure.clone()))
        } else if let Some(until) = self.held_until {
            Some(Waiting::BackingOff(until))
        } else if !self.writes.is_empty() {
            Some(Waiting::Writing)
        } else {
            (available < wanted).then_some(Waiting::Availability { available, wanted })
        }
    }
}

fn status(
    set: &ReplicaSet,
    counts: &PodCounts,
    refusal: Option<(&str, &StatusError)>,
    now: Time,
) -> ReplicaSetStatus {
    let mut conditions = set.status.conditions.clone();
    match refusal {
        Some((reason, failure)) => conditions.set(Condition::new(
            REPLICA_FAILURE,
            ConditionStatus::True,
            reason,
            &failure.message,
            now,
        )),
        None => conditions.remove(REPLICA_FAILURE),
    }
    ReplicaSetStatus {
        observed_generation: set.meta.generation,
        terminating_replicas: set.status.terminating_replicas,
        conditions,
        ..counts.counts()
    }
}

/// A change in the pods that serve, or in a condition, is news. So is an edit, unless a Deployment made it.
fn is_routine(set: &ReplicaSet, status: &ReplicaSetStatus) -> bool {
    let stored = &set.status;
    [status.ready_replicas, status.available_replicas]
        == [stored.ready_replicas, stored.available_replicas]
        && status.conditions.agree_with(&stored.conditions)
        && (status.observed_generation == stored.observed_generation
            || set.meta.controller().is_some())
}

fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, ReplicaSetController>) {
    ControllerRefManager::route(
        change,
        wake,
        |set| &set.spec.selector,
        |memory| &mut memory.pod_refs,
    );
    let now = wake.now;
    if let Some(old) = &change.old
        && let Some((set, Memory { counts: Some(counts), backoff, ranking, .. })) =
            wake.controller_of(&old.meta)
    {
        // A pod that goes while there are too many is not replaced, so it cannot be part of a loop.
        if counts.active() <= set.spec.replicas {
            backoff.observe(change, &set.spec.selector, now);
        }
        counts.remove(old);
        ranking.iter_mut().for_each(|ranking| ranking.touch(&old.meta.key));
    }
    if let Some(new) = &change.new
        && let Some((set, memory)) = wake.controller_of(&new.meta)
    {
        if change.old.is_none() {
            memory.backoff.observe(change, &set.spec.selector, now);
        }
        if let Some(counts) = &mut memory.counts {
            counts.add(new);
        }
        memory.ranking.iter_mut().for_each(|ranking| ranking.touch(&new.meta.key));
    }
}
