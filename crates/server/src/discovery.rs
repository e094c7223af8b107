//! Which groups, versions and resources there are.

use std::collections::HashSet;
use std::sync::Arc;

use rollcall_api::CustomKind;
use rollcall_objects::schema::Schema;
use serde_json::{Value, json};

use crate::api_resource::CUSTOM_VERBS;

pub(crate) fn version() -> Value {
    let release = Schema::get().release;
    let mut numbers = release.trim_start_matches('v').split('.');
    json!({
        "major": numbers.next(),
        "minor": numbers.next(),
        "gitVersion": format!("{release}+rollcall.{}", env!("CARGO_PKG_VERSION")),
        "gitCommit": "", "gitTreeState": "", "buildDate": "", "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

pub(crate) fn handle(path: &[&str], custom: &[Arc<CustomKind>]) -> Option<Value> {
    match path {
        [] => Some(
            json!({"paths": ["/api", "/apis", "/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"]}),
        ),
        ["api"] => Some(
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
        ),
        ["apis"] => {
            Some(json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups(custom)}))
        }
        ["apis", name] => {
            let mut group = groups(custom).into_iter().find(|group| group["name"] == *name)?;
            (group["apiVersion"], group["kind"]) = (json!("v1"), json!("APIGroup"));
            Some(group)
        }
        ["api", version] => resources(version, custom),
        ["apis", group, version] => resources(&format!("{group}/{version}"), custom),
        _ => None,
    }
}

/// Each group's preferred version comes before its others.
pub(crate) fn api_versions(custom: &[Arc<CustomKind>]) -> Vec<&'static str> {
    let built_in = Schema::get().resources.iter().map(|it| it.api_version);
    let mut seen = HashSet::new();
    built_in
        .chain(custom.iter().map(|it| it.kind.api_version()))
        .filter(|it| seen.insert(*it))
        .collect()
}

fn groups(custom: &[Arc<CustomKind>]) -> Vec<Value> {
    let versions: Vec<_> =
        api_versions(custom).into_iter().filter_map(|it| it.split_once('/')).collect();
    let describe = |group: &[(&str, &str)]| {
        let versions: Vec<_> = group
            .iter()
            .map(|(name, version)| json!({"groupVersion": format!("{name}/{version}"), "version": version}))
            .collect();
        json!({"name": group[0].0, "preferredVersion": versions[0], "versions": versions})
    };
    versions.chunk_by(|one, other| one.0 == other.0).map(describe).collect()
}

fn describe(custom: &CustomKind) -> impl Iterator<Item = Value> {
    let (kind, names) = (custom.kind, &custom.names);
    let mut main = json!({
        "name": kind.plural(), "singularName": names["singular"], "kind": kind.name(), "namespaced": kind.is_namespaced(),
        "verbs": CUSTOM_VERBS,
    });
    // Some clients fail on a null list.
    for list in ["shortNames", "categories"].into_iter().filter(|list| names[list].is_array()) {
        main[list] = names[list].clone();
    }
    let subresource = |name: &str, of: &str| {
        let name = format!("{}/{name}", kind.plural());
        json!({"name": name, "singularName": "", "kind": of, "namespaced": kind.is_namespaced(), "verbs": ["get", "patch", "update"]})
    };
    let mut scale = subresource("scale", "Scale");
    (scale["group"], scale["version"]) = (json!("autoscaling"), json!("v1"));
    let subresources = [
        custom.has_status.then(|| subresource("status", kind.name())),
        custom.scale.is_object().then_some(scale),
    ];
    [main].into_iter().chain(subresources.into_iter().flatten())
}

fn resources(api_version: &str, custom: &[Arc<CustomKind>]) -> Option<Value> {
    let built_in = Schema::get().resources.iter().filter(|it| it.api_version == api_version);
    let custom = custom.iter().filter(|it| it.kind.api_version() == api_version);
    let resources: Vec<_> =
        built_in.map(|it| json!(it)).chain(custom.flat_map(|it| describe(it))).collect();
    (!resources.is_empty()).then(|| json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": resources}))
}
