//! The writes of one subject that the server refuses, and when to try each again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Text, Time};

use crate::Backoff;
use crate::decision::{Purpose, Write};

/// Some causes of a refusal end without any event that we watch, so the cap is short.
pub(crate) const REFUSAL_BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(100), cap: Duration::from_secs(15) };
/// Each object backs off on its own, and one subject may want hundreds deleted.
const DELETION_BACKOFF: Backoff = Backoff { cap: Duration::from_secs(300), ..REFUSAL_BACKOFF };
/// Once this many new slots are refused with no success between, the cause is taken to hold for every slot.
const SLOTS_OF_A_GENERAL_CAUSE: u32 = 3;
const MOST_SLOTS: usize = 1000;

#[derive(Default)]
pub(crate) struct WriteFailures(BTreeMap<Purpose, WriteFailure>);

#[derive(Default)]
struct WriteFailure {
    failure: StatusError,
    in_a_row: u32,
    retry_at: Option<Time>,
    /// The end of the server's `Retry-After`, which no edit brings forward.
    asked_until: Option<Time>,
    /// When each slot was last refused. Only creations have more than one.
    slots: BTreeMap<Text, Time>,
    /// How many of those are new since the last success.
    new_slots: u32,
}

impl WriteFailure {
    fn due(&self) -> Option<Time> {
        self.retry_at.max(self.asked_until)
    }
}

impl WriteFailures {
    pub(crate) fn find(&self, concerns: impl Fn(&Purpose) -> bool) -> Option<&StatusError> {
        self.0.iter().find(|(purpose, _)| concerns(purpose)).map(|(_, entry)| &entry.failure)
    }

    pub(crate) fn last_refused(&self, purpose: &Purpose, slot: &str) -> Option<Time> {
        self.0.get(purpose)?.slots.get(slot).copied()
    }

    pub(crate) fn is_backing_off(&self, write: &Write, now: Time) -> bool {
        let holds = |entry: &WriteFailure| {
            let is_general = entry.new_slots >= SLOTS_OF_A_GENERAL_CAUSE;
            entry.due() > Some(now) && (is_general || entry.slots.contains_key(write.slot()))
        };
        !self.is_empty() && self.0.get(&write.purpose()).is_some_and(holds)
    }

    pub(crate) fn in_a_row(&self, write: &Write) -> u32 {
        self.0.get(&write.purpose()).map_or(0, |entry| entry.in_a_row)
    }

    /// Orders writes so that those refused most recently go last, and starve no others.
    pub(crate) fn put_last(&self, writes: &mut [Write]) {
        if !self.is_empty() {
            writes.sort_by_cached_key(|write| self.last_refused(&write.purpose(), write.slot()));
        }
    }

    /// Forgets those that a decision no longer names.
    pub(crate) fn keep_wanted<'a>(&mut self, wanted: impl Iterator<Item = &'a Write>) {
        if !self.is_empty() {
            let wanted: BTreeSet<_> = wanted.map(Write::purpose).collect();
            self.0.retain(|purpose, _| wanted.contains(purpose));
        }
    }

    /// Returns whether this is news, and not a second refusal within one batch.
    pub(crate) fn add(&mut self, write: &Write, failure: StatusError, now: Time) -> bool {
        if self.is_backing_off(write, now) {
            return false;
        }
        let purpose = write.purpose();
        let backoff =
            if matches!(purpose, Purpose::Delete(..)) { DELETION_BACKOFF } else { REFUSAL_BACKOFF };
        let entry = self.0.entry(purpose).or_default();
        if entry.due() <= Some(now) {
            entry.in_a_row = entry.in_a_row.saturating_add(1);
            entry.retry_at = Some(now + backoff.after(entry.in_a_row));
        }
        if entry.slots.len() == MOST_SLOTS {
            entry.slots.clear();
        }
        let is_new = entry.slots.insert(write.slot().clone(), now).is_none();
        entry.new_slots = entry.new_slots.saturating_add(is_new.into());
        entry.asked_until = entry.asked_until.max(failure.retry_after.map(|pause| now + pause));
        entry.failure = failure;
        true
    }

    /// Takes note of a success.
    pub(crate) fn clear(&mut self, write: &Write) {
        let purpose = write.purpose();
        if let Some(entry) = self.0.get_mut(&purpose) {
            entry.new_slots = 0;
            entry.slots.remove(write.slot());
            if entry.slots.is_empty() {
                self.0.remove(&purpose);
            }
        }
    }

    /// Lets refused writes go at once, and soon again: admission may hear the news after we do.
    pub(crate) fn end_backoff(&mut self, concerns: fn(&Purpose) -> bool) -> bool {
        let mut has_any = false;
        for (_, entry) in self.0.iter_mut().filter(|(purpose, _)| concerns(purpose)) {
            (entry.in_a_row, entry.retry_at, has_any) = (0, None, true);
        }
        has_any
    }

    pub(crate) fn retry_times(&self) -> impl Iterator<Item = Time> {
        self.0.values().filter_map(WriteFailure::due)
    }

    /// Whether any was a timeout, or a failure within the server.
    pub(crate) fn leave_doubt(&self) -> bool {
        self.0.values().any(|entry| entry.failure.leaves_doubt())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
