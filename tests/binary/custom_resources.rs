//! What a recorded script cannot show of custom resources: watches, OpenAPI, and the sandbox's limits.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::sandbox::*;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const WIDGETS: &str = "/apis/test.example/v1/widgets";

fn version(name: &str, spec: &Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": spec}});
    json!({"name": name, "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}})
}

fn definition(version: &Value) -> Value {
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec =
        json!({"group": "test.example", "scope": "Cluster", "names": names, "versions": [version]});
    json!({"metadata": {"name": "widgets.test.example"}, "spec": spec})
}

fn widget(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "test.example/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec})
}

fn colored() -> Value {
    json!({"type": "object", "properties": {"color": {"type": "string", "nullable": true}}})
}

async fn sandbox_with(version: &Value) -> Sandbox {
    let sandbox = Sandbox::start(&["--controllers=", "--nodes=0"]).await;
    sandbox.send("POST", DEFINITIONS, &definition(version)).await;
    sandbox
}

async fn post(sandbox: &Sandbox, path: &str, body: &Value) -> (u16, String) {
    sandbox.exchange("POST", path, "application/json", body.to_string()).await
}

#[tokio::test]
async fn a_watch_follows_a_selectable_field_and_ends_with_its_definition() {
    let mut selectable = version("v1", &colored());
    selectable["selectableFields"] = json!([{"jsonPath": ".spec.color"}]);
    let sandbox = sandbox_with(&selectable).await;
    let watch = sandbox.watch(&format!("{WIDGETS}?fieldSelector=spec.color=red")).await;
    let paint = async |name: &str, color: &str| {
        let (path, patch) = (format!("{WIDGETS}/{name}"), json!({"spec": {"color": color}}));
        sandbox.exchange("PATCH", &path, "application/merge-patch+json", patch.to_string()).await
    };

    sandbox.send("POST", WIDGETS, &widget("a", json!({"color": "red"}))).await;
    sandbox.send("POST", WIDGETS, &widget("b", json!({"color": "blue"}))).await;
    paint("a", "blue").await;
    let ours = format!("{DEFINITIONS}/widgets.test.example");
    sandbox.patch(&ours, json!({"metadata": {"labels": {"ends": "nothing"}}})).await;
    paint("b", "red").await;
    sandbox.send("DELETE", &ours, &json!({})).await;

    let brief =
        |event: Value| format!("{} {}", event["type"].as_str().unwrap(), name(&event["object"]));
    let events =
        tokio::time::timeout(Duration::from_secs(60), watch.map(brief).collect::<Vec<_>>());
    assert_eq!(events.await.unwrap(), ["ADDED a", "DELETED a", "ADDED b", "DELETED b"]);
}

#[tokio::test]
async fn a_definition_can_be_deleted_after_its_first_version_has_gone() {
    let sandbox = sandbox_with(&version("v1", &colored())).await;
    sandbox.send("POST", WIDGETS, &widget("a", json!({}))).await;
    let (ours, second) = (format!("{DEFINITIONS}/widgets.test.example"), version("v2", &colored()));
    let mut first = version("v1", &colored());
    first["storage"] = false.into();
    sandbox.patch(&ours, json!({"spec": {"versions": [first, second]}})).await;
    sandbox.patch(&format!("{ours}/status"), json!({"status": {"storedVersions": ["v2"]}})).await;
    sandbox.patch(&ours, json!({"spec": {"versions": [second]}})).await;

    sandbox.send("DELETE", &ours, &json!({})).await;
    assert_eq!(sandbox.code("GET", &ours).await, 404);
}

#[tokio::test]
async fn a_definition_whose_plural_is_taken_can_be_deleted() {
    let sandbox = sandbox_with(&version("v1", &colored())).await;
    let mut rival = definition(&version("v1", &colored()));
    rival["metadata"]["name"] = "widget.test.example".into();
    rival["spec"]["names"] = json!({"kind": "Gadget", "plural": "widget"});
    let created = sandbox.send("POST", DEFINITIONS, &rival).await;
    assert_eq!(condition(&created, "NamesAccepted")["reason"], "PluralConflict");

    let path = format!("{DEFINITIONS}/widget.test.example");
    sandbox.send("DELETE", &path, &json!({})).await;
    assert_eq!(sandbox.code("GET", &path).await, 404);
}

#[tokio::test]
async fn a_dump_loads_though_its_objects_would_not_pass_their_rules() {
    let rules = json!([{"rule": "self > oldSelf"}, {"rule": "[self].sort() == [self]"}]);
    let mut dumped =
        definition(&version("v1", &json!({"type": "integer", "x-kubernetes-validations": rules})));
    (dumped["apiVersion"], dumped["kind"]) =
        ("apiextensions.k8s.io/v1".into(), "CustomResourceDefinition".into());
    let mut items = [dumped, widget("a", json!(1))];
    items.iter_mut().zip(["1", "2"]).for_each(|(item, uid)| item["metadata"]["uid"] = uid.into());
    let dump = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&dump, &json!({"apiVersion": "v1", "kind": "List", "items": items}))
        .unwrap();

    let sandbox = Sandbox::start(&["--controllers=", "-f", dump.path().to_str().unwrap()]).await;
    assert_eq!(sandbox.get(&format!("{WIDGETS}/a")).await["spec"], 1);
    let (code, reply) = post(&sandbox, WIDGETS, &widget("b", json!(1))).await;
    assert!(code == 422 && reply.contains("rule compile error"), "{reply}");
}

#[tokio::test]
async fn both_versions_of_openapi_describe_a_custom_kind() {
    let sandbox = sandbox_with(&version("v1", &colored())).await;
    let color = |schemas: &Value| {
        schemas["example.test.v1.Widget"]["properties"]["spec"]["properties"]["color"].clone()
    };

    let schemas = &sandbox.get("/openapi/v3/apis/test.example/v1").await["components"]["schemas"];
    assert_eq!(color(schemas), json!({"type": "string", "nullable": true}));
    let metadata = &schemas["example.test.v1.Widget"]["properties"]["metadata"]["allOf"][0]["$ref"];
    let metadata = metadata.as_str().unwrap().trim_start_matches("#/components/schemas/");
    assert!(schemas[metadata]["properties"]["labels"].is_object());
    // Version 2 has no `nullable`, so a type would refuse null.
    assert_eq!(color(&sandbox.get("/openapi/v2").await["definitions"]), json!({}));
}

#[tokio::test]
async fn a_check_that_would_take_too_long_is_refused() {
    let names: Vec<_> = (0..5000).map(|number| format!("field{number}")).collect();
    let items = json!({"type": "object", "not": {"required": names}});
    let sandbox = sandbox_with(&version("v1", &json!({"type": "array", "items": items}))).await;
    assert_eq!(post(&sandbox, WIDGETS, &widget("a", vec![json!({}); 10].into())).await.0, 201);
    let (code, reply) =
        post(&sandbox, WIDGETS, &widget("b", vec![json!({}); 100_000].into())).await;
    assert!(code == 422 && reply.contains("at most 5000000 steps"), "{reply}");
}

#[tokio::test]
async fn deep_rules_and_growing_defaults_are_refused_and_the_server_lives() {
    let with_rule = |rule: String| {
        version("v1", &json!({"type": "integer", "x-kubernetes-validations": [{"rule": rule}]}))
    };
    let nested = |open: &str, close: &str, depth| {
        format!("{}self{} == self", open.repeat(depth), close.repeat(depth))
    };
    let sandbox = sandbox_with(&with_rule(nested("dyn(", ")", 240))).await;
    assert_eq!(post(&sandbox, WIDGETS, &widget("a", json!(1))).await.0, 201);
    for rule in [
        nested("(", ")", 20_000),
        nested("[", "]", 20_000),
        nested("", " + 1", 20_000),
        nested("", ".a", 20_000),
    ] {
        let (code, reply) = post(&sandbox, DEFINITIONS, &definition(&with_rule(rule))).await;
        assert!(code == 422 && reply.contains("recursion"), "{code} {reply:.300}");
    }

    // Each level multiplies the object's size by 20.
    let wrap = |inner, _| json!({"type": "array", "default": vec![json!({}); 20], "items": {"type": "object", "properties": {"next": inner}}});
    let growing = version("v1", &(0..8).fold(json!({"type": "string"}), wrap));
    sandbox
        .patch(
            &format!("{DEFINITIONS}/widgets.test.example"),
            json!({"spec": {"versions": [growing]}}),
        )
        .await;
    assert_eq!(post(&sandbox, WIDGETS, &widget("b", json!([{}]))).await.0, 413);
}
