//! The status of a ResourceClaim: its devices, and who uses them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::claim::{RequestNames, complete_tolerations};
use super::{
    MAX_ITEMS, configuration, driver_data, driver_name, drop_gated, forbid_admin_access, pool_name,
};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::keep_metadata;
use crate::validation::{FieldPath, format, metadata, network};

pub(in crate::registry) const STATUS: Strategy = Strategy { prepare, validate, ..Strategy::PLAIN };

fn identity(device: &Value) -> [&str; 3] {
    ["driver", "pool", "device"].map(|field| device[field].text())
}

fn allocated(status: &Value) -> HashSet<[&str; 3]> {
    status["allocation"]["devices"]["results"].items().iter().map(identity).collect()
}

fn prepare(claim: &mut Value, attributes: &Attributes<'_>) {
    keep_metadata(claim, attributes);
    let status = &mut claim["status"];
    if let Some(allocation) = status.get_mut("allocation") {
        drop_gated(allocation, &["allocationTimestamp"]);
        for result in allocation["devices"].each("results") {
            complete_tolerations(result);
            drop_gated(
                result,
                &["bindingConditions", "bindingFailureConditions", "shareID", "consumedCapacity"],
            );
        }
    }
    status.each("devices").for_each(|device| drop_gated(device, &["shareID"]));
    // A device's status goes when its allocation does.
    let Some(old) = attributes.old else { return };
    let (before, now) = (allocated(&old["status"]), allocated(status));
    let is_released =
        |device: &Value| before.contains(&identity(device)) && !now.contains(&identity(device));
    let devices = status.get("devices").map_or(&[][..], Fields::items);
    let kept: Vec<_> = devices.iter().filter(|device| !is_released(device)).cloned().collect();
    status.set("devices", Some(kept).filter(|kept| !kept.is_empty()));
}

fn validate(claim: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old.map(|old| &old["status"]) else { return };
    let status = claim.get("status");
    let [users, allocation, devices] =
        ["reservedFor", "allocation", "devices"].map(|field| status.get(field));
    users.at_most_items(256);
    users.distinct_by("uid");
    for user in users.items() {
        for field in ["resource", "name", "uid"] {
            user.get(field).require();
        }
    }
    let earlier: HashSet<_> = old["reservedFor"].items().iter().collect();
    if !allocation.exists() {
        users.forbid_if(users.exists(), "may not be specified when `allocated` is not set");
    } else if claim.value["metadata"].get("deletionTimestamp").is_some() {
        users.forbid_if(
            !users.value.items().iter().all(|user| earlier.contains(user)),
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set",
        );
    }

    let (allocated, mut seen) = (allocated(status.value), HashSet::new());
    for device in devices.items() {
        device_status(&device);
        let [driver, pool, name] = identity(device.value);
        let shown = json!({"Driver": driver, "Pool": pool, "Device": name, "ShareID": ""});
        let is_allocated = allocated.contains(&[driver, pool, name]);
        device
            .with_value(&shown)
            .invalid_if(!is_allocated, "must be an allocated device in the claim");
        if !seen.insert([driver, pool, name]) {
            device.get("deviceID").with_value(&shown).duplicate();
        }
    }
    match old.get("allocation") {
        _ if !allocation.exists() => {}
        None => new_allocation(&allocation, &RequestNames::of(&claim.value["spec"]), attributes),
        old => allocation.immutable(old),
    }
}

fn device_names(device: &FieldPath<'_>) {
    driver_name(&device.get("driver"));
    pool_name(&device.get("pool"));
    device.get("device").conforms(format::dns_label);
}

fn device_status(device: &FieldPath<'_>) {
    device_names(device);
    device.get("conditions").at_most_items(8);
    metadata::conditions(&device.get("conditions"));
    device.present("data").iter().for_each(driver_data);
    let interface = device.get("networkData");
    for (field, max) in [("interfaceName", 256), ("hardwareAddress", 128)] {
        interface.get(field).at_most_bytes(interface.value[field].text().len(), max);
    }
    let addresses = interface.get("ips");
    addresses.at_most_items(16);
    addresses.distinct_items();
    for address in addresses.items() {
        match network::parse_cidr(address.text()).map(|parsed| parsed.to_string()) {
            None => address.invalid(
                "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)",
            ),
            Some(canonical) => address.invalid_if(
                canonical != address.text(),
                format_args!("must be in canonical form (\"{canonical}\")"),
            ),
        }
    }
}

fn new_allocation(
    allocation: &FieldPath<'_>,
    requests: &RequestNames,
    attributes: &Attributes<'_>,
) {
    let devices = allocation.get("devices");
    let (results, config) = (devices.get("results"), devices.get("config"));
    results.at_most_items(MAX_ITEMS);
    for result in results.items() {
        requests.check(&result.get("request"));
        device_names(&result);
    }
    config.at_most_items(2 * MAX_ITEMS);
    for item in config.items() {
        item.get("source").require_one_of(&["FromClaim", "FromClass"]);
        requests.check_list(&item.get("requests"));
        configuration(&item);
    }
    allocation.present("nodeSelector").iter().for_each(metadata::node_selector);
    if let Some(result) = results.items().find(|result| result.value["adminAccess"] == true) {
        forbid_admin_access(&result.get("adminAccess"), attributes);
    }
}
