//! The columns that a CustomResourceDefinition asks for.

use rollcall_api::{CustomKind, Fields};
use rollcall_objects::Time;
use serde_json::{Value, json};

use super::cells::age;
use super::json_path::JsonPath;

pub(super) fn definitions(custom: &CustomKind) -> Value {
    let define = |column: Value| {
        json!({
            "name": column["name"], "type": column["type"], "format": column["format"].text(),
            "description": column["description"].text(), "priority": column["priority"].int(),
        })
    };
    columns(custom).map(define).collect()
}

pub(super) fn cells(custom: &CustomKind, object: &Value, now: Time) -> Value {
    let cell = |column: Value| {
        let found = JsonPath::parse(column["jsonPath"].text()).and_then(|path| path.find(object));
        match (column["type"].text(), found.unwrap_or(&Value::Null)) {
            (_, Value::Null) => Value::Null,
            ("date", time @ Value::String(_)) => {
                age(time, now).unwrap_or_else(|| "<invalid>".to_owned()).into()
            }
            ("string", text @ Value::String(_)) => text.clone(),
            ("string", other) => other.to_string().into(),
            ("integer", Value::Number(number)) => {
                number.as_i64().or(number.as_f64().map(|float| float as i64)).into()
            }
            ("number", value @ Value::Number(_)) | ("boolean", value @ Value::Bool(_)) => {
                value.clone()
            }
            _ => Value::Null,
        }
    };
    columns(custom).map(cell).collect()
}

fn columns(custom: &CustomKind) -> impl Iterator<Item = Value> {
    let name =
        json!({"name": "Name", "type": "string", "format": "name", "jsonPath": ".metadata.name"});
    let own = custom.columns.items();
    let age = own
        .is_empty()
        .then(|| json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    [name].into_iter().chain(own.iter().cloned()).chain(age)
}
