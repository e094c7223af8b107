//! ResourceQuota admission: counts of objects, and what pods ask for.

use rollcall_objects::{Footprint, Key, Kind, Quantity, ResourceQuota};
use serde::Deserialize;
use serde_json::Value;

use crate::{Api, Fields, Refusal};

impl Api {
    /// The namespace's quotas as they would be with this object, unless one has no room for it.
    pub(crate) fn charges_for(
        &self,
        kind: Kind,
        key: &Key,
        object: &Value,
    ) -> Result<Vec<(Key, Value)>, Refusal> {
        let quotas = self.store.from(Kind::RESOURCE_QUOTA, key.sibling(""));
        let mut charges = Vec::new();
        for stored in quotas.take_while(|quota| quota.key.namespace == key.namespace) {
            let quota: ResourceQuota =
                serde_json::from_str(&stored.json).map_err(Refusal::internal)?;
            let refuse = |cause| Refusal::forbidden(kind, &key.name, cause);
            let asked = requests(&quota, kind, object).map_err(refuse)?;
            let over: Vec<_> = asked.iter().filter(|it| it.used + it.amount > it.hard).collect();
            if !over.is_empty() {
                let list = |pick: fn(&Ask<'_>) -> Quantity| {
                    over.iter()
                        .map(|it| format!("{}={}", it.name, pick(it)))
                        .collect::<Vec<_>>()
                        .join(",")
                };
                return Err(refuse(format!(
                    "exceeded quota: {}, requested: {}, used: {}, limited: {}",
                    stored.key.name,
                    list(|it| it.amount),
                    list(|it| it.used),
                    list(|it| it.hard),
                )));
            }
            if !asked.is_empty() {
                let mut charged = stored.value()?;
                for Ask { name, amount, used, .. } in asked {
                    charged["status"]["used"][name] = (used + amount).to_string().into();
                }
                charges.push((stored.key.clone(), charged));
            }
        }
        Ok(charges)
    }
}

struct Ask<'a> {
    name: &'a str,
    amount: Quantity,
    used: Quantity,
    hard: Quantity,
}

/// What the object takes under each name whose usage is known.
fn requests<'a>(
    quota: &'a ResourceQuota,
    kind: Kind,
    object: &Value,
) -> Result<Vec<Ask<'a>>, String> {
    let pod = (kind == Kind::POD).then(|| Footprint::deserialize(&object["spec"]));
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
            asked.push(Ask { name, amount, used, hard });
        }
    }
    if unspecified.is_empty() {
        return Ok(asked);
    }
    Err(format!("failed quota: {}: must specify {}", quota.meta.key.name, unspecified.join("; ")))
}

/// Under a quota of CPU or memory, every container must say what it takes.
fn containers_without(name: &str, spec: &Value) -> Option<String> {
    let (side, resource) = name.split_once('.').unwrap_or(("requests", name));
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let silent = containers.filter(|it| {
        matches!(resource, "cpu" | "memory") && it["resources"][side][resource].is_null()
    });
    let mut names: Vec<_> = silent.map(|container| container["name"].text()).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| names.join(","))
}
