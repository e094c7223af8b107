//! Which subjects of one controller are due for a decision, and when.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use rollcall_objects::{Key, Text, Time};

use super::{Ledger, Timings};
use crate::contract::Purpose;

#[derive(Default)]
pub(crate) struct Agenda {
    /// First come, first served. An entry counts only if it is in `queued`.
    queue: VecDeque<Key>,
    /// Since when each has been due.
    queued: HashMap<Key, Time>,
    /// The time of the engine's latest call.
    pub(super) now: Time,
    pub(super) queue_durations: Timings,
    /// How often a subject has joined the queue.
    pub(super) adds: u64,
    timers: BTreeSet<(Time, Key)>,
    timer_of: HashMap<Key, Time>,
    /// Only subjects with something to remember have one.
    pub(super) ledgers: BTreeMap<Key, Ledger>,
}

impl Agenda {
    pub(crate) fn wake(&mut self, key: &Key) {
        if !self.queued.contains_key(key) {
            self.queued.insert(key.clone(), self.now);
            self.queue.push_back(key.clone());
            self.adds += 1;
        }
    }

    pub(crate) fn retry_refused(&mut self, namespace: &Text) {
        let ledgers = self.ledgers.range_mut(Key::new(namespace, "")..);
        let is_creation = |purpose: &Purpose| matches!(purpose, Purpose::Create(_));
        let refused: Vec<_> = ledgers
            .take_while(|(key, _)| key.namespace == *namespace)
            .filter_map(|(key, ledger)| {
                ledger.refusals.end_backoff(is_creation).then(|| key.clone())
            })
            .collect();
        refused.iter().for_each(|key| self.wake(key));
    }

    pub(super) fn depth(&self) -> usize {
        self.queued.len()
    }

    /// The next subject to decide. One with unsettled writes is woken again when they settle.
    pub(super) fn pop(&mut self) -> Option<Key> {
        loop {
            let key = self.queue.pop_front()?;
            if let Some(since) = self.queued.remove(&key)
                && self.ledgers.get(&key).is_none_or(|ledger| ledger.unsettled == 0)
            {
                self.queue_durations.observe(self.now.since(since));
                return Some(key);
            }
        }
    }

    pub(super) fn set_timer(&mut self, key: &Key, time: Option<Time>) {
        if let Some(old) = self.timer_of.remove(key) {
            self.timers.remove(&(old, key.clone()));
        }
        if let Some(time) = time {
            self.timer_of.insert(key.clone(), time);
            self.timers.insert((time, key.clone()));
        }
    }

    pub(super) fn fire_timers(&mut self, now: Time) {
        while let Some((_, key)) = self.timers.first().filter(|(time, _)| *time <= now).cloned() {
            self.set_timer(&key, None);
            self.wake(&key);
        }
    }

    pub(super) fn end_every_wait(&mut self) {
        self.ledgers.values_mut().for_each(Ledger::end_every_wait);
        self.fire_timers(Time::from_unix_ms(i64::MAX));
    }

    pub(super) fn next_timer(&self) -> Option<Time> {
        self.timers.first().map(|(time, _)| *time)
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.set_timer(key, None);
        self.ledgers.remove(key);
        self.queued.remove(key);
        // A standby decides nothing, so nothing else would shorten its queue.
        if self.queue.len() > 2 * self.queued.len() {
            let mut unseen = self.queued.clone();
            self.queue.retain(|key| unseen.remove(key).is_some());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subjects_that_come_and_go_undecided_leave_nothing_behind() {
        let (mut agenda, staying) = (Agenda::default(), Key::global("staying"));
        agenda.wake(&staying);
        for number in 0..100 {
            let key = Key::global((number % 7).to_string());
            agenda.wake(&key);
            agenda.forget(&key);
            assert!(agenda.queue.len() <= 2);
        }
        assert_eq!([agenda.pop(), agenda.pop()], [Some(staying), None]);
    }
}
