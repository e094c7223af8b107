//! What of a reply must be the same on both sides.

use anyhow::{Context, Result};
use http::Response;
use serde_json::{Value, json};

use crate::api::Fields;

/// Values that each server picks for itself. Only their presence is compared.
const PICKED: [&str; 11] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "deletionTimestamp",
    "lastTransitionTime",
    "continue",
    "clusterIPs",
    "nodePort",
    "healthCheckNodePort",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
];

/// A success counts whole. Of a refusal, the wording does not.
pub(super) fn of(reply: &Response<Vec<u8>>, with_managers: bool) -> Result<Value> {
    let text = String::from_utf8_lossy(reply.body());
    let mut body: Value = text.parse().with_context(|| format!("not JSON: {text:.200}"))?;
    let warnings =
        reply.headers().get_all("warning").iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    let warnings: Vec<_> = warnings.filter(|it| it.contains("unknown field")).collect();
    if !reply.status().is_success() {
        let causes = body.items("/details/causes").iter().filter(|_| reply.status() != 400);
        let mut causes: Vec<_> =
            causes.map(|it| format!("{} {}", it.text("/field"), it.text("/reason"))).collect();
        causes.sort();
        causes.dedup();
        let reason = Some(body.text("/reason")).filter(|_| reply.status() != 500);
        body = json!({"reason": reason, "causes": causes});
    } else if body["kind"] == "Table" {
        body = table(&body);
    } else if body["kind"] == "Status" {
        body = json!({"status": body["status"]});
    }
    // Their order goes by times that are kept in whole seconds.
    let manager = |entry: &Value| {
        let name = ["/manager", "/operation", "/subresource", "/apiVersion"]
            .map(|field| entry.text(field));
        (name.join(" "), entry["fieldsV1"].clone())
    };
    let managers: Value = body
        .items("/metadata/managedFields")
        .iter()
        .filter(|_| with_managers)
        .map(manager)
        .collect();
    blur(&mut body);
    Ok(
        json!({"managers": managers, "code": reply.status().as_u16(), "warnings": warnings, "body": body}),
    )
}

fn table(table: &Value) -> Value {
    let columns = table.items("/columnDefinitions");
    let is_stable = |column: &Value| {
        !matches!(column.text("/name"), "Age" | "Created At" | "Last Seen" | "First Seen")
    };
    let row = |row: &Value| -> Value {
        let cells = columns.iter().zip(row.items("/cells")).filter(|(column, _)| is_stable(column));
        cells.map(|(column, cell)| (column.text("/name"), cell.clone())).collect()
    };
    let headings: Value =
        columns.iter().map(|it| format!("{} {}", it.text("/name"), it["priority"])).collect();
    json!({"headings": headings, "rows": table.items("/rows").iter().map(row).collect::<Value>()})
}

/// The real server writes `null` for some empty lists, and names no kind in a list.
pub(super) fn blur(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blur),
        Value::Object(fields) => {
            let lists = fields
                .iter_mut()
                .filter(|(name, _)| matches!(&***name, "items" | "volumeClaimTemplates"));
            for items in lists.filter_map(|(_, list)| list.as_array_mut()) {
                let objects = items
                    .iter_mut()
                    .filter_map(Value::as_object_mut)
                    .filter(|it| it.contains_key("metadata"));
                objects
                    .for_each(|item| item.retain(|name, _| name != "apiVersion" && name != "kind"));
            }
            fields.retain(|name, value| name != "managedFields" && !value.is_null());
            for (name, value) in fields {
                if PICKED.contains(&&**name) || name == "clusterIP" && value != "None" {
                    *value = json!("<picked>");
                }
                blur(value);
            }
        }
        _ => {}
    }
}
