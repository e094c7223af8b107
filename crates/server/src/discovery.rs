//! Which groups, versions and resources there are.

use rollcall_objects::schema::{Resource, Schema};
use serde_json::{Value, json};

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

pub(crate) fn answer(path: &[&str]) -> Option<Value> {
    match path {
        [] => Some(
            json!({"paths": ["/api", "/apis", "/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"]}),
        ),
        ["api"] => Some(
            json!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": []}),
        ),
        ["apis"] => Some(json!({"apiVersion": "v1", "kind": "APIGroupList", "groups": groups()})),
        ["apis", name] => groups().into_iter().find(|group| group["name"] == *name),
        ["api", version] => resources(version),
        ["apis", group, version] => resources(&format!("{group}/{version}")),
        _ => None,
    }
}

/// Each group's preferred version comes before its others.
pub(crate) fn api_versions() -> Vec<&'static str> {
    let mut versions: Vec<_> = Schema::get().resources.iter().map(|it| it.api_version).collect();
    versions.dedup();
    versions
}

fn groups() -> Vec<Value> {
    let versions: Vec<_> = api_versions().into_iter().filter_map(|it| it.split_once('/')).collect();
    let describe = |group: &[(&str, &str)]| {
        let versions: Vec<_> = group
            .iter()
            .map(|(name, it)| json!({"groupVersion": format!("{name}/{it}"), "version": it}))
            .collect();
        json!({"apiVersion": "v1", "kind": "APIGroup", "name": group[0].0, "preferredVersion": versions[0], "versions": versions})
    };
    versions.chunk_by(|one, other| one.0 == other.0).map(describe).collect()
}

fn resources(api_version: &str) -> Option<Value> {
    let all = Schema::get().resources.iter().filter(|it| it.api_version == api_version);
    let resources: Vec<&Resource> = all.collect();
    (!resources.is_empty()).then(|| json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": resources}))
}
