//! Manifests and dumps.

use rollcall_objects::manifest::Manifest as File;

use crate::harness::*;

const WEB: &str = "\
# A comment, and an empty document.
---
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  paused: no
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata:
      labels: *labels
    spec:
      containers:
      - name: main
        image: app:1
      volumes:
      - name: keys
        secret: {secretName: keys, defaultMode: 0644}
";

fn load(text: &str) -> Result<(Cluster, Vec<String>), String> {
    let mut cluster = Cluster::with_nodes(0);
    let warnings = cluster.world.load(&[File { name: "web.yaml".into(), bytes: text.into() }]);
    let warnings = warnings.map_err(|error| error.to_string())?;
    cluster.settle();
    Ok((cluster, warnings))
}

fn dump(cluster: &Cluster, kinds: &[Kind]) -> String {
    let items: Vec<_> = kinds.iter().flat_map(|kind| cluster.list(*kind)).collect();
    format!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": items}))
}

#[test]
fn a_manifest_loads_however_it_was_saved() {
    for text in [WEB.to_owned(), format!("\u{feff}{}", WEB.replace('\n', "\r\n"))] {
        let (cluster, warnings) = load(&text).unwrap();
        assert_eq!(warnings, [""; 0]);
        assert_eq!(cluster.pods()[0]["spec"]["volumes"][0]["secret"]["defaultMode"], 420);
    }
}

#[test]
fn an_error_names_the_file_the_line_and_the_field() {
    for (from, to, expected) in [
        (
            "image: app:1",
            "imag: app:1",
            "web.yaml:17: spec.template.spec.containers[0].imag: unknown field",
        ),
        (
            "image: app:1",
            "image: yes",
            "web.yaml:17: spec.template.spec.containers[0].image: found true, but expected a string",
        ),
        ("paused: no", "replicas: -1", "web.yaml:8: spec.replicas: Invalid value: -1"),
        (
            "0644",
            "644",
            "web.yaml:20: spec.template.spec.volumes[0].secret.defaultMode: Invalid value: 644",
        ),
        (
            "apps/v1",
            "extensions/v1beta1",
            "web.yaml:5: kind: the sandbox has no kind \"Deployment\"",
        ),
        ("kind: Deployment\n", "", "web.yaml:4: kind: it is missing"),
        ("shop", "Shop", "web.yaml:6: metadata.namespace: Invalid value: \"Shop\""),
    ] {
        let error = load(&WEB.replace(from, to)).err().unwrap();
        assert!(error.starts_with(expected), "{error}");
    }
    let error = load(&WEB.replace("  paused", "\tpaused")).err().unwrap();
    assert!(error.starts_with("web.yaml:8: "), "{error}");
    assert_eq!(load("# nothing\n").err().unwrap(), "web.yaml: it holds no object");
}

#[test]
fn a_dump_comes_back_as_it_was_even_without_its_nodes() {
    let mut original = Cluster::running(deployment("web").replicas(3));
    original.set_image("web", BROKEN_IMAGE);
    original.create(daemon_set("agent"));
    let kinds = [
        Kind::POD,
        Kind::REPLICA_SET,
        Kind::CONTROLLER_REVISION,
        Kind::DEPLOYMENT,
        Kind::DAEMON_SET,
        Kind::NAMESPACE,
    ];
    let (copy, warnings) = load(&dump(&original, &kinds)).unwrap();
    assert_eq!((copy.pod_names(), warnings), (original.pod_names(), vec![]));
    assert_eq!(copy.workload("web")["status"], original.workload("web")["status"]);
    assert_eq!(copy.exchanges.len(), 0);
}

#[test]
fn objects_whose_owners_were_not_dumped_are_kept() {
    let original = Cluster::running(deployment("web").replicas(2));
    let (copy, warnings) = load(&dump(&original, &[Kind::POD])).unwrap();
    assert_eq!((copy.pod_names(), warnings.len()), (original.pod_names(), 1));
}

fn list(items: &[Manifest]) -> String {
    items.iter().map(|it| format!("{}\n", it.json)).collect()
}

fn dumped(manifest: Manifest) -> Manifest {
    let uid = manifest.json.name().to_owned();
    manifest.metadata(json!({"uid": uid}))
}

#[test]
fn a_quota_that_comes_with_a_workload_holds_from_its_first_pod() {
    for most in 0..3 {
        let (cluster, _) = load(&list(&[deployment("web").replicas(5), pod_quota(most)])).unwrap();
        assert_eq!(cluster.pods().len(), most as usize);
    }
}

#[test]
fn a_node_that_a_dump_lacks_has_the_labels_that_its_pods_select() {
    let web = pod("web", "web").spec(json!({"nodeName": "far", "nodeSelector": {"pool": "a"}}));
    let (cluster, _) = load(&list(&[dumped(web)])).unwrap();
    assert_eq!(cluster.get(Kind::NODE, "far")["metadata"]["labels"]["pool"], "a");
}

#[test]
fn what_the_sandbox_lacks_is_left_out_of_a_dump_and_refused_in_a_manifest() {
    let odd =
        object(Kind::NODE, "odd").with(json!({"apiVersion": "example.com/v1", "kind": "Foo"}));
    assert!(load(&list(std::slice::from_ref(&odd))).is_err());
    let (cluster, warnings) = load(&list(&[dumped(odd), pod("web", "web")])).unwrap();
    assert_eq!((cluster.pods().len(), warnings.len()), (1, 1));
}

#[test]
fn two_dumped_services_cannot_share_an_address() {
    let spec = json!({"clusterIP": "172.20.0.5", "ports": [{"port": 80}]});
    let service = |name| dumped(object(Kind::SERVICE, name).spec(spec.clone()));
    assert!(load(&list(&[service("one")])).is_ok());
    assert!(load(&list(&[service("one"), service("two")])).err().unwrap().contains("default/one"));
}

#[test]
fn a_dumped_stateful_set_without_its_revisions_is_warned_of() {
    let set = stateful_set("db").with(json!({"status": {"currentRevision": "db-abc"}}));
    let (_, warnings) = load(&list(&[dumped(set)])).unwrap();
    assert!(matches!(&*warnings, [it] if it.contains("no controllerrevisions")), "{warnings:?}");
}

#[test]
fn a_dumped_workload_gets_new_pods_without_its_account_or_its_classes() {
    let needs = json!({"serviceAccountName": "robot", "runtimeClassName": "wasm", "priorityClassName": "high", "priority": 7});
    let (cluster, warnings) =
        load(&list(&[dumped(deployment("web").replicas(2).pod_spec(needs))])).unwrap();
    assert_eq!(cluster.pods().len(), 2);
    assert!(warnings[0].ends_with("the dump lacks: PriorityClass high and 2 more"), "{warnings:?}");
}

#[test]
fn a_pod_may_come_before_its_account() {
    let pod = pod("web", "web").spec(json!({"serviceAccountName": "robot"}));
    assert!(
        load(&list(std::slice::from_ref(&pod)))
            .err()
            .unwrap()
            .contains("error looking up service account")
    );
    let (cluster, _) = load(&list(&[pod, object(Kind::SERVICE_ACCOUNT, "robot")])).unwrap();
    assert_eq!(cluster.pods().len(), 1);
}
