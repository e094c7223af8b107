//! A rollout that is stuck now stays stuck, unless the change removes that very cause.

use rollcall_objects::Kind;

use super::live::Live;
use super::stuck::*;
use super::*;
use crate::State;
use crate::Verdict::{self, Completes, Stalls, Unknown};
use crate::snapshot::Source;

const DENIED: &str = r#"admission webhook "tags.example.com" denied the request: no"#;
const SILENT: &str =
    r#"Internal error occurred: failed calling webhook "tags.example.com": timeout"#;

impl Stuck {
    /// What `plan` says of an edit of its manifest, applied along with other objects.
    fn verdict(&self, others: &[Manifest], edit: impl Fn(Manifest) -> Manifest) -> Verdict {
        let new = [others, &[edit(self.manifest.clone())]].concat();
        try_plan(self.snapshot.clone(), &new, &Options::default()).unwrap().verdict
    }

    fn of(live: &Live, manifest: Manifest, edit: impl FnMut(Kind, &mut Value)) -> Self {
        Self { snapshot: live.snapshot(edit), manifest }
    }
}

fn configured() -> Manifest {
    web().container(json!({"envFrom": [{"configMapRef": {"name": "settings"}}]}))
}

fn settings(value: &str) -> Manifest {
    object("v1", "ConfigMap", "settings")
        .with(json!({"data": {"mode": value}}))
        .namespace("default")
}

/// One for each reason that a workload which `plan` covers can have.
fn every_kind_of_stall() -> Vec<(&'static str, Stuck)> {
    let set = fixtures::stateful_set("web").replicas(2);
    let on_delete = daemon_set().strategy(json!({"type": "OnDelete"}));
    let manual = Live::with(&[on_delete.clone()]).apply(&[on_delete.clone().image("app:3")], 100);
    let mended =
        Live::with(&[set.clone()]).apply(&[released(&set)], 100).apply(&[set.clone()], 100);
    let taken = Live::with(&[fixtures::pod("web-1", "other")]).apply(&[set.clone()], 100);
    let held =
        set.clone().spec(json!({"template": {"metadata": {"finalizers": ["example.com/hold"]}}}));
    let ending = Live::with(&[held.clone()]).apply(&[held.clone().image("app:3")], 200);
    let single = with_claim(deployment("web", 1));
    let moved = single.clone().anti_affinity(HOSTNAME, "web");
    let attached = Live::with(&[claim("ReadWriteOnce"), single]).apply(&[moved.clone()], 100);
    let pending = [claim("ReadWriteOnce").spec(json!({"storageClassName": ""}))];
    let daemons = Live::with(&[daemon_set()]);
    vec![
        ("ImagePull", Stuck::played(&[], released(&web()))),
        ("CrashLoop", Stuck::reported(web(), crashing(1, "Error"))),
        ("CrashLoop", Stuck::liveness()),
        ("CrashLoop", Stuck::played(&[], web().pod_annotation("rollcall/fail", "true"))),
        ("Configuration", Stuck::played(&[], configured())),
        (
            "Configuration",
            Stuck::played(&[], mounting(web(), json!({"secret": {"secretName": "tls"}}))),
        ),
        ("NotReady", Stuck::gate()),
        ("NotReady", Stuck::init(json!({"running": {}}), 0)),
        ("NotReady", Stuck::reported(web(), running(false))),
        ("Unschedulable", Stuck::played(&[], with_claim(web()))),
        ("Unschedulable", Stuck::played(&pending, with_claim(web()))),
        (
            "Unschedulable",
            Stuck::played(&[], web().pod_spec(json!({"nodeSelector": {"pool": "none"}}))),
        ),
        ("Unschedulable", Stuck::played(&[], web().pod_spec(json!({"schedulerName": "gone"})))),
        (
            "Unschedulable",
            Stuck::played(&[], web().pod_spec(json!({"schedulingGates": [{"name": "queue"}]}))),
        ),
        (
            "Unschedulable",
            Stuck::unplaced(&[], web(), "0/3 nodes are available: 3 Insufficient cpu."),
        ),
        ("MultiAttach", Stuck::of(&attached, moved, |_, _| {})),
        ("Quota", Stuck::played(&[quota(json!({"pods": "2"}))], web().image("app:3"))),
        ("Webhook", Stuck::refused(DENIED)),
        ("Webhook", Stuck::refused(SILENT)),
        ("Refused", Stuck::played(&[], web().pod_spec(json!({"serviceAccountName": "robot"})))),
        (
            "Refused",
            Stuck::refused(
                r#"pods "a" is forbidden: violates PodSecurity "baseline:latest": privileged"#,
            ),
        ),
        ("Paused", Stuck::played(&[], web().image("app:3").spec(json!({"paused": true})))),
        ("OnDelete", Stuck::of(&manual, on_delete.image("app:3"), |_, _| {})),
        ("OldPodNotReady", Stuck::of(&mended, set.clone(), |_, _| {})),
        ("NameTaken", Stuck::of(&taken, set, |_, _| {})),
        ("Terminating", Stuck::of(&ending, held.image("app:3"), |_, _| {})),
        (
            "DeadNode",
            Stuck::of(&daemons, daemon_set(), |kind, it| {
                let is_there =
                    it["metadata"]["name"] == "node-2" || it["spec"]["nodeName"] == "node-2";
                if is_there && matches!(kind, Kind::NODE | Kind::POD) {
                    it["status"]["conditions"] = json!([{"type": "Ready", "status": "Unknown"}]);
                }
            }),
        ),
        (
            "NoController",
            Stuck::of(&daemons, daemon_set(), |kind, it| {
                if kind == Kind::DAEMON_SET {
                    it["metadata"]["generation"] = json!(9);
                }
            }),
        ),
    ]
}

#[test]
fn plan_agrees_with_explain_after_no_edit_and_after_a_restart() {
    let mut disagreements = Vec::new();
    for (reason, stuck) in every_kind_of_stall() {
        let now = stuck.explained();
        let same = outcome(stuck.snapshot.clone(), stuck.manifest.clone());
        let restart = |it: Manifest| it.pod_annotation("kubectl.kubernetes.io/restartedAt", "now");
        let found = (now.state, now.reason, same.verdict, same.reason, stuck.verdict(&[], restart));
        if found != (State::Stuck, Some(reason), Stalls, Some(reason), Stalls) {
            disagreements.push(format!("{reason}: {found:?}: {:?}", now.cause));
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

#[test]
fn a_crash_outlasts_every_edit_that_does_not_reach_its_container() {
    let stuck = Stuck::reported(web(), crashing(1, "Error"));
    let verdict = |edit: fn(Manifest) -> Manifest| stuck.verdict(&[], edit);
    assert_eq!(verdict(|it| it.replicas(5).pod_annotation("team", "a")), Stalls);
    assert_eq!(
        verdict(|it| it.container(json!({"resources": {"requests": {"cpu": "2"}}}))),
        Stalls
    );
    assert_eq!(
        verdict(|it| it.pod_spec(json!({"initContainers": [{"name": "b", "image": "b"}]}))),
        Stalls
    );
    assert_eq!(verdict(|it| it.container(json!({"args": ["--safe"]}))), Unknown);
    assert_eq!(verdict(|it| it.image("app:3")), Completes);
    assert_eq!(verdict(|it| it.replicas(0)), Completes);
    assert_eq!(verdict(|_| web()), Completes);
}

#[test]
fn a_config_map_that_a_crashing_container_reads_may_mend_it() {
    let mut stuck = Stuck::reported(configured(), crashing(1, "Error"));
    stuck.snapshot.add(Kind::CONFIG_MAP, &settings("a").to_string()).unwrap();
    assert_eq!(["a", "b"].map(|mode| stuck.verdict(&[settings(mode)], |it| it)), [Stalls, Unknown]);
}

#[test]
fn each_cause_has_the_edit_that_removes_it() {
    let limited = |memory| json!({"resources": {"limits": {"memory": memory}}});
    let starved = Stuck::reported(web().container(limited("2Gi")), crashing(137, "OOMKilled"));
    assert_eq!(
        ["1Gi", "3Gi"].map(|to| starved.verdict(&[], |it| it.container(limited(to)))),
        [Stalls, Completes]
    );

    let patient = json!({"livenessProbe": {"failureThreshold": 30}});
    assert_eq!(Stuck::liveness().verdict(&[], |it| it.container(patient.clone())), Completes);
    assert_eq!(
        Stuck::gate().verdict(&[], |it| it.pod_spec(json!({"readinessGates": []}))),
        Completes
    );
    assert_eq!(Stuck::gate().verdict(&[], |it| it.image("app:3")), Stalls);

    let credentials = json!({"imagePullSecrets": [{"name": "registry"}]});
    let unpullable = Stuck::played(&[], released(&web()));
    assert_eq!(unpullable.verdict(&[], |it| it.pod_spec(credentials.clone())), Completes);
    assert_eq!(unpullable.verdict(&[], |it| it.container(json!({"args": ["a"]}))), Stalls);
}

#[test]
fn only_the_very_object_that_is_missing_ends_the_wait_for_it() {
    let other = settings("a").metadata(json!({"name": "other"}));
    let account = object("v1", "ServiceAccount", "robot");
    let volume = mounting(web(), json!({"configMap": {"name": "settings"}}));
    for (manifest, missing) in [
        (configured(), settings("a")),
        (volume, settings("a")),
        (web().pod_spec(json!({"serviceAccountName": "robot"})), account),
        (with_claim(web()), claim("ReadWriteMany")),
    ] {
        let stuck = Stuck::played(&[], manifest);
        assert_eq!(stuck.verdict(&[other.clone()], |it| it.image("app:3")), Stalls);
        assert_eq!(stuck.verdict(&[missing.clone()], |it| it), Completes, "{missing}");
    }
}

#[test]
fn a_webhook_may_take_another_template_unless_it_is_down() {
    let verdicts =
        [DENIED, SILENT].map(|said| Stuck::refused(said).verdict(&[], |it| it.image("app:4")));
    assert_eq!(verdicts, [Unknown, Stalls]);
    assert_eq!(Stuck::refused(SILENT).verdict(&[], |_| web()), Completes);
}

#[test]
fn a_dump_cannot_show_that_a_pod_which_looks_new_will_be_ready() {
    let mut stuck = Stuck::gate();
    stuck.snapshot.now = stuck.snapshot.pods.values().map(|it| it.last_change()).max().unwrap();
    assert_eq!(stuck.verdict(&[], |it| it), Completes);
    stuck.snapshot.source = Source::Dump;
    assert_eq!(stuck.verdict(&[], |it| it), Unknown);
    assert_eq!(stuck.verdict(&[], |it| it.pod_spec(json!({"readinessGates": []}))), Completes);
}

#[test]
fn recreate_ends_a_multi_attach_whose_event_is_gone() {
    let single = with_claim(deployment("web", 1));
    let moved = single.clone().anti_affinity(HOSTNAME, "web");
    let live = Live::with(&[claim("ReadWriteOnce"), single]).apply(&[moved.clone()], 100);
    let stuck = Stuck::of(&live, moved, |kind, it| drop((kind == Kind::EVENT).then(|| it.take())));
    assert_eq!(stuck.explained().reason, Some("MultiAttach"));
    assert_eq!(stuck.verdict(&[], |it| it.rolling(0, 1)), Completes);
}
