//! One engine, wired to the in-memory API as a process is to a real one.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use rollcall_api::{Api, WatchCacheEvent};
use rollcall_engine::{Engine, Lane, RequestId, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Request, Time};

use crate::turns::Turns;

/// What goes wrong with a request.
#[derive(Clone, Debug)]
pub enum Fault {
    /// It is not applied, and this is the reply.
    Refuse(StatusError),
    /// It gets no answer, and is applied after this long.
    TimeOut(Duration),
}

pub(crate) struct Process {
    pub(crate) engine: Engine,
    /// Kinds whose watch delivers nothing for now.
    pub(crate) stalled: BTreeSet<Kind>,
    kinds: BTreeSet<Kind>,
    undelivered: VecDeque<WatchCacheEvent>,
    pub(crate) turns: Turns,
}

impl Process {
    /// The API's changes so far must have been taken, as the lists include them.
    pub(crate) fn start(engine: Engine, api: &Api, now: Time) -> Self {
        let (stalled, kinds, undelivered, turns) = Default::default();
        let mut process = Self { engine, stalled, kinds, undelivered, turns };
        process.follow_kinds(api, now);
        process
    }

    /// Lists the kinds that the engine has gained, and stops watching those that it has lost.
    pub(crate) fn follow_kinds(&mut self, api: &Api, now: Time) {
        self.kinds = self.engine.kinds();
        self.engine.take_changed_kinds().into_iter().for_each(|kind| self.list(kind, api, now));
    }

    /// Replaces whatever the watch of a kind has not delivered with a fresh list.
    pub(crate) fn list(&mut self, kind: Kind, api: &Api, now: Time) {
        self.undelivered.retain(|change| change.kind != kind);
        self.engine.handle_update(kind, Update::ListBegan, now);
        for object in api.all(kind) {
            let identity = object.identity();
            let update = Update::Listed(Encoded::from(&object.json).known_as(&identity));
            self.engine.handle_update(kind, update, now);
        }
        self.engine.handle_update(kind, Update::ListEnded(api.version()), now);
    }

    pub(crate) fn offer(&mut self, changes: &[WatchCacheEvent]) {
        self.undelivered.extend(changes.iter().filter(|it| self.kinds.contains(&it.kind)).cloned());
    }

    /// Catches up, decides, and gives the next request of a lane that has room. Unless it `is_in_order`,
    /// none means only that the round is over.
    pub(crate) fn poll(
        &mut self,
        is_in_order: bool,
        has_room: impl Fn(Lane) -> bool,
        now: Time,
    ) -> Option<(Lane, RequestId, Request)> {
        self.undelivered.retain(|WatchCacheEvent { kind, object, is_deletion, .. }| {
            let identity = object.identity();
            let json = Encoded::from(&object.json).known_as(&identity);
            let is_stalled = self.stalled.contains(kind);
            if !is_stalled {
                let update =
                    if *is_deletion { Update::Deleted(json) } else { Update::Changed(json) };
                self.engine.handle_update(*kind, update, now);
            }
            is_stalled
        });
        self.engine.advance(now);
        let poll = |engine: &mut Engine, lane| {
            let (ticket, request) = has_room(lane).then(|| engine.poll_request(lane, now))??;
            Some(((lane, ticket), request))
        };
        let ((lane, ticket), request) = if is_in_order {
            let lanes: Vec<_> = self.engine.busy_lanes().collect();
            lanes.into_iter().find_map(|lane| poll(&mut self.engine, lane))
        } else {
            self.turns.next(&mut self.engine, poll)
        }?;
        Some((lane, ticket, request))
    }
}
