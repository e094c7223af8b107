//! A StatefulSet's claims go as its retention policy says, and never otherwise.

use rollcall_objects::PropagationPolicy;

use crate::harness::*;

const CLAIM: Kind = Kind::PERSISTENT_VOLUME_CLAIM;

#[test]
fn claims_and_their_volumes_go_only_as_the_retention_policy_says() {
    for (scaled, deleted, expected) in [
        ("Retain", "Retain", [2, 2]),
        ("Retain", "Delete", [2, 0]),
        ("Delete", "Retain", [1, 1]),
        ("Delete", "Delete", [1, 0]),
    ] {
        let mut cluster = Cluster::running(stateful_set("db").replicas(2).claims(scaled, deleted));
        let uid = |cluster: &Cluster| {
            cluster.get(Kind::PERSISTENT_VOLUME_CLAIM, "data-db-0")["metadata"]["uid"].take()
        };
        let before = uid(&cluster);
        cluster.set_image("db", "app:2");
        cluster.scale("db", 1);
        assert_eq!(
            (uid(&cluster), cluster.names(Kind::PERSISTENT_VOLUME_CLAIM).len()),
            (before, expected[0])
        );
        cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Background);
        assert_eq!(
            [Kind::PERSISTENT_VOLUME_CLAIM, Kind::PERSISTENT_VOLUME]
                .map(|it| cluster.names(it).len()),
            [expected[1]; 2]
        );
    }
}

#[test]
fn a_protected_claim_outlives_its_pod_and_a_protected_volume_its_claim() {
    let mut cluster = Cluster::running(stateful_set("db").claims("Retain", "Retain"));
    let stored = [(Kind::PERSISTENT_VOLUME, "pv"), (Kind::PERSISTENT_VOLUME_CLAIM, "pvc")];
    for (kind, short) in stored {
        let (name, finalizer) =
            (&cluster.names(kind)[0], format!("kubernetes.io/{short}-protection"));
        cluster.patch(kind, name, json!({"metadata": {"finalizers": [finalizer]}}));
        cluster.delete(kind, name, PropagationPolicy::Background);
    }
    let left = |cluster: &Cluster| stored.map(|(kind, _)| cluster.names(kind).len());
    assert_eq!(left(&cluster), [1, 1]);
    cluster.scale("db", 0);
    assert_eq!(left(&cluster), [0, 0]);
}

#[test]
fn an_orphaned_set_keeps_its_claims_while_its_watch_is_late() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(3).claims("Retain", "Delete"));
    let before = cluster.uids(CLAIM);
    cluster.world.set_stalled(Kind::STATEFUL_SET, true);
    cluster.at_once(|cluster| {
        cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Orphan);
        for name in cluster.names(CLAIM) {
            cluster.patch(CLAIM, &name, json!({"metadata": {"ownerReferences": null}}));
        }
    });
    cluster.run_for(30);
    assert_eq!(cluster.uids(CLAIM), before);
    assert!(cluster.list(CLAIM).iter().all(|it| it.owner().is_none() && !it.is_terminating()));
}

#[test]
fn a_shrinking_that_was_taken_back_costs_no_claim_while_the_watch_is_late() {
    // The watch stalls before the claim has the pod as its owner, or just after.
    for verb in ["patch", "delete"] {
        let mut cluster =
            Cluster::running(stateful_set("db").replicas(2).claims("Delete", "Retain"));
        let before = cluster.uids(CLAIM);
        cluster.refuse(403, move |it| it.action.verb() == verb);
        cluster.scale("db", 1);
        cluster.world.set_stalled(Kind::STATEFUL_SET, true);
        cluster.at_once(|cluster| cluster.scale("db", 2));
        cluster.refuse(403, |it| it.action.subresource().is_some());
        cluster.run_for(400);
        assert_eq!(cluster.uids(CLAIM), before, "{verb}");
    }
}

#[test]
fn a_claim_that_cannot_be_changed_keeps_no_pod_from_being_replaced() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).claims("Retain", "Retain"));
    cluster.refuse(403, |it| it.kind == CLAIM && it.action.verb() == "patch");
    cluster.edit("db", json!({"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}));
    cluster.forget_requests();
    cluster.delete(Kind::POD, "db-1", PropagationPolicy::Background);
    cluster.set_image("db", "app:2");
    assert_eq!(cluster.moves(), "+1 -1 +1 -0 +0");
}

#[test]
fn a_pod_is_not_replaced_while_its_claim_would_go_with_it() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).claims("Delete", "Retain"));
    let before = cluster.uids(CLAIM);
    cluster.refuse(403, |it| it.action.verb() == "delete");
    cluster.scale("db", 1);
    cluster.refuse(403, |it| it.kind == CLAIM && it.action.verb() == "patch");
    cluster.scale("db", 2);
    cluster.set_image("db", "app:2");
    cluster.run_for(60);
    cluster.world.set_faults(|_| None);
    cluster.run_for(60);
    assert_eq!((cluster.uids(CLAIM), cluster.images()), (before, vec!["app:2".to_owned(); 2]));
}

#[test]
fn a_claim_has_the_owners_of_its_template() {
    let mut cluster = Cluster::running(object(Kind::CONFIG_MAP, "keeper"));
    let uid = cluster.get(Kind::CONFIG_MAP, "keeper")["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "keeper", "uid": uid});
    let mut set = stateful_set("db").claims("Retain", "Delete");
    set.json["spec"]["volumeClaimTemplates"][0]["metadata"]["ownerReferences"] = json!([owner]);
    cluster.create(set);
    let claim = cluster.get(CLAIM, "data-db-0");
    assert_eq!((&claim["metadata"]["ownerReferences"][0], claim.owner()), (&owner, Some("db")));
}

#[test]
fn a_surplus_pod_stays_until_its_claim_is_freed_from_the_set() {
    let mut cluster = Cluster::running(stateful_set("db").replicas(2).claims("Retain", "Delete"));
    cluster.refuse(403, |it| it.kind == CLAIM);
    let policy = json!({"whenDeleted": "Retain"});
    cluster.edit("db", json!({"replicas": 1, "persistentVolumeClaimRetentionPolicy": policy}));
    cluster.world.set_faults(|_| None);
    cluster.run_for(20);
    cluster.delete(Kind::STATEFUL_SET, "db", PropagationPolicy::Background);
    assert_eq!(cluster.names(CLAIM).len(), 2);
}
