//! The shared builders, by [`Kind`] and in the namespace `default`.

use rollcall_fixtures::{self as fixtures, Manifest};
use rollcall_objects::Kind;
use serde_json::{Value, json};

pub(crate) fn object(kind: Kind, name: &str) -> Manifest {
    let object = fixtures::object(kind.api_version(), kind.name(), name);
    if kind.is_namespaced() { object.namespace("default") } else { object }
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
    fixtures::pod(name, app).namespace("default")
}

pub(crate) fn pod_quota(pods: u32) -> Manifest {
    fixtures::quota("quota", json!({"pods": pods.to_string()})).namespace("default")
}

/// The patch of a Deployment's spec that switches it to Recreate.
pub(crate) fn recreate() -> Value {
    json!({"strategy": {"type": "Recreate", "rollingUpdate": null}})
}
