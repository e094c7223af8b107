//! The checkers' own reading of an object, of any kind. It uses none of the controllers' views.

use std::collections::BTreeMap;

use rollcall_objects::{Kind, ResourceVersion, Time};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Object {
    pub(crate) kind: Kind,
    pub(crate) metadata: Metadata,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
    /// That of a ControllerRevision.
    number: i64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: String,
    pub(crate) uid: String,
    pub(crate) resource_version: ResourceVersion,
    pub(crate) generation: i64,
    pub(crate) labels: Labels,
    pub(crate) annotations: Labels,
    pub(crate) owner_references: Vec<Owner>,
    pub(crate) finalizers: Vec<String>,
    pub(crate) creation_timestamp: Option<Time>,
    pub(crate) deletion_timestamp: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Owner {
    pub(crate) kind: String,
    pub(crate) name: String,
    pub(crate) uid: String,
    controller: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    #[serde(alias = "parallelism")]
    pub(crate) replicas: Option<i64>,
    pub(crate) completions: Option<i64>,
    pub(crate) backoff_limit: i64,
    pub(crate) active_deadline_seconds: Option<u32>,
    pub(crate) pod_failure_policy: Value,
    pub(crate) suspend: bool,
    pub(crate) schedule: String,
    pub(crate) pod_replacement_policy: String,
    pub(crate) ttl_seconds_after_finished: Option<u32>,
    /// A StatefulSet's, Job's or CronJob's way with its pods or runs.
    #[serde(alias = "podManagementPolicy", alias = "completionMode", alias = "concurrencyPolicy")]
    pub(crate) mode: String,
    #[serde(rename = "persistentVolumeClaimRetentionPolicy")]
    retention: Labels,
    pub(crate) max_unavailable: Value,
    pub(crate) min_ready_seconds: u32,
    pub(crate) paused: bool,
    pub(crate) revision_history_limit: usize,
    #[serde(alias = "updateStrategy")]
    pub(crate) strategy: Strategy,
    selector: Value,
    template: Option<Box<Template>>,
    pub(crate) node_name: Option<String>,
    affinity: Value,
    node_selector: Labels,
    containers: Vec<Container>,
    taints: Vec<Taint>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Strategy {
    pub(crate) r#type: String,
    pub(crate) rolling_update: Limits,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Limits {
    pub(crate) partition: i64,
    pub(crate) max_surge: Value,
    pub(crate) max_unavailable: Value,
}

#[derive(Clone, Debug, Deserialize)]
struct Template {
    spec: Spec,
}

#[derive(Clone, Debug, Deserialize)]
struct Container {
    image: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Taint {
    effect: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) phase: String,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) observed_generation: i64,
    #[serde(alias = "currentNumberScheduled")]
    pub(crate) replicas: i64,
    #[serde(alias = "numberReady")]
    pub(crate) ready_replicas: i64,
    #[serde(alias = "numberAvailable")]
    pub(crate) available_replicas: i64,
    pub(crate) succeeded: i64,
    pub(crate) failed: i64,
    pub(crate) start_time: Option<Time>,
    pub(crate) completed_indexes: String,
    pub(crate) failed_indexes: String,
    pub(crate) uncounted_terminated_pods: BTreeMap<String, Vec<String>>,
    pub(crate) disruptions_allowed: i64,
    pub(crate) current_revision: String,
    pub(crate) update_revision: String,
    pub(crate) desired_number_scheduled: i64,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    restart_count: i64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    pub(crate) r#type: String,
    pub(crate) status: String,
    pub(crate) last_transition_time: Option<Time>,
}

/// A count, or a percentage of `total`.
pub(crate) fn amount(limit: &Value, total: i64, rounds_up: bool) -> i64 {
    let percent = limit.as_str().and_then(|it| it.strip_suffix('%')?.parse::<i64>().ok());
    let share = percent.map(|percent| (percent * total + if rounds_up { 99 } else { 0 }) / 100);
    share.or(limit.as_i64()).unwrap_or(0)
}

impl Object {
    pub(crate) fn read(kind: Kind, json: &str) -> Result<Self, serde_json::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Wire {
            metadata: Metadata,
            spec: Spec,
            status: Status,
            revision: i64,
            data: Option<Template>,
        }
        let Wire { metadata, spec, status, revision, data } = serde_json::from_str(json)?;
        // A ControllerRevision keeps its template in a patch of its owner.
        let spec = data.map_or(spec, |patch| patch.spec);
        Ok(Self { kind, metadata, spec, status, number: revision })
    }

    pub(crate) fn name(&self) -> &str {
        &self.metadata.name
    }

    pub(crate) fn label(&self, name: &str) -> Option<&String> {
        self.metadata.labels.get(name)
    }

    pub(crate) fn replicas(&self) -> i64 {
        self.spec.replicas.unwrap_or(0)
    }

    pub(crate) fn controller(&self) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.controller)
    }

    pub(crate) fn controls(&self, other: &Self) -> bool {
        other.controller().is_some_and(|owner| owner.uid == self.metadata.uid)
    }

    pub(crate) fn selects(&self, other: &Self) -> bool {
        let wanted = self.spec.selector.get("matchLabels").unwrap_or(&self.spec.selector);
        let mut wanted = wanted.as_object().into_iter().flatten();
        wanted.all(|(name, value)| other.label(name).is_some_and(|found| value == found))
    }

    /// A pod's image, or a template's.
    pub(crate) fn image(&self) -> &str {
        self.pod_spec().containers.first().map_or("", |container| &container.image)
    }

    /// Whether a DaemonSet's pod may be on this node, and whether a new one may come.
    pub(crate) fn may_stay_and_come(&self, node: &Self) -> (bool, bool) {
        let mut wanted = self.pod_spec().node_selector.iter();
        let has_taint = |effect| node.spec.taints.iter().any(|taint| taint.effect == effect);
        let may_stay =
            wanted.all(|(name, value)| node.label(name) == Some(value)) && !has_taint("NoExecute");
        (may_stay, may_stay && !has_taint("NoSchedule"))
    }

    /// The node that a pod is on, or is meant for.
    pub(crate) fn node(&self) -> Option<&str> {
        const PINNED: &str = "/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0";
        self.spec.node_name.as_deref().or_else(|| self.spec.affinity.pointer(PINNED)?.as_str())
    }

    /// The first of these conditions that is true.
    pub(crate) fn holding(&self, topics: &[&str]) -> Option<&Condition> {
        self.status
            .conditions
            .iter()
            .find(|it| it.status == "True" && topics.contains(&&*it.r#type))
    }

    /// The number at the end of its name.
    pub(crate) fn ordinal(&self) -> i64 {
        self.name().rsplit('-').next().and_then(|it| it.parse().ok()).unwrap_or(-1)
    }

    pub(crate) fn uid(&self) -> &str {
        &self.metadata.uid
    }

    /// The completion index of a Job's pod.
    pub(crate) fn index(&self) -> Option<i64> {
        self.label("batch.kubernetes.io/job-completion-index")?.parse().ok()
    }

    /// The revision that a pod was made from, or what a ControllerRevision's pods know it by.
    pub(crate) fn revision(&self) -> Option<&str> {
        let own_name = (self.kind == Kind::CONTROLLER_REVISION).then(|| self.name());
        self.label("controller-revision-hash").map(String::as_str).or(own_name)
    }

    /// The number of a ReplicaSet or a ControllerRevision in its owner's history.
    pub(crate) fn number(&self) -> i64 {
        let own = self.metadata.annotations.get("deployment.kubernetes.io/revision");
        own.and_then(|number| number.parse().ok()).unwrap_or(self.number)
    }

    /// What a ReplicaSet or a ControllerRevision labels its pods with.
    pub(crate) fn hash(&self) -> Option<&str> {
        self.label("pod-template-hash").map(String::as_str).or(self.revision())
    }

    pub(crate) fn restarts(&self) -> i64 {
        self.status.container_statuses.first().map_or(0, |container| container.restart_count)
    }

    /// Whether a pod has the name of one of this StatefulSet's.
    pub(crate) fn names(&self, pod: &Self) -> bool {
        pod.name() == format!("{}-{}", self.name(), pod.ordinal())
    }

    /// Whether a StatefulSet's claims go `whenScaled`, or `whenDeleted`.
    pub(crate) fn deletes_claims(&self, when: &str) -> bool {
        self.spec.retention.get(when).is_some_and(|policy| policy == "Delete")
    }

    pub(crate) fn is_owned_by(&self, owner: &Self) -> bool {
        self.metadata.owner_references.iter().any(|it| it.uid == owner.uid())
    }

    /// Whether a user gave it to an owner that no controller here runs.
    pub(crate) fn is_foreign(&self) -> bool {
        self.controller().is_some_and(|owner| owner.kind == "Foreign")
    }

    /// Whether its Job has marked it, in place of the finalizer, as a pod that is about to be deleted.
    pub(crate) fn is_surplus(&self) -> bool {
        self.metadata.annotations.contains_key("rollcall/surplus")
    }

    pub(crate) fn is_tracked(&self) -> bool {
        self.metadata.finalizers.iter().any(|it| it == "batch.kubernetes.io/job-tracking")
    }

    pub(crate) fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub(crate) fn is_finished(&self) -> bool {
        matches!(&*self.status.phase, "Failed" | "Succeeded")
    }

    pub(crate) fn is_active(&self) -> bool {
        !self.is_finished() && !self.is_deleting()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.ready_since().is_some()
    }

    /// Ready for as long as its owner asks, by the node's clock.
    pub(crate) fn is_available(&self, owner: &Self, now: Time) -> bool {
        let seconds = owner.spec.min_ready_seconds;
        self.ready_since().is_some_and(|since| seconds == 0 || since.plus_seconds(seconds) <= now)
    }

    fn ready_since(&self) -> Option<Time> {
        let ready = self.status.conditions.iter().find(|it| it.r#type == "Ready");
        ready.filter(|it| it.status == "True" && self.is_active())?.last_transition_time
    }

    fn pod_spec(&self) -> &Spec {
        self.spec.template.as_ref().map_or(&self.spec, |template| &template.spec)
    }
}
