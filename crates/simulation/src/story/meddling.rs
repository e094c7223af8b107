//! Users who meddle with what the controllers own.

use fastrand::Rng;
use rollcall_fixtures::template;
use rollcall_objects::{Kind, Request};
use serde_json::{Value, json};

use super::manifests::MOST_REPLICAS;
use super::{any, create, delete_somehow, one_of, orphan, patch, patch_status};
use crate::check::{ClusterState, Object};

const DEPENDENTS: [Kind; 5] = [
    Kind::POD,
    Kind::REPLICA_SET,
    Kind::CONTROLLER_REVISION,
    Kind::PERSISTENT_VOLUME_CLAIM,
    Kind::JOB,
];

pub(super) fn next_move(truth: &ClusterState, workload: &Object, rng: &mut Rng) -> Option<Request> {
    // The users' own workloads have names of one letter.
    let target = any(truth, rng, |it| DEPENDENTS.contains(&it.kind) && it.name().len() > 1)?;
    let metadata = |metadata: Value| patch(target, json!({"metadata": metadata}));
    Some(match rng.u8(..13) {
        // No controller looks at this, so all that it changes for them is the version.
        10.. => metadata(json!({"annotations": {"note": rng.u16(..).to_string()}})),
        0 | 1 => metadata(json!({"labels": {"app": one_of(rng, ["a", "b", "other"])}})),
        2 => metadata(json!({"ownerReferences": null})),
        3 => metadata(json!({"ownerReferences": [
            {"apiVersion": "example.com/v1", "kind": "Foreign", "name": "x", "uid": "x", "controller": true},
        ]})),
        4 => delete_somehow(target, rng),
        5 => orphan(workload),
        6 => copy_pod(truth, workload, rng)?,
        7 if workload.kind == Kind::STATEFUL_SET => {
            delete_somehow(any(truth, rng, |it| it.kind == Kind::CONTROLLER_REVISION)?, rng)
        }
        7 => {
            let is_rolling = |owner: &Object| owner.spec.strategy.r#type == "RollingUpdate";
            let set = any(truth, rng, |it| {
                it.kind == Kind::REPLICA_SET && truth.controller_of(it).is_some_and(is_rolling)
            })?;
            patch(set, json!({"spec": {"replicas": rng.u32(..=MOST_REPLICAS)}}))
        }
        _ => overwrite_status(truth, rng)?,
    })
}

fn copy_pod(truth: &ClusterState, workload: &Object, rng: &mut Rng) -> Option<Request> {
    let original = any(truth, rng, |it| it.kind == Kind::POD)?;
    let mut copy = template(json!(original.metadata.labels), original.image());
    copy["metadata"]["annotations"] = json!(original.metadata.annotations);
    copy["spec"]["nodeName"] = any(truth, rng, |it| it.kind == Kind::NODE)?.name().into();
    let name = match workload.kind {
        Kind::STATEFUL_SET if original.revision().is_some() => {
            format!("{}-{}", workload.name(), rng.u32(..MOST_REPLICAS))
        }
        _ => format!("copy-{}", rng.u16(..)),
    };
    Some(create(Kind::POD, &name, copy))
}

/// Only with counts that can be taken again. A Job's successes are on record nowhere else.
fn overwrite_status(truth: &ClusterState, rng: &mut Rng) -> Option<Request> {
    let pods = rng.u32(..=MOST_REPLICAS);
    let status = |object: &Object| match object.kind {
        Kind::JOB if object.holding(&["Complete", "Failed"]).is_some() => None,
        Kind::JOB => Some(json!({"active": pods, "ready": pods})),
        Kind::CRON_JOB => Some(json!({"active": null})),
        Kind::POD_DISRUPTION_BUDGET => Some(json!({"disruptionsAllowed": pods})),
        // No part of the replicas may be more than all of them.
        _ => object.spec.replicas.map(|_| {
            json!({
                "replicas": pods, "readyReplicas": pods, "availableReplicas": pods,
                "fullyLabeledReplicas": null, "updatedReplicas": null, "currentReplicas": null,
            })
        }),
    };
    let object = any(truth, rng, |it| status(it).is_some())?;
    Some(patch_status(object, status(object)?))
}
