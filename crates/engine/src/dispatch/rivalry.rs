//! Stands back from a whole kind while kube-controller-manager is running it too.
//!
//! Stock shows only when it writes, and an idle stock looks like one that is off. So a subject whose
//! work has been left undone is run again, alone. If that leads to a creation, which stock would
//! have made too, the whole kind is taken back.

use std::collections::{BTreeMap, HashMap, VecDeque};

use rollcall_objects::{FieldManager, Key, Kind, Time};

use super::Agenda;
use crate::{Decision, Notice, Write};

/// The kind is left alone for at least this long after stock's last write.
const SILENCE_SECONDS: u32 = 60;
/// Stock takes less than this to begin on any work, even if it must change its leader first.
const UNDONE_SECONDS: u32 = 20;
/// A program that makes what we wanted to make within this time is racing us.
const RACE_SECONDS: u32 = 30;
/// An older write is not news: a client has put back a record that it had kept.
const RECENT_SECONDS: u32 = 600;

pub(super) struct Rivalry {
    kind: Kind,
    /// Stock's last write, while we stand back.
    last_seen: Option<Time>,
    /// The subjects that have been told of it.
    told: BTreeMap<Key, Standing>,
    /// The subjects that have lately wanted to create something, oldest first.
    creating: VecDeque<(Time, Key)>,
    /// A program of unknown name that has done a controller's work, for which subject, and when.
    suspect: Option<(FieldManager, Key, Time)>,
    /// Stock's last status write, where the server has dropped the record. A user who replaces an
    /// object with a saved copy brings that record back.
    dropped_records: HashMap<Key, Time>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Standing {
    #[default]
    AtRest,
    UndoneSince(Time),
    TakenBack,
}

impl Rivalry {
    pub(super) fn new(kind: Kind) -> Self {
        let (last_seen, told, creating, suspect, dropped_records) = Default::default();
        Self { kind, last_seen, told, creating, suspect, dropped_records }
    }

    pub(super) fn is_standing_back(&self) -> bool {
        self.last_seen.is_some()
    }

    pub(super) fn leaves(&self, key: &Key) -> bool {
        self.is_standing_back() && self.told.get(key) != Some(&Standing::TakenBack)
    }

    /// Takes the time of stock's last status write, before and after a change to a subject.
    pub(super) fn notice_status(&mut self, key: &Key, [old, new]: [Option<Time>; 2], now: Time) {
        let known = old.max(self.dropped_records.remove(key));
        if let Some(known) = known.filter(|_| new < known) {
            self.dropped_records.insert(key.clone(), known);
        }
        if new > known && new.is_some_and(|time| now < time.plus_seconds(RECENT_SECONDS)) {
            self.stand_back(key, now);
        }
    }

    /// Takes note that a program has made a pod or a ReplicaSet for a subject.
    ///
    /// Stock can be built into a program of any name. One that makes just what we were about to, and
    /// for two subjects, is running the kind.
    pub(super) fn notice_creation(&mut self, key: &Key, by: &FieldManager, now: Time) {
        let is_recent = |time: Time, seconds| now < time.plus_seconds(seconds);
        let is_race =
            self.creating.iter().any(|(time, it)| it == key && is_recent(*time, RACE_SECONDS));
        let is_second_race = is_race
            && self.suspect.replace((by.clone(), key.clone(), now)).is_some_and(
                |(manager, other, time)| {
                    manager == *by && other != *key && is_recent(time, RECENT_SECONDS)
                },
            );
        if by.is_stock() || is_second_race {
            self.stand_back(key, now);
        }
    }

    /// A budget's controller creates nothing, so there any write will do.
    pub(super) fn notice_success(&mut self, write: &Write, agenda: &mut Agenda) {
        let is_proof = write.is_creation() || self.kind == Kind::POD_DISRUPTION_BUDGET;
        // A write that was on its way when stock was seen proves nothing.
        if is_proof && self.told.values().any(|standing| *standing == Standing::TakenBack) {
            tracing::info!("running every {} again, as no other manager does", self.kind);
            self.last_seen = None;
            std::mem::take(&mut self.told).keys().for_each(|key| agenda.wake(key));
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.told.remove(key);
        self.dropped_records.remove(key);
    }

    /// What may be carried out of a decision: all of it, or if its subject is left to stock nothing.
    pub(super) fn filter<Wait>(
        &mut self,
        key: &Key,
        decision: Decision<Wait>,
        now: Time,
    ) -> Decision<Wait> {
        if decision.writes.iter().any(Write::is_creation) {
            let is_old = |(time, _): &mut (Time, Key)| time.plus_seconds(RACE_SECONDS) <= now;
            while self.creating.pop_front_if(is_old).is_some() {}
            self.creating.push_back((now, key.clone()));
        }
        let Some(last_seen) = self.last_seen.filter(|_| self.leaves(key)) else { return decision };
        let mut due = None;
        if !decision.writes.is_empty() || decision.status.is_some() {
            let standing = self.told.entry(key.clone()).or_default();
            let since = if let Standing::UndoneSince(since) = *standing { since } else { now };
            let end =
                since.plus_seconds(UNDONE_SECONDS).max(last_seen.plus_seconds(SILENCE_SECONDS));
            // It is further off than that only if the clock has been set back.
            if end <= now || end > now.plus_seconds(SILENCE_SECONDS) {
                *standing = Standing::TakenBack;
                return decision;
            }
            (*standing, due) = (Standing::UndoneSince(since), Some(end));
        } else if decision.scales_to_read.is_empty() {
            self.told.entry(key.clone()).and_modify(|standing| *standing = Standing::AtRest);
        }
        Decision {
            warning: self.told.contains_key(key).then(|| self.warning()),
            revisit: due.into_iter().chain(decision.revisit).min(),
            // The decision that follows these reads shows whether there is work.
            scales_to_read: decision.scales_to_read,
            ..Decision::default()
        }
    }

    fn stand_back(&mut self, key: &Key, now: Time) {
        self.last_seen = Some(now);
        self.told.insert(key.clone(), Standing::AtRest);
        let taken_back = self.told.values_mut().filter(|it| **it == Standing::TakenBack);
        taken_back.for_each(|standing| *standing = Standing::AtRest);
    }

    fn warning(&self) -> Notice {
        let controller = match self.kind {
            Kind::POD_DISRUPTION_BUDGET => "disruption".to_owned(),
            kind => kind.name().to_lowercase(),
        };
        let message = format!(
            "kube-controller-manager is also running this {0}, so rollcall leaves every {0} alone; turn the {controller} controller off in one of the two",
            self.kind
        );
        Notice::warning("CompetingManager", message)
    }
}
