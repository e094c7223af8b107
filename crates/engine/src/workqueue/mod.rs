//! Which subjects of one controller are due for a decision, and when.

mod failures;
mod metrics;
mod write_state;

pub use metrics::{QueueMetrics, Timings};
pub(crate) use write_state::WriteState;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use rollcall_objects::{Key, Text, Time};

use crate::decision::Purpose;

/// An empty queue keeps room for this many.
pub(crate) const USUAL_ROOM: usize = 256;

#[derive(Default)]
pub(crate) struct WorkQueue {
    /// First come, first served. An entry counts only if it is in `queued`.
    order: VecDeque<Key>,
    /// Since when each has been due.
    queued: HashMap<Key, Time>,
    /// The time of the engine's latest call.
    pub(crate) now: Time,
    pub(crate) queue_durations: Timings,
    /// How often a subject has joined the queue.
    pub(crate) adds: u64,
    timers: BTreeSet<(Time, Key)>,
    timer_of: HashMap<Key, Time>,
    /// Only subjects with something to remember have one.
    pub(crate) write_states: BTreeMap<Key, WriteState>,
}

impl WorkQueue {
    pub(crate) fn wake(&mut self, key: &Key) {
        if !self.queued.contains_key(key) {
            self.queued.insert(key.clone(), self.now);
            self.order.push_back(key.clone());
            self.adds += 1;
        }
    }

    pub(crate) fn retry_refused(&mut self, namespace: &Text) {
        let write_states = self.write_states.range_mut(Key::new(namespace, "")..);
        let is_creation = |purpose: &Purpose| matches!(purpose, Purpose::Create(_));
        let refused: Vec<_> = write_states
            .take_while(|(key, _)| key.namespace == *namespace)
            .filter_map(|(key, write_state)| {
                write_state.failures.end_backoff(is_creation).then(|| key.clone())
            })
            .collect();
        refused.iter().for_each(|key| self.wake(key));
    }

    /// Gives back the room that a burst has taken, once it is over.
    pub(crate) fn shrink(&mut self) {
        self.order.shrink_to(USUAL_ROOM);
        self.queued.shrink_to(USUAL_ROOM);
        self.timer_of.shrink_to(USUAL_ROOM);
    }

    pub(crate) fn depth(&self) -> usize {
        self.queued.len()
    }

    /// The next subject to decide. One with unsettled writes is woken again when they settle.
    pub(crate) fn pop(&mut self) -> Option<Key> {
        loop {
            let key = self.order.pop_front()?;
            let Some(since) = self.queued.remove(&key) else { continue };
            match self.write_states.get_mut(&key).filter(|write_state| write_state.unsettled > 0) {
                Some(write_state) => write_state.has_news = true,
                None => {
                    self.queue_durations.observe(self.now.since(since));
                    return Some(key);
                }
            }
        }
    }

    pub(crate) fn set_timer(&mut self, key: &Key, time: Option<Time>) {
        if let Some(old) = self.timer_of.remove(key) {
            self.timers.remove(&(old, key.clone()));
        }
        if let Some(time) = time {
            self.timer_of.insert(key.clone(), time);
            self.timers.insert((time, key.clone()));
        }
    }

    pub(crate) fn fire_timers(&mut self, now: Time) {
        while let Some((_, key)) = self.timers.first().filter(|(time, _)| *time <= now).cloned() {
            self.set_timer(&key, None);
            self.wake(&key);
        }
    }

    pub(crate) fn end_every_wait(&mut self) {
        self.write_states.values_mut().for_each(WriteState::end_every_wait);
        self.fire_timers(Time::from_unix_ms(i64::MAX));
    }

    pub(crate) fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub(crate) fn forget(&mut self, key: &Key) {
        self.set_timer(key, None);
        self.write_states.remove(key);
        self.queued.remove(key);
        // A standby decides nothing, so nothing else would shorten its queue.
        if self.order.len() > 2 * self.queued.len() {
            let mut unseen = self.queued.clone();
            self.order.retain(|key| unseen.remove(key).is_some());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_that_come_and_go_undecided_leave_nothing_behind() {
        let (mut queue, staying) = (WorkQueue::default(), Key::cluster_scoped("staying"));
        queue.wake(&staying);
        for number in 0..100 {
            let key = Key::cluster_scoped((number % 7).to_string());
            queue.wake(&key);
            queue.forget(&key);
            assert!(queue.order.len() <= 2);
        }
        assert_eq!([queue.pop(), queue.pop()], [Some(staying), None]);
    }
}
