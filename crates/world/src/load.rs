//! Fills a world from manifests, or from the dump of another cluster.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Display;

use rollcall_api::{Api, Fields, Options, Part, Patch, Refusal};
use rollcall_objects::{Key, Kind, Time, line_of, read_yaml};
use rollcall_support::{SIMULATED_LABEL, simulated_node};
use serde_json::{Value, json};

use crate::World;

/// A file of YAML or JSON.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// What to call it in an error.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What is wrong with a manifest, after its file, line and field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

/// Where an object is in its file.
#[derive(Clone)]
struct Origin<'a> {
    file: &'a Manifest,
    document: usize,
    /// Such as `items[3].`.
    path: String,
}

struct Entry<'a> {
    kind: Kind,
    object: Value,
    origin: Origin<'a>,
}

impl World {
    /// Adds simulated nodes named `node-1`, `node-2`..., passing over names that are taken.
    pub fn add_nodes(&mut self, count: u32) -> Result<(), Refusal> {
        self.act(|api, now| {
            let names = (1..).map(|number: u64| format!("node-{number}"));
            let free = names.filter(|name| api.get(Kind::NODE, &Key::global(&**name)).is_none());
            let names: Vec<_> = free.take(count as usize).collect();
            add_nodes(api, names, now)
        })
    }

    /// Applies manifests, before any controller has a turn, and returns warnings.
    ///
    /// An object with a UID is restored with its age and status. Namespaces and nodes that objects
    /// name are made if they are missing, and every node is simulated.
    pub fn load(&mut self, files: &[Manifest]) -> Result<Vec<String>, LoadError> {
        let mut entries = Vec::new();
        for file in files {
            let documents = read_yaml(&file.bytes)
                .map_err(|cause| LoadError(format!("{}: {cause}", file.name)))?;
            for (document, object) in documents.into_iter().enumerate() {
                flatten(object, Origin { file, document, path: String::new() }, &mut entries)?;
            }
        }
        // What others need comes first, whatever the order of the files.
        entries.sort_by_key(|entry| entry.kind.is_namespaced());
        let uids: HashSet<_> =
            entries.iter().map(|it| it.object["metadata"]["uid"].text().to_owned()).collect();
        self.act(|api, now| {
            let (mut warnings, mut nodes, mut disowned) = (Vec::new(), BTreeSet::new(), 0);
            for Entry { kind, mut object, origin } in entries {
                disowned += usize::from(drop_absent_owners(&mut object, &uids));
                if kind == Kind::POD && is_from_dump(&object) {
                    nodes.extend(object["spec"]["nodeName"].as_str().map(str::to_owned));
                }
                let dropped =
                    store(api, kind, object, now).map_err(|refusal| origin.refusal(&refusal))?;
                warnings.extend(
                    dropped.into_iter().map(|it| format!("{}: dropped the {it}", origin.file.name)),
                );
            }
            nodes.retain(|name| api.get(Kind::NODE, &Key::global(&**name)).is_none());
            add_nodes(api, nodes, now).map_err(|cause| LoadError(cause.to_string()))?;
            if disowned > 0 {
                warnings.push(format!(
                    "{disowned} objects name an owner that was not loaded, and are kept without it"
                ));
            }
            Ok(warnings)
        })
    }
}

fn add_nodes(
    api: &mut Api,
    names: impl IntoIterator<Item = String>,
    now: Time,
) -> Result<(), Refusal> {
    for (name, index) in names.into_iter().zip(node_count(api)..) {
        api.create(Kind::NODE, "", simulated_node(&name, index, now), Options::default(), now)?;
    }
    Ok(())
}

fn node_count(api: &Api) -> u32 {
    api.all(Kind::NODE).count().try_into().unwrap_or(0)
}

fn flatten<'a>(
    mut object: Value,
    origin: Origin<'a>,
    entries: &mut Vec<Entry<'a>>,
) -> Result<(), LoadError> {
    if !object.is_object() {
        return Err(origin.error("", "expected a Kubernetes object, with apiVersion and kind"));
    }
    let [api_version, name] = ["apiVersion", "kind"].map(|field| object[field].text().to_owned());
    if let Some(item_kind) = name.strip_suffix("List").filter(|_| object.get("items").is_some()) {
        let items = match object["items"].take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            _ => return Err(origin.error("items", "expected a list")),
        };
        for (index, mut item) in items.into_iter().enumerate() {
            // The items of a typed list do not repeat its kind.
            if item.is_object() && item.get("kind").is_none() {
                (item["apiVersion"], item["kind"]) = (json!(api_version), json!(item_kind));
            }
            flatten(
                item,
                Origin { path: format!("{}items[{index}].", origin.path), ..origin.clone() },
                entries,
            )?;
        }
        return Ok(());
    }
    if let Some(field) =
        ["apiVersion", "kind"].into_iter().find(|field| object[field].text().is_empty())
    {
        return Err(origin.error(field, "it is missing"));
    }
    let kind = Kind::built_in(&api_version, &name)
        .filter(|kind| kind.resource().is_some_and(|it| it.verbs.contains(&"watch")));
    let unknown = format!("the sandbox has no kind {name:?} in version {api_version:?}");
    entries.push(Entry {
        kind: kind.ok_or_else(|| origin.error("kind", unknown))?,
        object,
        origin,
    });
    Ok(())
}

/// Stores one object, and returns the unknown fields that were dropped from it.
fn store(api: &mut Api, kind: Kind, mut object: Value, now: Time) -> Result<Vec<String>, Refusal> {
    let namespace = Some(object["metadata"]["namespace"].text())
        .filter(|it| !it.is_empty())
        .unwrap_or("default");
    let key = Key::new(
        if kind.is_namespaced() { namespace } else { "" },
        object["metadata"]["name"].text(),
    );
    if kind.is_namespaced() && api.get(Kind::NAMESPACE, &Key::global(namespace)).is_none() {
        let created = api.create(
            Kind::NAMESPACE,
            "",
            json!({"metadata": {"name": namespace}}),
            Options::default(),
            now,
        );
        created.map_err(|mut refusal| {
            refusal
                .causes
                .iter_mut()
                .for_each(|cause| cause.field = "metadata.namespace".to_owned());
            refusal
        })?;
    }
    if kind == Kind::NODE {
        let mut node = match is_from_dump(&object) {
            true => json!({"metadata": {"labels": {SIMULATED_LABEL: "true"}}}),
            false => simulated_node(&key.name, node_count(api), now),
        };
        json_patch::merge(&mut node, &object);
        object = node;
    }
    let strict = Options { strict: true, ..Options::default() };
    let answer = if is_from_dump(&object) {
        api.restore(kind, &key.namespace, object)
    } else {
        object
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .map(|it| it.remove("resourceVersion"));
        match api.get(kind, &key) {
            Some(_) => api.patch(kind, &key, Part::Main, &Patch::Strategic(object), strict),
            None => api.create(kind, &key.namespace, object, strict, now),
        }
    };
    Ok(answer?.warnings)
}

fn is_from_dump(object: &Value) -> bool {
    !object["metadata"]["uid"].text().is_empty()
}

/// Otherwise the garbage collector would at once delete what the user asked to have.
fn drop_absent_owners(object: &mut Value, uids: &HashSet<String>) -> bool {
    let Some(Value::Array(owners)) = object.pointer_mut("/metadata/ownerReferences") else {
        return false;
    };
    let before = owners.len();
    owners.retain(|owner| uids.contains(owner["uid"].text()));
    owners.len() < before
}

impl Origin<'_> {
    fn refusal(&self, refusal: &Refusal) -> LoadError {
        // Finding a line reads the file again, so only the first few faults get one.
        let lines: Vec<_> =
            refusal.causes.iter().take(5).map(|it| self.error(&it.field, &it.message).0).collect();
        if lines.is_empty() { self.error("", refusal) } else { LoadError(lines.join("\n")) }
    }

    fn error(&self, field: &str, cause: impl Display) -> LoadError {
        let line = line_of(&self.file.bytes, self.document, &format!("{}{field}", self.path));
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let colon = if field.is_empty() { "" } else { ": " };
        LoadError(format!("{}{line}: {}{colon}{cause}", self.file.name, field.escape_debug()))
    }
}
