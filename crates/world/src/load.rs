//! Fills a world from manifests, or from the dump of another cluster.

use std::collections::{BTreeMap, HashSet};

use rollcall_api::{
    Api, FieldValidation, Fields, Patch, RequestContext, Subresource, UserInfo, WriteOptions,
};
use rollcall_objects::manifest::{LoadError, Manifest};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use rollcall_support::{SIMULATED_LABEL, simulated_node};
use serde_json::{Value, json};

use crate::World;
use crate::manifest::{Contents, Entry, Prerequisites, is_from_dump};

impl World {
    /// Adds simulated nodes named `node-1`, `node-2`..., passing over names that are taken.
    pub fn add_nodes(&mut self, count: u32) -> Result<(), StatusError> {
        self.act(|api, now| {
            let names = (1..).map(|number: u64| format!("node-{number}"));
            let free =
                names.filter(|name| api.get(Kind::NODE, &Key::cluster_scoped(&**name)).is_none());
            let names: Vec<_> = free.take(count as usize).map(|name| (name, json!({}))).collect();
            add_nodes(api, names, now)
        })
    }

    /// Applies manifests, before any controller has a turn, and returns warnings.
    ///
    /// Objects with a UID are restored first, with their age and status. Namespaces and nodes that
    /// objects name are made if they are missing, and every node is simulated.
    pub fn load(&mut self, files: &[Manifest]) -> Result<Vec<String>, LoadError> {
        let Contents { mut entries, mut warnings } = Contents::read(files)?;
        // What others need comes first, whatever the order of the files.
        entries.sort_by_key(|Entry { kind, object, .. }| {
            (
                *kind != Kind::CUSTOM_RESOURCE_DEFINITION,
                kind.is_namespaced(),
                !is_from_dump(object),
                *kind == Kind::POD,
            )
        });
        warnings.extend(drop_absent_owners(&mut entries));
        warnings.extend(missing_revision(&entries));
        let nodes = nodes_of_dumped_pods(&entries);
        let prerequisites = Prerequisites::of(&entries);
        self.let_support_catch_up();
        self.act(|api, now| {
            for Entry { kind, object, origin } in entries {
                let dropped =
                    store(api, kind, object, now).map_err(|refusal| origin.refusal(&refusal))?;
                let file = &origin.file.name;
                warnings.extend(dropped.into_iter().map(|it| {
                    format!("{file}: {}", it.replace("unknown field", "dropped the unknown field"))
                }));
            }
            let made_up = prerequisites.create_missing(api, now);
            warnings.extend(made_up.map_err(LoadError::new)?);
            let missing = |(name, _): &(String, Value)| {
                api.get(Kind::NODE, &Key::cluster_scoped(&**name)).is_none()
            };
            let nodes: Vec<_> = nodes.into_iter().filter(missing).collect();
            add_nodes(api, nodes, now).map_err(LoadError::new)?;
            Ok(warnings)
        })
    }
}

/// `kubectl get all` leaves revisions out, and a StatefulSet knows its pods' templates by nothing else.
fn missing_revision(entries: &[Entry<'_>]) -> Option<String> {
    let of = |kind| entries.iter().filter(move |it| it.kind == kind).map(|it| &it.object);
    let names: HashSet<_> =
        of(Kind::CONTROLLER_REVISION).map(|it| &it["metadata"]["name"]).collect();
    let lacks_it =
        |set: &&Value| set["status"].get("currentRevision").is_some_and(|it| !names.contains(it));
    let set = of(Kind::STATEFUL_SET).filter(|it| is_from_dump(it)).find(lacks_it)?;
    let name = &set["metadata"]["name"];
    Some(format!(
        "the pods of StatefulSet {name} may be replaced, as the dump has no controllerrevisions of it"
    ))
}

/// The nodes that dumped pods are on, each with the labels that those pods select.
fn nodes_of_dumped_pods(entries: &[Entry<'_>]) -> BTreeMap<String, Value> {
    let mut nodes = BTreeMap::new();
    let pods = entries.iter().filter(|it| it.kind == Kind::POD && is_from_dump(&it.object));
    for spec in pods.map(|pod| &pod.object["spec"]) {
        let Some(name) = spec["nodeName"].as_str() else { continue };
        let labels = nodes.entry(name.to_owned()).or_insert_with(|| json!({}));
        spec["nodeSelector"].entries().for_each(|(name, value)| labels[name] = value.clone());
    }
    nodes
}

fn add_nodes(
    api: &mut Api,
    names_and_labels: impl IntoIterator<Item = (String, Value)>,
    now: Time,
) -> Result<(), StatusError> {
    for ((name, labels), index) in names_and_labels.into_iter().zip(node_count(api)..) {
        let mut node = simulated_node(&name, index, now);
        json_patch::merge(&mut node["metadata"]["labels"], &labels);
        api.create(Kind::NODE, "", node, WriteOptions::default(), now)?;
    }
    Ok(())
}

fn node_count(api: &Api) -> u32 {
    api.all(Kind::NODE).count().try_into().unwrap_or(0)
}

/// Stores one object, and returns the API's warnings.
fn store(
    api: &mut Api,
    kind: Kind,
    mut object: Value,
    now: Time,
) -> Result<Vec<String>, StatusError> {
    let namespace = Some(object["metadata"]["namespace"].text())
        .filter(|it| !it.is_empty())
        .unwrap_or("default");
    let key = Key::new(
        if kind.is_namespaced() { namespace } else { "" },
        object["metadata"]["name"].text(),
    );
    if kind.is_namespaced() && api.get(Kind::NAMESPACE, &Key::cluster_scoped(namespace)).is_none() {
        let created = api.create(
            Kind::NAMESPACE,
            "",
            json!({"metadata": {"name": namespace}}),
            WriteOptions::default(),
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
    let mut context = RequestContext::new(UserInfo::api_server().clone().into()).without_webhooks();
    let lenient = WriteOptions { context: Some(&context), ..WriteOptions::default() };
    let strict = WriteOptions { field_validation: FieldValidation::Strict, ..lenient };
    let answer = if is_from_dump(&object) {
        api.restore(kind, &key.namespace, object, lenient)
    } else {
        object
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .map(|it| it.remove("resourceVersion"));
        match api.get(kind, &key) {
            Some(_) if kind.message().is_none() => {
                api.patch(kind, &key, Subresource::None, &Patch::Merge(object), strict, now)
            }
            Some(_) => {
                api.patch(kind, &key, Subresource::None, &Patch::Strategic(object), strict, now)
            }
            None => api.create(kind, &key.namespace, object, strict, now),
        }
    };
    answer.map(|_| context.take_warnings())
}

/// Otherwise the garbage collector would at once delete what the user asked to have.
fn drop_absent_owners(entries: &mut [Entry<'_>]) -> Option<String> {
    let uids: HashSet<_> =
        entries.iter().map(|it| it.object["metadata"]["uid"].text().to_owned()).collect();
    let mut disowned = Vec::new();
    for Entry { kind, object, .. } in entries {
        if let Some(Value::Array(owners)) = object.pointer_mut("/metadata/ownerReferences")
            && owners.extract_if(.., |owner| !uids.contains(owner["uid"].text())).count() > 0
        {
            disowned.push(format!("{kind} {}", object["metadata"]["name"]));
        }
    }
    let others = if disowned.len() > 1 {
        format!(" and {} more", disowned.len() - 1)
    } else {
        String::new()
    };
    Some(format!("kept without an owner that was not loaded: {}{others}", disowned.first()?))
}
