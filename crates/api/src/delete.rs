//! Deleting objects: at once, or after a grace period and finalizers.

use rollcall_objects::{DeleteOptions, Key, Kind, Propagation, Reply, Time};
use serde_json::{Value, json};

use crate::Api;
use crate::write::{check_preconditions, next_generation, success};

impl Api {
    pub(crate) fn delete(
        &mut self,
        kind: Kind,
        key: &Key,
        options: &DeleteOptions,
        now: Time,
    ) -> Reply {
        let old = self.store.load(kind, key)?;
        check_preconditions(kind, key, &json!(options.preconditions), &old)?;
        let mut new = old.clone();

        // For reasons of history, a ReplicationController leaves its pods unless told otherwise.
        let default = (kind == Kind::REPLICATION_CONTROLLER).then_some(Propagation::Orphan);
        if let Some(finalizer) =
            options.propagation_policy.or(default).and_then(Propagation::finalizer)
        {
            let mut finalizers =
                old["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
            finalizers.retain(|other| other != finalizer);
            finalizers.push(json!(finalizer));
            new["metadata"]["finalizers"] = finalizers.into();
        }

        let grace = grace_seconds(kind, &old, options);
        let so_far = old["metadata"]["deletionGracePeriodSeconds"].as_u64();
        if so_far.is_none() {
            next_generation(&mut new);
        }
        // A grace period can be shortened, never lengthened.
        if so_far.is_none_or(|so_far| u64::from(grace) < so_far) {
            new["metadata"]["deletionTimestamp"] = json!(now.plus_seconds(grace));
            new["metadata"]["deletionGracePeriodSeconds"] = json!(grace);
        }

        let answers_with_status = is_free_to_go(&new) && kind != Kind::POD;
        let last_state = self.update(kind, key, &old, new);
        Ok(if answers_with_status { success() } else { last_state })
    }
}

/// Whether the object is being deleted, and nothing keeps it any longer.
pub(crate) fn is_free_to_go(object: &Value) -> bool {
    let metadata = &object["metadata"];
    metadata["deletionGracePeriodSeconds"] == 0
        && metadata["finalizers"].as_array().is_none_or(Vec::is_empty)
}

/// Only a pod that a kubelet may be running needs time to stop.
fn grace_seconds(kind: Kind, object: &Value, options: &DeleteOptions) -> u32 {
    let is_finished = matches!(object["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    if kind != Kind::POD || object["spec"]["nodeName"].is_null() || is_finished {
        return 0;
    }
    let own = object["spec"]["terminationGracePeriodSeconds"].as_u64().unwrap_or(0);
    options.grace_period_seconds.unwrap_or(own.try_into().unwrap_or(u32::MAX))
}
