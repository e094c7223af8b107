//! Releases with canary steps.

use rollcall_objects::Kind;
use rollcall_workloads::rollout::{ABORT, STEPS};
use rollcall_world::{World, WorldConfig};

use super::live::Live;
use super::*;
use crate::{Explanation, Manager, ObjectRef, State, explain};

fn guarded(steps: &str) -> [Manifest; 3] {
    [deployment("web", 3), daemon_set(), fixtures::stateful_set("web").replicas(3)].map(
        |workload| workload.annotation(STEPS, steps).pod_annotation("rollcall/start-seconds", "2"),
    )
}

fn explained(live: &Live, kind: Kind) -> Explanation {
    let name = ObjectRef::new(kind, "default", "web");
    explain(&live.read(), &[name], true, &Options::default()).unwrap().remove(0)
}

#[test]
fn a_forecast_plays_the_steps_and_shows_how_few_pods_a_bad_release_reaches() {
    for manager in [Manager::Stock, Manager::Rollcall] {
        for workload in guarded("1:2h, 2:manual") {
            let options = Options { manager: Some(manager), ..Options::default() };
            let good = release(&[workload.clone()], &options);
            assert!(good.cause.is_none() && (7200.0..7300.0).contains(&good.seconds), "{good:?}");

            let broken = Options { broken_images: vec!["app:2".to_owned()], ..options };
            let bad = release(&[workload], &broken);
            let end = "the release reaches 1 of 3 pods at step 1 of 2, and is then aborted";
            assert!(
                bad.reason == Some("ImagePull") && bad.cause.as_ref().unwrap().ends_with(end),
                "{bad:?}"
            );
        }
    }
}

#[test]
fn a_policy_that_cannot_be_read_is_a_stall() {
    let [web, ..] = guarded("1:soon");
    assert_eq!(
        verdicts(&forecast(&[web.clone()], &[released(&web)])),
        ["web stalls InvalidPolicy"]
    );
}

#[test]
fn an_explanation_has_the_step_the_time_left_and_the_abort() {
    let kinds = [Kind::DEPLOYMENT, Kind::DAEMON_SET, Kind::STATEFUL_SET];
    for (workload, kind) in guarded("1:10m, 2:manual").into_iter().zip(kinds) {
        let new = workload.clone().image("app:3");
        let live = Live::with(&[workload]).apply(&[new.clone()], 100);
        let holding = explained(&live, kind);
        assert_eq!(
            (holding.state, holding.reason),
            (State::Progressing, Some("Holding")),
            "{holding:?}"
        );
        assert!(holding.standing.starts_with("step 1 of 2, "), "{holding:?}");
        assert!(
            holding.cause.as_ref().unwrap().starts_with("it holds at 1 new pod for another 8m"),
            "{holding:?}"
        );
        assert_eq!(verdicts(&live.forecast(&[new.clone()])), ["web completes"]);

        let live = live.apply(&[], 600);
        let manual = explained(&live, kind);
        let promote = format!("rollcall promote {}/web -n default", kind.name().to_lowercase());
        assert_eq!(manual.fixes[0].command, Some(promote));

        let live = live.apply(&[new.clone().annotation(ABORT, "2")], 60);
        let aborted = explained(&live, kind).since(&manual);
        assert_eq!((aborted.state, aborted.reason), (State::Stuck, Some("Aborted")), "{aborted:?}");
        // Beside stock, a DaemonSet's template is undone, and the same one is then a new release.
        if kind != Kind::DAEMON_SET {
            assert_eq!(verdicts(&live.forecast(&[new])), ["web stalls Aborted"]);
        }
    }
}

#[test]
fn a_misspelt_policy_is_a_stall_or_a_warning() {
    let web = deployment("web", 2).annotation("rollcall/step", "1:manual");
    let warnings = release(&[web.clone()], &Options::default()).warnings;
    assert_eq!(warnings, ["its annotation rollcall/step does nothing; rollcall/steps is meant"]);
    let guarded = release(&[web.annotation("rollcall/on-failure", "abort")], &Options::default());
    assert_eq!(guarded.reason, Some("InvalidPolicy"));
}

#[test]
fn a_hold_by_our_own_controller_is_known_without_its_lease() {
    let mut world = World::new(WorldConfig::default()).unwrap();
    world.add_nodes(1).unwrap();
    let web = deployment("web", 1).annotation(STEPS, "1:manual");
    let new = web.clone().image("app:3");
    let live = Live(world).apply(&[web], 10).apply(&[new.clone()], 100);
    assert_eq!(explained(&live, Kind::DEPLOYMENT).reason, Some("Promotion"));

    let live = live.apply(&[new.clone().spec(json!({"paused": true}))], 100);
    assert_eq!(explained(&live, Kind::DEPLOYMENT).reason, Some("Paused"));

    let live = live.apply(&[new.spec(json!({"paused": false})).annotation(ABORT, "2")], 10);
    let mut unguarded = deployment("web", 1).image("app:3");
    unguarded.json["metadata"]["annotations"][STEPS] = Value::Null;
    let warnings = live.forecast(&[unguarded]).warnings;
    assert!(
        warnings.iter().any(|warning| warning.contains("though it has failed")),
        "{warnings:?}"
    );
}
