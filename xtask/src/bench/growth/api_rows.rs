//! The rows of the API server: admission, custom resources, lists and watches.

use rollcall_fixtures::{Manifest, containers, definition, object, pod};
use serde_json::{Value, json};

use super::{Row, up};
use crate::api::{Fields, Kind};
use crate::bench::manifests::{many, pipeline, pipeline_definition, small};
use crate::bench::script::{Call, Script, Step, collection};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

pub(super) const ROWS: &[Row] = &[
    up("limit-ranges", "N namespaces each have a LimitRange and a pod", 60, |n| {
        let limits = json!({"limits": [{"type": "Container", "default": {"cpu": "100m"}}]});
        let ranges =
            many(n, |name| object("v1", "LimitRange", name).spec(limits.clone()).namespace(name));
        let is_limited =
            |pod: &Value| pod.text("/spec/containers/0/resources/limits/cpu") == "100m";
        let script =
            Script::with_room_for(n).create(&many(n, |name| object("v1", "Namespace", name)));
        let script = script.create(&ranges).deploy(&many(n, |name| small(name, 1).namespace(name)));
        script.until(Kind::Pod.everywhere(), n, is_limited)
    }),
    up("policy", "N pods pass an admission policy in CEL", 300, |n| {
        let script = Script::with_room_for(n).create(&policy("images")).measure();
        refuse_latest(script.deploy(&[small("web", n)]))
    }),
    up("policies", "N admission policies are made, and judge 10 pods", 50, |n| {
        let all: Vec<_> = (0..n).flat_map(|index| policy(&format!("images-{index}"))).collect();
        refuse_latest(Script::on_nodes(3).create(&all).deploy(&[small("web", 10)]))
    }),
    up("definitions", "N definitions of distinct names, each made and deleted", 20, |n| {
        (0..n).fold(Script::on_nodes(3), |script, index| {
            let one = [numbered_definition(index)];
            let path = collection(&one[0]);
            script.create(&one).delete(&one, "Background").until(path, 0, |_| true)
        })
    }),
    up("definitions-together", "N definitions are made, and then all deleted", 20, |n| {
        let all: Vec<_> = (0..n).map(numbered_definition).collect();
        let script = Script::on_nodes(3).create(&all).delete(&all, "Background");
        script.until(collection(&all[0]), 0, |_| true)
    }),
    up("custom-resources", "N custom resources with CEL rules are made and deleted", 100, |n| {
        let all = many(n, pipeline);
        Script::on_nodes(3).create(&[pipeline_definition()]).create(&all).delete(&all, "Background")
    }),
    up("paged-list", "N pods are listed in pages of 10", 600, |n| {
        let page = Step::Page { path: Kind::Pod.everywhere(), limit: 10, total: n };
        Script::with_room_for(n).deploy(&[small("web", n)]).measure().then(page)
    }),
    up("watchers", "N clients each watch one of N new ConfigMaps", 50, |n| {
        let all = many(n, |name| object("v1", "ConfigMap", name));
        let watch = |one: &Manifest| {
            format!(
                "{}?fieldSelector=metadata.name%3D{}",
                collection(one),
                one.text("/metadata/name")
            )
        };
        let (watches, calls) = all.iter().map(|one| (watch(one), Call::create(one))).unzip();
        Script::on_nodes(3).then(Step::Notify { watches, calls })
    }),
];

fn numbered_definition(number: usize) -> Manifest {
    definition(&format!("Kind{number}"), &format!("kind{number}s"), json!({}))
}

/// A policy against the tag `latest`, and its binding.
fn policy(name: &str) -> [Manifest; 2] {
    let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let expression = "object.spec.containers.all(c, !c.image.endsWith(':latest'))";
    let validations = json!([{"expression": expression, "message": "pin the image"}]);
    [
        object(ADMISSION, "ValidatingAdmissionPolicy", name).spec(
            json!({"matchConstraints": {"resourceRules": [pods]}, "validations": validations}),
        ),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", name)
            .spec(json!({"policyName": name, "validationActions": ["Deny"]})),
    ]
}

/// Shows that the policies were in force.
fn refuse_latest(script: Script) -> Script {
    let unpinned = pod("unpinned", "other").spec(containers("app:latest"));
    script.then(Step::Refuse(Call::create(&unpinned), "pin the image"))
}
