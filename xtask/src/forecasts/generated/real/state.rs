//! A case's objects as they are now, and what can be read from them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::api::{Fields, Kind};
use crate::bench::is_rolled_out;
use crate::e2e::namespace::{is_terminating, name};

const WORKLOAD_KINDS: [Kind; 3] = [Kind::Deployment, Kind::DaemonSet, Kind::StatefulSet];

#[derive(Default)]
pub(super) struct State {
    objects: BTreeMap<Kind, BTreeMap<String, Value>>,
    /// Counts the writes that are progress, as opposed to a retry that fails as before.
    pub(super) progress: u64,
    /// The fewest available pods of each workload since [`Self::start_measuring`].
    pub(super) fewest_available: BTreeMap<String, usize>,
    /// The nodes that ever had a pod, other than a DaemonSet's.
    pub(super) used_nodes: BTreeSet<String>,
}

impl State {
    pub(super) fn note(&mut self, kind: Kind, object: Value, is_gone: bool) {
        let app = app_of(&object).to_owned();
        if kind == Kind::Pod && !is_daemon(&object) {
            self.used_nodes.insert(node_of(&object).to_owned());
        }
        let objects = self.objects.entry(kind).or_default();
        let before = objects.remove(name(&object)).map(|before| essence(kind, &before));
        self.progress += u64::from(is_gone || before != Some(essence(kind, &object)));
        if !is_gone {
            objects.insert(name(&object).to_owned(), object);
        }
        if kind == Kind::Pod {
            let available = self.available(&app);
            self.fewest_available.entry(app).and_modify(|fewest| *fewest = available.min(*fewest));
        }
    }

    pub(super) fn start_measuring(&mut self) {
        let names = self.workloads().map(|(_, workload)| name(workload));
        self.fewest_available = names.map(|app| (app.to_owned(), self.available(app))).collect();
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects.get(&kind).into_iter().flat_map(BTreeMap::values)
    }

    pub(super) fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.objects.get(&kind)?.get(name)
    }

    pub(super) fn workloads(&self) -> impl Iterator<Item = (Kind, &Value)> {
        let of_kind = |kind| self.all(kind).map(move |workload| (kind, workload));
        WORKLOAD_KINDS.into_iter().flat_map(of_kind)
    }

    pub(super) fn pods_of<'a>(&'a self, app: &'a str) -> impl Iterator<Item = &'a Value> {
        self.all(Kind::Pod).filter(move |pod| app_of(pod) == app && !is_terminating(pod))
    }

    pub(super) fn min_ready_seconds(&self, app: &str) -> i64 {
        let workload = WORKLOAD_KINDS.into_iter().find_map(|kind| self.get(kind, app));
        workload.map_or(0, |workload| workload.number("/spec/minReadySeconds"))
    }

    pub(super) fn available(&self, app: &str) -> usize {
        let needed = self.min_ready_seconds(app);
        self.pods_of(app).filter_map(seconds_ready).filter(|seconds| *seconds >= needed).count()
    }

    /// Whether it has all its pods and no others, each current and available.
    pub(super) fn is_complete(&self, kind: Kind, workload: &Value) -> bool {
        let wanted = match kind {
            Kind::DaemonSet => workload.number("/status/desiredNumberScheduled"),
            _ => workload.number("/spec/replicas"),
        };
        let status = |field: &str| workload["status"][field].number("");
        let is_updated = match kind {
            Kind::DaemonSet => is_rolled_out(kind, workload),
            _ => {
                let held = workload.number("/spec/updateStrategy/rollingUpdate/partition");
                is_observed(workload) && status("updatedReplicas") >= wanted - held
            }
        };
        let counts = [self.pods_of(name(workload)).count(), self.available(name(workload))];
        is_updated && counts == [wanted as usize; 2]
    }

    /// Whether a pod that could run on a new node has no node.
    pub(super) fn has_pending_pod(&self) -> bool {
        self.all(Kind::Pod).any(|pod| node_of(pod).is_empty() && !is_daemon(pod))
    }
}

/// What changes only if the cluster gets somewhere. A scheduler's message or a restart count do not.
fn essence(kind: Kind, object: &Value) -> Value {
    let (spec, status) = (&object["spec"], &object["status"]);
    match kind {
        Kind::Pod => {
            let is_ready = seconds_ready(object).is_some();
            json!([spec["nodeName"], status["phase"], is_ready, is_terminating(object)])
        }
        Kind::Node | Kind::HorizontalPodAutoscaler => spec.clone(),
        _ => json!([object["metadata"]["generation"], status]),
    }
}

pub(super) fn is_observed(object: &Value) -> bool {
    object.number("/status/observedGeneration") == object.number("/metadata/generation")
}

/// The name of a pod's workload.
pub(super) fn app_of(pod: &Value) -> &str {
    pod.text("/metadata/labels/app")
}

pub(super) fn node_of(pod: &Value) -> &str {
    pod.text("/spec/nodeName")
}

pub(super) fn is_daemon(pod: &Value) -> bool {
    pod.text("/metadata/ownerReferences/0/kind") == "DaemonSet"
}

/// For how long it has been ready, if it is.
pub(super) fn seconds_ready(pod: &Value) -> Option<i64> {
    let mut conditions = pod.items("/status/conditions").iter();
    let ready = conditions.find(|found| found["type"] == "Ready" && found["status"] == "True")?;
    let since: Timestamp = ready.text("/lastTransitionTime").parse().ok()?;
    Some((Timestamp::now().as_second() - since.as_second()).max(0))
}
