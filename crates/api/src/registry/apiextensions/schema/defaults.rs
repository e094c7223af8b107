//! A default must be a value that its own schema keeps and accepts.

use serde_json::{Value, json};

use crate::crd::structural::{RESOURCE_FIELDS, Schema};
use crate::crd::validation::extensions;
use crate::validation::FieldPath;

pub(super) fn check(root: &FieldPath<'_>, schema: &Schema) {
    node(root, schema, true, &[]);
}

/// Within a resource's `apiVersion`, `kind` or `metadata`, `above` leads from the resource to here,
/// with `None` for a list.
fn node(json: &FieldPath<'_>, schema: &Schema, is_root: bool, above: &[Option<&str>]) {
    let is_resource = is_root || json.value["x-kubernetes-embedded-resource"] == true;
    let above = if is_resource { &[] } else { above };
    if let Some(default) = json.present("default") {
        let is_sound = default.passes(|| match above {
            [] if is_root => extensions::resource(&default),
            [] => check_kept(&default, schema),
            _ => check_as_metadata(&default, above),
        });
        if is_sound {
            schema.validate(&default, None);
        }
    }
    if let Some(items) = json.find("items") {
        let above = if above.is_empty() { Vec::new() } else { [above, &[None]].concat() };
        node(&items, schema.item(), false, &above);
    }
    for (name, property) in json.get("properties").entries() {
        let is_within = !above.is_empty() || is_resource && RESOURCE_FIELDS.contains(&name);
        let above = if is_within { [above, &[Some(name)]].concat() } else { Vec::new() };
        node(&property, schema.field_or_empty(name), false, &above);
    }
}

fn check_kept(default: &FieldPath<'_>, schema: &Schema) {
    let pruned = schema.prune(&mut default.value.clone());
    default.invalid_if(!pruned.fields.is_empty(), "must not have unknown fields");
    match pruned.mismatch {
        Some(mismatch) => {
            default.get(&mismatch.path).report("FieldValueInvalid", &mismatch.cause, "")
        }
        None => schema.validate_embedded_resources(default),
    }
}

/// Checks it within a resource that has nothing else.
fn check_as_metadata(default: &FieldPath<'_>, above: &[Option<&str>]) {
    let wrap = |inner: Value, step: &Option<&str>| {
        step.map_or_else(|| json!([inner]), |name| json!({name: inner}))
    };
    let mut resource = json!({"apiVersion": "validation/v1", "kind": "Validation"});
    json_patch::merge(&mut resource, &above.iter().rev().fold(default.value.clone(), wrap));
    let faults = match Schema::default().prune_resource(&mut resource) {
        Err(mismatch) => vec![mismatch.to_string()],
        Ok(_) => FieldPath::warnings_of(&resource, extensions::resource),
    };
    match &faults[..] {
        [] => {}
        [only] => default.invalid(format_args!("must result in valid metadata: {only}")),
        several => {
            default.invalid(format_args!("must result in valid metadata: [{}]", several.join(", ")))
        }
    }
}
