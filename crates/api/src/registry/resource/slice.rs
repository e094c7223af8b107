//! ResourceSlices.

use serde_json::Value;

use super::{MAX_ITEMS, SHARED, attribute_name, driver_name, drop_gated, pool_name};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::old_at;
use crate::validation::{FieldPath, Quoted, format, metadata};

const MAX_DEVICES: usize = 128;
const MAX_VALUE_BYTES: usize = 64;
const GATED_DEVICE_FIELDS: [&str; 9] = [
    "taints",
    "consumesCounters",
    "nodeName",
    "nodeSelector",
    "allNodes",
    "bindsToNode",
    "bindingConditions",
    "bindingFailureConditions",
    "allowMultipleAllocations",
];

pub(in crate::registry) const SLICE: Strategy =
    Strategy { has_generation: true, prepare, validate, ..SHARED };

fn prepare(slice: &mut Value, _: &Attributes<'_>) {
    drop_gated(&mut slice["spec"], &["sharedCounters", "perDeviceNodeSelection"]);
    for device in slice["spec"].each("devices") {
        drop_gated(device, &GATED_DEVICE_FIELDS);
        let capacities =
            device.get_mut("capacity").and_then(Value::as_object_mut).into_iter().flatten();
        capacities.for_each(|(_, capacity)| drop_gated(capacity, &["requestPolicy"]));
    }
}

fn validate(slice: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = slice.get("spec");
    let [driver, pool, devices] = ["driver", "pool", "devices"].map(|field| spec.get(field));
    let [name, count, generation] =
        ["name", "resourceSliceCount", "generation"].map(|field| pool.get(field));
    driver_name(&driver);
    pool_name(&name);
    count.positive();
    generation.invalid_if(generation.int() < 0, "must be greater than or equal to zero");
    name.immutable(old_at(attributes, "/spec/pool/name"));
    driver.immutable(old_at(attributes, "/spec/driver"));
    if spec.get("nodeName").differs_from(old_at(attributes, "/spec/nodeName")) {
        spec.get("nodeName").invalid_or_null("field is immutable");
    }
    nodes(&spec);
    devices.at_most_items(MAX_DEVICES);
    devices.distinct_by("name");
    devices.items().for_each(|item| device(&item));
}

fn nodes(spec: &FieldPath<'_>) {
    const EXACTLY_ONE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let fields = ["nodeName", "nodeSelector", "allNodes"];
    let [name, selector, all] = fields.map(|field| spec.get(field));
    name.dns_subdomain();
    name.invalid_if(name.value == "", "must be either unset or set to a non-empty string");
    if selector.exists() {
        metadata::node_selector(&selector);
        if selector.get("nodeSelectorTerms").count() != 1 {
            selector
                .get("nodeSelectorTerms")
                .invalid_or_null("must have exactly one node selector term");
        }
    }
    all.invalid_if(all.value == false, "must be either unset or set to true");
    let chosen: Vec<_> = fields
        .into_iter()
        .filter(|field| spec.get(field).is_set() && spec.value[field] != false)
        .collect();
    match chosen.len() {
        0 => spec.missing(EXACTLY_ONE),
        1 => {}
        _ => spec.invalid_showing(
            Quoted(&format!("{{`{}`}}", chosen.join("`, `"))),
            format_args!("{EXACTLY_ONE}, but multiple fields are set"),
        ),
    }
}

fn device(device: &FieldPath<'_>) {
    device.get("name").conforms(format::dns_label);
    let (attributes, capacity) = (device.get("attributes"), device.get("capacity"));
    let entries = || attributes.entries().chain(capacity.entries());
    if entries().count() > MAX_ITEMS {
        let rule = format_args!(
            "the total number of attributes and capacities must not exceed {MAX_ITEMS}"
        );
        device.invalid_showing(entries().count(), rule);
    }
    entries().for_each(|(name, entry)| attribute_name(&entry, name));
    for (_, attribute) in attributes.entries() {
        let version = attribute.get("version");
        version.invalid_if(
            version.exists() && semver::Version::parse(version.text()).is_err(),
            "must be a string compatible with semver.org spec 2.0.0",
        );
        for text in [attribute.get("string"), version] {
            text.at_most_bytes(text.text().len(), MAX_VALUE_BYTES);
        }
        match attribute.entries().count() {
            0 => attribute.missing("exactly one value must be specified"),
            count => attribute.invalid_if(count > 1, "exactly one value must be specified"),
        }
    }
}
