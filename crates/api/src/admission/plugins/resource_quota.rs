//! ResourceQuota: a write must fit into its namespace's quotas, and is added to their usage.

use std::collections::BTreeSet;

use rollcall_objects::pod::PodResources;
use rollcall_objects::policy::{
    ClaimUsage, DeviceUsage, ObjectCount, ResourceQuota, ServiceUsage, Usage, is_resource_claim,
};
use rollcall_objects::status::{ExceededQuota, QuotaCharge, StatusError};
use rollcall_objects::{Kind, Quantity};
use serde::Deserialize;
use serde_json::Value;

use super::forbidden;
use crate::admission::QuotaCharges;
use crate::attributes::{Attributes, Operation};
use crate::defaults::is_pod_level_resource;
use crate::errors::Result;
use crate::json::all_containers;
use crate::{Fields, Subresource};

/// The namespace's quotas with this write's usage added. They are stored with the object.
pub(crate) fn charge_quotas(attributes: &Attributes<'_>, object: &Value) -> Result<QuotaCharges> {
    let Attributes { state, kind, key, old, .. } = *attributes;
    let mut quotas = state.store.in_namespace(Kind::RESOURCE_QUOTA, &key.namespace).peekable();
    if !may_use_more(attributes, object)
        || quotas.peek().is_none()
        || !state.config.plugins.is_enabled("ResourceQuota")
    {
        return Ok(Vec::new());
    }
    let (usage, old_usage) =
        (usage_of(kind, object)?, old.map(|old| usage_of(kind, old)).transpose()?);
    let refuse = |cause: String| forbidden(attributes, object, cause);
    let mut asked = Vec::new();
    for stored in quotas {
        let quota = stored.view::<ResourceQuota>()?;
        if quota.covers(&*usage) {
            check_chargeable(&quota, kind, object).map_err(refuse)?;
            let paid = old_usage.as_deref().filter(|old| quota.covers(*old));
            asked.push((stored, charges(&quota, kind, &*usage, paid)));
        }
    }

    let mut charged = Vec::new();
    for (stored, charges) in asked.into_iter().filter(|(_, charges)| !charges.is_empty()) {
        let over = charges.iter().filter(|charge| charge.used + charge.requested > charge.limit);
        let shortages: Vec<_> = over.cloned().collect();
        // A status reports what has happened already.
        if !shortages.is_empty() && attributes.subresource != Subresource::Status {
            let quota = stored.key.name.to_string();
            return Err(refuse(ExceededQuota { quota, shortages }.to_string()));
        }
        let mut quota = stored.value()?;
        for QuotaCharge { resource, requested, used, .. } in charges {
            quota["status"]["used"][resource] = (used + requested).to_string().into();
        }
        charged.push((stored.key.clone(), quota));
    }
    Ok(charged)
}

fn may_use_more(attributes: &Attributes<'_>, object: &Value) -> bool {
    if attributes.operation != Operation::Update {
        return attributes.is_creation();
    }
    // With a deadline, a pod moves to the scope `Terminating`.
    let has_deadline = |spec: &Value| spec.get("activeDeadlineSeconds").is_some();
    match (attributes.kind, attributes.subresource) {
        (Kind::POD, Subresource::None) => attributes
            .old_spec()
            .is_some_and(|old| has_deadline(old) != has_deadline(&object["spec"])),
        (Kind::POD, Subresource::Resize)
        | (Kind::SERVICE, Subresource::None)
        | (Kind::PERSISTENT_VOLUME_CLAIM, Subresource::None | Subresource::Status) => true,
        _ => false,
    }
}

fn usage_of(kind: Kind, object: &Value) -> Result<Box<dyn Usage>> {
    fn read<'a, U: Usage + Deserialize<'a> + 'static>(json: &'a Value) -> Result<Box<dyn Usage>> {
        Ok(Box::new(U::deserialize(json).map_err(StatusError::internal)?))
    }
    match kind {
        Kind::POD => read::<PodResources>(&object["spec"]),
        Kind::SERVICE => read::<ServiceUsage>(object),
        Kind::PERSISTENT_VOLUME_CLAIM => read::<ClaimUsage>(object),
        _ if is_resource_claim(kind) => read::<DeviceUsage>(object),
        _ => Ok(Box::new(ObjectCount)),
    }
}

/// Both what the object takes and what the namespace uses must be known.
fn check_chargeable(quota: &ResourceQuota, kind: Kind, object: &Value) -> Result<(), String> {
    let name = &quota.meta.key.name;
    let resources = quota.hard.keys().map(|resource| &**resource);
    let resources: Vec<_> =
        resources.filter(|resource| ResourceQuota::tracks(resource, kind)).collect();
    let unspecified = resources.iter().filter_map(|resource| {
        Some(format!("{resource} for: {}", containers_without(resource, &object["spec"])?))
    });
    let unspecified: Vec<_> = unspecified.collect();
    if !unspecified.is_empty() {
        return Err(format!("failed quota: {name}: must specify {}", unspecified.join("; ")));
    }
    if resources.iter().any(|resource| !quota.used.contains_key(*resource)) {
        return Err(format!(
            "status unknown for quota: {name}, resources: {}",
            resources.join(",")
        ));
    }
    Ok(())
}

/// What the write adds to each resource. What it frees is for the quota's controller to notice.
fn charges(
    quota: &ResourceQuota,
    kind: Kind,
    usage: &dyn Usage,
    paid: Option<&dyn Usage>,
) -> Vec<QuotaCharge> {
    let tracked = quota.hard.iter().filter(|(name, _)| ResourceQuota::tracks(name, kind));
    let charges = tracked.map(|(name, &limit)| QuotaCharge {
        resource: name.to_string(),
        requested: usage.amount(name) - paid.map(|paid| paid.amount(name)).unwrap_or_default(),
        used: quota.used.get(name).copied().unwrap_or_default(),
        limit,
    });
    charges.filter(|charge| charge.requested > Quantity::default()).collect()
}

/// Under a quota of CPU or memory, every container must set that request or limit, unless the pod
/// has resources of its own.
fn containers_without(name: &str, spec: &Value) -> Option<String> {
    let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
    let mut own = ["requests", "limits"].iter().flat_map(|side| spec["resources"][side].entries());
    if !matches!(resource, "cpu" | "memory") || own.any(|(name, _)| is_pod_level_resource(name)) {
        return None;
    }
    let unset =
        all_containers(spec).filter(|container| container["resources"][side][resource].is_null());
    let names: BTreeSet<_> = unset.map(|container| container["name"].text()).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(","))
}
