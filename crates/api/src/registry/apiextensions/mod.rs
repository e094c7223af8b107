//! CustomResourceDefinitions, and the kinds that they define.

mod custom_resource;
mod definition;

use super::Strategy;
use crate::{Subresource, crd};

pub(super) fn definition(subresource: Subresource) -> Strategy {
    let plain = Strategy {
        set_defaults: |object| crd::definition::fill_defaults(&mut object["spec"]),
        has_generation: true,
        needs_resource_version: true,
        ..Strategy::PLAIN
    };
    match subresource {
        Subresource::Status => plain,
        _ => Strategy {
            prepare: |object, _| crd::definition::establish(object),
            validate: |root, attributes| definition::check(root, attributes.old_spec()),
            ..plain
        },
    }
}

pub(super) fn custom_resource(subresource: Subresource) -> Strategy {
    Strategy {
        has_generation: true,
        needs_resource_version: subresource != Subresource::Scale,
        validate: |root, attributes| {
            let Some(custom) = attributes.schema.custom() else { return };
            custom_resource::counts(root, &custom.scale);
            custom_resource::value(root, &custom.schema, attributes.old);
        },
        ..Strategy::PLAIN
    }
}
