//! The rows of the workload controllers.

use rollcall_fixtures::{Manifest, daemon_set, job, stateful_set, workload};
use serde_json::json;

use super::{Row, up};
use crate::api::Kind;
use crate::bench::manifests::{brief, budget, indexed, many, small, yearly};
use crate::bench::script::Script;

pub(super) const ROWS: &[Row] = &[
    up("deployments", "N Deployments of 3 pods start and roll", 50, |n| {
        let all = many(n, |name| small(name, 3));
        Script::with_room_for(3 * n).deploy(&all).roll(&all)
    }),
    up("deployment", "a Deployment of N pods rolls, 10 at a time", 200, |n| {
        let web = [small("web", n).rolling(10, 0)];
        Script::with_room_for(n).deploy(&web).measure().roll(&web)
    }),
    up("replica-set-up", "a ReplicaSet grows to N pods", 500, |n| {
        Script::with_room_for(n).deploy(&[workload(Kind::ReplicaSet, "web").replicas(n)])
    }),
    up("replica-set-down", "a ReplicaSet of N pods shrinks to none", 500, |n| {
        let web = [workload(Kind::ReplicaSet, "web").replicas(n)];
        let script = Script::with_room_for(n).deploy(&web).measure();
        script
            .patch(&web, json!({"spec": {"replicas": 0}}))
            .until_status(Kind::ReplicaSet, "replicas", 0)
            .until_none(Kind::Pod)
    }),
    up("replication-controller", "a ReplicationController grows to N pods", 300, |n| {
        Script::with_room_for(n).deploy(&[workload(Kind::ReplicationController, "web").replicas(n)])
    }),
    up("stateful-set", "a StatefulSet starts N pods in order", 100, |n| {
        Script::with_room_for(n).deploy(&[stateful_set("db").replicas(n)])
    }),
    up("stateful-set-roll", "a StatefulSet of N pods rolls", 100, |n| {
        let db = [stateful_set("db").replicas(n)];
        Script::with_room_for(n).deploy(&db).measure().roll(&db)
    }),
    up("stateful-set-parallel", "a Parallel StatefulSet of N pods starts and rolls", 100, |n| {
        let db = [stateful_set("db").replicas(n).parallel()];
        Script::with_room_for(n).deploy(&db).roll(&db)
    }),
    up("daemon-set", "a DaemonSet on N nodes starts and rolls", 200, |n| {
        let agent = [daemon_set("agent")];
        let script = Script::on_nodes(n).create(&agent);
        script.until_status(Kind::DaemonSet, "numberAvailable", n).roll(&agent)
    }),
    up("job", "a Job of N pods, 10 at a time", 200, |n| {
        let batch = brief(job("batch")).spec(json!({"completions": n, "parallelism": 10}));
        Script::on_nodes(3).create(&[batch]).until_status(Kind::Job, "succeeded", n)
    }),
    up("indexed-job", "a fully parallel Indexed Job of N pods, on 3 nodes", 500, |n| {
        let batch = indexed(job("batch"), n);
        Script::on_nodes(3).create(&[batch]).until_status(Kind::Job, "succeeded", n)
    }),
    up("ttl", "N Jobs finish, and their TTL deletes them", 100, |n| {
        let all = many(n, |name| brief(job(name)).spec(json!({"ttlSecondsAfterFinished": 0})));
        Script::with_room_for(n).create(&all).until_none(Kind::Job)
    }),
    up("cron-jobs", "N CronJobs each make up for a missed run", 60, |n| {
        let all = many(n, |name| yearly(name, &brief(job(name))));
        Script::with_room_for(n).create(&all).run_missed(&all)
    }),
    up("budgets", "N Deployments of 3 pods start, with a budget each", 60, |n| {
        let script = Script::with_room_for(3 * n).create(&many(n, budget));
        let script = script.deploy(&many(n, |name| small(name, 3)));
        script.until_status(Kind::PodDisruptionBudget, "currentHealthy", 3 * n)
    }),
    up("budget", "a Deployment of N pods rolls under one budget, 10 at a time", 200, |n| {
        let web = [small("web", n).rolling(10, 0)];
        let script = Script::with_room_for(n).create(&[budget("web")]).deploy(&web).measure();
        script.roll(&web).until_status(Kind::PodDisruptionBudget, "currentHealthy", n)
    }),
    up("canary-deployments", "N Deployments of 4 pods take canary steps", 30, |n| {
        let all = many(n, |name| small(name, 4));
        canary(Script::with_room_for(4 * n), &all, (Kind::Deployment, "updatedReplicas"), 4 * n)
    }),
    up("canary-deployment", "a Deployment of N pods takes canary steps", 200, |n| {
        let web = [small("web", n).rolling(10, 0)];
        canary(Script::with_room_for(n), &web, (Kind::Deployment, "updatedReplicas"), n)
    }),
    up("canary-daemon-set", "a DaemonSet on N nodes takes canary steps", 100, |n| {
        let agent = [daemon_set("agent")];
        canary(Script::on_nodes(n), &agent, (Kind::DaemonSet, "updatedNumberScheduled"), n)
    }),
    up("canary-stateful-set", "a StatefulSet of N pods takes canary steps", 100, |n| {
        let db = [stateful_set("db").replicas(n).parallel()];
        canary(Script::with_room_for(n), &db, (Kind::StatefulSet, "updatedReplicas"), n)
    }),
];

/// A release that holds at half of all `pods` until it is promoted.
fn canary(
    script: Script,
    workloads: &[Manifest],
    (kind, updated): (Kind, &'static str),
    pods: usize,
) -> Script {
    let guard = |workload: &Manifest| workload.clone().annotation("rollcall/steps", "50%:manual");
    let guarded: Vec<_> = workloads.iter().map(guard).collect();
    script
        .deploy(&guarded)
        .measure()
        .release(&guarded)
        .until_status(kind, updated, pods / 2)
        .patch(&guarded, json!({"metadata": {"annotations": {"rollcall/promote": "2:1"}}}))
        .until_rolled_out(&guarded)
}
