//! What objects other than pods take of a quota.

use rollcall_objects::codec::Encoded;
use rollcall_objects::policy::{ClaimUsage, ObjectCount, ResourceQuota, ServiceUsage, Usage};
use rollcall_objects::{Kind, Quantity, ResourceList};
use serde_json::{Value, json};

use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::Snapshot;

/// What one object takes of one of a quota's resources.
pub(crate) fn charge_of(
    quota: &ResourceQuota,
    resource: &str,
    name: &ObjectRef,
    json: &str,
) -> Result<Quantity, serde_json::Error> {
    if name.key.namespace != quota.meta.key.namespace || !ResourceQuota::tracks(resource, name.kind)
    {
        return Ok(Quantity::default());
    }
    let usage: Box<dyn Usage> = match name.kind {
        Kind::PERSISTENT_VOLUME_CLAIM => Box::new(Encoded::json(json).decode::<ClaimUsage>()?),
        Kind::SERVICE => Box::new(Encoded::json(json).decode::<ServiceUsage>()?),
        _ => Box::new(ObjectCount),
    };
    Ok(if quota.covers(&*usage) { usage.amount(resource) } else { Quantity::default() })
}

/// Gives a quota from a manifest the status that its controller would. Pods are left out, as a
/// simulation counts them itself.
pub(crate) fn count_usage(name: &ObjectRef, snapshot: &mut Snapshot) -> Result<(), Error> {
    let Some(json) = snapshot.json(name) else { return Ok(()) };
    let (quota, mut used) = (serde_json::from_str::<ResourceQuota>(&json)?, ResourceList::new());
    for resource in quota.wanted.keys() {
        let workloads = snapshot.workloads.iter().map(|(name, workload)| (name, &workload.json));
        let objects = workloads.chain(&snapshot.others);
        let charges = objects.map(|(name, json)| charge_of(&quota, resource, name, json));
        used.insert(resource.clone(), charges.sum::<Result<_, _>>()?);
    }
    let mut object: Value = json.parse()?;
    json_patch::merge(&mut object, &json!({"status": {"hard": quota.wanted, "used": used}}));
    snapshot.add_as(name.clone(), &object.to_string())
}
