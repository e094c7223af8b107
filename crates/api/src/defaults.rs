//! The defaults of the fields that the controllers read.

use rollcall_objects::Kind;
use serde_json::{Value, json};

pub(crate) fn apply(kind: Kind, object: &mut Value) {
    let labels = object["spec"]["template"]["metadata"]["labels"].clone();
    let spec = match kind {
        Kind::POD => json!({"terminationGracePeriodSeconds": 30}),
        Kind::REPLICA_SET => json!({"replicas": 1}),
        Kind::REPLICATION_CONTROLLER if object["spec"]["selector"].is_null() => {
            json!({"replicas": 1, "selector": labels})
        }
        Kind::REPLICATION_CONTROLLER => json!({"replicas": 1}),
        Kind::DEPLOYMENT => json!({
            "replicas": 1,
            "revisionHistoryLimit": 10,
            "progressDeadlineSeconds": 600,
            "strategy": strategy(&object["spec"]["strategy"], json!("25%"), json!("25%")),
        }),
        Kind::DAEMON_SET => json!({
            "revisionHistoryLimit": 10,
            "updateStrategy": strategy(&object["spec"]["updateStrategy"], json!(0), json!(1)),
        }),
        _ => return,
    };
    fill(object, json!({"spec": spec}));
}

fn strategy(given: &Value, max_surge: Value, max_unavailable: Value) -> Value {
    match given["type"].as_str() {
        None | Some("RollingUpdate") => json!({
            "type": "RollingUpdate",
            "rollingUpdate": {"maxSurge": max_surge, "maxUnavailable": max_unavailable},
        }),
        Some(_) => json!({}),
    }
}

/// Adds whatever `defaults` has and `value` lacks, at any depth.
fn fill(value: &mut Value, defaults: Value) {
    match (value, defaults) {
        (value @ Value::Null, defaults) => *value = defaults,
        (Value::Object(fields), Value::Object(defaults)) => {
            for (name, default) in defaults {
                fill(fields.entry(name).or_insert(Value::Null), default);
            }
        }
        _ => {}
    }
}
