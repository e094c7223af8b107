//! Users, who know the truth and edit at random.

use std::time::Duration;

use fastrand::Rng;
use rollcall_api::Api;
use rollcall_fixtures::containers;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, DeleteOptions, Kind, Request};
use serde_json::json;

use super::manifests::MOST_REPLICAS;
use super::{
    BROKEN_IMAGE, ROLLBACK_TO, any, create, delete, delete_somehow, guarded, manifests, meddling,
    never_starts, one_of, opt_in, orphan, patch,
};
use crate::ControllerSet;
use crate::check::{ClusterState, Object, is_current_daemon};
use crate::faults::up_to;

const NODES: [&str; 5] = ["n1", "n2", "n3", "n4", "n5"];

pub(crate) struct Users {
    /// Whether their workloads have canary steps.
    is_guarded: bool,
    /// The kind and name of each workload, and the `app` that it selects.
    workloads: Vec<(Kind, &'static str, &'static str)>,
    pub(crate) has_quota: bool,
    /// Whether they also meddle with what the controllers own.
    meddle: bool,
    /// The creation of each workload, to be sent again.
    creations: Vec<Request>,
}

impl Users {
    pub(crate) fn pick(controllers: ControllerSet, rng: &mut Rng) -> Self {
        let workloads = match controllers {
            ControllerSet::Default => Self::default_workloads(rng),
            ControllerSet::OptIn => opt_in::workloads(rng),
            ControllerSet::Guarded => guarded::workloads(rng),
        };
        let is_guarded = controllers == ControllerSet::Guarded;
        let manifest = if is_guarded { guarded::workload } else { manifests::workload };
        let creations = workloads
            .iter()
            .map(|&(kind, name, app)| create(kind, name, manifest(kind, app, rng)))
            .collect();
        let (has_quota, meddle) = (rng.u8(..5) == 0, rng.bool() && !is_guarded);
        Self { is_guarded, workloads, has_quota, meddle, creations }
    }

    fn default_workloads(rng: &mut Rng) -> Vec<(Kind, &'static str, &'static str)> {
        const OFTEN: [Kind; 2] = [Kind::DEPLOYMENT, Kind::DAEMON_SET];
        let kind = |rng: &mut Rng| match rng.u8(..5) {
            0 => one_of(rng, [Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER]),
            1 => Kind::DEPLOYMENT,
            _ => one_of(rng, OFTEN),
        };
        let mut workloads = vec![(kind(rng), "a", "a")];
        if rng.u8(..4) == 0 {
            workloads.push((kind(rng), "b", one_of(rng, ["a", "a", "b"])));
        }
        workloads
    }

    pub(crate) fn opening(&self, rng: &mut Rng) -> Vec<Request> {
        let nodes = NODES[..rng.usize(2..=4)].iter().map(|name| node(name)).collect::<Vec<_>>();
        nodes.into_iter().chain(self.creations.iter().cloned()).collect()
    }

    /// Revisions as stock would have left them: the same template, under a hash that is not ours.
    pub(crate) fn inherited_revisions(
        api: &Api,
        rng: &mut Rng,
    ) -> Result<Vec<Request>, StatusError> {
        let sets = api.all(Kind::STATEFUL_SET).filter(|_| rng.u8(..3) == 0);
        sets.map(|set| Ok(opt_in::inherited_revision(&set.key.name, set.value()?))).collect()
    }

    pub(crate) fn next_move(&self, truth: &ClusterState, rng: &mut Rng) -> Option<Request> {
        let &(kind, name, app) = rng.choice(&self.workloads)?;
        let Some(workload) = truth.named(kind, name) else {
            let manifest = if self.is_guarded { guarded::workload } else { manifests::workload };
            return Some(create(kind, name, manifest(kind, app, rng)));
        };
        match rng.u8(..20) {
            0..=2 if self.has_quota => quota_move(truth, rng),
            3..=6 if self.meddle => meddling::next_move(truth, workload, rng),
            7..=8 if kind == Kind::DAEMON_SET => node_move(truth, rng),
            9 => node_move(truth, rng),
            10 => {
                Some(delete(any(truth, rng, |it| it.kind == Kind::POD)?, DeleteOptions::default()))
            }
            _ if self.is_guarded => Some(guarded::edit(truth, workload, rng)),
            11 if opt_in::adopts(kind) => Some(orphan(workload)),
            12..=15 if workload.holding(&["Complete", "Failed"]).is_some() => {
                Some(delete_somehow(workload, rng))
            }
            _ => Some(edit(workload, rng)),
        }
    }

    /// What a user often does soon after a move: makes again, resumes, or reverts a broken image.
    pub(crate) fn follow_up(
        &self,
        first: &Request,
        truth: &ClusterState,
        rng: &mut Rng,
    ) -> Option<(Duration, Request)> {
        let creation =
            self.creations.iter().find(|it| (it.kind, &it.key) == (first.kind, &first.key))?;
        let workload = truth.named(first.kind, &first.key.name).filter(|_| rng.bool())?;
        let (most_ms, follow_up) = match &first.action {
            Action::Delete(_) => (20_000, creation.clone()),
            Action::Patch(json) if json.contains(r#""suspend":true"#) => {
                (5000, patch(workload, json!({"spec": {"suspend": false}})))
            }
            Action::Patch(json) if json.contains(BROKEN_IMAGE) => {
                let template = json!({"spec": containers(workload.image())});
                (120_000, patch(workload, json!({"spec": {"template": template}})))
            }
            _ => return None,
        };
        Some((up_to(rng, most_ms / 10) * 10, follow_up))
    }

    /// The edits that let every workload succeed, and that take it off the `escaped` image.
    pub(crate) fn closing(&self, truth: &ClusterState, escaped: Option<&str>) -> Vec<Request> {
        let mend = |workload: &Object| {
            if self.is_guarded {
                return guarded::closing(truth, workload);
            }
            let mut change = json!({"metadata": {"annotations": {ROLLBACK_TO: null}}, "spec": opt_in::closing(workload)});
            let is_escaping = Some(workload.image()) == escaped && workload.kind != Kind::JOB;
            if workload.image() == BROKEN_IMAGE || is_escaping {
                let image = if escaped == Some("app:2") { "app:3" } else { "app:2" };
                change["spec"]["template"]["spec"] = containers(image);
            }
            if workload.spec.paused {
                change["spec"]["paused"] = false.into();
            }
            patch(workload, change)
        };
        let quotas = truth.all(Kind::RESOURCE_QUOTA).map(|it| delete(it, DeleteOptions::default()));
        let workloads =
            self.workloads.iter().filter_map(|(kind, name, _)| truth.named(*kind, name));
        workloads.map(mend).chain(quotas).collect()
    }

    /// What a user does next about a guarded release that has come to rest short of its end.
    pub(crate) fn sequel(&self, truth: &ClusterState, rng: &mut Rng) -> Option<Request> {
        let mut workloads =
            self.workloads.iter().filter_map(|(kind, name, _)| truth.named(*kind, name));
        workloads.find_map(|workload| guarded::sequel(truth, workload, rng))
    }

    /// Clears away what no controller is meant to mend.
    pub(crate) fn sweep(truth: &ClusterState) -> Vec<Request> {
        let pods = Self::unwanted_pods(truth).map(|pod| delete(pod, DeleteOptions::default()));
        let take_back = |object: &Object| match object.kind {
            Kind::POD if object.is_tracked() => {
                Some(patch(object, json!({"metadata": {"finalizers": null}})))
            }
            Kind::PERSISTENT_VOLUME_CLAIM => {
                Some(patch(object, json!({"metadata": {"ownerReferences": null}})))
            }
            _ => None,
        };
        let foreign = truth.iter().filter(|object| object.is_foreign());
        foreign.filter_map(|object| take_back(object)).chain(pods).collect()
    }

    /// The broken pods that nobody replaces, those that hold a name which a StatefulSet
    /// needs, and those whose foreign owner a budget would ask for its size for ever.
    fn unwanted_pods(truth: &ClusterState) -> impl Iterator<Item = &Object> {
        let is_kept = move |pod: &&Object| {
            truth.controller_of(pod).is_some_and(|owner| {
                !never_starts(owner.image())
                    && (owner.kind != Kind::DAEMON_SET || is_current_daemon(owner, pod))
                    && (owner.kind != Kind::STATEFUL_SET
                        || owner.spec.strategy.r#type == "OnDelete"
                        || pod.ordinal() >= owner.replicas())
            })
        };
        let broken =
            truth.all(Kind::POD).filter(|pod| never_starts(pod.image()) && pod.is_active());
        let is_in_the_way = move |pod: &&Object| {
            let is_foreign = |set: &Object| {
                !set.selects(pod) || pod.controller().is_some() && !set.controls(pod)
            };
            let is_guarded =
                truth.all(Kind::POD_DISRUPTION_BUDGET).any(|budget| budget.selects(pod));
            !pod.is_deleting()
                && (truth.all(Kind::STATEFUL_SET).any(|set| set.names(pod) && is_foreign(set))
                    || pod.is_foreign() && is_guarded)
        };
        let strangers = truth.all(Kind::POD).filter(is_in_the_way);
        broken.filter(is_kept).chain(strangers)
    }
}

fn edit(workload: &Object, rng: &mut Rng) -> Request {
    let spec = match (rng.u8(..20), workload.kind) {
        (0, _) => return delete_somehow(workload, rng),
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

fn node_move(truth: &ClusterState, rng: &mut Rng) -> Option<Request> {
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

fn quota_move(truth: &ClusterState, rng: &mut Rng) -> Option<Request> {
    let hard = json!({
        "pods": rng.u8(..8).to_string(),
        "count/replicasets.apps": rng.u8(1..5).to_string(),
        "count/jobs.batch": rng.u8(1..5).to_string(),
        "persistentvolumeclaims": rng.u8(1..5).to_string(),
    });
    Some(match truth.all(Kind::RESOURCE_QUOTA).next() {
        None => create(Kind::RESOURCE_QUOTA, "quota", json!({"spec": {"hard": hard}})),
        Some(quota) if rng.bool() => delete(quota, DeleteOptions::default()),
        Some(quota) => patch(quota, json!({"spec": {"hard": hard}})),
    })
}

fn node(name: &str) -> Request {
    create(Kind::NODE, name, json!({"metadata": {"labels": {"pool": "main"}}}))
}
