//! ResourceQuota admission: counts of objects, and what pods ask for.

use rollcall_objects::pod::PodResources;
use rollcall_objects::policy::ResourceQuota;
use rollcall_objects::status::{ExceededQuota, QuotaCharge, StatusError};
use rollcall_objects::{Key, Kind, Quantity};
use serde::Deserialize;
use serde_json::Value;

use crate::Fields;
use crate::defaults::is_pod_level_resource;
use crate::errors::Result;
use crate::json::all_containers;
use crate::storage::Store;

/// The namespace's quotas with this object's usage added, or an error if that exceeds one.
pub(crate) fn charge_quotas(
    store: &Store,
    kind: Kind,
    key: &Key,
    object: &Value,
) -> Result<Vec<(Key, Value)>> {
    let mut charges = Vec::new();
    for stored in store.in_namespace(Kind::RESOURCE_QUOTA, &key.namespace) {
        let quota: ResourceQuota =
            serde_json::from_str(&stored.json).map_err(StatusError::internal)?;
        let asked = requests(&quota, kind, object);
        let asked = asked.map_err(|cause| StatusError::forbidden(kind, &key.name, cause))?;
        let over = asked.iter().filter(|ask| ask.used + ask.requested > ask.limit);
        let shortages: Vec<_> = over.cloned().collect();
        if !shortages.is_empty() {
            let cause = ExceededQuota { quota: stored.key.name.to_string(), shortages };
            return Err(StatusError::forbidden(kind, &key.name, cause));
        }
        if !asked.is_empty() {
            let mut charged = stored.value()?;
            for QuotaCharge { resource, requested, used, .. } in asked {
                charged["status"]["used"][resource] = (used + requested).to_string().into();
            }
            charges.push((stored.key.clone(), charged));
        }
    }
    Ok(charges)
}

/// What the object adds to each resource that the quota's status tracks.
fn requests(quota: &ResourceQuota, kind: Kind, object: &Value) -> Result<Vec<QuotaCharge>, String> {
    let pod = (kind == Kind::POD).then(|| PodResources::deserialize(&object["spec"]));
    let pod = pod.transpose().map_err(|cause| cause.to_string())?;
    let (mut asked, mut unspecified) = (Vec::new(), Vec::new());
    for (name, &hard) in &quota.hard {
        let amount = match &pod {
            Some(pod) => quota.charge_for(name, pod),
            None => ResourceQuota::counts(name, kind).then_some(Quantity::whole(1)),
        };
        let Some((amount, &used)) = amount.zip(quota.used.get(name)) else { continue };
        unspecified.extend(
            containers_without(name, &object["spec"]).map(|list| format!("{name} for: {list}")),
        );
        if amount != Quantity::default() {
            asked.push(QuotaCharge {
                resource: name.to_string(),
                requested: amount,
                used,
                limit: hard,
            });
        }
    }
    if unspecified.is_empty() {
        return Ok(asked);
    }
    Err(format!("failed quota: {}: must specify {}", quota.meta.key.name, unspecified.join("; ")))
}

/// Under a quota of CPU or memory, every container must set that request or limit, unless the pod
/// has resources of its own.
fn containers_without(name: &str, spec: &Value) -> Option<String> {
    let mut own = ["requests", "limits"].iter().flat_map(|side| spec["resources"][side].entries());
    if own.any(|(name, _)| is_pod_level_resource(name)) {
        return None;
    }
    let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
    let unset = all_containers(spec).filter(|it| {
        matches!(resource, "cpu" | "memory") && it["resources"][side][resource].is_null()
    });
    let mut names: Vec<_> = unset.map(|container| container["name"].text()).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| names.join(","))
}
