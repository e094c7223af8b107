//! A running cluster to take snapshots of, and forecasts from those.

use rollcall_objects::Kind;
use rollcall_support::SupportConfig;
use rollcall_world::{World, WorldConfig};

use super::*;
use crate::{Basis, Lookup, ObjectRef, Verdict};

pub(super) struct Live(pub(super) World);

impl Live {
    /// With three nodes. The image `app:2` cannot be pulled there.
    pub(super) fn with(objects: &[Manifest]) -> Self {
        let support_config =
            SupportConfig { broken_images: vec!["app:2".into()], ..SupportConfig::default() };
        let mut world = World::new(WorldConfig {
            settings: crate::simulation::settings(&Snapshot::default(), &Options::default()),
            support_config,
            ..WorldConfig::default()
        })
        .unwrap();
        world.add_nodes(3).unwrap();
        Self(world).apply(objects, 100)
    }

    pub(super) fn apply(mut self, objects: &[Manifest], seconds: u32) -> Self {
        if !objects.is_empty() {
            self.0.load(&file(objects)).unwrap();
        }
        let end = self.0.now().plus_seconds(seconds);
        while self.0.step(end) {}
        self.0.skip_to(end);
        self
    }

    /// `edit` has its way with each object, and drops it by making it null.
    pub(super) fn snapshot(&self, mut edit: impl FnMut(Kind, &mut Value)) -> Snapshot {
        let mut snapshot = Snapshot::new(self.0.now());
        snapshot.note_lookup(Lookup::List(Kind::NAMESPACE, "".into()), true);
        for kind in Snapshot::kinds().chain([Kind::EVENT]) {
            for mut object in self.0.api().all(kind).map(|it| it.value().unwrap()) {
                edit(kind, &mut object);
                if !object.is_null() {
                    snapshot.add(kind, &object.to_string()).unwrap();
                }
            }
        }
        snapshot
    }

    /// As `plan` reads it with every right.
    pub(super) fn read(&self) -> Snapshot {
        let mut snapshot = self.snapshot(|_, _| {});
        let referred =
            [Kind::CONFIG_MAP, Kind::SECRET, Kind::SERVICE_ACCOUNT, Kind::RESOURCE_CLAIM];
        for kind in referred {
            for stored in self.0.api().all(kind) {
                match kind {
                    Kind::SECRET => {
                        snapshot.add_sealed(ObjectRef { kind, key: stored.key.clone() })
                    }
                    _ => snapshot.add(kind, &stored.json.text()).unwrap(),
                }
            }
        }
        for kind in Snapshot::kinds().chain(referred) {
            snapshot.note_lookup(Lookup::List(kind, "".into()), true);
        }
        snapshot
    }

    pub(super) fn forecast(&self, new: &[Manifest]) -> Forecast {
        try_plan(self.read(), new, &Options::default()).unwrap()
    }

    fn plan(&self, new: Manifest) -> Outcome {
        outcome(self.snapshot(|_, _| {}), new)
    }
}

#[test]
fn start_times_come_from_the_live_pods() {
    let mut new = deployment("web", 2).pod_annotation("rollcall/start-seconds", "40");
    let live = Live::with(&[new.clone()]);
    new.json["spec"]["template"]["metadata"]["annotations"] = Value::Null;
    let it = live.plan(new);
    assert_eq!((it.timing.startup_from, it.timing.startup_seconds), (Basis::LivePods, 40.0));
}

#[test]
fn a_failing_release_goes_on_failing_until_another_comes() {
    let web = deployment("web", 4);
    for bad in [released(&web), web.clone().pod_annotation("rollcall/crash", "true")] {
        let live = Live::with(&[web.clone()]).apply(&[bad.clone()], 100);
        let it = live.plan(bad.clone().replicas(8));
        assert!(matches!(it.reason, Some("ImagePull" | "CrashLoop")), "{it:#?}");
        assert!(it.stock_faults[0].starts_with("scaling in mid-rollout"));
    }
    let it = Live::with(&[web.clone()]).apply(&[released(&web)], 100).plan(web.image("app:3"));
    assert_eq!((it.verdict, it.min_available), (Verdict::Completes, 3));
}

#[test]
fn recreate_waits_for_ever_for_a_pod_on_a_dead_node() {
    let web = deployment("web", 3).recreate();
    let snapshot = Live::with(&[web.clone()]).snapshot(|kind, it| {
        if kind == Kind::NODE && it["metadata"]["name"] == "node-2" {
            it["status"]["conditions"][0]["status"] = json!("Unknown");
        }
    });
    let it = outcome(snapshot, web.image("app:3"));
    assert!(it.cause.unwrap().starts_with("the node node-2 is not ready"));
}

#[test]
fn a_quota_is_known_to_be_full_though_no_pod_can_be_seen() {
    let web = deployment("web", 2);
    for (limit, verdict) in [("3", Verdict::Stalls), ("4", Verdict::Completes)] {
        let live =
            Live::with(&[quota(json!({"pods": limit})), deployment("other", 1), web.clone()]);
        let mut snapshot = live.snapshot(|kind, it| drop((kind == Kind::POD).then(|| it.take())));
        snapshot.miss(Kind::POD);
        let it = outcome(snapshot, web.clone().image("app:3"));
        assert_eq!((it.verdict, it.min_available), (verdict, 2));
    }
}

#[test]
fn a_dump_gives_the_same_forecast_in_each_form_and_with_parts_left_out() {
    let web = deployment("web", 3).anti_affinity(HOSTNAME, "web");
    let live = Live::with(&[web.clone()]);
    let all = [Kind::DEPLOYMENT, Kind::POD, Kind::REPLICA_SET, Kind::NODE];
    for kinds in (1..=all.len()).map(|count| &all[..count]) {
        let items: Vec<_> = kinds
            .iter()
            .flat_map(|kind| live.0.api().all(*kind))
            .map(|it| it.value().unwrap())
            .collect();
        for dump in
            [file(&[json!({"apiVersion": "v1", "kind": "List", "items": items})]), file(&items)]
        {
            let snapshot =
                Snapshot::from_files(dump, &"default".into(), &Options::default()).unwrap();
            let it = outcome(snapshot, web.clone().image("app:3"));
            assert_eq!(
                (it.verdict, it.min_available, it.peak_pods),
                (Verdict::Stalls, 3, 4),
                "{kinds:?}"
            );
        }
    }
}

#[test]
fn a_dump_is_judged_as_of_its_own_time() {
    let slow = deployment("web", 1).pod_annotation("rollcall/start-seconds", "500");
    let live = Live::with(&[slow.clone()]);
    let kinds = [Kind::DEPLOYMENT, Kind::POD, Kind::REPLICA_SET, Kind::NODE];
    let items = kinds.iter().flat_map(|kind| live.0.api().all(*kind));
    let dump = file(&items.map(|it| it.value().unwrap()).collect::<Vec<_>>());
    let snapshot = Snapshot::from_files(dump, &"default".into(), &Options::default());
    let forecast = try_plan(snapshot.unwrap(), &[slow], &Options::default()).unwrap();
    assert_eq!(forecast.verdict, Verdict::Completes);
}

#[test]
fn new_credentials_are_taken_to_pull_the_image() {
    let web = released(&deployment("web", 1));
    let live = Live::with(&[web.clone()]);
    let credentials = json!({"imagePullSecrets": [{"name": "registry"}]});
    assert_eq!(live.plan(web.clone()).verdict, Verdict::Stalls);
    assert_eq!(live.plan(web.pod_spec(credentials)).verdict, Verdict::Completes);
}

#[test]
fn what_may_not_be_listed_makes_unknown_only_what_depends_on_it() {
    // On three invented nodes this would stall.
    let web = deployment("web", 3).anti_affinity(HOSTNAME, "web");
    let roomy = deployment("web", 3);
    for (kind, workload) in [
        (Kind::NODE, &web),
        (Kind::RESOURCE_QUOTA, &roomy),
        (Kind::LIMIT_RANGE, &roomy),
        (Kind::VALIDATING_ADMISSION_POLICY, &roomy),
    ] {
        let mut snapshot = Live::with(&[workload.clone()])
            .snapshot(|own, object| drop((own == kind).then(|| object.take())));
        snapshot.note_lookup(Lookup::List(kind, "".into()), false);
        snapshot.miss(kind);
        assert_eq!(
            outcome(snapshot.clone(), workload.clone().replicas(2)).verdict,
            Verdict::Completes,
            "{kind}"
        );
        let released = outcome(snapshot, workload.clone().image("app:3"));
        assert_eq!(released.verdict, Verdict::Unknown, "{kind}");
        assert!(released.unknowns[0].what.contains(kind.plural()), "{released:#?}");
    }
}

#[test]
fn the_lease_says_whose_faults_count() {
    let name = "n".repeat(53);
    let set = sized(fixtures::stateful_set(&name)).replicas(1);
    let live = Live::with(&[]);
    let verdict = |age: i64, manager| {
        let mut snapshot = live.read();
        let renewed = Time::from_unix_ms(live.0.now().unix_ms() - age * 1000);
        let spec = json!({"holderIdentity": "a", "leaseDurationSeconds": 15, "renewTime": renewed});
        let lease =
            json!({"metadata": {"namespace": "kube-system", "name": "rollcall"}, "spec": spec});
        snapshot.add(Kind::LEASE, &lease.to_string()).unwrap();
        let forecast =
            try_plan(snapshot, &[set.clone()], &Options { manager, ..Options::default() }).unwrap();
        (forecast.manager, forecast.verdict)
    };
    use crate::Manager::{Rollcall, Stock};
    assert_eq!(verdict(3600, None), (Stock, Verdict::Stalls));
    // By default rollcall leaves StatefulSets to kube-controller-manager.
    assert_eq!(verdict(1, None), (Rollcall, Verdict::Stalls));
    assert_eq!(verdict(3600, Some(Rollcall)), (Rollcall, Verdict::Completes));
}

#[test]
fn the_sidecars_of_live_pods_take_room_in_new_ones() {
    let web = deployment("web", 1);
    let snapshot = Live::with(&[web.clone()]).snapshot(|kind, pod| {
        if kind == Kind::POD {
            let proxy = json!({"name": "proxy", "image": "proxy", "resources": {"requests": {"cpu": "500m"}}});
            pod["spec"]["containers"].as_array_mut().unwrap().push(proxy);
        }
    });
    assert_eq!(json!(outcome(snapshot, web.image("app:3")).peak_requests)["cpu"], "3");
}

#[test]
fn a_field_that_a_chart_drops_is_a_change() {
    let live = Live::with(&[deployment("web", 2).container(json!({"env": [{"name": "OLD"}]}))]);
    let main =
        json!({r#"k:{"name":"main"}"#: {".": {}, "f:env": {r#"k:{"name":"OLD"}"#: {".": {}}}}});
    let fields =
        json!({"f:spec": {"f:selector": {}, "f:template": {"f:spec": {"f:containers": main}}}});
    for (manager, restarts) in [("helm", 2), ("kubectl-create", 0)] {
        let snapshot = live.snapshot(|_, it| {
            it["metadata"]["managedFields"] = json!([{"manager": manager, "fieldsV1": fields}]);
        });
        let it = try_plan(snapshot, &[deployment("web", 2)], &Options::default()).unwrap();
        assert_eq!((it.workloads[0].restarts, it.warnings.is_empty()), (restarts, restarts > 0));
    }
}
