//! What Kubernetes adds to OpenAPI: embedded resources, and lists whose items are unique.

use std::collections::HashMap;

use rollcall_objects::Kind;
use serde_json::Value;

use crate::Fields;
use crate::crd::structural::Schema;
use crate::validation::{FieldPath, Shown, format, metadata};

impl Schema {
    /// Checks `x-kubernetes-embedded-resource`.
    pub(crate) fn validate_embedded_resources(&self, at: &FieldPath<'_>) {
        self.each_value(at, &mut |schema, at| {
            if schema.is_embedded_resource && at.value.is_object() {
                resource(at);
            }
        });
    }

    /// Checks `x-kubernetes-list-type`.
    pub(crate) fn validate_list_types(&self, at: &FieldPath<'_>) {
        self.each_value(at, &mut |schema, list| {
            if schema.is_set {
                unique(list, Value::clone);
            } else if !schema.list_map_keys.is_empty() {
                list_map(list, &schema.list_map_keys);
            }
        });
    }

    /// Visits the lists and objects that have a schema.
    fn each_value(&self, at: &FieldPath<'_>, visit: &mut impl FnMut(&Self, &FieldPath<'_>)) {
        if !at.value.is_array() && !at.value.is_object() || at.is_report_full() {
            return;
        }
        visit(self, at);
        if let Some(schema) = &self.items {
            at.items().for_each(|item| schema.each_value(&item, visit));
        }
        for (name, entry) in at.entries() {
            match (self.properties.get(name), &self.additional_properties) {
                (Some(schema), _) => schema.each_value(&at.get(name), visit),
                (None, Some(schema)) => schema.each_value(&entry, visit),
                (None, None) => {}
            }
        }
    }
}

/// Checks the `apiVersion`, `kind` and `metadata` of an object within another.
pub(crate) fn resource(resource: &FieldPath<'_>) {
    let (api_version, kind, meta) =
        (resource.get("apiVersion"), resource.get("kind"), resource.get("metadata"));
    for field in [&api_version, &kind] {
        match field.value.as_str() {
            None => field.missing(""),
            Some(text) => field.invalid_if(text.is_empty(), "must not be empty"),
        }
    }
    let text = api_version.text();
    api_version.invalid_if(
        text.matches('/').count() > 1,
        format_args!("unexpected GroupVersion string: {text}"),
    );
    kind_name(&kind);

    let prefix = meta.get("generateName");
    // Any prefix can be continued to a name, such as `.` to `.a`.
    format::path_segment(&format!("{}a", prefix.text()))
        .iter()
        .for_each(|fault| prefix.invalid(fault));
    meta.get("name").conforms_if_set(format::path_segment);
    meta.get("namespace").conforms_if_set(format::dns_label);
    // The rest is as in a definition, whose finalizers may have any name too.
    metadata::check_without_name(Kind::CUSTOM_RESOURCE_DEFINITION, &meta, None);
}

/// A kind is a DNS label in any case. An absent one passes.
pub(crate) fn kind_name(kind: &FieldPath<'_>) {
    let faults = format::dns_1035_label(&kind.text().to_lowercase()).join(",");
    kind.invalid_if(
        kind.is_set() && !faults.is_empty(),
        format_args!("may have mixed case, but should otherwise match: {faults}"),
    );
}

fn list_map(list: &FieldPath<'_>, keys: &[String]) {
    match list.items().find(|item| !item.value.is_object() && !item.value.is_null()) {
        Some(item) => item.invalid("must be an object for an array of list-type map"),
        None => unique(list, |item| {
            keys.iter().filter_map(|key| Some((key, item.get(key)?.clone()))).collect()
        }),
    }
}

/// Of the items with the same identity, only the second is reported.
fn unique(list: &FieldPath<'_>, identity: impl Fn(&Value) -> Value) {
    if list.value.items().len() < 2 {
        return;
    }
    let mut counts = HashMap::new();
    for item in list.items() {
        let count = counts.entry(identity(item.value)).or_insert(0_usize);
        *count += 1;
        if *count == 2 {
            item.report("FieldValueDuplicate", "Duplicate value", Shown(&identity(item.value)));
        }
    }
}
