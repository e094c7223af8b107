//! Runs one controller: makes its decisions, and sees their writes through.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::{Action, Failure, Key, Kind, NAME_ALPHABET, Reply, Request, Text, Time};

use super::brain::AnyBrain;
use super::flight::{Attempt, Errand, Next, Outcome};
use super::parking::Parking;
use super::{Agenda, Flight, Ledger, Recorder, Subject};
use crate::contract::Operation;
use crate::state::AnyChange;
use crate::{Cluster, Context, Notice};

/// With its suffix a generated name is at most 63 characters, and so a valid host name.
const LONGEST_PREFIX: usize = 58;
const SUFFIX_LENGTH: usize = 5;
/// Pods that come together turn ready together, and then share one write of their status.
const WRITES_PER_TURN: usize = 16;

/// How busy one controller is.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Its name.
    pub controller: &'static str,
    /// Subjects that wait for a decision, or for their writes to go.
    pub depth: u64,
    /// How often a subject has become due for a decision.
    pub adds: u64,
    /// How many of its requests have failed.
    pub retries: u64,
    /// Subjects that it leaves alone because kube-controller-manager is running them too.
    pub contested: u64,
}

pub(crate) struct Runner {
    name: &'static str,
    pub(crate) brain: Box<dyn AnyBrain>,
    /// The kinds that its decisions read.
    kinds: BTreeSet<Kind>,
    agenda: Agenda,
    /// The unsent writes of each decision. They take turns, so a large one holds nobody up.
    unsent: VecDeque<(Subject, VecDeque<Attempt>)>,
    /// Reads and resends, by when they are due.
    follow_ups: BTreeMap<Time, VecDeque<Flight>>,
    /// Follow-ups that are due. They go first, as their subjects are waiting on them.
    due: VecDeque<Flight>,
    parking: Parking,
    /// The time of the last turn.
    as_of: Time,
    retries: u64,
    names: Rng,
}

impl Runner {
    pub(crate) fn new(
        name: &'static str,
        brain: Box<dyn AnyBrain>,
        kinds: BTreeSet<Kind>,
        names: Rng,
    ) -> Self {
        let (agenda, unsent, follow_ups, due, parking, as_of) = Default::default();
        Self {
            name,
            brain,
            kinds,
            agenda,
            unsent,
            follow_ups,
            due,
            parking,
            as_of,
            retries: 0,
            names,
        }
    }

    pub(crate) fn notice(&mut self, change: &AnyChange, cluster: &Cluster, now: Time) {
        self.brain.notice(change, cluster, &mut self.agenda, now);
    }

    pub(crate) fn load(&self) -> Load {
        Load {
            controller: self.name,
            depth: (self.agenda.depth() + self.unsent.len() + self.parking.subjects()) as u64,
            adds: self.agenda.adds,
            retries: self.retries,
            contested: self.brain.contested() as u64,
        }
    }

    /// Whether a request that got no definite answer may yet take effect.
    pub(crate) fn has_writes_in_doubt(&self) -> bool {
        self.waiting()
            .any(|flight| flight.setbacks > 0 || matches!(flight.errand, Errand::ReadBack(..)))
            || self.agenda.ledgers.values().any(Ledger::is_troubled)
    }

    /// Whether the server may still be working on such a request.
    pub(crate) fn has_writes_adrift(&self) -> bool {
        self.waiting().any(|flight| flight.is_adrift)
    }

    fn waiting(&self) -> impl Iterator<Item = &Flight> {
        self.follow_ups.values().flatten().chain(&self.due).chain(self.parking.flights())
    }

    pub(crate) fn wake(&mut self, key: &Key) {
        self.agenda.wake(key);
    }

    /// Decides about every subject that is due.
    pub(crate) fn advance(
        &mut self,
        cluster: &Cluster,
        recorder: &mut Recorder,
        hold: Duration,
        now: Time,
    ) {
        // The clock has been set back, and no wait may grow by that.
        if now.plus_seconds(1) < std::mem::replace(&mut self.as_of, now) {
            self.due.extend(std::mem::take(&mut self.follow_ups).into_values().flatten());
            self.agenda.end_every_wait();
        }
        while let Some(entry) = self.follow_ups.first_entry().filter(|entry| *entry.key() <= now) {
            self.due.extend(entry.remove());
        }
        self.agenda.fire_timers(now);
        if self.agenda.depth() == 0 || !cluster.has_listed(&self.kinds) {
            return;
        }
        while let Some(key) = self.agenda.pop() {
            let mut ledger = self.agenda.ledgers.remove(&key).unwrap_or_default();
            let context = Context { cluster, now, ledger: &ledger };
            let Some((subject, decision)) = self.brain.decide(&key, &context) else { continue };
            let admitted = ledger.admit(decision, hold, now);
            ledger.unsettled = admitted.writes.len();
            if !ledger.is_blank() {
                self.agenda.ledgers.insert(key.clone(), ledger);
            }
            self.agenda.set_timer(&key, admitted.revisit);
            if let Some(warning) = admitted.new_warning {
                tracing::warn!("{} {key}: {}", subject.kind, warning.message);
                recorder.record(self.name, &subject, warning, None, now);
            }
            let attempts = admitted.writes.into_iter().map(|write| {
                let seen = cluster.version(write.kind, &write.key);
                Attempt { write, seen, doubts: 0 }
            });
            self.enqueue(subject, attempts.collect(), cluster);
        }
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        self.agenda.next_timer().into_iter().chain(self.follow_ups.keys().next().copied()).min()
    }

    pub(crate) fn poll(&mut self, cluster: &Cluster, now: Time) -> Option<Flight> {
        loop {
            let mut flight = self.next_flight(cluster, now)?;
            let ledger = self.agenda.ledgers.get(&flight.subject.key);
            flight.is_troubled = ledger.is_some_and(Ledger::is_troubled);
            let admitted =
                if flight.is_troubled { self.parking.admit(flight) } else { Some(flight) };
            if admitted.is_some() {
                return admitted;
            }
        }
    }

    /// Whether what was decided about a subject should still be sent.
    fn stands(&self, subject: &Subject, cluster: &Cluster, now: Time) -> bool {
        subject.is_unchanged(cluster) && !self.brain.is_contested(&subject.key, now)
    }

    fn next_flight(&mut self, cluster: &Cluster, now: Time) -> Option<Flight> {
        while let Some(flight) = self.parking.next().or_else(|| self.due.pop_front()) {
            match &flight.errand {
                _ if !flight.subject.exists(cluster) => {}
                // It was only throttled, so it can still be called off.
                Errand::Write(Attempt { doubts: 0, .. })
                    if !self.stands(&flight.subject, cluster, now) =>
                {
                    self.count_settled(&flight.subject, 1, cluster);
                }
                _ => return Some(flight),
            }
        }
        loop {
            let (subject, mut attempts) = self.unsent.pop_front()?;
            if !self.stands(&subject, cluster, now) {
                self.count_settled(&subject, attempts.len(), cluster);
                continue;
            }
            let Some(attempt) = attempts.pop_front() else { continue };
            match attempts.len() {
                0 => {}
                left if left % WRITES_PER_TURN == 0 => {
                    self.unsent.push_back((subject.clone(), attempts))
                }
                _ => self.unsent.push_front((subject.clone(), attempts)),
            }
            // Once one creation of a batch is refused, the rest are not tried.
            if self.ledger(&subject).is_backing_off(&attempt.write, now) {
                self.count_settled(&subject, 1, cluster);
                continue;
            }
            return Some(self.launch(subject, attempt, cluster));
        }
    }

    /// Goes on from a reply that `cluster` has already learned from.
    pub(crate) fn land(
        &mut self,
        flight: Flight,
        reply: Reply,
        cluster: &Cluster,
        recorder: &mut Recorder,
        now: Time,
    ) {
        self.retries += u64::from(reply.is_err());
        if flight.is_troubled {
            self.parking.free_a_place();
        }
        if flight.subject.exists(cluster) {
            self.ledger(&flight.subject).is_unanswered =
                reply.as_ref().is_err_and(Failure::leaves_doubt);
        }
        match flight.next(reply, cluster) {
            Next::Send(flight, delay) if delay.is_zero() => self.due.push_back(*flight),
            Next::Send(flight, delay) => {
                if flight.has_just_stalled() {
                    let Request { kind, key, action } = &flight.request;
                    let message = format!(
                        "The API server does not say whether it will {} {kind} {}; nothing else is done until it does",
                        action.verb(),
                        key.name
                    );
                    recorder.record(
                        self.name,
                        &flight.subject,
                        Notice::warning("NoAnswer", message),
                        None,
                        now,
                    );
                }
                self.follow_ups.entry(now + delay).or_default().push_back(*flight)
            }
            Next::Release(subject, attempts) => self.unsent.push_back((subject, attempts.into())),
            Next::Settle(subject, ..) if !subject.exists(cluster) => {}
            Next::Settle(subject, name, attempts, outcome) => {
                let (count, is_done) = (attempts.len(), matches!(outcome, Outcome::Done));
                for attempt in attempts {
                    for notice in self.settle(&subject, attempt, &name, outcome.clone(), now) {
                        recorder.record(self.name, &subject, notice, Some(&name), now);
                    }
                }
                self.count_settled(&subject, count, cluster);
                recorder.expect_more(&subject, is_done && self.ledger(&subject).unsettled > 0);
            }
        }
    }

    fn enqueue(&mut self, subject: Subject, attempts: Vec<Attempt>, cluster: &Cluster) {
        if let Some((kind, key)) = attempts.iter().find_map(|attempt| attempt.write.witness.clone())
        {
            let errand = Errand::Witness(cluster.meta(kind, &key).cloned(), attempts);
            self.due.push_back(Flight::new(
                subject,
                errand,
                Request { kind, key, action: Action::Get },
            ));
        } else if !attempts.is_empty() {
            self.unsent.push_back((subject, attempts.into()));
        }
    }

    fn launch(&mut self, subject: Subject, mut attempt: Attempt, cluster: &Cluster) -> Flight {
        let (kind, mut key) = (attempt.write.kind, attempt.write.key.clone());
        let action = match &attempt.write.operation {
            Operation::Ready(action) => action.clone(),
            Operation::Status(patch) => Action::PatchStatus(patch.encode()),
            Operation::Generate { object, slot } => {
                let prefix = key.name.clone();
                loop {
                    let doubtful = self.ledger(&subject).take_doubtful_name(slot);
                    attempt.doubts = u32::from(doubtful.is_some());
                    key.name = doubtful.unwrap_or_else(|| self.generate_name(&prefix));
                    if cluster.meta(kind, &key).is_none() {
                        break;
                    }
                }
                Action::Create(object.named(&prefix, &key.name))
            }
        };
        Flight::new(subject, Errand::Write(attempt), Request { kind, key, action })
    }

    fn generate_name(&mut self, prefix: &str) -> Text {
        let suffix = (0..SUFFIX_LENGTH).filter_map(|_| self.names.choice(*NAME_ALPHABET));
        prefix.chars().take(LONGEST_PREFIX).chain(suffix.map(char::from)).collect::<String>().into()
    }

    /// Enters an outcome in the subject's ledger, and returns what to tell its users.
    fn settle(
        &mut self,
        subject: &Subject,
        attempt: Attempt,
        name: &Text,
        outcome: Outcome,
        now: Time,
    ) -> Vec<Notice> {
        let Attempt { write, doubts, .. } = attempt;
        let ledger = self.ledger(subject);
        match outcome {
            Outcome::Overtaken => Vec::new(),
            Outcome::Done => {
                ledger.succeeded(&write, now);
                write.on_success
            }
            Outcome::Refused(failure) => {
                if let Some(slot) = write.slot().filter(|_| doubts > 0) {
                    ledger.keep_doubtful_name(slot.clone(), name.clone());
                }
                // A refusal that names the object reads the same for each generated name.
                let failure = match write.slot() {
                    Some(_) => Failure {
                        message: failure.message.replace(&**name, &write.key.name),
                        ..failure
                    },
                    None => failure,
                };
                // The subject is about to go with its namespace, and no event could be stored.
                let is_expected = failure.is_namespace_terminating();
                let cause = failure.message.clone();
                if !ledger.refused(&write, failure, now) || is_expected {
                    return Vec::new();
                }
                let mut notice = write.on_failure.unwrap_or_else(|| {
                    Notice::warning(
                        "FailedUpdate",
                        format!("Error writing {} {name}: ", write.kind),
                    )
                });
                notice.message.to_mut().push_str(&cause);
                tracing::warn!("{} {}: {}", subject.kind, subject.key, notice.message);
                vec![notice]
            }
        }
    }

    fn count_settled(&mut self, subject: &Subject, count: usize, cluster: &Cluster) {
        if subject.exists(cluster) {
            let ledger = self.ledger(subject);
            ledger.unsettled = ledger.unsettled.saturating_sub(count);
            if ledger.unsettled == 0 {
                self.agenda.wake(&subject.key);
            }
        }
    }

    fn ledger(&mut self, subject: &Subject) -> &mut Ledger {
        self.agenda.ledgers.entry(subject.key.clone()).or_default()
    }
}
