//! Cells of Services and the kinds around them.

use rollcall_api::Fields;
use serde_json::Value;

use super::cells::{NONE, UNSET, abridged, each, joined, or};

pub(super) fn external_addresses(service: &Value) -> String {
    let spec = &service["spec"];
    let balanced = each(&service["status"]["loadBalancer"]["ingress"], "ip");
    let addresses = joined(balanced.chain(spec["externalIPs"].items().iter().map(Fields::text)));
    match spec["type"].text() {
        "ExternalName" => spec["externalName"].text().to_owned(),
        "LoadBalancer" => or(&addresses, "<pending>"),
        _ => or(&addresses, NONE),
    }
}

pub(super) fn service_ports(service: &Value) -> String {
    let ports = service["spec"]["ports"].items().iter().map(|port| {
        let node_port = port.get("nodePort").map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{node_port}/{}", port["port"], port["protocol"].text())
    });
    or(&joined(ports), NONE)
}

pub(super) fn endpoints(endpoints: &Value) -> String {
    let mut all = Vec::new();
    for subset in endpoints["subsets"].items() {
        let ports: Vec<_> =
            subset["ports"].items().iter().map(|it| format!(":{}", it["port"])).collect();
        for port in if ports.is_empty() { vec![String::new()] } else { ports } {
            all.extend(each(&subset["addresses"], "ip").map(|ip| format!("{ip}{port}")));
        }
    }
    abridged(all, if endpoints["subsets"].is_array() { "" } else { NONE })
}

pub(super) fn slice_addresses(slice: &Value) -> String {
    let addresses = slice["endpoints"].items().iter().flat_map(|it| it["addresses"].items());
    abridged(addresses.map(|it| it.text().to_owned()).collect(), UNSET)
}

pub(super) fn class_parameters(class: &Value) -> String {
    let Some(parameters) = class["spec"].get("parameters") else { return NONE.into() };
    let group =
        parameters["apiGroup"].as_str().map(|group| format!(".{group}")).unwrap_or_default();
    format!("{}{group}/{}", parameters["kind"].text(), parameters["name"].text())
}

/// What serves an APIService.
pub(super) fn backend(api: &Value) -> String {
    let service = api["spec"].get("service");
    service.map_or("Local".into(), |service| {
        format!("{}/{}", service["namespace"].text(), service["name"].text())
    })
}

pub(super) fn availability(api: &Value) -> String {
    let condition = api["status"]["conditions"]
        .items()
        .iter()
        .find(|condition| condition["type"] == "Available");
    match condition.map(|condition| (condition["status"].text(), condition["reason"].text())) {
        None => "Unknown".into(),
        Some((status @ "True", _) | (status, "")) => status.into(),
        Some((status, reason)) => format!("{status} ({reason})"),
    }
}
