//! A workload of any kind.

use std::fmt;
use std::sync::Arc;

use rollcall_objects::apps::{ReplicaSet, StatefulSet, Strategy};
use rollcall_objects::pod::PodTemplate;
use rollcall_objects::{
    ConditionStatus, Conditions, Key, Kind, LabelSelector, ObjectMeta, Text, Time,
};
use rollcall_workloads::WorkloadController;
use serde::Deserialize;

/// Which object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    /// Its kind.
    pub kind: Kind,
    /// Its namespace and name.
    pub key: Key,
}

/// How a workload's pods come to be of its present template.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Breed {
    Deployment,
    DaemonSet,
    StatefulSet,
    /// A ReplicaSet or a ReplicationController, which never replaces a pod.
    Replicated,
    /// It does not roll, so it is explained and never played.
    Job,
}

impl Breed {
    /// The controllers that a forecast runs. A set makes its pods before its Deployment goes on,
    /// which gives the highest peak.
    pub(crate) const PLAYED: [WorkloadController; 5] = {
        use WorkloadController::{
            DaemonSet, Deployment, ReplicaSet, ReplicationController, StatefulSet,
        };
        [ReplicaSet, ReplicationController, DaemonSet, StatefulSet, Deployment]
    };

    fn of(kind: Kind) -> Option<Self> {
        match WorkloadController::ALL.into_iter().find(|it| it.kind() == kind)? {
            WorkloadController::Deployment => Some(Self::Deployment),
            WorkloadController::DaemonSet => Some(Self::DaemonSet),
            WorkloadController::StatefulSet => Some(Self::StatefulSet),
            WorkloadController::ReplicaSet | WorkloadController::ReplicationController => {
                Some(Self::Replicated)
            }
            WorkloadController::Job | WorkloadController::TtlAfterFinished => Some(Self::Job),
            WorkloadController::CronJob | WorkloadController::Disruption => None,
        }
    }
}

pub(crate) struct Workload {
    pub(crate) breed: Breed,
    pub(crate) name: Name,
    pub(crate) json: Arc<str>,
    pub(crate) meta: ObjectMeta,
    pub(crate) selector: LabelSelector,
    pub(crate) template: PodTemplate,
    pub(crate) min_ready_seconds: u32,
    /// For a DaemonSet, as its status has it. For a Job, its completions.
    pub(crate) wanted: u32,
    pub(crate) succeeded: u32,
    /// What a StatefulSet's claims are named by, up to the ordinal.
    claim_stems: Vec<String>,
    /// Whether the claims of its surplus pods are deleted.
    pub(crate) drops_claims: bool,
    /// How many of its pods a rolling update leaves as they are.
    pub(crate) partition: u32,
    /// None for the kinds that never replace a pod.
    pub(crate) strategy: Option<Strategy>,
    pub(crate) is_paused: bool,
    pub(crate) conditions: Conditions,
    pub(crate) is_observed: bool,
    /// When anything but its status was last written.
    pub(crate) edited: Time,
    /// A ReplicaSet's place in its Deployment's history.
    pub(crate) revision: i64,
    /// What a DaemonSet's current pods are labelled with.
    pub(crate) template_generation: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Particulars {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    managed_fields: Vec<Writer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Writer {
    subresource: String,
    time: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    #[serde(alias = "updateStrategy")]
    strategy: Option<Strategy>,
    paused: bool,
    completions: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    desired_number_scheduled: u32,
    succeeded: u32,
}

impl Workload {
    /// Whether it has pods of its own, or through its ReplicaSets.
    pub(crate) fn is_kind(kind: Kind) -> bool {
        Breed::of(kind).is_some()
    }

    pub(crate) fn read(kind: Kind, json: &str) -> Result<Self, serde_json::Error> {
        // Every workload has a ReplicaSet's fields.
        let ReplicaSet { meta, annotations, spec, status, .. } = serde_json::from_str(json)?;
        let own: Particulars = serde_json::from_str(json)?;
        let edits = own.metadata.managed_fields.iter().filter(|it| it.subresource != "status");
        let revision = annotations.get("deployment.kubernetes.io/revision");
        let generation = annotations.get("deprecated.daemonset.template.generation");
        let breed = Breed::of(kind).unwrap_or(Breed::Replicated);
        let stateful = (breed == Breed::StatefulSet)
            .then(|| serde_json::from_str::<StatefulSet>(json))
            .transpose()?
            .map(|it| it.spec);
        Ok(Self {
            breed,
            succeeded: own.status.succeeded,
            name: Name { kind, key: meta.key.clone() },
            json: json.into(),
            selector: spec.selector,
            template: spec.template,
            min_ready_seconds: spec.min_ready_seconds,
            wanted: match breed {
                Breed::DaemonSet => own.status.desired_number_scheduled,
                Breed::Job => own.spec.completions.unwrap_or(1),
                Breed::Deployment | Breed::StatefulSet | Breed::Replicated => spec.replicas,
            },
            claim_stems: stateful
                .iter()
                .flat_map(|it| &it.volume_claim_templates)
                .map(|it| format!("{}-{}", it.metadata.name, meta.key.name))
                .collect(),
            drops_claims: stateful.as_ref().is_some_and(|it| it.retention.ends_with_surplus_pod()),
            partition: stateful.and_then(|it| it.partition()).unwrap_or(0),
            strategy: own.spec.strategy,
            is_paused: own.spec.paused,
            conditions: status.conditions,
            is_observed: breed == Breed::Job || status.observed_generation >= meta.generation,
            edited: edits.filter_map(|it| it.time).fold(meta.created, Time::max),
            revision: revision.and_then(|it| it.parse().ok()).unwrap_or(0),
            template_generation: generation.map(|it| it.as_str().into()),
            meta,
        })
    }

    /// Whether it controls an object, or is about to adopt it.
    pub(crate) fn claims(&self, object: &ObjectMeta) -> bool {
        let is_free =
            || object.controller().is_none() && object.key.namespace == self.name.key.namespace;
        (object.is_controlled_by(&self.meta) || is_free()) && self.selector.matches(&object.labels)
    }

    pub(crate) fn has_volume_claims(&self) -> bool {
        !self.claim_stems.is_empty()
    }

    pub(crate) fn is_volume_claim(&self, name: &str) -> bool {
        name.rsplit_once('-').is_some_and(|(stem, _)| self.claim_stems.iter().any(|it| it == stem))
    }

    /// Whether a Deployment controls it. Operators control whole Deployments, which count as any do.
    pub(crate) fn is_part(&self) -> bool {
        self.meta.controller().is_some_and(|owner| owner.kind == Kind::DEPLOYMENT.name())
    }

    /// When it was last edited, or reported progress.
    pub(crate) fn last_change(&self) -> Time {
        let progress =
            self.conditions.get("Progressing").filter(|it| it.status == ConditionStatus::True);
        progress.and_then(|it| it.last_update_time).map_or(self.edited, |it| it.max(self.edited))
    }

    pub(crate) fn priority_class(&self) -> Option<String> {
        serde_json::from_str(self.template.pod_parts().spec.get("priorityClassName")?.get()).ok()
    }

    pub(crate) fn is_past_its_deadline(&self) -> bool {
        let progress = self.conditions.get("Progressing");
        self.is_observed && progress.is_some_and(|it| it.reason == "ProgressDeadlineExceeded")
    }
}

impl Name {
    /// As kubectl takes it: `deployment/web`.
    pub fn for_kubectl(&self) -> String {
        format!("{}/{}", self.kind.name().to_lowercase(), self.key.name)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.key)
    }
}
