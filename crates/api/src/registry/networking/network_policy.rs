//! NetworkPolicies.

use serde_json::{Value, json};

use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, metadata, network};

/// The lists of rules, and the field of a rule that lists its peers.
const DIRECTIONS: [(&str, &str); 2] = [("ingress", "from"), ("egress", "to")];

pub(in crate::registry) const NETWORK_POLICY: Strategy =
    Strategy { has_generation: true, set_defaults, validate, warnings, ..Strategy::PLAIN };

fn set_defaults(policy: &mut Value) {
    let spec = &mut policy["spec"];
    for (rules, _) in DIRECTIONS {
        spec.each(rules)
            .flat_map(|rule| rule.each("ports"))
            .for_each(|port| port.fill("protocol", "TCP"));
    }
    let has_egress = spec.get("egress").is_some();
    spec.fill(
        "policyTypes",
        if has_egress { json!(["Ingress", "Egress"]) } else { json!(["Ingress"]) },
    );
}

fn validate(policy: &FieldPath<'_>, _: &Attributes<'_>) {
    let spec = policy.get("spec");
    metadata::selector(&spec.get("podSelector"));
    for (rules, peers) in DIRECTIONS {
        for rule in spec.get(rules).items() {
            rule.get("ports").items().for_each(|item| ports(&item));
            rule.get(peers).items().for_each(|item| peer(&item));
        }
    }
    let types = spec.get("policyTypes");
    if types.count() > 2 {
        return types.invalid("may not specify more than two policyTypes");
    }
    types.items().for_each(|policy_type| policy_type.one_of(&["Ingress", "Egress"]));
}

fn ports(ports: &FieldPath<'_>) {
    ports.get("protocol").one_of(&["TCP", "UDP", "SCTP"]);
    let first = ports.get("port");
    first.port();
    let Some(last) = ports.present("endPort") else { return };
    match first.value {
        Value::Null => last.invalid("may not be specified when `port` is not specified"),
        Value::String(_) => last.invalid("may not be specified when `port` is non-numeric"),
        number => {
            last.with_value(number)
                .invalid_if(last.int() < first.int(), "must be greater than or equal to `port`");
            last.port();
        }
    }
}

fn peer(peer: &FieldPath<'_>) {
    let selectors = ["podSelector", "namespaceSelector"].map(|field| peer.get(field));
    selectors.iter().for_each(metadata::selector);
    let has_selector = selectors.iter().any(FieldPath::exists);
    match peer.present("ipBlock") {
        Some(block) => {
            ip_block(&block);
            peer.forbid_if(has_selector, "may not specify both ipBlock and another peer");
        }
        None if has_selector => {}
        None => peer.missing("must specify a peer"),
    }
}

fn ip_block(block: &FieldPath<'_>) {
    block.get("cidr").require_conforming(network::cidr);
    let Some(outer) = network::parse_cidr(block.get("cidr").text()) else { return };
    for exception in block.get("except").items() {
        exception.conforms(network::cidr);
        let is_outside = network::parse_cidr(exception.text()).is_some_and(|inner| {
            !outer.contains(&inner) || inner.prefix_len() == outer.prefix_len()
        });
        exception.invalid_if(is_outside, "must be a strict subset of `cidr`");
    }
}

fn warnings(policy: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(policy, |policy| {
        for (rules, peers) in DIRECTIONS {
            for rule in policy.get("spec").get(rules).items() {
                for peer in rule.get(peers).items() {
                    let block = peer.get("ipBlock");
                    network::warn_of_cidr(&block.get("cidr"));
                    block.get("except").items().for_each(|range| network::warn_of_cidr(&range));
                }
            }
        }
    })
}
