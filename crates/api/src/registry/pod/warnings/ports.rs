//! Ports that get in each other's way.

use std::collections::HashMap;

use serde_json::Value;

use crate::Fields;
use crate::registry::pod::{CONTAINER_LISTS, containers};
use crate::validation::{FieldPath, Quoted};

/// A port is compared with no more earlier ones of its number, which keeps the cost linear.
const MAX_RIVALS: usize = 100;

pub(super) fn warn(spec: &FieldPath<'_>) {
    let ports = || containers(spec.value).flat_map(|container| container["ports"].items());
    if ports().count() < 2 && ports().all(|port| port.get("hostIP").is_none()) {
        return;
    }
    let mut by_number = HashMap::<_, Vec<(String, &Value)>>::new();
    let mut by_name = HashMap::new();
    for list in CONTAINER_LISTS {
        for (container, value) in spec.get(list).items().zip(spec.value[list].items()) {
            for (path, port) in container.get("ports").items().zip(value["ports"].items()) {
                let [name, protocol, address] =
                    ["name", "protocol", "hostIP"].map(|field| port[field].text());
                let number = port["containerPort"].int();
                if !address.is_empty() && port.get("hostPort").is_none() {
                    path.warn(format_args!(
                        "hostIP set without hostPort: {{Name:{name} HostPort:0 ContainerPort:{number} Protocol:{protocol} HostIP:{address}}}"
                    ));
                }
                let rivals = by_number.entry((number, protocol)).or_default();
                for (place, rival) in rivals.iter().take(MAX_RIVALS) {
                    if let Some(conflict) = conflict(port, rival) {
                        path.warn(format_args!("{conflict} port definition with {place}"));
                    }
                }
                rivals.push((path.to_string(), port));
                match by_name.get(name) {
                    _ if name.is_empty() => {}
                    Some(first) => path.warn(format_args!(
                        "duplicate port name {} with {first}, services and probes that select ports by name will use {first}",
                        Quoted(name)
                    )),
                    None => drop(by_name.insert(name, path.to_string())),
                }
            }
        }
    }
}

/// Between two ports of one number and protocol.
fn conflict(port: &Value, rival: &Value) -> Option<&'static str> {
    let [numbers, addresses] =
        ["hostPort", "hostIP"].map(|field| (port.get(field), rival.get(field)));
    if numbers.0 == numbers.1 && addresses.0 == addresses.1 {
        Some("duplicate")
    } else if numbers.0.is_none() || numbers.1.is_none() {
        Some("overlapping")
    } else {
        (numbers.0 == numbers.1 && addresses.0.is_none() != addresses.1.is_none())
            .then_some("dangerously ambiguous")
    }
}
