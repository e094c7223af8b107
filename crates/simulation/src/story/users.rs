//! Users, who know the truth and edit at random.

use fastrand::Rng;
use rollcall_objects::{DeleteOptions, Kind, Propagation, Request};
use serde_json::{Value, json};

use super::manifests::{self, MOST_REPLICAS, containers};
use super::{BROKEN_IMAGE, any, create, delete, one_of, opt_in, patch, patch_status};
use crate::Troupe;
use crate::check::{Object, Picture, is_current_daemon};

const NODES: [&str; 5] = ["n1", "n2", "n3", "n4", "n5"];
const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

pub(crate) struct Users {
    /// The kind and name of each workload, and the `app` that it selects.
    cast: Vec<(Kind, &'static str, &'static str)>,
    pub(crate) has_quota: bool,
    /// Whether they also meddle with what the controllers own.
    meddle: bool,
}

impl Users {
    pub(crate) fn pick(troupe: Troupe, rng: &mut Rng) -> Self {
        if troupe == Troupe::OptIn {
            return Self { cast: opt_in::cast(rng), has_quota: rng.u8(..5) == 0, meddle: false };
        }
        const OFTEN: [Kind; 2] = [Kind::DEPLOYMENT, Kind::DAEMON_SET];
        let kind = |rng: &mut Rng| match rng.u8(..5) {
            0 => one_of(rng, [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER]),
            1 => Kind::DEPLOYMENT,
            _ => one_of(rng, OFTEN),
        };
        let mut cast = vec![(kind(rng), "a", "a")];
        if rng.u8(..4) == 0 {
            cast.push((kind(rng), "b", one_of(rng, ["a", "a", "b"])));
        }
        Self { cast, has_quota: rng.u8(..5) == 0, meddle: rng.bool() }
    }

    pub(crate) fn opening(&self, rng: &mut Rng) -> Vec<Request> {
        let nodes = NODES[..rng.usize(2..=4)].iter().map(|name| node(name)).collect::<Vec<_>>();
        let workloads = self
            .cast
            .iter()
            .map(|&(kind, name, app)| create(kind, name, manifests::workload(kind, app, rng)));
        nodes.into_iter().chain(workloads).collect()
    }

    pub(crate) fn next_move(&self, truth: &Picture, rng: &mut Rng) -> Option<Request> {
        let &(kind, name, app) = rng.choice(&self.cast)?;
        let Some(workload) = truth.named(kind, name) else {
            return Some(create(kind, name, manifests::workload(kind, app, rng)));
        };
        match rng.u8(..20) {
            0..=2 if self.has_quota => quota_move(truth, rng),
            3..=6 if self.meddle => meddling(truth, workload, rng),
            7..=8 if kind == Kind::DAEMON_SET => node_move(truth, rng),
            9 => node_move(truth, rng),
            10 => {
                Some(delete(any(truth, rng, |it| it.kind == Kind::POD)?, DeleteOptions::default()))
            }
            _ => Some(edit(workload, rng)),
        }
    }

    /// The edits that let every workload succeed.
    pub(crate) fn closing(&self, truth: &Picture) -> Vec<Request> {
        let mend = |workload: &Object| {
            let mut change = json!({"metadata": {"annotations": {ROLLBACK_TO: null}}, "spec": opt_in::closing(workload)});
            if workload.image() == BROKEN_IMAGE {
                change["spec"]["template"]["spec"] = containers("app:2");
            }
            if workload.spec.paused {
                change["spec"]["paused"] = false.into();
            }
            patch(workload, change)
        };
        let quotas = truth.all(Kind::RESOURCE_QUOTA).map(|it| delete(it, DeleteOptions::default()));
        let workloads = self.cast.iter().filter_map(|(kind, name, _)| truth.named(*kind, name));
        workloads.map(mend).chain(quotas).collect()
    }

    /// Deletes the broken pods that no controller is meant to replace.
    pub(crate) fn sweep(truth: &Picture) -> Vec<Request> {
        let is_kept = |pod: &&Object| {
            truth.controller_of(pod).is_some_and(|owner| {
                owner.image() != BROKEN_IMAGE
                    && (owner.kind != Kind::DAEMON_SET || is_current_daemon(owner, pod))
            })
        };
        let broken =
            truth.all(Kind::POD).filter(|pod| pod.image() == BROKEN_IMAGE && pod.is_active());
        broken.filter(is_kept).map(|pod| delete(pod, DeleteOptions::default())).collect()
    }
}

fn edit(workload: &Object, rng: &mut Rng) -> Request {
    let spec = match (rng.u8(..20), workload.kind) {
        (0, _) => return delete(workload, propagation(rng)),
        (_, Kind::STATEFUL_SET | Kind::JOB | Kind::CRON_JOB | Kind::POD_DISRUPTION_BUDGET) => {
            opt_in::edit(workload, rng).into()
        }
        (1, _) => json!({"minReadySeconds": manifests::min_ready_seconds(rng)}),
        (2 | 3, kind) => manifests::strategy(kind, rng),
        (4 | 5, Kind::DEPLOYMENT) => json!({"paused": !workload.spec.paused}),
        (6, Kind::DEPLOYMENT) => {
            let revision = rng.u8(..3).to_string();
            return patch(workload, json!({"metadata": {"annotations": {ROLLBACK_TO: revision}}}));
        }
        (4 | 5, Kind::DAEMON_SET) => {
            json!({"template": {"spec": {"nodeSelector": {"pool": one_of(rng, [None, Some("main")])}}}})
        }
        (7..=11, kind) if kind != Kind::DAEMON_SET => {
            json!({"replicas": rng.u32(..=MOST_REPLICAS)})
        }
        _ => json!({"template": {"spec": containers(manifests::image(rng))}}),
    };
    patch(workload, json!({"spec": spec}))
}

fn meddling(truth: &Picture, workload: &Object, rng: &mut Rng) -> Option<Request> {
    let is_dependent =
        |it: &Object| matches!(it.kind, Kind::POD | Kind::REPLICA_SET | Kind::CONTROLLER_REVISION);
    let target = any(truth, rng, |it| is_dependent(it) && it.name() != workload.name())?;
    let metadata = |metadata: Value| patch(target, json!({"metadata": metadata}));
    Some(match rng.u8(..13) {
        // No controller looks at this, so all that it changes for them is the version.
        10.. => metadata(json!({"annotations": {"note": rng.u16(..).to_string()}})),
        0 | 1 => metadata(json!({"labels": {"app": one_of(rng, ["a", "b", "other"])}})),
        2 => metadata(json!({"ownerReferences": null})),
        3 => metadata(json!({"ownerReferences": [
            {"apiVersion": "example.com/v1", "kind": "Foreign", "name": "x", "uid": "x", "controller": true},
        ]})),
        4 => delete(target, propagation(rng)),
        5 => delete(
            workload,
            DeleteOptions {
                propagation_policy: Some(Propagation::Orphan),
                ..DeleteOptions::default()
            },
        ),
        6 => {
            let original = any(truth, rng, |it| it.kind == Kind::POD)?;
            let mut copy = manifests::pod(json!(original.metadata.labels), original.image());
            copy["spec"]["nodeName"] = any(truth, rng, |it| it.kind == Kind::NODE)?.name().into();
            create(Kind::POD, &format!("copy-{}", rng.u16(..)), copy)
        }
        7 => {
            let is_rolling = |owner: &Object| owner.spec.strategy.r#type == "RollingUpdate";
            let set = any(truth, rng, |it| {
                it.kind == Kind::REPLICA_SET && truth.controller_of(it).is_some_and(is_rolling)
            })?;
            patch(set, json!({"spec": {"replicas": rng.u32(..=MOST_REPLICAS)}}))
        }
        _ => {
            let counted = any(truth, rng, |it| it.spec.replicas.is_some())?;
            let pods = rng.u32(..=MOST_REPLICAS);
            patch_status(
                counted,
                json!({"replicas": pods, "readyReplicas": pods, "availableReplicas": pods}),
            )
        }
    })
}

fn node_move(truth: &Picture, rng: &mut Rng) -> Option<Request> {
    let name = one_of(rng, NODES);
    let Some(there) = truth.named(Kind::NODE, name) else { return Some(node(name)) };
    Some(match rng.u8(..4) {
        // The first stays, so that every pod has somewhere to go.
        0 => (name != NODES[0]).then(|| delete(there, DeleteOptions::default()))?,
        1 => {
            patch(there, json!({"metadata": {"labels": {"pool": one_of(rng, ["main", "other"])}}}))
        }
        _ => {
            let effect = one_of(rng, [None, Some("NoSchedule"), Some("NoExecute")]);
            patch(
                there,
                json!({"spec": {"taints": effect.map(|it| json!([{"key": "k", "effect": it}]))}}),
            )
        }
    })
}

fn quota_move(truth: &Picture, rng: &mut Rng) -> Option<Request> {
    let hard = json!({"pods": rng.u8(..8).to_string(), "count/replicasets.apps": rng.u8(1..5).to_string()});
    Some(match truth.all(Kind::RESOURCE_QUOTA).next() {
        None => create(Kind::RESOURCE_QUOTA, "quota", json!({"spec": {"hard": hard}})),
        Some(quota) if rng.bool() => delete(quota, DeleteOptions::default()),
        Some(quota) => patch(quota, json!({"spec": {"hard": hard}})),
    })
}

fn node(name: &str) -> Request {
    create(Kind::NODE, name, json!({"metadata": {"labels": {"pool": "main"}}}))
}

fn propagation(rng: &mut Rng) -> DeleteOptions {
    let policy =
        one_of(rng, [Propagation::Background, Propagation::Foreground, Propagation::Orphan]);
    DeleteOptions { propagation_policy: Some(policy), ..DeleteOptions::default() }
}
