//! What a change does to each cause of a stall.

use std::collections::BTreeMap;

use rollcall_objects::apps::Strategy;
use rollcall_objects::status::AdmissionError;
use rollcall_objects::{Kind, Text};
use rollcall_scheduler::{FitError, UnschedulableReason as Reason};
use serde_json::{Value, json};

use crate::diagnosis::{Cause, Diagnosis, Missing, Supply, UnboundClaim, essence};
use crate::explain::room::sees_the_room;
use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, Needs, Presence, SnapshotPod, data_keys};

const POLICIES: [Kind; 3] =
    [Kind::VALIDATING_ADMISSION_POLICY, Kind::VALIDATING_ADMISSION_POLICY_BINDING, Kind::NAMESPACE];
const WEBHOOKS: [Kind; 3] =
    [Kind::VALIDATING_WEBHOOK_CONFIGURATION, Kind::MUTATING_WEBHOOK_CONFIGURATION, Kind::NAMESPACE];
pub(super) const STORAGE: [Kind; 3] =
    [Kind::PERSISTENT_VOLUME_CLAIM, Kind::PERSISTENT_VOLUME, Kind::STORAGE_CLASS];

/// What a change does to a cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// Or else a simulation plays the cause, and will tell.
    Removes,
    Unclear,
    Leaves,
}

impl Effect {
    pub(super) fn of(removes: bool, may_remove: bool) -> Self {
        match (removes, may_remove) {
            (true, _) => Self::Removes,
            (_, true) => Self::Unclear,
            _ => Self::Leaves,
        }
    }
}

/// A workload before and after a change, and the change's other objects.
pub(super) struct Edit<'a> {
    pub(super) diagnosis: &'a Diagnosis<'a>,
    pub(super) old: &'a AnyWorkload,
    pub(super) new: &'a AnyWorkload,
    /// The old template and the new one.
    pub(super) templates: [Value; 2],
    pub(super) objects: &'a BTreeMap<&'a ObjectRef, &'a Value>,
}

impl<'a> Edit<'a> {
    pub(super) fn new(
        diagnosis: &'a Diagnosis<'a>,
        new: &'a AnyWorkload,
        objects: &'a BTreeMap<&'a ObjectRef, &'a Value>,
    ) -> Self {
        let old = &*diagnosis.history.workload;
        let templates = [old, new].map(|workload| essence(&workload.template));
        Self { diagnosis, old, new, templates, objects }
    }

    pub(super) fn effect(&self, cause: &Cause<'_>) -> Result<Effect, serde_json::Error> {
        let (old, new) = (&self.old.pod.spec, &self.new.pod.spec);
        let is_edited = || self.new.meta.generation != self.old.meta.generation;
        Ok(match cause {
            // An edit wakes a controller that has stalled, but not one that is down.
            Cause::NoController => Effect::of(false, self.old.is_observed && is_edited()),
            Cause::StuckTerminating(_) => {
                Effect::of(self.old.strategy() != self.new.strategy(), false)
            }
            _ if self.needs_no_new_pod(cause.pod()) => Effect::Removes,
            // A daemon pod stays on its node, and any other does until it is replaced.
            Cause::DeadNode(..) if self.new.is(Kind::DAEMON_SET) => Effect::of(
                self.old.scheduling_spec().constraints != self.new.scheduling_spec().constraints,
                false,
            ),
            Cause::DeadNode(..) => {
                Effect::of(self.replaces_pods() || self.changes_size_or_pace(), false)
            }
            Cause::NameTaken(..) => Effect::of(false, self.new.wanted < self.old.wanted),
            Cause::Unseen => Effect::of(false, !self.old.is_past_its_deadline() || is_edited()),
            Cause::Missing(missing) => self.on_missing(missing)?,
            Cause::Refused(_, admission) => self.on_refusal(admission.as_ref()),
            // A new ReplicaSet does not wait out the back-off of the one that was refused.
            Cause::Quota(_) => Effect::of(
                sees_the_room(self.diagnosis, cause) && self.replaces_pods(),
                self.changes_size_or_pace()
                    || self.changes_resources()
                    || self.changes_any(&[Kind::RESOURCE_QUOTA]),
            ),
            Cause::Unbound(_, claim) => self.on_unbound(claim),
            Cause::MultiAttach(..) | Cause::Unschedulable(..) if cause.is_volume_in_use() => {
                Effect::of(
                    self.lets_its_only_pod_go_first() || new.claims().next().is_none(),
                    self.changes_size_or_pace()
                        || self.old.scheduling_spec() != self.new.scheduling_spec(),
                )
            }
            Cause::Unschedulable(_, error) => self.on_fit(error),
            Cause::SchedulingGated(_) => Effect::of(
                !old.scheduling_gates.is_empty() && new.scheduling_gates.is_empty(),
                old.scheduling_gates != new.scheduling_gates,
            ),
            Cause::Unscheduled(_) => Effect::of(old.scheduler_name != new.scheduler_name, false),
            Cause::PodsFail => {
                Effect::of(self.returns_to_health(), self.differs(|it| it["spec"].clone()))
            }
            Cause::PodFailed(pod, _) | Cause::KilledByProbe(pod, _) | Cause::NotReady(pod, ..) => {
                self.on_failing_pod(pod, cause)
            }
            _ => Effect::Removes,
        })
    }

    fn on_missing(
        &self,
        Missing { object, key, .. }: &Missing,
    ) -> Result<Effect, serde_json::Error> {
        let is_needed_by = |workload| {
            let needs = Needs::of_workload(workload)?;
            let keys = needs.keys_of(object);
            Ok::<_, serde_json::Error>(
                keys.is_some_and(|keys| key.as_ref().is_none_or(|key| keys.contains(key))),
            )
        };
        let arrives = match (self.objects.get(object), key) {
            (Some(value), Some(key)) => data_keys(&value.to_string())?.contains(key),
            (found, _) => found.is_some(),
        };
        // If the template does not ask for it, a webhook does.
        let (was_needed, is_needed) = (is_needed_by(self.old)?, is_needed_by(self.new)?);
        let [old, new] = &self.templates;
        Ok(Effect::of(arrives || was_needed && !is_needed, !was_needed && old != new))
    }

    fn on_refusal(&self, admission: Option<&AdmissionError>) -> Effect {
        let is_tried = self.diagnosis.snapshot.pod_dry_runs.contains_key(&self.new.name);
        let is_edited = self.templates[0] != self.templates[1];
        let namespace = self.diagnosis.sibling(Kind::NAMESPACE, &self.new.name.key.namespace);
        let (is_played, may_remove) = match admission {
            Some(AdmissionError::WebhookFailed(_)) => (false, self.changes_any(&WEBHOOKS)),
            Some(AdmissionError::WebhookDenied { .. }) => {
                (false, is_edited || self.changes_any(&WEBHOOKS))
            }
            Some(AdmissionError::PodSecurity { .. }) => {
                (self.changes(&namespace), self.changes_security())
            }
            Some(AdmissionError::LimitRange(_) | AdmissionError::UnstatedResources { .. }) => (
                false,
                self.changes_resources()
                    || self.changes_any(&[Kind::LIMIT_RANGE, Kind::RESOURCE_QUOTA]),
            ),
            _ => (
                false,
                is_edited || self.changes_any(&POLICIES) || self.changes_any(&[Kind::CONFIG_MAP]),
            ),
        };
        Effect::of(is_tried || is_played, may_remove)
    }

    fn on_unbound(&self, UnboundClaim { name, supply, .. }: &UnboundClaim) -> Effect {
        let is_mounted = |name: &Text| {
            self.new.is_volume_claim(name) || self.new.pod.spec.claims().any(|claim| claim == name)
        };
        let brings_class = matches!(supply, Supply::MissingClass(class) if self.changes(&self.diagnosis.sibling(Kind::STORAGE_CLASS, class)));
        Effect::of(
            brings_class || name.as_ref().is_some_and(|name| !is_mounted(name)),
            self.changes_any(&STORAGE[1..])
                || name.is_none() && self.differs(|it| it["spec"]["volumes"].clone()),
        )
    }

    fn on_fit(&self, error: &FitError) -> Effect {
        let (old, new) = (self.old.scheduling_spec(), self.new.scheduling_spec());
        let is_about_labels = error.reasons().all(|reason| {
            matches!(
                reason,
                Reason::NodeAffinity
                    | Reason::NodeUnschedulable
                    | Reason::UntoleratedTaints
                    | Reason::UntoleratedTaint(..)
            )
        });
        let may_remove = match is_about_labels {
            true => old.constraints != new.constraints,
            false => {
                old != new
                    || self.changes_size_or_pace()
                    || self.differs(|it| it["metadata"]["labels"].clone())
                    || self.differs(|it| it["spec"]["resourceClaims"].clone())
                    || self.old.pod.spec.priority_class_name
                        != self.new.pod.spec.priority_class_name
                    || self.changes_any(&[
                        Kind::PERSISTENT_VOLUME,
                        Kind::RESOURCE_CLAIM,
                        Kind::RESOURCE_CLAIM_TEMPLATE,
                    ])
            }
        };
        Effect::of(false, may_remove || self.changes_any(&[Kind::NODE]))
    }

    /// Whether the new template has its pods already, or the pod at fault is scaled away.
    fn needs_no_new_pod(&self, at_fault: Option<&SnapshotPod>) -> bool {
        if let Some(set) = self.new.as_stateful_set() {
            let ordinal = at_fault.and_then(SnapshotPod::ordinal);
            let is_surplus = ordinal.is_some_and(|ordinal| !set.spec.ordinals().contains(&ordinal));
            let has_served = self.diagnosis.staying(false).next().is_none();
            return self.new.wanted == 0 || is_surplus && has_served && !self.replaces_pods();
        }
        let revisions = self.diagnosis.history.revisions();
        let alike = revisions.filter(|it| it.template.equal_ignore_hash(&self.new.template));
        let numbers: Vec<_> = alike.map(|revision| revision.number).collect();
        let ready = self.diagnosis.pods.iter().filter(|(it, revision)| {
            let is_alike =
                numbers.contains(&revision.number) || self.new.as_replica_set().is_some();
            is_alike && it.pod.is_ready && !it.pod.meta.deleting
        });
        !self.new.is(Kind::DAEMON_SET) && ready.count() >= self.new.wanted as usize
    }

    pub(super) fn returns_to_health(&self) -> bool {
        let healthy = self.diagnosis.last_healthy_revision();
        healthy.is_some_and(|revision| essence(revision.template) == self.templates[1])
    }

    pub(super) fn replaces_pods(&self) -> bool {
        !self.old.template.equal_ignore_hash(&self.new.template)
    }

    fn lets_its_only_pod_go_first(&self) -> bool {
        self.new.wanted == 1
            && (self.new.strategy() == Some(&Strategy::Recreate)
                || self.new.max_unavailable() == Some(1))
            && self.old.strategy() != self.new.strategy()
    }

    fn changes_size_or_pace(&self) -> bool {
        self.new.wanted < self.old.wanted || self.old.strategy() != self.new.strategy()
    }

    pub(super) fn adds_a_dependency(&self) -> bool {
        let is_new = |name: &ObjectRef| {
            AnyWorkload::is_kind(name.kind) && !self.diagnosis.snapshot.workloads.contains_key(name)
                || self.diagnosis.snapshot.presence(name) == Presence::Absent
        };
        self.objects.keys().any(|name| is_new(name))
    }

    pub(super) fn differs(&self, part: impl Fn(&Value) -> Value) -> bool {
        part(&self.templates[0]) != part(&self.templates[1])
    }

    pub(super) fn changes_any(&self, kinds: &[Kind]) -> bool {
        self.objects.keys().any(|name| kinds.contains(&name.kind) && self.changes(name))
    }

    /// Whether the change has this object, and is not seen to leave it as it is.
    pub(super) fn changes(&self, name: &ObjectRef) -> bool {
        let content = |object: &Value| {
            let mut content = object.clone();
            let labels = (name.kind == Kind::NAMESPACE).then(|| &object["metadata"]["labels"]);
            let noise = json!({"apiVersion": null, "kind": null, "metadata": null, "status": null});
            json_patch::merge(&mut content, &noise);
            (content, labels.cloned())
        };
        self.objects.get(name).is_some_and(|new| {
            let old = self.diagnosis.snapshot.json(name).and_then(|json| json.parse().ok());
            old.is_none_or(|old| content(&old) != content(new))
        })
    }
}
