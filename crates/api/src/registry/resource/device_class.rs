//! DeviceClasses.

use super::{MAX_ITEMS, SHARED, configuration, drop_gated, selectors, warn_of_selectors};
use crate::registry::Strategy;

pub(in crate::registry) const DEVICE_CLASS: Strategy = Strategy {
    has_generation: true,
    prepare: |class, _| drop_gated(&mut class["spec"], &["extendedResourceName"]),
    validate: |class, _| {
        let spec = class.get("spec");
        selectors(&spec.get("selectors"));
        spec.get("config").at_most_items(MAX_ITEMS);
        spec.get("config").items().for_each(|item| configuration(&item));
    },
    warnings: |class, _| warn_of_selectors(class["spec"].get("selectors").is_some()),
    ..SHARED
};
