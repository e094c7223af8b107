//! Creating and changing objects.

use rollcall_objects::{Failure, Key, Kind, Reply, Time};
use serde_json::{Value, json};

use crate::admission::validate_metadata;
use crate::{Api, delete, errors};

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
/// The metadata that only the server sets.
const SERVERS_OWN: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];

impl Api {
    pub(crate) fn create(&mut self, kind: Kind, key: &Key, mut object: Value, now: Time) -> Reply {
        validate_metadata(kind, key, &object)?;
        let uid = format!("{:032x}", self.uids.u128(..));
        let own = json!({"uid": uid, "generation": 1, "creationTimestamp": now});
        for field in SERVERS_OWN {
            copy(field, &own, &mut object["metadata"]);
        }
        match kind {
            // A node registers with its status.
            Kind::NODE => {}
            Kind::POD => object["status"] = json!({"phase": "Pending"}),
            _ => copy("status", &Value::Null, &mut object),
        }
        if kind == Kind::DAEMON_SET {
            set_template_generation(&mut object, 1);
        }
        self.admit(kind, key, &mut object)?;
        // As on a real server, quota has its say before the name is checked.
        if kind == Kind::POD {
            self.charge_for_pod(key)?;
        }
        if self.store.get(kind, key).is_some() {
            return Err(errors::already_exists(kind, key));
        }
        Ok(self.store.put(kind, key, object))
    }

    pub(crate) fn patch(&mut self, kind: Kind, key: &Key, patch: &Value) -> Reply {
        let (old, mut new) = self.patched(kind, key, patch)?;
        copy("status", &old, &mut new);
        self.admit(kind, key, &mut new)?;
        if kind == Kind::DAEMON_SET {
            let before = old["metadata"]["annotations"][TEMPLATE_GENERATION]
                .as_str()
                .and_then(|it| it.parse().ok());
            let is_new_template = new["spec"]["template"] != old["spec"]["template"];
            set_template_generation(&mut new, before.unwrap_or(0) + u64::from(is_new_template));
        }
        // A Deployment's annotations are copied to its ReplicaSet, so they count as its spec.
        let is_reannotated = kind == Kind::DEPLOYMENT
            && new["metadata"]["annotations"] != old["metadata"]["annotations"];
        if new["spec"] != old["spec"] || is_reannotated {
            next_generation(&mut new);
        }
        Ok(self.update(kind, key, &old, new))
    }

    pub(crate) fn patch_status(&mut self, kind: Kind, key: &Key, patch: &Value) -> Reply {
        let (old, mut new) = self.patched(kind, key, patch)?;
        copy("spec", &old, &mut new);
        Ok(self.update(kind, key, &old, new))
    }

    pub(crate) fn bind(&mut self, key: &Key, binding: &Value) -> Reply {
        let mut pod = self.store.load(Kind::POD, key)?;
        check_preconditions(Kind::POD, key, &binding["metadata"], &pod)?;
        if !pod["spec"]["nodeName"].is_null() || !pod["metadata"]["deletionTimestamp"].is_null() {
            return Err(errors::conflict(
                Kind::POD,
                key,
                "the pod is already assigned, or being deleted",
            ));
        }
        json_patch::merge(&mut pod, &json!({"spec": {"nodeName": binding["target"]["name"]}}));
        self.store.put(Kind::POD, key, pod);
        Ok(success())
    }

    /// The stored object, and what the patch makes of it.
    fn patched(&self, kind: Kind, key: &Key, patch: &Value) -> Result<(Value, Value), Failure> {
        let old = self.store.load(kind, key)?;
        check_preconditions(kind, key, &patch["metadata"], &old)?;
        let mut new = old.clone();
        json_patch::merge(&mut new, patch);
        validate_metadata(kind, key, &new)?;
        for field in SERVERS_OWN {
            copy(field, &old["metadata"], &mut new["metadata"]);
        }
        Ok((old, new))
    }

    /// A write that changes nothing gets no new version, and one may end a pending deletion.
    pub(crate) fn update(&mut self, kind: Kind, key: &Key, old: &Value, new: Value) -> String {
        if delete::is_free_to_go(&new) {
            self.store.remove(kind, key, new)
        } else if new == *old {
            new.to_string()
        } else {
            self.store.put(kind, key, new)
        }
    }
}

/// Refuses a request whose `uid` or `resourceVersion` is not the stored object's.
pub(crate) fn check_preconditions(
    kind: Kind,
    key: &Key,
    expected: &Value,
    stored: &Value,
) -> Result<(), Failure> {
    let differs = |field: &&str| {
        !expected[*field].is_null() && expected[*field] != stored["metadata"][*field]
    };
    match ["uid", "resourceVersion"].into_iter().find(differs) {
        Some(field) => Err(errors::conflict(kind, key, format!("the object has another {field}"))),
        None => Ok(()),
    }
}

pub(crate) fn next_generation(object: &mut Value) {
    let generation = &mut object["metadata"]["generation"];
    *generation = json!(generation.as_i64().unwrap_or(0) + 1);
}

pub(crate) fn success() -> String {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Success"}).to_string()
}

fn set_template_generation(object: &mut Value, generation: u64) {
    let annotations = json!({TEMPLATE_GENERATION: generation.to_string()});
    json_patch::merge(object, &json!({"metadata": {"annotations": annotations}}));
}

/// Gives `to` the field as `from` has it, or lacks it.
fn copy(field: &str, from: &Value, to: &mut Value) {
    if let Some(fields) = to.as_object_mut() {
        fields.remove(field);
        fields.extend(from.get(field).map(|value| (field.to_owned(), value.clone())));
    }
}
