//! A dump seldom holds the ConfigMaps, Secrets and volumes that its pods use. Its cluster had them,
//! so new pods must not wait for them here.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rollcall_api::Fields;
use rollcall_objects::manifest::Origin;
use rollcall_objects::pod::{PodReferences, Reference};
use rollcall_objects::{Key, Kind};
use rollcall_support::annotations::ASSUME_PRESENT;
use rollcall_support::{ROOT_CA_BUNDLE, kind_and_name};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Contents, Entry, is_from_dump};

/// Where pods, workloads and CronJobs have a pod's spec.
pub(super) const POD_SPECS: [&str; 3] =
    ["/spec/jobTemplate/spec/template/spec", "/spec/template/spec", "/spec"];
const CLAIM: Kind = Kind::PERSISTENT_VOLUME_CLAIM;
const NEEDED: [Kind; 6] = [
    Kind::CONFIG_MAP,
    Kind::SECRET,
    Kind::NAMESPACE,
    CLAIM,
    Kind::PERSISTENT_VOLUME,
    Kind::STORAGE_CLASS,
];
/// A longer list gives way to a wildcard, so that it stays within the size of annotations.
const MOST_NAMES: usize = 500;

type Loaded<'a> = HashMap<(Kind, Key), &'a Value>;

impl Contents<'_> {
    /// Lists in each namespace's annotation what dumped objects need, and the files lack.
    pub(super) fn assume_references(&mut self) {
        let needed = self.entries.iter().filter(|entry| NEEDED.contains(&entry.kind));
        let loaded: Loaded<'_> = needed.map(|it| ((it.kind, key_of(it)), &it.object)).collect();
        let mut missing = BTreeMap::<_, (BTreeSet<_>, &Origin<'_>)>::new();
        for entry in self.entries.iter().filter(|entry| is_from_dump(&entry.object)) {
            let key = key_of(entry);
            for reference in
                references(entry, &loaded).iter().filter(|it| !is_met(it, &key, &loaded))
            {
                let (names, _) = missing
                    .entry(key.namespace.clone())
                    .or_insert((BTreeSet::new(), &entry.origin));
                names.insert(kind_and_name(reference.kind, &reference.name));
            }
        }
        let mut patches = Vec::new();
        for (namespace, (names, origin)) in &missing {
            let own = loaded.get(&(Kind::NAMESPACE, Key::cluster_scoped(namespace)));
            let own = own.and_then(|it| it["metadata"]["annotations"][ASSUME_PRESENT].as_str());
            let names: Vec<_> = own.into_iter().chain(names.iter().map(String::as_str)).collect();
            let list = if names.len() > MOST_NAMES { "*".to_owned() } else { names.join(",") };
            let metadata = json!({"name": namespace, "annotations": {ASSUME_PRESENT: list}});
            let (object, origin) = (json!({"metadata": metadata}), Origin::clone(origin));
            patches.push(Entry { kind: Kind::NAMESPACE, object, origin });
        }
        let mut names = missing.values().flat_map(|(names, _)| names);
        if let Some(first) = names.next() {
            let others = Some(names.count()).filter(|count| *count > 0);
            let others = others.map(|count| format!(" and {count} more")).unwrap_or_default();
            self.warnings.push(format!(
                "pods will not wait for what the dump lacks: {first}{others}; see the annotation {ASSUME_PRESENT} of their namespace"
            ));
        }
        self.entries.extend(patches);
    }
}

pub(super) fn key_of(Entry { kind, object, .. }: &Entry<'_>) -> Key {
    let namespace = Some(object["metadata"]["namespace"].text()).filter(|it| !it.is_empty());
    let namespace = if kind.is_namespaced() { namespace.unwrap_or("default") } else { "" };
    Key::new(namespace, object["metadata"]["name"].text())
}

/// What an object's pods refer to. A claim refers to itself.
fn references(Entry { kind, object, .. }: &Entry<'_>, loaded: &Loaded<'_>) -> Vec<Reference> {
    let claim = |name: &str| Reference { kind: CLAIM, name: name.into(), keys: Vec::new() };
    let name = object["metadata"]["name"].text();
    let mut specs = POD_SPECS.into_iter().filter_map(|pointer| object.pointer(pointer));
    let Some(spec) = specs.find(|spec| spec["containers"].is_array()) else {
        return (*kind == CLAIM).then(|| claim(name)).into_iter().collect();
    };
    // The scheduler looks for a claim even if no container mounts it.
    let volumes = spec["volumes"].items().iter();
    let claims = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    let templates = object["spec"]["volumeClaimTemplates"].items().iter();
    let templates = templates.filter(|template| !can_be_bound(template, loaded));
    let patterns =
        templates.map(|it| claim(&format!("{}-{name}-*", it["metadata"]["name"].text())));
    // The API refuses a spec that cannot be read, and says where.
    let references = PodReferences::deserialize(spec).unwrap_or_default();
    references.iter().cloned().chain(claims.map(claim)).chain(patterns).collect()
}

/// Whether the volume that a claim names is loaded, or else the class that it names, if any.
fn can_be_bound(claim: &Value, loaded: &Loaded<'_>) -> bool {
    let named =
        [(Kind::PERSISTENT_VOLUME, "volumeName"), (Kind::STORAGE_CLASS, "storageClassName")];
    let named =
        named.into_iter().find_map(|(kind, field)| Some((kind, claim["spec"][field].as_str()?)));
    named.is_none_or(|(kind, name)| loaded.contains_key(&(kind, Key::cluster_scoped(name))))
}

fn is_met(Reference { kind, name, keys }: &Reference, user: &Key, loaded: &Loaded<'_>) -> bool {
    let Some(object) = loaded.get(&(*kind, user.sibling(name))) else {
        return *kind == Kind::CONFIG_MAP && *name == ROOT_CA_BUNDLE;
    };
    if *kind == CLAIM {
        return can_be_bound(object, loaded);
    }
    let maps = ["data", "binaryData", "stringData"].map(|field| &object[field]);
    keys.iter().all(|key| maps.iter().any(|map| map.get(&**key).is_some()))
}
