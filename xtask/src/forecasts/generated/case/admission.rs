//! What may refuse a pod, or change it on its way in.

use rollcall_fixtures::{self as fixtures, Manifest, object, with};
use serde_json::{Value, json};

use super::draft::{Draft, millicores, mount, name_of};
use super::{CASE_LABEL, SIDECAR_LABEL};
use crate::api::{Fields, Kind};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// The running pods have no sidecar, and each new one gets one.
pub(super) fn webhook(draft: &mut Draft) {
    draft.note("webhook");
    draft.namespace_labels[SIDECAR_LABEL] = json!("injected");
    draft.flags.server_dry_run = true;
}

pub(super) fn pod_security(draft: &mut Draft) {
    draft.note("Pod Security");
    let mode = draft.pick(&["enforce", "enforce", "enforce", "warn"]);
    let label = format!("pod-security.kubernetes.io/{mode}");
    draft.namespace_labels[&label] = json!(draft.pick(&["baseline", "restricted"]));
    let unconfined = |workload: Manifest| workload.container(json!({"securityContext": null}));
    match draft.rng.u32(..6) {
        0 => draft.both(unconfined),
        1 => draft.change(unconfined),
        2 => draft.change(|workload| mount(workload, json!({"hostPath": {"path": "/var/log"}}))),
        _ => {}
    }
    if draft.is_release && draft.chance(20) {
        draft.note("the namespace's level changes");
        let level = draft.pick(&["privileged", "restricted"]);
        draft.leading.push(draft.namespace().metadata(json!({"labels": {label: level}})));
    }
}

pub(super) fn policy(draft: &mut Draft) {
    let pods = json!({"apiGroups": [""], "resources": ["pods"], "operations": ["CREATE"]});
    let workloads = json!({
        "apiGroups": ["apps"], "resources": ["deployments", "statefulsets", "daemonsets"], "operations": ["CREATE", "UPDATE"],
    });
    let (rule, spec) = if draft.chance(75) {
        (pods, "object.spec")
    } else {
        (workloads, "object.spec.template.spec")
    };
    let has_parameters = draft.chance(50);
    draft.note(if has_parameters { "policy with parameters" } else { "policy" });
    let prefix = if has_parameters { "params.data.prefix" } else { "'app:'" };
    let expression = format!("{spec}.containers.all(c, c.image.startsWith({prefix}))");
    let mut policy =
        draft.cluster_scoped(ADMISSION, "ValidatingAdmissionPolicy", "images").spec(json!({
            "matchConstraints": {"resourceRules": [with(rule, json!({"apiVersions": ["v1"]}))]},
            "validations": [{"expression": expression, "message": "the image is not one of ours"}],
        }));
    let action = draft.pick(&["Deny", "Deny", "Deny", "Warn"]);
    let mut binding =
        draft.cluster_scoped(ADMISSION, "ValidatingAdmissionPolicyBinding", "images").spec(json!({
            "policyName": name_of(&policy),
            "validationActions": [action],
            "matchResources": {"namespaceSelector": {"matchLabels": {CASE_LABEL: draft.name}}},
        }));
    if has_parameters {
        let parameters =
            object("v1", "ConfigMap", "images").with(json!({"data": {"prefix": "app:"}}));
        draft.existing.push(parameters);
        policy = policy.spec(json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}}));
        let reference =
            json!({"name": "images", "namespace": draft.name, "parameterNotFoundAction": "Deny"});
        binding = binding.spec(json!({"paramRef": reference}));
    }
    draft.rules.extend([policy, binding]);
    if draft.chance(45) {
        draft.change(|workload| workload.image("elsewhere/app:2"));
    }
}

pub(super) fn limit_range(draft: &mut Draft) {
    draft.note("LimitRange");
    let cpu = draft.cpu;
    let limited = |workload: Manifest, times: u32| {
        workload.container(json!({"resources": {"limits": {"cpu": millicores(cpu * times)}}}))
    };
    let rule = match draft.rng.u32(..3) {
        0 => json!({"max": {"cpu": millicores(cpu * 3)}}),
        1 => json!({"maxLimitRequestRatio": {"cpu": "3"}}),
        _ => {
            draft.change(|workload| workload.container(json!({"resources": null})));
            json!({"defaultRequest": {"cpu": millicores(draft.pick(&[100, 700, 1200, 2500]))}})
        }
    };
    if rule["defaultRequest"].is_null() {
        let times = draft.pick(&[2, 3, 4]);
        draft.old = limited(draft.old.clone(), 2);
        draft.change(|workload| limited(workload, times));
    }
    let limits = json!({"limits": [with(rule, json!({"type": "Container"}))]});
    draft.rules.push(object("v1", "LimitRange", "limits").spec(limits));
}

pub(super) fn runtime_class(draft: &mut Draft) {
    draft.note("RuntimeClass");
    let effect = if draft.chance(50) {
        json!({"overhead": {"podFixed": {"cpu": millicores(draft.pick(&[100, 500, 1900]))}}})
    } else {
        let capable = draft.rng.usize(..=draft.nodes.len());
        for node in &mut draft.nodes[..capable] {
            node["metadata"]["labels"]["runtime"] = json!("sandboxed");
        }
        json!({"scheduling": {"nodeSelector": {"runtime": "sandboxed"}}})
    };
    let class = draft.cluster_scoped("node.k8s.io/v1", "RuntimeClass", "sandboxed");
    draft.change(|workload| workload.pod_spec(json!({"runtimeClassName": name_of(&class)})));
    draft.existing.insert(0, class.with(json!({"handler": "runsc"})).with(effect));
}

/// Room for what runs, and for a few more pods of the main workload or none.
pub(super) fn quota(draft: &mut Draft) {
    draft.note("quota");
    let (mut pods, mut cpu) = (0, 0);
    for workload in draft.existing.iter().chain(&draft.rules).chain([&draft.old]) {
        let request = workload.text("/spec/template/spec/containers/0/resources/requests/cpu");
        let Ok(request) = request.trim_end_matches('m').parse::<u32>() else { continue };
        let size = if workload["kind"] == Kind::DaemonSet.to_string() {
            draft.node_count()
        } else {
            workload.number("/spec/replicas").max(1) as u32
        };
        (pods, cpu) = (pods + size, cpu + size * request);
    }
    let (is_of_cpu, each) = (draft.chance(50), draft.cpu);
    let hard = |spare: u32| -> Value {
        if is_of_cpu {
            json!({"pods": "100", "requests.cpu": millicores(cpu + spare * each)})
        } else {
            json!({"pods": (pods + spare).to_string()})
        }
    };
    let spare = draft.pick(&[0, 0, 1, 2, 6]);
    draft.rules.push(fixtures::quota("team", hard(spare)));
    if draft.is_release && draft.chance(20) {
        draft.note("the quota is raised");
        draft.leading.push(fixtures::quota("team", hard(spare + 3)));
    }
}
