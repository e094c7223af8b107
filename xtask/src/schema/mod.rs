//! `cargo xtask schema`: writes the table of kinds and fields, the built-in objects and the feature
//! gates from the real kube-apiserver.

mod bootstrap;
mod descriptors;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use self::descriptors::Descriptors;
use crate::api::{Api, Fields};
use crate::control_plane::{Binaries, ControlPlane};

const TABLE: &str = "../crates/objects/src/schema/table.json";
const OBJECTS: &str = "../crates/world/src/bootstrap/objects.jsonl";
const GATES: &str = "../src/envtest/feature_gates.json";

/// Types that are a struct in protobuf and something simpler in JSON.
const SIMPLE_TYPES: [(&str, &str); 11] = [
    ("Time", "time"),
    ("MicroTime", "micro-time"),
    ("Quantity", "quantity"),
    ("IntOrString", "int-or-string"),
    ("RawExtension", "json"),
    ("FieldsV1", "json"),
    ("JSON", "json"),
    ("CustomResourceSubresourceStatus", "empty"),
    ("JSONSchemaPropsOrArray", "schema-or-schemas"),
    ("JSONSchemaPropsOrBool", "schema-or-boolean"),
    ("JSONSchemaPropsOrStringArray", "schema-or-names"),
];

pub(crate) async fn run() -> Result<()> {
    let binaries = Binaries::locate().await?;
    let descriptors = Descriptors::find_in(&fs::read(&binaries.api_server)?);
    let plane = ControlPlane::start(&binaries).await?;
    let api = plane.api().await?;

    let (mut resources, mut types) = (Vec::new(), BTreeMap::new());
    for (path, api_version) in api_versions(&api).await? {
        for mut resource in api.get(&path).await?.items("/resources").iter().cloned() {
            resource["apiVersion"] = json!(api_version);
            resource.as_object_mut().context("discovery")?.remove("storageVersionHash");
            resources.push(resource.to_string());
        }
        let document = api.get(&format!("/openapi/v3{path}")).await?;
        for (name, schema) in document["components"]["schemas"].as_object().context("OpenAPI")? {
            if simple_shape(name).is_none() && !types.contains_key(name) {
                types.insert(name.clone(), describe_type(name, schema, &descriptors)?);
            }
        }
    }

    let release = api.get("/version").await?.text("/gitVersion").to_owned();
    let table = format!(
        "{{\"release\":{release:?},\n\"resources\":[\n{}],\n\"messages\":[\n{}]}}\n",
        resources.join(",\n"),
        types.into_values().collect::<Vec<_>>().join(",\n"),
    );
    let (objects, gates) = (bootstrap::objects(&api).await?, bootstrap::feature_gates(&api).await?);
    for (path, text) in [(TABLE, table), (OBJECTS, objects), (GATES, gates)] {
        fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join(path), &text)?;
        println!(
            "wrote {} KB about Kubernetes {release} to {}",
            text.len() / 1000,
            path.trim_start_matches("../")
        );
    }
    Ok(())
}

/// The path and the name of each version of each group, the preferred version first.
async fn api_versions(api: &Api) -> Result<Vec<(String, String)>> {
    let groups = api.get("/apis").await?;
    let versions = groups.items("/groups").iter().flat_map(|group| group.items("/versions"));
    let named =
        versions.map(|it| it.text("/groupVersion")).map(|it| (format!("/apis/{it}"), it.into()));
    Ok([("/api/v1".into(), "v1".into())].into_iter().chain(named).collect())
}

/// One line for the type, and one for each field, so that a new release gives a readable diff.
fn describe_type(name: &str, schema: &Value, descriptors: &Descriptors) -> Result<String> {
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let names: Vec<_> = properties.keys().collect();
    let mut lines = Vec::new();
    for (property, details) in &properties {
        let mut field = Map::new();
        let mut note = |key: &str, value: Value| {
            if !value.is_null() && value != false {
                field.insert(key.to_owned(), value);
            }
        };
        match descriptors.place(name, property, &names) {
            Some(place) => {
                let is_collection =
                    details["items"].is_object() || details["additionalProperties"].is_object();
                note("numbers", json!(place.numbers));
                note("pointer", json!(place.is_pointer && !is_collection));
            }
            // Protobuf has these two in its envelope.
            None if matches!(&**property, "apiVersion" | "kind") => {}
            None => eprintln!("{name}.{property} has no protobuf number"),
        }
        note("required", json!(schema.items("/required").contains(&json!(property))));
        for (key, source) in [
            ("values", "enum"),
            ("patchStrategy", "x-kubernetes-patch-strategy"),
            ("mergeKey", "x-kubernetes-patch-merge-key"),
            ("listType", "x-kubernetes-list-type"),
            ("listKeys", "x-kubernetes-list-map-keys"),
            ("mapType", "x-kubernetes-map-type"),
        ] {
            note(key, details[source].clone());
        }
        field.extend(details.get("default").map(|it| ("default".to_owned(), it.clone())));
        field.insert(
            "shape".to_owned(),
            json!(shape(details).with_context(|| format!("{name}.{property}"))?),
        );
        lines
            .push(format!("\n {{\"name\":{property:?},{}", &Value::Object(field).to_string()[1..]));
    }
    let kinds = schema.items("/x-kubernetes-group-version-kind").iter().map(|it| {
        let api_version = format!("{}/{}", it.text("/group"), it.text("/version"));
        json!([api_version.trim_start_matches('/'), it["kind"]])
    });
    Ok(format!(
        "{{\"name\":{name:?},\"kinds\":{},\"atomic\":{},\"fields\":[{}]}}",
        kinds.collect::<Value>(),
        schema["x-kubernetes-map-type"] == "atomic",
        lines.join(","),
    ))
}

fn shape(schema: &Value) -> Result<String> {
    if let Some(reference) = schema.pointer("/allOf/0").unwrap_or(schema)["$ref"].as_str() {
        let name = reference.trim_start_matches("#/components/schemas/");
        return Ok(simple_shape(name).unwrap_or(name).to_owned());
    }
    Ok(match (schema.text("/type"), schema.text("/format")) {
        ("array", _) => format!("[]{}", shape(&schema["items"])?),
        ("object", _) => format!("{{}}{}", shape(&schema["additionalProperties"])?),
        ("string", "byte") => "bytes".to_owned(),
        ("integer" | "number", format) => format.to_owned(),
        (name @ ("string" | "boolean"), _) => name.to_owned(),
        _ => bail!("unknown shape {schema}"),
    })
}

fn simple_shape(type_name: &str) -> Option<&'static str> {
    let (_, last) = type_name.rsplit_once('.')?;
    SIMPLE_TYPES.iter().find(|(name, _)| *name == last).map(|(_, shape)| *shape)
}
