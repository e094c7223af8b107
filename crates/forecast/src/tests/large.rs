//! A plan of many workloads says of each what a plan of one would.

use super::*;
use crate::options::NodeEvents;
use crate::{Fix, ObjectRef, Verdict, explain};

fn many(count: usize, workload: impl Fn(&str) -> Manifest) -> Vec<Manifest> {
    (0..count).map(|number| workload(&format!("app-{number}"))).collect()
}

fn proved(fixes: &[Fix]) -> Vec<(&str, Option<u32>)> {
    fixes.iter().filter(|fix| fix.is_proved).map(|fix| (&*fix.change, fix.min_available)).collect()
}

fn release_all(others: &[Manifest], workloads: &[Manifest]) -> Forecast {
    forecast(&[others, workloads].concat(), &workloads.iter().map(released).collect::<Vec<_>>())
}

#[test]
fn each_of_30_stalls_gets_the_fixes_that_one_does() {
    let apart = |name: &str| deployment(name, 3).anti_affinity(HOSTNAME, name);
    let expected = [("add 1 node like node-1", Some(3)), ("set maxUnavailable to 1", Some(2))];
    for count in [1, 30] {
        let forecast = release_all(&[], &many(count, apart));
        assert_eq!((forecast.workloads.len(), forecast.runs), (count, 8));
        for outcome in &forecast.workloads {
            assert_eq!(proved(&outcome.fixes), expected, "{}", outcome.name);
        }
    }
}

#[test]
fn one_raise_is_the_fix_of_all_that_wait_for_a_quota() {
    let current = many(6, |name| deployment(name, 2));
    let grown: Vec<_> = current.iter().map(|workload| workload.clone().replicas(3)).collect();
    let forecast = forecast(&[&[quota(json!({"pods": "12"}))], &current[..]].concat(), &grown);
    assert_eq!(forecast.workloads.len(), 6);
    for outcome in &forecast.workloads {
        let expected = ["raise pods to 18 in the quota team", "set replicas to 2"];
        assert_eq!(changes(&outcome.fixes), expected, "{}", outcome.name);
    }
}

#[test]
fn room_that_another_workload_would_take_for_good_is_no_fix() {
    let (nodes, web) = ([node("a", "11")], deployment("web", 1));
    let others = many(10, |name| deployment(name, 1));
    let frees_a_pod = |last: Manifest| {
        let new = others[1..].iter().chain([&web]).map(released).chain([last]);
        let current = [&nodes[..], &others, &[web.clone()]].concat();
        let forecast = forecast(&current, &new.collect::<Vec<_>>());
        let web = forecast.workloads.iter().find(|outcome| outcome.name == "web").unwrap();
        changes(&web.fixes).iter().any(|change| change.contains("maxUnavailable"))
    };
    assert!(frees_a_pod(released(&others[0])));
    assert!(!frees_a_pod(others[0].clone().replicas(3)));
}

#[test]
fn room_that_a_new_bare_pod_would_take_is_no_fix() {
    let (web, idle) = (deployment("web", 2), fixtures::deployment("idle").replicas(1));
    let spec = web["spec"]["template"]["spec"].clone();
    let new = [object("v1", "Pod", "bare").spec(spec), released(&web), idle.clone()];
    let forecast = forecast(&[node("a", "2"), web, idle], &new);
    let web = forecast.workloads.iter().find(|outcome| outcome.name == "web").unwrap();
    assert_eq!(web.verdict, Verdict::Stalls);
    assert!(!changes(&web.fixes).contains(&"set maxUnavailable to 1"), "{:?}", web.fixes);
}

#[test]
fn a_raise_that_takes_the_room_of_another_namespace_is_no_fix() {
    let (web, api) = (deployment("web", 1), deployment("api", 2).namespace("other"));
    let offers_raise = |cpu| {
        let (other, quota) = (object("v1", "Namespace", "other"), quota(json!({"pods": "1"})));
        let current = [node("a", cpu), other, quota, web.clone(), api.clone()];
        let forecast = forecast(&current, &[web.clone().replicas(2), released(&api)]);
        let web = forecast.workloads.iter().find(|outcome| outcome.name == "web").unwrap();
        changes(&web.fixes).iter().any(|change| change.starts_with("raise"))
    };
    assert_eq!(["5", "4"].map(offers_raise), [true, false]);
}

#[test]
fn a_forecast_says_if_a_fix_was_tried_with_only_some_competitors() {
    for (count, is_sample) in [(9, false), (10, true)] {
        let full = [node("a", &count.to_string())];
        let forecast = release_all(&full, &many(count, |name| deployment(name, 1)));
        let fix = ("set maxUnavailable to 1", Some(0));
        assert!(forecast.workloads.iter().all(|outcome| proved(&outcome.fixes).contains(&fix)));
        let says_so = forecast.assumptions.iter().any(|words| words.contains("competitors"));
        assert_eq!(says_so, is_sample, "{count}");
    }
}

#[test]
fn each_budget_that_blocks_a_drain_gets_its_fixes() {
    let budget = |name: &str| {
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": name}}});
        object("policy/v1", "PodDisruptionBudget", name).spec(spec)
    };
    let pinned = many(8, |name| deployment(name, 1));
    let mut snapshot = brought_up(&[vec![node("old", "99")], pinned, many(8, budget)].concat());
    snapshot.add(rollcall_objects::Kind::NODE, &node("new", "99").to_string()).unwrap();
    let drain = Some(format!("{HOSTNAME}=old").parse().unwrap());
    let options = Options {
        node_events: NodeEvents { drain, ..NodeEvents::default() },
        ..Options::default()
    };
    let forecast = crate::plan(snapshot, &Change::default(), &options).unwrap();
    assert_eq!(forecast.workloads.len(), 8);
    for Outcome { name, fixes, .. } in &forecast.workloads {
        let looser = format!("set maxUnavailable to 1 in the budget {name}");
        assert_eq!(proved(fixes), [("set replicas to 2", Some(1)), (&*looser, Some(0))]);
    }
}

#[test]
fn explain_proves_fixes_for_every_workload_that_lacks_room() {
    let crowded = many(8, |name| deployment(name, 3).anti_affinity(HOSTNAME, name));
    let snapshot = brought_up(&[vec![node("a", "99"), node("b", "99")], crowded].concat());
    let names: Vec<ObjectRef> = snapshot.names(false).cloned().collect();
    let all = explain(&snapshot, &names, true, &Options::default()).unwrap();
    assert_eq!(all.len(), 8);
    for explanation in &all {
        assert_eq!(changes(&explanation.fixes), ["add 1 node like a", "set replicas to 2"]);
    }
}

#[test]
fn other_tie_breaks_are_played_if_room_is_tight_whatever_the_size() {
    for replicas in [4, 30] {
        let runs = |cpu: u32| {
            let nodes = ["a", "b"].map(|name| node(name, &cpu.to_string()));
            let (web, large) = (deployment("web", replicas), deployment("large", 1));
            let large = large.container(json!({"resources": {"requests": {"cpu": "2"}}}));
            let forecast = release_all(&nodes, &[web, large]);
            assert_eq!(forecast.verdict, Verdict::Completes);
            forecast.runs
        };
        assert_eq!([runs(replicas + 2), runs(9 * replicas)], [8, 1], "{replicas}");
    }
}

/// The items of a list are read by another path than objects that stand alone.
#[test]
fn a_pod_is_read_from_a_list_as_it_is_alone_however_it_is_damaged() {
    let source =
        brought_up(&[deployment("web", 2), deployment("db", 1).anti_affinity(HOSTNAME, "db")]);
    let pods = source.pods.values().map(|pod| {
        let mut pod: Value = pod.json.parse().unwrap();
        json_patch::merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod"}));
        pod
    });
    let pods: Vec<_> = pods.collect();
    let fields = [
        "/apiVersion",
        "/kind",
        "/metadata",
        "/metadata/name",
        "/metadata/namespace",
        "/metadata/uid",
        "/metadata/labels/app",
        "/spec",
        "/spec/nodeName",
        "/spec/containers/0/resources/requests/cpu",
        "/status",
        "/status/conditions",
    ];
    let values = [json!(null), json!(""), json!("2"), json!(1), json!(["a", "b", "c"]), json!({})];
    let read = |text: String| {
        let files = vec![File { name: String::new(), bytes: text.into() }];
        let snapshot = Snapshot::from_files(files, &"default".into(), &Options::default());
        let pod = |it: &crate::snapshot::SnapshotPod| {
            format!("{:?}", (&it.pod, &it.spec, &it.images, &it.json))
        };
        let pods =
            snapshot.map(|snapshot| snapshot.pods.values().map(|it| pod(it)).collect::<Vec<_>>());
        pods.map_err(|error| error.to_string())
    };
    let mut accepted = 0;
    for seed in 0..300 {
        let (mut rng, mut items) = (fastrand::Rng::with_seed(seed), pods.clone());
        let (field, value) =
            (fields[rng.usize(..fields.len())], &values[rng.usize(..values.len())]);
        // Only in a list does an item without a kind get that of the list.
        if field != "/kind" || !value.is_null() {
            items[rng.usize(..pods.len())].pointer_mut(field).unwrap().clone_from(value);
        }
        let alone = read(items.iter().map(Value::to_string).collect());
        assert_eq!(
            read(json!({"kind": "List", "items": items}).to_string()),
            alone,
            "{field}: {value}"
        );
        accepted += usize::from(alone.is_ok());
    }
    assert!((50..250).contains(&accepted), "{accepted}");
}
