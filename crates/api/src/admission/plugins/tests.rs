//! The plugins that are off by default, which recorded replies do not reach. The messages are those
//! of kube-apiserver 1.34.3.

use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use crate::authz::Mode;
use crate::{
    AdmissionPlugins, Api, ApiConfig, Patch, RequestContext, Subresource, UserInfo, WriteOptions,
};

/// An API with the namespace `lab`, and one more plugin.
fn api_with(plugin: &str) -> Api {
    let plugins = AdmissionPlugins::from_flags(&[plugin], &["DefaultTolerationSeconds"]).unwrap();
    let mut api =
        Api::new(0, ApiConfig { plugins, authorization: vec![Mode::Rbac], ..ApiConfig::default() });
    create(&mut api, Kind::NAMESPACE, json!({"metadata": {"name": "lab"}}), None).unwrap();
    api
}

fn context_of(username: &str, group: &str) -> RequestContext {
    RequestContext::new(
        UserInfo { username: username.into(), groups: vec![group.into()], ..UserInfo::default() }
            .into(),
    )
}

fn create(
    api: &mut Api,
    kind: Kind,
    object: Value,
    context: Option<&RequestContext>,
) -> Result<Value, String> {
    let options = WriteOptions { context, ..WriteOptions::default() };
    let created = api.create(kind, "lab", object, options, Time::default());
    created.map(|created| created.json.parse().unwrap()).map_err(|error| error.message)
}

fn pod(more: &Value) -> Value {
    let mut pod =
        json!({"metadata": {"name": "p"}, "spec": {"containers": [{"name": "a", "image": "a"}]}});
    json_patch::merge(&mut pod["spec"], more);
    pod
}

#[test]
fn an_owner_reference_takes_the_right_to_finalize_the_owner_or_to_delete_the_object() {
    let (mut api, jane) =
        (api_with("OwnerReferencesPermissionEnforcement"), context_of("jane", "users"));
    let owned = |name: &str, kind: &str, blocks: bool| {
        let owner = json!({"apiVersion": "v1", "kind": kind, "name": "o", "uid": "1", "blockOwnerDeletion": blocks});
        json!({"metadata": {"name": name, "ownerReferences": [owner]}})
    };
    let add = |api: &mut Api, object| create(api, Kind::CONFIG_MAP, object, Some(&jane));
    add(&mut api, owned("a", "Secret", false)).unwrap();
    let error = add(&mut api, owned("b", "Secret", true)).unwrap_err();
    assert!(
        error.ends_with("refers to a resource you can't set finalizers on: , <nil>"),
        "{error}"
    );
    let error = add(&mut api, owned("b", "Absent", true)).unwrap_err();
    assert!(
        error.ends_with(r#"Kind Absent: no matches for kind "Absent" in version "v1""#),
        "{error}"
    );

    let rule = json!({"apiGroups": [""], "resources": ["secrets/finalizers"], "verbs": ["update"]});
    create(&mut api, Kind::ROLE, json!({"metadata": {"name": "r"}, "rules": [rule]}), None)
        .unwrap();
    let binding = json!({"metadata": {"name": "r"}, "roleRef": {"kind": "Role", "name": "r"}, "subjects": [{"kind": "User", "name": "jane"}]});
    create(&mut api, Kind::ROLE_BINDING, binding, None).unwrap();
    add(&mut api, owned("b", "Secret", true)).unwrap();

    let orphan = Patch::Merge(json!({"metadata": {"ownerReferences": null}}));
    let options = WriteOptions { context: Some(&jane), ..WriteOptions::default() };
    let patched = api.patch(
        Kind::CONFIG_MAP,
        &Key::new("lab", "a"),
        Subresource::None,
        &orphan,
        options,
        Time::default(),
    );
    assert!(
        patched
            .unwrap_err()
            .message
            .ends_with("an ownerRef on a resource you can't delete: , <nil>")
    );
}

#[test]
fn a_pod_that_requests_a_gpu_tolerates_its_taint() {
    let container = json!({"name": "a", "image": "a", "resources": {"limits": {"example.com/gpu": "1", "cpu": "1"}}});
    let created = create(
        &mut api_with("ExtendedResourceToleration"),
        Kind::POD,
        pod(&json!({"containers": [container]})),
        None,
    );
    let toleration =
        json!({"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"});
    assert_eq!(created.unwrap()["spec"]["tolerations"], json!([toleration]));
}

#[test]
fn small_plugins_refuse_only_when_they_are_on() {
    let term = json!({"topologyKey": "zone", "labelSelector": {}});
    let apart = pod(
        &json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}),
    );
    let service = json!({"metadata": {"name": "s"}, "spec": {"ports": [{"port": 1}], "externalIPs": ["192.0.2.1"]}});
    let kubelet = context_of("system:node:a", "system:nodes");
    for (plugin, kind, object, ending) in [
        (
            "LimitPodHardAntiAffinityTopology",
            Kind::POD,
            apart,
            "but only key kubernetes.io/hostname is allowed",
        ),
        (
            "DenyServiceExternalIPs",
            Kind::SERVICE,
            service,
            "Use of external IPs is denied by admission control",
        ),
        (
            "NodeRestriction",
            Kind::POD,
            pod(&json!({})),
            "does not support writes by nodes under NodeRestriction",
        ),
    ] {
        create(&mut api_with("AlwaysAdmit"), kind, object.clone(), Some(&kubelet)).unwrap();
        let error = create(&mut api_with(plugin), kind, object, Some(&kubelet)).unwrap_err();
        assert!(error.ends_with(ending), "{error}");
    }
}
