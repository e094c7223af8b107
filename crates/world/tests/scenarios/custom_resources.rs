//! Custom resources among the sandbox's controllers. `cargo xtask compare` holds their API to the real one.

use rollcall_api::WriteOptions;
use rollcall_objects::PropagationPolicy;
use serde_json::json;

use crate::harness::*;

const DEFINITION: &str = "widgets.example.com";

fn with_widgets() -> (Cluster, Kind) {
    let definition = definition("Widget", "widgets", json!({}));
    (Cluster::running(definition), Kind::new("example.com/v1", "Widget", "widgets", true))
}

/// The widget `one` owns a Deployment.
fn with_a_dependent() -> (Cluster, Kind) {
    let (mut cluster, kind) = with_widgets();
    cluster.create(object(kind, "one"));
    let uid = cluster.get(kind, "one")["metadata"]["uid"].take();
    let owner =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": "one", "uid": uid});
    cluster.create(deployment("web").metadata(json!({"ownerReferences": [owner]})));
    (cluster, kind)
}

#[test]
fn a_custom_owner_takes_its_dependents_with_it() {
    let (mut cluster, kind) = with_a_dependent();
    assert_eq!(cluster.pods().len(), 1);
    cluster.delete(kind, "one", PropagationPolicy::Foreground);
    assert_eq!((cluster.pods().len(), cluster.list(kind).len()), (0, 0));
}

#[test]
fn a_definition_takes_its_objects_with_it_and_waits_for_their_finalizers() {
    let (mut cluster, kind) = with_widgets();
    cluster.create(object(kind, "free"));
    cluster.create(object(kind, "held").metadata(json!({"finalizers": ["example.com/hold"]})));
    cluster.delete(Kind::CUSTOM_RESOURCE_DEFINITION, DEFINITION, PropagationPolicy::Background);
    assert_eq!(
        (cluster.names(kind), cluster.names(Kind::CUSTOM_RESOURCE_DEFINITION).len()),
        (vec!["held".to_owned()], 1)
    );
    cluster.patch(kind, "held", json!({"metadata": {"finalizers": null}}));
    assert_eq!(
        (cluster.names(kind).len(), cluster.names(Kind::CUSTOM_RESOURCE_DEFINITION).len()),
        (0, 0)
    );
}

#[test]
fn what_a_custom_object_owned_goes_with_its_definition() {
    let (mut cluster, _) = with_a_dependent();
    cluster.at_once(|cluster| {
        let mut other = cluster.get(Kind::CUSTOM_RESOURCE_DEFINITION, DEFINITION)["spec"].take();
        other["group"] = json!("example.org");
        cluster.delete(Kind::CUSTOM_RESOURCE_DEFINITION, DEFINITION, PropagationPolicy::Background);
        cluster.create(object(Kind::CUSTOM_RESOURCE_DEFINITION, "widgets.example.org").spec(other));
    });
    cluster.settle();
    assert_eq!((cluster.pods().len(), cluster.list(Kind::DEPLOYMENT).len()), (0, 0));
}

#[test]
fn no_definition_takes_a_built_in_name_or_fills_memory_with_defaults() {
    let (mut cluster, kind) = with_widgets();
    let mut spec = cluster.get(Kind::CUSTOM_RESOURCE_DEFINITION, DEFINITION)["spec"].take();
    let nest = |inner| json!({"type": "object", "properties": {"a": {"type": "array", "default": vec![json!({}); 10], "items": inner}}});
    spec["versions"][0]["schema"]["openAPIV3Schema"] =
        (0..12).fold(json!({"type": "object"}), |inner, _| nest(inner));
    cluster.patch(Kind::CUSTOM_RESOURCE_DEFINITION, DEFINITION, json!({"spec": spec}));
    let mut refusal = |kind, object| {
        cluster
            .world
            .act(|api, now| api.create(kind, "default", object, WriteOptions::default(), now))
            .err()
            .map(|it| it.code)
    };
    assert_eq!(refusal(kind, object(kind, "one").json), Some(Some(413)));

    (spec["group"], spec["names"]["plural"]) = (json!("networking.k8s.io"), json!("ingresses"));
    let usurper = object(Kind::CUSTOM_RESOURCE_DEFINITION, "ingresses.networking.k8s.io")
        .annotation("api-approved.kubernetes.io", "unapproved");
    assert_eq!(refusal(Kind::CUSTOM_RESOURCE_DEFINITION, usurper.spec(spec).json), Some(Some(422)));
}
