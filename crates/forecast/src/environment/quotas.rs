//! What objects other than pods take of a quota.

use std::collections::BTreeMap;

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

/// Gives quotas from manifests the statuses that their controller would. Pods are left out, as a
/// simulation counts them itself.
pub(crate) fn count_usage<'a>(
    quotas: impl Iterator<Item = &'a ObjectRef>,
    snapshot: &mut Snapshot,
) -> Result<(), Error> {
    let (mut by_namespace, mut counted) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let workloads = snapshot.workloads.iter().map(|(name, workload)| (name, &workload.json));
    for (name, json) in workloads.chain(&snapshot.others) {
        by_namespace.entry(&name.key.namespace).or_default().push((name, json));
    }
    for (name, json) in quotas.filter_map(|name| Some((name, snapshot.json(name)?))) {
        let (quota, mut used) =
            (serde_json::from_str::<ResourceQuota>(&json)?, ResourceList::new());
        for resource in quota.wanted.keys() {
            let objects = by_namespace.get(&name.key.namespace).into_iter().flatten();
            let charges = objects.map(|(name, json)| charge_of(&quota, resource, name, json));
            used.insert(resource.clone(), charges.sum::<Result<_, _>>()?);
        }
        let mut object: Value = json.parse()?;
        json_patch::merge(&mut object, &json!({"status": {"hard": quota.wanted, "used": used}}));
        counted.push((name.clone(), object.to_string()));
    }
    counted.into_iter().try_for_each(|(name, json)| snapshot.add_as(name, &json))
}
