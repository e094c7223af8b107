//! What a template newly refers to must exist.

use super::live::Live;
use super::*;
use crate::Verdict;

fn with_variable(source: &str, name: &str, key: &str) -> Manifest {
    let variable = json!({"name": "V", "valueFrom": {source: {"name": name, "key": key}}});
    deployment("web", 2).container(json!({"env": [variable]}))
}

fn settings(key: &str) -> Manifest {
    bare("v1", "ConfigMap", "x", json!({"data": {key: "1"}}))
}

/// Templates that each refer to an object named x, with that object.
fn referring() -> Vec<(Manifest, Manifest)> {
    let web = || deployment("web", 1);
    let mounting = |volume: Value| {
        web()
            .pod_spec(json!({"volumes": [volume]}))
            .container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}))
    };
    let shared =
        json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    let mut classed = fixtures::claim_template();
    classed["spec"]["storageClassName"] = json!("x");
    vec![
        (with_variable("configMapKeyRef", "x", "k"), settings("k")),
        (
            mounting(json!({"name": "v", "secret": {"secretName": "x"}})),
            bare("v1", "Secret", "x", json!({})),
        ),
        (
            mounting(json!({"name": "v", "persistentVolumeClaim": {"claimName": "x"}})),
            object("v1", "PersistentVolumeClaim", "x").spec(shared),
        ),
        (
            mounting(
                json!({"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": classed["spec"]}}}),
            ),
            bare("storage.k8s.io/v1", "StorageClass", "x", json!({"provisioner": "disk"})),
        ),
        (
            web().pod_spec(json!({"serviceAccountName": "x"})),
            bare("v1", "ServiceAccount", "x", json!({})),
        ),
        (
            web().pod_spec(json!({"priorityClassName": "x"})),
            bare("scheduling.k8s.io/v1", "PriorityClass", "x", json!({"value": 1})),
        ),
        (
            web().pod_spec(json!({"runtimeClassName": "x"})),
            bare("node.k8s.io/v1", "RuntimeClass", "x", json!({"handler": "x"})),
        ),
    ]
}

#[test]
fn a_new_reference_to_nothing_stalls_live_and_is_unknown_from_files() {
    let (web, live) = (deployment("web", 1), Live::with(&[deployment("web", 1)]));
    for (new, object) in referring() {
        let kind = object["kind"].as_str().unwrap();
        assert_eq!(live.forecast(&[new.clone()]).verdict, Verdict::Stalls, "{kind}");
        let from_files = forecast(&[web.clone()], &[new.clone()]);
        assert_eq!(
            (from_files.verdict, from_files.is_acceptable),
            (Verdict::Unknown, false),
            "{kind}"
        );
        assert!(from_files.workloads[0].unknowns[0].what.starts_with(&format!("the {kind} x ")));

        assert_eq!(
            live.forecast(&[object.clone(), new.clone()]).verdict,
            Verdict::Completes,
            "{kind}"
        );
        assert_eq!(
            forecast(&[object.clone(), web.clone()], &[new.clone()]).verdict,
            Verdict::Completes,
            "{kind}"
        );
        // What the running revision uses is there, for its successor under another name too.
        let renamed = new.clone().metadata(json!({"name": "www"})).selecting("www");
        assert_eq!(
            forecast(&[new.clone()], &[released(&new), renamed]).verdict,
            Verdict::Completes,
            "{kind}"
        );
    }
}

#[test]
fn a_stall_outranks_an_unknown_which_may_be_allowed() {
    let new = [with_variable("secretKeyRef", "x", "k")];
    let allowing = Options { allows_unknown: true, ..Options::default() };
    let allowed = try_plan(brought_up(&[deployment("web", 2)]), &new, &allowing).unwrap();
    assert_eq!((allowed.verdict, allowed.is_acceptable), (Verdict::Unknown, true));
    let full =
        try_plan(brought_up(&[node("a", "2"), deployment("web", 2)]), &new, &allowing).unwrap();
    assert_eq!((full.verdict, full.is_acceptable), (Verdict::Stalls, false));
}

#[test]
fn a_missing_key_of_an_object_that_is_there_is_a_stall() {
    let web = |key| with_variable("configMapKeyRef", "x", key);
    let current = [settings("a"), web("a")];
    assert_eq!(verdicts(&forecast(&current, &[web("b")])), ["web stalls Configuration"]);
    assert_eq!(
        verdicts(&forecast(&current, &[settings("b"), released(&web("a"))])),
        ["web stalls Configuration"]
    );
    assert_eq!(verdicts(&forecast(&current, &[settings("b"), web("b")])), ["web completes"]);
    // Something else must have filled in a key that the running pods use.
    assert_eq!(
        verdicts(&forecast(&[settings("a"), web("b")], &[settings("a"), released(&web("b"))])),
        ["web completes"]
    );
    assert_eq!(verdicts(&forecast(&[web("a")], &[web("b")])), ["web unknown"]);
}

#[test]
fn a_live_secret_is_taken_to_have_its_keys() {
    let live = Live::with(&[bare("v1", "Secret", "x", json!({})), deployment("web", 2)]);
    let forecast = live.forecast(&[with_variable("secretKeyRef", "x", "k")]);
    assert_eq!(verdicts(&forecast), ["web completes"]);
    assert!(forecast.warnings.iter().any(|warning| warning.contains("taken to have the key k")));
}

#[test]
fn a_secret_that_a_hook_or_an_operator_brings_is_no_stall() {
    let (live, new) = (Live::with(&[]), with_variable("secretKeyRef", "web-tls", "k"));
    let certificate =
        object("cert-manager.io/v1", "Certificate", "web").spec(json!({"secretName": "web-tls"}));
    let hook = bare("v1", "Secret", "web-tls", json!({})).annotation("helm.sh/hook", "pre-install");
    assert_eq!(verdicts(&live.forecast(&[certificate, new.clone()])), ["web unknown"]);
    assert_eq!(verdicts(&live.forecast(&[hook, new])), ["web completes"]);
}

#[test]
fn what_another_controller_must_do_for_the_first_time_is_unknown() {
    let web = deployment("web", 1);
    for spec in [
        json!({"readinessGates": [{"conditionType": "example.com/registered"}]}),
        json!({"schedulingGates": [{"name": "example.com/queue"}]}),
        json!({"schedulerName": "batch"}),
    ] {
        let new = web.clone().pod_spec(spec);
        assert_eq!(verdicts(&forecast(&[web.clone()], &[new.clone()])), ["web unknown"]);
        assert_eq!(verdicts(&forecast(&[new.clone()], &[released(&new)])), ["web completes"]);
    }
    let device = web
        .clone()
        .pod_spec(json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "x"}]}));
    assert_eq!(verdicts(&Live::with(&[web]).forecast(&[device])), ["web stalls Unschedulable"]);
}
