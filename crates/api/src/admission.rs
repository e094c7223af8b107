//! What an object must pass before it is stored.

use rollcall_objects::{Failure, Key, Kind, Meta, Quantity, ResourceQuota};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Api, defaults, errors};

const LONGEST_NAME: usize = 253;

impl Api {
    /// Fills in defaults, runs the hook, and validates.
    pub(crate) fn admit(
        &mut self,
        kind: Kind,
        key: &Key,
        object: &mut Value,
    ) -> Result<(), Failure> {
        defaults::apply(kind, object);
        if let Some(hook) = &mut self.hook {
            hook(kind, object)?;
        }
        validate_metadata(kind, key, object)
    }

    /// Takes one pod from each quota of the namespace, or refuses it.
    pub(crate) fn charge_for_pod(&mut self, pod: &Key) -> Result<(), Failure> {
        let mut charges = Vec::new();
        for (key, json) in
            self.store.list(Kind::RESOURCE_QUOTA).filter(|(key, _)| key.namespace == pod.namespace)
        {
            let quota: ResourceQuota = serde_json::from_str(json).map_err(errors::internal)?;
            let (Some(&hard), Some(&used)) = (quota.hard.get("pods"), quota.used.get("pods"))
            else {
                continue;
            };
            let wanted = used + Quantity::whole(1);
            if wanted > hard {
                let name = &key.name;
                let cause = format!(
                    "exceeded quota: {name}, requested: pods=1, used: pods={used}, limited: pods={hard}"
                );
                return Err(errors::forbidden(Kind::POD, pod, cause));
            }
            charges.push((key.clone(), wanted));
        }
        for (key, used) in charges {
            let mut quota = self.store.load(Kind::RESOURCE_QUOTA, &key)?;
            quota["status"]["used"]["pods"] = json!(used);
            self.store.put(Kind::RESOURCE_QUOTA, &key, quota);
        }
        Ok(())
    }
}

pub(crate) fn validate_metadata(kind: Kind, key: &Key, object: &Value) -> Result<(), Failure> {
    let meta = Meta::deserialize(&object["metadata"]).map_err(errors::bad_request)?;
    if meta.key != *key {
        return Err(errors::bad_request(format!(
            "the object is named {}, and the request is for {key}",
            meta.key
        )));
    }
    if key.name.is_empty() || key.name.len() > LONGEST_NAME {
        return Err(errors::invalid(kind, key, "metadata.name", "must have 1 to 253 characters"));
    }
    if meta.owners.iter().filter(|owner| owner.controller == Some(true)).count() > 1 {
        return Err(errors::invalid(
            kind,
            key,
            "metadata.ownerReferences",
            "only one may be a controller",
        ));
    }
    Ok(())
}
