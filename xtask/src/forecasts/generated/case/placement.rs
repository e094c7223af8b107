//! What the scheduler minds: room, affinity, spread, ports, taints and priorities.

use rollcall_fixtures::Manifest;
use serde_json::json;

use super::draft::{Draft, NODE_CPU, millicores, name_of, requesting};
use super::{HOSTNAME, ZONE};
use crate::api::Kind;

pub(super) fn tight_nodes(draft: &mut Draft) {
    draft.note("tight nodes");
    let cpu = draft.pick(&[600, 900, 1100, 1500]);
    draft.cpu = cpu;
    draft.both(|workload| workload.container(requesting(cpu)));
    draft.fill(draft.node_count() * (NODE_CPU / cpu));
    if draft.chance(20) {
        draft.note("a larger node");
        let resources = json!(millicores(NODE_CPU + 1000));
        draft.nodes[0]["status"]["capacity"]["cpu"] = resources.clone();
        draft.nodes[0]["status"]["allocatable"]["cpu"] = resources;
    }
}

pub(super) fn constraint(draft: &mut Draft) {
    let is_daemon = draft.kind == Kind::DaemonSet;
    match draft.rng.u32(if is_daemon { 0..3 } else { 0..10 }) {
        0 | 1 => {
            draft.note("host port");
            let ports = json!({"ports": [{"containerPort": 80, "hostPort": 8080}]});
            draft.both(|workload| workload.container(ports.clone()));
            draft.fill(draft.node_count());
        }
        2 => taint(draft),
        3 | 4 => {
            draft.note("anti-affinity");
            draft.both(|workload| workload.anti_affinity(HOSTNAME, "web"));
            draft.fill(draft.node_count());
        }
        5 => {
            draft.note("anti-affinity by zone");
            draft.both(|workload| workload.anti_affinity(ZONE, "web"));
            draft.fill(draft.zones);
        }
        6 => affinity(draft),
        _ => spread(draft),
    }
}

fn taint(draft: &mut Draft) {
    draft.note("taint");
    let taint = json!({"key": "dedicated", "value": "batch", "effect": "NoSchedule"});
    draft.nodes[1]["spec"] = json!({"taints": [taint]});
    let tolerate = |workload: Manifest| workload.pod_spec(json!({"tolerations": [taint]}));
    if draft.chance(50) {
        draft.old = tolerate(draft.old.clone());
    }
    if draft.chance(50) {
        draft.change(tolerate);
    }
}

fn affinity(draft: &mut Draft) {
    draft.note("pod affinity");
    if draft.existing.iter().all(|other| name_of(other) != "cache") {
        draft.existing.push(draft.workload(Kind::Deployment, "cache", 100));
    }
    let key = draft.pick(&[HOSTNAME, ZONE]);
    let term = json!({"topologyKey": key, "labelSelector": {"matchLabels": {"app": "cache"}}});
    let affinity =
        json!({"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    draft.both(|workload| workload.pod_spec(json!({"affinity": affinity})));
    draft.set_replicas(draft.replicas.min(NODE_CPU / (draft.cpu + 100)));
}

fn spread(draft: &mut Draft) {
    draft.note("spread");
    let mut constraint = json!({
        "maxSkew": 1,
        "topologyKey": draft.pick(&[ZONE, ZONE, HOSTNAME]),
        "whenUnsatisfiable": draft.pick(&["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"]),
        "labelSelector": {"matchLabels": {"app": "web"}},
    });
    if draft.kind == Kind::Deployment && draft.chance(30) {
        constraint["matchLabelKeys"] = json!(["pod-template-hash"]);
    }
    draft.both(|workload| workload.pod_spec(json!({"topologySpreadConstraints": [constraint]})));
}

/// Pods of no priority take most of the room that is left, and the main workload outranks them.
pub(super) fn priorities(draft: &mut Draft) {
    draft.note("priorities");
    let policy = draft.pick(&[
        "PreemptLowerPriority",
        "PreemptLowerPriority",
        "PreemptLowerPriority",
        "Never",
    ]);
    let class = draft
        .cluster_scoped("scheduling.k8s.io/v1", "PriorityClass", "high")
        .with(json!({"value": 1000, "preemptionPolicy": policy}));
    let patch = json!({"priorityClassName": name_of(&class)});
    draft.existing.insert(0, class);
    if draft.chance(50) {
        draft.old = draft.old.clone().pod_spec(patch.clone());
    }
    draft.change(|workload| workload.pod_spec(patch));

    if draft.cpu < 600 {
        draft.cpu = 600;
        draft.both(|workload| workload.container(requesting(600)));
        draft.set_replicas(draft.replicas.min(draft.node_count()));
    }
    let cpu = draft.pick(&[700, 900]);
    let places = |pods: u32| NODE_CPU.saturating_sub(pods * draft.cpu) / cpu;
    let (each, more) = (draft.replicas / draft.node_count(), draft.replicas % draft.node_count());
    let places = more * places(each + 1) + (draft.node_count() - more) * places(each);
    let replicas = places.saturating_sub(draft.pick(&[0, 0, 1])).clamp(1, 8);
    draft.rules.push(draft.workload(Kind::Deployment, "batch", cpu).replicas(replicas));
    if draft.is_release && draft.chance(40) {
        let cpu = draft.cpu + 400;
        draft.change(|workload| workload.container(requesting(cpu)));
    }
}
