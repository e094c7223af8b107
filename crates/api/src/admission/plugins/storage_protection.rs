//! StorageObjectInUseProtection: a finalizer, which a controller lifts once nothing uses the object.

use rollcall_objects::Kind;
use serde_json::Value;

use super::append;
use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::Result;

pub(super) fn mutate(attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
    let finalizer = match attributes.kind {
        _ if !attributes.is_creation() => return Ok(()),
        Kind::PERSISTENT_VOLUME => "kubernetes.io/pv-protection",
        Kind::PERSISTENT_VOLUME_CLAIM => "kubernetes.io/pvc-protection",
        kind if (kind.name(), kind.group()) == ("VolumeAttributesClass", "storage.k8s.io") => {
            "kubernetes.io/vac-protection"
        }
        _ => return Ok(()),
    };
    let mut finalizers = object.pointer("/metadata/finalizers").into_iter().flat_map(Value::items);
    if !finalizers.any(|own| own == finalizer) {
        append(&mut object["metadata"], "finalizers", finalizer.into());
    }
    Ok(())
}
