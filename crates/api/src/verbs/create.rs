//! Creating objects, and restoring them from a dump.

use rollcall_objects::pod::NAME_ALPHABET;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use super::body;
use crate::form::Form;
use crate::json::Edit;
use crate::ownership::Tracker;
use crate::rules::{inert_part, lifecycle, validation};
use crate::{Answer, Api, Fields, Options, Part};

/// There is no clock to expire events by, so past this many the oldest half goes.
const MOST_EVENTS: usize = 40_000;

impl Api {
    /// Creates an object. A kind without namespaces ignores `namespace`.
    pub fn create(
        &mut self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
        options: Options,
        now: Time,
    ) -> Result<Answer, StatusError> {
        let form = self.form(kind)?;
        let warnings = prepare(kind, &form, namespace, &mut object, options)?;
        let tracker =
            options.writer.map(|writer| Tracker { kind, form: &form, part: Part::Main, writer });
        let managers = tracker.map(|it| it.after_creation(&object)).transpose()?;
        object["metadata"].set("managedFields", managers);
        self.add(kind, &form, object, warnings, options, now)
    }

    /// Creates an object that is prepared.
    pub(super) fn add(
        &mut self,
        kind: Kind,
        form: &Form,
        mut object: Value,
        warnings: Vec<String>,
        options: Options,
        now: Time,
    ) -> Result<Answer, StatusError> {
        if object["metadata"]["resourceVersion"].is_string() && !options.dry_run {
            return Err(StatusError::internal(
                "resourceVersion should not be set on objects to be created",
            ));
        }
        let key = self.identify(kind, &mut object, now);
        object["metadata"].set("generation", form.has_generation(kind).then_some(1));
        self.check_definition(kind)?;
        self.check_namespace(kind, &key)?;
        if self.store.count(kind) >= self.capacity {
            let cause =
                format!("rollcall's sandbox holds at most {} {}", self.capacity, kind.plural());
            return Err(StatusError::forbidden(kind, &key.name, cause));
        }
        if kind == Kind::POD {
            self.limit(&key, &mut object["spec"])?;
        }
        lifecycle::begin(kind, form, &mut object)?;
        self.admit(kind, &mut object)?;
        self.check(kind, form, &key, &mut object, None)?;
        // As on a real server, quota has its say before the name is checked.
        let charges = self.charges_for(kind, &key, &object)?;
        if self.store.get(kind, &key).is_some() {
            return Err(StatusError::already_exists(kind, &key.name));
        }
        for (quota, mut charged) in charges {
            self.commit(Kind::RESOURCE_QUOTA, &quota, &mut charged, options);
        }
        if kind == Kind::EVENT && self.store.count(kind) >= MOST_EVENTS {
            self.forget_old_events()?;
        }
        Ok(Answer { json: self.commit(kind, &key, &mut object, options), warnings })
    }

    /// Stores an object as another cluster had it, with its UID, age and status, in place of any
    /// of its name. It is validated, but no quota is charged.
    pub fn restore(
        &mut self,
        kind: Kind,
        namespace: &str,
        mut object: Value,
    ) -> Result<Answer, StatusError> {
        let form = self.form(kind)?;
        // Its managers are another cluster's, and their record is half of a pod's size.
        object.get_mut("metadata").map(|metadata| metadata.remove("managedFields"));
        let warnings = prepare(kind, &form, namespace, &mut object, Options::default())?;
        let metadata = &object["metadata"];
        let key = Key::new(metadata["namespace"].text(), metadata["name"].text());
        validation::check(kind, &form, &object, None)?;
        if kind == Kind::SERVICE {
            self.allocations.check_free(&key, &object)?;
        }
        if let Some(displaced) = self.store.get(kind, &key) {
            self.store.put(kind, &key, &mut displaced.value()?, true);
        }
        Ok(Answer { json: self.commit(kind, &key, &mut object, Options::default()), warnings })
    }

    /// The steps that a creation and an update share, once the object has its final form.
    pub(super) fn check(
        &mut self,
        kind: Kind,
        form: &Form,
        key: &Key,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<(), StatusError> {
        if kind == Kind::SERVICE {
            self.allocations.assign(key, object, old, &mut self.rng)?;
        }
        validation::check(kind, form, object, old)?;
        self.hook.as_mut().map_or(Ok(()), |hook| Ok(hook(kind, object)?))
    }

    /// Sets the metadata that only the server does.
    fn identify(&mut self, kind: Kind, object: &mut Value, now: Time) -> Key {
        let metadata = &mut object["metadata"];
        let key_of =
            |metadata: &Value| Key::new(metadata["namespace"].text(), metadata["name"].text());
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

    fn forget_old_events(&mut self) -> Result<(), StatusError> {
        let mut events: Vec<_> = self.all(Kind::EVENT).cloned().collect();
        events.sort_by_key(|event| event.version);
        for event in events.iter().take(MOST_EVENTS / 2) {
            self.store.put(Kind::EVENT, &event.key, &mut event.value()?, true);
        }
        Ok(())
    }
}

pub(super) fn prepare(
    kind: Kind,
    form: &Form,
    namespace: &str,
    object: &mut Value,
    options: Options,
) -> Result<Vec<String>, StatusError> {
    let mut warnings = body::decode(object, (kind.api_version(), kind.name()), form, options)?;
    body::place(object, kind, namespace)?;
    form.fill_defaults(object)?;
    warnings.extend(inert_part(kind, object));
    Ok(warnings)
}
