//! Merges the statuses that only count a change under way.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rollcall_objects::{Key, Time};

/// A routine status waits until the one before it is this old.
const SPACING: Duration = Duration::from_millis(200);

/// The subjects whose status was written a moment ago.
#[derive(Default)]
pub(super) struct StatusDebounce {
    due: HashMap<Key, Time>,
    in_order: VecDeque<(Time, Key)>,
}

impl StatusDebounce {
    /// Until when a routine status of this subject waits, if it does.
    pub(super) fn held_until(&self, key: &Key, now: Time) -> Option<Time> {
        // It is further off only if the clock has been set back.
        self.due.get(key).copied().filter(|due| now < *due && *due <= now + SPACING)
    }

    pub(super) fn note_write(&mut self, key: &Key, now: Time) {
        let is_over = |(due, _): &mut (Time, Key)| *due <= now || *due > now + SPACING;
        while let Some((due, key)) = self.in_order.pop_front_if(is_over) {
            if self.due.get(&key) == Some(&due) {
                self.due.remove(&key);
            }
        }
        self.due.insert(key.clone(), now + SPACING);
        self.in_order.push_back((now + SPACING, key.clone()));
    }
}
