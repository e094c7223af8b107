//! The order in which the controllers of one engine write.
//!
//! In each round, each has a turn of about the same work. So what comes together is seen together,
//! as it is when many requests are in flight, and large objects take no more than their share.

use std::collections::{BTreeMap, VecDeque};

use rollcall_engine::{Engine, Lane};
use rollcall_objects::{Action, Request};

/// The bytes of requests that a lane may send in one turn.
const TURN_BYTES: usize = 128 << 10;
/// What even the smallest counts for.
const LEAST_BYTES: usize = 2 << 10;

#[derive(Default)]
pub(crate) struct Turns {
    /// The lanes that have not had their turn. None between rounds.
    round: Option<VecDeque<Lane>>,
    /// What each lane has sent in this turn, or beyond its last.
    spent: BTreeMap<Lane, usize>,
}

impl Turns {
    /// What `poll` gives for the lane whose turn it is. None ends the round.
    pub(crate) fn next<T>(
        &mut self,
        engine: &mut Engine,
        mut poll: impl FnMut(&mut Engine, Lane) -> Option<(T, Request)>,
    ) -> Option<(T, Request)> {
        let round = self.round.get_or_insert_with(|| engine.busy_lanes().collect());
        while let Some(&lane) = round.front() {
            let spent = self.spent.remove(&lane).unwrap_or(0);
            if spent >= TURN_BYTES {
                self.spent.insert(lane, spent - TURN_BYTES);
            } else if let Some(next) = poll(engine, lane) {
                self.spent.insert(lane, spent + bytes(&next.1));
                return Some(next);
            }
            round.pop_front();
        }
        self.round = None;
        None
    }

    /// Lets every lane go on, as nobody else has anything to send. Says whether any had to wait.
    pub(crate) fn forgive(&mut self) -> bool {
        !std::mem::take(&mut self.spent).is_empty()
    }
}

fn bytes(request: &Request) -> usize {
    match &request.action {
        Action::Create(json) | Action::Patch(json) | Action::PatchStatus(json) => {
            json.len().max(LEAST_BYTES)
        }
        _ => LEAST_BYTES,
    }
}
