//! A Deployment's ReplicaSets as its history: revisions, annotations and rollback.

use crate::harness::*;

const REVISION: &str = "deployment.kubernetes.io/revision";
const CAUSE: &str = "kubernetes.io/change-cause";
const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

fn history(cluster: &Cluster) -> Vec<String> {
    cluster.sets().iter().map(|(revision, set)| format!("{revision} {}", set.image())).collect()
}

#[test]
fn the_set_gets_the_annotations_and_a_hash() {
    let web = deployment("web").replicas(4).annotation("team", "blue");
    let cluster =
        Cluster::running(web.annotation("kubectl.kubernetes.io/last-applied-configuration", "{}"));

    let [(_, set)] = &*cluster.sets() else { panic!("there should be one set") };
    let annotations = json!({
        "team": "blue",
        REVISION: "1",
        "deployment.kubernetes.io/desired-replicas": "4",
        "deployment.kubernetes.io/max-replicas": "5",
    });
    assert_eq!(set["metadata"]["annotations"], annotations);
    let labels = json!({"app": "web", "pod-template-hash": set.name().strip_prefix("web-")});
    assert_eq!(set["metadata"]["labels"], labels);
    assert_eq!(set["spec"]["selector"]["matchLabels"], labels);
    assert_eq!(cluster.pods()[0]["metadata"]["labels"], labels);
    assert_eq!(cluster.workload("web").annotation(REVISION), Some("1"));
    let scaled = format!("Scaled up replica set {} from 0 to 4", set.name());
    assert_eq!(cluster.events("ScalingReplicaSet"), [scaled]);
}

#[test]
fn revisions_go_on_from_an_adopted_set_in_64_bits() {
    let legacy = replica_set("legacy").selecting("web").annotation(REVISION, "3546343826724305832");
    let mut cluster = Cluster::running(legacy);
    cluster.create(deployment("web").image("app:2"));
    cluster.assert_rolled_out("web", "app:2");
    assert_eq!(history(&cluster), ["3546343826724305832 app:1", "3546343826724305833 app:2"]);
    assert_eq!(cluster.workload("web").annotation(REVISION), Some("3546343826724305833"));
}

#[test]
fn a_history_limit_of_zero_removes_an_adopted_set() {
    let mut cluster = Cluster::running(replica_set("legacy").selecting("web"));
    cluster.forget_requests();
    cluster.create(deployment("web").image("app:2").spec(json!({"revisionHistoryLimit": 0})));
    assert_eq!(history(&cluster), ["1 app:2"]);
    assert_eq!(cluster.churn(), (1, 1));
}

#[test]
fn only_the_latest_old_sets_are_kept() {
    let mut cluster = Cluster::running(deployment("web").spec(json!({"revisionHistoryLimit": 2})));
    (2..=5).for_each(|tag| cluster.set_image("web", &format!("app:{tag}")));
    assert_eq!(history(&cluster), ["3 app:3", "4 app:4", "5 app:5"]);
}

#[test]
fn going_back_to_a_template_reuses_its_set() {
    let mut cluster = Cluster::running(deployment("web"));
    for image in ["app:2", "app:1", "app:2", "app:1"] {
        cluster.set_image("web", image);
        cluster.assert_rolled_out("web", image);
    }
    assert_eq!(history(&cluster), ["4 app:2", "5 app:1"]);
    let (_, current) = &cluster.sets()[1];
    assert_eq!(current.annotation("deployment.kubernetes.io/revision-history"), Some("1,3"));
}

#[test]
fn the_deprecated_annotation_restores_a_template_and_its_annotations() {
    let mut cluster = Cluster::running(deployment("web").annotation(CAUSE, "first"));
    let second =
        deployment("web").image("app:2").pod_annotation("new", "yes").annotation(CAUSE, "second");
    cluster.update(second);
    cluster.set_image("web", "app:3");

    cluster.annotate(Kind::DEPLOYMENT, "web", ROLLBACK_TO, "0");
    cluster.assert_rolled_out("web", "app:2");
    cluster.annotate(Kind::DEPLOYMENT, "web", ROLLBACK_TO, "1");
    cluster.assert_rolled_out("web", "app:1");
    assert_eq!(history(&cluster), ["3 app:3", "4 app:2", "5 app:1"]);
    let annotations = json!({CAUSE: "first", REVISION: "5"});
    assert_eq!(cluster.workload("web")["metadata"]["annotations"], annotations);
    assert_eq!(cluster.events("DeploymentRollback").len(), 2);
}

#[test]
fn a_rollback_to_nowhere_is_an_event() {
    for (target, reason) in [
        ("0", "DeploymentRollbackRevisionNotFound"),
        ("7", "DeploymentRollbackRevisionNotFound"),
        ("1", "DeploymentRollbackTemplateUnchanged"),
    ] {
        let mut cluster = Cluster::running(deployment("web"));
        cluster.annotate(Kind::DEPLOYMENT, "web", ROLLBACK_TO, target);
        assert_eq!(cluster.events(reason).len(), 1, "revision {target}");
        assert_eq!(cluster.workload("web").annotation(ROLLBACK_TO), None);
        assert_eq!(cluster.churn(), (1, 0));
    }
}

#[test]
fn a_name_that_another_owner_holds_is_a_collision() {
    let taken = Cluster::running(deployment("web")).sets().remove(0).1;
    let mut cluster = Cluster::running(replica_set(taken.name()).selecting("other").replicas(0));
    cluster.create(deployment("web"));
    cluster.assert_rolled_out("web", "app:1");
    assert_eq!(cluster.status("web", ["collisionCount"]), [1]);
    assert_eq!(cluster.get(Kind::REPLICA_SET, taken.name()).owner(), None);
}

#[test]
fn a_set_with_any_other_hash_is_current_if_its_template_means_the_same() {
    let labels = json!({"pod-template-hash": "5d59d67564"});
    let by_stock = replica_set("web-5d59d67564").selecting("web").replicas(2).spec(json!({
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}},
    }));
    let mut cluster = Cluster::running(by_stock.annotation(REVISION, "4"));
    cluster.forget_requests();
    cluster.create(deployment("web").replicas(2));
    assert_eq!((history(&cluster), cluster.churn()), (vec!["4 app:1".to_owned()], (0, 0)));
}

#[test]
fn a_copy_of_the_current_set_is_emptied_and_then_removed() {
    let mut cluster = Cluster::running(deployment("web").replicas(2));
    cluster.run_for(1);
    let (pods, hash) = (cluster.pod_names(), json!({"pod-template-hash": "other"}));
    let copy =
        json!({"selector": {"matchLabels": hash}, "template": {"metadata": {"labels": hash}}});
    cluster.create(replica_set("copy").selecting("web").spec(copy));
    assert_eq!((cluster.replicas_by_revision(), cluster.pod_names()), (vec![2], pods));
}

#[test]
fn a_set_that_is_edited_by_hand_gives_way_to_the_deployments_template() {
    let other_image = containers("app:hacked");
    // `managedFields` show an edit to a later process too, but not one that only removes a field.
    for (spec, restarts) in [(other_image, true), (json!({"hostname": null}), false)] {
        let mut cluster = Cluster::with_nodes(1);
        cluster.track_writers();
        cluster.create(deployment("web").pod_spec(json!({"hostname": "web"})));
        let (name, patch) = (
            cluster.names(Kind::REPLICA_SET).remove(0),
            json!({"spec": {"template": {"spec": spec}}}),
        );
        cluster
            .at_once(|cluster| cluster.patch_as("kubectl-edit", Kind::REPLICA_SET, &name, patch));
        if restarts {
            cluster.world.restart_controllers();
        }
        cluster.settle();
        cluster.assert_rolled_out("web", "app:1");
        assert_eq!(cluster.replicas_by_revision(), [0, 1]);
    }
}

#[test]
fn a_webhook_that_alters_a_set_anew_with_each_write_gets_one_set() {
    let (mut cluster, mut writes) = (Cluster::with_nodes(1), 0..);
    cluster.mutate(Kind::REPLICA_SET, move |object| {
        object["spec"]["template"]["metadata"]["annotations"]["at"] =
            json!(format!("{:?}", writes.next()))
    });
    cluster.create(deployment("web"));
    cluster.scale("web", 3);
    assert_eq!(cluster.replicas_by_revision(), [3]);
}
