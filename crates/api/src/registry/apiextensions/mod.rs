//! CustomResourceDefinitions, and the kinds that they define.

mod conversion;
mod custom_resource;
mod definition;
mod schema;
mod version;

use serde_json::json;

use super::Strategy;
use crate::{Subresource, crd};

pub(super) fn definition(subresource: Subresource) -> Strategy {
    let plain = Strategy {
        set_defaults: definition::set_defaults,
        has_generation: true,
        needs_resource_version: true,
        ..Strategy::PLAIN
    };
    match subresource {
        Subresource::Status => {
            Strategy { validate: |root, _| definition::check_status(root), ..plain }
        }
        _ => Strategy {
            prepare: |object, attributes| {
                crd::status::update(object, &attributes.state.definitions, &json!(attributes.now))
            },
            validate: |root, attributes| definition::check(root, attributes.old),
            warnings: |object, attributes| schema::unknown_formats(object, attributes.old),
            ..plain
        },
    }
}

pub(super) fn custom_resource(subresource: Subresource) -> Strategy {
    Strategy {
        has_generation: true,
        needs_resource_version: subresource != Subresource::Scale,
        validate: custom_resource::check,
        warnings: custom_resource::warnings,
        ..Strategy::PLAIN
    }
}
