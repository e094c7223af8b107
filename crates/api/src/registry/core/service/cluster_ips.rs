//! A Service's cluster IPs, their families, and the policy that says how many it has.

use std::net::IpAddr;

use ipnet::IpNet;
use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::is_headless;
use crate::Fields;
use crate::errors::Result;
use crate::json::Edit;
use crate::validation::{self, FieldPath, ip};

const FAMILIES: [&str; 2] = ["IPv4", "IPv6"];
/// The two lists, and what errors call their items.
const LISTS: [(&str, &str, &str); 2] =
    [("clusterIPs", "cluster IP", "cluster IPs"), ("ipFamilies", "IP family", "IP families")];

pub(crate) fn family_of(address: IpAddr) -> &'static str {
    FAMILIES[usize::from(address.is_ipv6())]
}

/// Makes `clusterIP` and `clusterIPs` agree, for clients that know only the first.
pub(crate) fn reconcile(spec: &mut Value, old: &Value) {
    let is_list_kept = spec.get("clusterIPs") == old.get("clusterIPs");
    match spec.get("clusterIP") {
        address if address == old.get("clusterIP") && old.get("clusterIPs").is_some() => {
            spec.fill("clusterIPs", old["clusterIPs"].clone());
        }
        address if is_list_kept => spec.set("clusterIPs", address.map(|address| json!([address]))),
        _ => {}
    }
}

/// Fills in `ipFamilyPolicy` and `ipFamilies`, or refuses what the cluster's ranges cannot give.
pub(crate) fn choose_families(service: &mut Value, old: &Value, ranges: &[IpNet]) -> Result<()> {
    let spec = &mut service["spec"];
    // Nothing is allocated or selected for it, so it may name any family.
    let is_unconstrained = is_headless(spec) && spec.get("selector").is_none();
    spec.fill("ipFamilyPolicy", old["ipFamilyPolicy"].clone());
    spec.fill("ipFamilyPolicy", if is_unconstrained { "RequireDualStack" } else { "SingleStack" });
    let is_single = spec["ipFamilyPolicy"] == "SingleStack";
    let is_kept = |field: &str| spec.get(field) == old.get(field);
    // A Service from a dump may have families that this cluster lacks.
    if !is_headless(spec)
        && is_kept("clusterIPs")
        && is_kept("ipFamilyPolicy")
        && old.get("ipFamilies").is_some()
    {
        spec.fill("ipFamilies", old["ipFamilies"].clone());
        if spec["ipFamilies"] == old["ipFamilies"] {
            return Ok(());
        }
    }
    refuse(service, check_form)?;

    for (field, ..) in LISTS {
        let spec = &mut service["spec"];
        if is_single && spec.get(field) == old.get(field) {
            spec.get_mut(field)
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|list| list.truncate(1));
        }
    }
    let configured: Vec<_> = ranges.iter().map(|range| family_of(range.addr())).collect();
    refuse(service, |spec| check_counts(spec, old, &configured))?;

    let spec = &service["spec"];
    let mut families: Vec<_> = spec["ipFamilies"].items().to_vec();
    let implied = spec["clusterIPs"].items().iter().filter_map(|address| ip::parse(address.text()));
    families.extend(implied.skip(families.len()).map(|address| json!(family_of(address))));
    if !is_unconstrained {
        refuse(service, |spec| check_configured(spec, &configured))?;
    }
    let others = FAMILIES.iter().filter(|_| is_unconstrained);
    for family in configured.iter().chain(others).map(|family| json!(family)) {
        if families.is_empty() || !is_single && !families.contains(&family) {
            families.push(family);
        }
    }
    service["spec"].set("ipFamilies", families);
    Ok(())
}

fn refuse(service: &Value, check: impl FnOnce(&FieldPath<'_>)) -> Result<()> {
    validation::collect(Kind::SERVICE, service, |service| check(&service.get("spec")))
}

fn check_form(spec: &FieldPath<'_>) {
    let [primary, addresses, families] =
        ["clusterIP", "clusterIPs", "ipFamilies"].map(|field| spec.get(field));
    if !primary.is_set() {
        addresses.invalid_if(addresses.exists(), "must be empty when `clusterIP` is not specified");
    } else if addresses.require().exists() {
        addresses
            .invalid_if(addresses.value[0] != *primary.value, "first value must match `clusterIP`");
    }
    families.items().for_each(|family| family.one_of(&FAMILIES));
    families.distinct_items();
    spec.get("ipFamilyPolicy").one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]);

    let are_valid = spec.passes(|| {
        let has_none = addresses.value[0] == "None";
        addresses.invalid_if(
            has_none && addresses.count() > 1,
            "'None' must be the first and only value",
        );
        addresses.items().skip(has_none.into()).for_each(|address| address.conforms(ip::address));
    });
    addresses.invalid_if(addresses.count() > 2, "may only hold up to 2 values");
    if !are_valid {
        return;
    }
    let found: Vec<_> = addresses.texts().filter_map(ip::parse).map(family_of).collect();
    addresses.invalid_if(
        found.len() > 1 && found.iter().all(|family| *family == found[0]),
        "may specify no more than one IP for each IP family",
    );
    for (index, (found, wanted)) in found.into_iter().zip(families.texts()).enumerate() {
        addresses.index(index).invalid_if(
            found != wanted && FAMILIES.contains(&wanted),
            format_args!("expected an {wanted} value as indicated by `ipFamilies[{index}]`"),
        );
    }
}

fn check_counts(spec: &FieldPath<'_>, old: &Value, configured: &[&str]) {
    let (policy, addresses) = (spec.get("ipFamilyPolicy"), spec.get("clusterIPs"));
    for (field, one, many) in LISTS {
        let count = spec.get(field).count();
        if policy.text() == "SingleStack" {
            let rule = format_args!(
                "must be 'RequireDualStack' or 'PreferDualStack' when multiple {many} are specified"
            );
            policy.invalid_if(count == 2, rule);
        } else {
            let is_reduced = (1..old[field].items().len()).contains(&count);
            policy.invalid_if(
                is_reduced,
                format_args!("must be 'SingleStack' to release the secondary {one}"),
            );
        }
    }
    for address in addresses.items().skip(spec.get("ipFamilies").count()) {
        if let Some(family) =
            ip::parse(address.text()).map(family_of).filter(|family| !configured.contains(family))
        {
            address
                .with_value(addresses.value)
                .invalid(format_args!("{family} is not configured on this cluster"));
        }
    }
}

fn check_configured(spec: &FieldPath<'_>, configured: &[&str]) {
    let policy = spec.get("ipFamilyPolicy");
    policy.invalid_if(
        policy.text() == "RequireDualStack" && configured.len() < 2,
        "this cluster is not configured for dual-stack services",
    );
    for family in spec.get("ipFamilies").items() {
        family.invalid_if(!configured.contains(&family.text()), "not configured on this cluster");
    }
}

/// A secondary address or family may come and go. None may be replaced.
pub(super) fn check_update(spec: &FieldPath<'_>, old: &Value) {
    for (field, ..) in LISTS {
        let list = spec.get(field);
        if field == "ipFamilies" && (is_headless(spec.value) || is_headless(old)) {
            continue;
        }
        for (item, before) in list.items().zip(old[field].items()) {
            item.with_value(list.value).invalid_if(item.value != before, "may not change once set");
        }
    }
}
