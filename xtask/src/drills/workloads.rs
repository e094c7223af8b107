//! One workload of each kind, whose pods are ready only when a drill lets them be.

use anyhow::{Result, ensure};
use rollcall_fixtures::{Manifest, deployment, list, workload};
use serde_json::{Value, json};

use crate::api::{Fields, Kind, is_not_found};
use crate::e2e::namespace::{Namespace, name};
use crate::wait::{TIMEOUT, eventually};

pub(super) const KINDS: [Kind; 4] =
    [Kind::Deployment, Kind::DaemonSet, Kind::ReplicaSet, Kind::ReplicationController];
/// Go escapes some of these in JSON, and others not.
pub(super) const AWKWARD_TEXT: &str = "a < b && c > d: crème brûlée, 日本 \u{2028}";
pub(super) const RUN_SECONDS: &str = "rollcall/run-seconds";
const READY: &str = "rollcall/ready";

/// The workloads whose names begin with one word.
#[derive(Clone, Copy)]
pub(super) struct WorkloadGroup<'a> {
    ns: &'a Namespace<'a>,
    pub(super) prefix: &'static str,
}

impl<'a> WorkloadGroup<'a> {
    pub(super) async fn create(ns: &'a Namespace<'a>, prefix: &'static str) -> Result<Self> {
        let group = Self { ns, prefix };
        let manifests = KINDS.map(|kind| {
            let manifest =
                gated(workload(kind, &group.name(kind))).pod_annotation("note", AWKWARD_TEXT);
            let manifest = manifest.container(json!({"args": [AWKWARD_TEXT]}));
            if kind == Kind::DaemonSet { manifest } else { manifest.replicas(3) }
        });
        ns.apply(&list(manifests)).await?;
        Ok(group)
    }

    pub(super) fn name(self, kind: Kind) -> String {
        format!("{}-{kind}", self.prefix).to_lowercase()
    }

    pub(super) async fn patch_all(self, patch: Value) -> Result<()> {
        for kind in KINDS {
            self.ns.patch(kind, &self.name(kind), patch.clone()).await?;
        }
        Ok(())
    }

    /// Starts a rollout. The kinds that have none are scaled up, so that they too get new pods.
    pub(super) async fn set_image(self, image: &str) -> Result<()> {
        for kind in KINDS {
            let mut spec = self.ns.get(kind, &self.name(kind)).await?["spec"].take();
            spec["template"]["spec"]["containers"][0]["image"] = json!(image);
            if matches!(kind, Kind::ReplicaSet | Kind::ReplicationController) {
                spec["replicas"] = json!(spec.number("/replicas") + 1);
            }
            self.ns.patch(kind, &self.name(kind), json!({"spec": spec})).await?;
        }
        Ok(())
    }

    pub(super) async fn complete(self) -> Result<()> {
        for kind in KINDS {
            complete(self.ns, kind, &self.name(kind)).await?;
        }
        Ok(())
    }
}

/// Makes a workload's pods wait for [`let_pods_be_ready`].
pub(super) fn gated(workload: Manifest) -> Manifest {
    workload.pod_annotation(READY, "false")
}

/// Lets the pods that a workload has now become ready.
pub(super) async fn let_pods_be_ready(ns: &Namespace<'_>, workload: &str) -> Result<()> {
    for pod in ns.live_pods().await? {
        let metadata = &pod["metadata"];
        if metadata["labels"]["app"] == workload && metadata["annotations"][READY] == "false" {
            let patch = json!({"metadata": {"annotations": {READY: "true"}}});
            match ns.patch(Kind::Pod, name(&pod), patch).await {
                Err(error) if is_not_found(&error) => {}
                result => result?,
            }
        }
    }
    Ok(())
}

/// Lets a workload's pods be ready until its status says that all is as its spec asks.
pub(super) async fn complete(ns: &Namespace<'_>, kind: Kind, name: &str) -> Result<()> {
    let (wanted, counts): (_, &[&str]) = match kind {
        Kind::Deployment | Kind::StatefulSet => {
            ("/spec/replicas", &["replicas", "updatedReplicas", "availableReplicas"])
        }
        Kind::DaemonSet => {
            ("/status/desiredNumberScheduled", &["updatedNumberScheduled", "numberAvailable"])
        }
        _ => ("/spec/replicas", &["replicas", "availableReplicas"]),
    };
    eventually(&format!("{name} to complete"), TIMEOUT, async || {
        let_pods_be_ready(ns, name).await?;
        let object = ns.get(kind, name).await?;
        let is_whole = counts.iter().all(|count| object["status"][count] == object.number(wanted));
        ensure!(is_observed(&object) && is_whole, "its status is {}", object["status"]);
        Ok(())
    })
    .await
}

pub(super) fn is_observed(workload: &Value) -> bool {
    workload.number("/status/observedGeneration") == workload.number("/metadata/generation")
}

/// Shows that a manager is at work, by a new Deployment that completes.
pub(super) async fn canary(ns: &Namespace<'_>, suffix: &str) -> Result<()> {
    let name = format!("canary-{suffix}");
    ns.api.create(&Kind::Deployment.collection(&ns.name), &deployment(&name).replicas(2)).await?;
    complete(ns, Kind::Deployment, &name).await
}

/// Dates a yearly CronJob's last run back, so that this year's is overdue.
pub(super) async fn make_overdue(ns: &Namespace<'_>, cron_job: &str) -> Result<()> {
    let status = json!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}});
    ns.patch(Kind::CronJob, &format!("{cron_job}/status"), status).await
}

/// Lets a running pod of a Job succeed.
pub(super) async fn end_pod(ns: &Namespace<'_>, pod: &Value) -> Result<()> {
    ns.patch(Kind::Pod, name(pod), json!({"metadata": {"annotations": {RUN_SECONDS: "0"}}})).await
}

pub(super) fn identity(object: &Value) -> String {
    format!("{} ({})", name(object), object.text("/metadata/uid"))
}
