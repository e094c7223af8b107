//! What happens in each namespace, from watches, and whether that is what was promised.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fmt::{self, Display};
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::select_all;
use futures_util::{FutureExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::Value;

use super::workload::{HELD, KINDS};
use crate::api::{Api, Fields, Kind};
use crate::e2e::namespace::{image, is_serving, is_terminating, name};

/// A number of pods for each image.
pub(super) type Counts = BTreeMap<String, u32>;

/// The pods that are not being deleted, at one moment.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Census {
    pub(super) live: Counts,
    pub(super) serving: Counts,
    /// When the last pod of each image turned ready, in whole seconds.
    pub(super) ready_since: BTreeMap<String, Timestamp>,
}

/// What must be true after every change of a pod.
#[derive(Default)]
pub(super) struct Promise {
    /// Images that are not named have no limit.
    pub(super) most: Counts,
    pub(super) least_serving: u32,
    /// No pod comes, goes or changes its readiness.
    pub(super) is_still: bool,
}

#[derive(Default)]
pub(super) struct Timeline {
    pub(super) promise: Promise,
    /// The first breach of each part of the promise.
    pub(super) breaches: BTreeMap<&'static str, String>,
    pub(super) census: Census,
    /// Each census, with the time at which the watch told of it.
    pub(super) history: Vec<(Timestamp, Census)>,
    /// The labels of the ReplicaSet or ControllerRevision of each image.
    pub(super) labels: BTreeMap<String, Value>,
    /// The reasons of the events so far.
    pub(super) reasons: BTreeSet<String>,
    pods: BTreeMap<String, Value>,
    last_said: BTreeMap<String, String>,
    lines: Vec<(Timestamp, String)>,
}

pub(super) struct Timelines {
    /// The resourceVersion at which they begin.
    start: u64,
    by_namespace: RefCell<BTreeMap<String, Rc<RefCell<Timeline>>>>,
}

impl Timelines {
    pub(super) async fn from_now(api: &Api) -> Result<Self> {
        let list = api.get(&Kind::Pod.everywhere()).await?;
        let start = list.text("/metadata/resourceVersion").parse()?;
        Ok(Self { start, by_namespace: RefCell::default() })
    }

    pub(super) fn of(&self, namespace: &str) -> Rc<RefCell<Timeline>> {
        Rc::clone(self.by_namespace.borrow_mut().entry(namespace.to_owned()).or_default())
    }

    /// Ends only with an error.
    pub(super) async fn follow(&self, api: &Api) -> Result<Infallible> {
        let others = [Kind::Pod, Kind::ReplicaSet, Kind::ControllerRevision, Kind::Event];
        let watches =
            KINDS.into_iter().chain(others).map(|kind| self.watch(api, kind).boxed_local());
        select_all(watches).await.0
    }

    /// The server ends a watch that falls behind. The next begins where that ended, so no change is lost.
    async fn watch(&self, api: &Api, kind: Kind) -> Result<Infallible> {
        let mut version = self.start;
        loop {
            let mut events = pin!(api.watch(kind, version).await?);
            while let Some(mut event) = events.try_next().await? {
                let object = event["object"].take();
                ensure!(event["type"] != "ERROR", "the watch of {kind}s failed: {object}");
                version = object.text("/metadata/resourceVersion").parse()?;
                let timeline = self.of(object.text("/metadata/namespace"));
                if event["type"] != "BOOKMARK" {
                    timeline.borrow_mut().note(kind, object, event["type"] == "DELETED");
                }
            }
        }
    }
}

impl Timeline {
    /// Adds a line to the trace.
    pub(super) fn say(&mut self, line: impl Display) {
        self.lines.push((Timestamp::now(), line.to_string()));
    }

    pub(super) fn age(&self) -> Duration {
        self.age_at(Timestamp::now())
    }

    pub(super) fn trace(&self) -> String {
        let line = |(time, line): &(Timestamp, String)| {
            format!("{:7.2} {line}\n", self.age_at(*time).as_secs_f64())
        };
        self.lines.iter().map(line).collect()
    }

    fn age_at(&self, time: Timestamp) -> Duration {
        let first = self.lines.first().map_or(time, |(first, _)| *first);
        time.duration_since(first).unsigned_abs()
    }

    fn note(&mut self, kind: Kind, object: Value, is_gone: bool) {
        match kind {
            Kind::Pod => self.note_pod(object, is_gone),
            Kind::Event => {
                let (reason, message) = (object.text("/reason"), object.text("/message"));
                if object.text("/source/component") == "rollout-controller" {
                    self.reasons.insert(reason.to_owned());
                    self.say(format!("event {reason}: {message}"));
                }
            }
            Kind::ReplicaSet | Kind::ControllerRevision => {
                let spec = object.pointer("/data/spec").unwrap_or(&object["spec"]);
                let (image, labels) = (image(&spec["template"]), &object["metadata"]["labels"]);
                if kind == Kind::ReplicaSet {
                    let size = format!("{} by {}", spec["replicas"], sizer(&object));
                    self.say_if_new(format!("set of {image}"), size);
                }
                let record = ["phase", "step", "holding-since", "failure"]
                    .map(|label| labels[format!("rollcall/{label}")].as_str().unwrap_or("-"));
                self.say_if_new(format!("record of {image}"), record.join(" "));
                self.labels.insert(image.to_owned(), labels.clone());
            }
            _ => {
                let (spec, held) = (&object["spec"], &object["metadata"]["annotations"][HELD]);
                let hold = spec.get("updateStrategy").unwrap_or(&spec["paused"]);
                let (image, replicas) = (image(&spec["template"]), &spec["replicas"]);
                self.say_if_new("spec".to_owned(), format!("{image} x{replicas} {hold} {held}"));
            }
        }
    }

    fn say_if_new(&mut self, topic: String, state: String) {
        if self.last_said.get(&topic) != Some(&state) {
            self.say(format!("{topic}: {state}"));
            self.last_said.insert(topic, state);
        }
    }

    fn note_pod(&mut self, pod: Value, is_gone: bool) {
        match is_gone || is_terminating(&pod) {
            true => self.pods.remove(name(&pod)),
            false => self.pods.insert(name(&pod).to_owned(), pod),
        };
        let census = Census::of(self.pods.values());
        if census == self.census {
            return;
        }
        self.say(format!("pods: {census}"));
        let Promise { most, least_serving, is_still } = &self.promise;
        let excess = most.iter().find(|(image, most)| census.count(image) > **most);
        let is_short = census.serving.values().sum::<u32>() < *least_serving;
        let breaches = [
            ("step", excess.map(|(image, most)| format!("more than {most} pods of {image}"))),
            ("availability", is_short.then(|| format!("fewer than {least_serving} pods serve"))),
            ("hold", is_still.then(|| "pods changed during a hold".to_owned())),
        ];
        for (part, breach) in breaches {
            if let Some(breach) = breach.filter(|_| !self.breaches.contains_key(part)) {
                self.say(format!("BREACH: {breach}"));
                self.breaches.insert(part, format!("{breach}: {census}"));
            }
        }
        self.history.push((Timestamp::now(), census.clone()));
        self.census = census;
    }
}

impl Census {
    fn of<'a>(pods: impl Iterator<Item = &'a Value>) -> Self {
        let mut census = Self::default();
        for pod in pods {
            *census.live.entry(image(pod).to_owned()).or_default() += 1;
            if is_serving(pod) {
                *census.serving.entry(image(pod).to_owned()).or_default() += 1;
                let conditions = pod.items("/status/conditions").iter();
                let ready = conditions.filter(|condition| condition["type"] == "Ready");
                let times =
                    ready.filter_map(|ready| ready.text("/lastTransitionTime").parse().ok());
                let latest = census.ready_since.entry(image(pod).to_owned()).or_default();
                *latest = times.fold(*latest, Timestamp::max);
            }
        }
        census
    }

    pub(super) fn count(&self, image: &str) -> u32 {
        self.live.get(image).copied().unwrap_or(0)
    }

    /// Whether these are all its pods, and all serve.
    pub(super) fn is(&self, counts: &Counts) -> bool {
        self.live == *counts && self.serving == *counts
    }
}

impl Display for Census {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (image, live) in &self.live {
            write!(f, "{image} {}/{live} ", self.serving.get(image).unwrap_or(&0))?;
        }
        f.write_str("ready")
    }
}

/// The field manager that last set the size of a ReplicaSet.
fn sizer(set: &Value) -> &str {
    let mut entries = set.items("/metadata/managedFields").iter();
    let owner = entries.find(|entry| entry.pointer("/fieldsV1/f:spec/f:replicas").is_some());
    owner.map_or("nobody", |entry| entry.text("/manager"))
}

#[cfg(test)]
mod tests {
    use rollcall_fixtures::{containers, pod};
    use serde_json::json;

    use super::*;

    fn report(timeline: &mut Timeline, name: &str, image: &str, ready: &str) -> Vec<&'static str> {
        let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
        let pod = pod(name, "web").spec(containers(image)).with(json!({"status": status}));
        timeline.note(Kind::Pod, pod.json, false);
        timeline.breaches.keys().copied().collect()
    }

    #[test]
    fn each_part_of_a_promise_can_be_breached() {
        let mut timeline = Timeline::default();
        report(&mut timeline, "a", "app:1", "True");
        timeline.promise.most.insert("app:2".to_owned(), 1);
        timeline.promise.least_serving = 1;
        assert!(report(&mut timeline, "b", "app:2", "False").is_empty());
        assert_eq!(report(&mut timeline, "c", "app:2", "False"), ["step"]);
        assert_eq!(report(&mut timeline, "a", "app:1", "False"), ["availability", "step"]);
        timeline.promise.is_still = true;
        assert_eq!(report(&mut timeline, "a", "app:1", "True"), ["availability", "hold", "step"]);
    }
}
