//! Changing objects, by replacement or by patch.

use std::sync::Arc;

use rollcall_objects::schema::Schema;
use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::subresources::{SCALE, scale_of, sized};
use super::{body, check_preconditions, next_generation};
use crate::form::Form;
use crate::json::Edit;
use crate::ownership::Tracker;
use crate::rules::{lifecycle, validation};
use crate::{Answer, Api, Fields, Options, Part, Patch, Stored, ownership};

/// The metadata that only the server sets.
const SERVERS_OWN: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];
/// What a request can carry, so that whatever is stored can be sent back.
const MOST_PATCHED_BYTES: usize = 3 << 20;

/// One write to a part of a stored object.
pub(super) struct Update<'a> {
    pub(super) kind: Kind,
    pub(super) form: Form,
    pub(super) part: Part,
    pub(super) old: Value,
    stored: Arc<Stored>,
    options: Options<'a>,
}

impl Api {
    /// Replaces a part of an object.
    pub fn replace(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        mut object: Value,
        options: Options,
    ) -> Result<Answer, StatusError> {
        let update = self.open(kind, key, part, options, Stored::value)?;
        let warnings = update.decode(&mut object)?;
        if update.form.custom().is_some()
            && part != Part::Scale
            && object["metadata"]["resourceVersion"].is_null()
        {
            let message = "Invalid value: 0: must be specified for an update".to_owned();
            let cause = StatusCause {
                reason: "FieldValueInvalid".into(),
                message,
                field: "metadata.resourceVersion".to_owned(),
            };
            return Err(StatusError::invalid(kind, &key.name, vec![cause]));
        }
        self.update(update, object, warnings, None)
    }

    /// Patches a part of an object.
    pub fn patch(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        patch: &Patch,
        options: Options,
    ) -> Result<Answer, StatusError> {
        let reads_spec = part != Part::Status || options.dry_run || matches!(patch, Patch::Json(_));
        let update = self.open(
            kind,
            key,
            part,
            options,
            if reads_spec { Stored::value } else { Stored::outline },
        )?;
        let mut object = match part {
            Part::Scale => scale_of(&update.old, &update.form),
            // The spec is most of an object, and this write can neither read nor change it.
            _ if !reads_spec => {
                let others = update.old.entries().filter(|(name, _)| *name != "spec");
                others.map(|(name, it)| (name, it.clone())).collect()
            }
            _ => update.old.clone(),
        };
        patch.apply(&mut object, &update.body_form())?;
        let warnings = update.decode_patched(&mut object)?;
        self.update(update, object, warnings, None)
    }

    pub(super) fn open<'a>(
        &self,
        kind: Kind,
        key: &Key,
        part: Part,
        options: Options<'a>,
        load: fn(&Stored) -> Result<Value, StatusError>,
    ) -> Result<Update<'a>, StatusError> {
        let (stored, form) = (Arc::clone(self.store.find(kind, key)?), self.form(kind)?);
        let mut old = load(&stored)?;
        form.refresh(&mut old)?;
        Ok(Update { kind, form, part, old, stored, options })
    }

    /// `applied` is the `managedFields` that an apply has worked out.
    pub(super) fn update(
        &mut self,
        mut update: Update<'_>,
        mut new: Value,
        warnings: Vec<String>,
        applied: Option<Value>,
    ) -> Result<Answer, StatusError> {
        let (kind, key) = (update.kind, &update.stored.key.clone());
        body::check_name(&new, key)?;
        body::place(&mut new, kind, &key.namespace)?;
        check_preconditions(kind, &new["metadata"], &update.old)?;
        if update.part == Part::Scale {
            let size = sized(new["spec"]["replicas"].int(), &update.form);
            new = update.old.clone();
            json_patch::merge(&mut new, &size);
        }
        for field in SERVERS_OWN {
            new["metadata"].set(field, update.old["metadata"][field].clone());
        }
        if update.part != Part::Status || update.form.custom().is_some() {
            update.form.fill_defaults(&mut new)?;
        }
        let managers = applied.unwrap_or_else(|| update.managers_after(&new));
        new["metadata"].set("managedFields", managers);

        let Update { form, part, old, stored, options, .. } = &mut update;
        let is_changed = match part {
            Part::Status if form.custom().is_some() => {
                let mut changed = old.clone();
                changed.set("status", new.remove("status"));
                changed["metadata"].set("managedFields", new["metadata"].remove("managedFields"));
                validation::check(kind, form, &changed, Some(old))?;
                std::mem::replace(old, changed) != *old
            }
            Part::Status => take_status(kind, old, new)?,
            Part::Finalize => {
                let finalizers = new["spec"].remove("finalizers");
                let is_changed = old["spec"]["finalizers"] != finalizers;
                old["spec"].set("finalizers", finalizers);
                is_changed
            }
            Part::Main | Part::Scale => {
                lifecycle::carry_over(kind, form, old, &mut new);
                self.check(kind, form, key, &mut new, Some(old))?;
                if lifecycle::is_new_generation(kind, form, old, &new) {
                    next_generation(&mut new);
                }
                ownership::keep_times_if_idle(old, &mut new);
                std::mem::replace(old, new) != *old
            }
        };
        // A write that changes nothing gets no new version.
        let mut json = if is_changed {
            self.commit(kind, key, old, *options)
        } else {
            Arc::clone(&stored.json)
        };
        if *part == Part::Scale {
            json = scale_of(old, form).to_string().into();
        }
        Ok(Answer { json, warnings })
    }
}

impl Update<'_> {
    pub(super) fn decode_patched(&self, object: &mut Value) -> Result<Vec<String>, StatusError> {
        if body::size(object) > MOST_PATCHED_BYTES {
            let message = "the patched object would be larger than 3 MiB";
            return Err(StatusError::new(413, "RequestEntityTooLarge", message));
        }
        self.decode(object).map_err(|cause| {
            let message = format!("Invalid value: {cause}");
            let cause = StatusCause {
                reason: "FieldValueInvalid".into(),
                message,
                field: "patch".to_owned(),
            };
            StatusError::invalid(self.kind, &self.stored.key.name, vec![cause])
        })
    }

    fn decode(&self, object: &mut Value) -> Result<Vec<String>, StatusError> {
        let own = (self.kind.api_version(), self.kind.name());
        body::decode(
            object,
            if self.part == Part::Scale { SCALE } else { own },
            &self.body_form(),
            self.options,
        )
    }

    fn body_form(&self) -> Form {
        let scale = (self.part == Part::Scale).then(|| Schema::get().message_of(SCALE.0, SCALE.1));
        scale.flatten().map_or_else(|| self.form.clone(), Form::BuiltIn)
    }

    fn managers_after(&self, new: &Value) -> Value {
        let Self { kind, form, part, old, .. } = self;
        match self.options.writer {
            Some(writer) => {
                Tracker { kind: *kind, form, part: *part, writer }.after_update(old, new)
            }
            None => old["metadata"]["managedFields"].clone(),
        }
    }
}

/// Gives `stored` the status and the metadata of `new`, and says whether that changes it.
fn take_status(kind: Kind, stored: &mut Value, mut new: Value) -> Result<bool, StatusError> {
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
