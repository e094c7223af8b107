//! A DaemonSet's ControllerRevisions.

use rollcall_objects::{Action, PropagationPolicy};

use crate::harness::*;

const REVISIONS: Kind = Kind::CONTROLLER_REVISION;

fn history(cluster: &Cluster) -> Vec<String> {
    let entry = |it: &Value| format!("{} {}", it["revision"], it["data"].image());
    let mut history: Vec<_> = cluster.list(REVISIONS).iter().map(entry).collect();
    history.sort();
    history
}

/// An orphan that the DaemonSet `agent` would select.
fn revision(name: &str, namespace: &str, number: u32, template: &Value) -> Manifest {
    object(REVISIONS, name).with(json!({
        "metadata": {"namespace": namespace, "labels": {"app": "agent", "controller-revision-hash": name}},
        "revision": number,
        "data": {"spec": {"template": template}},
    }))
}

#[test]
fn a_revision_is_sent_in_stocks_bytes() {
    let cluster = Cluster::running(daemon_set("agent").pod_annotation("note", "<é> & ü"));
    let sent = &cluster.creations(REVISIONS).next().unwrap().request.action;
    let Action::Create(body) = sent else { unreachable!() };
    let start = r#""data":{"spec":{"template":{"$patch":"replace","metadata":{"annotations":{"note":"\u003cé\u003e \u0026 ü"},"#;
    assert!(body.contains(start), "{body}");

    let [stored] = &*cluster.list(REVISIONS) else { panic!("there should be one revision") };
    let hash = &stored["metadata"]["labels"]["controller-revision-hash"];
    assert_eq!(cluster.pods()[0]["metadata"]["labels"]["controller-revision-hash"], *hash);
    assert_eq!(stored.name(), format!("agent-{}", hash.as_str().unwrap()));
}

#[test]
fn going_back_renumbers_a_revision_and_spares_the_pods_that_still_have_it() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    cluster.set_image("agent", BROKEN_IMAGE);
    cluster.forget_requests();
    cluster.set_image("agent", "app:1");
    cluster.assert_rolled_out("agent", "app:1");
    assert_eq!(cluster.churn(), (1, 1));
    assert_eq!(history(&cluster), ["2 app:missing", "3 app:1"]);
}

#[test]
fn history_is_cut_to_its_limit_but_for_revisions_in_use() {
    let mut cluster =
        Cluster::running(daemon_set("agent").spec(json!({"revisionHistoryLimit": 1})));
    ["app:2", "app:3"].into_iter().for_each(|image| cluster.set_image("agent", image));
    assert_eq!(history(&cluster), ["2 app:2", "3 app:3"]);

    cluster.set_image("agent", BROKEN_IMAGE);
    cluster.edit("agent", json!({"revisionHistoryLimit": 0}));
    assert_eq!(history(&cluster), ["3 app:3", "4 app:missing"]);
}

#[test]
fn orphaned_revisions_are_adopted_within_the_namespace_only() {
    let template = &daemon_set("agent").image("app:0").json["spec"]["template"];
    let mut cluster = Cluster::running(object(Kind::NAMESPACE, "other"));
    cluster.create(revision("here", "default", 4, template));
    cluster.create(revision("there", "other", 8, template));
    cluster.create(daemon_set("agent"));

    let revisions = cluster.list(REVISIONS);
    let owners: Vec<_> = revisions.iter().map(|it| (it.count("/revision"), it.owner())).collect();
    assert_eq!(owners, [(5, Some("agent")), (4, Some("agent")), (8, None)]);
}

#[test]
fn a_daemon_set_that_is_made_again_restarts_nothing() {
    let mut cluster = Cluster::running(daemon_set("agent"));
    cluster.set_image("agent", "app:2");
    cluster.delete(Kind::DAEMON_SET, "agent", PropagationPolicy::Orphan);
    cluster.forget_requests();
    cluster.create(daemon_set("agent").image("app:2"));
    cluster.assert_rolled_out("agent", "app:2");
    assert_eq!(cluster.churn(), (0, 0));
    assert_eq!(history(&cluster), ["1 app:1", "2 app:2"]);
}

#[test]
fn a_revision_of_an_older_server_under_any_hash_is_current() {
    let mut template =
        Cluster::running(daemon_set("agent")).workload("agent")["spec"]["template"].take();
    template["$patch"] = json!("replace");
    let mut by_stock = revision("by-stock", "default", 3, &template);
    by_stock.json["data"]["spec"]["template"]["metadata"]["creationTimestamp"] = Value::Null;
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(by_stock);
    let labels = json!({"metadata": {"labels": {"controller-revision-hash": "by-stock"}}});
    cluster.create(pod("daemon", "agent").with(labels).spec(json!({"nodeName": "node-0"})));

    cluster.create(daemon_set("agent"));
    cluster.assert_rolled_out("agent", "app:1");
    assert_eq!((cluster.churn(), history(&cluster)), ((0, 0), vec!["3 app:1".to_owned()]));
}

#[test]
fn a_name_that_is_taken_is_a_collision() {
    let taken = Cluster::running(daemon_set("agent")).list(REVISIONS).remove(0);
    let foreign = object(REVISIONS, taken.name()).with(json!({"revision": 1, "data": {"any": 1}}));
    let mut cluster = Cluster::running(foreign);
    cluster.create(daemon_set("agent"));
    cluster.assert_rolled_out("agent", "app:1");
    assert_eq!(cluster.status("agent", ["collisionCount"]), [1]);
}
