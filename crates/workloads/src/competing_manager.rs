//! Stands back from a whole kind while kube-controller-manager is running it too.
//!
//! Stock shows only when it writes, and an idle stock looks like one that is off. So a subject whose
//! work has been left undone is run again, alone. If that leads to a creation, which stock would
//! have made too, the whole kind is taken back.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rollcall_engine::{Change, Decision, Event, Gate, Write};
use rollcall_objects::Workload;
use rollcall_objects::{FieldManager, Key, Kind, Time};

/// The kind is left alone for at least this long after stock's last write.
const SILENCE_SECONDS: u32 = 60;
/// Stock takes less than this to begin on any work, even if it must change its leader first.
const UNDONE_SECONDS: u32 = 20;
/// A program that makes what we wanted to make within this time is racing us.
const RACE_SECONDS: u32 = 30;
/// An older write is not news: a client has put back a record that it had kept.
const RECENT_SECONDS: u32 = 600;

/// Whether we stand back from a kind. The controller `rollout` must then hold stock, and not us.
#[derive(Clone, Default)]
pub(crate) struct Contest(Arc<AtomicBool>);

impl Contest {
    pub(crate) fn is_on(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

pub(crate) struct CompetingManager {
    kind: Kind,
    contest: Contest,
    /// Stock's last write, while we stand back.
    last_seen: Option<Time>,
    /// The subjects that have been told of it.
    subjects: BTreeMap<Key, SubjectState>,
    /// The subjects that have lately wanted to create something, oldest first.
    creating: VecDeque<(Time, Key)>,
    /// A program of unknown name that has done a controller's work, for which subject, and when.
    suspect: Option<(FieldManager, Key, Time)>,
    /// Stock's last status write, where the server has dropped the record. A user who replaces an
    /// object with a saved copy brings that record back.
    dropped_records: HashMap<Key, Time>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum SubjectState {
    #[default]
    AtRest,
    UndoneSince(Time),
    TakenBack,
}

impl CompetingManager {
    pub(crate) fn new(kind: Kind, contest: Contest) -> Self {
        let (last_seen, subjects, creating, suspect, dropped_records) = Default::default();
        Self { kind, contest, last_seen, subjects, creating, suspect, dropped_records }
    }

    fn see(&mut self, time: Option<Time>) {
        self.last_seen = time;
        self.contest.0.store(time.is_some(), Ordering::Relaxed);
    }

    fn leaves(&self, key: &Key) -> bool {
        self.last_seen.is_some() && self.subjects.get(key) != Some(&SubjectState::TakenBack)
    }

    fn stand_back(&mut self, key: &Key, now: Time) {
        self.see(Some(now));
        self.subjects.insert(key.clone(), SubjectState::AtRest);
        let taken_back = self.subjects.values_mut().filter(|it| **it == SubjectState::TakenBack);
        taken_back.for_each(|state| *state = SubjectState::AtRest);
    }

    fn warning(&self) -> Event {
        let controller = match self.kind {
            Kind::POD_DISRUPTION_BUDGET => "disruption".to_owned(),
            kind => kind.name().to_lowercase(),
        };
        let message = format!(
            "kube-controller-manager is also running this {0}, so rollcall leaves every {0} alone; turn the {controller} controller off in one of the two",
            self.kind
        );
        Event::warning("CompetingManager", message)
    }
}

impl<Spec, Status> Gate<Workload<Spec, Status>> for CompetingManager {
    fn subject_changed(&mut self, change: &Change<Workload<Spec, Status>>, now: Time) {
        let Some(old) = &change.old else { return };
        let key = &old.meta.key;
        let Some(new) = &change.new else {
            self.subjects.remove(key);
            self.dropped_records.remove(key);
            return;
        };
        let is_eviction = new.stock_wrote_status.is_some_and(|write| write.is_eviction);
        let [old, new] = [old, new].map(|it| it.stock_wrote_status.map(|write| write.time));
        let known = old.max(self.dropped_records.remove(key));
        if let Some(known) = known.filter(|_| new < known) {
            self.dropped_records.insert(key.clone(), known);
        }
        if new > known
            && !is_eviction
            && new.is_some_and(|time| now < time.plus_seconds(RECENT_SECONDS))
        {
            self.stand_back(key, now);
        }
    }

    /// Stock can be built into a program of any name. One that makes just what we were about to, and
    /// for two subjects, is running the kind.
    fn dependent_created(&mut self, key: &Key, by: &FieldManager, now: Time) -> bool {
        if by.is_rollcall() || by.is_kubectl() {
            return false;
        }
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
        true
    }

    /// A budget's controller creates nothing, so there any write will do.
    fn write_succeeded(&mut self, write: &Write) -> Vec<Key> {
        let is_proof = write.is_creation() || self.kind == Kind::POD_DISRUPTION_BUDGET;
        // A write that was on its way when stock was seen proves nothing.
        if !is_proof || self.subjects.values().all(|state| *state != SubjectState::TakenBack) {
            return Vec::new();
        }
        tracing::info!("running every {} again, as no other manager does", self.kind);
        self.see(None);
        std::mem::take(&mut self.subjects).into_keys().collect()
    }

    fn is_closed(&self, key: &Key) -> bool {
        self.leaves(key)
    }

    fn filter(&mut self, key: &Key, decision: Decision<()>, now: Time) -> Decision<()> {
        if decision.writes.iter().any(Write::is_creation) {
            let is_old = |(time, _): &mut (Time, Key)| time.plus_seconds(RACE_SECONDS) <= now;
            while self.creating.pop_front_if(is_old).is_some() {}
            self.creating.push_back((now, key.clone()));
        }
        let Some(last_seen) = self.last_seen.filter(|_| self.leaves(key)) else { return decision };
        let mut due = None;
        if !decision.writes.is_empty() || decision.status.is_some() {
            let state = self.subjects.entry(key.clone()).or_default();
            let since = if let SubjectState::UndoneSince(since) = *state { since } else { now };
            let end =
                since.plus_seconds(UNDONE_SECONDS).max(last_seen.plus_seconds(SILENCE_SECONDS));
            // It is further off than that only if the clock has been set back.
            if end <= now || end > now.plus_seconds(SILENCE_SECONDS) {
                *state = SubjectState::TakenBack;
                return decision;
            }
            (*state, due) = (SubjectState::UndoneSince(since), Some(end));
        } else if decision.scales_to_read.is_empty() {
            self.subjects.entry(key.clone()).and_modify(|state| *state = SubjectState::AtRest);
        }
        Decision {
            warning: self.subjects.contains_key(key).then(|| self.warning()),
            revisit: due.into_iter().chain(decision.revisit).min(),
            // The decision that follows these reads shows whether there is work.
            scales_to_read: decision.scales_to_read,
            ..Decision::default()
        }
    }
}
