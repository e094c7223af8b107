//! Backing off from pods that end without ever being ready.

use std::time::Duration;

use rollcall_engine::{Backoff, Change, Event};
use rollcall_objects::pod::Pod;
use rollcall_objects::{LabelSelector, Time};

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), cap: Duration::from_secs(60) };
/// A pod that is deleted this young was deleted by a program, which may do so again: the garbage
/// collector does, if the owner is gone and our watch is late to say so.
const INFANCY: Duration = Duration::from_secs(5);

/// How often replacing a pod has been in vain.
///
/// The first failure is replaced at once, the next ones after 1, 2, 4... seconds. Pods that fail
/// together count once, and a pod that turns ready clears the record.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct FailureBackoff {
    in_a_row: u32,
    /// Whether no pod has come since the last failure.
    awaits_replacement: bool,
    not_before: Option<Time>,
    /// How many pods have failed since the wait began.
    failed: u32,
}

impl FailureBackoff {
    /// Takes in a change to one of the owner's pods.
    pub(crate) fn observe(&mut self, change: &Change<Pod>, selector: &LabelSelector, now: Time) {
        let age = |pod: &Pod| now.since(pod.meta.created);
        let has_failed = match (&change.old, change.new.as_ref().filter(|new| !new.meta.deleting)) {
            (Some(old), Some(new))
                if new.is_ready && !old.is_ready && selector.matches(&new.meta.labels) =>
            {
                return *self = Self::default();
            }
            // The end of a pod that served, or that outlived any back-off, is no loop.
            (Some(old), _) if old.is_ready || !old.is_active() || age(old) > BACKOFF.cap => false,
            (Some(_), Some(new)) => new.is_finished(),
            (Some(old), None) => age(old) < INFANCY,
            (None, Some(new)) => {
                self.awaits_replacement = false;
                // A webhook that rewrites labels makes every new pod a stranger to its owner.
                !selector.matches(&new.meta.labels)
            }
            (None, None) => false,
        };
        if has_failed && !self.awaits_replacement && self.holds_until(now).is_none() {
            self.not_before = Some(now + BACKOFF.after(self.in_a_row));
            self.in_a_row = self.in_a_row.saturating_add(1);
            (self.awaits_replacement, self.failed) = (true, 0);
        }
        self.failed = self.failed.saturating_add(has_failed.into());
    }

    /// When the next pod may come, if not now.
    pub(crate) fn holds_until(&self, now: Time) -> Option<Time> {
        // It is further off than that only if the clock has been set back.
        self.not_before.filter(|time| *time > now && *time <= now + BACKOFF.cap)
    }

    /// How many replacements must wait. Any other pod may come at once.
    pub(crate) fn held(&self, now: Time) -> u32 {
        self.holds_until(now).map_or(0, |_| self.failed)
    }

    /// What to tell users, once the wait is long enough to puzzle them.
    pub(crate) fn warning(&self, now: Time) -> Option<Event> {
        let message =
            "Pods keep ending before they are ready, so their replacements wait for up to a minute";
        self.holds_until(now)
            .filter(|_| self.in_a_row > 3)
            .map(|_| Event::warning("BackOff", message))
    }

    /// Whether there is nothing on record.
    pub(crate) fn is_clear(&self) -> bool {
        self.in_a_row == 0
    }
}
