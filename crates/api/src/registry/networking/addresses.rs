//! IPAddresses and ServiceCIDRs.

use crate::Fields;
use crate::attributes::Attributes;
use crate::registry::Strategy;
use crate::registry::built_in::{keep_metadata, not_enforced, old_at};
use crate::validation::{FieldPath, format, network};

pub(in crate::registry) const IP_ADDRESS: Strategy = Strategy {
    validate: validate_address,
    warnings: |_, _| not_enforced("IPAddresses", "may still give their addresses to Services"),
    ..Strategy::PLAIN
};

pub(in crate::registry) const SERVICE_CIDR: Strategy = Strategy {
    validate: validate_ranges,
    warnings: |_, _| not_enforced("ServiceCIDRs", "takes no cluster IP from them"),
    ..Strategy::PLAIN
};

pub(in crate::registry) const SERVICE_CIDR_STATUS: Strategy =
    Strategy { prepare: keep_metadata, ..Strategy::PLAIN };

fn validate_address(address: &FieldPath<'_>, attributes: &Attributes<'_>) {
    address.get("metadata").get("name").conforms_if_set(network::canonical_address);
    let spec = address.get("spec");
    let parent = spec.get("parentRef");
    if parent.require().exists() {
        parent.get("group").dns_subdomain();
        parent.get("resource").require_conforming(format::path_segment);
        parent.get("name").require_conforming(format::path_segment);
        parent.get("namespace").conforms(format::path_segment);
    }
    parent.immutable(old_at(attributes, "/spec/parentRef"));
}

/// An update may add a range of the other family, and change nothing else.
fn validate_ranges(service_cidr: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = service_cidr.get("spec");
    let ranges = spec.get("cidrs");
    if let Some(old) = old_at(attributes, "/spec/cidrs").map(Fields::items) {
        if !(old.len()..=2).contains(&ranges.count()) {
            return ranges.invalid_or_null("field is immutable");
        }
        ranges.items().zip(old).for_each(|(range, old)| range.immutable(Some(old)));
        if ranges.count() == old.len() {
            return;
        }
    }
    if ranges.require_saying("at least one CIDR required").count() > 2 {
        return ranges.with_value(spec.value).invalid("may only hold up to 2 values");
    }
    ranges.items().for_each(|range| range.conforms(network::canonical_cidr));
    let parsed: Vec<_> = ranges.texts().filter_map(network::parse_cidr).collect();
    ranges.invalid_if(
        matches!(&*parsed, [first, second] if first.addr().is_ipv4() == second.addr().is_ipv4()),
        "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64",
    );
}
