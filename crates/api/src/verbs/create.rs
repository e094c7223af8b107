//! Creating objects, and restoring them from a dump.

use rollcall_objects::names::NAME_ALPHABET;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use super::decode;
use crate::errors::Result;
use crate::json::Edit;
use crate::managed_fields::FieldTracker;
use crate::schema::ResourceSchema;
use crate::{
    Api, ApiResponse, Fields, Subresource, WriteOptions, admission, defaults, strategy, validation,
};

/// There is no clock to expire events by, so past this many the oldest half goes.
const MAX_EVENTS: usize = 40_000;

impl Api {
    /// Creates an object. A kind without namespaces ignores `namespace`.
    pub fn create(
        &mut self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        let warnings = prepare(&schema, namespace, &mut object, options)?;
        let tracker = options.field_manager.map(|manager| FieldTracker {
            schema: &schema,
            subresource: Subresource::None,
            manager,
        });
        let managers = tracker.map(|it| it.after_creation(&object)).transpose()?;
        object["metadata"].set("managedFields", managers);
        self.add(&schema, object, warnings, options, now)
    }

    /// Creates an object that has been through [`prepare`].
    pub(super) fn add(
        &mut self,
        schema: &ResourceSchema,
        mut object: Value,
        warnings: Vec<String>,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let kind = schema.kind();
        if object["metadata"]["resourceVersion"].is_string() && !options.dry_run {
            return Err(StatusError::internal(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        let key = self.fill_system_fields(kind, &mut object, now);
        object["metadata"].set("generation", strategy::has_generation(schema).then_some(1));
        self.check_definition(kind)?;
        admission::check_namespace(&self.store, kind, &key)?;
        if self.store.count(kind) >= self.capacity {
            let cause =
                format!("rollcall's sandbox holds at most {} {}", self.capacity, kind.plural());
            return Err(StatusError::forbidden(kind, &key.name, cause));
        }
        if kind == Kind::POD {
            admission::apply_limit_ranges(&self.store, &key, &mut object["spec"])?;
            // A LimitRange may add requests, and the next update must not find new defaults.
            defaults::pod_level_requests(&mut object["spec"]);
        }
        strategy::prepare_for_create(schema, &mut object)?;
        admission::mutate(&self.store, kind, &mut object)?;
        self.validate(schema, &key, &mut object, None)?;
        // As on a real server, quota is checked before the name is.
        let charges = admission::charge_quotas(&self.store, kind, &key, &object)?;
        if self.store.get(kind, &key).is_some() {
            return Err(StatusError::already_exists(kind, &key.name));
        }
        for (quota, mut charged) in charges {
            self.commit(Kind::RESOURCE_QUOTA, &quota, &mut charged, options)?;
        }
        if kind == Kind::EVENT && self.store.count(kind) >= MAX_EVENTS {
            self.forget_old_events()?;
        }
        Ok(ApiResponse { json: self.commit(kind, &key, &mut object, options)?, warnings })
    }

    /// Stores an object as another cluster had it, with its UID, age and status, replacing any
    /// of the same name. It is validated, but no quota is charged.
    pub fn restore(
        &mut self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        // Its managers are another cluster's, and their record is half of a pod's size.
        object.get_mut("metadata").map(|metadata| metadata.remove("managedFields"));
        let warnings = prepare(&schema, namespace, &mut object, WriteOptions::default())?;
        let key = key_of(&object["metadata"]);
        validation::check(&schema, &object, None)?;
        if kind == Kind::SERVICE {
            self.allocator.check_free(&key, &object)?;
        }
        if let Some(displaced) = self.store.get(kind, &key) {
            self.store.put(kind, &key, &mut displaced.value()?, None, true)?;
        }
        let json = self.commit(kind, &key, &mut object, WriteOptions::default())?;
        Ok(ApiResponse { json, warnings })
    }

    /// The steps that a creation and an update share, from a Service's addresses to the hook.
    pub(super) fn validate(
        &mut self,
        schema: &ResourceSchema,
        key: &Key,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<()> {
        let kind = schema.kind();
        if kind == Kind::SERVICE {
            self.allocator.assign(key, object, old, &mut self.rng)?;
        }
        validation::check(schema, object, old)?;
        self.hook.as_mut().map_or(Ok(()), |hook| hook(kind, object))
    }

    /// Generates the name and sets the metadata that only the server may set.
    fn fill_system_fields(&mut self, kind: Kind, object: &mut Value, now: Time) -> Key {
        let metadata = &mut object["metadata"];
        if metadata.get("name").is_none()
            && let Some(prefix) = metadata["generateName"].as_str()
        {
            let prefix: String = prefix.chars().take(58).collect();
            while metadata.get("name").is_none()
                || self.store.get(kind, &key_of(metadata)).is_some()
            {
                let suffix = (0..5).filter_map(|_| self.rng.choice(*NAME_ALPHABET)).map(char::from);
                metadata.set("name", prefix.chars().chain(suffix).collect::<String>());
            }
        }
        let hex = format!("{:032x}", self.rng.u128(..));
        let uid = format!(
            "{}-{}-4{}-a{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        );
        metadata.set("uid", uid);
        metadata.set("creationTimestamp", json!(now));
        for field in
            ["resourceVersion", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"]
        {
            metadata.remove(field);
        }
        key_of(metadata)
    }

    fn forget_old_events(&mut self) -> Result<()> {
        let mut events: Vec<_> = self.all(Kind::EVENT).cloned().collect();
        events.sort_by_key(|event| event.version);
        for event in events.iter().take(MAX_EVENTS / 2) {
            self.store.put(Kind::EVENT, &event.key, &mut event.value()?, None, true)?;
        }
        Ok(())
    }
}

fn key_of(metadata: &Value) -> Key {
    Key::new(metadata["namespace"].text(), metadata["name"].text())
}

/// Decodes a new object and fills in its defaults. Returns the warnings.
pub(super) fn prepare(
    schema: &ResourceSchema,
    namespace: &str,
    object: &mut Value,
    options: WriteOptions,
) -> Result<Vec<String>> {
    let kind = schema.kind();
    let mut warnings = decode::object(object, schema, options)?;
    decode::set_namespace(object, kind, namespace)?;
    schema.fill_defaults(object)?;
    warnings.extend(admission::never_called_warning(kind, object));
    Ok(warnings)
}
