//! PersistentVolumeClaimResize: a claim may grow only if it is bound, and its class allows that.

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::default_class::storage_class_of;
use super::forbidden;
use crate::Subresource;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::quantity;

pub(super) fn validate(attributes: &Attributes<'_>, claim: &Value) -> Result<()> {
    let size = |claim: &Value| quantity(&claim["spec"]["resources"]["requests"]["storage"]);
    let is_update = attributes.updates(Kind::PERSISTENT_VOLUME_CLAIM, Subresource::None);
    let Some(old) = attributes.old.filter(|old| is_update && size(claim) > size(old)) else {
        return Ok(());
    };
    if old["status"]["phase"] != "Bound" {
        let cause = "Only bound persistent volume claims can be expanded";
        return Err(forbidden(attributes, claim, cause));
    }
    let name = storage_class_of(claim).filter(|name| storage_class_of(old) == Some(name));
    let store = &attributes.state.store;
    if let Some(class) =
        name.and_then(|name| store.get(Kind::STORAGE_CLASS, &Key::cluster_scoped(name)))
        && class.view::<Value>()?["allowVolumeExpansion"] == true
    {
        return Ok(());
    }
    let cause = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
    Err(forbidden(attributes, claim, cause))
}
