//! TaintNodesByCondition, and the plugins that give pods tolerations.

use std::collections::BTreeSet;

use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::append;
use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::all_containers;

const NOT_READY: &str = "node.kubernetes.io/not-ready";
const UNREACHABLE: &str = "node.kubernetes.io/unreachable";

/// TaintNodesByCondition: a node gets no pods until a controller has seen that it is ready.
pub(super) fn taint_new_node(attributes: &Attributes<'_>, node: &mut Value) -> Result<()> {
    // The simulated nodes that the sandbox starts with are ready at once.
    if attributes.creates(Kind::NODE) && attributes.options.context.is_some() {
        add_unless(
            &mut node["spec"],
            "taints",
            json!({"key": NOT_READY, "effect": "NoSchedule"}),
            |taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule",
        );
    }
    Ok(())
}

/// DefaultTolerationSeconds: a pod outlasts five minutes of its node's trouble, unless it says otherwise.
pub(super) fn tolerate_node_trouble(attributes: &Attributes<'_>, pod: &mut Value) -> Result<()> {
    if !attributes.writes(Kind::POD) {
        return Ok(());
    }
    for key in [NOT_READY, UNREACHABLE] {
        let toleration = json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300});
        add_unless(&mut pod["spec"], "tolerations", toleration, |own| {
            [key, ""].contains(&own["key"].text())
                && ["NoExecute", ""].contains(&own["effect"].text())
        });
    }
    Ok(())
}

/// ExtendedResourceToleration: a pod that requests, say, a GPU tolerates the taint of that name.
pub(super) fn tolerate_extended_resources(
    attributes: &Attributes<'_>,
    pod: &mut Value,
) -> Result<()> {
    if !attributes.writes(Kind::POD) {
        return Ok(());
    }
    let requests = all_containers(&pod["spec"])
        .flat_map(|container| container["resources"]["requests"].entries());
    let is_extended = |name: &String| name.contains('/') && !name.contains("kubernetes.io/");
    let names: BTreeSet<_> = requests.map(|(name, _)| name.clone()).filter(is_extended).collect();
    for name in names {
        let toleration = json!({"key": name, "operator": "Exists", "effect": "NoSchedule"});
        add_unless(&mut pod["spec"], "tolerations", toleration.clone(), |own| *own == toleration);
    }
    Ok(())
}

fn add_unless(spec: &mut Value, list: &str, item: Value, is_alike: impl Fn(&Value) -> bool) {
    if !spec.get(list).is_some_and(|items| items.items().iter().any(is_alike)) {
        append(spec, list, item);
    }
}
