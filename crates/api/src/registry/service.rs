//! The spec of a Service, once it has its addresses and ports.

use std::collections::HashSet;

use serde_json::Value;

use crate::validation::FieldPath;
use crate::validation::metadata;

pub(crate) fn check(spec: &FieldPath<'_>, old: Option<&Value>) {
    let service_type = spec.get("type").text().to_owned();
    let (ports, address, addresses) =
        (spec.get("ports"), spec.get("clusterIP"), spec.get("clusterIPs"));
    let is_headless = address.text() == "None";
    if service_type == "ExternalName" {
        spec.get("externalName").require();
        addresses.forbid_if(address.is_set(), "may not be set for ExternalName services");
    } else if !is_headless {
        ports.require();
    }
    for first in addresses.items().take(1) {
        let is_exposed = matches!(&*service_type, "NodePort" | "LoadBalancer");
        first.invalid_if(
            is_headless && is_exposed,
            format_args!("may not be set to 'None' for {service_type} services"),
        );
        let before = old.and_then(|old| old.get("clusterIP"));
        first.invalid_if(
            before.is_some_and(|before| before != first.value),
            "may not change once set",
        );
    }

    let (mut names, mut numbers) = (HashSet::new(), HashSet::new());
    for port in ports.items() {
        let name = port.get("name");
        if ports.items().nth(1).is_some() {
            name.require();
        }
        name.dns_label().unique(&mut names);
        port.get("port").port();
        port.get("targetPort").port();
        let node_port = port.get("nodePort");
        node_port.forbid_if(
            node_port.is_set() && service_type == "ClusterIP",
            "may not be used when `type` is 'ClusterIP'",
        );
        if !numbers.insert((port.value["port"].clone(), port.value["protocol"].clone())) {
            port.duplicate();
        }
    }
    metadata::labels(&spec.get("selector"));
    let policy = spec.get("externalTrafficPolicy");
    let is_internal =
        matches!(&*service_type, "ClusterIP" | "ExternalName") && !spec.get("externalIPs").is_set();
    policy.invalid_if(
        policy.is_set() && is_internal,
        "may only be set for externally-accessible services",
    );
}
