//! Backing off from pods that end without ever being ready.

use std::time::Duration;

use rollcall_engine::{Backoff, Change};
use rollcall_objects::{Pod, Selector, Time};

const BACKOFF: Backoff = Backoff { first: Duration::from_secs(1), cap: Duration::from_secs(60) };

/// How often replacing a pod has been in vain.
///
/// The first failure is replaced at once, the next ones after 1, 2, 4... seconds. Pods that fail
/// together count once, and a pod that turns ready clears the record.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Relapses {
    in_a_row: u32,
    /// Whether no pod has come since the last failure.
    awaits_replacement: bool,
    not_before: Option<Time>,
}

impl Relapses {
    /// Takes in a change to one of the owner's pods.
    pub(crate) fn observe(&mut self, change: &Change<Pod>, selector: &Selector, now: Time) {
        let Some(new) = change.new.as_ref().filter(|new| !new.meta.deleting) else { return };
        let has_failed = match &change.old {
            Some(old) if new.is_ready && !old.is_ready => return *self = Self::default(),
            Some(old) => old.is_active() && new.is_finished(),
            None => {
                self.awaits_replacement = false;
                // A webhook that rewrites labels makes every new pod a stranger to its owner.
                !selector.matches(&new.meta.labels)
            }
        };
        if has_failed && !self.awaits_replacement {
            self.not_before = Some(now + BACKOFF.after(self.in_a_row));
            self.in_a_row = self.in_a_row.saturating_add(1);
            self.awaits_replacement = true;
        }
    }

    /// When the next pod may come, if not now.
    pub(crate) fn holds_until(&self, now: Time) -> Option<Time> {
        self.not_before.filter(|time| *time > now)
    }

    /// Whether there is nothing on record.
    pub(crate) fn is_clear(&self) -> bool {
        self.in_a_row == 0
    }
}
