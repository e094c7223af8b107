//! Which pods of a StatefulSet an update replaces, and which nothing may restart.

use rollcall_objects::PropagationPolicy;

use crate::harness::rules::{at_least_serving, one_image_at_a_time};
use crate::harness::*;

const REVISION: Kind = Kind::CONTROLLER_REVISION;

/// A server that stores this patch of the set, as one with newer features does.
fn keep(cluster: &mut Cluster, patch: Value) {
    cluster.mutate(Kind::STATEFUL_SET, move |object| json_patch::merge(object, &patch));
}

/// Stores the set's revision again under another name, with its template edited, and has the pods
/// and the status name it. The controllers then start afresh.
fn rewrite_revision(cluster: &mut Cluster, name: &str, edit: impl FnOnce(&mut Value)) {
    let mut old = cluster.list(REVISION).remove(0);
    edit(&mut old["data"]["spec"]["template"]["spec"]);
    let metadata =
        json!({"labels": {"app": "db"}, "ownerReferences": old["metadata"]["ownerReferences"]});
    cluster.at_once(|cluster| {
        cluster.delete(REVISION, old.name(), PropagationPolicy::Background);
        cluster.create(
            object(REVISION, name)
                .with(json!({"metadata": metadata, "data": old["data"], "revision": 1})),
        );
        for pod in cluster.pod_names() {
            cluster.patch(
                Kind::POD,
                &pod,
                json!({"metadata": {"labels": {"controller-revision-hash": name}}}),
            );
        }
        cluster.patch_status(
            Kind::STATEFUL_SET,
            "db",
            json!({"currentRevision": name, "updateRevision": name}),
        );
    });
    cluster.world.restart_controllers();
    cluster.forget_requests();
}

#[test]
fn a_revert_from_a_broken_image_replaces_the_broken_pod_and_no_other() {
    for set in [stateful_set("db"), stateful_set("db").parallel()] {
        let mut cluster = Cluster::running(set.replicas(3));
        cluster.set_image("db", BROKEN_IMAGE);
        cluster.forget_requests();
        cluster.set_image("db", "app:1");
        assert_eq!((cluster.moves(), cluster.serving()), ("-2 +2".to_owned(), 3));
    }
}

#[test]
fn an_ordered_set_waits_for_a_pod_that_is_down_on_the_last_good_revision() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(3));
    cluster.set_ready(false, |pod| pod.name() == "db-0");
    cluster.forget_requests();
    cluster.set_image("db", "app:2");
    assert_eq!(cluster.moves(), "");
}

#[test]
fn a_parallel_set_with_a_pod_down_takes_no_second_one_down() {
    let bare = json!({"updateStrategy": {"type": "RollingUpdate"}});
    for spec in [json!({}), bare] {
        let mut cluster = Cluster::running(stateful_set("db").replicas(3).parallel().spec(spec));
        cluster.set_ready(false, |pod| pod.name() == "db-0");
        cluster.always(at_least_serving(2));
        cluster.forget_requests();
        cluster.set_image("db", "app:2");
        assert_eq!(cluster.moves(), "-0 +0 -2 +2 -1 +1");
    }
}

#[test]
fn max_unavailable_is_spent_and_never_passed() {
    for (set, limit) in
        [(stateful_set("db"), json!(2)), (stateful_set("db").parallel(), json!("50%"))]
    {
        let mut cluster = Cluster::with_nodes(1);
        keep(
            &mut cluster,
            json!({"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": limit}}}}),
        );
        cluster.create(set.replicas(5).pod_annotation(START_SECONDS, "5"));
        cluster.run_for(60);
        cluster.always(at_least_serving(3));
        cluster.set_image("db", "app:2");
        assert_eq!(cluster.serving(), 3);
        cluster.run_for(60);
        assert_eq!(cluster.images(), ["app:2"; 5]);
    }
}

#[test]
fn recreate_ends_every_old_pod_first() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.create(stateful_set("db").replicas(3).pod_annotation(STOP_SECONDS, "3"));
    cluster.always(one_image_at_a_time);
    keep(
        &mut cluster,
        json!({"spec": {"updateStrategy": {"type": "Recreate", "rollingUpdate": null}}}),
    );
    cluster.set_image("db", "app:2");
    cluster.run_for(10);
    assert_eq!(cluster.images(), ["app:2"; 3]);
}

#[test]
fn under_on_delete_the_current_revision_moves_with_the_last_pod() {
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).spec(on_delete));
    cluster.set_image("db", "app:2");
    for (pod, has_moved) in [("db-0", false), ("db-1", true)] {
        cluster.delete(Kind::POD, pod, PropagationPolicy::Background);
        let status = &cluster.workload("db")["status"];
        assert_eq!(status["currentRevision"] == status["updateRevision"], has_moved);
    }
    assert_eq!(cluster.status("db", ["currentReplicas"]), [2]);
}

#[test]
fn one_pods_back_off_keeps_no_other_waiting() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).parallel());
    cluster.world.set_hook(Some(Box::new(|_, object| {
        if object.name() == "db-0" {
            object["metadata"]["annotations"][FAIL] = json!("true");
        }
        Ok(())
    })));
    cluster.delete(Kind::POD, "db-0", PropagationPolicy::Background);
    cluster.run_for(40);
    cluster.forget_requests();
    cluster.delete(Kind::POD, "db-1", PropagationPolicy::Background);
    assert_eq!(cluster.moves(), "+1");
}

#[test]
fn a_revision_that_is_lost_or_in_an_older_form_restarts_no_pod_and_an_edit_still_does() {
    let lacking = |field: &'static str| {
        move |spec: &mut Value| drop(spec.as_object_mut().unwrap().remove(field))
    };
    // No server is known to default the last, but the status says that nobody has edited the set.
    for (field, is_lost) in [("", true), ("dnsPolicy", false), ("hostname", false)] {
        let set = stateful_set("db").replicas(2).pod_spec(json!({"hostname": "db"}));
        let mut cluster = Cluster::running(set);
        rewrite_revision(&mut cluster, "db-older", lacking(field));
        if is_lost {
            cluster.delete(REVISION, "db-older", PropagationPolicy::Background);
        } else if field == "hostname" {
            cluster.settle();
        }
        cluster.scale("db", 3);
        assert_eq!(cluster.moves(), "+2", "{field}");
        assert_eq!(cluster.workload("db")["status"]["updateRevision"], "db-older");
        cluster.edit("db", json!({"template": {"spec": {"hostNetwork": true}}}));
        assert_eq!(cluster.moves(), "-2 +2 -1 +1 -0 +0", "{field}");
    }
}

#[test]
fn a_set_that_is_restored_without_status_or_revisions_knows_stocks_pods() {
    // kube-controller-manager 1.34.3 gave this name to the revision of this very set.
    const STOCKS: &str = "db-79c6b94f94";
    let mut cluster = Cluster::running(stateful_set("db").replicas(2));
    rewrite_revision(&mut cluster, STOCKS, |_| {});
    cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Orphan);
    cluster.delete(REVISION, STOCKS, PropagationPolicy::Background);
    cluster.create(stateful_set("db").replicas(2));
    assert_eq!(
        (cluster.moves(), cluster.names(REVISION)),
        (String::new(), vec![STOCKS.to_owned()])
    );
}

#[test]
fn a_revision_is_not_pruned_while_pods_that_are_yet_to_be_adopted_have_it() {
    let set = stateful_set("db")
        .spec(json!({"revisionHistoryLimit": 0, "updateStrategy": {"type": "OnDelete"}}));
    let mut cluster = Cluster::running(set.clone());
    cluster.world.set_stalled(Kind::POD, true);
    cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Orphan);
    cluster.create(set.image("app:2"));
    assert_eq!(cluster.names(REVISION).len(), 2);
}

#[test]
fn a_long_name_and_a_negative_history_limit_are_no_obstacle() {
    let name = "d".repeat(57);
    let mut cluster =
        Cluster::running(stateful_set(&name).spec(json!({"revisionHistoryLimit": -1})));
    for image in ["app:2", "app:3"] {
        cluster.set_image(&name, image);
    }
    assert_eq!((cluster.images(), cluster.names(REVISION).len()), (vec!["app:3".to_owned()], 3));
}

#[test]
fn a_set_that_never_got_past_its_first_pod_can_be_mended() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).image(BROKEN_IMAGE));
    cluster.set_image("db", "app:1");
    assert_eq!(cluster.moves(), "+0 -0 +0 +1");
}
