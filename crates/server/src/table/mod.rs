//! Tables with stock's columns, which is what `kubectl get` prints.

mod cells;
mod columns;
mod pod;

use rollcall_objects::{Kind, Time};
use serde_json::{Value, json};

use crate::format::{Attachment, META, metadata_of};

/// A table around rows that are already JSON, with commas between them.
pub(crate) fn render(kind: Kind, metadata: &Value, rows: &str) -> String {
    let define = |column: &columns::Column| {
        let format = if column.name == "Name" { "name" } else { "" };
        json!({"name": column.name, "type": column.r#type, "format": format, "description": "", "priority": u8::from(column.is_wide)})
    };
    let definitions: Value = columns::of(kind).iter().map(define).collect();
    format!(
        r#"{{"apiVersion":"{META}","kind":"Table","metadata":{metadata},"columnDefinitions":{definitions},"rows":[{rows}]}}"#
    )
}

pub(crate) fn row(kind: Kind, object: Value, attachment: Attachment, now: Time) -> String {
    let mut row = json!({"cells": columns::of(kind).iter().map(|column| column.cell(&object, now)).collect::<Value>()});
    row["object"] = match attachment {
        Attachment::None => Value::Null,
        Attachment::Metadata => metadata_of(object),
        Attachment::Object => object,
    };
    row.to_string()
}
