//! The accounts and classes that a dump's workloads name. `kubectl get all` leaves them out, and
//! admission would refuse every new pod without them.

use std::collections::BTreeMap;

use rollcall_api::{Api, Fields, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use super::assumptions::{POD_SPECS, key_of};
use super::{Entry, is_from_dump};

/// What dumped pods and templates name, each as far as they tell what it was like.
pub(crate) struct Prerequisites(BTreeMap<(Kind, Key), Value>);

impl Prerequisites {
    pub(crate) fn of(entries: &[Entry<'_>]) -> Self {
        let mut objects = BTreeMap::new();
        let is_relevant =
            |entry: &&Entry<'_>| is_from_dump(&entry.object) && entry.kind.resource().is_some();
        for entry in entries.iter().filter(is_relevant) {
            let Some(spec) = POD_SPECS.iter().find_map(|pointer| entry.object.pointer(pointer))
            else {
                continue;
            };
            for (kind, name, fields) in named_by(spec) {
                let namespace =
                    if kind.is_namespaced() { key_of(entry).namespace } else { "".into() };
                let object = objects
                    .entry((kind, Key::new(namespace, name)))
                    .or_insert_with(|| json!({"metadata": {"name": name}}));
                // A pod has what admission added, and its template does not.
                for (field, value) in fields.entries().filter(|(_, value)| !value.is_null()) {
                    object[field] = value.clone();
                }
            }
        }
        Self(objects)
    }

    /// Creates those that are missing, and returns a warning if there are any.
    pub(crate) fn create_missing(
        self,
        api: &mut Api,
        now: Time,
    ) -> Result<Option<String>, StatusError> {
        let mut created = Vec::new();
        for ((kind, key), object) in self.0 {
            if api.get(kind, &key).is_some() {
                continue;
            }
            match api.create(kind, &key.namespace, object, WriteOptions::default(), now) {
                Ok(_) => created.push(format!("{kind} {}", key.name)),
                // Admission has refused, as in a terminating namespace. The dump must load all the same.
                Err(refusal) if refusal.admission().is_some() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(created.split_first().map(|(first, others)| {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            format!("rollcall made up accounts and classes that the dump lacks: {first}{others}")
        }))
    }
}

/// Each object that a pod's spec names, unless every cluster has it.
fn named_by(spec: &Value) -> impl Iterator<Item = (Kind, &str, Value)> {
    let named = |field: &str| spec[field].as_str().filter(|name| !name.is_empty());
    let account = named("serviceAccountName").filter(|name| *name != "default");
    let runtime = named("runtimeClassName").map(|name| {
        let overhead = spec.get("overhead").map(|overhead| json!({"podFixed": overhead}));
        (Kind::RUNTIME_CLASS, name, json!({"handler": "assumed", "overhead": overhead}))
    });
    let priority =
        named("priorityClassName").filter(|name| !name.starts_with("system-")).map(|name| {
            let fields =
                json!({"value": spec["priority"], "preemptionPolicy": spec["preemptionPolicy"]});
            (Kind::PRIORITY_CLASS, name, fields)
        });
    [account.map(|name| (Kind::SERVICE_ACCOUNT, name, Value::Null)), runtime, priority]
        .into_iter()
        .flatten()
}
