//! Objects that the new template refers to, and the old one did not.

use rollcall_fixtures::{Manifest, object};
use serde_json::json;

use super::draft::{Draft, mount, name_of};
use super::storage;
use crate::api::Fields;

pub(super) fn new_reference(draft: &mut Draft) {
    let target = refer(draft);
    match draft.rng.u32(..100) {
        ..38 => {
            draft.note("a reference that exists");
            draft.existing.push(target);
        }
        38..62 => {
            draft.note("a reference that arrives");
            draft.leading.push(target);
        }
        62..72 => {
            draft.note("a reference that arrives last");
            draft.trailing.push(target);
        }
        72..82 if target["kind"] == "ConfigMap" => {
            draft.note("a ConfigMap with another key");
            draft.existing.push(target.with(json!({"data": {"mode": null, "other": "1"}})));
        }
        _ => draft.note("a reference that is missing"),
    }
}

/// Makes the new template refer to an object, and returns that object.
pub(super) fn refer(draft: &mut Draft) -> Manifest {
    let name = format!("extra-{}", draft.rng.u32(..10_000));
    let (target, field) = match draft.rng.u32(..10) {
        0 => (object("v1", "ServiceAccount", &name), "serviceAccountName"),
        1 if draft.new.text("/spec/template/spec/priorityClassName").is_empty() => {
            let class = draft.cluster_scoped("scheduling.k8s.io/v1", "PriorityClass", &name);
            (class.with(json!({"value": 0})), "priorityClassName")
        }
        2 => {
            let class = draft.cluster_scoped("node.k8s.io/v1", "RuntimeClass", &name);
            (class.with(json!({"handler": "runc"})), "runtimeClassName")
        }
        3 => {
            let source = json!({"persistentVolumeClaim": {"claimName": name}});
            draft.change(|workload| mount(workload, source));
            return storage::claim(&name, &storage::class(draft), "ReadWriteMany");
        }
        4..7 => {
            read(draft, "secret", &name);
            return object("v1", "Secret", &name).with(json!({"stringData": {"mode": "fast"}}));
        }
        _ => {
            read(draft, "configMap", &name);
            return object("v1", "ConfigMap", &name).with(json!({"data": {"mode": "fast"}}));
        }
    };
    draft.change(|workload| workload.pod_spec(json!({field: name_of(&target)})));
    target
}

/// `source` is `configMap` or `secret`.
fn read(draft: &mut Draft, source: &str, name: &str) {
    let (optional, way) = (draft.chance(12), draft.rng.u32(..4));
    let whole = json!({"name": name, "optional": optional});
    let key = json!({"name": name, "key": "mode", "optional": optional});
    let items = json!([{"key": "mode", "path": "mode"}]);
    draft.change(|workload| match way {
        0 => workload.container(json!({"envFrom": [{format!("{source}Ref"): whole}]})),
        1 => workload.container(
            json!({"env": [{"name": "MODE", "valueFrom": {format!("{source}KeyRef"): key}}]}),
        ),
        2 => mount(workload, json!({"projected": {"sources": [{source: whole}]}})),
        _ => {
            let field = if source == "secret" { "secretName" } else { "name" };
            mount(workload, json!({source: {field: name, "optional": optional, "items": items}}))
        }
    });
}
