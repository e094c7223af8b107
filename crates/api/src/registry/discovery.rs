//! `discovery.k8s.io`: EndpointSlices.

use serde_json::Value;

use super::Strategy;
use super::built_in::old_at;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format, ip, network};

pub(super) const ENDPOINT_SLICE: Strategy =
    Strategy { has_generation: true, set_defaults, prepare, validate, warnings, ..Strategy::PLAIN };

fn set_defaults(slice: &mut Value) {
    for port in slice.each("ports") {
        port.fill("name", "");
        port.fill("protocol", "TCP");
    }
}

/// Only version v1beta1 could write a topology.
fn prepare(slice: &mut Value, _: &Attributes<'_>) {
    slice.each("endpoints").for_each(|endpoint| drop(endpoint.remove("deprecatedTopology")));
}

fn validate(slice: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let [address_type, ports, endpoints] =
        ["addressType", "ports", "endpoints"].map(|field| slice.get(field));
    address_type.require_one_of(&["FQDN", "IPv4", "IPv6"]);
    ports.at_most_items(20_000);
    for port in ports.items() {
        port.get("name").dns_label();
        port.get("protocol").one_of(&network::PROTOCOLS);
        port.get("appProtocol").conforms_if_present(format::qualified_name);
    }
    ports.distinct_by("name");
    if old_at(attributes, "/endpoints") != Some(endpoints.value) {
        endpoints.at_most_items(1000);
        endpoints.items().for_each(|item| endpoint(&item, address_type.text()));
    }
    address_type.immutable(old_at(attributes, "/addressType"));
}

fn endpoint(endpoint: &FieldPath<'_>, address_type: &str) {
    let addresses = endpoint.get("addresses");
    addresses.require_saying("must contain at least 1 address").at_most_items(100);
    for address in addresses.items() {
        let format = match address_type {
            "IPv4" => ip::address,
            "IPv6" => network::canonical_address,
            "FQDN" => {
                domain(&address);
                continue;
            }
            _ => continue,
        };
        if address.passes(|| address.conforms(format)) {
            let is_v4 = ip::parse(address.text()).is_some_and(|address| address.is_ipv4());
            let rule = format_args!("must be an {address_type} address");
            addresses.with_value(address.value).invalid_if(is_v4 != (address_type == "IPv4"), rule);
            network::routable(&address);
        }
    }
    endpoint.get("nodeName").conforms_if_present(format::dns_subdomain);
    endpoint.get("hostname").conforms_if_present(format::dns_label);
    let hints = endpoint.get("hints");
    for (field, format) in
        [("forZones", format::label_value as format::Format), ("forNodes", format::dns_subdomain)]
    {
        let list = hints.get(field);
        list.at_most_items(8);
        list.distinct_by("name");
        list.items().for_each(|hint| hint.get("name").conforms(format));
    }
}

fn domain(address: &FieldPath<'_>) {
    let name = address.text().strip_suffix('.').unwrap_or(address.text());
    if network::fully_qualified(address, name, 2)
        && let Some(label) = name.split('.').find(|label| !format::dns_label(label).is_empty())
    {
        address.invalid_showing(Quoted(label), format::dns_label(label).join(","));
    }
}

fn warnings(slice: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(slice, |slice| {
        if attributes.is_creation() && slice.value["addressType"] == "FQDN" {
            slice.get("spec.addressType").warn("FQDN endpoints are deprecated");
        }
        for endpoint in slice.get("endpoints").items() {
            endpoint
                .get("addresses")
                .items()
                .for_each(|address| ip::warn_if_not_canonical(&address));
        }
    })
}
