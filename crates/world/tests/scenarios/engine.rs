//! The engine on its own, for what a world cannot stage: requests that hang, and a clock set back.

use rollcall_engine::{Engine, Ticket, Update};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Request, Time};
use rollcall_workloads::WorkloadController;

use crate::harness::*;

/// A ReplicaSet controller that is told of these sets of 20 pods, each scaled to 0.
fn emptying(names: &[&str]) -> (Engine, Time) {
    let mut cluster = Cluster::with_nodes(1);
    names.iter().for_each(|name| cluster.create(replica_set(name).replicas(20)));
    cluster.at_once(|it| names.iter().for_each(|name| it.scale(name, 0)));
    let (mut engine, api, now) = (Engine::new(0), cluster.world.api(), cluster.world.now());
    WorkloadController::ReplicaSet.add_to(&mut engine);
    for kind in engine.kinds() {
        let items = api.all(kind).map(|object| Update::Listed((&object.json).into()));
        let list =
            [Update::ListBegan].into_iter().chain(items).chain([Update::ListEnded(api.version())]);
        list.for_each(|update| engine.handle_update(kind, update, now));
    }
    (engine, now)
}

fn poll(engine: &mut Engine, now: Time) -> Vec<(Ticket, Request)> {
    engine.advance(now);
    let lane = engine.lanes()[0];
    // The sets' statuses are left unanswered.
    let requests = std::iter::from_fn(|| engine.poll_request(lane, now));
    requests.filter(|(_, request)| request.kind == Kind::POD).collect()
}

fn owners(requests: &[(Ticket, Request)]) -> String {
    requests.iter().map(|(_, request)| &request.key.name[..1]).collect()
}

#[test]
fn subjects_whose_requests_hang_take_turns_and_a_throttled_one_passes_them() {
    let (mut engine, now) = emptying(&["a", "b", "c"]);
    let mut first = poll(&mut engine, now);
    first.sort_by_key(|(_, request)| request.key.clone());
    for (ticket, request) in first {
        let is_throttled = request.key.name.starts_with('c');
        let failure = StatusError { code: is_throttled.then_some(429), ..StatusError::default() };
        engine.handle_reply(ticket, Err(failure), now);
    }
    let mut second = poll(&mut engine, now.plus_seconds(1));
    assert_eq!(owners(&second), "aaaa".to_owned() + &"c".repeat(20));
    assert!(engine.has_writes_adrift());
    for (ticket, _) in second.drain(..4) {
        engine.handle_reply(ticket, Err(StatusError::default()), now.plus_seconds(1));
    }
    assert_eq!(owners(&poll(&mut engine, now.plus_seconds(1))), "abab");
}

#[test]
fn a_clock_that_is_set_back_lengthens_no_wait() {
    let (mut engine, now) = emptying(&["a"]);
    let later = now.plus_seconds(600);
    for (ticket, _) in poll(&mut engine, later) {
        engine.handle_reply(ticket, Err(StatusError::new(429, "TooManyRequests", "")), later);
    }
    assert_eq!(poll(&mut engine, now).len(), 20);
}

#[test]
fn only_a_cache_that_cannot_be_trusted_pauses_a_controller() {
    for (kind, update, goes_on) in [
        (Kind::RESOURCE_QUOTA, Update::ListBegan, true),
        (Kind::POD, Update::RelistBegan, true),
        (Kind::POD, Update::ListBegan, false),
    ] {
        let (mut engine, now) = emptying(&["a"]);
        engine.handle_update(kind, update, now);
        assert_eq!(!poll(&mut engine, now).is_empty(), goes_on, "{kind}");
    }
}

#[test]
fn writes_that_rest_on_a_cache_that_cannot_be_trusted_are_called_off() {
    let (mut engine, now) = emptying(&["a"]);
    engine.advance(now);
    engine.handle_update(Kind::POD, Update::ListBegan, now);
    engine.handle_update(Kind::POD, Update::ListEnded(Default::default()), now);
    assert!(poll(&mut engine, now).iter().all(|(_, request)| request.action.verb() != "delete"));
}

#[test]
fn a_subject_whose_writes_hang_is_decided_again_after_one_round() {
    let (mut engine, mut now) = emptying(&["a"]);
    let (lane, mut rounds) = (engine.lanes()[0], Vec::new());
    for _ in 0..40 {
        engine.advance(now);
        let requests: Vec<_> = std::iter::from_fn(|| engine.poll_request(lane, now)).collect();
        let statuses = requests.iter().filter(|(_, it)| it.kind == Kind::REPLICA_SET);
        rounds.push(statuses.count());
        now = now.plus_seconds(10);
        for (ticket, _) in requests {
            engine.handle_reply(ticket, Err(StatusError::new(500, "", "")), now);
        }
    }
    // Each decision begins with the status. Its 20 deletions and their reads take 10 rounds.
    assert!(rounds[20..].iter().sum::<usize>() >= 5, "{rounds:?}");
}
