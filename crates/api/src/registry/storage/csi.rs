//! CSIDrivers, CSINodes and CSIStorageCapacities.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::built_in::old_at;
use crate::registry::pod::volume_sources::csi_driver_name;
use crate::registry::{Strategy, pod};
use crate::validation::{FieldPath, format, metadata};

const SHARED: Strategy =
    Strategy { needs_resource_version: true, returns_deleted_object: true, ..Strategy::PLAIN };

pub(in crate::registry) const DRIVER: Strategy =
    Strategy { set_defaults, prepare, validate: validate_driver, ..SHARED };

pub(in crate::registry) const NODE: Strategy = Strategy { validate: validate_node, ..SHARED };

pub(in crate::registry) const STORAGE_CAPACITY: Strategy =
    Strategy { returns_deleted_object: false, validate: validate_capacity, warnings, ..SHARED };

fn set_defaults(driver: &mut Value) {
    let spec = &mut driver["spec"];
    spec.fill("attachRequired", true);
    for field in ["podInfoOnMount", "storageCapacity", "requiresRepublish", "seLinuxMount"] {
        spec.fill(field, false);
    }
    spec.fill("fsGroupPolicy", "ReadWriteOnceWithFSType");
    spec.fill("volumeLifecycleModes", json!(["Persistent"]));
}

fn prepare(driver: &mut Value, attributes: &Attributes<'_>) {
    // This is behind a feature gate that is off.
    driver["spec"].remove("nodeAllocatableUpdatePeriodSeconds");
    // A driver has no generation until its spec first changes, which then counts it up.
    if attributes.old_spec().is_some_and(|old| *old != driver["spec"]) {
        driver["metadata"].fill("generation", 0);
    }
}

fn validate_driver(driver: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = driver.get("spec");
    spec.get("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let (requests, modes) = (spec.get("tokenRequests"), spec.get("volumeLifecycleModes"));
    requests.distinct_by("audience");
    for request in requests.items() {
        let Some(seconds) = request.present("expirationSeconds") else { continue };
        seconds.invalid_if(seconds.int() < 600, "may not specify a duration less than 10 minutes");
        seconds.invalid_if(
            seconds.int() > 1 << 32,
            "may not specify a duration larger than 2^32 seconds",
        );
    }
    modes
        .value
        .items()
        .iter()
        .for_each(|mode| modes.with_value(mode).one_of(&["Persistent", "Ephemeral"]));
    // The real server misspells the field.
    spec.get("attachedRequired")
        .with_value(&spec.value["attachRequired"])
        .immutable(old_at(attributes, "/spec/attachRequired"));
    modes.immutable(old_at(attributes, "/spec/volumeLifecycleModes"));
}

fn validate_node(node: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = node.get("spec");
    let drivers = spec.get("drivers");
    let old = old_at(attributes, "/spec/drivers").map_or(&[][..], Fields::items);
    let old: HashMap<_, _> = old.iter().map(|driver| (driver["name"].text(), driver)).collect();
    drivers.distinct_by("name");
    for driver in drivers.items() {
        csi_driver_name(&driver.get("name"));
        let id = driver.get("nodeID");
        id.require().invalid_if(id.text().len() > 256, "must be 256 characters or less");
        driver.get("allocatable").get("count").not_negative();
        let mut keys = HashSet::new();
        for key in driver.value["topologyKeys"].items() {
            driver.with_value(key).require().distinct(&mut keys);
            driver.text_conforms(key.text(), format::qualified_name);
        }
        drivers.with_value(driver.value).immutable(old.get(driver.value["name"].text()).copied());
    }
}

fn validate_capacity(capacity: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (topology, class) = (capacity.get("nodeTopology"), capacity.get("storageClassName"));
    metadata::selector(&topology);
    class.conforms(format::dns_subdomain);
    capacity.get("capacity").not_negative();
    topology.immutable(old_at(attributes, "/nodeTopology"));
    class.immutable(old_at(attributes, "/storageClassName"));
}

fn warnings(capacity: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(capacity, |capacity| {
        let topology = capacity.get("nodeTopology");
        pod::warnings::node_selector_term(&topology);
        let labels = topology.get("matchLabels");
        for (key, _) in labels.entries() {
            pod::warnings::deprecated_node_label(key)
                .iter()
                .for_each(|advice| labels.get(key).warn(advice));
        }
    })
}
