//! Server-side apply, which creates the object if it does not exist.

use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use super::create::decode_new;
use super::subresources::{scale_of, with_replicas};
use crate::decode;
use crate::errors::Result;
use crate::json::Edit;
use crate::managed_fields::{FieldManager, FieldTracker};
use crate::schema::ResourceSchema;
use crate::{Api, ApiResponse, Fields, Subresource, WriteOptions};

impl Api {
    /// Applies a configuration. With `force`, it takes the fields that other managers own.
    #[expect(clippy::too_many_arguments, reason = "a patch's, and `force`")]
    pub fn apply(
        &mut self,
        kind: Kind,
        key: &Key,
        subresource: Subresource,
        mut wanted: Value,
        force: bool,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        let manager =
            FieldManager { name: options.field_manager.ok_or_else(missing_manager)?, now };
        check_configuration(&wanted, subresource, &schema)?;
        decode::check_name(&wanted, key)?;
        if subresource == Subresource::Scale {
            wanted = wanted["spec"]["replicas"]
                .as_i64()
                .map_or(json!({}), |replicas| with_replicas(replicas, &schema));
        }
        let tracker = FieldTracker { schema: &schema, subresource, manager };
        if subresource == Subresource::None && self.get(kind, key).is_none() {
            let (mut object, managers) = tracker.apply(&json!({"metadata": {}}), &wanted, force)?;
            decode_new(&schema, &key.namespace, &mut object, options)?;
            object["metadata"].remove("resourceVersion");
            object["metadata"].set("managedFields", managers);
            return self.add(&schema, object, options, now);
        }
        let update = self.open(kind, key, subresource, options, now, false)?;
        let (mut object, managers) = tracker.apply(&update.old, &wanted, force)?;
        if subresource == Subresource::Scale {
            object = scale_of(&object, &schema);
        }
        update.decode_patched(&mut object)?;
        self.update(update, object, Some(managers))
    }
}

fn missing_manager() -> StatusError {
    let (reason, message) =
        ("FieldValueRequired".into(), "Required value: is required for apply patch".into());
    StatusError::invalid_as(
        "meta.k8s.io",
        "PatchOptions",
        "",
        vec![StatusCause { reason, message, field: "fieldManager".into() }],
    )
}

fn check_configuration(
    wanted: &Value,
    subresource: Subresource,
    schema: &ResourceSchema,
) -> Result<()> {
    let kind = schema.for_body(subresource).kind();
    let (api_version, name) = (kind.api_version(), kind.name());
    if wanted["apiVersion"] != api_version || wanted["kind"] != name {
        return Err(StatusError::bad_request(format!(
            "an apply patch must say that it is a {name} of {api_version}"
        )));
    }
    if !wanted["metadata"]["managedFields"].items().is_empty() {
        return Err(StatusError::bad_request("metadata.managedFields must be nil"));
    }
    decode::check_depth(wanted)?;
    let error = match schema.conform(&mut wanted.clone()) {
        _ if subresource == Subresource::Scale => None,
        Ok(unknown) => unknown.first().map(|path| format!("{path}: field not declared in schema")),
        Err(mismatch) => Some(mismatch.to_string()),
    };
    // As on a real server, whatever fieldValidation says.
    error.map_or(Ok(()), |error| {
        Err(StatusError::internal(format!("failed to create typed patch object: .{error}")))
    })
}
