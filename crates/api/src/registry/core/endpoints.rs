//! Endpoints.

use serde_json::Value;

use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, format, ip, network};

const ADDRESS_LISTS: [&str; 2] = ["addresses", "notReadyAddresses"];

pub(in crate::registry) const ENDPOINTS: Strategy =
    Strategy { creates_on_update: true, set_defaults, validate, warnings, ..Strategy::PLAIN };

fn set_defaults(endpoints: &mut Value) {
    for port in endpoints.each("subsets").flat_map(|subset| subset.each("ports")) {
        port.fill("protocol", "TCP");
    }
}

fn validate(endpoints: &FieldPath<'_>, _: &Attributes<'_>) {
    for subset in endpoints.get("subsets").items() {
        let lists = ADDRESS_LISTS.map(|field| subset.get(field));
        if !lists.iter().any(FieldPath::exists) {
            subset.missing("must specify `addresses` or `notReadyAddresses`");
        }
        for address in lists.iter().flat_map(FieldPath::items) {
            address.get("ip").conforms(ip::address);
            address.get("hostname").dns_label();
            address.get("nodeName").conforms_if_present(format::dns_subdomain);
            network::routable(&address.get("ip"));
        }
        let ports = subset.get("ports");
        ports.items().for_each(|port| network::service_port(&port, ports.count() > 1));
    }
}

fn warnings(endpoints: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(endpoints, |endpoints| {
        for subset in endpoints.get("subsets").items() {
            let lists = ADDRESS_LISTS.map(|field| subset.get(field));
            for address in lists.iter().flat_map(FieldPath::items) {
                ip::warn_if_not_canonical(&address.get("ip"));
            }
        }
    })
}
