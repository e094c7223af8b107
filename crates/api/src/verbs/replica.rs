//! A controller's pod that differs from its last one only in its name.
//!
//! Decoding, admission and validation would make the same of it, for as long as nothing that they
//! consult has changed. So it is stored as a copy of that pod, and shares its spec.

use std::collections::HashMap;
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Text, Time};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::errors::Result;
use crate::json::Edit;
use crate::validation::format;
use crate::{Api, ApiResponse, Fields, Stored, WriteOptions, admission};

/// The last pod that each owner has had admitted, by the owner's UID.
#[derive(Default)]
pub(super) struct Models {
    by_owner: HashMap<Text, Model>,
    /// The [`Store::rules_changed`](crate::storage::Store::rules_changed) that they were admitted at.
    rules: u64,
}

struct Model {
    /// The namespace, the metadata and the spec that were asked for.
    asked: [Box<str>; 3],
    pod: Arc<Stored>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Asked<'a> {
    api_version: &'a str,
    kind: &'a str,
    metadata: Value,
    #[serde(borrow)]
    spec: &'a RawValue,
}

impl Models {
    /// An object with this UID is gone.
    pub(super) fn forget(&mut self, uid: &Text) {
        self.by_owner.remove(uid);
    }
}

impl Api {
    /// Creates a pod for a controller.
    pub(super) fn create_pod(
        &mut self,
        key: &Key,
        json: &str,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let rules = self.state.store.rules_changed();
        if self.models.rules != rules {
            self.models = Models { rules, ..Models::default() };
        }
        let asked = self.comparable(key, json, options);
        let asked = asked
            .as_ref()
            .map(|(owner, metadata, spec)| (owner, [&*key.namespace, metadata, spec]));
        if let Some((owner, parts)) = asked
            && let Some(model) = self.models.by_owner.get(owner)
            && model.asked.iter().map(|part| &**part).eq(parts)
        {
            return self.create_like(&Arc::clone(&model.pod), key, options, now);
        }
        let object = json.parse().map_err(StatusError::bad_request)?;
        let response = self.create(Kind::POD, &key.namespace, object, options, now)?;
        if let Some(((owner, parts), pod)) = asked.zip(self.get(Kind::POD, key).cloned()) {
            self.models.by_owner.insert(owner.clone(), Model { asked: parts.map(Into::into), pod });
        }
        Ok(response)
    }

    /// The pod's owner, its metadata without its name, and its spec. None if its name or the time
    /// may bear on what becomes of it.
    fn comparable<'a>(
        &self,
        key: &Key,
        json: &'a str,
        options: WriteOptions,
    ) -> Option<(Text, String, &'a str)> {
        let is_watched = options.context.is_some()
            || admission::is_dynamic(&self.state)
            || !self.hooks.borrow().is_empty();
        if is_watched || !format::dns_subdomain(&key.name).is_empty() {
            return None;
        }
        // Whatever this cannot read takes the usual way, which says what is wrong with it.
        let Asked { api_version, kind, mut metadata, spec } = serde_json::from_str(json).ok()?;
        let spec = spec.get();
        let is_plain = (api_version, kind) == ("v1", "Pod")
            && metadata.remove("name") == *key.name
            && !metadata["generateName"].text().is_empty()
            // An ephemeral volume's claim is named after the pod, and a gate's condition has a time.
            && !["ephemeral", "schedulingGates"].iter().any(|word| spec.contains(word));
        let owner = metadata["ownerReferences"][0]["uid"].as_str().filter(|_| is_plain)?;
        Some((owner.into(), metadata.to_string(), spec))
    }

    fn create_like(
        &mut self,
        model: &Stored,
        key: &Key,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let (mut pod, mut rng) = (model.value_without_spec()?, self.fork_rng(options));
        self.check_room(Kind::POD, key)?;
        pod["metadata"].set("name", &*key.name);
        self.fill_system_fields(Kind::POD, &mut pod["metadata"], &mut rng, now);
        let json = self.persist(Kind::POD, key, &mut pod, Some(model), false, options)?;
        Ok(ApiResponse { json, is_created: true })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rollcall_objects::{Action, DeleteOptions, Request};
    use serde_json::json;

    use super::*;
    use crate::{ApiConfig, HookStage};

    fn pod(rng: &mut Rng) -> Request {
        let name = match rng.u8(..20) {
            0 => "Not_a_name".to_owned(),
            1 => "n".repeat(250),
            _ => format!("web-{}", rng.u8(..)),
        };
        let mut spec = json!({"containers": [{"name": "main", "image": "app"}]});
        let claim =
            json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}});
        let owner = rng.u8(..5);
        match owner {
            0 => spec["schedulingGates"] = json!([{"name": "wait"}]),
            1 => {
                spec["volumes"] = json!([{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}])
            }
            2 => spec["hostname"] = json!(rng.choice(["a", "b"])),
            _ => {}
        }
        let owner = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": owner.to_string()});
        let labels = json!({"app": rng.choice(["web", "web", "web", "db"])});
        let metadata = json!({"generateName": "web-", "name": name, "labels": labels, "ownerReferences": [owner]});
        let object = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
        Request {
            kind: Kind::POD,
            key: Key::new("lab", name),
            action: Action::Create(object.to_string()),
        }
    }

    fn rule(rng: &mut Rng) -> Request {
        let limits = json!({"limits": [{"type": "Container", "default": {"cpu": "1"}}]});
        let quota = json!({"hard": {"pods": "100"}, "used": {"pods": "97"}});
        let (kind, mut object) = match rng.u8(..4) {
            0 => (Kind::LIMIT_RANGE, json!({"spec": limits})),
            1 => (Kind::SERVICE_ACCOUNT, json!({"automountServiceAccountToken": false})),
            2 => (Kind::PRIORITY_CLASS, json!({"value": 7, "globalDefault": true})),
            _ => (Kind::RESOURCE_QUOTA, json!({"status": quota})),
        };
        object["metadata"] = json!({"name": "default"});
        let action = match rng.u8(..3) {
            0 => Action::Create(object.to_string()),
            1 if kind == Kind::RESOURCE_QUOTA => Action::PatchStatus(object.to_string()),
            _ => Action::Delete(DeleteOptions::default()),
        };
        Request {
            kind,
            key: Key::new(if kind.is_namespaced() { "lab" } else { "" }, "default"),
            action,
        }
    }

    #[test]
    fn a_copy_is_what_the_whole_way_makes() {
        let mut copies = 0;
        for seed in 0..10 {
            let [mut quick, mut slow] = [(); 2].map(|()| {
                let config = ApiConfig { assumes_default_account: true, ..ApiConfig::default() };
                let (mut api, lab) = (Api::new(seed, config), json!({"metadata": {"name": "lab"}}));
                api.create(Kind::NAMESPACE, "", lab, WriteOptions::default(), Time::default())
                    .unwrap();
                api
            });
            slow.set_admission_hook(HookStage::Admitted, Some(Box::new(|_, _| Ok(()))));
            let mut rng = Rng::with_seed(seed);
            for second in 0..300 {
                let request = if rng.u8(..6) == 0 { rule(&mut rng) } else { pod(&mut rng) };
                let now = Time::default().plus_seconds(second);
                let reply = quick.execute(&request, None, now);
                assert_eq!(reply, slow.execute(&request, None, now), "seed {seed}: {request:?}");
                let spec = reply.iter().find_map(|json| json.spec());
                copies += usize::from(spec.is_some_and(|spec| Arc::strong_count(spec) > 1));
            }
        }
        assert!(copies > 100, "{copies}");
    }
}
