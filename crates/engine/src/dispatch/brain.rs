//! A controller with its memories, behind an interface that is the same for every kind.

use std::any::Any;
use std::collections::HashMap;

use rollcall_objects::{FieldManager, Key, Kind, ObjectMeta, Time, View};

use super::rivalry::Rivalry;
use super::{Agenda, Subject};
use crate::contract::{Handlers, Memories};
use crate::state::{AnyChange, SourceId};
use crate::{Cluster, Context, Controller, Decision, Notice, Wake, Write};

/// The deletion of an object that cannot be read wakes nobody, so its owner looks again this often.
const UNREADABLE_SECONDS: u32 = 5;

pub(crate) trait AnyBrain: Send {
    /// Folds a change into the memories, and wakes the subjects that it concerns.
    fn notice(&mut self, change: &AnyChange, cluster: &Cluster, agenda: &mut Agenda, now: Time);

    /// Takes note that another program has made an object, which may be a subject's.
    fn notice_creation(
        &mut self,
        made: &ObjectMeta,
        by: &FieldManager,
        cluster: &Cluster,
        agenda: &mut Agenda,
        now: Time,
    );

    /// Decides about a subject, unless it is gone.
    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)>;

    /// Why the last decision about a subject was to wait.
    fn wait(&self, kind: Kind, key: &Key) -> Option<&dyn Any>;

    fn controller(&mut self) -> &mut dyn Any;

    fn queue(&self) -> &'static str;

    /// Takes note that one of its writes has succeeded.
    fn notice_success(&mut self, write: &Write, agenda: &mut Agenda);

    /// Whether a subject is left to kube-controller-manager.
    fn is_left_to_stock(&self, key: &Key) -> bool;

    /// How many subjects are left to kube-controller-manager.
    fn contested(&self, cluster: &Cluster) -> usize;
}

pub(crate) struct Brain<C: Controller> {
    controller: C,
    handlers: Handlers<C>,
    memories: Memories<C>,
    waits: HashMap<Key, C::Wait>,
    /// None if it yields to nobody.
    rivalry: Option<Rivalry>,
}

impl<C: Controller> Brain<C> {
    pub(crate) fn new(controller: C, handlers: Handlers<C>, yields_to_stock: bool) -> Self {
        let rivalry = yields_to_stock.then(|| Rivalry::new(controller.subjects().kind));
        Self { controller, handlers, memories: HashMap::new(), waits: HashMap::new(), rivalry }
    }

    fn notice_subject(
        &mut self,
        old: Option<&C::Subject>,
        new: Option<&C::Subject>,
        agenda: &mut Agenda,
        now: Time,
    ) {
        if let (Some(old), Some(new), Some(rivalry)) = (old, new, &mut self.rivalry) {
            rivalry.notice_status(&new.meta().key, [old, new].map(View::stock_wrote_status), now);
        }
        match [old, new].map(|it| it.filter(|it| self.controller.concerns(it)).map(View::meta)) {
            [old, Some(new)] => {
                // An edit may be the very remedy for a refusal.
                if old.is_some_and(|old| old.generation != new.generation)
                    && let Some(ledger) = agenda.ledgers.get_mut(&new.key)
                {
                    ledger.refusals.end_backoff(|_| true);
                }
                agenda.wake(&new.key);
            }
            // One more decision drops what the engine holds for it.
            [Some(old), None] if new.is_some() => agenda.wake(&old.key),
            [_, None] => {}
        }
        if let (Some(gone), None) = (old.map(View::meta), new) {
            self.memories.remove(&gone.key);
            self.waits.remove(&gone.key);
            self.rivalry.iter_mut().for_each(|rivalry| rivalry.forget(&gone.key));
            agenda.forget(&gone.key);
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
            self.notice_subject(change.old.as_deref(), change.new.as_deref(), agenda, now);
        }
        for handler in self.handlers.get(&change.source).into_iter().flatten() {
            let (controller, memories) = (&mut self.controller, &mut self.memories);
            let subjects = cluster.objects(source);
            handler(change, &mut Wake { cluster, now, controller, subjects, memories, agenda });
        }
    }

    fn notice_creation(
        &mut self,
        made: &ObjectMeta,
        by: &FieldManager,
        cluster: &Cluster,
        agenda: &mut Agenda,
        now: Time,
    ) {
        if let Some(rivalry) = &mut self.rivalry
            && let Some(subject) = cluster.objects(self.controller.subjects()).controller_of(made)
        {
            rivalry.notice_creation(&subject.meta().key, by, now);
            agenda.wake(&subject.meta().key);
        }
    }

    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)> {
        let (source, now) = (self.controller.subjects(), context.now);
        let subject = context.cluster.objects(source).get(key)?;
        let mut decision = match context.cluster.unreadable_dependent(subject.meta()) {
            // The controller would take it for absent, and make another.
            Some((kind, dependent)) => {
                let message =
                    format!("Left as it is, since its {kind} {} cannot be read", dependent.name);
                let warning = Some(Notice::warning("Unreadable", message));
                Decision { warning, ..Decision::revisit_at(now.plus_seconds(UNREADABLE_SECONDS)) }
            }
            None => {
                let memory = self.memories.entry(key.clone()).or_default();
                self.controller.decide(subject, memory, context)
            }
        };
        if let Some(rivalry) = &mut self.rivalry {
            decision = rivalry.filter(key, decision, now);
        }
        let Decision { writes, status, scales_to_read, waiting, revisit, warning } = decision;
        let is_waiting = waiting.as_ref().map(|_| ());
        self.set_wait(key, waiting);
        let erased =
            Decision { writes, status, scales_to_read, waiting: is_waiting, revisit, warning };
        Some((Subject::new(source.kind, subject.meta()), erased))
    }

    fn wait(&self, kind: Kind, key: &Key) -> Option<&dyn Any> {
        let wait = self.waits.get(key).filter(|_| self.controller.subjects().kind == kind)?;
        Some(wait)
    }

    fn controller(&mut self) -> &mut dyn Any {
        &mut self.controller
    }

    fn queue(&self) -> &'static str {
        self.controller.queue()
    }

    fn notice_success(&mut self, write: &Write, agenda: &mut Agenda) {
        self.rivalry.iter_mut().for_each(|rivalry| rivalry.notice_success(write, agenda));
    }

    fn is_left_to_stock(&self, key: &Key) -> bool {
        self.rivalry.as_ref().is_some_and(|rivalry| rivalry.leaves(key))
    }

    fn contested(&self, cluster: &Cluster) -> usize {
        if !self.rivalry.as_ref().is_some_and(Rivalry::is_standing_back) {
            return 0;
        }
        let subjects = cluster.objects(self.controller.subjects());
        subjects.iter().filter(|subject| self.is_left_to_stock(&subject.meta().key)).count()
    }
}
