//! Changing objects, by replacement or by patch.

use std::sync::Arc;

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::commit::{check_preconditions, is_ready_for_removal, next_generation};
use super::decode;
use super::subresources::{scale_of, with_replicas};
use crate::errors::{MAX_OBJECT_BYTES, Result, invalid_value, too_large};
use crate::json::Edit;
use crate::managed_fields::FieldTracker;
use crate::schema::ResourceSchema;
use crate::storage::Unparsed;
use crate::{
    Api, ApiResponse, Fields, Patch, Stored, Subresource, WriteOptions, managed_fields, strategy,
    validation,
};

/// The metadata that only the server sets.
const SYSTEM_FIELDS: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];

/// One write to a stored object or its subresource.
pub(super) struct Update<'a> {
    schema: ResourceSchema,
    subresource: Subresource,
    pub(super) old: Value,
    /// The spec, if `old` lacks it.
    unparsed: Option<Unparsed>,
    stored: Arc<Stored>,
    options: WriteOptions<'a>,
}

impl Api {
    /// Replaces an object or its subresource.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        mut object: Value,
        options: WriteOptions,
    ) -> Result<ApiResponse> {
        let update = self.open(kind, key, subresource, options, false)?;
        let warnings = update.decode(&mut object)?;
        if update.schema.custom().is_some()
            && subresource != Subresource::Scale
            && object["metadata"]["resourceVersion"].is_null()
        {
            let detail = "0: must be specified for an update";
            return Err(invalid_value(kind, &key.name, "metadata.resourceVersion", detail));
        }
        self.update(update, object, warnings, None)
    }

    /// Patches an object or its subresource.
    pub fn patch(
        &mut self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        patch: &Patch,
        options: WriteOptions,
    ) -> Result<ApiResponse> {
        let reads_spec = subresource != Subresource::Status
            || options.dry_run
            || matches!(patch, Patch::Json(_));
        let update =
            self.open(kind, key, subresource, options, !reads_spec && has_pod_spec(kind))?;
        let mut object = match subresource {
            Subresource::Scale => scale_of(&update.old, &update.schema),
            // This write can neither read nor change the spec.
            _ if !reads_spec => {
                let others = update.old.entries().filter(|(name, _)| *name != "spec");
                others.map(|(name, it)| (name, it.clone())).collect()
            }
            _ => update.old.clone(),
        };
        patch.apply(&mut object, &update.schema.for_body(subresource))?;
        let warnings = update.decode_patched(&mut object)?;
        self.update(update, object, warnings, None)
    }

    /// Loads the object that a write is about to change.
    pub(super) fn open<'a>(
        &self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        options: WriteOptions<'a>,
        skips_spec: bool,
    ) -> Result<Update<'a>> {
        let (stored, schema) = (Arc::clone(self.store.find(kind, key)?), self.schema(kind)?);
        let (mut old, unparsed) =
            if skips_spec { stored.value_except(&["spec"])? } else { (stored.value()?, None) };
        schema.convert(&mut old)?;
        Ok(Update { schema, subresource, old, unparsed, stored, options })
    }

    /// Validates and stores the new state. `applied` is the `managedFields` of a server-side apply.
    pub(super) fn update(
        &mut self,
        update: Update<'_>,
        body: Value,
        warnings: Vec<String>,
        applied: Option<Value>,
    ) -> Result<ApiResponse> {
        let new = update.complete(body, applied)?;
        let Update { schema, subresource, old: mut object, unparsed, stored, options } = update;
        let kind = schema.kind();
        let is_changed = match subresource {
            Subresource::None | Subresource::Scale => {
                self.update_main(&schema, &stored.key, &mut object, new)?
            }
            Subresource::Status if schema.custom().is_some() => {
                update_custom_status(&schema, &mut object, new)?
            }
            Subresource::Status => update_status(kind, &mut object, new)?,
            Subresource::Finalize => update_finalizers(&mut object, new),
        };
        // A write that changes nothing gets no new version.
        let mut json = Arc::clone(&stored.json);
        if is_changed {
            let (spec, is_deletion) = (unparsed.as_ref(), is_ready_for_removal(kind, &object));
            json = self.persist(kind, &stored.key, &mut object, spec, is_deletion, options)?;
        }
        if subresource == Subresource::Scale {
            json = scale_of(&object, &schema).to_string().into();
        }
        Ok(ApiResponse { json, warnings })
    }

    /// Like each `update_*`, this copies what it may from `new`, and says whether `stored` changed.
    fn update_main(
        &mut self,
        schema: &ResourceSchema,
        key: &Key,
        stored: &mut Value,
        mut new: Value,
    ) -> Result<bool> {
        strategy::prepare_for_update(schema, stored, &mut new);
        self.validate(schema, key, &mut new, Some(stored))?;
        if strategy::is_new_generation(schema, stored, &new) {
            next_generation(&mut new);
        }
        managed_fields::keep_times_if_unchanged(stored, &mut new);
        Ok(std::mem::replace(stored, new) != *stored)
    }
}

impl Update<'_> {
    /// Makes a decoded body into a whole object, with the server's metadata and the defaults.
    fn complete(&self, mut new: Value, applied: Option<Value>) -> Result<Value> {
        decode::check_name(&new, &self.stored.key)?;
        decode::set_namespace(&mut new, self.schema.kind(), &self.stored.key.namespace)?;
        check_preconditions(self.schema.kind(), &new["metadata"], &self.old)?;
        if self.subresource == Subresource::Scale {
            let replicas = with_replicas(new["spec"]["replicas"].int(), &self.schema);
            new = self.old.clone();
            json_patch::merge(&mut new, &replicas);
        }
        for field in SYSTEM_FIELDS {
            new["metadata"].set(field, self.old["metadata"][field].clone());
        }
        if self.subresource != Subresource::Status || self.schema.custom().is_some() {
            self.schema.fill_defaults(&mut new)?;
        }
        let managers = applied.unwrap_or_else(|| self.managers_after(&new));
        new["metadata"].set("managedFields", managers);
        Ok(new)
    }

    pub(super) fn decode_patched(&self, object: &mut Value) -> Result<Vec<String>> {
        if decode::size(object) > MAX_OBJECT_BYTES {
            return Err(too_large("the patched object would be larger than 3 MiB"));
        }
        self.decode(object).map_err(|cause| {
            invalid_value(self.schema.kind(), &self.stored.key.name, "patch", cause)
        })
    }

    fn decode(&self, object: &mut Value) -> Result<Vec<String>> {
        decode::object(object, &self.schema.for_body(self.subresource), self.options)
    }

    fn managers_after(&self, new: &Value) -> Value {
        let Some(manager) = self.options.field_manager else {
            return self.old["metadata"]["managedFields"].clone();
        };
        FieldTracker { schema: &self.schema, subresource: self.subresource, manager }
            .after_update(&self.old, new)
    }
}

/// Pods and workloads. Their spec is large, and storing them does not read it.
fn has_pod_spec(kind: Kind) -> bool {
    matches!(kind, Kind::POD | Kind::REPLICATION_CONTROLLER)
        || matches!(kind.group(), "apps" | "batch")
}

fn update_finalizers(namespace: &mut Value, mut new: Value) -> bool {
    let finalizers = new["spec"].remove("finalizers");
    let is_changed = namespace["spec"]["finalizers"] != finalizers;
    namespace["spec"].set("finalizers", finalizers);
    is_changed
}

fn update_custom_status(
    schema: &ResourceSchema,
    stored: &mut Value,
    mut new: Value,
) -> Result<bool> {
    let mut changed = stored.clone();
    changed.set("status", new.remove("status"));
    changed["metadata"].set("managedFields", new["metadata"].remove("managedFields"));
    validation::check(schema, &changed, Some(stored))?;
    Ok(std::mem::replace(stored, changed) != *stored)
}

/// The status subresource of a built-in kind may change metadata too.
fn update_status(kind: Kind, stored: &mut Value, mut new: Value) -> Result<bool> {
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
