//! What an API server fills into a pod template. Each default belongs to a struct.

use serde_json::{Map, Value, json};

use crate::schema::{Message, Shape};

/// Fills in the defaults of one struct of a pod's spec, such as `core.v1.Probe`, and not those of
/// the structs within it. Any other struct stays as it is.
pub fn fill_pod_defaults(object: &mut Value, message: &Message) {
    let Some(fields) = object.as_object_mut() else { return };
    let defaults = match message.name.trim_start_matches("io.k8s.api.core.v1.") {
        "PodSpec" => {
            let account =
                fields.get("serviceAccountName").or(fields.get("serviceAccount")).cloned();
            fields.remove("serviceAccount");
            json!({
                "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "securityContext": {},
                "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30,
                "serviceAccountName": account, "serviceAccount": account,
            })
        }
        "Container" | "EphemeralContainer" => json!({
            "imagePullPolicy": pull_policy(fields.get("image")), "resources": {},
            "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        }),
        "Probe" => json!({
            "timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3,
        }),
        "HTTPGetAction" => json!({"path": "/", "scheme": "HTTP"}),
        "GRPCAction" => json!({"service": ""}),
        "ObjectFieldSelector" => json!({"apiVersion": "v1"}),
        "Volume" if fields.len() == 1 => json!({"emptyDir": {}}),
        "SecretVolumeSource"
        | "ConfigMapVolumeSource"
        | "DownwardAPIVolumeSource"
        | "ProjectedVolumeSource" => json!({"defaultMode": 0o644}),
        "HostPathVolumeSource" => json!({"type": ""}),
        "ImageVolumeSource" => json!({"pullPolicy": pull_policy(fields.get("reference"))}),
        "ServiceAccountTokenProjection" => json!({"expirationSeconds": 3600}),
        "PersistentVolumeClaimSpec" => json!({"volumeMode": "Filesystem"}),
        _ => return,
    };
    for (name, value) in defaults.as_object().into_iter().flatten() {
        fill(fields, name, value);
    }
}

/// Fills in every default of a struct and of those within it. Unknown fields stay.
pub(super) fn fill_all(object: &mut Value, message: &Message) {
    fill_pod_defaults(object, message);
    let Some(fields) = object.as_object_mut() else { return };
    for field in &message.fields {
        // The schema also has the zero of each required field, which no older form lacks.
        if let Some(default) = field.default.as_ref().filter(|_| !field.required) {
            fill(fields, field.name, default);
        }
        match (&field.shape, field.shape.message(), fields.get_mut(field.name)) {
            (Shape::Message(_), Some(inner), Some(value)) => fill_all(value, inner),
            (_, Some(inner), Some(Value::Array(items))) => {
                items.iter_mut().for_each(|item| fill_all(item, inner));
            }
            _ => {}
        }
    }
}

fn fill(fields: &mut Map<String, Value>, name: &str, default: &Value) {
    if !default.is_null() && fields.get(name).is_none_or(Value::is_null) {
        fields.insert(name.to_owned(), default.clone());
    }
}

fn pull_policy(image: Option<&Value>) -> &'static str {
    let image = image.and_then(Value::as_str).unwrap_or_default();
    let name = image.rsplit('/').next().unwrap_or_default();
    let (tagged, digest) = name.split_once('@').unwrap_or((name, ""));
    let is_latest = tagged.split_once(':').map_or(digest.is_empty(), |(_, tag)| tag == "latest");
    // A reference that cannot be parsed, such as `${IMAGE}`, has no tag at all.
    let repository = tagged.split(':').next().unwrap_or_default();
    let is_parsed = !repository.is_empty()
        && repository.starts_with(char::is_alphanumeric)
        && !image.contains(char::is_whitespace)
        && repository
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-'));
    if is_latest && is_parsed { "Always" } else { "IfNotPresent" }
}
