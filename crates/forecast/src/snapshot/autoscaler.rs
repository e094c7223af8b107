//! A HorizontalPodAutoscaler, as far as it sets a size without new metrics.

use rollcall_objects::{Conditions, Key, Kind, ObjectMeta, Text};
use serde::Deserialize;

use super::Snapshot;
use crate::object::ObjectRef;

#[derive(Clone, Debug)]
pub(crate) struct Autoscaler {
    pub(crate) name: ObjectRef,
    /// None if it scales a custom resource.
    pub(crate) target: Option<ObjectRef>,
    pub(crate) min_replicas: u32,
    pub(crate) max_replicas: u32,
    /// What the present load calls for, or 0 if it has no metrics.
    desired_replicas: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    scale_target_ref: Target,
    min_replicas: Option<u32>,
    max_replicas: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Target {
    api_version: Text,
    kind: Text,
    name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    desired_replicas: u32,
    conditions: Conditions,
}

impl Target {
    fn workload(self, autoscaler: &Key) -> Option<ObjectRef> {
        // The controller goes by the group, whatever the version.
        let group = self.api_version.split_once('/').map_or("", |(group, _)| group);
        let scalable =
            [Kind::DEPLOYMENT, Kind::STATEFUL_SET, Kind::REPLICA_SET, Kind::REPLICATION_CONTROLLER];
        let kind = scalable
            .into_iter()
            .find(|known| self.kind == known.name() && group == known.group())?;
        Some(ObjectRef { kind, key: autoscaler.sibling(self.name) })
    }
}

impl Autoscaler {
    /// The workload that it scales, even if the rest of it cannot be read.
    pub(super) fn target_of(key: &Key, json: &str) -> Option<ObjectRef> {
        let object: serde_json::Value = json.parse().ok()?;
        Target::deserialize(&object["spec"]["scaleTargetRef"]).ok()?.workload(key)
    }

    pub(crate) fn read(json: &str) -> Result<Self, serde_json::Error> {
        let Wire { metadata: ObjectMeta { key, .. }, spec, status } = serde_json::from_str(json)?;
        let has_metrics = status.conditions.holding("ScalingActive").is_some();
        Ok(Self {
            target: spec.scale_target_ref.workload(&key),
            name: ObjectRef { kind: Kind::HORIZONTAL_POD_AUTOSCALER, key },
            min_replicas: spec.min_replicas.unwrap_or(1),
            max_replicas: spec.max_replicas,
            desired_replicas: if has_metrics { status.desired_replicas } else { 0 },
        })
    }

    /// The size that it gives a workload of this size. It leaves one of size 0 alone, and would
    /// shrink one within its bounds only after minutes.
    pub(crate) fn size_for(&self, replicas: u32) -> u32 {
        match replicas {
            0 => 0,
            _ => replicas.max(self.desired_replicas).max(self.min_replicas).min(self.max_replicas),
        }
    }
}

impl Snapshot {
    /// The autoscaler of a workload.
    pub(crate) fn autoscaler_of(
        &self,
        workload: &ObjectRef,
    ) -> Result<Option<Autoscaler>, serde_json::Error> {
        let names = self.autoscalers.get(workload).into_iter().flatten();
        for json in names.filter_map(|name| self.others.get(name)) {
            let autoscaler = Autoscaler::read(json)?;
            if autoscaler.target.as_ref() == Some(workload) {
                return Ok(Some(autoscaler));
            }
        }
        Ok(None)
    }
}
