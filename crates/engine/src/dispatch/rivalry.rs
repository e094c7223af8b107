//! Stands back from a whole kind while kube-controller-manager is running it too.
//!
//! Stock shows only when it writes. An idle stock looks like one that is off, so the kind is taken
//! back only once some work has been left undone.

use std::collections::{BTreeMap, HashMap};

use rollcall_objects::{Key, Kind, Manager, Time};

use super::Agenda;
use crate::{Decision, Notice};

/// The kind is left alone for at least this long after stock's last write.
const SILENCE_SECONDS: u32 = 60;
/// Stock takes less than this to begin on any work, even if it must change its leader first.
const UNDONE_SECONDS: u32 = 20;
/// An older write is not news: a client has put back a record that it had kept.
const RECENT_SECONDS: u32 = 600;

pub(super) struct Rivalry {
    kind: Kind,
    /// Stock's last write, while we stand back.
    last_seen: Option<Time>,
    /// The subjects that have been told of it, each with the time since which it has had work undone.
    told: BTreeMap<Key, Option<Time>>,
    /// A program of unknown name that has done a controller's work, for which subject, and when.
    suspect: Option<(Manager, Key, Time)>,
    /// Stock's last status write, where the server has dropped the record. A user who replaces an
    /// object with a saved copy brings that record back.
    dropped_records: HashMap<Key, Time>,
}

impl Rivalry {
    pub(super) fn new(kind: Kind) -> Self {
        let (last_seen, told, suspect, dropped_records) = Default::default();
        Self { kind, last_seen, told, suspect, dropped_records }
    }

    pub(super) fn is_standing_back(&self) -> bool {
        self.last_seen.is_some()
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
    /// Stock can be built into a program of any name. A person may copy one pod, but a program that
    /// makes them for two subjects is running the kind.
    pub(super) fn notice_creation(&mut self, key: &Key, by: &Manager, now: Time) {
        let earlier = self.suspect.replace((by.clone(), key.clone(), now));
        let is_habit = earlier.is_some_and(|(manager, other, time)| {
            manager == *by && other != *key && now < time.plus_seconds(RECENT_SECONDS)
        });
        if by.is_stock() || is_habit || self.is_standing_back() {
            self.stand_back(key, now);
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.told.remove(key);
        self.dropped_records.remove(key);
    }

    /// What may be carried out of a decision: all of it, or while we stand back nothing.
    pub(super) fn filter<Wait>(
        &mut self,
        key: &Key,
        decision: Decision<Wait>,
        agenda: &mut Agenda,
        now: Time,
    ) -> Decision<Wait> {
        let Some(last_seen) = self.last_seen else { return decision };
        let mut due = None;
        if !decision.writes.is_empty() || decision.status.is_some() {
            let since = *self.told.entry(key.clone()).or_default().get_or_insert(now);
            due = Some(
                since.plus_seconds(UNDONE_SECONDS).max(last_seen.plus_seconds(SILENCE_SECONDS)),
            );
        } else if let Some(since) = self.told.get_mut(key) {
            *since = None;
        }
        // It is further off than that only if the clock has been set back.
        if due.is_some_and(|due| due <= now || due > now.plus_seconds(SILENCE_SECONDS)) {
            tracing::info!("running every {} again, as no other manager does", self.kind);
            self.last_seen = None;
            std::mem::take(&mut self.told).keys().for_each(|key| agenda.wake(key));
            return decision;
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
        self.told.entry(key.clone()).or_default();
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
