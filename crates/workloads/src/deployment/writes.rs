//! The writes of a Deployment, down to their JSON.

use rollcall_engine::{Event, Write};
use rollcall_objects::apps::{Deployment, DeploymentStatus, REPLICA_SETS, ReplicaSet};
use rollcall_objects::patch::merge_patch;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_objects::{Annotations, Key, Kind};
use serde_json::{Value, json};

use super::annotations::{REVISION_HISTORY, ROLLBACK_TO};
use super::{Rollout, annotations};
use crate::common::naming::count_collision;
use crate::revisions::{LONGEST_NAME, REVISION, hashed_name, with_hash};

const SET: Kind = Kind::REPLICA_SET;
/// The reason of the event and the condition that tell of a refused ReplicaSet.
pub(super) const CREATE_ERROR: &str = "ReplicaSetCreateError";

/// Where the set of the present template goes, if it must be created.
pub(super) fn key_for_current(rollout: &Rollout<'_>) -> Key {
    let key = &rollout.deployment.meta.key;
    key.sibling(hashed_name(&key.name, &rollout.sets.hash, LONGEST_NAME))
}

/// Creates the set of the present template, or counts a collision if its name is taken.
pub(super) fn create_current(rollout: &Rollout<'_>, size: u32) -> Write {
    let Rollout { deployment, sets, .. } = rollout;
    let key = key_for_current(rollout);
    if rollout.context.cluster.objects(REPLICA_SETS).get(&key).is_some() {
        return count_collision(
            &rollout.owner,
            deployment.status.collision_count,
            (Kind::REPLICA_SET, key),
        );
    }

    let labels = deployment.spec.template.labels().with(TEMPLATE_HASH_LABEL, &sets.hash);
    let mut selector = deployment.spec.selector.clone();
    selector.match_labels = selector.match_labels.with(TEMPLATE_HASH_LABEL, &sets.hash);
    let mut annotations = annotations::sized_for(rollout.limits);
    annotations.insert(REVISION.to_owned(), sets.next_revision().to_string());
    annotations.extend(annotations::shared(&deployment.annotations).map(owned));
    let manifest = json!({
        "apiVersion": SET.api_version(),
        "kind": SET.name(),
        "metadata": {
            "namespace": key.namespace,
            "name": key.name,
            "labels": labels,
            "annotations": annotations,
            "ownerReferences": [rollout.owner.reference()],
        },
        "spec": {
            "replicas": size,
            "minReadySeconds": deployment.spec.min_ready_seconds,
            "selector": selector,
            "template": with_hash(&deployment.spec.template, Some(&sets.hash)),
        },
    });
    let failure = Event::warning(CREATE_ERROR, creation_failure_prefix(&key));
    let write = Write::create(SET, key.clone(), manifest.to_string())
        .exclusive_if(true)
        .on_failure(failure);
    announce_size(write, &key, 0, size)
}

pub(super) fn creation_failure_prefix(set: &Key) -> String {
    format!("Failed to create new replica set {:?}: ", set.name)
}

/// Gives a set a size, and marks it with the budget that this size is for.
pub(super) fn resize(rollout: &Rollout<'_>, set: &ReplicaSet, size: u32) -> Write {
    let annotations = annotations::sized_for(rollout.limits);
    let patch = json!({"metadata": {"annotations": annotations}, "spec": {"replicas": size}});
    announce_size(Write::patch(SET, &set.meta, patch), &set.meta.key, set.spec.replicas, size)
}

/// Gives the current set the highest revision, and the Deployment's annotations and
/// `minReadySeconds`, unless it has them.
pub(super) fn refresh_current(rollout: &Rollout<'_>) -> Option<Write> {
    let (deployment, set) = (rollout.deployment, rollout.sets.current?);
    let shared = annotations::shared(&deployment.annotations);
    let mut changes: Annotations =
        shared.filter(|(name, it)| set.annotations.get(*name) != Some(it)).map(owned).collect();
    let revision = rollout.sets.next_revision();
    if crate::revisions::revision(set) < revision {
        changes.insert(REVISION.to_owned(), revision.to_string());
        if let Some(earlier) = annotations::number::<i64>(&set.annotations, REVISION) {
            let history = annotations::extend_history(
                set.annotations.get(REVISION_HISTORY),
                &earlier.to_string(),
            );
            changes.insert(REVISION_HISTORY.to_owned(), history);
        }
    }
    let min_ready_seconds = deployment.spec.min_ready_seconds;
    (!changes.is_empty() || set.spec.min_ready_seconds != min_ready_seconds).then(|| {
        let patch = json!({"metadata": {"annotations": changes}, "spec": {"minReadySeconds": min_ready_seconds}});
        Write::patch(SET, &set.meta, patch)
    })
}

/// Stores the status, and with it the current set's revision, unless both are stored.
pub(super) fn status(rollout: &Rollout<'_>, status: &DeploymentStatus) -> Option<Write> {
    let deployment = rollout.deployment;
    let Some(revision) = unrecorded_revision(rollout) else {
        let stored = &deployment.status;
        let is_routine = !super::status::has_readiness_changed(stored, status)
            && status.observed_generation == stored.observed_generation
            && status.conditions.agree_with(&stored.conditions);
        let write = Write::status(Kind::DEPLOYMENT, &deployment.meta, stored, status);
        return write.map(|write| write.routine_if(is_routine));
    };
    // Unlike an ordinary write of an annotation, this one does not start a new generation.
    let patch = json!({"metadata": {"annotations": {REVISION: revision}}, "status": status});
    Some(Write::patch_status(Kind::DEPLOYMENT, &deployment.meta, patch))
}

/// The current set's revision, if the Deployment does not show it yet.
pub(super) fn unrecorded_revision<'a>(rollout: &Rollout<'a>) -> Option<&'a String> {
    let revision = rollout.sets.current?.annotations.get(REVISION)?;
    (rollout.deployment.annotations.get(REVISION) != Some(revision)).then_some(revision)
}

/// Removes the request for a rollback, and takes on the template and annotations of `restored`.
pub(super) fn end_rollback(deployment: &Deployment, restored: Option<&ReplicaSet>) -> Write {
    let mut patch = json!({});
    if let Some(set) = restored {
        let state = |annotations, template| {
            let annotations: Annotations = annotations::shared(annotations).map(owned).collect();
            json!({"metadata": {"annotations": annotations}, "spec": {"template": template}})
        };
        let now = state(&deployment.annotations, Value::Object(deployment.spec.template.fields()));
        patch = merge_patch(&now, state(&set.annotations, with_hash(&set.spec.template, None)));
    }
    patch["metadata"]["annotations"][ROLLBACK_TO] = Value::Null;
    Write::patch(Kind::DEPLOYMENT, &deployment.meta, patch)
}

fn announce_size(write: Write, set: &Key, from: u32, to: u32) -> Write {
    if from == to {
        return write;
    }
    let way = if to > from { "up" } else { "down" };
    let message = format!("Scaled {way} replica set {} from {from} to {to}", set.name);
    write.on_success(Event::normal("ScalingReplicaSet", message))
}

fn owned((name, value): (&String, &String)) -> (String, String) {
    (name.clone(), value.clone())
}
