//! What `kubectl apply` refuses, and what `--prune` removes.

use super::live::Live;
use super::*;
use crate::Role;

fn refusal(snapshot: Snapshot, new: &[Manifest]) -> String {
    try_plan(snapshot, new, &Options::default()).unwrap_err().to_string()
}

fn service(name: &str, ports: Value) -> Manifest {
    object("v1", "Service", name).spec(json!({"type": "NodePort", "ports": ports}))
}

#[test]
fn any_object_that_the_server_would_refuse_is_an_error_with_its_place() {
    let job = fixtures::job("migrate");
    let claim = object("v1", "PersistentVolumeClaim", "data").spec(
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}),
    );
    let current = [
        deployment("web", 1),
        job.clone(),
        service("taken", json!([{"port": 80, "nodePort": 30080}])),
        quota(json!({"requests.storage": "1Gi"})),
    ];
    for (new, cause) in [
        (job.image("app:2"), "field is immutable"),
        (service("web", json!([{"port": 80}, {"port": 81}])), "spec.ports[0].name: Required"),
        (service("web", json!([{"port": 80, "nodePort": 30080}])), "already allocated"),
        (
            object("networking.k8s.io/v1beta1", "Ingress", "web"),
            "did you mean Ingress in networking.k8s.io/v1?",
        ),
        (object("policy/v1beta1", "PodDisruptionBudget", "web"), "has no kind"),
        (claim, "exceeded quota"),
    ] {
        let error = refusal(brought_up(&current), &[deployment("web", 2), new]);
        assert!(error.starts_with("app.yaml:") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_service_may_have_an_address_of_any_range() {
    let own = service("web", json!([{"port": 80}])).spec(json!({"clusterIP": "172.20.0.9"}));
    assert!(forecast(&[deployment("web", 1)], &[own]).is_acceptable);
}

#[test]
fn a_namespace_must_exist_or_come_first() {
    let live = Live::with(&[]);
    let (namespace, web) =
        (bare("v1", "Namespace", "shop", json!({})), deployment("web", 1).namespace("shop"));
    assert!(refusal(live.read(), &[web.clone()]).contains(r#""shop" does not exist;"#));
    assert!(refusal(live.read(), &[web.clone(), namespace.clone()]).contains("put it first"));
    assert_eq!(verdicts(&live.forecast(&[namespace, web.clone()])), ["web completes"]);

    // Files may just not mention it.
    assert_eq!(verdicts(&forecast(&[node("a", "9")], &[web.clone()])), ["web completes"]);
    assert_eq!(
        verdicts(&forecast(&[bare("v1", "Namespace", "other", json!({}))], &[web])),
        ["web unknown"]
    );
}

#[test]
fn a_custom_resource_is_held_to_its_definition() {
    let size = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}}});
    let definition =
        fixtures::definition("Widget", "widgets", json!({"schema": {"openAPIV3Schema": size}}));
    let api_version = format!("{}/v1", definition["spec"]["group"].as_str().unwrap());
    let widget = |size: Value| object(&api_version, "Widget", "w").spec(json!({"size": size}));
    let current = [definition, widget(json!(1))];
    assert!(
        forecast(&current, &[widget(json!(2))])
            .assumptions
            .iter()
            .all(|words| !words.contains("Widget"))
    );
    assert!(refusal(brought_up(&current), &[widget(json!("big"))]).contains("spec.size"));

    let mut live = Live::with(&[]).read();
    live.note_kinds(api_version.clone(), Vec::new());
    assert!(
        refusal(live, &[widget(json!(2))]).ends_with("install its CustomResourceDefinition first")
    );
}

#[test]
fn a_renamed_workload_completes_only_if_the_old_one_is_pruned() {
    let edge = |name| {
        let port = json!({"ports": [{"containerPort": 80, "hostPort": 80}]});
        fixtures::daemon_set(name).container(port).metadata(json!({"labels": {"release": "shop"}}))
    };
    let prune = Options { prunes: true, ..Options::default() };
    assert_eq!(verdicts(&forecast(&[edge("old")], &[edge("new")])), ["new stalls Unschedulable"]);
    let pruned = try_plan(brought_up(&[edge("old")]), &[edge("new")], &prune).unwrap();
    assert_eq!(verdicts(&pruned), ["new completes", "old completes"]);
    assert_eq!((pruned.workloads[1].role, pruned.workloads[1].wanted_pods), (Role::Pruned, 0));

    let live = Live::with(&[edge("old"), deployment("another-release", 1)]);
    let error = try_plan(live.read(), &[edge("new")], &prune).unwrap_err();
    assert!(error.to_string().starts_with("--prune needs -l"));
    let labelled = Options { release: "release=shop".parse().ok(), ..prune };
    assert_eq!(
        verdicts(&try_plan(live.read(), &[edge("new")], &labelled).unwrap()),
        ["new completes", "old completes"]
    );
}

#[test]
fn two_items_with_one_merge_key_stay_two() {
    let ports = ["UDP", "TCP"]
        .map(|name| json!({"name": name.to_lowercase(), "port": 53, "protocol": name}));
    let service = object("v1", "Service", "dns").spec(json!({"ports": ports}));
    let env = ["1", "2"].map(|value| json!({"name": "MODE", "value": value}));
    let release = [service, deployment("web", 2).container(json!({"env": env}))];
    assert_eq!(forecast(&release, &release).workloads[0].restarts, 0);
}

#[test]
fn no_error_shows_what_a_secret_holds() {
    for data in [json!({"password": 987_654_321}), json!("987654321")] {
        let secret = bare("v1", "Secret", "db", json!({"stringData": data}));
        let error =
            try_plan(Snapshot::default(), &[secret], &Options::default()).unwrap_err().to_string();
        assert!(error.contains("stringData") && !error.contains("987654321"), "{error}");
    }
}

#[test]
fn a_live_secret_is_neither_new_nor_known() {
    let secret = |fields| bare("v1", "Secret", "db", fields);
    let key = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "db", "key": "key"}}});
    let web = deployment("web", 1).container(json!({"env": [key]}));
    let filled = secret(json!({"stringData": {"key": "x"}}));
    let live = Live::with(&[filled.clone(), web.clone(), quota(json!({"secrets": "1"}))]);
    let verdict = |secret| live.forecast(&[secret, web.clone().image("app:3")]).verdict;
    assert_eq!(verdict(filled.clone()), crate::Verdict::Completes);
    assert_eq!(verdict(secret(json!({}))), crate::Verdict::Completes);
    assert_eq!(verdict(secret(json!({"stringData": {"other": "x"}}))), crate::Verdict::Unknown);
    assert_eq!(verdict(filled.with(json!({"immutable": true}))), crate::Verdict::Unknown);
}

#[test]
fn a_config_map_that_the_release_drops_is_pruned_too() {
    let web =
        deployment("web", 1).container(json!({"envFrom": [{"configMapRef": {"name": "web"}}]}));
    let current = brought_up(&[bare("v1", "ConfigMap", "web", json!({})), web.clone()]);
    let prune = Options { prunes: true, ..Options::default() };
    let forecast = try_plan(current, &[released(&web)], &prune).unwrap();
    assert_eq!(verdicts(&forecast), ["web stalls Configuration"]);
}
