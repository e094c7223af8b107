//! Where a pod may go: affinity, topology spread, tolerations and scheduling gates.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::Fields;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format, metadata};

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub(super) const POD_AFFINITIES: [&str; 2] = ["podAffinity", "podAntiAffinity"];

pub(super) fn affinity(affinity: &FieldPath<'_>) {
    let nodes = affinity.get("nodeAffinity");
    if let Some(required) = nodes.find(REQUIRED) {
        metadata::node_selector(&required);
    }
    for term in nodes.get(PREFERRED).items() {
        weight(&term.get("weight"));
        metadata::node_selector_term(&term.get("preference"), false);
    }
    for pods in POD_AFFINITIES.map(|field| affinity.get(field)) {
        pods.get(REQUIRED).items().for_each(|term| pod_term(&term));
        for weighted in pods.get(PREFERRED).items() {
            weight(&weighted.get("weight"));
            pod_term(&weighted.get("podAffinityTerm"));
        }
    }
}

fn weight(weight: &FieldPath<'_>) {
    weight.invalid_if(!(1..=100).contains(&weight.int()), "must be in the range 1-100");
}

fn pod_term(term: &FieldPath<'_>) {
    metadata::selector(&term.get("labelSelector"));
    metadata::selector(&term.get("namespaceSelector"));
    for name in term.value["namespaces"].items() {
        term.get("namespace").text_conforms(name.text(), format::dns_label);
    }
    label_keys(term);
    let key = term.get("topologyKey");
    if !key.is_set() {
        key.missing("can not be empty");
    }
    key.conforms(format::qualified_name);
}

/// The `matchLabelKeys` and `mismatchLabelKeys` of a term or a constraint.
fn label_keys(term: &FieldPath<'_>) {
    let selector = &term.value["labelSelector"];
    let (matching, mismatching) = (term.get("matchLabelKeys"), term.get("mismatchLabelKeys"));
    for keys in [matching, mismatching].iter().filter(|keys| keys.is_set()) {
        if selector.is_null() {
            keys.forbidden("must not be specified when labelSelector is not set");
        } else {
            keys.items().for_each(|key| key.conforms(format::qualified_name));
        }
    }
    if !matching.is_set() {
        return;
    }
    // A pod's selector has had these keys merged into it, so a key may be there once.
    let places: HashMap<_, _> = matching.value.items().iter().map(Value::text).zip(0..).collect();
    let mut selected: HashSet<_> =
        selector["matchLabels"].entries().map(|(key, _)| &**key).collect();
    for key in selector["matchExpressions"].items().iter().map(|test| test["key"].text()) {
        if let (false, Some(place)) = (selected.insert(key), places.get(key)) {
            let rule = "exists in both matchLabelKeys and labelSelector";
            term.index(*place).invalid_showing(Quoted(key), rule);
        }
    }
    let mismatched: HashSet<_> = mismatching.value.items().iter().map(Value::text).collect();
    for key in matching.items().filter(|key| mismatched.contains(key.text())) {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
}

pub(super) fn topology_spread(constraints: &FieldPath<'_>) {
    let identity = |constraint: &Value| {
        format!(
            "{{{}, {}}}",
            constraint["topologyKey"].text(),
            constraint["whenUnsatisfiable"].text()
        )
    };
    let last_places: HashMap<_, _> =
        constraints.value.items().iter().map(identity).zip(0_usize..).collect();
    for (place, constraint) in constraints.items().enumerate() {
        constraint.get("maxSkew").positive();
        if !constraint.get("topologyKey").is_set() {
            constraint.get("topologyKey").missing("can not be empty");
        }
        let action = constraint.get("whenUnsatisfiable");
        action.one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        let own = identity(constraint.value);
        if last_places.get(&own) != Some(&place) {
            constraint.get("{topologyKey, whenUnsatisfiable}").duplicate_showing(Quoted(&own));
        }
        if let Some(domains) = constraint.find("minDomains") {
            domains.positive();
            domains.invalid_if(
                action.text() != "DoNotSchedule",
                format_args!(
                    "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {}",
                    action.text()
                ),
            );
        }
        for field in ["nodeAffinityPolicy", "nodeTaintsPolicy"] {
            constraint.get(field).one_of_if_present(&["Honor", "Ignore"]);
        }
        label_keys(&constraint);
        metadata::selector(&constraint.get("labelSelector"));
    }
}

/// A list of tolerations.
pub(crate) fn tolerations(tolerations: &FieldPath<'_>) {
    for toleration in tolerations.items() {
        let [key, operator, value, effect] =
            ["key", "operator", "value", "effect"].map(|field| toleration.get(field));
        key.conforms_if_set(format::qualified_name);
        operator.invalid_if(
            !key.is_set() && operator.text() != "Exists",
            "operator must be Exists when `key` is empty, which means \"match all values and all keys\"",
        );
        effect.invalid_if(
            toleration.get("tolerationSeconds").is_set() && effect.text() != "NoExecute",
            "effect must be 'NoExecute' when `tolerationSeconds` is set",
        );
        // The real server blames the operator for a bad value.
        let blamed = operator.with_value(value.value);
        match operator.text() {
            "" | "Equal" => {
                let faults = format::label_value(value.text());
                blamed.invalid_if(!faults.is_empty(), faults.join(";"));
            }
            "Exists" => {
                blamed.invalid_if(value.is_set(), "value must be empty when `operator` is 'Exists'")
            }
            _ => operator.one_of(&["Equal", "Exists"]),
        }
        if effect.is_set() {
            effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        }
    }
}

pub(super) fn gates(gates: &FieldPath<'_>) {
    let mut names = HashSet::new();
    for gate in gates.items() {
        let name = gate.with_value(&gate.value["name"]);
        name.conforms(format::qualified_name);
        name.distinct(&mut names);
    }
}

/// Adds a new pod's values of `matchLabelKeys` and `mismatchLabelKeys` to the selectors beside them.
pub(super) fn merge_label_keys(pod: &mut Value) {
    let mut spec = pod.remove("spec");
    let labels = &pod["metadata"]["labels"];
    spec.each("topologySpreadConstraints").for_each(|constraint| merge_into(constraint, labels));
    for field in POD_AFFINITIES {
        let Some(pods) = spec.get_mut("affinity").and_then(|affinity| affinity.get_mut(field))
        else {
            continue;
        };
        pods.each(REQUIRED).for_each(|term| merge_into(term, labels));
        let preferred =
            pods.each(PREFERRED).filter_map(|weighted| weighted.get_mut("podAffinityTerm"));
        preferred.for_each(|term| merge_into(term, labels));
    }
    pod.set("spec", spec);
}

fn merge_into(term: &mut Value, labels: &Value) {
    let mut added = Vec::new();
    for (field, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        for key in term[field].items() {
            // A longer value is refused later, and must not be copied for every key first.
            let value = labels.get(key.text()).filter(|value| value.text().len() < 256);
            added.extend(
                value.map(|value| json!({"key": key, "operator": operator, "values": [value]})),
            );
        }
    }
    if let Some(selector) = term.get_mut("labelSelector").filter(|_| !added.is_empty()) {
        let all = [selector["matchExpressions"].items(), &added].concat();
        selector.set("matchExpressions", all);
    }
}
