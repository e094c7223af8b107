//! Advice is safe to follow, and its commands are safe to paste.

use rollcall_objects::Kind;

use super::live::Live;
use super::stuck::*;
use super::*;
use crate::Fix;

fn crashing_as(workload: Manifest, image: &str) -> Manifest {
    workload.image(image).pod_annotation("rollcall/crash", "true")
}

/// The advice after each of these has been applied in turn.
fn advice_after(releases: &[Manifest]) -> Vec<Fix> {
    let apply = |live: Live, release: &Manifest| live.apply(&[release.clone()], 100);
    let live = releases[1..].iter().fold(Live::with(&releases[..1]), apply);
    Stuck { snapshot: live.snapshot(|_, _| {}), manifest: releases[0].clone() }.explained().fixes
}

fn commands(fixes: &[Fix]) -> String {
    fixes.iter().filter_map(|fix| fix.command.as_deref()).collect::<Vec<_>>().join("\n")
}

#[test]
fn undo_goes_past_the_other_bad_revision() {
    let single = fixtures::stateful_set("web").replicas(1).parallel();
    for workload in [web(), web().recreate(), daemon_set(), single] {
        let healthy = [workload.clone(), workload.clone().image("app:3")];
        let bad = ["app:4", "app:5"].map(|image| crashing_as(workload.clone(), image));
        let fixes = advice_after(&[healthy, bad].concat());
        assert!(fixes[0].command.as_ref().unwrap().ends_with("--to-revision 2"), "{fixes:#?}");
    }
}

#[test]
fn no_revision_is_guessed() {
    let all_at_once = web().rolling(0, "100%");
    let bad = ["app:4", "app:5"].map(|image| crashing_as(all_at_once.clone(), image));
    let fixes = advice_after(&[&[all_at_once], &bad[..]].concat());
    assert_eq!(
        fixes[0].command.as_deref(),
        Some("kubectl -n default rollout history deployment/web")
    );
}

#[test]
fn a_paused_rollout_whose_pods_crash_is_taken_back_and_not_resumed() {
    let bad = crashing_as(web(), "app:3");
    let paused = bad.clone().spec(json!({"paused": true}));
    let live = Live::with(&[web()]).apply(&[bad], 100).apply(&[paused.clone()], 10);
    let stuck = Stuck { snapshot: live.snapshot(|_, _| {}), manifest: paused.clone() };
    let it = stuck.explained();
    assert_eq!(it.reason, Some("CrashLoop"));
    let planned = outcome(stuck.snapshot.clone(), paused);
    assert!(!format!("{:?}{:?}", it.fixes, planned.fixes).contains("resume"), "{planned:#?}");

    let words = shlex::split(it.fixes[0].command.as_ref().unwrap()).unwrap();
    let patch: json_patch::Patch = serde_json::from_str(words.last().unwrap()).unwrap();
    let mut stored = live.0.api().all(Kind::DEPLOYMENT).next().unwrap().value().unwrap();
    json_patch::patch(&mut stored, &patch).unwrap();
    let template = &stored["spec"]["template"];
    assert_eq!(template["spec"]["containers"][0]["image"], "app:1");
    assert_eq!(
        (&stored["spec"]["paused"], template["metadata"].get("annotations")),
        (&json!(false), None)
    );
}

#[test]
fn an_owned_workload_is_to_be_changed_at_its_owner() {
    for (annotation, value, words) in [
        ("meta.helm.sh/release-name", "shop", "the Helm release shop"),
        (
            "argocd.argoproj.io/tracking-id",
            "shop:apps/Deployment:default/web",
            "the Argo CD application shop",
        ),
    ] {
        let owned = web().annotation(annotation, value);
        let paused = owned.clone().image("app:3").spec(json!({"paused": true}));
        for release in [released(&owned), paused] {
            let fixes = advice_after(&[owned.clone(), release]);
            assert!(fixes.iter().all(|fix| fix.change.contains(words)), "{fixes:#?}");
            assert!(!commands(&fixes).contains("rollout"), "{fixes:#?}");
        }
    }
}

#[test]
fn a_pod_whose_data_goes_with_it_gets_no_command_that_deletes_it() {
    let set = fixtures::stateful_set("web").replicas(1);
    let ephemeral = json!({"ephemeral": {"volumeClaimTemplate": {"spec": claim("ReadWriteOnce").json["spec"]}}});
    for (set, deletes) in [
        (set.clone(), true),
        (mounting(set.clone(), json!({"emptyDir": {}})), false),
        (mounting(set, ephemeral), false),
    ] {
        let on_delete = set.clone().strategy(json!({"type": "OnDelete"}));
        let crashed = advice_after(&[set.clone(), crashing_as(set, "app:3")]);
        let manual = advice_after(&[on_delete.clone(), on_delete.image("app:3")]);
        assert_eq!(
            [crashed, manual].map(|fixes| commands(&fixes).contains("delete")),
            [deletes; 2]
        );
    }
}

#[test]
fn an_image_that_cannot_be_pulled_gets_no_placeholder_and_no_deletion() {
    for workload in [web(), fixtures::job("web")] {
        let commands = commands(&advice_after(&[released(&workload)]));
        assert!(
            commands.starts_with("kubectl -n default describe pod") && !commands.contains('\n')
        );
    }
}

#[test]
fn the_advice_of_a_forecast_names_no_pod() {
    let it = outcome(brought_up(&[web()]), crashing_as(web(), "app:3"));
    assert_eq!(changes(&it.fixes), ["see why the container main crashes, and mend that"]);
    assert_eq!(it.fixes[0].command, None);
}
