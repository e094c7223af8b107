//! The tables that `kubectl get` prints, with the same columns as a real server's.

mod cells;
mod columns;
mod custom;
mod pod;

use rollcall_objects::Time;
use serde_json::{Value, json};

use crate::api_resource::ApiResource;

pub(crate) fn column_definitions(resource: &ApiResource) -> Value {
    let define = |column: &columns::Column| {
        let format = if column.name == "Name" { "name" } else { "" };
        json!({"name": column.name, "type": column.r#type, "format": format, "description": "", "priority": u8::from(column.is_wide)})
    };
    let built_in = || columns::of(resource.kind).iter().map(define).collect();
    resource.custom.as_deref().map_or_else(built_in, custom::definitions)
}

pub(crate) fn cells(resource: &ApiResource, object: &Value, now: Time) -> Value {
    let built_in =
        || columns::of(resource.kind).iter().map(|column| column.cell(object, now)).collect();
    resource.custom.as_ref().map_or_else(built_in, |it| custom::cells(it, object, now))
}
