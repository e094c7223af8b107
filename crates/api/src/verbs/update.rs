//! Changing objects, by replacement or by patch.

use std::slice;
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::Value;

use super::commit::{is_ready_for_removal, next_generation};
use super::preconditions::{check_uid, check_version};
use super::stages;
use super::subresources::{absent_replicas, scale_of, with_replicas};
use crate::admission::HookStage;
use crate::attributes::{Attributes, Operation};
use crate::decode;
use crate::errors::{MAX_OBJECT_BYTES, Result, invalid_cause, invalid_value, too_large};
use crate::json::Edit;
use crate::managed_fields::{FieldManager, FieldTracker};
use crate::registry::{self, Strategy};
use crate::schema::ResourceSchema;
use crate::storage::{self, has_pod_spec};
use crate::{
    Api, ApiResponse, Fields, Patch, Stored, Subresource, WriteOptions, admission, conversion,
    managed_fields,
};

/// The metadata that only the server sets. An update cannot change it.
const SYSTEM_FIELDS: [&str; 3] = ["resourceVersion", "generation", "creationTimestamp"];
/// The same, but an update that tries is refused.
const IMMUTABLE_FIELDS: [&str; 4] =
    ["name", "uid", "deletionTimestamp", "deletionGracePeriodSeconds"];

/// One write to a stored object or its subresource.
pub(super) struct Update<'a> {
    schema: ResourceSchema,
    subresource: Subresource,
    pub(super) old: Value,
    /// Whether `old` lacks the spec.
    skips_spec: bool,
    stored: Arc<Stored>,
    options: WriteOptions<'a>,
    now: Time,
}

impl Api {
    /// Replaces an object or its subresource. Some kinds are created if they are not there.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        mut object: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        let strategy = Strategy::of(&schema, subresource);
        let body_schema = schema.for_body(subresource);
        decode::require_type(&object, &body_schema, options)?;
        decode::object(&mut object, &body_schema, options)?;
        decode::check_name(&object, key)?;
        let may_create = subresource == Subresource::None && strategy.creates_on_update;
        let stored =
            if may_create { self.get(kind, key) } else { Some(self.state.store.find(kind, key)?) };
        check_uid(kind, key, &object["metadata"], stored.map(|stored| &**stored))?;
        if stored.is_none() {
            self.authorize_creation(kind, key, options)?;
            object["metadata"].remove("resourceVersion");
            return self.create(kind, &key.namespace, object, options, now);
        }
        let update = self.open(kind, key, subresource, options, now, false)?;
        if strategy.needs_resource_version
            && subresource != Subresource::Scale
            && object["metadata"]["resourceVersion"].is_null()
        {
            let cause =
                invalid_cause("metadata.resourceVersion", "0: must be specified for an update");
            return Err(StatusError::invalid_as(
                kind.group(),
                kind.plural(),
                &key.name,
                vec![cause],
            ));
        }
        self.update(update, object, None)
    }

    /// Patches an object or its subresource.
    pub fn patch(
        &mut self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        patch: &Patch,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let skips_spec = subresource == Subresource::Status
            && has_pod_spec(kind)
            && !matches!(patch, Patch::Json(_))
            && !admission::may_review(&self.state, kind, subresource)?;
        let update = self.open(kind, key, subresource, options, now, skips_spec)?;
        let mut object = match subresource {
            Subresource::Scale => scale_of(&update.old, &update.schema),
            _ => update.old.clone(),
        };
        if skips_spec {
            object.remove("spec");
        }
        patch.apply(&mut object, &update.schema.for_body(subresource))?;
        if let Some(path) = absent_replicas(&update.old, &update.schema)
            .filter(|_| subresource == Subresource::Scale)
            && object["spec"]["replicas"].is_null()
        {
            return Err(StatusError::bad_request(format!(
                "the spec replicas field {path:?} cannot be empty"
            )));
        }
        update.decode_patched(&mut object)?;
        self.update(update, object, None)
    }

    /// Loads the object that a write is about to change.
    pub(super) fn open<'a>(
        &self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        options: WriteOptions<'a>,
        now: Time,
        skips_spec: bool,
    ) -> Result<Update<'a>> {
        let (stored, schema) = (Arc::clone(self.state.store.find(kind, key)?), self.schema(kind)?);
        let mut old = if skips_spec { stored.value_without_spec() } else { stored.value() }?;
        conversion::from_storage(&self.state, kind, slice::from_mut(&mut old), options)?;
        Ok(Update { schema, subresource, old, skips_spec, stored, options, now })
    }

    /// Admits, validates and stores the new state. `applied` is the `managedFields` of a server-side
    /// apply.
    pub(super) fn update(
        &mut self,
        update: Update<'_>,
        mut body: Value,
        mut applied: Option<Value>,
    ) -> Result<ApiResponse> {
        let Update { schema, subresource, old, stored, options, .. } = &update;
        let (kind, is_scale) = (schema.kind(), *subresource == Subresource::Scale);
        let (mut rng, unread_spec) =
            (self.fork_rng(*options), update.skips_spec.then_some(&**stored));
        decode::check_name(&body, &stored.key)?;
        decode::set_namespace(&mut body, kind, &stored.key.namespace)?;
        let attributes = Attributes {
            operation: Operation::Update,
            subresource: if is_scale { Subresource::None } else { *subresource },
            old: Some(old),
            unread_spec,
            ..self.attributes(schema, &stored.key, *options, update.now)
        };
        // Admission sees a Scale, and the strategy sees the object that has it.
        let old_scale = is_scale.then(|| scale_of(old, schema));
        let admitted = Attributes {
            subresource: *subresource,
            old: old_scale.as_ref().or(Some(old)),
            ..attributes
        };

        if !is_scale {
            update.complete(&mut body, applied.take())?;
        }
        admission::mutate(&admitted, &mut body)?;
        decode::set_namespace(&mut body, kind, &stored.key.namespace)?;
        check_version(kind, &body["metadata"], old)?;
        let mut new = update.keep_what_may_change(body, applied)?;
        self.prepare_and_validate(&attributes, &mut new, &mut rng)?;
        self.call_hook(HookStage::Admitted, &attributes, &mut new)?;
        if *subresource != Subresource::Status && registry::is_new_generation(schema, old, &new) {
            next_generation(&mut new);
        }
        let mut new_scale = is_scale.then(|| scale_of(&new, schema));
        let charges = admission::validate(&admitted, new_scale.as_ref().unwrap_or(&new))?;

        let mut is_changed = managed_fields::keep_times_unless_changed(old, &mut new);
        if conversion::is_needed(&self.state, kind) {
            conversion::to_storage(&self.state, kind, &mut new, *options)?;
            is_changed = storage::print(kind, &new, None, None)? != stored.json;
        }

        if is_changed {
            stages::check_storable(kind, &new, *options)?;
        }
        self.charge(charges, *options)?;
        // A write that changes nothing gets no new version.
        let mut json = stored.json.clone();
        if is_changed {
            let is_deletion = is_ready_for_removal(kind, &new);
            json = self.persist(kind, &stored.key, &mut new, unread_spec, is_deletion, *options)?;
        }
        if let Some(scale) = &mut new_scale {
            scale["metadata"].set("resourceVersion", new["metadata"]["resourceVersion"].take());
            json = scale.to_string().into();
        }
        Ok(json.into())
    }
}

impl Update<'_> {
    /// Gives a decoded object its defaults and its `managedFields`.
    fn complete(&self, new: &mut Value, applied: Option<Value>) -> Result<()> {
        if !self.skips_spec {
            registry::set_defaults(&self.schema, new)?;
        }
        let managers = applied.unwrap_or_else(|| self.managers_after(new));
        new["metadata"].set("managedFields", managers);
        Ok(())
    }

    /// The whole object, with the old values of what a write to this subresource cannot change.
    fn keep_what_may_change(&self, mut body: Value, applied: Option<Value>) -> Result<Value> {
        let old = &self.old;
        let mut new = match self.subresource {
            Subresource::Scale => {
                check_uid(
                    self.schema.kind(),
                    &self.stored.key,
                    &body["metadata"],
                    Some(&self.stored),
                )?;
                if self.schema.custom().is_none() {
                    registry::check_scale(self.schema.for_body(Subresource::Scale).kind(), &body)?;
                }
                let mut new = old.clone();
                let replicas = with_replicas(body["spec"]["replicas"].int(), &self.schema);
                json_patch::merge(&mut new, &replicas);
                self.complete(&mut new, applied)?;
                new
            }
            Subresource::Status => {
                let others =
                    old.entries().filter(|(name, _)| !matches!(&***name, "metadata" | "status"));
                let mut new: Value = others.map(|(name, value)| (name, value.clone())).collect();
                let mut metadata = body.remove("metadata");
                // Only the status of a built-in kind may change metadata too.
                if self.schema.custom().is_some() {
                    let managers = metadata.remove("managedFields");
                    metadata = old["metadata"].clone();
                    metadata.set("managedFields", managers);
                }
                new.set("metadata", metadata);
                new.set("status", body.remove("status"));
                new
            }
            Subresource::None if self.schema.has_status() => {
                body.set("status", old["status"].clone());
                body
            }
            _ => body,
        };
        for field in SYSTEM_FIELDS {
            new["metadata"].set(field, old["metadata"][field].clone());
        }
        // Once a deletion has begun, what a client says of its time is ignored.
        let is_terminating = old["metadata"]["deletionTimestamp"].is_string();
        let (name, mut causes) = (new["metadata"]["name"].text().to_owned(), Vec::new());
        for field in IMMUTABLE_FIELDS {
            let (given, stored) = (&new["metadata"][field], &old["metadata"][field]);
            if !(given.is_null()
                || given == stored
                || is_terminating && field == "deletionTimestamp")
            {
                causes.push(invalid_cause(
                    &format!("metadata.{field}"),
                    format!("{given}: field is immutable"),
                ));
            }
            new["metadata"].set(field, stored.clone());
        }
        if causes.is_empty() {
            Ok(new)
        } else {
            Err(StatusError::invalid(self.schema.kind(), &name, causes))
        }
    }

    pub(super) fn decode_patched(&self, object: &mut Value) -> Result<()> {
        if decode::size(object) > MAX_OBJECT_BYTES {
            return Err(too_large("the patched object would be larger than 3 MiB"));
        }
        let schema = self.schema.for_body(self.subresource);
        decode::object(object, &schema, self.options).map_err(|cause| {
            invalid_value(self.schema.kind(), &self.stored.key.name, "patch", cause)
        })
    }

    fn managers_after(&self, new: &mut Value) -> Value {
        let Some(name) = self.options.field_manager else {
            return self.old["metadata"]["managedFields"].clone();
        };
        let manager = FieldManager { name, now: self.now };
        FieldTracker { schema: &self.schema, subresource: self.subresource, manager }
            .after_update(&self.old, new)
    }
}
