//! What stands beside the main workload, in the cluster or in the manifests.

use rollcall_fixtures::{self as fixtures, Manifest, object};
use serde_json::{Value, json};

use super::draft::{Draft, released};
use crate::api::Kind;

/// A workload that the manifests do not have.
pub(super) fn neighbour(draft: &mut Draft) {
    draft.note("neighbour");
    let neighbour = if draft.chance(35) {
        draft.workload(Kind::DaemonSet, "agent", 100)
    } else {
        let (kind, cpu) =
            (draft.pick(&[Kind::Deployment, Kind::StatefulSet]), draft.pick(&[100, 400, 800]));
        draft.workload(kind, "queue", cpu).replicas(draft.rng.u32(1..=3))
    };
    draft.existing.push(neighbour);
}

/// One that is updated with the main one, that is new, or that the release drops.
pub(super) fn second_workload(draft: &mut Draft) {
    draft.note("two workloads");
    let (cpu, replicas) = (draft.pick(&[100, 300, 700]), draft.rng.u32(1..=3));
    let api = released(draft.workload(Kind::Deployment, "api", cpu).replicas(replicas));
    let way = draft.rng.u32(..4);
    if way != 0 {
        draft.existing.push(api.clone());
    }
    if way == 1 {
        draft.note("prune");
        draft.flags.prune = true;
    } else {
        draft.trailing.push(api.image("app:2"));
    }
}

/// No metrics are served, so only its bounds act.
pub(super) fn autoscaler(draft: &mut Draft) {
    if draft.kind == Kind::DaemonSet {
        return;
    }
    draft.note("autoscaler");
    let (kind, size) = (draft.kind.to_string(), draft.replicas);
    let bounded = |min: u32, max: u32| {
        let target = json!({"apiVersion": "apps/v1", "kind": kind, "name": "web"});
        object("autoscaling/v2", "HorizontalPodAutoscaler", "web")
            .spec(json!({"scaleTargetRef": target, "minReplicas": min, "maxReplicas": max}))
    };
    let way = if draft.is_release { draft.rng.u32(..5) } else { 0 };
    if way != 1 {
        draft.rules.push(bounded(size, size + 3));
    }
    match way {
        0 => {}
        1 => {
            draft.note("replicas dropped");
            draft.change(|workload| workload.replicas(Value::Null));
            draft.trailing.push(bounded(size, size + 3));
        }
        2 => {
            draft.note("replicas reset");
            draft.change(|workload| workload.replicas(1));
        }
        3 => {
            draft.note("minReplicas raised");
            draft.trailing.push(bounded(size + 2, size + 3));
        }
        _ => {
            draft.note("maxReplicas lowered");
            draft.trailing.push(bounded(1, (size - 1).max(1)));
        }
    }
}

fn service(ports: Value) -> Manifest {
    object("v1", "Service", "web").spec(json!({"selector": {"app": "web"}, "ports": ports}))
}

fn ingress(api_version: &str) -> Manifest {
    let backend = json!({"service": {"name": "web", "port": {"number": 80}}});
    object(api_version, "Ingress", "web").spec(json!({"defaultBackend": backend}))
}

fn job(name: &str) -> Manifest {
    fixtures::job(name).spec(json!({"suspend": true}))
}

/// Ordinary objects, which must not be mistaken for errors.
pub(super) fn other_kinds(draft: &mut Draft) {
    draft.note("other kinds");
    let others = [service(json!([{"port": 80}])), ingress("networking.k8s.io/v1"), job("seed")];
    for other in others {
        if draft.chance(50) {
            draft.existing.push(other.clone());
        }
        draft.trailing.push(other);
    }
}

/// Something that an API server is unlikely to take.
pub(super) fn refused_object(draft: &mut Draft) {
    draft.note("a doubtful object");
    let settings =
        |mode: &str| object("v1", "ConfigMap", "settings").with(json!({"data": {"mode": mode}}));
    let doubtful = match draft.rng.u32(..8) {
        0 => ingress("networking.k8s.io/v1beta1"),
        1 => service(json!([{"port": 80}, {"port": 443}])).metadata(json!({"name": "edge"})),
        2 => settings("fast").namespace(&format!("{}-absent", draft.name)),
        3 => {
            draft.existing.push(job("migrate"));
            job("migrate").image("app:2")
        }
        4 => {
            draft.existing.push(settings("slow").with(json!({"immutable": true})));
            settings("fast").with(json!({"immutable": true}))
        }
        5 => return draft.change(|workload| workload.selector(json!({"tier": "front"}))),
        6 => return draft.change(|workload| workload.container(json!({"imagePolicy": "Always"}))),
        _ => return draft.change(|workload| workload.spec(json!({"serviceName": "other"}))),
    };
    draft.trailing.push(doubtful);
}
