//! LimitRange admission: defaults for containers, and their least and greatest resources.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Quantity};
use serde_json::{Value, json};

use crate::json::Edit;
use crate::{Api, Fields};

impl Api {
    /// Completes and checks the spec of a new pod.
    pub(crate) fn limit(&self, pod: &Key, spec: &mut Value) -> Result<(), StatusError> {
        let ranges = self.store.from(Kind::LIMIT_RANGE, pod.sibling(""));
        let ranges = ranges.take_while(|range| range.key.namespace == pod.namespace);
        let ranges = ranges.map(|range| range.value()).collect::<Result<Vec<_>, _>>()?;
        let rules = ranges.iter().flat_map(|range| range["spec"]["limits"].items());
        let rules: Vec<_> = rules.filter(|rule| rule["type"] == "Container").collect();
        let mut faults = Vec::new();
        for list in ["containers", "initContainers"] {
            for container in spec.each(list) {
                rules.iter().for_each(|rule| fill_in(&mut container["resources"], rule));
                faults
                    .extend(rules.iter().flat_map(|rule| breaches(&container["resources"], rule)));
            }
        }
        match &*faults {
            [] => Ok(()),
            [fault] => Err(StatusError::forbidden(Kind::POD, &pod.name, fault)),
            _ => Err(StatusError::forbidden(
                Kind::POD,
                &pod.name,
                format!("[{}]", faults.join(", ")),
            )),
        }
    }
}

/// Each part of a rule stands in for those before it that are absent.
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

fn breaches(resources: &Value, rule: &Value) -> Vec<String> {
    let quantity = |value: &Value| value.text().parse::<Quantity>().ok();
    let mut faults = Vec::new();
    for (bound, word, is_beyond) in
        [("min", "minimum", Quantity::lt as fn(&_, &_) -> _), ("max", "maximum", Quantity::gt)]
    {
        for (name, edge) in rule[bound].entries() {
            let sides = if bound == "min" { ["request", "limit"] } else { ["limit", "request"] };
            faults.extend(sides.into_iter().find_map(|side| {
                let (amount, edge) =
                    (quantity(&resources[format!("{side}s")][name])?, quantity(edge)?);
                is_beyond(&amount, &edge).then(|| {
                    format!("{word} {name} usage per Container is {edge}, but {side} is {amount}")
                })
            }));
        }
    }
    faults
}
