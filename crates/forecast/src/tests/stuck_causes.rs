//! A cause names the thing at fault, and says whether it is worth waiting for.

use rollcall_objects::Kind;

use super::live::Live;
use super::stuck::*;
use super::*;
use crate::State;

#[track_caller]
fn assert_names(stuck: &Stuck, reason: &str, cause: &str, advice: &str) {
    let it = stuck.explained();
    assert_eq!((it.state, it.reason), (State::Stuck, Some(reason)), "{it:#?}");
    assert!(it.cause.as_ref().unwrap().contains(cause), "{it:#?}");
    assert!(it.fixes.iter().any(|fix| fix.change.contains(advice)), "{it:#?}");
}

#[test]
fn the_init_container_gate_or_probe_at_fault_is_named() {
    let crashed = json!({"waiting": {"reason": "CrashLoopBackOff"}});
    assert_names(
        &Stuck::init(crashed, 3),
        "CrashLoop",
        "init container migrate keeps crashing",
        "migrate",
    );
    let waits = Stuck::init(json!({"running": {}}), 0);
    assert_names(&waits, "NotReady", "init container migrate is still running", "migrate");
    assert_names(
        &Stuck::gate(),
        "NotReady",
        "readiness gate lb.example.com/in",
        "lb.example.com/in",
    );
    assert_names(
        &Stuck::liveness(),
        "CrashLoop",
        "restarted, because it fails its liveness probe",
        "livenessProbe",
    );
    assert_eq!(
        Stuck::liveness().explained().evidence.unwrap(),
        "Liveness probe failed: statuscode: 404"
    );
    let unready =
        Stuck::reported(web().container(json!({"readinessProbe": probe()})), running(false));
    assert_names(&unready, "NotReady", "main has not passed its readiness probe", "readinessProbe");
}

#[test]
fn a_liveness_probe_is_not_blamed_for_what_it_did_not_do() {
    let ended = |code, reason| {
        Stuck::reported(web().container(json!({"livenessProbe": probe()})), crashing(code, reason))
    };
    assert_names(&ended(1, "Error"), "CrashLoop", "crashing, with exit code 1", "crashes");
    assert_names(
        &ended(137, "Error"),
        "CrashLoop",
        "probably because it fails its liveness",
        "livenessProbe",
    );
    let starved = ended(137, "OOMKilled").with_event("Unhealthy", "Liveness probe failed: timeout");
    assert_names(&starved, "CrashLoop", "memory limit", "raise the memory limit");
}

#[test]
fn what_is_missing_is_named() {
    let settings = [object("v1", "ConfigMap", "settings").with(json!({"data": {"a": "1"}}))];
    let item = json!({"configMap": {"name": "settings", "items": [{"key": "b", "path": "b"}]}});
    for (manifest, reason, thing) in [
        (
            web().pod_spec(json!({"serviceAccountName": "robot"})),
            "Refused",
            "the ServiceAccount robot",
        ),
        (web().pod_spec(json!({"priorityClassName": "high"})), "Refused", "the PriorityClass high"),
        (web().pod_spec(json!({"runtimeClassName": "kata"})), "Refused", "the RuntimeClass kata"),
        (with_claim(web()), "Unschedulable", "the PersistentVolumeClaim data"),
        (
            mounting(web(), json!({"secret": {"secretName": "tls"}})),
            "Configuration",
            "the Secret tls",
        ),
        (mounting(web(), item), "Configuration", "the key b of the ConfigMap settings"),
        (
            web().container(json!({"envFrom": [{"configMapRef": {"name": "env"}}]})),
            "Configuration",
            "the ConfigMap env",
        ),
    ] {
        let is_held = settings.iter().map(|it| (Kind::CONFIG_MAP, it.clone().namespace("default")));
        let mut stuck = Stuck::played(&settings, manifest);
        is_held.for_each(|(kind, it)| stuck.snapshot.add(kind, &it.to_string()).unwrap());
        assert_names(&stuck, reason, thing, thing);
    }
}

#[test]
fn what_has_come_since_it_was_missed_is_waited_for() {
    let mut stuck = Stuck::played(&[], web().pod_spec(json!({"serviceAccountName": "robot"})));
    let account = object("v1", "ServiceAccount", "robot").namespace("default");
    stuck.snapshot.add(Kind::SERVICE_ACCOUNT, &account.to_string()).unwrap();
    assert_eq!(stuck.explained().state, State::Progressing);
}

#[test]
fn the_rule_that_refuses_a_pod_is_named() {
    let enforced = json!({"labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    let restricted = [object("v1", "Namespace", "default").metadata(enforced)];
    let live = Live::with(&restricted).apply(&[web()], 100);
    let stuck = Stuck { snapshot: live.snapshot(|_, _| {}), manifest: web() };
    assert_names(&stuck, "Refused", "PodSecurity restricted:latest", "PodSecurity restricted");

    let limits = json!({"limits": [{"type": "Container", "max": {"cpu": "2"}}]});
    let greedy = web().container(json!({"resources": {"limits": {"cpu": "3"}}}));
    let stuck = Stuck::played(&[object("v1", "LimitRange", "small").spec(limits)], greedy);
    assert_names(&stuck, "Refused", "the LimitRange small refuses", "the LimitRange small");

    let policy = Stuck::refused(
        r#"pods "a" is forbidden: ValidatingAdmissionPolicy 'tags' with binding 'all' denied request: no"#,
    );
    assert_names(&policy, "Refused", "ValidatingAdmissionPolicy tags refuses: no", "Policy tags");
}

#[test]
fn a_volume_that_the_old_pod_has_is_named() {
    let single = with_claim(deployment("web", 1));
    for (mode, new, reason, cause) in [
        (
            "ReadWriteOncePod",
            single.clone().image("app:3"),
            "Unschedulable",
            "the claim data is ReadWriteOncePod, and the old pod",
        ),
        (
            "ReadWriteOnce",
            single.clone().anti_affinity(HOSTNAME, "web"),
            "MultiAttach",
            "the claim data attaches to one node at a time, and the old pod",
        ),
    ] {
        let live = Live::with(&[claim(mode), single.clone()]).apply(&[new.clone()], 10);
        let stuck = Stuck { snapshot: live.snapshot(|_, _| {}), manifest: new };
        assert_names(&stuck, reason, cause, "");
        assert!(stuck.explained().fixes[0].is_outage, "{:#?}", stuck.explained());
    }
}

#[test]
fn every_reason_of_the_scheduler_has_its_place_in_the_sentence() {
    let zone = json!({"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["far"]});
    let volume = object("v1", "PersistentVolume", "disk").spec(json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/d"},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [zone]}]}},
    }));
    let storage = [
        volume,
        claim("ReadWriteOnce").spec(json!({"volumeName": "disk", "storageClassName": ""})),
    ];
    for (reasons, cause) in [
        (
            "1 Insufficient cpu, 2 node(s) didn't match PersistentVolume's node affinity",
            "the volume of the claim data can be reached only from the zone far, and no node there takes the new pod, and maxUnavailable 25% of 2 rounds to 0; other nodes have too little cpu",
        ),
        (
            "1 Insufficient memory, 2 node(s) had untolerated taint(s)",
            "no node that suits it has room for the 1Gi memory that the new pod requests, and maxUnavailable 25% of 2 rounds to 0; other nodes have a taint that it does not tolerate",
        ),
        (
            "1 Too many pods, 2 node(s) were haunted",
            "the new pod fits nowhere: 0/3 nodes are available: 1 Too many pods, 2 node(s) were haunted",
        ),
    ] {
        let said = format!(
            "0/3 nodes are available: {reasons}. preemption: 0/3 nodes are available: 3 No."
        );
        assert_eq!(
            Stuck::unplaced(&storage, with_claim(web()), &said).explained().cause.unwrap(),
            cause
        );
    }
}

#[test]
fn a_taint_on_the_selected_nodes_is_told_from_a_selector_that_matches_none() {
    let gpu = node("gpu", "8").metadata(json!({"labels": {"pool": "gpu"}}));
    let gpu = [gpu.spec(json!({"taints": [{"key": "gpu", "effect": "NoSchedule"}]}))];
    let selecting = |pool| web().pod_spec(json!({"nodeSelector": {"pool": pool}}));
    let cause = |pool| Stuck::played(&gpu, selecting(pool)).explained().cause.unwrap();
    assert!(
        cause("gpu").contains("has a taint that it does not tolerate: gpu"),
        "{}",
        cause("gpu")
    );
    assert!(cause("tpu").contains("nodeSelector (pool=tpu)"), "{}", cause("tpu"));
}

#[test]
fn what_may_pass_is_waited_for_until_the_deadline() {
    let pending = [claim("ReadWriteOnce").spec(json!({"storageClassName": ""}))];
    let unbound = || Stuck::played(&pending, with_claim(web()));
    assert_names(&unbound(), "Unschedulable", "the claim data is not bound", "PersistentVolume");
    for mut stuck in [unbound(), Stuck::gate(), Stuck::init(json!({"running": {}}), 0)] {
        assert_eq!(stuck.explained().watched(false).state, State::Progressing);
        stuck.snapshot.now = stuck.snapshot.now.plus_seconds(600);
        assert_eq!(stuck.explained().watched(true).state, State::Stuck);
    }
    assert_eq!(Stuck::liveness().explained().watched(true).state, State::Stuck);
}

#[test]
fn a_kind_without_a_deadline_has_ten_minutes_or_the_timeout() {
    let manifest = daemon_set().pod_annotation("rollcall/ready", "false");
    let after = |seconds| {
        let snapshot =
            Live::with(&[manifest.clone()]).apply(&[manifest.clone()], seconds).snapshot(|_, _| {});
        let it = Stuck { snapshot, manifest: manifest.clone() }.explained();
        [false, true].map(|has_timeout| it.clone().watched(has_timeout).state)
    };
    assert_eq!(after(400), [State::Progressing; 2]);
    assert_eq!(after(600), [State::Stuck, State::Progressing]);
}

#[test]
fn a_pod_without_room_is_given_time_for_a_node_to_come() {
    let manifest = deployment("web", 4).anti_affinity(HOSTNAME, "web");
    let after = |seconds| {
        let live = Live::with(&[quota(json!({}))]).apply(&[manifest.clone()], seconds);
        Stuck { snapshot: live.snapshot(|_, _| {}), manifest: manifest.clone() }
    };
    assert_eq!(after(5).explained().watched(false).state, State::Progressing);
    let mut stuck = after(100);
    assert_eq!(stuck.explained().watched(false).state, State::Stuck);
    let joining = node("new", "8").metadata(json!({"creationTimestamp": stuck.snapshot.now}));
    let joining =
        joining.with(json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}));
    stuck.snapshot.add(Kind::NODE, &joining.to_string()).unwrap();
    assert_eq!(stuck.explained().watched(false).state, State::Progressing);
}

#[test]
fn ready_pods_that_keep_restarting_are_warned_of() {
    let live = Live::with(&[web()]);
    let warnings = |seconds_ago: i64| {
        let ended = Time::from_unix_ms(live.0.now().unix_ms() - 1000 * seconds_ago);
        let snapshot = live.snapshot(|kind, pod| {
            if kind == Kind::POD {
                let exit = json!({"exitCode": 137, "reason": "OOMKilled", "finishedAt": ended});
                let restarts = json!({"restartCount": 7, "lastState": {"terminated": exit}});
                json_patch::merge(&mut pod["status"]["containerStatuses"][0], &restarts);
            }
        });
        let it = Stuck { snapshot, manifest: web() }.explained();
        assert_eq!(it.state, State::Complete);
        it.warnings.concat()
    };
    assert!(warnings(30).starts_with("2 pods of Deployment default/web keep restarting"));
    assert!(warnings(30).contains("7 times, last 30s ago, killed for using more"));
    assert_eq!(warnings(9000), "");
}

#[test]
fn pods_that_keep_failing_are_a_cause() {
    let stuck = Stuck::played(&[], web().pod_annotation("rollcall/fail", "true"));
    assert_names(&stuck, "CrashLoop", "fail as soon as they are made", "go back to revision 1");
}

#[test]
fn a_workload_whose_pods_cannot_be_seen_is_judged_by_its_status() {
    for (mut stuck, state) in
        [(Stuck::played(&[], web()), State::Complete), (Stuck::liveness(), State::Stuck)]
    {
        stuck.snapshot.pods.clear();
        stuck.snapshot.miss(Kind::POD);
        let it = stuck.explained();
        assert_eq!((it.state, it.reason == Some("NoController")), (state, false));
    }
}
