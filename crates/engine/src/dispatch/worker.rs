//! Runs one controller: makes its decisions, and sees their writes through.

use std::any::Any;
use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::names::NAME_ALPHABET;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, OwnerReference, Request, Text, Time};

use super::debounce::StatusDebounce;
use super::erased::ErasedController;
use super::flight::{Attempt, ExpectedState, Next, Outcome, Reply, Task};
use super::outbox::{Outbox, Turn};
use super::{EventRecorder, Flight, Subject, Typed};
use crate::cache::{AnyChange, Cluster, SourceId};
use crate::controller::{Context, Controller};
use crate::decision::{Event, Operation, Purpose};
use crate::workqueue::{QueueMetrics, Timings, WorkQueue, WriteState};

/// With its suffix a generated name is at most 63 characters, and so a valid host name.
const LONGEST_PREFIX: usize = 58;
const SUFFIX_LENGTH: usize = 5;
/// A status that fails less often than this in a row is not worth an event.
const STATUS_FAILURES_TO_REPORT: u32 = 3;

pub(crate) struct Worker {
    name: &'static str,
    pub(crate) controller: Box<dyn ErasedController>,
    /// The kinds that its decisions read.
    pub(crate) kinds: BTreeSet<Kind>,
    pub(crate) queue: WorkQueue,
    outbox: Outbox,
    debounce: StatusDebounce,
    retries: u64,
    work_durations: Timings,
    names: Rng,
}

impl Worker {
    pub(crate) fn new(
        name: &'static str,
        controller: Box<dyn ErasedController>,
        names: Rng,
    ) -> Self {
        let (kinds, queue, outbox, debounce, retries, work_durations) = Default::default();
        Self { name, controller, kinds, queue, outbox, debounce, retries, work_durations, names }
    }

    pub(crate) fn handle_change(
        &mut self,
        heard_as: SourceId,
        change: &AnyChange,
        cluster: &Cluster,
        now: Time,
    ) {
        self.queue.now = now;
        self.controller.handle_change(heard_as, change, cluster, &mut self.queue, now);
    }

    pub(crate) fn typed<C: Controller>(&self) -> Option<&Typed<C>> {
        (&*self.controller as &dyn Any).downcast_ref()
    }

    pub(crate) fn metrics(&self, cluster: &Cluster, now: Time) -> QueueMetrics {
        let busy = self.queue.write_states.values().filter(|write_state| write_state.unsettled > 0);
        let ages = busy.map(|write_state| now.since(write_state.decided));
        QueueMetrics {
            queue: self.controller.queue_name(),
            depth: (self.queue.depth() + self.outbox.depth()) as u64,
            adds: self.queue.adds,
            retries: self.retries,
            contested: self.controller.count_gated(cluster) as u64,
            queue_durations: self.queue.queue_durations,
            work_durations: self.work_durations,
            unfinished_work: ages.clone().sum(),
            longest_running: ages.max().unwrap_or_default(),
        }
    }

    /// Whether a request that got no definite answer may yet take effect.
    pub(crate) fn has_writes_in_doubt(&self) -> bool {
        let mut flights = self.outbox.flights();
        flights.any(|flight| flight.setbacks > 0 || matches!(flight.task, Task::ReadBack(..)))
            || self.queue.write_states.values().any(WriteState::is_troubled)
    }

    /// Whether the server may still be working on such a request.
    pub(crate) fn has_writes_adrift(&self) -> bool {
        self.outbox.flights().any(Flight::is_adrift)
            || self.queue.write_states.values().any(WriteState::has_writes_adrift)
    }

    /// Calls off the unsent writes of every decision, if decisions read this kind.
    pub(crate) fn distrust(&mut self, kind: Kind, cluster: &Cluster) {
        if self.kinds.contains(&kind) || self.kinds.contains(&Kind::ANY) {
            // A restore may bring a deleted subject back, but not what was under way for it.
            self.outbox.retain(|subject| subject.exists(cluster));
            self.queue.write_states.values_mut().for_each(|write_state| write_state.is_void = true);
        }
    }

    /// The clock has been set back.
    pub(crate) fn end_every_wait(&mut self, now: Time) {
        self.queue.now = now;
        self.outbox.advance(Time::from_unix_ms(i64::MAX));
        self.queue.end_every_wait();
    }

    /// Comes to rest if only a change or a reply can give it something to do, and says whether it has.
    pub(crate) fn try_to_rest(&mut self) -> bool {
        let is_idle =
            self.queue.depth() == 0 && self.queue.next_timer().is_none() && self.outbox.is_empty();
        if is_idle {
            self.queue.shrink();
            self.outbox.shrink();
        }
        is_idle
    }

    /// Decides about every subject that is due.
    pub(crate) fn advance(&mut self, cluster: &Cluster, recorder: &mut EventRecorder, now: Time) {
        self.queue.now = now;
        self.outbox.advance(now);
        self.queue.fire_timers(now);
        if self.queue.depth() > 0 && cluster.has_listed(&self.kinds) {
            while let Some(key) = self.queue.pop() {
                self.decide(key, false, cluster, recorder, now);
            }
        }
    }

    /// If it `has_the_turn`, the subject has just given up a status that was about to go.
    fn decide(
        &mut self,
        key: Key,
        has_the_turn: bool,
        cluster: &Cluster,
        recorder: &mut EventRecorder,
        now: Time,
    ) {
        let mut write_state = self.queue.write_states.remove(&key).unwrap_or_default();
        write_state.end_batch(now);
        let context = Context { cluster, now, write_state: &write_state };
        let Some((subject, mut decision)) = self.controller.decide(&key, &context) else {
            return;
        };
        let scales = decision.scales_to_read.clone();
        std::mem::take(&mut decision.others).iter().for_each(|other| self.queue.wake(other));
        let held_until = self.debounce.held_until(&key, now).filter(|_| !has_the_turn);
        let admitted = write_state.admit(decision, held_until, cluster, now);
        if admitted.has_status {
            self.debounce.note_write(&key, now);
        }
        if let Some(warning) = admitted.new_warning {
            tracing::warn!("{} {key}: {}", subject.kind, warning.message);
            recorder.record(self.name, &subject, warning, None, now);
        }
        write_state.unsettled = admitted.writes.len() + scales.len();
        if write_state.unsettled == 0 {
            self.work_durations.observe(Duration::ZERO);
        }
        let attempts = admitted.writes.into_iter().map(|write| Attempt {
            seen: cluster.version(write.kind, &write.key),
            expected_states: write
                .live_reads
                .iter()
                .rev()
                .map(|it| ExpectedState::of(it, cluster))
                .collect(),
            is_in_doubt: false,
            is_adrift: false,
            // A resend would rest on an old read; and a write that keeps failing gets one try.
            may_resend: write.live_reads.is_empty() && write_state.failures.in_a_row(&write) == 0,
            write,
        });
        self.outbox.add(&subject, attempts.collect(), has_the_turn);
        for OwnerReference { api_version, kind, name, uid, .. } in scales {
            let action = Action::GetScale { api_version, kind };
            let request = Request { kind: Kind::ANY, key: key.sibling(name), action };
            let flight = Flight::new(subject.clone(), Task::Scale(uid), request);
            self.outbox.follow_up(flight, Duration::ZERO, now);
        }
        self.queue.set_timer(&key, admitted.revisit);
        if !write_state.is_blank() {
            self.queue.write_states.insert(key, write_state);
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.queue.next_timer().into_iter().chain(self.outbox.next_deadline()).min()
    }

    pub(crate) fn poll(
        &mut self,
        cluster: &Cluster,
        recorder: &mut EventRecorder,
        now: Time,
    ) -> Option<Flight> {
        self.queue.now = now;
        loop {
            let mut flight = self.next_flight(cluster, recorder, now)?;
            let write_state = self.queue.write_states.get(&flight.subject.key);
            // A write must not wait long after its live read, which has already waited its turn.
            let has_live_read =
                matches!(&flight.task, Task::Write(it) if !it.write.live_reads.is_empty());
            flight.is_troubled = !has_live_read && write_state.is_some_and(WriteState::is_troubled);
            let admitted = if flight.is_troubled {
                self.outbox.slow_requests.admit(flight)
            } else {
                Some(flight)
            };
            if let Some(mut flight) = admitted {
                flight.began = Some(flight.began.map_or(now, |began| began.min(now)));
                if matches!(flight.task, Task::Write(_)) {
                    self.write_state(&flight.subject).first_sent.get_or_insert(now);
                }
                return Some(flight);
            }
        }
    }

    fn next_flight(
        &mut self,
        cluster: &Cluster,
        recorder: &mut EventRecorder,
        now: Time,
    ) -> Option<Flight> {
        while let Some(flight) = self.outbox.next_follow_up() {
            let write_state = self.queue.write_states.get(&flight.subject.key);
            let stands = stands(&flight.subject, &*self.controller, write_state, cluster);
            let is_called_off = match &flight.task {
                // It was only parked. One that tries a doubtful name again must settle that.
                Task::Write(attempt) if flight.began.is_none() && !attempt.is_in_doubt => {
                    !stands || write_state.is_some_and(|write_state| write_state.has_expired(now))
                }
                // It was only throttled. Its live reads must be made anew.
                Task::Write(attempt) if !attempt.is_in_doubt => {
                    !stands || !attempt.write.live_reads.is_empty()
                }
                _ => false,
            };
            match is_called_off {
                _ if !flight.subject.exists(cluster) => {}
                true => self.count_settled(&flight.subject, 1, cluster, now),
                false => return Some(flight),
            }
        }
        loop {
            let may_go = |subject: &Subject| {
                let write_state = self.queue.write_states.get(&subject.key);
                stands(subject, &*self.controller, write_state, cluster)
                    && write_state.is_none_or(|it| !it.has_expired(now))
            };
            match self.outbox.next_turn(may_go)? {
                Turn::CalledOff(subject, count) => {
                    self.count_settled(&subject, count, cluster, now)
                }
                // Once one creation of a batch is refused, those like it are not tried.
                Turn::Write(subject, attempt)
                    if self.write_state(&subject).failures.is_backing_off(&attempt.write, now) =>
                {
                    self.count_settled(&subject, 1, cluster, now);
                }
                // So that one write says all that has happened while it waited for its turn.
                Turn::Write(subject, attempt)
                    if self.write_state(&subject).is_outdated(&attempt.write)
                        && cluster.has_listed(&self.kinds) =>
                {
                    self.write_state(&subject).unsettled = 0;
                    self.decide(subject.key, true, cluster, recorder, now);
                }
                Turn::Write(subject, attempt) => match self.launch(&subject, *attempt, cluster) {
                    None => self.count_settled(&subject, 1, cluster, now),
                    flight => return flight,
                },
            }
        }
    }

    /// Goes on from a reply that `cluster` has already learned from.
    pub(crate) fn land(
        &mut self,
        flight: Flight,
        reply: Reply,
        cluster: &Cluster,
        recorder: &mut EventRecorder,
        now: Time,
    ) {
        self.queue.now = now;
        self.retries += u64::from(reply.is_err());
        if flight.is_troubled {
            self.outbox.slow_requests.free_a_place();
        }
        if !flight.subject.exists(cluster) {
            return;
        }
        self.write_state(&flight.subject).is_unanswered =
            reply.as_ref().is_err_and(StatusError::leaves_doubt);
        match flight.next(reply, cluster, now) {
            Next::Send(flight, delay) => self.outbox.follow_up(*flight, delay, now),
            Next::Release(subject, attempts) => {
                self.write_state(&subject).first_sent = None;
                self.outbox.add(&subject, attempts, true);
            }
            Next::Scale(subject, owner, reply) => {
                let unreadable = |cause| StatusError::unanswered(format!("its scale: {cause}"));
                let scale = reply.and_then(|json| json.parse().map_err(unreadable));
                self.write_state(&subject).scales.insert(owner, scale);
                self.count_settled(&subject, 1, cluster, now);
            }
            Next::Settle(subject, name, attempts, outcome) => {
                let (count, is_done) = (attempts.len(), matches!(outcome, Outcome::Done));
                for attempt in attempts {
                    if is_done {
                        self.controller.handle_success(&attempt.write, &mut self.queue);
                    }
                    for notice in self.settle(&subject, attempt, &name, outcome.clone(), now) {
                        recorder.record(self.name, &subject, notice, Some(&name), now);
                    }
                }
                self.count_settled(&subject, count, cluster, now);
                recorder.expect_more(
                    self.name,
                    &subject,
                    is_done && self.write_state(&subject).unsettled > 0,
                );
            }
        }
    }

    /// None if an earlier try for its slot has landed, which the decision may not have seen.
    fn launch(
        &mut self,
        subject: &Subject,
        mut attempt: Attempt,
        cluster: &Cluster,
    ) -> Option<Flight> {
        let (kind, mut key) = (attempt.write.kind, attempt.write.key.clone());
        let action = match &attempt.write.operation {
            Operation::Ready(action) => action.clone(),
            Operation::Status(patch) => Action::PatchStatus(patch.encode()),
            Operation::Generate { object, slot } => {
                let prefix = key.name.clone();
                loop {
                    let doubtful = self.write_state(subject).take_doubtful_name(slot);
                    attempt.is_in_doubt = doubtful.is_some();
                    key.name = doubtful.unwrap_or_else(|| self.generate_name(&prefix));
                    match cluster.meta(kind, &key) {
                        None => break,
                        Some(_) if attempt.is_in_doubt => return None,
                        Some(_) => {}
                    }
                }
                Action::Create(object.named(&prefix, &key.name))
            }
        };
        Some(Flight::new(subject.clone(), Task::Write(attempt), Request { kind, key, action }))
    }

    fn generate_name(&mut self, prefix: &str) -> Text {
        let suffix = (0..SUFFIX_LENGTH).filter_map(|_| self.names.choice(*NAME_ALPHABET));
        prefix.chars().take(LONGEST_PREFIX).chain(suffix.map(char::from)).collect::<String>().into()
    }

    /// Enters an outcome in the subject's write state, and returns what to tell its users.
    fn settle(
        &mut self,
        subject: &Subject,
        Attempt { write, seen, is_in_doubt, is_adrift, .. }: Attempt,
        name: &Text,
        outcome: Outcome,
        now: Time,
    ) -> Vec<Event> {
        let write_state = self.write_state(subject);
        let mut failure = match outcome {
            Outcome::Overtaken => return Vec::new(),
            Outcome::Done => {
                write_state.succeeded(&write, now);
                return write.on_success;
            }
            Outcome::Refused(failure) => failure,
        };
        if is_adrift {
            write_state.set_adrift(&write, name, seen, now);
        }
        if write.is_generated() {
            if is_in_doubt {
                write_state.keep_doubtful_name(write.slot().clone(), name.clone());
            }
            // A refusal that names the object reads the same for each generated name.
            if write.live_reads.iter().all(|live_read| live_read.key.name != *name) {
                failure.message = failure.message.replace(&**name, &write.key.name);
            }
        }
        let is_passing = matches!(write.purpose(), Purpose::Status(..))
            && (failure.leaves_doubt() || failure.is_throttling())
            && write_state.failures.in_a_row(&write) + 1 < STATUS_FAILURES_TO_REPORT;
        // The subject is about to go with its namespace, and no event could be stored.
        let is_expected = is_passing || failure.is_namespace_terminating();
        let cause = failure.message.clone();
        if !write_state.refused(&write, failure, now) || is_expected {
            return Vec::new();
        }
        let mut notice = write.on_failure.unwrap_or_else(|| {
            let message = format!("Error writing {} {}: ", write.kind, write.key.name);
            Event::warning("FailedUpdate", message)
        });
        notice.message.to_mut().push_str(&cause);
        tracing::warn!("{} {}: {}", subject.kind, subject.key, notice.message);
        vec![notice]
    }

    fn count_settled(&mut self, subject: &Subject, count: usize, cluster: &Cluster, now: Time) {
        if subject.exists(cluster) {
            let write_state = self.write_state(subject);
            write_state.unsettled = write_state.unsettled.saturating_sub(count);
            if write_state.unsettled == 0 {
                let took = now.since(write_state.decided);
                self.work_durations.observe(took);
                self.queue.wake(&subject.key);
            }
        }
    }

    fn write_state(&mut self, subject: &Subject) -> &mut WriteState {
        self.queue.write_states.entry(subject.key.clone()).or_default()
    }
}

/// Whether what was decided about a subject should still be sent.
fn stands(
    subject: &Subject,
    controller: &dyn ErasedController,
    write_state: Option<&WriteState>,
    cluster: &Cluster,
) -> bool {
    subject.is_unchanged(cluster)
        && !controller.is_gated(&subject.key)
        && write_state.is_none_or(|write_state| !write_state.is_void)
}
