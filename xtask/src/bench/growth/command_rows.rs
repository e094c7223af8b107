//! The rows of `plan` and `explain`.

use rollcall_fixtures::{Manifest, daemon_set, stateful_set};
use serde_json::Value;

use super::invocation::{Check, Invocation, State};
use super::{Row, Work};
use crate::api::{Fields, Kind};
use crate::bench::manifests::{self, HOSTNAME, ZONE, budget, many, small};
use crate::bench::script::Script;
use crate::cluster::BROKEN_IMAGE;

const STALLS: i32 = 3;

pub(super) const ROWS: &[Row] = &[
    row("plan-deployments", "a new image for N Deployments of 10 pods", 30, |n| {
        release(many(n, |name| small(name, 10)), n, Check(10 * n, restarts))
    }),
    row("plan-deployment", "a new image for a Deployment of N pods", 300, |n| {
        release(vec![small("web", n)], n.div_ceil(10), Check(n, restarts))
    }),
    row("plan-stateful-set", "a new image for a StatefulSet of N pods", 100, |n| {
        release(vec![stateful_set("db").replicas(n)], 3, Check(n, restarts))
    }),
    row("plan-daemon-set", "a new image for a DaemonSet on N nodes", 200, |n| {
        release(vec![daemon_set("agent")], n, Check(n, restarts))
    }),
    row("plan-canary", "the canary steps of N Deployments of 10 pods", 30, |n| {
        let guarded = |name: &str| small(name, 10).annotation("rollcall/steps", "1:5m, 50%:5m");
        let has_held = |workload: &Value| (workload["seconds"].as_f64() >= Some(600.0)).into();
        release(many(n, guarded), n, Check(n, has_held))
    }),
    row("plan-broken-image", "`--broken-image`: N Deployments all stall", 30, |n| {
        let is_unpulled = |workload: &Value| (workload["reason"] == "ImagePull").into();
        let plan = release(many(n, |name| small(name, 3)), 3, Check(n, is_unpulled));
        Invocation { args: plan.args + " --broken-image=app:2", exit_code: STALLS, ..plan }
    }),
    row("plan-fixes", "N Deployments stall, and each gets a proved fix", 30, |n| Invocation {
        exit_code: STALLS,
        ..release(many(n, apart), 3, Check(n, has_proved_fix))
    }),
    row("plan-prune", "`--prune` removes half of N Deployments", 100, |n| {
        let all = many(n, |name| small(name, 3));
        let is_pruned = |workload: &Value| (workload["role"] == "pruned").into();
        let (new, plan) = (all[..n / 2].to_vec(), release(all, 3, Check(n / 2, is_pruned)));
        Invocation { args: plan.args + " --prune", new, ..plan }
    }),
    row("plan-drain", "`--drain` a third of 3 N nodes, with N Deployments and budgets", 20, |n| {
        without_a_zone("drain", n)
    }),
    row("plan-lose", "`--lose` the same nodes", 20, |n| without_a_zone("lose", n)),
    row("plan-json", "one rollout, from a JSON dump of N production-size pods", 300, |n| {
        from_a_dump("json", n)
    }),
    row("plan-yaml", "the same from YAML", 100, |n| from_a_dump("yaml", n)),
    row("explain", "`explain` N Deployments that cannot pull their image", 60, |n| {
        let broken = many(n, |name| small(name, 3).image(BROKEN_IMAGE));
        let is_waiting = |pod: &Value| pod.pointer("/status/containerStatuses/0").is_some();
        let script = Script::with_room_for(3 * n).create(&broken);
        let is_unpulled = |workload: &Value| (workload["reason"] == "ImagePull").into();
        explain(script.until(Kind::Pod.everywhere(), 3 * n, is_waiting), Check(n, is_unpulled))
    }),
    row("explain-fixes", "`explain` N stuck Deployments, with a proved fix for each", 10, |n| {
        let all = many(n, apart);
        let script = Script::on_nodes(3).deploy(&all).release(&all);
        explain(script.until_status(Kind::Deployment, "replicas", 4 * n), Check(n, has_proved_fix))
    }),
];

const fn row(
    name: &'static str,
    title: &'static str,
    size: usize,
    make: fn(usize) -> Invocation,
) -> Row {
    Row { name, title, size, work: Work::Command(make) }
}

/// A plan that gives each workload a new image, and completes.
fn release(old: Vec<Manifest>, nodes: usize, check: Check) -> Invocation {
    let new = old.iter().map(|workload| workload.clone().image("app:2")).collect();
    let args = format!("plan --nodes={nodes}");
    Invocation { args, from: State::Manifests(old), new, exit_code: 0, check }
}

/// Each Deployment has a pod in each of the three zones, and so loses one.
fn without_a_zone(flag: &str, count: usize) -> Invocation {
    let all = many(count, |name| manifests::spread(small(name, 3), ZONE, "ScheduleAnyway"));
    let script = Script::on_nodes(3 * count).create(&many(count, budget)).deploy(&all);
    Invocation {
        args: format!("plan --{flag}={ZONE}=zone-a"),
        from: State::Dump(script, "json"),
        new: Vec::new(),
        exit_code: 0,
        check: Check(count, |workload| workload.number("/evictions")),
    }
}

fn from_a_dump(format: &'static str, pods: usize) -> Invocation {
    let all = many(pods / 2, |name| manifests::deployment(name, 2));
    let script = Script::with_room_for(pods).create(&[manifests::config()]).deploy(&all);
    let plan = release(all[..1].to_vec(), 0, Check(2, restarts));
    Invocation { args: "plan".to_owned(), from: State::Dump(script, format), ..plan }
}

fn explain(script: Script, check: Check) -> Invocation {
    let (args, from) = ("explain -A".to_owned(), State::Dump(script, "json"));
    Invocation { args, from, new: Vec::new(), exit_code: STALLS, check }
}

/// On three nodes it has no room to surge.
fn apart(name: &str) -> Manifest {
    small(name, 3).anti_affinity(HOSTNAME, name)
}

fn restarts(workload: &Value) -> i64 {
    workload.number("/restarts")
}

fn has_proved_fix(workload: &Value) -> i64 {
    workload.items("/fixes").iter().any(|fix| fix["isProved"] == true).into()
}
