//! What the engine remembers of one subject's writes.

use std::collections::BTreeMap;
use std::time::Duration;

use rollcall_objects::apps::Scale;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, ResourceVersion, Text, Time};

use super::failures::{REFUSAL_BACKOFF, WriteFailures};
use crate::cache::Cluster;
use crate::decision::{Decision, Event, Operation, Purpose, Write};

const LARGEST_CREATION_BATCH: usize = 500;
/// What is left of a decision this long after its first write went is decided anew. So a large
/// one neither keeps the status waiting, nor rests on an old read.
const LONGEST_BATCH: Duration = Duration::from_millis(800);
/// An API server gives up on a request after this long.
const LATEST_LANDING: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct WriteState {
    /// Requests that were decided and are not yet settled.
    pub(crate) unsettled: usize,
    /// When they were decided.
    pub(crate) decided: Time,
    /// When the first of the writes went, or the first since a live read.
    pub(crate) first_sent: Option<Time>,
    /// Whether they rest on a cache that has since been found untrustworthy.
    pub(crate) is_void: bool,
    /// Whether the subject has been woken since.
    pub(crate) has_news: bool,
    /// Whether they rest on scales, which another decision would first have to read again.
    rests_on_scales: bool,
    /// Whether its latest request brought no definite answer.
    pub(crate) is_unanswered: bool,
    pub(crate) failures: WriteFailures,
    /// What was read for the next decision, by the owner's UID.
    pub(crate) scales: BTreeMap<Text, Result<Scale, StatusError>>,
    adrift: Vec<PendingWrite>,
    /// Generated names that may or may not have been taken, by slot.
    doubtful_names: Vec<(Text, Text)>,
    /// Creations that have succeeded since the last refusal or pause.
    creation_streak: usize,
    /// How many of those are of the last decision.
    latest_creations: usize,
    last_created: Option<Created>,
    warning: Option<Event>,
}

/// A write that is no longer waited for, and that may still land.
struct PendingWrite {
    purpose: Purpose,
    kind: Kind,
    key: Key,
    /// It can land only on this version of its object.
    version: Option<ResourceVersion>,
    until: Time,
    is_exclusive: bool,
}

impl PendingWrite {
    fn is_repeated_by(&self, write: &Write) -> bool {
        write.purpose() == self.purpose
            && (!self.is_exclusive && !write.is_exclusive || write.key == self.key)
    }

    fn competes_with(&self, write: &Write) -> bool {
        let purpose = write.purpose();
        let may_add =
            |purpose: &Purpose| matches!(purpose, Purpose::Create(_) | Purpose::Change(..));
        let shares_budget = (self.is_exclusive || write.is_exclusive) && self.kind == write.kind;
        purpose.competes_with(&self.purpose)
            || shares_budget && may_add(&purpose) && may_add(&self.purpose)
    }
}

/// An object that was created by name. If something keeps deleting it, we must not race that.
struct Created {
    key: Key,
    /// How often it has had to be created again.
    repeats: u32,
    at: Time,
}

/// The part of a decision to carry out now.
pub(crate) struct Admitted {
    pub(crate) writes: Vec<Write>,
    /// Whether the status is among them.
    pub(crate) has_status: bool,
    pub(crate) revisit: Option<Time>,
    pub(crate) new_warning: Option<Event>,
}

impl WriteState {
    /// Streaks of 0, 1, 3, 7 give batches of 1, 2, 4, 8.
    pub(crate) fn slow_start_batch_size(&self) -> usize {
        (self.creation_streak + 1).min(LARGEST_CREATION_BATCH)
    }

    /// If the last batch ran out of time, the next is at most twice what got through. So few
    /// objects are made that are never sent.
    pub(crate) fn end_batch(&mut self, now: Time) {
        let created = std::mem::take(&mut self.latest_creations);
        if created > 0 && self.has_expired(now) {
            self.creation_streak = self.creation_streak.min(2 * created);
        }
    }

    /// Takes out the writes that must wait, and a routine status until `held_until`.
    pub(crate) fn admit<Wait>(
        &mut self,
        decision: Decision<Wait>,
        held_until: Option<Time>,
        cluster: &Cluster,
        now: Time,
    ) -> Admitted {
        let Decision { mut writes, status, scales_to_read, waiting, revisit, warning, .. } =
            decision;
        (self.decided, self.first_sent, self.is_void, self.has_news) = (now, None, false, false);
        self.rests_on_scales = !std::mem::take(&mut self.scales).is_empty();
        // One that asks for scales does not yet say what it wants.
        if scales_to_read.is_empty() {
            self.failures.keep_wanted(writes.iter().chain(&status));
        }
        let warning = self.hold_behind_adrift(&mut writes, cluster, now).or(warning);
        writes.retain(|write| !self.failures.is_backing_off(write, now));
        self.failures.put_last(&mut writes);
        let repeat_due = self.hold_repeat(&mut writes, now);
        if !writes.iter().any(Write::is_creation) {
            self.creation_streak = 0;
        }

        let status = status.filter(|status| !self.failures.is_backing_off(status, now));
        let is_final = waiting.is_none() && writes.is_empty();
        // The writes beside it may hang, and the status would wait for them.
        let may_wait = !is_final && !self.is_troubled();
        let is_routine = may_wait && status.as_ref().is_some_and(|it| it.is_routine);
        let status_due = held_until.filter(|_| is_routine);
        let status = status.filter(|_| status_due.is_none());
        let has_status = status.is_some();
        // First, so that it is no older than it must be.
        writes.splice(..0, status);

        let landings = self.adrift.iter().map(|adrift| adrift.until);
        let deadlines =
            self.failures.retry_times().chain(landings).chain(status_due).chain(repeat_due);
        let revisit = deadlines.filter(|time| *time > now).chain(revisit).min();
        let new_warning = warning.clone().filter(|_| warning != self.warning);
        self.warning = warning;
        Admitted { writes, has_status, revisit, new_warning }
    }

    /// A decision that names an adrift write again has allowed for it. One that does not may spend
    /// the same budget on another object, so its writes of that verb and kind wait.
    fn hold_behind_adrift(
        &mut self,
        writes: &mut Vec<Write>,
        cluster: &Cluster,
        now: Time,
    ) -> Option<Event> {
        self.adrift.retain(|it| now < it.until && cluster.version(it.kind, &it.key) == it.version);
        let mut warning = None;
        for adrift @ PendingWrite { kind, key, .. } in &self.adrift {
            if !writes.iter().any(|write| adrift.is_repeated_by(write))
                && writes.extract_if(.., |write| adrift.competes_with(write)).count() > 0
            {
                let message = format!(
                    "The API server has not said whether it carried out a write to {kind} {}; writes like it wait for up to a minute",
                    key.name
                );
                warning = Some(Event::warning("NoAnswer", message));
            }
        }
        warning
    }

    /// Takes out a creation that repeats the last one too soon, and says when it may go.
    fn hold_repeat(&mut self, writes: &mut Vec<Write>, now: Time) -> Option<Time> {
        self.last_created.take_if(|last| now.since(last.at) > 2 * REFUSAL_BACKOFF.cap);
        let last = self.last_created.as_ref()?;
        let due = last.at + REFUSAL_BACKOFF.after(last.repeats);
        let at =
            writes.iter().position(|it| now < due && it.is_creation() && it.key == last.key)?;
        writes.remove(at);
        Some(due)
    }

    pub(crate) fn succeeded(&mut self, write: &Write, now: Time) {
        if write.is_creation() && !write.is_generated() {
            let last = self.last_created.take().filter(|last| last.key == write.key);
            let repeats = last.map_or(0, |last| last.repeats.saturating_add(1));
            self.last_created = Some(Created { key: write.key.clone(), repeats, at: now });
        }
        // Another write of this batch may just have been refused, and that stands.
        if !self.failures.is_backing_off(write, now) {
            self.failures.clear(write);
            self.creation_streak += usize::from(write.is_creation());
            self.latest_creations += usize::from(write.is_creation());
        }
    }

    /// Returns whether this is news, and not a second refusal within one batch.
    pub(crate) fn refused(&mut self, write: &Write, failure: StatusError, now: Time) -> bool {
        if write.is_creation() {
            self.creation_streak = 0;
        }
        self.failures.add(write, failure, now)
    }

    /// Notes that a write to the object of this name and version may still land.
    pub(crate) fn set_adrift(
        &mut self,
        write: &Write,
        name: &Text,
        version: Option<ResourceVersion>,
        now: Time,
    ) {
        let (kind, key, until) = (write.kind, write.key.sibling(name), now + LATEST_LANDING);
        let purpose = write.purpose();
        self.adrift.retain(|earlier| earlier.purpose != purpose || earlier.key != key);
        self.adrift.push(PendingWrite {
            purpose,
            kind,
            key,
            version,
            until,
            is_exclusive: write.is_exclusive,
        });
    }

    /// Whether this unsent write is all that is left of a decision, and a status from before the news.
    pub(crate) fn is_outdated(&self, write: &Write) -> bool {
        let is_status =
            matches!(write.operation, Operation::Status(_)) && write.live_reads.is_empty();
        is_status && self.has_news && self.unsettled == 1 && !self.rests_on_scales
    }

    /// Whether the writes that have never been sent are to be decided anew.
    pub(crate) fn has_expired(&self, now: Time) -> bool {
        self.first_sent.is_some_and(|time| now.since(time) > LONGEST_BATCH)
    }

    pub(crate) fn has_writes_adrift(&self) -> bool {
        !self.adrift.is_empty()
    }

    /// The clock has been set back.
    pub(crate) fn end_every_wait(&mut self) {
        (self.failures, self.adrift, self.last_created) = Default::default();
    }

    /// Whether its requests have been timing out or failing within the server.
    pub(crate) fn is_troubled(&self) -> bool {
        self.is_unanswered || self.failures.leave_doubt()
    }

    pub(crate) fn keep_doubtful_name(&mut self, slot: Text, name: Text) {
        self.doubtful_names.push((slot, name));
    }

    pub(crate) fn take_doubtful_name(&mut self, slot: &Text) -> Option<Text> {
        // First those that may still be taken, since each is a pod that may yet come.
        let is_adrift = |name: &Text| self.adrift.iter().any(|adrift| adrift.key.name == *name);
        let names = self.doubtful_names.iter().enumerate().filter(|(_, (other, _))| other == slot);
        let (index, _) = names.min_by_key(|(_, (_, name))| !is_adrift(name))?;
        Some(self.doubtful_names.swap_remove(index).1)
    }

    /// Whether forgetting it would lose nothing.
    pub(crate) fn is_blank(&self) -> bool {
        self.unsettled == 0
            && self.failures.is_empty()
            && self.adrift.is_empty()
            && self.doubtful_names.is_empty()
            && self.last_created.is_none()
            && self.warning.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_doubles_until_the_server_cannot_keep_up() {
        let (mut state, mut now) = (WriteState::default(), Time::default());
        let pod = Write::create(Kind::POD, Key::default(), String::new());
        let sizes = [(); 8].map(|()| {
            state.end_batch(now);
            let size = state.slow_start_batch_size();
            (0..size.min(10)).for_each(|_| state.succeeded(&pod, now));
            state.first_sent = Some(now);
            now = now + Duration::from_millis(60 * size as u64);
            size
        });
        assert_eq!(sizes, [1, 2, 4, 8, 16, 21, 21, 21]);
    }
}
