//! A controller with its memories, behind an interface that is the same for every controller.

use std::any::Any;
use std::collections::HashMap;

use rollcall_objects::codec::Decoder;
use rollcall_objects::{Key, Kind, Time, View};

use super::Subject;
use crate::cache::{AnyChange, Cluster, SourceId};
use crate::controller::{Context, Controller, Gate, Handlers, Memories, Wake};
use crate::decision::{Decision, Event, Write};
use crate::workqueue::{USUAL_ROOM, WorkQueue};

/// The deletion of an object that cannot be read wakes nobody, so its owner looks again this often.
const UNREADABLE_SECONDS: u32 = 5;

pub(crate) trait ErasedController: Any + Send {
    /// Folds a change into the memories, and wakes the subjects that it concerns. It is heard of
    /// as a change to `heard_as`.
    fn handle_change(
        &mut self,
        heard_as: SourceId,
        change: &AnyChange,
        cluster: &Cluster,
        queue: &mut WorkQueue,
        now: Time,
    );

    /// Tells the gate who has made an object, if that is a subject's.
    fn handle_creation(
        &mut self,
        object: &Decoder<'_>,
        cluster: &Cluster,
        queue: &mut WorkQueue,
    ) -> Result<(), serde_json::Error>;

    /// Tells the gate that a write has succeeded.
    fn handle_success(&mut self, write: &Write, queue: &mut WorkQueue);

    /// Decides about a subject, unless it is gone.
    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)>;

    fn queue_name(&self) -> &'static str;

    /// Whether the gate is closed to a subject.
    fn is_gated(&self, key: &Key) -> bool;

    fn count_gated(&self, cluster: &Cluster) -> usize;

    /// Drops the handlers of a kind, and says whether the controller still has subjects.
    fn remove_kind(&mut self, kind: Kind) -> bool;
}

pub(crate) struct Typed<C: Controller> {
    pub(crate) controller: C,
    pub(crate) handlers: Handlers<C>,
    pub(crate) waits: HashMap<Key, C::Wait>,
    memories: Memories<C>,
    gate: Option<Box<dyn Gate<C::Subject>>>,
}

impl<C: Controller> Typed<C> {
    pub(crate) fn new(controller: C, gate: Option<Box<dyn Gate<C::Subject>>>) -> Self {
        let (handlers, waits, memories) = Default::default();
        Self { controller, handlers, waits, memories, gate }
    }

    fn handle_subject(
        &mut self,
        old: Option<&C::Subject>,
        new: Option<&C::Subject>,
        queue: &mut WorkQueue,
    ) {
        if let Some((old, new)) = old.zip(new)
            && self.controller.outdates_decision(old, new)
            && let Some(write_state) = queue.write_states.get_mut(&new.meta().key)
        {
            write_state.is_void = true;
        }
        match [old, new].map(|it| it.filter(|it| self.controller.concerns(it)).map(View::meta)) {
            [old, Some(new)] => {
                // An edit may be the very remedy for a refusal.
                if old.is_some_and(|old| old.generation != new.generation)
                    && let Some(write_state) = queue.write_states.get_mut(&new.key)
                {
                    write_state.failures.end_backoff(|_| true);
                }
                queue.wake(&new.key);
            }
            // One more decision drops what the engine holds for it.
            [Some(old), None] if new.is_some() => queue.wake(&old.key),
            [_, None] => {}
        }
        if let (Some(gone), None) = (old.map(View::meta), new) {
            self.memories.remove(&gone.key);
            self.memories.shrink_to(USUAL_ROOM + 4 * self.memories.len());
            self.waits.remove(&gone.key);
            queue.forget(&gone.key);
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

impl<C: Controller> ErasedController for Typed<C> {
    fn handle_change(
        &mut self,
        heard_as: SourceId,
        change: &AnyChange,
        cluster: &Cluster,
        queue: &mut WorkQueue,
        now: Time,
    ) {
        let source = self.controller.subjects();
        if heard_as == SourceId::of(source)
            && let Some(change) = change.downcast::<C::Subject>()
        {
            self.gate.iter_mut().for_each(|gate| gate.subject_changed(change, now));
            self.handle_subject(change.old.as_deref(), change.new.as_deref(), queue);
        }
        for handler in self.handlers.get(&heard_as).into_iter().flatten() {
            let (controller, memories) = (&mut self.controller, &mut self.memories);
            let subjects = cluster.objects(source);
            handler(change, &mut Wake { cluster, now, controller, subjects, memories, queue });
        }
    }

    fn handle_creation(
        &mut self,
        object: &Decoder<'_>,
        cluster: &Cluster,
        queue: &mut WorkQueue,
    ) -> Result<(), serde_json::Error> {
        if let Some(gate) = &mut self.gate
            && let Some(subject) =
                cluster.objects(self.controller.subjects()).controller_of(&object.meta()?)
            && let Some(creator) = object.encoded.creator()?
            && gate.dependent_created(&subject.meta().key, &creator, queue.now)
        {
            queue.wake(&subject.meta().key);
        }
        Ok(())
    }

    fn handle_success(&mut self, write: &Write, queue: &mut WorkQueue) {
        let woken = self.gate.iter_mut().flat_map(|gate| gate.write_succeeded(write));
        woken.for_each(|key| queue.wake(&key));
    }

    fn decide(&mut self, key: &Key, context: &Context<'_>) -> Option<(Subject, Decision<()>)> {
        let (source, now) = (self.controller.subjects(), context.now);
        let subject = context.cluster.objects(source).get(key)?;
        let decision = match context.cluster.unreadable_dependent(subject.meta()) {
            // The controller would take it for absent, and make another.
            Some((kind, dependent)) => {
                let message =
                    format!("Left as it is, since its {kind} {} cannot be read", dependent.name);
                let warning = Some(Event::warning("Unreadable", message));
                Decision { warning, ..Decision::revisit_at(now.plus_seconds(UNREADABLE_SECONDS)) }
            }
            None => {
                let memory = self.memories.entry(key.clone()).or_default();
                self.controller.decide(subject, memory, context)
            }
        };
        let Decision { writes, status, scales_to_read, waiting, revisit, warning, others } =
            decision;
        let is_waiting = waiting.as_ref().map(|_| ());
        let mut erased = Decision {
            writes,
            status,
            scales_to_read,
            waiting: is_waiting,
            revisit,
            warning,
            others,
        };
        if let Some(gate) = &mut self.gate {
            erased = gate.filter(key, erased, now);
        }
        self.set_wait(key, erased.waiting.and(waiting));
        Some((Subject::new(source.kind, subject.meta()), erased))
    }

    fn queue_name(&self) -> &'static str {
        self.controller.queue()
    }

    fn is_gated(&self, key: &Key) -> bool {
        self.gate.as_ref().is_some_and(|gate| gate.is_closed(key))
    }

    fn count_gated(&self, cluster: &Cluster) -> usize {
        let subjects = cluster.objects(self.controller.subjects());
        let count = |_| subjects.iter().filter(|it| self.is_gated(&it.meta().key)).count();
        self.gate.as_ref().map_or(0, count)
    }

    fn remove_kind(&mut self, kind: Kind) -> bool {
        self.handlers.retain(|source, _| source.0 != kind);
        self.controller.subjects().kind != kind
    }
}
