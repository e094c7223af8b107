//! Tables with stock's columns, which is what `kubectl get` prints.

mod cells;
mod columns;
mod custom;
mod pod;

use rollcall_objects::Time;
use serde_json::{Value, json};

use crate::format::{Attachment, META, metadata_of};
use crate::served::Served;

/// A table around rows that are already JSON, with commas between them.
pub(crate) fn render(served: &Served, metadata: &Value, rows: &str) -> String {
    let define = |column: &columns::Column| {
        let format = if column.name == "Name" { "name" } else { "" };
        json!({"name": column.name, "type": column.r#type, "format": format, "description": "", "priority": u8::from(column.is_wide)})
    };
    let built_in = || columns::of(served.kind).iter().map(define).collect();
    let definitions: Value = served.custom.as_deref().map_or_else(built_in, custom::definitions);
    format!(
        r#"{{"apiVersion":"{META}","kind":"Table","metadata":{metadata},"columnDefinitions":{definitions},"rows":[{rows}]}}"#
    )
}

pub(crate) fn row(served: &Served, object: Value, attachment: Attachment, now: Time) -> String {
    let built_in =
        || columns::of(served.kind).iter().map(|column| column.cell(&object, now)).collect();
    let cells: Value =
        served.custom.as_ref().map_or_else(built_in, |it| custom::cells(it, &object, now));
    let mut row = json!({"cells": cells});
    row["object"] = match attachment {
        Attachment::None => Value::Null,
        Attachment::Metadata => metadata_of(object),
        Attachment::Object => object,
    };
    row.to_string()
}
