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
    if is_latest && is_reference(image) { "Always" } else { "IfNotPresent" }
}

/// Whether a name of an image can be parsed. One such as `${IMAGE}` cannot, and so has no tag at all.
fn is_reference(image: &str) -> bool {
    let name = image.split('@').next().unwrap_or_default();
    let name = name.strip_suffix(":latest").unwrap_or(name);
    let path = match name.split_once('/') {
        Some((host, path)) if host.contains(['.', ':']) => path,
        _ => name,
    };
    let is_letter = |character: char| character.is_ascii_lowercase() || character.is_ascii_digit();
    let is_part = |part: &str| {
        part.starts_with(is_letter)
            && part.ends_with(is_letter)
            && part.chars().all(|character| is_letter(character) || "._-".contains(character))
    };
    !name.contains(char::is_whitespace) && path.split('/').all(is_part)
}
