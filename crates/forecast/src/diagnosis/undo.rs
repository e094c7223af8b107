//! The way back to the last revision that was healthy.

use std::collections::BTreeSet;
use std::time::Duration;

use rollcall_objects::ConditionStatus;
use rollcall_objects::apps::{DeploymentStatus, StatefulSet, Strategy};
use rollcall_objects::pod::{PodFailure, PodTemplate, PodTemplateSpec, TEMPLATE_HASH_LABEL};
use serde_json::{Value, json};

use super::kubectl::helm;
use super::{Diagnosis, Fix, Owner};
use crate::snapshot::{StoredRevision, TypedWorkload};

const RECENT_EDIT: Duration = Duration::from_secs(3600);
const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

impl<'a> Diagnosis<'a> {
    /// Going back helps only if it is the present template that is at fault.
    pub(super) fn undo(&self, owner: Option<&Owner>) -> Option<Fix> {
        let is_release = self.is_unfinished() && self.staying(true).all(|it| !it.pod.is_ready);
        let candidates = self.candidates();
        if !is_release || candidates.is_empty() {
            return None;
        }
        let only = candidates.first().filter(|_| candidates.len() == 1).copied();
        let target = self.last_healthy_revision().or(only);
        let name = &*self.history.workload.name.for_kubectl();
        let (change, command) = match (owner, target) {
            // Helm numbers its revisions otherwise, and the one before the last may be bad too.
            (Some(owner @ Owner::Helm { release, namespace }), _) => (
                format!("take {owner} back to its last healthy revision, with helm rollback"),
                helm(self.options, namespace, &["history", release]),
            ),
            (Some(owner), Some(target)) => (
                format!(
                    "go back to the template of revision {}; change it in {owner}",
                    target.number
                ),
                None,
            ),
            (Some(owner), None) => {
                (format!("go back to a healthy template; change it in {owner}"), None)
            }
            (None, None) => (
                "go back to a revision that was healthy; no pod is left to show which".to_owned(),
                self.kubectl(&["rollout", "history", name]),
            ),
            (None, Some(target)) if self.is_paused() => (
                format!(
                    "go back to revision {}, and end the pause with the same edit",
                    target.number
                ),
                self.kubectl(&["patch", name, "--type", "json", "-p", &self.patch_to(target)]),
            ),
            (None, Some(StoredRevision { number, .. })) => (
                format!("go back to revision {number}"),
                self.kubectl(&["rollout", "undo", name, "--to-revision", &number.to_string()]),
            ),
        };
        Some(Fix::unproved(&change, command))
    }

    /// The latest earlier revision that is known to have served.
    pub(crate) fn last_healthy_revision(&self) -> Option<StoredRevision<'a>> {
        let (workload, candidates) = (&self.history.workload, self.candidates());
        let serving = self.serving();
        let last_complete = workload.as_stateful_set().map(|set| &set.status.current_revision);
        // Under Recreate, the revision whose end began the outage was available until then.
        let outage = workload.conditions.get("Available").filter(|condition| {
            condition.status == ConditionStatus::False
                && workload.strategy() == Some(&Strategy::Recreate)
        });
        let outage = outage.and_then(|condition| condition.last_transition_time);
        let latest = |has_served: &dyn Fn(&StoredRevision<'_>) -> bool| {
            candidates.iter().filter(|it| has_served(it)).max_by_key(|it| it.number).copied()
        };
        latest(&|revision| serving.contains(&revision.number))
            .or_else(|| latest(&|revision| last_complete == Some(&revision.meta.key.name)))
            .or_else(|| {
                latest(&|revision| outage.is_some_and(|began| revision.meta.created < began))
            })
    }

    pub(crate) fn is_paused_by_user(&self) -> bool {
        self.is_paused() && !self.history.workload.is_held()
    }

    fn is_paused(&self) -> bool {
        matches!(&self.history.workload.kind, TypedWorkload::Deployment(it) if it.spec.paused)
    }

    /// The numbers of the earlier revisions that have a pod which is ready, and stays so.
    fn serving(&self) -> BTreeSet<i64> {
        let serving = self.pods.iter().filter(|(it, revision)| {
            !revision.is_current && it.pod.is_ready && self.restless_container(it).is_none()
        });
        serving.map(|(_, revision)| revision.number).collect()
    }

    /// The earlier revisions that are not known to be bad.
    fn candidates(&self) -> Vec<StoredRevision<'a>> {
        let unready = self.pods.iter().filter(|(it, _)| !it.pod.is_ready && !it.pod.meta.deleting);
        let failing: BTreeSet<_> = unready.map(|(_, revision)| revision.number).collect();
        let unpullable = self.staying(true).find_map(|it| match &it.failure {
            Some(PodFailure::ImagePull { image, .. }) => Some(image),
            _ => None,
        });
        let present = essence(&self.history.workload.template);
        let is_as_bad = |revision: &StoredRevision<'_>| {
            let typed = revision.template.decode::<PodTemplateSpec>();
            failing.contains(&revision.number)
                || essence(revision.template) == present
                || typed.is_ok_and(|typed| {
                    typed.spec.all_containers().any(|it| Some(&it.image) == unpullable)
                })
        };
        let serving = self.serving();
        let earlier = self
            .history
            .revisions()
            .filter(|it| ![0, self.history.current_number].contains(&it.number));
        earlier.filter(|it| serving.contains(&it.number) || !is_as_bad(it)).collect()
    }

    /// `kubectl rollout undo` refuses a paused Deployment, and to end the pause first would let the
    /// bad template go on. This patch does both at once, and fails if anyone has edited it since.
    fn patch_to(&self, target: StoredRevision<'_>) -> String {
        let workload = &self.history.workload;
        let spec =
            |template, paused| json!({"spec": {"template": unhashed(template), "paused": paused}});
        let changes =
            json_patch::diff(&spec(&workload.template, true), &spec(target.template, false));
        let guard = json!({"op": "test", "path": "/metadata/generation", "value": workload.meta.generation});
        let changes = changes.iter().map(|operation| json!(operation));
        [guard].into_iter().chain(changes).collect::<Value>().to_string()
    }

    /// Whether the present template has never had all its pods, as far as can be told.
    fn is_unfinished(&self) -> bool {
        let workload = &self.history.workload;
        let progress = workload.conditions.get("Progressing");
        let is_recent = || self.snapshot.now.since(workload.edited) < RECENT_EDIT;
        let is_updating =
            |set: &StatefulSet| set.status.current_revision != set.status.update_revision;
        self.staying(false).next().is_some()
            || workload.as_stateful_set().is_some_and(is_updating)
            || progress.map_or_else(is_recent, |it| {
                it.reason != DeploymentStatus::NEW_REPLICA_SET_AVAILABLE
            })
    }
}

fn unhashed(template: &PodTemplate) -> Value {
    let mut value = Value::from(template.fields());
    json_patch::merge(&mut value, &json!({"metadata": {"labels": {TEMPLATE_HASH_LABEL: null}}}));
    value
}

/// A template without what `kubectl rollout restart` adds.
pub(crate) fn essence(template: &PodTemplate) -> Value {
    let mut value = unhashed(template);
    json_patch::merge(&mut value, &json!({"metadata": {"annotations": {RESTARTED_AT: null}}}));
    // The patch gives a template that had no annotations an empty map, so all then have one.
    value
}
