//! The accounts and RuntimeClasses that a dump's workloads name. `kubectl get all` leaves them out,
//! and admission would refuse every new pod without them.

use std::collections::BTreeSet;

use rollcall_api::{Api, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::json;

use crate::manifest::{Entry, is_from_dump};

const POD_SPECS: [&str; 3] =
    ["/spec", "/spec/template/spec", "/spec/jobTemplate/spec/template/spec"];

/// What the dumped pods and templates among these need.
pub(crate) fn needed_by(entries: &[Entry<'_>]) -> BTreeSet<(Kind, Key)> {
    let mut needed = BTreeSet::new();
    let is_dumped_built_in =
        |entry: &&Entry<'_>| is_from_dump(&entry.object) && entry.kind.resource().is_some();
    for Entry { object, .. } in entries.iter().filter(is_dumped_built_in) {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default");
        for spec in POD_SPECS.iter().filter_map(|pointer| object.pointer(pointer)) {
            let named = |field: &str| spec[field].as_str().filter(|name| !name.is_empty());
            let account = named("serviceAccountName").filter(|name| *name != "default");
            needed.extend(account.map(|name| (Kind::SERVICE_ACCOUNT, Key::new(namespace, name))));
            let class = named("runtimeClassName");
            needed.extend(class.map(|name| (Kind::RUNTIME_CLASS, Key::cluster_scoped(name))));
        }
    }
    needed
}

/// Creates those that are missing, and returns a warning if there are any.
pub(crate) fn create_missing(
    api: &mut Api,
    mut needed: BTreeSet<(Kind, Key)>,
    now: Time,
) -> Result<Option<String>, StatusError> {
    needed.retain(|(kind, key)| api.get(*kind, key).is_none());
    for (kind, key) in &needed {
        let mut object = json!({"metadata": {"name": key.name}});
        if *kind == Kind::RUNTIME_CLASS {
            object["handler"] = "assumed".into();
        }
        match api.create(*kind, &key.namespace, object, WriteOptions::default(), now) {
            // No pod can be created there either.
            Err(refusal) if refusal.is_namespace_terminating() => {}
            outcome => drop(outcome?),
        }
    }
    Ok(needed.first().map(|(kind, key)| {
        let others = match needed.len() - 1 {
            0 => String::new(),
            count => format!(", and {count} more accounts or classes"),
        };
        format!(
            "rollcall made up the {kind} {}{others}, which the dump names and does not hold",
            key.name
        )
    }))
}
