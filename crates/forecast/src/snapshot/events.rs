//! The latest events about each object.

use std::collections::BTreeMap;

use rollcall_objects::{Text, Time};
use serde::Deserialize;

use super::Snapshot;

/// By the object's UID and the reason. Probes share a reason, so there is one event for each first
/// word of a message.
#[derive(Clone, Default)]
pub(super) struct Events(BTreeMap<(Text, Text), Vec<LastEvent>>);

/// A warning event, or an autoscaler's news.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct LastEvent {
    involved_object: Involved,
    reason: Text,
    pub(crate) message: String,
    pub(crate) last_timestamp: Option<Time>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Involved {
    uid: Text,
    field_path: Text,
}

impl LastEvent {
    /// The part of the object that it is about, such as `spec.containers{web}`.
    pub(crate) fn field_path(&self) -> &str {
        &self.involved_object.field_path
    }

    fn topic(&self) -> Option<&str> {
        self.message.split(' ').next()
    }
}

impl Events {
    pub(super) fn add(&mut self, json: &str) -> Result<(), serde_json::Error> {
        let event: LastEvent = serde_json::from_str(json)?;
        let about = (event.involved_object.uid.clone(), event.reason.clone());
        let kept = self.0.entry(about).or_default();
        match kept.iter_mut().find(|earlier| earlier.topic() == event.topic()) {
            Some(earlier) if earlier.last_timestamp <= event.last_timestamp => *earlier = event,
            Some(_) => {}
            None => kept.push(event),
        }
        Ok(())
    }
}

impl Snapshot {
    pub(crate) fn events(&self, uid: &Text, reason: &str) -> impl Iterator<Item = &LastEvent> {
        self.events.0.get(&(uid.clone(), reason.into())).into_iter().flatten()
    }

    pub(crate) fn last_event(&self, uid: &Text, reason: &str) -> Option<&LastEvent> {
        self.events(uid, reason).max_by_key(|event| event.last_timestamp)
    }

    pub(crate) fn last_event_time(&self) -> Option<Time> {
        self.events.0.values().flatten().filter_map(|event| event.last_timestamp).max()
    }
}
