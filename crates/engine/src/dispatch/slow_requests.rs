//! Requests that are expected to be slow share a few places, and their subjects take turns.

use std::collections::{HashMap, VecDeque};

use rollcall_objects::Text;

use super::Flight;

/// Subjects behind a dead webhook must not take every place in the lane.
const PLACES: usize = 4;

#[derive(Default)]
pub(super) struct SlowRequests {
    in_flight: usize,
    /// The UIDs of the subjects that wait, in the order of their turns.
    turns: VecDeque<Text>,
    waiting: HashMap<Text, VecDeque<Flight>>,
}

impl SlowRequests {
    /// Gives the request back if it has a place, and otherwise keeps it.
    pub(super) fn admit(&mut self, flight: Flight) -> Option<Flight> {
        if self.in_flight < PLACES {
            self.in_flight += 1;
            return Some(flight);
        }
        let queue = self.waiting.entry(flight.subject.uid.clone()).or_default();
        self.turns.extend(queue.is_empty().then(|| flight.subject.uid.clone()));
        queue.push_back(flight);
        None
    }

    pub(super) fn free_a_place(&mut self) {
        self.in_flight -= 1;
    }

    /// The request whose turn it is, if there is a place.
    pub(super) fn next(&mut self) -> Option<Flight> {
        let uid = self.turns.pop_front_if(|_| self.in_flight < PLACES)?;
        let mut queue = self.waiting.remove(&uid)?;
        let flight = queue.pop_front();
        if !queue.is_empty() {
            self.turns.push_back(uid.clone());
            self.waiting.insert(uid, queue);
        }
        flight
    }

    pub(super) fn subjects(&self) -> usize {
        self.turns.len()
    }

    pub(super) fn flights(&self) -> impl Iterator<Item = &Flight> {
        self.waiting.values().flatten()
    }
}
