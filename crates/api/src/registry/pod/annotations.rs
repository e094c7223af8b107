//! The annotations that mean something on a pod. Most are older forms of its fields.

use std::collections::HashSet;

use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::security_context::MAX_APP_ARMOR_PROFILE_BYTES;
use super::{CONTAINER_LISTS, containers, each_container, scheduling};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format};

pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";
pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
/// A container's name follows each of these two.
pub(super) const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(super) const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(super) const APP_ARMOR_WARNING: &str =
    r#"deprecated since v1.30; use the "appArmorProfile" field instead"#;
const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

pub(super) fn check(annotations: &FieldPath<'_>, spec: &Value) {
    let mut names = None;
    for (key, note) in annotations.entries() {
        let text = note.text();
        if key == MIRROR {
            let rule = "must set spec.nodeName if mirror pod annotation is set";
            note.invalid_if(spec.get("nodeName").is_none(), rule);
        } else if key == DELETION_COST {
            let is_plain = text == "0" || text.starts_with(|c| matches!(c, '-' | '1'..='9'));
            note.invalid_if(!is_plain || text.parse::<i32>().is_err(), "must be a 32bit integer");
        } else if key == TOLERATIONS && !text.is_empty() {
            tolerations(annotations, text);
        } else if key == POD_SECCOMP || key.starts_with(CONTAINER_SECCOMP) {
            let note = annotations.get(key);
            match text.strip_prefix("localhost/") {
                Some(file) => note.text_conforms(file, format::descending_path),
                None => note
                    .invalid_if(seccomp_profile(text).is_none(), "must be a valid seccomp profile"),
            }
        } else if let Some(container) = key.strip_prefix(APP_ARMOR) {
            let names: &HashSet<_> = names.get_or_insert_with(|| {
                containers(spec).map(|container| container["name"].text()).collect()
            });
            if !names.contains(container) {
                note.invalid_showing(Quoted(container), "container not found");
            }
            note.invalid_if(
                !text.is_empty() && profile(text).is_none(),
                format_args!("invalid AppArmor profile name: {}", Quoted(text)),
            );
        }
    }
}

fn tolerations(annotations: &FieldPath<'_>, json: &str) {
    let parsed = serde_json::from_str::<Value>(json).map_err(|error| error.to_string());
    let pod = parsed.and_then(|list| {
        let mut pod = json!({"spec": {"tolerations": list}});
        Kind::POD
            .message()
            .map(|message| message.conform(&mut pod))
            .transpose()
            .map_err(|error| error.cause)?;
        Ok(pod)
    });
    match pod {
        Ok(pod) => scheduling::tolerations(
            &annotations.get(TOLERATIONS).with_value(&pod["spec"]["tolerations"]),
        ),
        Err(cause) => annotations.invalid_showing(Quoted(TOLERATIONS), cause),
    }
}

/// The annotations that an update may not touch.
pub(super) fn check_update(annotations: &FieldPath<'_>, old: &Value) {
    let topic = |key: &str| match key {
        MIRROR => Some("mirror pod annotation"),
        _ => key.starts_with(APP_ARMOR).then_some("AppArmor annotations"),
    };
    for (key, value) in old.entries() {
        if let Some(topic) = topic(key).filter(|_| annotations.value[key] != *value) {
            annotations.key(key).forbidden(format_args!("may not remove or update {topic}"));
        }
    }
    for (key, note) in annotations.entries() {
        if let Some(topic) = topic(key).filter(|_| old.get(key).is_none()) {
            note.forbidden(format_args!("may not add {topic}"));
        }
    }
}

/// Where both an annotation and a field name a profile, they must name the same.
pub(super) fn check_agreement(annotations: &Value, spec: &FieldPath<'_>) {
    if annotations.is_null() {
        return;
    }
    let of_pod = spec.get("securityContext");
    agree(&of_pod.get("seccompProfile"), &annotations[POD_SECCOMP], "seccomp", seccomp_profile);
    each_container(spec, |container| {
        let (name, context) = (container.value["name"].text(), container.get("securityContext"));
        let note = |prefix: &str| &annotations[&[prefix, name].concat()];
        agree(&context.get("seccompProfile"), note(CONTAINER_SECCOMP), "seccomp", seccomp_profile);
        if spec.value["os"]["name"] != "windows" {
            let own = context.get("appArmorProfile");
            let field =
                if own.is_set() { own } else { own.with_value(&of_pod.value["appArmorProfile"]) };
            agree(&field, note(APP_ARMOR), "apparmor", profile);
        }
    });
}

fn agree(field: &FieldPath<'_>, note: &Value, topic: &str, read: fn(&str) -> Option<Value>) {
    let given = field.value["type"].text();
    if note.is_null() || !matches!(given, "Localhost" | "RuntimeDefault" | "Unconfined") {
        return;
    }
    let noted = read(note.text()).unwrap_or_default();
    if noted["type"] != given {
        field
            .get("type")
            .forbidden(format_args!("{topic} type in annotation and field must match"));
    } else if given == "Localhost" && noted != *field.value {
        field
            .get("localhostProfile")
            .forbidden(format_args!("{topic} profile in annotation and field must match"));
    }
}

/// The field that says what the annotation does.
pub(super) fn profile(note: &str) -> Option<Value> {
    match note {
        "unconfined" => Some(json!({"type": "Unconfined"})),
        "runtime/default" => Some(json!({"type": "RuntimeDefault"})),
        _ => note
            .strip_prefix("localhost/")
            .map(|name| json!({"type": "Localhost", "localhostProfile": name})),
    }
}

fn seccomp_profile(note: &str) -> Option<Value> {
    profile(if note == "docker/default" { "runtime/default" } else { note })
}

/// Gives a new pod's containers the AppArmor profiles that only annotations name.
pub(super) fn copy_app_armor_to_fields(pod: &mut Value, attributes: &Attributes<'_>) {
    let is_annotated =
        pod["metadata"]["annotations"].entries().any(|(key, _)| key.starts_with(APP_ARMOR));
    if !is_annotated || pod["spec"]["os"]["name"] == "windows" {
        return;
    }
    let mut spec = pod.remove("spec");
    let of_pod = spec["securityContext"]["appArmorProfile"].clone();
    let is_valid = |profile: &Value| {
        profile["localhostProfile"].as_str().is_none_or(|name| {
            (1..=MAX_APP_ARMOR_PROFILE_BYTES).contains(&name.len()) && name.trim() == name
        })
    };
    for list in CONTAINER_LISTS {
        for container in spec.each(list) {
            let key = [APP_ARMOR, container["name"].text()].concat();
            let note = pod["metadata"]["annotations"][&key].as_str();
            let Some(note) =
                note.filter(|_| container.pointer("/securityContext/appArmorProfile").is_none())
            else {
                continue;
            };
            match profile(note).filter(is_valid) {
                Some(profile) if profile == of_pod => continue,
                Some(profile) => {
                    container.fill("securityContext", json!({}));
                    container["securityContext"].set("appArmorProfile", profile);
                }
                None => {}
            }
            attributes.warn(format!("metadata.annotations[{key}]: {APP_ARMOR_WARNING}"));
        }
    }
    pod.set("spec", spec);
}
