//! LimitRange admission: defaults for containers, and their minimum and maximum resources.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Quantity};
use serde_json::{Value, json};

use crate::Fields;
use crate::errors::Result;
use crate::json::{Edit, quantity};
use crate::storage::Store;

/// Fills in and checks the resources of a new pod's containers.
pub(crate) fn apply_limit_ranges(store: &Store, pod: &Key, spec: &mut Value) -> Result<()> {
    let ranges = store.in_namespace(Kind::LIMIT_RANGE, &pod.namespace);
    let ranges = ranges.map(|range| range.value()).collect::<Result<Vec<_>, _>>()?;
    let rules = ranges.iter().flat_map(|range| range["spec"]["limits"].items());
    let rules: Vec<_> = rules.filter(|rule| rule["type"] == "Container").collect();
    let mut errors = Vec::new();
    for list in ["containers", "initContainers"] {
        for container in spec.each(list) {
            rules.iter().for_each(|rule| fill_in(&mut container["resources"], rule));
            errors.extend(rules.iter().flat_map(|rule| violations(&container["resources"], rule)));
        }
    }
    let cause = match &*errors {
        [] => return Ok(()),
        [only] => only.clone(),
        _ => format!("[{}]", errors.join(", ")),
    };
    Err(StatusError::forbidden(Kind::POD, &pod.name, cause))
}

/// A missing limit or request comes from the first of the rule's fields that has that resource.
fn fill_in(resources: &mut Value, rule: &Value) {
    for (side, sources) in [
        ("limits", &["default", "max"][..]),
        ("requests", &["defaultRequest", "default", "max", "min"]),
    ] {
        for (name, amount) in sources.iter().flat_map(|source| rule[source].entries()) {
            resources.fill(side, json!({}));
            resources[side].fill(name, amount.clone());
        }
    }
}

fn violations(resources: &Value, rule: &Value) -> Vec<String> {
    let mut errors = Vec::new();
    for (bound, word, is_beyond) in
        [("min", "minimum", Quantity::lt as fn(&_, &_) -> _), ("max", "maximum", Quantity::gt)]
    {
        for (name, edge) in rule[bound].entries() {
            let sides = if bound == "min" { ["request", "limit"] } else { ["limit", "request"] };
            errors.extend(sides.into_iter().find_map(|side| {
                let (amount, edge) =
                    (quantity(&resources[format!("{side}s")][name])?, quantity(edge)?);
                is_beyond(&amount, &edge).then(|| {
                    format!("{word} {name} usage per Container is {edge}, but {side} is {amount}")
                })
            }));
        }
    }
    errors
}
