//! Each cause, as a live cluster shows it.

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;

use super::live::Live;
use super::*;
use crate::{Explanation, State, explain};

fn explained(snapshot: &Snapshot) -> Explanation {
    let names: Vec<_> = snapshot.names(false).cloned().collect();
    explain(snapshot, &names, true, &Options::default()).unwrap().remove(0)
}

fn after(current: &[Manifest], new: Manifest, seconds: u32) -> Explanation {
    explained(&Live::with(current).apply(&[new], seconds).snapshot(|_, _| {}))
}

fn gist(it: &Explanation) -> (State, &str) {
    (it.state, it.reason.unwrap_or_default())
}

fn command(it: &Explanation) -> &str {
    it.fixes[0].command.as_deref().unwrap()
}

#[test]
fn failing_pods_are_told_apart_and_the_way_back_is_offered() {
    let web = deployment("web", 4);
    for (new, reason) in [
        (released(&web), "ImagePull"),
        (web.clone().pod_annotation("rollcall/crash", "true"), "CrashLoop"),
        (web.clone().pod_annotation("rollcall/ready", "false"), "NotReady"),
    ] {
        let it = after(&[web.clone()], new, 100);
        assert_eq!(gist(&it), (State::Stuck, reason));
        assert_eq!(command(&it), "kubectl -n default rollout undo deployment/web --to-revision 1");
        assert_eq!(
            it.revisions.iter().map(|it| (it.number, it.pods, it.available)).collect::<Vec<_>>(),
            [(2, 2, 0), (1, 3, 3)]
        );
    }
}

#[test]
fn what_time_brings_is_not_stuck() {
    let web = deployment("web", 2);
    let slow = web.clone().pod_annotation("rollcall/start-seconds", "300");
    assert_eq!(gist(&after(&[web.clone()], slow, 200)), (State::Progressing, "Starting"));
    let maturing = web.clone().min_ready(90).pod_annotation("release", "2");
    assert_eq!(gist(&after(&[web.clone()], maturing, 10)), (State::Progressing, "MinReadySeconds"));
    assert_eq!(
        gist(&after(&[web.clone()], web.spec(json!({"paused": true})), 10)),
        (State::Complete, "")
    );
}

#[test]
fn a_pause_and_a_lack_of_room_come_with_the_command_that_ends_them() {
    let (web, release) = (deployment("web", 3).anti_affinity(HOSTNAME, "web"), |web: Manifest| {
        web.pod_annotation("release", "2")
    });
    let it = after(&[web.clone()], release(web.clone().spec(json!({"paused": true}))), 10);
    assert_eq!(
        (gist(&it), command(&it)),
        ((State::Stuck, "Paused"), "kubectl -n default rollout resume deployment/web")
    );

    let patch = r#"kubectl -n default patch deployment/web --type merge -p '{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}'"#;
    let it = after(&[web.clone()], release(web), 1);
    assert!(it.fixes[0].is_proved && it.fixes[0].change.starts_with("add 1 node"), "{it:?}");
    assert_eq!(
        (gist(&it), it.fixes[1].command.as_deref()),
        ((State::Stuck, "Unschedulable"), Some(patch))
    );
    let it = after(
        &[quota(json!({"pods": "3"})), deployment("web", 3)],
        release(deployment("web", 3)),
        1,
    );
    assert_eq!((gist(&it), it.fixes[1].command.as_deref()), ((State::Stuck, "Quota"), Some(patch)));
}

#[test]
fn a_refusing_webhook_is_named_for_every_kind() {
    for workload in [deployment("web", 2), daemon_set()] {
        let mut live = Live::with(&[workload.clone()]);
        let message =
            r#"admission webhook "policy.example.com" denied the request: no latest tags"#;
        live.0.set_hook(Some(Box::new(move |kind, _| {
            if kind == Kind::POD { Err(StatusError::new(400, "", message)) } else { Ok(()) }
        })));
        let it = explained(
            &live.apply(&[workload.pod_annotation("release", "2")], 20).snapshot(|_, _| {}),
        );
        assert_eq!(
            it.cause.unwrap(),
            "the admission webhook policy.example.com refuses: no latest tags"
        );
    }
}

#[test]
fn a_dead_node_and_a_missing_controller_are_found() {
    let live = Live::with(&[daemon_set()]);
    let it = explained(&live.snapshot(|kind, it| {
        let is_there = it["metadata"]["name"] == "node-2" || it["spec"]["nodeName"] == "node-2";
        if is_there && matches!(kind, Kind::NODE | Kind::POD) {
            it["status"]["conditions"] = json!([{"type": "Ready", "status": "Unknown"}]);
        }
    }));
    assert_eq!(
        (gist(&it), command(&it)),
        ((State::Stuck, "DeadNode"), "kubectl -n default describe node node-2")
    );

    let it = explained(&live.snapshot(|kind, it| {
        if kind == Kind::DAEMON_SET {
            it["metadata"]["generation"] = json!(9);
        }
    }));
    assert_eq!(gist(&it), (State::Stuck, "NoController"));
}

#[test]
fn a_rollout_that_its_manager_has_left_is_stuck() {
    let it = explained(&Live::with(&[deployment("web", 2)]).snapshot(|kind, it| {
        if kind == Kind::DEPLOYMENT {
            it["spec"]["replicas"] = json!(3);
        }
    }));
    assert_eq!(gist(&it), (State::Stuck, "NoController"));
}

#[test]
fn a_release_that_once_served_is_not_blamed_and_a_fresh_lapse_is_given_time() {
    let web = deployment("web", 1);
    let live = Live::with(&[web.clone()]).apply(&[web.pod_annotation("release", "2")], 9000);
    let unready_for = |seconds: i64| {
        let since = Time::from_unix_ms(live.0.now().unix_ms() - 1000 * seconds);
        explained(&live.snapshot(|kind, it| {
            if kind == Kind::POD {
                it["status"]["conditions"] =
                    json!([{"type": "Ready", "status": "False", "lastTransitionTime": since}]);
            }
        }))
    };
    assert_eq!(unready_for(2).state, State::Progressing);
    assert!(command(&unready_for(200)).contains("describe pod"));
}

#[test]
fn a_startup_probe_sets_how_long_a_start_may_take() {
    let probe = json!({"startupProbe": {"tcpSocket": {"port": 80}, "periodSeconds": 10, "failureThreshold": 30}});
    let web = deployment("web", 1).pod_annotation("rollcall/ready", "false").container(probe);
    assert_eq!(
        gist(&after(&[quota(json!({}))], web.clone(), 300)),
        (State::Progressing, "Starting")
    );
    assert_eq!(gist(&after(&[quota(json!({}))], web, 400)), (State::Stuck, "NotReady"));
}

#[test]
fn a_pod_without_a_node_may_wait_for_an_autoscaler_or_for_its_volume() {
    let live = Live::with(&[deployment("web", 4).anti_affinity(HOSTNAME, "web")]);
    let mut snapshot = live.snapshot(|_, _| {});
    let uid = &snapshot.pods.values().find(|it| !it.pod.is_bound).unwrap().pod.meta.uid;
    let event = json!({"metadata": {"name": "e"}, "involvedObject": {"uid": uid}, "reason": "TriggeredScaleUp", "lastTimestamp": live.0.now()});
    snapshot.add(Kind::EVENT, &event.to_string()).unwrap();
    assert_eq!(gist(&explained(&snapshot)), (State::Progressing, "NodeComing"));

    let it = explained(&live.snapshot(|kind, it| {
        if kind == Kind::POD && it["spec"]["nodeName"].is_null() {
            it["status"]["conditions"][0]["message"] =
                json!("pod has unbound immediate PersistentVolumeClaims");
        }
    }));
    assert!(it.state == State::Stuck && !it.lacks_room && it.cause.unwrap().contains("volume"));
}

#[test]
fn what_the_real_scheduler_says_after_its_objections_is_no_part_of_them() {
    let said = "0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.";
    let it = explained(
        &Live::with(&[deployment("web", 4).anti_affinity(HOSTNAME, "web")]).snapshot(|kind, it| {
            if kind == Kind::POD && it["spec"]["nodeName"].is_null() {
                it["status"]["conditions"][0]["message"] =
                    format!("{said} no new claims to deallocate, preemption: 0/3").into();
            }
        }),
    );
    assert_eq!((it.evidence.as_deref(), it.fixes[0].is_proved), (Some(said), true));
}

#[test]
fn a_quota_that_cannot_be_seen_is_not_taken_to_have_room() {
    let live = Live::with(&[quota(json!({"pods": "1"}))]).apply(&[deployment("web", 2)], 5);
    let mut snapshot =
        live.snapshot(|kind, it| drop((kind == Kind::RESOURCE_QUOTA).then(|| it.take())));
    snapshot.miss(Kind::RESOURCE_QUOTA);
    assert_eq!(gist(&explained(&snapshot)), (State::Stuck, "Quota"));
}

#[test]
fn a_replica_set_that_a_webhook_altered_is_current() {
    let live = live::Live::with(&[deployment("web", 2)]);
    let snapshot = live.snapshot(|kind, object| {
        if kind == Kind::REPLICA_SET {
            object["spec"]["template"]["metadata"]["annotations"]["injected"] = json!("yes");
        }
    });
    let names: Vec<_> = snapshot.names(false).cloned().collect();
    let it = crate::explain(&snapshot, &names, true, &Options::default()).unwrap().remove(0);
    assert_eq!((it.state, &*it.standing), (State::Complete, "2 of 2 pods available"));
}
