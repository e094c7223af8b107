//! Server-side apply, which creates the object if it does not exist.

use rollcall_objects::status::{StatusCause, StatusError};
use rollcall_objects::{Key, Kind, Time};
use serde_json::{Value, json};

use super::create::decode_new;
use super::subresources::{scale_of, with_replicas};
use crate::decode;
use crate::errors::Result;
use crate::json::Edit;
use crate::managed_fields::{FieldManager, FieldTracker, check_types};
use crate::schema::ResourceSchema;
use crate::{Api, ApiResponse, Fields, Subresource, WriteOptions, conversion};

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
        let exists = self.get(kind, key).is_some();
        if !exists || !wanted["metadata"]["name"].is_null() {
            decode::check_name(&wanted, key)?;
        }
        if subresource == Subresource::Scale {
            wanted = wanted["spec"]["replicas"]
                .as_i64()
                .map_or(json!({}), |replicas| with_replicas(replicas, &schema));
        }
        let tracker = FieldTracker { schema: &schema, subresource, manager };
        if subresource == Subresource::None && !exists {
            if let Some(uid) = wanted["metadata"]["uid"].as_str().filter(|uid| !uid.is_empty()) {
                let cause = format!(
                    "uid mismatch: the provided object specified uid {uid}, and no existing object was found"
                );
                return Err(StatusError::conflict(kind, &key.name, cause));
            }
            let (mut object, managers) = tracker.apply(&json!({"metadata": {}}), &wanted, force)?;
            self.authorize_creation(kind, key, options)?;
            decode_new(&schema, &key.namespace, &mut object, options)?;
            object["metadata"].remove("resourceVersion");
            object["metadata"].set("managedFields", managers);
            return self.add(&schema, object, options, now);
        }
        let update = self.open(kind, key, subresource, options, now, false)?;
        let mut managers = update.old["metadata"]["managedFields"].items().iter();
        if managers.any(|entry| entry["apiVersion"] != kind.api_version())
            && conversion::has_webhook(&self.state, kind)
        {
            let warning = "rollcall's sandbox does not convert the fields that managers own in other versions, so this apply may miss a conflict, or keep a field";
            options.warn([warning.to_owned()]);
        }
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
    let body = schema.for_body(subresource);
    let (api_version, name) = (wanted["apiVersion"].text(), wanted["kind"].text());
    if api_version != body.kind().api_version() || name != body.kind().name() {
        let slash = if api_version.contains('/') { "" } else { "/" };
        return Err(StatusError::bad_request(format!(
            "invalid object type: {slash}{api_version}, Kind={name}"
        )));
    }
    if !wanted["metadata"]["managedFields"].items().is_empty() {
        return Err(StatusError::bad_request("metadata.managedFields must be nil"));
    }
    decode::check_depth(wanted)?;
    check_types(wanted, &body)
}
