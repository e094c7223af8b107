//! What the engine remembers of one subject's writes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_objects::{Failure, Key, Text, Time};

use super::patience::SHORTEST_HOLD;
use crate::contract::Purpose;
use crate::{Backoff, Decision, Notice, Write};

/// Some causes of a refusal end without any event that we watch, so the cap is short.
const REFUSAL_BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(100), cap: Duration::from_secs(15) };
/// Each object backs off on its own, and one subject may want hundreds deleted.
const DELETION_BACKOFF: Backoff = Backoff { cap: Duration::from_secs(300), ..REFUSAL_BACKOFF };
const LARGEST_CREATION_BATCH: usize = 500;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Writes that were decided and are not yet settled.
    pub(super) unsettled: usize,
    /// Whether its latest request brought no definite answer.
    pub(super) is_unanswered: bool,
    refusals: BTreeMap<Purpose, Refusal>,
    /// Generated names that may or may not have been taken, by slot.
    doubtful_names: Vec<(Text, Text)>,
    /// Creations that have succeeded since the last refusal or pause.
    creation_streak: usize,
    last_created: Option<Created>,
    status_due: Option<Time>,
    warning: Option<Notice>,
}

struct Refusal {
    failure: Failure,
    in_a_row: u32,
    retry_at: Option<Time>,
}

/// An object that was created by name. If something keeps deleting it, we must not race that.
struct Created {
    key: Key,
    /// How often it has had to be created again.
    repeats: u32,
    at: Time,
}

/// The part of a decision to carry out now.
pub(super) struct Admitted {
    pub(super) writes: Vec<Write>,
    pub(super) revisit: Option<Time>,
    pub(super) new_warning: Option<Notice>,
}

impl Ledger {
    /// Streaks of 0, 1, 3, 7 give batches of 1, 2, 4, 8.
    pub(crate) fn creation_allowance(&self) -> usize {
        (self.creation_streak + 1).min(LARGEST_CREATION_BATCH)
    }

    pub(crate) fn refusal(&self, concerns: impl Fn(&Purpose) -> bool) -> Option<&Failure> {
        self.refusals.iter().find(|(purpose, _)| concerns(purpose)).map(|(_, it)| &it.failure)
    }

    /// Takes out the writes that are backing off, and the status if it can wait, for `hold` at most.
    pub(super) fn admit<Wait>(
        &mut self,
        decision: Decision<Wait>,
        hold: Duration,
        now: Time,
    ) -> Admitted {
        let Decision { mut writes, status, waiting, revisit, warning } = decision;
        if !self.refusals.is_empty() {
            let wanted: BTreeSet<_> = writes.iter().chain(&status).map(Write::purpose).collect();
            self.refusals.retain(|purpose, _| wanted.contains(purpose));
        }
        writes.retain(|write| !self.is_backing_off(write, now));
        let repeat_due = self.hold_repeat(&mut writes, now);
        if writes.iter().all(|write| write.slot().is_none()) {
            self.creation_streak = 0;
        }

        match status.filter(|status| !self.is_backing_off(status, now)) {
            Some(status) => {
                let is_final = waiting.is_none() && writes.is_empty();
                let due = now + if status.is_routine { hold } else { SHORTEST_HOLD };
                let due = *self.status_due.insert(self.status_due.map_or(due, |it| it.min(due)));
                if is_final || now >= due {
                    self.status_due = None;
                    // First, so that it is no older than it must be.
                    writes.insert(0, status);
                }
            }
            None if writes.is_empty() => self.status_due = None,
            // A decision may leave its status for after its writes. That must not restart the hold.
            None => {}
        }

        let retries = self.refusals.values().filter_map(|refusal| refusal.retry_at);
        let deadlines = retries.chain(self.status_due).chain(repeat_due).filter(|time| *time > now);
        let revisit = deadlines.chain(revisit).min();
        let new_warning = warning.clone().filter(|_| warning != self.warning);
        self.warning = warning;
        Admitted { writes, revisit, new_warning }
    }

    /// Takes out a creation that repeats the last one too soon, and says when it may go.
    fn hold_repeat(&mut self, writes: &mut Vec<Write>, now: Time) -> Option<Time> {
        self.last_created.take_if(|last| now.since(last.at) > 2 * REFUSAL_BACKOFF.cap);
        let last = self.last_created.as_ref()?;
        let due = last.at + REFUSAL_BACKOFF.after(last.repeats);
        let at =
            writes.iter().position(|it| now < due && it.uid.is_none() && it.key == last.key)?;
        writes.remove(at);
        Some(due)
    }

    pub(super) fn is_backing_off(&self, write: &Write, now: Time) -> bool {
        self.is_waiting_to_retry(&write.purpose(), now)
    }

    pub(crate) fn is_waiting_to_retry(&self, purpose: &Purpose, now: Time) -> bool {
        let refusal = self.refusals.get(purpose);
        refusal.and_then(|refusal| refusal.retry_at).is_some_and(|retry_at| now < retry_at)
    }

    pub(super) fn succeeded(&mut self, write: &Write, now: Time) {
        if write.uid.is_none() && write.slot().is_none() {
            let last = self.last_created.take().filter(|last| last.key == write.key);
            let repeats = last.map_or(0, |last| last.repeats.saturating_add(1));
            self.last_created = Some(Created { key: write.key.clone(), repeats, at: now });
        }
        // Another write of this batch may just have been refused, and that stands.
        if !self.is_backing_off(write, now) {
            self.refusals.remove(&write.purpose());
            self.creation_streak += usize::from(write.slot().is_some());
        }
    }

    /// Returns whether this is news, and not a second refusal within one batch.
    pub(super) fn refused(&mut self, write: &Write, failure: Failure, now: Time) -> bool {
        if self.is_backing_off(write, now) {
            return false;
        }
        if write.slot().is_some() {
            self.creation_streak = 0;
        }
        let purpose = write.purpose();
        let in_a_row = self.refusals.get(&purpose).map_or(0, |it| it.in_a_row).saturating_add(1);
        let backoff =
            if matches!(purpose, Purpose::Delete(..)) { DELETION_BACKOFF } else { REFUSAL_BACKOFF };
        let retry_at = Some(now + backoff.after(in_a_row));
        self.refusals.insert(purpose, Refusal { failure, in_a_row, retry_at });
        true
    }

    /// Lets refused writes go at once, and soon again: admission may hear the news after we do.
    pub(super) fn end_backoff(&mut self, concerns: fn(&Purpose) -> bool) -> bool {
        let mut has_any = false;
        for (_, refusal) in self.refusals.iter_mut().filter(|(purpose, _)| concerns(purpose)) {
            (refusal.in_a_row, refusal.retry_at, has_any) = (0, None, true);
        }
        has_any
    }

    pub(super) fn end_every_wait(&mut self) {
        self.end_backoff(|_| true);
        (self.last_created, self.status_due) = (None, None);
    }

    /// Whether its requests have been timing out or failing within the server.
    pub(super) fn is_troubled(&self) -> bool {
        self.is_unanswered || self.refusals.values().any(|refusal| refusal.failure.leaves_doubt())
    }

    pub(super) fn keep_doubtful_name(&mut self, slot: Text, name: Text) {
        self.doubtful_names.push((slot, name));
    }

    pub(super) fn take_doubtful_name(&mut self, slot: &Text) -> Option<Text> {
        let index = self.doubtful_names.iter().position(|(other, _)| other == slot)?;
        Some(self.doubtful_names.swap_remove(index).1)
    }

    /// Whether forgetting it would lose nothing.
    pub(super) fn is_blank(&self) -> bool {
        self.unsettled == 0
            && self.refusals.is_empty()
            && self.doubtful_names.is_empty()
            && self.last_created.is_none()
            && self.status_due.is_none()
            && self.warning.is_none()
    }
}

#[cfg(test)]
mod tests {
    use rollcall_objects::{Kind, Meta};

    use super::*;

    #[test]
    fn news_does_not_wait_with_routine_counts_for_a_slow_server() {
        let (mut ledger, start) = (Ledger::default(), Time::default());
        let mut sends = |is_routine, after_ms| {
            let status = Write::status(Kind::DEPLOYMENT, &Meta::default(), &0, &1);
            let status = status.map(|it| it.routine_if(is_routine));
            let decision = Decision { status, waiting: Some(()), ..Decision::default() };
            let now = start + Duration::from_millis(after_ms);
            !ledger.admit(decision, Duration::from_secs(10), now).writes.is_empty()
        };
        let sent =
            [(true, 0), (true, 5000), (false, 5000), (false, 5200), (true, 6000), (true, 16_000)];
        assert_eq!(sent.map(|(it, at)| sends(it, at)), [false, false, false, true, false, true]);
    }
}
