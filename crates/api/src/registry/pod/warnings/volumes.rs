//! Volume sources that no longer work, and files that would hide each other.

use serde_json::Value;

use crate::Fields;
use crate::registry::core::claim;
use crate::validation::{FieldPath, Quoted};

/// A file of a volume, and for a projected one the source that it comes from.
struct File<'a> {
    path: &'a str,
    source: &'a str,
}

pub(super) fn warn(volumes: &FieldPath<'_>) {
    for volume in volumes.items() {
        for (field, source) in volume.value.entries() {
            if let Some(fate) = deprecation(field) {
                let reported = if field == "storageos" { "storageOS" } else { field };
                volume.get(reported).warn(format_args!("deprecated in {fate}"));
            }
            match &**field {
                "configMap" | "secret" | "downwardAPI" if source["items"].items().len() > 1 => {
                    let files = paths(source).map(|path| File { path, source: "" });
                    overlaps(&volume, &describe(field, source), files.collect());
                }
                "projected" => projected(&volume, source),
                "ephemeral" => {
                    claim::warn_of_spec(&volume.get(field).get("volumeClaimTemplate").get("spec"))
                }
                _ => {}
            }
        }
    }
}

fn deprecation(field: &str) -> Option<&'static str> {
    Some(match field {
        "photonPersistentDisk" => "v1.11, non-functional in v1.16+",
        "gitRepo" => "v1.11, and disabled by default in v1.33+",
        "scaleIO" => "v1.16, non-functional in v1.22+",
        "flocker" | "storageos" | "quobyte" => "v1.22, non-functional in v1.25+",
        "glusterfs" => "v1.25, non-functional in v1.26+",
        "cephfs" | "rbd" => "v1.28, non-functional in v1.31+",
        _ => return None,
    })
}

fn projected(volume: &FieldPath<'_>, projected: &Value) {
    let mut sources = Vec::new();
    for projection in projected["sources"].items() {
        match projection.entries().next() {
            Some((field, source)) => sources.push((describe(field, source), source)),
            None => {
                let name = Quoted(volume.value["name"].text());
                volume
                    .root()
                    .warn(format_args!("volume {name} (Projected) has no sources provided"));
            }
        }
    }
    let files = sources
        .iter()
        .flat_map(|(name, source)| paths(source).map(|path| File { path, source: name }));
    overlaps(volume, "Projected", files.collect());
}

fn describe(field: &str, source: &Value) -> String {
    let name = Quoted(source.get("secretName").unwrap_or(&source["name"]).text());
    match field {
        "configMap" => format!("ConfigMap {name}"),
        "secret" => format!("Secret {name}"),
        "downwardAPI" => "DownwardAPI".to_owned(),
        "serviceAccountToken" => "ServiceAccountToken".to_owned(),
        _ => field.to_owned(),
    }
}

fn paths(source: &Value) -> impl Iterator<Item = &str> {
    let holders = source["items"].items().iter().chain([source]);
    holders
        .map(|holder| holder["path"].text().trim_end_matches('/'))
        .filter(|path| !path.is_empty())
}

/// Warns of each pair of files of which one is the other, or a folder above it.
fn overlaps(volume: &FieldPath<'_>, description: &str, files: Vec<File<'_>>) {
    // In this order, all that is below a folder follows it directly.
    let mut sorted: Vec<_> = files.iter().enumerate().collect();
    sorted.sort_by(|(_, left), (_, right)| left.path.split('/').cmp(right.path.split('/')));
    let mut above: Vec<(usize, &File<'_>)> = Vec::new();
    for (place, file) in sorted {
        let holds = |folder: &str| {
            file.path
                .strip_prefix(folder)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        while above.pop_if(|(_, folder)| !holds(folder.path)).is_some() {}
        for (other_place, other) in above.iter().take_while(|_| !volume.is_report_full()) {
            let [later, earlier] = if place > *other_place { [file, other] } else { [other, file] };
            volume.root().warn(format_args!(
                "volume {} ({description}): overlapping paths: {} with {}",
                Quoted(volume.value["name"].text()),
                later.label(),
                earlier.label(),
            ));
        }
        above.push((place, file));
    }
}

impl File<'_> {
    fn label(&self) -> String {
        match self.source {
            "" => Quoted(self.path).to_string(),
            source => format!("{} ({source})", Quoted(self.path)),
        }
    }
}
