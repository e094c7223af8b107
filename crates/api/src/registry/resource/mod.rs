//! `resource.k8s.io`: dynamic resource allocation. This file has what its kinds share.

pub(super) mod claim;
pub(super) mod claim_status;
pub(super) mod device_class;
pub(super) mod slice;

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::Strategy;
use super::built_in::not_enforced;
use super::pod::volume_sources::csi_driver_name as driver_name;
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format};

/// The limit of most lists.
const MAX_ITEMS: usize = 32;
/// The limit of an expression, and of a driver's own data.
const MAX_TEXT_BYTES: usize = 10 << 10;
const ADMIN_ACCESS_LABEL: &str = "resource.kubernetes.io/admin-access";

const SHARED: Strategy = Strategy { returns_deleted_object: true, ..Strategy::PLAIN };

/// Drops fields that are behind feature gates that are off.
fn drop_gated(object: &mut Value, fields: &[&str]) {
    fields.iter().for_each(|field| drop(object.remove(field)));
}

fn selectors(selectors: &FieldPath<'_>) {
    selectors.at_most_items(MAX_ITEMS);
    for selector in selectors.items() {
        let cel = selector.get("cel");
        let expression = cel.require().get("expression");
        expression.at_most_bytes(expression.text().len(), MAX_TEXT_BYTES);
    }
}

fn warn_of_selectors(has_selectors: bool) -> Vec<String> {
    if has_selectors { not_enforced("device selectors", "never compiles them") } else { Vec::new() }
}

fn configuration(configuration: &FieldPath<'_>) {
    let opaque = configuration.get("opaque");
    if opaque.require().exists() {
        driver_name(&opaque.get("driver"));
        driver_data(&opaque.get("parameters"));
    }
}

fn driver_data(data: &FieldPath<'_>) {
    match data.value {
        Value::Null => data.missing(""),
        Value::Object(_) => data.at_most_bytes(data.value.to_string().len(), MAX_TEXT_BYTES),
        _ => data.invalid_showing(Quoted("<value omitted>"), "must be a valid JSON object"),
    }
}

fn pool_name(name: &FieldPath<'_>) {
    if name.require().is_set() {
        name.at_most_bytes(name.text().len(), 253);
        name.text().split('/').for_each(|part| name.text_conforms(part, format::dns_subdomain));
    }
}

/// The name of an attribute or a capacity: an identifier, perhaps after a driver's name.
fn attribute_name(path: &FieldPath<'_>, name: &str) {
    let identifier = match name.split_once('/') {
        None if name.is_empty() => return path.missing("name required"),
        None => name,
        Some((_, rest)) if rest.contains('/') => return,
        Some((domain, rest)) => {
            match domain {
                "" => path.missing("the domain must not be empty"),
                _ => driver_name(&path.with_value(&Value::from(domain))),
            }
            rest
        }
    };
    if identifier.is_empty() {
        return path.missing("the name must not be empty");
    }
    path.at_most_bytes(identifier.len(), 32);
    path.text_conforms(identifier, format::c_identifier);
}

/// Only a namespace that is labelled for it may have access to devices that are in use.
fn forbid_admin_access(path: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let key = Key::new("", &*attributes.key.namespace);
    let namespace = attributes.state.store.get(Kind::NAMESPACE, &key);
    let namespace = namespace.and_then(|namespace| namespace.value().ok());
    path.forbid_if(
        namespace.is_none_or(|namespace| namespace["metadata"]["labels"][ADMIN_ACCESS_LABEL].text() != "true"),
        format_args!("admin access to devices requires the `{ADMIN_ACCESS_LABEL}: true` label on the containing namespace"),
    );
}
