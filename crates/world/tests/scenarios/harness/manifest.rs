//! Manifests. Each workload selects its pods by the label `app: <name>`.

use rollcall_objects::Kind;
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) struct Manifest {
    pub(super) kind: Kind,
    pub(crate) json: Value,
}

pub(crate) fn object(kind: Kind, name: &str) -> Manifest {
    let mut json = json!({"apiVersion": kind.api_version(), "kind": kind.name()});
    json["metadata"]["name"] = json!(name);
    if kind.is_namespaced() {
        json["metadata"]["namespace"] = json!("default");
    }
    Manifest { kind, json }
}

pub(crate) fn workload(kind: Kind, name: &str) -> Manifest {
    object(kind, name).image("app:1").selecting(name)
}

pub(crate) fn deployment(name: &str) -> Manifest {
    workload(Kind::DEPLOYMENT, name)
}

pub(crate) fn replica_set(name: &str) -> Manifest {
    workload(Kind::REPLICA_SET, name)
}

pub(crate) fn daemon_set(name: &str) -> Manifest {
    workload(Kind::DAEMON_SET, name)
}

pub(crate) fn stateful_set(name: &str) -> Manifest {
    workload(Kind::STATEFUL_SET, name).spec(json!({"serviceName": name}))
}

pub(crate) fn job(name: &str) -> Manifest {
    object(Kind::JOB, name).image("app:1").pod_spec(json!({"restartPolicy": "Never"}))
}

/// A pod that a workload named `app` would select.
pub(crate) fn pod(name: &str, app: &str) -> Manifest {
    object(Kind::POD, name).with(json!({
        "metadata": {"labels": {"app": app}},
        "spec": {"containers": [{"name": "main", "image": "app:1"}]},
    }))
}

pub(crate) fn pod_quota(pods: u32) -> Manifest {
    object(Kind::RESOURCE_QUOTA, "quota").spec(json!({"hard": {"pods": pods.to_string()}}))
}

impl Manifest {
    /// With a merge patch applied.
    pub(crate) fn with(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.json, &patch);
        self
    }

    pub(crate) fn spec(self, spec: Value) -> Self {
        self.with(json!({"spec": spec}))
    }

    pub(crate) fn pod_spec(self, spec: Value) -> Self {
        self.spec(json!({"template": {"spec": spec}}))
    }

    pub(crate) fn annotation(self, name: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {name: value}}}))
    }

    pub(crate) fn pod_annotation(self, name: &str, value: &str) -> Self {
        self.spec(json!({"template": {"metadata": {"annotations": {name: value}}}}))
    }

    pub(crate) fn image(self, image: &str) -> Self {
        self.pod_spec(json!({"containers": [{"name": "main", "image": image}]}))
    }

    pub(crate) fn selecting(self, app: &str) -> Self {
        let labels = json!({"app": app});
        let selector = match self.kind {
            Kind::REPLICATION_CONTROLLER => labels.clone(),
            _ => json!({"matchLabels": labels}),
        };
        self.with(json!({"metadata": {"labels": labels}}))
            .spec(json!({"selector": selector, "template": {"metadata": {"labels": labels}}}))
    }

    pub(crate) fn replicas(self, replicas: u32) -> Self {
        self.spec(json!({"replicas": replicas}))
    }

    pub(crate) fn min_ready(self, seconds: u32) -> Self {
        self.spec(json!({"minReadySeconds": seconds}))
    }

    pub(crate) fn rolling(self, surge: impl Into<Value>, unavailable: impl Into<Value>) -> Self {
        let limits = json!({"maxSurge": surge.into(), "maxUnavailable": unavailable.into()});
        let field = if self.kind == Kind::DAEMON_SET { "updateStrategy" } else { "strategy" };
        self.spec(json!({field: {"type": "RollingUpdate", "rollingUpdate": limits}}))
    }

    /// A claim named `data` for each pod, under this retention policy.
    pub(crate) fn claims(self, when_scaled: &str, when_deleted: &str) -> Self {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        self.spec(json!({
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": spec}],
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": when_scaled, "whenDeleted": when_deleted},
        }))
    }

    pub(crate) fn parallel(self) -> Self {
        self.spec(json!({"podManagementPolicy": "Parallel"}))
    }

    pub(crate) fn recreate(self) -> Self {
        self.spec(recreate())
    }
}

/// The patch of a Deployment's spec that switches it to Recreate.
pub(crate) fn recreate() -> Value {
    json!({"strategy": {"type": "Recreate", "rollingUpdate": null}})
}
