//! Pods that set `spec.resources`.

#![cfg(test)]

use rollcall_api::{Api, ApiConfig, Patch, Subresource, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

/// An API with one namespace, and one object in it.
fn api_with(kind: Kind, object: Value) -> Api {
    let mut api = Api::new(0, ApiConfig::default());
    api.restore(
        Kind::NAMESPACE,
        "",
        json!({"metadata": {"name": "shop"}}),
        WriteOptions::default(),
    )
    .unwrap();
    api.restore(kind, "shop", object, WriteOptions::default()).unwrap();
    api
}

fn create_pod(api: &mut Api, own: Value, of_container: Value) -> Result<Value, StatusError> {
    let container = json!({"name": "main", "image": "web:1", "resources": of_container});
    let spec = json!({"resources": own, "containers": [container]});
    let pod = json!({"metadata": {"name": "web"}, "spec": spec});
    let created = api.create(Kind::POD, "shop", pod, WriteOptions::default(), Time::default())?;
    Ok(created.json.parse().unwrap())
}

#[test]
fn a_quota_asks_nothing_of_the_containers_of_a_pod_with_its_own_resources() {
    let hard = json!({"limits.cpu": "4"});
    let status = json!({"hard": hard, "used": {"limits.cpu": "0"}});
    let quota = json!({"metadata": {"name": "cpu"}, "spec": {"hard": hard}, "status": status});
    let mut api = api_with(Kind::RESOURCE_QUOTA, quota);

    let error = create_pod(&mut api, json!({}), json!({})).unwrap_err();
    assert!(error.message.ends_with("must specify limits.cpu for: main"), "{error}");
    create_pod(&mut api, json!({"limits": {"cpu": "1"}}), json!({})).unwrap();
}

#[test]
fn requests_default_to_those_of_the_containers_and_then_to_the_limits() {
    let limits = json!([{"type": "Container", "defaultRequest": {"cpu": "100m"}}]);
    let range = json!({"metadata": {"name": "cpu"}, "spec": {"limits": limits}});
    for (of_container, memory) in
        [(json!({}), "1Gi"), (json!({"limits": {"memory": "64Mi"}}), "64Mi")]
    {
        let mut api = api_with(Kind::LIMIT_RANGE, range.clone());
        let pod = create_pod(&mut api, json!({"limits": {"memory": "1Gi"}}), of_container).unwrap();
        assert_eq!(pod["spec"]["resources"]["requests"], json!({"cpu": "100m", "memory": memory}));

        let label = Patch::Merge(json!({"metadata": {"labels": {"app": "web"}}}));
        api.patch(
            Kind::POD,
            &Key::new("shop", "web"),
            Subresource::None,
            &label,
            WriteOptions::default(),
            Time::default(),
        )
        .unwrap();
    }
}
