//! A workload of any kind.

use std::sync::Arc;

use rollcall_objects::apps::{
    DaemonSet, Deployment, DeploymentStatus, ReplicaSet, StatefulSet, Strategy,
};
use rollcall_objects::batch::Job;
use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::{PodSchedulingSpec, PodTemplate, PodTemplateSpec};
use rollcall_objects::{
    Annotations, Conditions, Kind, LabelSelector, Labels, ObjectMeta, Time, WireMeta,
};
use rollcall_workloads::limits::RollingLimits;
use serde::Deserialize;

use crate::object::ObjectRef;

/// A workload, as its controller sees it.
pub(crate) enum TypedWorkload {
    Deployment(Deployment),
    DaemonSet(DaemonSet),
    StatefulSet(StatefulSet),
    /// Or a ReplicationController. Neither replaces a pod.
    ReplicaSet(ReplicaSet),
    /// It does not roll, so it is explained and never simulated.
    Job(Job),
}

/// A workload, with the fields that every kind has.
pub(crate) struct AnyWorkload {
    pub(crate) kind: TypedWorkload,
    pub(crate) name: ObjectRef,
    pub(crate) json: Arc<str>,
    pub(crate) meta: ObjectMeta,
    pub(crate) annotations: Annotations,
    pub(crate) selector: LabelSelector,
    pub(crate) template: PodTemplate,
    /// The template, typed.
    pub(crate) pod: PodTemplateSpec,
    pub(crate) min_ready_seconds: u32,
    /// For a DaemonSet, as its status has it. For a Job, its completions.
    pub(crate) wanted: u32,
    pub(crate) conditions: Conditions,
    pub(crate) is_observed: bool,
    /// When anything but its status was last written.
    pub(crate) edited: Time,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ManagedFieldsEntry {
    pub(super) manager: String,
    pub(super) subresource: String,
    time: Option<Time>,
}

impl AnyWorkload {
    /// The kinds that have pods of their own, or through their ReplicaSets.
    pub(crate) const KINDS: [Kind; 6] = [
        Kind::DEPLOYMENT,
        Kind::DAEMON_SET,
        Kind::STATEFUL_SET,
        Kind::REPLICA_SET,
        Kind::REPLICATION_CONTROLLER,
        Kind::JOB,
    ];

    pub(crate) fn is_kind(kind: Kind) -> bool {
        Self::KINDS.contains(&kind)
    }

    /// Whether a simulation runs the controller of this kind.
    pub(crate) fn is_simulated(kind: Kind) -> bool {
        kind != Kind::JOB && Self::is_kind(kind)
    }

    pub(crate) fn read(kind: Kind, json: &str) -> Result<Self, serde_json::Error> {
        // Every workload has a ReplicaSet's fields.
        let (object, common): (_, ReplicaSet) = (Encoded::json(json), serde_json::from_str(json)?);
        let view = match kind {
            Kind::DEPLOYMENT => TypedWorkload::Deployment(object.decode()?),
            Kind::DAEMON_SET => TypedWorkload::DaemonSet(object.decode()?),
            Kind::STATEFUL_SET => TypedWorkload::StatefulSet(object.decode()?),
            Kind::JOB => TypedWorkload::Job(object.decode()?),
            _ => TypedWorkload::ReplicaSet(common.clone()),
        };
        let ReplicaSet { meta, annotations, spec, status, .. } = common;
        let writers = object
            .metadata::<WireMeta<serde::de::IgnoredAny, Vec<ManagedFieldsEntry>>>()?
            .managed_fields;
        let edits = writers.iter().filter(|entry| entry.subresource != "status");
        Ok(Self {
            name: ObjectRef { kind, key: meta.key.clone() },
            json: json.into(),
            selector: spec.selector,
            pod: spec.template.decode()?,
            template: spec.template,
            min_ready_seconds: spec.min_ready_seconds,
            wanted: match &view {
                TypedWorkload::DaemonSet(set) => set.status.desired_number_scheduled,
                TypedWorkload::Job(job) => job.spec.completions.unwrap_or(1),
                _ => spec.replicas,
            },
            conditions: status.conditions,
            is_observed: kind == Kind::JOB || status.observed_generation >= meta.generation,
            edited: edits.filter_map(|entry| entry.time).fold(meta.created, Time::max),
            kind: view,
            annotations,
            meta,
        })
    }

    pub(crate) fn is(&self, kind: Kind) -> bool {
        self.name.kind == kind
    }

    /// Whether it controls an object, or is about to adopt it.
    pub(crate) fn claims(&self, object: &ObjectMeta) -> bool {
        let is_free =
            || object.controller().is_none() && object.key.namespace == self.name.key.namespace;
        (object.is_controlled_by(&self.meta) || is_free()) && self.selector.matches(&object.labels)
    }

    pub(crate) fn as_replica_set(&self) -> Option<&ReplicaSet> {
        if let TypedWorkload::ReplicaSet(set) = &self.kind { Some(set) } else { None }
    }

    pub(crate) fn as_stateful_set(&self) -> Option<&StatefulSet> {
        if let TypedWorkload::StatefulSet(set) = &self.kind { Some(set) } else { None }
    }

    /// The strategy of a Deployment or a DaemonSet.
    pub(crate) fn strategy(&self) -> Option<&Strategy> {
        match &self.kind {
            TypedWorkload::Deployment(deployment) => Some(&deployment.spec.strategy),
            TypedWorkload::DaemonSet(set) => Some(&set.spec.update_strategy),
            _ => None,
        }
    }

    pub(crate) fn has_rolling_update(&self) -> bool {
        matches!(self.strategy(), Some(Strategy::RollingUpdate(_)))
            || self.as_stateful_set().is_some_and(|set| *set.spec.strategy() == "RollingUpdate")
    }

    /// In pods, under a Deployment's or a DaemonSet's rolling update.
    pub(crate) fn max_unavailable(&self) -> Option<u32> {
        let limits = match &self.kind {
            TypedWorkload::Deployment(deployment) => {
                RollingLimits::of_deployment(&deployment.spec).ok()
            }
            _ => RollingLimits::of_daemon_set(self.strategy()?, self.wanted).ok()?,
        };
        limits.filter(|_| self.has_rolling_update()).map(|limits| limits.max_unavailable)
    }

    /// How many of its pods a rolling update leaves as they are.
    pub(crate) fn partition(&self) -> u32 {
        self.as_stateful_set().and_then(|set| set.spec.partition()).unwrap_or(0)
    }

    pub(crate) fn has_volume_claims(&self) -> bool {
        self.as_stateful_set().is_some_and(|set| !set.spec.volume_claim_templates.is_empty())
    }

    /// Whether a claim is named as those of its pods are.
    pub(crate) fn is_volume_claim(&self, claim: &str) -> bool {
        let mut templates =
            self.as_stateful_set().into_iter().flat_map(|set| &set.spec.volume_claim_templates);
        let stem = claim.rsplit_once('-').map_or("", |(stem, _)| stem);
        templates
            .any(|template| format!("{}-{}", template.metadata.name, self.name.key.name) == stem)
    }

    /// Those of its template.
    pub(crate) fn pod_labels(&self) -> Labels {
        self.pod.metadata.meta().labels
    }

    pub(crate) fn scheduling_spec(&self) -> PodSchedulingSpec {
        PodSchedulingSpec::new(&self.pod.spec, &Default::default())
    }

    /// Whether a Deployment controls it. Operators control whole Deployments, which count as any do.
    pub(crate) fn is_in_deployment(&self) -> bool {
        self.meta.controller().is_some_and(|owner| owner.kind == Kind::DEPLOYMENT.name())
    }

    /// When it was last edited, or reported progress.
    pub(crate) fn last_change(&self) -> Time {
        let progress = self.conditions.holding("Progressing").and_then(|it| it.last_update_time);
        progress.map_or(self.edited, |time| time.max(self.edited))
    }

    /// Whether its status says that it lacks ready pods, or cannot create them.
    pub(crate) fn tells_of_trouble(&self) -> bool {
        let is_short = match &self.kind {
            TypedWorkload::Deployment(deployment) => deployment.status.unavailable_replicas > 0,
            TypedWorkload::DaemonSet(set) => set.status.number_ready < self.wanted,
            TypedWorkload::StatefulSet(set) => set.status.ready_replicas < self.wanted,
            TypedWorkload::ReplicaSet(set) => set.status.ready_replicas < self.wanted,
            TypedWorkload::Job(_) => false,
        };
        is_short || self.is_past_its_deadline() || self.conditions.get("ReplicaFailure").is_some()
    }

    pub(crate) fn is_past_its_deadline(&self) -> bool {
        self.is_observed && exceeds_deadline(&self.conditions)
    }
}

/// Whether a workload's conditions say that it has gone without progress for too long.
pub(crate) fn exceeds_deadline(conditions: &Conditions) -> bool {
    let progress = conditions.get("Progressing");
    progress.is_some_and(|it| it.reason == DeploymentStatus::PROGRESS_DEADLINE_EXCEEDED)
}
