//! The tables that `kubectl get` prints, with the same columns as a real server's.

mod autoscaler;
mod cells;
mod column;
mod columns;
mod custom;
mod event;
mod json_path;
mod network;
mod node;
mod pod;
mod policy;
mod storage;
mod workload;

use std::borrow::Cow;

use rollcall_api::{is_converted, to_storage_if_built_in};
use rollcall_objects::Time;
use serde_json::{Value, json};

use crate::api_resource::ApiResource;
use crate::response::Result;

pub(crate) fn column_definitions(resource: &ApiResource) -> Value {
    let define = |column: &column::Column| {
        let format = if column.name == "Name" { "name" } else { "" };
        json!({"name": column.name, "type": column.r#type, "format": format, "description": "", "priority": u8::from(column.is_wide)})
    };
    let built_in = || columns::of(resource.kind).iter().map(define).collect();
    resource.custom.as_deref().map_or_else(built_in, custom::definitions)
}

pub(crate) fn cells(resource: &ApiResource, object: &Value, now: Time) -> Result<Value> {
    if let Some(custom) = &resource.custom {
        return Ok(custom::cells(custom, object, now));
    }
    // The columns know one version of each kind.
    let mut object = Cow::Borrowed(object);
    if is_converted(resource.kind) {
        to_storage_if_built_in(resource.kind, object.to_mut())?;
    }
    Ok(columns::of(resource.kind).iter().map(|column| column.cell(&object, now)).collect())
}
