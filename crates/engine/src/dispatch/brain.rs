//! A controller with its memories, behind an interface that is the same for every kind.

use std::any::Any;
use std::collections::HashMap;

use rollcall_objects::{Key, Kind, Time, View};

use super::{Agenda, Subject};
use crate::contract::{Handlers, Memories};
use crate::state::{AnyChange, SourceId};
use crate::{Cluster, Context, Controller, Decision, Notice, Wake};

/// How long an object is left alone after kube-controller-manager has written its status.
const YIELD_SECONDS: u32 = 60;
/// An older write is not news: a client has put back a record that it had kept.
const RECENT_SECONDS: u32 = 600;

pub(crate) trait AnyBrain: Send {
    /// Folds a change into the memories, and wakes the subjects that it concerns.
    fn notice(&mut self, change: &AnyChange, cluster: &Cluster, agenda: &mut Agenda, now: Time);

    /// Decides about a subject, unless it is gone.
    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)>;

    /// Why the last decision about a subject was to wait.
    fn wait(&self, kind: Kind, key: &Key) -> Option<&dyn Any>;

    fn controller(&mut self) -> &mut dyn Any;

    /// Whether a subject is left to kube-controller-manager.
    fn is_contested(&self, key: &Key, now: Time) -> bool;

    /// How many subjects are left to kube-controller-manager.
    fn contested(&self) -> usize;
}

pub(crate) struct Brain<C: Controller> {
    controller: C,
    handlers: Handlers<C>,
    memories: Memories<C>,
    waits: HashMap<Key, C::Wait>,
    /// Until when each subject that kube-controller-manager is also running is left alone.
    contested: HashMap<Key, Time>,
    /// Its last status write, where the server has dropped the record. A user who replaces an
    /// object with a saved copy brings that record back.
    dropped_records: HashMap<Key, Time>,
}

impl<C: Controller> Brain<C> {
    pub(crate) fn new(controller: C, handlers: Handlers<C>) -> Self {
        Self {
            controller,
            handlers,
            memories: HashMap::new(),
            waits: HashMap::new(),
            contested: HashMap::new(),
            dropped_records: HashMap::new(),
        }
    }

    /// Leaves a subject alone if this change shows a new status write by kube-controller-manager.
    fn notice_rival(&mut self, old: &C::Subject, new: &C::Subject, now: Time) {
        let (key, latest) = (&new.meta().key, new.stock_wrote_status());
        let known = old.stock_wrote_status().max(self.dropped_records.remove(key));
        if let Some(known) = known.filter(|_| latest < known) {
            self.dropped_records.insert(key.clone(), known);
        }
        if latest > known && latest.is_some_and(|time| now < time.plus_seconds(RECENT_SECONDS)) {
            self.contested.insert(key.clone(), now.plus_seconds(YIELD_SECONDS));
        }
    }

    fn notice_subject(
        &mut self,
        old: Option<&C::Subject>,
        new: Option<&C::Subject>,
        agenda: &mut Agenda,
    ) {
        match (old.map(View::meta), new.map(View::meta)) {
            (old, Some(new)) => {
                // An edit may be the very remedy for a refusal.
                if old.is_some_and(|old| old.generation != new.generation)
                    && let Some(ledger) = agenda.ledgers.get_mut(&new.key)
                {
                    ledger.end_backoff(|_| true);
                }
                agenda.wake(&new.key);
            }
            (Some(gone), None) => {
                self.memories.remove(&gone.key);
                self.waits.remove(&gone.key);
                self.contested.remove(&gone.key);
                self.dropped_records.remove(&gone.key);
                agenda.forget(&gone.key);
            }
            (None, None) => {}
        }
    }

    fn set_wait(&mut self, key: &Key, wait: Option<C::Wait>) {
        let Some(wait) = wait else {
            self.waits.remove(key);
            return;
        };
        if self.waits.get(key) != Some(&wait) {
            tracing::debug!("{} {key}: {wait}", self.controller.subjects().kind);
            self.waits.insert(key.clone(), wait);
        }
    }
}

impl<C: Controller> AnyBrain for Brain<C> {
    fn notice(&mut self, change: &AnyChange, cluster: &Cluster, agenda: &mut Agenda, now: Time) {
        let source = self.controller.subjects();
        if change.source == SourceId::of(source)
            && let Some(change) = change.downcast::<C::Subject>()
        {
            if let (Some(old), Some(new)) = (&change.old, &change.new) {
                self.notice_rival(old, new, now);
            }
            self.notice_subject(change.old.as_deref(), change.new.as_deref(), agenda);
        }
        for handler in self.handlers.get(&change.source).into_iter().flatten() {
            let (controller, memories) = (&mut self.controller, &mut self.memories);
            let subjects = cluster.objects(source);
            handler(change, &mut Wake { cluster, now, controller, subjects, memories, agenda });
        }
    }

    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)> {
        let source = self.controller.subjects();
        let subject = context.cluster.objects(source).get(key)?;
        if let Some(&until) = self.contested.get(key).filter(|until| **until > context.now) {
            let kind = source.kind;
            let message = format!(
                "kube-controller-manager is also running this {kind}, so rollcall leaves it alone; turn the {} controller off in one of the two",
                kind.name().to_lowercase()
            );
            let warning = Some(Notice::warning("CompetingManager", message));
            return Some((
                Subject::new(kind, subject.meta()),
                Decision { warning, ..Decision::revisit_at(until) },
            ));
        }
        if self.contested.remove(key).is_some() {
            tracing::info!(
                "{} {key}: running it again, as no other manager has written",
                source.kind
            );
        }
        let memory = self.memories.entry(key.clone()).or_default();
        let Decision { writes, status, waiting, revisit, warning } =
            self.controller.decide(subject, memory, context);
        let erased =
            Decision { writes, status, waiting: waiting.as_ref().map(|_| ()), revisit, warning };
        self.set_wait(key, waiting);
        Some((Subject::new(source.kind, subject.meta()), erased))
    }

    fn wait(&self, kind: Kind, key: &Key) -> Option<&dyn Any> {
        let wait = self.waits.get(key).filter(|_| self.controller.subjects().kind == kind)?;
        Some(wait)
    }

    fn controller(&mut self) -> &mut dyn Any {
        &mut self.controller
    }

    fn is_contested(&self, key: &Key, now: Time) -> bool {
        self.contested.get(key).is_some_and(|until| *until > now)
    }

    fn contested(&self) -> usize {
        self.contested.len()
    }
}
