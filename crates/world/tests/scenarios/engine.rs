//! The engine on its own, for what a world cannot stage: requests that hang, and a clock set back.

use std::sync::atomic::{AtomicUsize, Ordering};

use rollcall_engine::{Context, Controller, Decision, Engine, RequestId, Setup, Update, Write};
use rollcall_objects::codec::Decoder;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, ObjectMeta, Request, Source, Time, View};
use rollcall_support::{SupportConfig, SupportController, change_kinds};
use rollcall_workloads::WorkloadController;

use crate::harness::*;

/// A ReplicaSet controller that is told of these sets of 20 pods, each scaled to 0.
fn emptying(names: &[&str]) -> (Engine, Time) {
    let mut cluster = Cluster::with_nodes(1);
    names.iter().for_each(|name| cluster.create(replica_set(name).replicas(20)));
    cluster.at_once(|it| names.iter().for_each(|name| it.scale(name, 0)));
    listed(&cluster, |engine| WorkloadController::ReplicaSet.add_to(engine))
}

/// An engine with these controllers, which has listed the cluster.
fn listed(cluster: &Cluster, add: impl FnOnce(&mut Engine)) -> (Engine, Time) {
    let (mut engine, api, now) = (Engine::new(0), cluster.world.api(), cluster.world.now());
    add(&mut engine);
    for kind in engine.take_changed_kinds() {
        let items = api.all(kind).map(|object| Update::Listed((&object.json).into()));
        let list =
            [Update::ListBegan].into_iter().chain(items).chain([Update::ListEnded(api.version())]);
        list.for_each(|update| engine.handle_update(kind, update, now));
    }
    (engine, now)
}

fn poll(engine: &mut Engine, now: Time) -> Vec<(RequestId, Request)> {
    engine.advance(now);
    let lane = engine.lanes()[0];
    // The sets' statuses are left unanswered.
    let requests = std::iter::from_fn(|| engine.poll_request(lane, now));
    requests.filter(|(_, request)| request.kind == Kind::POD).collect()
}

fn owners(requests: &[(RequestId, Request)]) -> String {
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
fn statuses_pass_other_subjects_pods_and_do_not_starve_them() {
    let (mut cluster, others) = (Cluster::with_nodes(1), ["b", "c", "d", "e", "f", "g"]);
    cluster.create(replica_set("a").replicas(20));
    others.iter().for_each(|name| cluster.create(replica_set(name).replicas(1)));
    cluster.at_once(|cluster| {
        cluster.scale("a", 0);
        for name in others {
            cluster.patch_status(
                Kind::REPLICA_SET,
                name,
                json!({"readyReplicas": 0, "availableReplicas": 0}),
            );
        }
    });
    let (mut engine, now) =
        listed(&cluster, |engine| WorkloadController::ReplicaSet.add_to(engine));
    engine.advance(now);
    let lane = engine.lanes()[0];
    let requests: Vec<_> = std::iter::from_fn(|| engine.poll_request(lane, now)).take(9).collect();
    assert_eq!(owners(&requests), "bcdeafgaa");
}

#[test]
fn a_status_does_not_wait_for_the_writes_beside_it() {
    let mut cluster = Cluster::running(deployment("web").replicas(1));
    let set = cluster.names(Kind::REPLICA_SET).remove(0);
    cluster.at_once(|cluster| cluster.scale(&set, 5));
    let (mut engine, now) =
        listed(&cluster, |engine| WorkloadController::ReplicaSet.add_to(engine));
    engine.advance(now);
    let (_, first) = engine.poll_request(engine.lanes()[0], now).unwrap();
    assert_eq!(first.kind, Kind::REPLICA_SET);
}

#[test]
fn a_status_that_rests_on_a_scale_is_sent_though_a_pod_has_changed_since() {
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Herd", "name": "a", "uid": "a", "controller": true});
    let mut cluster =
        Cluster::running(pod("one", "web").metadata(json!({"ownerReferences": [owner]})));
    let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    cluster.at_once(|it| it.create(object(Kind::POD_DISRUPTION_BUDGET, "budget").spec(spec)));
    let (mut engine, now) =
        listed(&cluster, |engine| WorkloadController::Disruption.add_to(engine));
    let lane = engine.lanes()[0];
    engine.advance(now);
    let (ticket, _) = engine.poll_request(lane, now).unwrap();
    let scale = json!({"metadata": {"uid": "a"}, "spec": {"replicas": 1}});
    engine.handle_reply(ticket, Ok(scale.to_string()), now);
    engine.advance(now);

    cluster.at_once(|it| it.patch_status(Kind::POD, "one", json!({"conditions": null})));
    let unready = cluster.get(Kind::POD, "one").to_string();
    engine.handle_update(Kind::POD, Update::Changed((&unready).into()), now);
    engine.advance(now);
    assert_eq!(engine.poll_request(lane, now).unwrap().1.kind, Kind::POD_DISRUPTION_BUDGET);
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
fn no_daemon_set_waits_for_runtime_classes_unless_it_names_one() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.at_once(|cluster| {
        cluster.create(daemon_set("agent"));
        let (mut engine, now) =
            listed(cluster, |engine| WorkloadController::DaemonSet.add_to(engine));
        engine.handle_update(Kind::RUNTIME_CLASS, Update::ListBegan, now);
        engine.advance(now);
        assert!(engine.poll_request(engine.lanes()[0], now).is_some());
    });
}

/// Annotates each Deployment with its name, and counts how often a Deployment is parsed.
struct Stamper<const ID: char>;

static PARSES: AtomicUsize = AtomicUsize::new(0);

#[derive(PartialEq)]
struct Stamped<const ID: char>(ObjectMeta);

struct Counted(ObjectMeta);

impl<'de> serde::Deserialize<'de> for Counted {
    fn deserialize<D: serde::Deserializer<'de>>(object: D) -> Result<Self, D::Error> {
        PARSES.fetch_add(1, Ordering::Relaxed);
        Ok(Self(serde_json::from_value(Value::deserialize(object)?["metadata"].take()).unwrap()))
    }
}

impl<const ID: char> View for Stamped<ID> {
    fn meta(&self) -> &ObjectMeta {
        &self.0
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0
    }

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        Ok(Self(object.parse::<Counted>()?.0.clone()))
    }
}

impl<const ID: char> Controller for Stamper<ID> {
    type Subject = Stamped<ID>;
    type Memory = ();
    type Wait = char;

    fn name(&self) -> &'static str {
        "stamper"
    }

    fn subjects(&self) -> Source<Stamped<ID>> {
        Source::new(Kind::DEPLOYMENT)
    }

    fn outdates_decision(&self, old: &Stamped<ID>, new: &Stamped<ID>) -> bool {
        ID == 'a' && old.0.labels != new.0.labels
    }

    fn set_up(&self, _: &mut Setup<'_, Self>) {}

    fn decide(&mut self, it: &Stamped<ID>, (): &mut (), _: &Context<'_>) -> Decision<char> {
        let stamp = Write::patch(Kind::DEPLOYMENT, &it.0, json!({}));
        Decision {
            waiting: Some(ID),
            ..Decision::write(it.0.labels.get("held").is_none().then_some(stamp))
        }
    }
}

#[test]
fn two_controllers_of_one_kind_share_each_parse_and_nothing_else() {
    let mut cluster = Cluster::running(deployment("web"));
    let (mut engine, now) = listed(&cluster, |engine| {
        engine.add(Stamper::<'a'>);
        engine.add(Stamper::<'b'>);
    });
    assert_eq!(PARSES.load(Ordering::Relaxed), 1);
    engine.advance(now);
    let key = Key::new("default", "web");
    assert_eq!(engine.waiting::<Stamper<'a'>>(Kind::DEPLOYMENT, &key), Some(&'a'));
    assert_eq!(engine.waiting::<Stamper<'b'>>(Kind::DEPLOYMENT, &key), Some(&'b'));

    cluster.patch(Kind::DEPLOYMENT, "web", json!({"metadata": {"labels": {"held": "yes"}}}));
    let held = cluster.workload("web").to_string();
    engine.handle_update(Kind::DEPLOYMENT, Update::Changed((&held).into()), now);
    let sent = [0, 1].map(|lane| engine.poll_request(engine.lanes()[lane], now).is_some());
    assert_eq!(sent, [false, true]);
}

#[test]
fn a_new_kind_is_the_only_one_to_be_listed() {
    let (cluster, support_config) = (Cluster::with_nodes(1), SupportConfig::default());
    let add_all = |engine: &mut Engine| {
        SupportController::ALL.iter().for_each(|it| it.add_to(engine, &support_config))
    };
    let (mut engine, _) = listed(&cluster, add_all);
    let (widgets, lanes) =
        (Kind::new("example.com/v1", "Widget", "widgets", true), engine.lanes().len());
    let (before, after) = (&support_config.kinds, [&support_config.kinds[..], &[widgets]].concat());
    for (old, new, more_lanes) in [(&before[..], &after[..], 1), (&after, before, 0)] {
        change_kinds(&mut engine, old, new);
        assert_eq!(engine.take_changed_kinds(), [widgets].into());
        assert_eq!(engine.lanes().len(), lanes + more_lanes);
    }
    assert!(engine.is_synced());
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
