//! Pods that wait for a ConfigMap, a key, a Secret or a claim.

use rollcall_fixtures::with;
use rollcall_objects::PropagationPolicy;
use rollcall_objects::manifest::Manifest as File;
use rollcall_support::SupportController;
use rollcall_support::annotations::ASSUME_PRESENT;
use rollcall_world::WorldConfig;

use crate::harness::*;

fn container(name: &str, more: Value) -> Value {
    with(json!({"name": name, "image": "app:1"}), more)
}

fn mounting(source: Value) -> Value {
    let mounts = json!({"volumeMounts": [{"name": "files", "mountPath": "/files"}]});
    json!({"containers": [container("main", mounts)], "volumes": [with(source, json!({"name": "files"}))]})
}

fn variable(source: Value) -> Value {
    json!({"env": [{"name": "A", "valueFrom": source}]})
}

fn holding(kind: Kind, name: &str, key: &str) -> Manifest {
    object(kind, name).with(json!({"data": {key: "dGV4dA=="}}))
}

/// The phase, and why each container waits or else its state.
fn state(cluster: &Cluster) -> String {
    let status = cluster.get(Kind::POD, "web")["status"].take();
    let lists = ["initContainerStatuses", "containerStatuses"].map(|list| status[list].as_array());
    let states = lists.into_iter().flatten().flatten().map(|container| {
        let (state, details) = container["state"].as_object().unwrap().iter().next().unwrap();
        details["reason"].as_str().unwrap_or(state)
    });
    [status["phase"].as_str().unwrap()].into_iter().chain(states).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_volume_holds_its_pod_back_until_the_object_and_then_its_key_are_there() {
    let items = json!([{"key": "wanted", "path": "wanted"}]);
    let no_secret = (Kind::SECRET, r#"secret "x" not found"#, "references non-existent secret key");
    let no_map = (
        Kind::CONFIG_MAP,
        r#"configmap "x" not found"#,
        "configmap references non-existent config key",
    );
    for (source, (kind, no_object, no_key)) in [
        (json!({"configMap": {"name": "x", "items": items}}), no_map),
        (json!({"secret": {"secretName": "x", "items": items}}), no_secret),
        (json!({"projected": {"sources": [{"configMap": {"name": "x", "items": items}}]}}), no_map),
        (json!({"projected": {"sources": [{"secret": {"name": "x", "items": items}}]}}), no_secret),
    ] {
        let mut cluster = Cluster::running(pod("web", "web").spec(mounting(source)));
        cluster.create(holding(kind, "x", "other"));
        assert_eq!(state(&cluster), "Pending ContainerCreating");
        let web = cluster.get(Kind::POD, "web");
        assert_eq!(
            (&*web.condition("PodReadyToStartContainers"), &web["status"]["podIP"]),
            ("False", &Value::Null)
        );
        let mut events = cluster.events("FailedMount");
        events.sort_by_key(|event| event.contains("key"));
        let causes = [no_object.to_owned(), format!("{no_key}: wanted")];
        assert_eq!(
            events,
            causes.map(|cause| format!(r#"MountVolume.SetUp failed for volume "files" : {cause}"#))
        );
        for event in cluster.list(Kind::EVENT) {
            let author =
                if event["reason"] == "Scheduled" { "default-scheduler" } else { "kubelet" };
            assert_eq!(event["source"]["component"], author);
        }

        cluster.patch(kind, "x", holding(kind, "x", "wanted").json);
        assert_eq!(cluster.serving(), 1);
        cluster.delete(kind, "x", PropagationPolicy::Background);
        cluster.annotate(Kind::POD, "web", READY, "true");
        assert_eq!(state(&cluster), "Running running");
    }
}

#[test]
fn a_variable_holds_back_only_its_container_and_those_after_an_init_container() {
    let from_secret = json!({"envFrom": [{"secretRef": {"name": "keys"}}]});
    let from_key = variable(json!({"configMapKeyRef": {"name": "settings", "key": "level"}}));
    let mut cluster = Cluster::running(pod("web", "web").spec(json!({
        "initContainers": [container("init", from_secret)],
        "containers": [container("main", from_key), container("side", json!({}))],
    })));
    assert_eq!(
        state(&cluster),
        "Pending CreateContainerConfigError PodInitializing PodInitializing"
    );
    assert_eq!(cluster.events("Failed"), [r#"Error: secret "keys" not found"#]);

    let message = |cluster: &Cluster| {
        cluster.get(Kind::POD, "web")["status"]["containerStatuses"][0]["state"]["waiting"]["message"].take()
    };
    cluster.create(object(Kind::SECRET, "keys"));
    assert_eq!(state(&cluster), "Pending Completed CreateContainerConfigError running");
    assert_eq!(message(&cluster), r#"configmap "settings" not found"#);
    cluster.create(holding(Kind::CONFIG_MAP, "settings", "levle"));
    assert_eq!(message(&cluster), "couldn't find key level in ConfigMap default/settings");
    cluster.patch(Kind::CONFIG_MAP, "settings", json!({"data": {"level": "1"}}));
    assert_eq!((&*state(&cluster), cluster.serving()), ("Running Completed running running", 1));
}

#[test]
fn what_is_optional_or_not_mounted_holds_nothing_back() {
    let optional_key =
        variable(json!({"secretKeyRef": {"name": "x", "key": "y", "optional": true}}));
    for spec in [
        mounting(json!({"configMap": {"name": "x", "optional": true}})),
        json!({"containers": [container("main", optional_key)]}),
        json!({"volumes": [{"name": "unused", "secret": {"secretName": "x"}}]}),
    ] {
        assert_eq!(Cluster::running(pod("web", "web").spec(spec)).serving(), 1);
    }
}

#[test]
fn the_root_certificate_counts_as_there_without_its_publisher() {
    let support = vec![SupportController::Scheduler, SupportController::Kubelet];
    let mut cluster = Cluster::with_nodes(0);
    cluster.world =
        rollcall_world::World::new(WorldConfig { support, ..WorldConfig::default() }).unwrap();
    cluster.add_node("node-0");
    cluster.create(
        pod("web", "web").spec(mounting(json!({"configMap": {"name": "kube-root-ca.crt"}}))),
    );
    assert_eq!((cluster.serving(), cluster.list(Kind::CONFIG_MAP).len()), (1, 0));
}

#[test]
fn a_pod_that_names_its_node_waits_there_for_its_claim() {
    let spec = mounting(json!({"persistentVolumeClaim": {"claimName": "data"}}));
    let mut cluster =
        Cluster::running(pod("web", "web").spec(spec).spec(json!({"nodeName": "node-0"})));
    assert_eq!(state(&cluster), "Pending ContainerCreating");
    assert!(
        cluster.events("FailedMount")[0].ends_with(r#"persistentvolumeclaims "data" not found"#)
    );
    cluster.create(
        object(Kind::PERSISTENT_VOLUME_CLAIM, "data").with(rollcall_fixtures::claim_template()),
    );
    assert_eq!(cluster.serving(), 1);
}

/// A cluster in which the service account `hook` has one right.
fn with_hook_allowed_to(verb: &str, resource: &str) -> Cluster {
    let rules = json!([{"apiGroups": [""], "resources": [resource], "verbs": [verb]}]);
    let mut cluster = Cluster::running(object(Kind::SERVICE_ACCOUNT, "hook"));
    cluster.create(object(Kind::ROLE, "hook").with(json!({"rules": rules})));
    cluster.create(object(Kind::ROLE_BINDING, "hook").with(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "hook"},
        "subjects": [{"kind": "ServiceAccount", "name": "hook"}],
    })));
    cluster
}

#[test]
fn a_key_is_assumed_if_the_pods_own_init_container_may_have_added_it() {
    let main = container("main", variable(json!({"secretKeyRef": {"name": "x", "key": "made"}})));
    for (verb, init_containers, serving) in [("patch", 1, 1), ("patch", 0, 0), ("create", 1, 0)] {
        let mut cluster = with_hook_allowed_to(verb, "secrets");
        cluster.create(object(Kind::SECRET, "x"));
        cluster.create(pod("web", "web").spec(json!({
            "serviceAccountName": "hook",
            "initContainers": vec![container("init", json!({})); init_containers],
            "containers": [main],
        })));
        assert_eq!(cluster.serving(), serving, "{verb} {init_containers}");
    }
}

#[test]
fn a_secret_is_assumed_once_a_pod_that_may_create_it_has_run_even_if_its_rights_are_gone() {
    for (verb, resource, hook_image, is_assumed) in [
        ("create", "secrets", "app:1", true),
        ("get", "secrets", "app:1", false),
        ("create", "configmaps", "app:1", false),
        ("create", "secrets", BROKEN_IMAGE, false),
    ] {
        let mut cluster = with_hook_allowed_to(verb, resource);
        cluster
            .create(job("hook").image(hook_image).pod_spec(json!({"serviceAccountName": "hook"})));
        for kind in [Kind::JOB, Kind::ROLE_BINDING, Kind::ROLE] {
            cluster.delete(kind, "hook", PropagationPolicy::Background);
        }
        cluster.create(pod("web", "web").spec(mounting(json!({"secret": {"secretName": "tls"}}))));
        let outcome = [cluster.serving(), cluster.events("AssumedPresent").len()];
        assert_eq!(outcome, [usize::from(is_assumed); 2], "{verb} {resource} {hook_image}");
    }
}

#[test]
fn a_namespace_can_list_what_its_pods_do_without() {
    let spec = mounting(json!({"secret": {"secretName": "web-tls"}}));
    let mut cluster = Cluster::running(pod("web", "web").spec(spec));
    cluster.annotate(Kind::NAMESPACE, "default", ASSUME_PRESENT, "configmap/web-tls");
    assert_eq!(cluster.serving(), 0);
    cluster.annotate(Kind::NAMESPACE, "default", ASSUME_PRESENT, "configmap/a, secret/*-tls");
    assert_eq!(cluster.serving(), 1);
}

#[test]
fn the_workloads_of_a_dump_roll_without_what_it_left_out_but_a_new_typo_holds_them() {
    let secret = |name| mounting(json!({"secret": {"secretName": name}}));
    let mut claim = rollcall_fixtures::claim_template();
    claim["spec"]["storageClassName"] = json!("gp3");
    let dumped = [
        deployment("web").pod_spec(secret("keys")).metadata(json!({"uid": "1"})),
        stateful_set("db")
            .spec(json!({"volumeClaimTemplates": [claim]}))
            .metadata(json!({"uid": "2"})),
    ];
    let bytes = rollcall_fixtures::list(dumped).to_string().into();
    let mut cluster = Cluster::with_nodes(1);
    let warnings = cluster.world.load(&[File { name: "dump.json".into(), bytes }]).unwrap();
    assert!(
        warnings[0].contains("lacks: persistentvolumeclaim/data-db-* and 1 more"),
        "{warnings:?}"
    );
    cluster.settle();
    assert_eq!(cluster.serving(), 2);

    cluster.update(deployment("web").pod_spec(secret("kyes")));
    assert_eq!((cluster.pods().len(), cluster.serving()), (3, 2));
}
