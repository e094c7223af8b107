//! Changing objects, by replacement or by patch.

use std::sync::Arc;

use rollcall_objects::schema::{Message, Schema};
use rollcall_objects::{Key, Kind, apply_strategic_merge};
use serde::Deserialize;
use serde_json::Value;

use super::subresources::{SCALE, scale_of};
use super::{body, check_preconditions, next_generation};
use crate::json::Edit;
use crate::rules::{defaults, lifecycle, validation};
use crate::{Answer, Api, Cause, Fields, Options, Part, Refusal, Stored};

/// The metadata that only the server sets.
const SERVERS_OWN: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];
/// As on a real server. A few copies can double an object again and again.
const MOST_OPERATIONS: usize = 10_000;
const MOST_COPIED_BYTES: usize = 3 << 20;
/// What a request can carry, so that whatever is stored can be sent back.
const MOST_PATCHED_BYTES: usize = 3 << 20;

/// A change to an object, as a client describes it.
#[derive(Clone, Debug)]
pub enum Patch {
    /// RFC 7386.
    Merge(Value),
    /// Kubernetes' own, which merges lists by key.
    Strategic(Value),
    /// RFC 6902.
    Json(Value),
}

impl Api {
    /// Replaces a part of an object.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        object: Value,
        options: Options,
    ) -> Result<Answer, Refusal> {
        self.update(kind, key, part, options, Stored::value, |_, message| {
            let mut object = object;
            let warnings = body::decode(&mut object, label(kind, part), message, options)?;
            Ok((object, warnings))
        })
    }

    /// Patches a part of an object.
    pub fn patch(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        patch: &Patch,
        options: Options,
    ) -> Result<Answer, Refusal> {
        let reads_spec = part != Part::Status || options.dry_run || matches!(patch, Patch::Json(_));
        let load = if reads_spec { Stored::value } else { Stored::outline };
        self.update(kind, key, part, options, load, |old, message| {
            let mut object = match (part, patch) {
                (Part::Scale, _) => scale_of(old),
                // The spec is most of an object, and this write can neither read nor change it.
                (Part::Status, Patch::Merge(_) | Patch::Strategic(_)) => old
                    .entries()
                    .filter(|(name, _)| *name != "spec")
                    .map(|(name, it)| (name, it.clone()))
                    .collect(),
                _ => old.clone(),
            };
            patch.apply(&mut object, message)?;
            if body::size(&object) > MOST_PATCHED_BYTES {
                let message = "the patched object would be larger than 3 MiB";
                return Err(Refusal::new(413, "RequestEntityTooLarge", message));
            }
            let warnings = body::decode(&mut object, label(kind, part), message, options).map_err(
                |cause| {
                    let message = format!("Invalid value: {cause}");
                    let cause =
                        Cause { reason: "FieldValueInvalid", message, field: "patch".to_owned() };
                    Refusal::invalid(kind, &key.name, vec![cause])
                },
            )?;
            Ok((object, warnings))
        })
    }

    fn update(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        options: Options,
        load: fn(&Stored) -> Result<Value, Refusal>,
        propose: impl FnOnce(&Value, &Message) -> Result<(Value, Vec<String>), Refusal>,
    ) -> Result<Answer, Refusal> {
        let stored = Arc::clone(self.store.find(kind, key)?);
        let (mut old, message) = (load(&stored)?, body::message_of(kind)?);
        let scale =
            (part == Part::Scale).then(|| Schema::get().message_of(SCALE.0, SCALE.1)).flatten();
        let (mut new, warnings) = propose(&old, scale.unwrap_or(message))?;
        let name = new["metadata"]["name"].text();
        if key.name != name {
            let message = format!(
                "the name of the object ({name}) does not match the name on the URL ({})",
                key.name
            );
            return Err(Refusal::bad_request(message));
        }
        body::place(&mut new, kind, &key.namespace)?;
        check_preconditions(kind, &new["metadata"], &old)?;
        for field in SERVERS_OWN {
            new["metadata"].set(field, old["metadata"][field].clone());
        }

        let is_changed = match part {
            Part::Status => take_status(kind, &mut old, new)?,
            Part::Finalize => {
                let finalizers = new["spec"].remove("finalizers");
                let is_changed = old["spec"]["finalizers"] != finalizers;
                old["spec"].set("finalizers", finalizers);
                is_changed
            }
            Part::Main | Part::Scale => {
                if part == Part::Scale {
                    let replicas = new["spec"]["replicas"].int();
                    new = old.clone();
                    new["spec"].set("replicas", replicas);
                }
                defaults::apply(&mut new, message);
                lifecycle::carry_over(kind, &old, &mut new);
                self.check(kind, key, &mut new, Some(&old))?;
                if lifecycle::is_new_generation(kind, &old, &new) {
                    next_generation(&mut new);
                }
                std::mem::replace(&mut old, new) != old
            }
        };
        // A write that changes nothing gets no new version.
        let mut json = if is_changed {
            self.commit(kind, key, &mut old, options)
        } else {
            Arc::clone(&stored.json)
        };
        if part == Part::Scale {
            json = scale_of(&old).to_string().into();
        }
        Ok(Answer { json, warnings })
    }
}

/// Gives `stored` the status and the metadata of `new`, and says whether that changes it.
fn take_status(kind: Kind, stored: &mut Value, mut new: Value) -> Result<bool, Refusal> {
    let fixed: &[&str] = match kind {
        Kind::DEPLOYMENT => &["labels"],
        Kind::POD => &["ownerReferences"],
        _ => &[],
    };
    for field in fixed {
        new["metadata"].set(field, stored["metadata"][field].clone());
    }
    if kind == Kind::POD {
        new["status"].fill("qosClass", stored["status"]["qosClass"].clone());
    }
    let has_new_metadata = new["metadata"] != stored["metadata"];
    if has_new_metadata {
        validation::check_metadata(kind, &new, Some(stored))?;
    }
    if kind.group() == "apps" || kind == Kind::REPLICATION_CONTROLLER {
        validation::check_counts(kind, &new)?;
    }
    let is_changed = has_new_metadata || new["status"] != stored["status"];
    for field in ["metadata", "status"] {
        stored.set(field, new.remove(field));
    }
    Ok(is_changed)
}

fn label(kind: Kind, part: Part) -> body::Label {
    if part == Part::Scale { SCALE } else { (kind.api_version(), kind.name()) }
}

impl Patch {
    fn apply(&self, object: &mut Value, message: &Message) -> Result<(), Refusal> {
        match self {
            Self::Merge(patch) if patch.is_object() => json_patch::merge(object, patch),
            Self::Merge(_) => return Err(Refusal::bad_request("a merge patch must be an object")),
            Self::Strategic(patch) => {
                apply_strategic_merge(object, patch, message).map_err(Refusal::bad_request)?
            }
            Self::Json(patch) => apply_operations(object, patch)?,
        }
        Ok(())
    }
}

fn apply_operations(object: &mut Value, patch: &Value) -> Result<(), Refusal> {
    use json_patch::PatchOperation::{Add, Copy, Move, Replace};
    let too_large =
        |what| Refusal::new(413, "RequestEntityTooLarge", format!("a JSON patch may {what}"));
    let operations = json_patch::Patch::deserialize(patch).map_err(Refusal::bad_request)?;
    if operations.len() > MOST_OPERATIONS {
        return Err(too_large(format!("have at most {MOST_OPERATIONS} operations")));
    }
    let mut copied = 0;
    for operation in operations.iter() {
        let placed = match operation {
            Add(json_patch::AddOperation { value, .. })
            | Replace(json_patch::ReplaceOperation { value, .. }) => Some(value),
            Copy(json_patch::CopyOperation { from, .. })
            | Move(json_patch::MoveOperation { from, .. }) => {
                object.pointer(from.as_str()).inspect(|value| copied += value.to_string().len())
            }
            _ => None,
        };
        if copied > MOST_COPIED_BYTES {
            return Err(too_large(format!("copy at most {MOST_COPIED_BYTES} bytes")));
        }
        if operation.path().count() + placed.map_or(0, body::depth) > body::DEEPEST {
            return Err(too_large(format!("nest at most {} levels", body::DEEPEST)));
        }
        json_patch::patch_unsafe(object, std::slice::from_ref(operation)).map_err(|cause| {
            Refusal::new(
                422,
                "Invalid",
                format!("the JSON patch cannot be applied: {}: {}", cause.path, cause.kind),
            )
        })?;
    }
    Ok(())
}
