//! Creating objects, and restoring them from a dump.

use rollcall_objects::names::NAME_ALPHABET;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use fastrand::Rng;

use super::stages;
use crate::admission::HookStage;
use crate::attributes::{Attributes, Operation};
use crate::decode;
use crate::errors::Result;
use crate::json::Edit;
use crate::managed_fields::{FieldManager, FieldTracker};
use crate::registry::{self, Strategy};
use crate::schema::ResourceSchema;
use crate::{Api, ApiResponse, Fields, Subresource, WriteOptions, admission, conversion, uid};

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
        decode::require_type(&object, &schema, options)?;
        decode_new(&schema, namespace, &mut object, options)?;
        let tracker = options.field_manager.map(|name| FieldTracker {
            schema: &schema,
            subresource: Subresource::None,
            manager: FieldManager { name, now },
        });
        let managers = tracker.map(|tracker| tracker.after_creation(&object)).transpose()?;
        object["metadata"].set("managedFields", managers);
        self.add(&schema, object, options, now)
    }

    /// Creates an object that has been through [`decode_new`].
    pub(super) fn add(
        &mut self,
        schema: &ResourceSchema,
        mut object: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let (kind, strategy) = (schema.kind(), Strategy::of(schema, Subresource::None));
        let mut rng = self.fork_rng(options);
        self.check_definition(kind, object["metadata"]["name"].text())?;
        for field in [
            "uid",
            "creationTimestamp",
            "deletionTimestamp",
            "deletionGracePeriodSeconds",
            "selfLink",
        ] {
            object["metadata"].remove(field);
        }
        let asked = key_of(&object["metadata"]);
        let attributes = self.attributes(schema, &asked, options, now);
        self.call_hook(HookStage::Submitted, &attributes, &mut object)?;
        admission::mutate(&attributes, &mut object)?;
        decode::set_namespace(&mut object, kind, &asked.namespace)?;

        let key = self.fill_system_fields(kind, &mut object["metadata"], &mut rng, now);
        object["metadata"].set("generation", strategy.has_generation.then_some(1));
        if !strategy.keeps_initial_status {
            stages::reset_status(schema, &mut object)?;
        }
        let attributes = self.attributes(schema, &key, options, now);
        self.prepare_and_validate(&attributes, &mut object, &mut rng)?;
        // As on a real server, quota is checked before the name is.
        let charges = admission::validate(&attributes, &object)?;
        self.call_hook(HookStage::Admitted, &attributes, &mut object)?;
        if object["metadata"]["resourceVersion"].is_string() && !options.dry_run {
            let message = "resourceVersion should not be set on objects to be created";
            return Err(StatusError::new(500, "", message));
        }
        self.check_room(kind, &key)?;
        let kind = conversion::to_storage(&self.state, kind, &mut object, options)?;

        stages::check_storable(kind, &object, options)?;
        self.charge(charges, options)?;
        if kind == Kind::EVENT && self.state.store.count(kind) >= MAX_EVENTS && !options.dry_run {
            self.forget_old_events()?;
        }
        Ok(ApiResponse { json: self.commit(kind, &key, &mut object, options)?, is_created: true })
    }

    pub(super) fn check_room(&self, kind: Kind, key: &Key) -> Result<()> {
        let capacity = self.state.config.capacity;
        if self.get(kind, key).is_some() {
            return Err(StatusError::already_exists(kind, &key.name));
        }
        if self.state.store.count(kind) >= capacity {
            let cause = format!("rollcall's sandbox holds at most {capacity} {}", kind.plural());
            return Err(StatusError::forbidden(kind, &key.name, cause));
        }
        Ok(())
    }

    /// Stores an object as another cluster had it, with its UID, age and status, replacing any
    /// of the same name. It passes no admission, and is validated as an update that changes nothing,
    /// since it may hold what only an update can set.
    pub fn restore(
        &mut self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
        options: WriteOptions,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        // Its managers are another cluster's, and their record is half of a pod's size.
        object.get_mut("metadata").map(|metadata| metadata.remove("managedFields"));
        decode_new(&schema, namespace, &mut object, options)?;
        let key = key_of(&object["metadata"]);
        let attributes = Attributes {
            operation: Operation::Update,
            old: Some(&object),
            ..self.attributes(&schema, &key, options, Time::default())
        };
        Strategy::of(&schema, Subresource::None).check(&object, &attributes)?;
        if kind == Kind::SERVICE {
            self.allocator.check_free(&key, &object)?;
        }
        let kind = conversion::to_storage_if_built_in(kind, &mut object)?;
        if let Some(displaced) = self.state.store.get(kind, &key) {
            self.state.store.put(kind, &key, &mut displaced.value()?, None, true)?;
        }
        Ok(self.commit(kind, &key, &mut object, options)?.into())
    }

    /// Generates the name and sets the metadata that only the server may set.
    pub(super) fn fill_system_fields(
        &self,
        kind: Kind,
        metadata: &mut Value,
        rng: &mut Rng,
        now: Time,
    ) -> Key {
        if metadata.get("name").is_none()
            && let Some(prefix) = metadata["generateName"].as_str()
        {
            let prefix: String = prefix.chars().take(58).collect();
            while metadata.get("name").is_none()
                || self.state.store.get(kind, &key_of(metadata)).is_some()
            {
                let suffix = (0..5).filter_map(|_| rng.choice(*NAME_ALPHABET)).map(char::from);
                metadata.set("name", prefix.chars().chain(suffix).collect::<String>());
            }
        }
        metadata.set("uid", uid::generate(rng));
        metadata.set("creationTimestamp", json!(now));
        key_of(metadata)
    }

    fn forget_old_events(&mut self) -> Result<()> {
        let mut events: Vec<_> = self.all(Kind::EVENT).cloned().collect();
        events.sort_by_key(|event| event.version);
        for event in events.iter().take(MAX_EVENTS / 2) {
            self.state.store.put(Kind::EVENT, &event.key, &mut event.value()?, None, true)?;
        }
        Ok(())
    }
}

fn key_of(metadata: &Value) -> Key {
    Key::new(metadata["namespace"].text(), metadata["name"].text())
}

/// Decodes a new object and fills in its defaults.
pub(super) fn decode_new(
    schema: &ResourceSchema,
    namespace: &str,
    object: &mut Value,
    options: WriteOptions,
) -> Result<()> {
    decode::object(object, schema, options)?;
    decode::set_namespace(object, schema.kind(), namespace)?;
    registry::set_defaults(schema, object)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ApiConfig;

    #[test]
    fn a_full_store_of_events_forgets_the_oldest_but_not_for_a_dry_run() {
        let (mut api, real) = (Api::new(0, ApiConfig::default()), WriteOptions::default());
        api.create(
            Kind::NAMESPACE,
            "",
            json!({"metadata": {"name": "lab"}}),
            real,
            Time::default(),
        )
        .unwrap();
        let event = |name: &str| json!({"metadata": {"name": name}, "involvedObject": {"namespace": "lab"}});
        for number in 0..MAX_EVENTS {
            let key = Key::new("lab", number.to_string());
            api.commit(Kind::EVENT, &key, &mut event(&key.name), real).unwrap();
        }
        let (version, dry_run) = (api.version(), WriteOptions { dry_run: true, ..real });
        api.create(Kind::EVENT, "lab", event("new"), dry_run, Time::default()).unwrap();
        assert_eq!(api.version(), version);
        api.create(Kind::EVENT, "lab", event("new"), real, Time::default()).unwrap();
        assert_eq!(api.all(Kind::EVENT).count(), MAX_EVENTS / 2 + 1);
    }
}
