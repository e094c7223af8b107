//! Each check is shown a history with its harm, and one that differs just enough to be harmless.

use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::*;
use crate::api::Kind;
use crate::compare::faults::script::Step;
use crate::compare::mirror::Objects;
use crate::compare::story::merge;

/// A story under way. An object's UID is its name.
#[derive(Clone)]
struct Story {
    kind: Kind,
    spec: Value,
    steps: Vec<Step>,
    objects: Objects,
    history: Vec<Change>,
}

fn template(tag: &str) -> Value {
    json!({"spec": {"containers": [{"image": format!("app:{tag}")}]}})
}

fn owned_by(kind: Kind, name: &str) -> Value {
    json!({"metadata": {"ownerReferences": [{"kind": kind.to_string(), "name": name, "uid": name}]}})
}

impl Story {
    /// A workload `app` with two ready pods of `v1`, in a story that scales.
    fn of(kind: Kind, spec: Value) -> Self {
        let (objects, history) = Default::default();
        Self { kind, spec: spec.clone(), steps: vec![Step::Scale(2)], objects, history }
            .write(kind, "app", json!({"metadata": {"generation": 1}, "spec": spec}))
            .write(kind, "app", json!({"spec": {"template": template("v1")}}))
            .edit(json!({}))
            .status(json!({"observedGeneration": 2}))
            .pod("app-0", "0")
            .pod("app-1", "1")
    }

    fn change(mut self, kind: Kind, name: &str, patch: &Value, is_removal: bool) -> Self {
        let old = self.objects.get(&(kind, name.to_owned())).map(|object| (**object).clone());
        let mut object = old.unwrap_or(json!({"metadata": {"name": name, "uid": name}}));
        merge(&mut object, patch);
        let change =
            Change { kind, object: Rc::new(object), is_removal, version: 0, seen: Instant::now() };
        change.apply_to(&mut self.objects);
        self.history.push(change);
        self
    }

    fn write(self, kind: Kind, name: &str, patch: Value) -> Self {
        self.change(kind, name, &patch, false)
    }

    fn remove(self, kind: Kind, name: &str) -> Self {
        self.change(kind, name, &json!({}), true)
    }

    fn edit(self, spec: Value) -> Self {
        let (kind, generation) = (self.kind, self.history.len());
        self.write(kind, "app", json!({"metadata": {"generation": generation}, "spec": spec}))
    }

    fn status(self, status: Value) -> Self {
        let kind = self.kind;
        self.write(kind, "app", json!({"status": status}))
    }

    /// `slot` is its node, and its index.
    fn pod(self, name: &str, slot: &str) -> Self {
        let mut pod = owned_by(self.kind, "app");
        merge(&mut pod, &template("v1"));
        let patch = json!({
            "metadata": {
                "generateName": format!("app-{slot}-"),
                "labels": {"controller-revision-hash": "hash1"},
                "annotations": {"batch.kubernetes.io/job-completion-index": slot},
            },
            "spec": {"nodeName": slot},
            "status": {"phase": "Running"},
        });
        merge(&mut pod, &patch);
        self.write(Kind::Pod, name, pod)
    }

    fn succeed(self, pod: &str) -> Self {
        self.write(Kind::Pod, pod, json!({"status": {"phase": "Succeeded"}}))
    }

    fn script(&self) -> Script {
        let steps = self.steps.iter().map(|step| (Duration::ZERO, step.clone())).collect();
        Script { seed: 0, kind: self.kind, spec: self.spec.clone(), size: 2, steps }
    }

    fn harms(self) -> Vec<Harm> {
        in_history(&self.script(), &self.history, &HashSet::new()).into_keys().collect()
    }

    fn stranded(self) -> Vec<Harm> {
        stranded(&self.script(), &self.objects).into_keys().collect()
    }
}

fn stateful_set(when_scaled: &str, when_deleted: &str) -> Story {
    let policy = json!({"whenScaled": when_scaled, "whenDeleted": when_deleted});
    Story::of(
        Kind::StatefulSet,
        json!({"replicas": 2, "persistentVolumeClaimRetentionPolicy": policy}),
    )
}

fn job() -> Story {
    Story::of(Kind::Job, json!({"parallelism": 2, "completions": 2}))
}

const CLAIM: Kind = Kind::PersistentVolumeClaim;

#[test]
fn a_claim_goes_only_with_a_surplus_pod_under_that_policy() {
    let take_claim = |story: Story, edit| {
        let story = story.edit(edit).write(CLAIM, "data-app-1", owned_by(Kind::Pod, "app-1"));
        story.remove(Kind::Pod, "app-1").remove(CLAIM, "data-app-1").harms()
    };
    let (shrink, roll) = (json!({"replicas": 1}), json!({"template": template("v2")}));
    assert_eq!(take_claim(stateful_set("Delete", "Retain"), shrink.clone()), []);
    assert_eq!(take_claim(stateful_set("Retain", "Delete"), shrink), [Harm::ClaimDeleted]);
    assert_eq!(take_claim(stateful_set("Delete", "Retain"), roll), [Harm::ClaimDeleted]);
}

#[test]
fn an_orphan_must_not_get_its_deleted_owner_back() {
    let owner = owned_by(Kind::StatefulSet, "app");
    let orphaned = stateful_set("Retain", "Delete")
        .write(CLAIM, "data-app-0", owner.clone())
        .write(Kind::StatefulSet, "app", json!({"metadata": {"finalizers": ["orphan"]}}))
        .write(CLAIM, "data-app-0", json!({"metadata": {"ownerReferences": null}}))
        .remove(Kind::StatefulSet, "app");
    let collect = |claim| orphaned.clone().write(CLAIM, claim, owner.clone()).remove(CLAIM, claim);
    assert_eq!(collect("data-app-0").harms(), [Harm::OrphanDeleted]);
    assert_eq!(collect("data-app-7").harms(), []);
}

#[test]
fn a_pod_goes_only_for_a_cause() {
    for (kind, spec, cause) in [
        (Kind::ReplicaSet, json!({"replicas": 2}), json!({"replicas": 1})),
        (Kind::StatefulSet, json!({"replicas": 2}), json!({"replicas": 1})),
        (Kind::DaemonSet, json!({}), json!({"template": template("v2")})),
        (Kind::Job, json!({"parallelism": 2}), json!({"suspend": true})),
    ] {
        let story = Story::of(kind, spec);
        assert_eq!(story.clone().remove(Kind::Pod, "app-1").harms(), [Harm::PodDeleted], "{kind}");
        assert_eq!(story.edit(cause).remove(Kind::Pod, "app-1").harms(), [], "{kind}");
    }
}

#[test]
fn an_undisturbed_rollout_keeps_to_its_budget() {
    let story = Story { steps: Vec::new(), ..stateful_set("Retain", "Retain") };
    let rolling = story.edit(json!({"template": template("v2")})).remove(Kind::Pod, "app-1");
    assert_eq!(rolling.clone().harms(), []);
    assert_eq!(rolling.remove(Kind::Pod, "app-0").harms(), [Harm::BudgetBroken]);
}

#[test]
fn only_a_revision_without_pods_may_be_pruned() {
    let kind = Kind::ControllerRevision;
    let prune = |name| stateful_set("", "").write(kind, name, json!({})).remove(kind, name).harms();
    assert_eq!(prune("app-hash1"), [Harm::RevisionDeleted]);
    assert_eq!(prune("app-hash2"), []);
}

#[test]
fn a_running_job_goes_only_under_replace() {
    let delete = |policy| {
        let cron_job =
            Story::of(Kind::CronJob, json!({"replicas": 2, "concurrencyPolicy": policy}));
        cron_job.write(Kind::Job, "run", json!({})).remove(Kind::Job, "run").harms()
    };
    assert_eq!(delete("Forbid"), [Harm::RunDeleted]);
    assert_eq!(delete("Replace"), []);
}

#[test]
fn a_job_counts_each_success_once_and_no_other_failure() {
    let ends_with = |succeeded, failed| {
        let conditions = json!([{"type": "Complete", "status": "True"}]);
        let status = json!({"succeeded": succeeded, "failed": failed, "conditions": conditions});
        job().succeed("app-0").succeed("app-1").status(status).harms()
    };
    assert_eq!(ends_with(2, 0), []);
    assert_eq!(ends_with(1, 0), [Harm::SuccessUncounted]);
    assert_eq!(ends_with(3, 0), [Harm::SuccessOvercounted]);
    assert_eq!(ends_with(2, 1), [Harm::FalseFailure]);
}

#[test]
fn an_index_succeeds_once() {
    let run = |index| job().succeed("app-0").pod("next", index).succeed("next").harms();
    assert_eq!(run("0"), [Harm::WorkRepeated]);
    assert_eq!(run("2"), []);
}

#[test]
fn no_more_pods_are_made_than_were_asked_for() {
    let set = || Story::of(Kind::ReplicaSet, json!({"replicas": 2}));
    assert_eq!(set().pod("third", "2").harms(), [Harm::SurplusPod]);
    assert_eq!(set().edit(json!({"replicas": 3})).pod("third", "2").harms(), []);
    let daemons = || Story::of(Kind::DaemonSet, json!({}));
    assert_eq!(daemons().pod("third", "1").harms(), [Harm::SurplusPod]);
    assert_eq!(daemons().pod("third", "2").harms(), []);
}

#[test]
fn a_template_has_one_replica_set() {
    let second_set = |tag| {
        let set = |tag| json!({"spec": {"template": template(tag)}});
        let story = Story::of(Kind::Deployment, json!({"replicas": 2}));
        story.write(Kind::ReplicaSet, "a", set("v1")).write(Kind::ReplicaSet, "b", set(tag)).harms()
    };
    assert_eq!(second_set("v1"), [Harm::SurplusSet]);
    assert_eq!(second_set("v2"), []);
}

#[test]
fn a_missing_pod_a_finalizer_and_a_stale_count_are_stranded() {
    let counts = |pods| json!({"replicas": pods, "readyReplicas": pods, "availableReplicas": pods});
    let set = || Story::of(Kind::ReplicaSet, json!({"replicas": 2})).status(counts(2));
    assert_eq!(set().stranded(), []);
    assert_eq!(set().status(counts(1)).stranded(), [Harm::StaleStatus]);
    assert_eq!(set().remove(Kind::Pod, "app-1").status(counts(1)).stranded(), [Harm::NotConverged]);
    let held = json!({"metadata": {"finalizers": ["tracking"]}, "status": {"phase": "Succeeded"}});
    assert_eq!(set().write(Kind::Pod, "done", held).stranded(), [Harm::FinalizerLeft]);
}
