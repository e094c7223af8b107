//! VolumeAttachments.

use serde_json::Value;

use super::{MAX_MAP_BYTES, bounded_map};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::registry::built_in::keep_metadata;
use crate::registry::core::{claim, volume};
use crate::registry::pod::volume_sources::csi_driver_name;
use crate::validation::{FieldPath, format};

const ERRORS: [&str; 2] = ["attachError", "detachError"];
const MAX_MESSAGE_BYTES: usize = 1024;

pub(in crate::registry) const ATTACHMENT: Strategy = Strategy {
    needs_resource_version: true,
    returns_deleted_object: true,
    validate,
    ..Strategy::PLAIN
};

pub(in crate::registry) const STATUS: Strategy =
    Strategy { prepare: prepare_status, validate: validate_status, ..ATTACHMENT };

fn validate(attachment: &FieldPath<'_>, attributes: &Attributes<'_>) {
    const EXACTLY_ONE: &str =
        "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    let spec = attachment.get("spec");
    let (attacher, source) = (spec.get("attacher"), spec.get("source"));
    attacher.require();
    match (source.present("inlineVolumeSpec"), source.present("persistentVolumeName")) {
        (None, None) => source.missing(EXACTLY_ONE),
        (Some(_), Some(_)) => source.forbidden(EXACTLY_ONE),
        (Some(inline), None) => inline_volume(&inline),
        (None, Some(name)) => {
            name.require_saying("must specify non empty persistentVolumeName");
        }
    }
    spec.get("nodeName").conforms(format::dns_subdomain);
    if attributes.is_creation() {
        csi_driver_name(&attacher);
        source.get("persistentVolumeName").conforms_if_present(format::dns_subdomain);
    }
    spec.immutable(attributes.old_spec());
}

fn inline_volume(spec: &FieldPath<'_>) {
    const INLINE: &str = "in the context of inline volumes";
    for path in
        ["claimRef", "capacity", "nodeAffinity", "storageClassName"].map(|field| spec.get(field))
    {
        path.forbid_if(path.exists(), format_args!("may not be specified {INLINE}"));
    }
    spec.get("csi").require_saying(format_args!("has to be specified {INLINE}"));
    claim::access_modes(spec.get("accessModes").require());
    volume::check_source(spec, "");
    for (field, allowed, rule) in [
        ("persistentVolumeReclaimPolicy", "Retain", "may only be"),
        ("volumeMode", "Filesystem", "may not specify volumeMode other than"),
    ] {
        let path = spec.get(field);
        path.forbid_if(
            path.exists() && path.text() != allowed,
            format_args!("{rule} {allowed} {INLINE}"),
        );
    }
}

fn prepare_status(attachment: &mut Value, attributes: &Attributes<'_>) {
    keep_metadata(attachment, attributes);
    // An error's code is behind a feature gate that is off.
    for field in ERRORS {
        attachment["status"]
            .get_mut(field)
            .into_iter()
            .for_each(|error| drop(error.remove("errorCode")));
    }
}

fn validate_status(attachment: &FieldPath<'_>, _: &Attributes<'_>) {
    let status = attachment.get("status");
    bounded_map(&status.get("attachmentMetadata"));
    for error in ERRORS.map(|field| status.get(field)) {
        // The real server names the wrong limit.
        if error.get("message").text().len() > MAX_MESSAGE_BYTES {
            error.get("message").at_most_bytes(usize::MAX, MAX_MAP_BYTES);
        }
    }
}
