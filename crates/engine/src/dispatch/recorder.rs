//! Records events in few writes.
//!
//! Events about one object gather for a moment. Those that differ only in the name that they end
//! with become one event, and one that was already written has its count raised.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Request, Text, Time};
use serde_json::json;

use super::Subject;
use crate::Backoff;
use crate::decision::{Event, EventType};

const GATHERING: Duration = Duration::from_millis(500);
/// While a decision is still being carried out, they gather for up to this long.
const LONGEST_GATHERING: Duration = Duration::from_secs(10);
/// A controller may record this many events of an object at once, and then one for each [`STEADY_INTERVAL`].
const BURST: u32 = 25;
const STEADY_INTERVAL: Duration = Duration::from_secs(30);
/// While so many wait to be sent, the others go on gathering, and warnings are the next to go.
const MOST_UNSENT: usize = 1000;
/// Beyond these bounds events are dropped: they are news, not a record.
const MOST_GATHERED: usize = 16;
const MOST_RETRIES: usize = 10_000;
const MOST_TRIES: u32 = 10;
const LONGEST_WAIT: Duration = Duration::from_secs(20 * 60);
const RETRY_BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), cap: Duration::from_secs(10) };
const MOST_NAMES: usize = 5;
const MOST_REMEMBERED: usize = 4;
/// Well short of the hour after which the server deletes an event.
const REMEMBERED_FOR: Duration = Duration::from_secs(20 * 60);
/// Leaves room for a dot and 16 digits within the 253 characters of a name.
const LONGEST_STEM: usize = 236;

pub(crate) struct EventRecorder {
    logs: BTreeMap<LogKey, EventLog>,
    flushes: BTreeSet<(Time, LogKey)>,
    /// Further flushes, for the warnings that came during a backlog.
    urgent: BTreeSet<(Time, LogKey)>,
    unsent: VecDeque<UnsentEvent>,
    /// Events that met a busy server, in the order of when they go again.
    retries: Vec<(Time, UnsentEvent)>,
    sweep_at: usize,
    names: Rng,
}

/// The subject's UID and the controller, so that a talkative one keeps no other waiting.
type LogKey = (Text, &'static str);

pub(crate) struct UnsentEvent {
    pub(crate) request: Request,
    log: LogKey,
    failures: u32,
}

struct EventLog {
    subject: Subject,
    gathered: VecDeque<Gathered>,
    written: VecDeque<Written>,
    /// Until when a flush is put off, because more is on its way.
    held_until: Option<Time>,
    /// When the object will have its whole burst again.
    rested_at: Time,
}

struct Gathered {
    /// Several controllers may tell of one object.
    source: &'static str,
    notice: Event,
    names: Vec<Text>,
    count: usize,
    first: Time,
    last: Time,
}

struct Written {
    notice: Event,
    key: Key,
    count: usize,
    at: Time,
}

impl EventRecorder {
    pub(crate) fn new(names: Rng) -> Self {
        let (logs, flushes, urgent, unsent, retries, sweep_at) = Default::default();
        Self { logs, flushes, urgent, unsent, retries, sweep_at, names }
    }

    /// `name` is that of the object written, if a write caused the event.
    pub(crate) fn record(
        &mut self,
        source: &'static str,
        subject: &Subject,
        notice: Event,
        name: Option<&Text>,
        now: Time,
    ) {
        if self.logs.len() >= self.sweep_at {
            self.logs.retain(|_, log| {
                log.gathered.iter().any(|it| now < it.last + LONGEST_WAIT)
                    || now < log.rested_at + REMEMBERED_FOR
            });
            for flushes in [&mut self.flushes, &mut self.urgent] {
                flushes.retain(|(_, key)| self.logs.contains_key(key));
            }
            self.sweep_at = 2 * self.logs.len() + 64;
        }
        let log = self.logs.entry((subject.uid.clone(), source)).or_insert_with(|| {
            let (gathered, written) = Default::default();
            EventLog {
                subject: subject.clone(),
                gathered,
                written,
                held_until: None,
                rested_at: now,
            }
        });
        if log.gathered.is_empty() {
            self.flushes.insert((now + GATHERING, (subject.uid.clone(), source)));
        }
        if notice.event_type == EventType::Warning
            && self.unsent.len() >= MOST_UNSENT
            && !log.has_warning()
        {
            self.urgent.insert((now + GATHERING, (subject.uid.clone(), source)));
        }
        let name = name.filter(|_| notice.lists_names).cloned();
        if let Some(same) = log.gathered.iter_mut().find(|it| it.notice == notice) {
            same.names.extend(name.filter(|_| same.count < MOST_NAMES));
            (same.count, same.last) = (same.count + 1, now);
        } else {
            let names = name.into_iter().collect();
            let gathered = Gathered { source, notice, names, count: 1, first: now, last: now };
            log.gathered.push_back(gathered);
            if log.gathered.len() > MOST_GATHERED {
                log.gathered.remove(log.first(EventType::Normal));
            }
        }
    }

    /// Puts off the subject's events while more are coming, so that one decision gives one event.
    pub(crate) fn expect_more(
        &mut self,
        source: &'static str,
        subject: &Subject,
        is_more_coming: bool,
    ) {
        if let Some(log) = self.logs.get_mut(&(subject.uid.clone(), source)) {
            log.held_until = log
                .gathered
                .front()
                .filter(|_| is_more_coming)
                .map(|it| it.first + LONGEST_GATHERING);
        }
    }

    /// Writes what has gathered, and lets the events go that are due for another try.
    pub(crate) fn advance(&mut self, now: Time) {
        let due = self.retries.partition_point(|(due, _)| *due <= now);
        self.unsent.extend(self.retries.drain(..due).map(|(_, event)| event));
        while self.next_flush().is_some_and(|time| time <= now) {
            let is_urgent = self.urgent.first().is_some_and(|(time, _)| *time <= now);
            let flushes = if is_urgent { &mut self.urgent } else { &mut self.flushes };
            let Some((_, key)) = flushes.pop_first() else { return };
            let Some(log) = self.logs.get_mut(&key) else { continue };
            if !is_urgent && !log.has_warning() && log.held_until.is_some_and(|until| until > now) {
                self.flushes.insert((now + GATHERING, key));
                continue;
            }
            while log.rested_at.since(now) < STEADY_INTERVAL * BURST
                && let Some(gathered) = log.gathered.remove(log.first(EventType::Warning))
            {
                log.rested_at = log.rested_at.max(now) + STEADY_INTERVAL;
                let request = log.write(gathered, &mut self.names);
                self.unsent.push_back(UnsentEvent { request, log: key.clone(), failures: 0 });
            }
            log.gathered.shrink_to_fit();
            if !log.gathered.is_empty() && !is_urgent {
                self.flushes.insert((now + STEADY_INTERVAL, key));
            }
        }
    }

    fn next_flush(&self) -> Option<Time> {
        let firsts = self.flushes.first().into_iter().chain(self.urgent.first());
        firsts.map(|(time, _)| *time).min().filter(|_| self.unsent.len() < MOST_UNSENT)
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        let retry = self.retries.first().map(|(due, _)| *due);
        self.next_flush().into_iter().chain(retry).min()
    }

    pub(crate) fn poll(&mut self) -> Option<UnsentEvent> {
        self.unsent.pop_front()
    }

    /// An event that is not sent again is lost, but its next occurrence will be a new event.
    pub(crate) fn failed(&mut self, mut unsent: UnsentEvent, failure: &StatusError, now: Time) {
        unsent.failures += 1;
        let is_passing = failure.is_throttling() || failure.leaves_doubt();
        if is_passing && unsent.failures < MOST_TRIES && self.retries.len() < MOST_RETRIES {
            let delay = RETRY_BACKOFF.after(unsent.failures);
            let due = now + delay.max(failure.retry_after.unwrap_or_default());
            let place = self.retries.partition_point(|(other, _)| *other <= due);
            return self.retries.insert(place, (due, unsent));
        }
        // An earlier try has landed.
        if failure.is_conflict() && unsent.failures > 1 {
            return;
        }
        let event = &unsent.request.key;
        if !failure.is_namespace_terminating() && !failure.is_not_found() {
            tracing::warn!("event {event} was not recorded: {failure}");
        }
        if let Some(log) = self.logs.get_mut(&unsent.log) {
            log.written.retain(|written| written.key != *event);
        }
    }
}

impl EventLog {
    fn has_warning(&self) -> bool {
        self.gathered.iter().any(|it| it.notice.event_type == EventType::Warning)
    }

    /// The place of the oldest event of this severity, or else of the oldest.
    fn first(&self, event_type: EventType) -> usize {
        self.gathered.iter().position(|it| it.notice.event_type == event_type).unwrap_or(0)
    }

    fn write(&mut self, gathered: Gathered, names: &mut Rng) -> Request {
        let Gathered { notice, count, first, last, .. } = &gathered;
        self.written.retain(|written| *last < written.at + REMEMBERED_FOR);
        if let Some(written) = self.written.iter_mut().find(|written| written.notice == *notice) {
            (written.count, written.at) = (written.count + count, *last);
            let patch = json!({"count": written.count, "lastTimestamp": last}).to_string();
            return Request {
                kind: Kind::EVENT,
                key: written.key.clone(),
                action: Action::Patch(patch),
            };
        }

        let Subject { kind, key: about, uid, .. } = &self.subject;
        let key = event_key(about, *first, names);
        let message = gathered.message();
        if notice.event_type == EventType::Normal {
            tracing::info!("{kind} {about}: {message}");
        }
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": key.namespace, "name": key.name},
            "involvedObject": {
                "apiVersion": kind.api_version(),
                "kind": kind.name(),
                "namespace": about.namespace,
                "name": about.name,
                "uid": uid,
            },
            "type": match notice.event_type {
                EventType::Normal => "Normal",
                EventType::Warning => "Warning",
            },
            "reason": notice.reason,
            "message": message,
            "source": {"component": gathered.source},
            "reportingComponent": gathered.source,
            "firstTimestamp": first,
            "lastTimestamp": last,
            "count": count,
        });
        if !notice.lists_names {
            let written =
                Written { key: key.clone(), count: *count, at: *last, notice: gathered.notice };
            self.written.drain(..usize::from(self.written.len() == MOST_REMEMBERED));
            // Most objects have only one.
            self.written.reserve_exact(1);
            self.written.push_back(written);
        }
        Request { kind: Kind::EVENT, key, action: Action::Create(event.to_string()) }
    }
}

impl Gathered {
    fn message(&self) -> String {
        let mut message = format!("{}{}", self.notice.message, self.names.join(", "));
        if self.notice.lists_names && self.count > self.names.len() {
            message.push_str(&format!(" and {} more", self.count - self.names.len()));
        }
        message
    }
}

/// Clients list events by name, so names are in the order of time.
fn event_key(about: &Key, time: Time, names: &mut Rng) -> Key {
    let stem: String = about.name.chars().take(LONGEST_STEM).collect();
    let nanos = time.unix_ms().saturating_mul(1_000_000).saturating_add(names.i64(0..1_000_000));
    let name = format!("{}.{nanos:x}", stem.trim_end_matches(['-', '.']));
    Key::new(if about.namespace.is_empty() { "default" } else { &about.namespace }, name)
}

#[cfg(test)]
mod tests {
    use rollcall_objects::ObjectMeta;

    use super::*;

    #[test]
    fn a_backlog_loses_no_event_and_a_warning_passes_it() {
        let (mut recorder, mut now) = (EventRecorder::new(Rng::with_seed(0)), Time::default());
        let mut record = |number: usize, notice| {
            let (uid, key) = (number.to_string().into(), Key::new("lab", number.to_string()));
            let subject =
                Subject::new(Kind::POD, &ObjectMeta { uid, key, ..ObjectMeta::default() });
            recorder.record("test", &subject, notice, None, now);
            now = now + Duration::from_millis(1);
            recorder.advance(now);
        };
        (0..5000).for_each(|number| record(number, Event::normal("Fine", "fine")));
        record(5000, Event::warning("Broken", "broken"));
        let sent = std::iter::from_fn(|| {
            recorder.advance(now.plus_seconds(1));
            recorder.poll().map(|event| event.log.0)
        });
        let sent: Vec<_> = sent.collect();
        assert_eq!(sent.len(), 5001);
        assert_eq!(sent.iter().position(|uid| *uid == "5000"), Some(MOST_UNSENT));
    }
}
