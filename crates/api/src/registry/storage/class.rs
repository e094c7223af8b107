//! StorageClasses and VolumeAttributesClasses.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::bounded_map;
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::built_in::old_at;
use crate::registry::{Strategy, pod};
use crate::validation::{FieldPath, Quoted, format};

const MAX_PARAMETERS: usize = 512;

pub(in crate::registry) const STORAGE_CLASS: Strategy =
    Strategy { returns_deleted_object: true, set_defaults, validate, warnings, ..Strategy::PLAIN };

pub(in crate::registry) const ATTRIBUTES_CLASS: Strategy = Strategy {
    returns_deleted_object: true,
    validate: |class, attributes| {
        forbid_updates(class, attributes.old, &["driverName", "parameters"]);
        provisioner(&class.get("driverName"));
        parameters(
            class.get("parameters").require_saying("must contain at least one key/value pair"),
        );
    },
    ..Strategy::PLAIN
};

fn set_defaults(class: &mut Value) {
    class.fill("reclaimPolicy", "Delete");
    class.fill("volumeBindingMode", "Immediate");
}

fn validate(class: &FieldPath<'_>, attributes: &Attributes<'_>) {
    provisioner(&class.get("provisioner"));
    parameters(&class.get("parameters"));
    class.find("reclaimPolicy").iter().for_each(|policy| policy.one_of(&["Delete", "Retain"]));
    let mode = class.get("volumeBindingMode");
    mode.one_of(&["Immediate", "WaitForFirstConsumer"]);
    topologies(&class.get("allowedTopologies"));
    forbid_updates(class, attributes.old, &["parameters", "provisioner", "reclaimPolicy"]);
    mode.immutable(old_at(attributes, "/volumeBindingMode"));
}

fn forbid_updates(class: &FieldPath<'_>, old: Option<&Value>, fields: &[&str]) {
    for field in fields {
        let is_changed = old.is_some_and(|old| old[field] != class.value[field]);
        class.get(field).forbid_if(is_changed, format_args!("updates to {field} are forbidden."));
    }
}

fn provisioner(name: &FieldPath<'_>) {
    if name.require().is_set() {
        name.text_conforms(&name.text().to_lowercase(), format::qualified_name);
    }
}

fn parameters(parameters: &FieldPath<'_>) {
    // The real server words this limit as one of bytes.
    parameters.at_most_bytes(parameters.entries().count(), MAX_PARAMETERS);
    if parameters.key("").exists() {
        parameters.invalid_showing(Quoted(""), "field can not be empty.");
    }
    bounded_map(parameters);
}

fn topologies(terms: &FieldPath<'_>) {
    // The real server takes an empty term for a repeated one.
    let mut seen = HashSet::from([BTreeMap::new()]);
    for term in terms.items() {
        let requirements = term.get("matchLabelExpressions");
        for requirement in requirements.items() {
            requirement.get("values").require().distinct_items();
            requirement.get("key").conforms(format::qualified_name);
        }
        requirements.distinct_by("key");
        let meaning: BTreeMap<_, BTreeSet<_>> = term.value["matchLabelExpressions"]
            .items()
            .iter()
            .map(|item| {
                (item["key"].text(), item["values"].items().iter().map(Value::text).collect())
            })
            .collect();
        if !seen.insert(meaning) {
            requirements.with_value(&Value::Null).duplicate();
        }
    }
}

fn warnings(class: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(class, |class| {
        for term in class.get("allowedTopologies").items() {
            for requirement in term.get("matchLabelExpressions").items() {
                let key = requirement.get("key");
                pod::warnings::deprecated_node_label(key.text())
                    .iter()
                    .for_each(|advice| key.warn(advice));
            }
        }
    })
}
