//! Admission, volumes and preemption in a forecast.

use super::*;
use crate::{Role, Verdict};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn pod_rules() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}])
}

/// A policy on new pods and its binding, which may name the ConfigMap `rules`.
fn policy(expression: &str) -> [Manifest; 2] {
    let has_params = expression.contains("params");
    let spec = json!({
        "matchConstraints": {"resourceRules": pod_rules()},
        "validations": [{"expression": expression}],
        "paramKind": has_params.then(|| json!({"apiVersion": "v1", "kind": "ConfigMap"})),
    });
    let reference = has_params.then(|| json!({"name": "rules", "parameterNotFoundAction": "Deny"}));
    let binding =
        json!({"policyName": "rule", "validationActions": ["Deny"], "paramRef": reference});
    [
        object(ADMISSION, "ValidatingAdmissionPolicy", "rule").spec(spec),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", "rule").spec(binding),
    ]
}

fn verdict_beside(others: &[Manifest], web: &Manifest) -> String {
    verdicts(&forecast(&[others, &[web.clone()]].concat(), &[released(web)])).remove(0)
}

#[test]
fn a_policy_judges_the_pod_as_its_template_has_it() {
    let web =
        deployment("web", 2).container(json!({"readinessProbe": {"tcpSocket": {"port": 80}}}));
    assert_eq!(
        verdict_beside(&policy("object.spec.containers.all(c, has(c.readinessProbe))"), &web),
        "web completes"
    );
    assert_eq!(
        verdict_beside(&policy("object.spec.containers.all(c, c.image != 'app:2')"), &web),
        "web stalls Refused"
    );
}

#[test]
fn a_policy_that_cannot_be_evaluated_is_unknown() {
    let web = deployment("web", 2);
    let by_params = policy("object.spec.containers.all(c, c.image != params.data.banned)");
    let rules = |image: &str| {
        [&by_params[..], &[bare("v1", "ConfigMap", "rules", json!({"data": {"banned": image}}))]]
            .concat()
    };
    assert_eq!(verdict_beside(&rules("app:2"), &web), "web stalls Refused");
    assert_eq!(verdict_beside(&rules("app:9"), &web), "web completes");
    assert_eq!(verdict_beside(&by_params, &web), "web unknown");
    assert_eq!(
        verdict_beside(&policy("request.userInfo.username == 'deployer'"), &web),
        "web unknown"
    );
}

#[test]
fn a_refusal_is_unknown_where_a_webhook_may_mend_the_pod() {
    let labels =
        json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
    let (namespace, web) = (bare("v1", "Namespace", "default", labels), deployment("web", 2));
    let webhook = |kind, resource: &str| {
        let mut rules = pod_rules();
        rules[0]["resources"] = json!([resource]);
        let webhook = json!({
            "name": "mend.example.com", "clientConfig": {"url": "https://127.0.0.1:1"}, "rules": rules,
            "sideEffects": "None", "admissionReviewVersions": ["v1"],
        });
        bare(ADMISSION, kind, "mend", json!({"webhooks": [webhook]}))
    };
    for (kind, resource, verdict, named) in [
        ("MutatingWebhookConfiguration", "pods", Verdict::Unknown, 1),
        ("MutatingWebhookConfiguration", "services", Verdict::Stalls, 0),
        ("ValidatingWebhookConfiguration", "pods", Verdict::Stalls, 1),
    ] {
        let outcome = release(
            &[namespace.clone(), webhook(kind, resource), web.clone()],
            &Options::default(),
        );
        assert_eq!(
            (outcome.verdict, outcome.webhooks.len()),
            (verdict, named),
            "{kind} {resource}"
        );
    }
}

#[test]
fn a_volume_for_one_node_or_one_pod_rules_a_surge_out() {
    for (mode, stalls) in
        [("ReadWriteOnce", true), ("ReadWriteOncePod", true), ("ReadWriteMany", false)]
    {
        let claim = object("v1", "PersistentVolumeClaim", "data")
            .spec(json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}}));
        let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
        let web = deployment("web", 1).pod_spec(json!({"volumes": [volume]}));
        let fixes = release(&[claim, web], &Options::default()).fixes;
        assert_eq!(
            changes(&fixes),
            Vec::from_iter(stalls.then_some("set maxSurge to 0 and maxUnavailable to 1")),
            "{mode}"
        );
    }
}

#[test]
fn a_storage_quota_stops_a_stateful_set() {
    let set = fixtures::stateful_set("db").replicas(2).claims("Retain", "Retain");
    let current = [quota(json!({"persistentvolumeclaims": "3"})), set.clone()];
    assert_eq!(verdicts(&forecast(&current, &[set.clone().replicas(3)])), ["db completes"]);
    assert_eq!(verdicts(&forecast(&current, &[set.replicas(4)])), ["db stalls Quota"]);
}

#[test]
fn victims_of_a_preemption_are_reported_and_count() {
    let class = bare("scheduling.k8s.io/v1", "PriorityClass", "high", json!({"value": 100}));
    let web = deployment("web", 1).pod_spec(json!({"priorityClassName": "high"}));
    let current = [node("a", "2"), class, web.clone(), deployment("batch", 1).namespace("other")];

    let passing = forecast(&current, &[released(&web)]);
    assert_eq!(verdicts(&passing), ["web completes", "batch completes"]);
    let batch = &passing.workloads[1];
    assert_eq!((batch.role, batch.evictions, batch.min_available), (Role::Disrupted, 1, 0));
    assert_eq!(
        passing.workloads[0].warnings,
        ["it makes room by preempting 1 pod of Deployment other/batch"]
    );

    assert_eq!(
        verdicts(&forecast(&current, &[web.replicas(2)])),
        ["web completes", "batch stalls Unschedulable"]
    );
}

#[test]
fn what_the_server_made_of_one_pod_leaves_the_others_their_claims() {
    let set = fixtures::stateful_set("db").replicas(3).claims("Retain", "Retain");
    let (files, mut snapshot) = (file(&[released(&set)]), brought_up(&[set]));
    let change = Change::read(&files, "default".into(), false).unwrap();
    for dry_run in change.pod_dry_runs(&snapshot, &Options::default()).unwrap() {
        let mut pod: Value = dry_run.body.parse().unwrap();
        pod["spec"]["volumes"]
            .as_array_mut()
            .unwrap()
            .push(json!({"name": "added", "emptyDir": {}}));
        change.note_dry_run(&mut snapshot, dry_run, Ok(pod.to_string()));
    }
    assert_eq!(
        verdicts(&crate::plan(snapshot, &change, &Options::default()).unwrap()),
        ["db completes"]
    );
}
