//! Server-side apply: a manager says all that it wants of an object, which need not exist.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::{Value, json};

use super::body;
use super::create::prepare;
use super::subresources::{SCALE, scale_of, sized};
use crate::form::Form;
use crate::json::Edit;
use crate::ownership::Tracker;
use crate::{Answer, Api, Fields, Options, Part, Stored};

impl Api {
    /// Applies a configuration. With `force`, it takes the fields that other managers own.
    pub fn apply(
        &mut self,
        kind: Kind,
        key: &Key,
        part: Part,
        mut wanted: Value,
        force: bool,
        options: Options,
    ) -> Result<Answer, StatusError> {
        let (form, writer) = (self.form(kind)?, options.writer.ok_or_else(lacks_manager)?);
        check_configuration(&wanted, kind, part, &form)?;
        body::check_name(&wanted, key)?;
        if part == Part::Scale {
            wanted = wanted["spec"]["replicas"]
                .as_i64()
                .map_or(json!({}), |replicas| sized(replicas, &form));
        }
        let tracker = Tracker { kind, form: &form, part, writer };
        if part == Part::Main && self.get(kind, key).is_none() {
            let (mut object, managers) = tracker.apply(&json!({"metadata": {}}), &wanted, force)?;
            let warnings = prepare(kind, &form, &key.namespace, &mut object, options)?;
            object["metadata"].remove("resourceVersion");
            object["metadata"].set("managedFields", managers);
            return self.add(kind, &form, object, warnings, options, writer.now);
        }
        let update = self.open(kind, key, part, options, Stored::value)?;
        let (mut object, managers) = tracker.apply(&update.old, &wanted, force)?;
        if part == Part::Scale {
            object = scale_of(&object, &form);
        }
        let warnings = update.decode_patched(&mut object)?;
        self.update(update, object, warnings, Some(managers))
    }
}

fn lacks_manager() -> StatusError {
    let message = r#"PatchOptions.meta.k8s.io "" is invalid: fieldManager: Required value: is required for apply patch"#;
    StatusError::new(422, "Invalid", message).because(
        "FieldValueRequired",
        "fieldManager",
        "Required value",
    )
}

fn check_configuration(
    wanted: &Value,
    kind: Kind,
    part: Part,
    form: &Form,
) -> Result<(), StatusError> {
    let (api_version, name) =
        if part == Part::Scale { SCALE } else { (kind.api_version(), kind.name()) };
    if wanted["apiVersion"] != api_version || wanted["kind"] != name {
        return Err(StatusError::bad_request(format!(
            "an apply patch must say that it is a {name} of {api_version}"
        )));
    }
    if !wanted["metadata"]["managedFields"].items().is_empty() {
        return Err(StatusError::bad_request("metadata.managedFields must be nil"));
    }
    if body::depth(wanted) > body::DEEPEST {
        return Err(StatusError::bad_request(format!(
            "an object may nest at most {} levels",
            body::DEEPEST
        )));
    }
    let fault = match form.conform(&mut wanted.clone()) {
        _ if part == Part::Scale => None,
        Ok(unknown) => unknown.first().map(|path| format!("{path}: field not declared in schema")),
        Err(mismatch) => Some(mismatch.to_string()),
    };
    // As on a real server, whatever fieldValidation says.
    fault.map_or(Ok(()), |fault| {
        Err(StatusError::internal(format!("failed to create typed patch object: .{fault}")))
    })
}
