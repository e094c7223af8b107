//! The requests of one controller that are yet to be sent, and the order in which they go.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rollcall_objects::Time;

use super::flight::{Attempt, Task};
use super::slow_requests::SlowRequests;
use super::{Flight, Subject};
use crate::decision::Operation;
use crate::workqueue::USUAL_ROOM;

/// Pods that come together turn ready together, and then share one write of their status.
const WRITES_PER_TURN: usize = 16;
/// A status must not wait behind other subjects' pods, and statuses must not starve those.
const STATUSES_PER_WRITE: usize = 4;

#[derive(Default)]
pub(super) struct Outbox {
    /// They take turns, so a large one holds nobody up.
    batches: VecDeque<Batch>,
    /// Those that are only a status. Up to [`STATUSES_PER_WRITE`] pass each write of the others.
    statuses: VecDeque<Batch>,
    statuses_in_a_row: usize,
    /// Reads and resends, by when they are due.
    follow_ups: BTreeMap<Time, VecDeque<Flight>>,
    /// Follow-ups that are due. They go first, as their subjects are waiting on them.
    due: VecDeque<Flight>,
    pub(super) slow_requests: SlowRequests,
}

/// The unsent writes of one decision.
struct Batch {
    subject: Subject,
    attempts: VecDeque<Attempt>,
}

/// What comes of a batch's turn.
pub(super) enum Turn {
    Write(Subject, Box<Attempt>),
    /// This many of the subject's writes will not be sent.
    CalledOff(Subject, usize),
}

impl Outbox {
    /// Queues writes: each behind its next live read, if it has one left.
    /// Those whose live read has just been made go first, while that still holds.
    pub(super) fn add(&mut self, subject: &Subject, attempts: Vec<Attempt>, goes_first: bool) {
        let (mut free, mut reads) = (VecDeque::new(), Vec::<(_, Vec<_>)>::new());
        for mut attempt in attempts {
            match attempt.expected_states.pop() {
                None => free.push_back(attempt),
                Some(expected) => match reads.iter_mut().find(|(other, _)| *other == expected) {
                    Some((_, waiting)) => waiting.push(attempt),
                    None => reads.push((expected, vec![attempt])),
                },
            }
        }
        for (expected, waiting) in reads {
            let request = expected.request();
            self.due.push_back(Flight::new(
                subject.clone(),
                Task::ExpectedState(expected, waiting),
                request,
            ));
        }
        if !free.is_empty() {
            let is_status =
                free.iter().all(|it| matches!(it.write.operation, Operation::Status(_)));
            if goes_first && !is_status {
                self.statuses_in_a_row = STATUSES_PER_WRITE;
            }
            let queue = if is_status { &mut self.statuses } else { &mut self.batches };
            let batch = Batch { subject: subject.clone(), attempts: free };
            queue.insert(if goes_first { 0 } else { queue.len() }, batch);
        }
    }

    pub(super) fn follow_up(&mut self, flight: Flight, delay: Duration, now: Time) {
        if delay.is_zero() {
            self.due.push_back(flight);
        } else {
            self.follow_ups.entry(now + delay).or_default().push_back(flight);
        }
    }

    /// Lets the follow-ups go that are due by this time.
    pub(super) fn advance(&mut self, now: Time) {
        while let Some(entry) = self.follow_ups.first_entry().filter(|entry| *entry.key() <= now) {
            self.due.extend(entry.remove());
        }
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Subject) -> bool) {
        self.batches.retain(|batch| keep(&batch.subject));
        self.statuses.retain(|batch| keep(&batch.subject));
        for flights in self.follow_ups.values_mut().chain([&mut self.due]) {
            flights.retain(|flight| keep(&flight.subject));
        }
    }

    pub(super) fn next_follow_up(&mut self) -> Option<Flight> {
        self.slow_requests.next().or_else(|| self.due.pop_front())
    }

    /// `stands` says whether what was decided about a subject should still be sent.
    pub(super) fn next_turn(&mut self, stands: impl Fn(&Subject) -> bool) -> Option<Turn> {
        let may_pass = self.statuses_in_a_row < STATUSES_PER_WRITE || self.batches.is_empty();
        let status = self.statuses.pop_front_if(|_| may_pass);
        self.statuses_in_a_row = status.as_ref().map_or(0, |_| self.statuses_in_a_row + 1);
        let mut batch = status.or_else(|| self.batches.pop_front())?;
        let subject = batch.subject.clone();
        if !stands(&subject) {
            return Some(Turn::CalledOff(subject, batch.attempts.len()));
        }
        let attempt = batch.attempts.pop_front()?;
        match batch.attempts.len() {
            0 => {}
            left if left % WRITES_PER_TURN == 0 => self.batches.push_back(batch),
            _ => self.batches.push_front(batch),
        }
        Some(Turn::Write(subject, Box::new(attempt)))
    }

    pub(super) fn next_deadline(&self) -> Option<Time> {
        self.follow_ups.keys().next().copied()
    }

    pub(super) fn shrink(&mut self) {
        self.batches.shrink_to(USUAL_ROOM);
        self.statuses.shrink_to(USUAL_ROOM);
        self.due.shrink_to(USUAL_ROOM);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.depth() == 0 && self.due.is_empty() && self.follow_ups.is_empty()
    }

    /// How many subjects wait for a turn.
    pub(super) fn depth(&self) -> usize {
        self.batches.len() + self.statuses.len() + self.slow_requests.subjects()
    }

    /// The requests that are to be sent again, or that follow another.
    pub(super) fn flights(&self) -> impl Iterator<Item = &Flight> {
        self.follow_ups.values().flatten().chain(&self.due).chain(self.slow_requests.flights())
    }
}
