//! Rollouts that are stuck, each for another cause, as a kubelet or the API server would show it.

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;

use super::live::Live;
use super::*;
use crate::{Explanation, explain};

/// A cluster, and the manifest whose rollout is stuck there.
pub(super) struct Stuck {
    pub(super) snapshot: Snapshot,
    pub(super) manifest: Manifest,
}

pub(super) fn web() -> Manifest {
    deployment("web", 2)
}

pub(super) fn claim(mode: &str) -> Manifest {
    let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", "data").spec(spec)
}

pub(super) fn mounting(workload: Manifest, mut volume: Value) -> Manifest {
    volume["name"] = json!("files");
    let mount = json!({"volumeMounts": [{"name": "files", "mountPath": "/files"}]});
    workload.pod_spec(json!({"volumes": [volume]})).container(mount)
}

pub(super) fn with_claim(workload: Manifest) -> Manifest {
    mounting(workload, json!({"persistentVolumeClaim": {"claimName": "data"}}))
}

pub(super) fn probe() -> Value {
    json!({"httpGet": {"path": "/health", "port": 80}})
}

/// The status of a pod whose container has just ended for the fifth time.
pub(super) fn crashing(code: i32, reason: &str) -> Value {
    json!({"phase": "Running", "containerStatuses": [{
        "name": "main", "restartCount": 5, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": code, "reason": reason}},
    }]})
}

pub(super) fn running(is_ready: bool) -> Value {
    json!({"phase": "Running", "containerStatuses": [{"name": "main", "ready": is_ready, "state": {"running": {}}}]})
}

impl Stuck {
    /// What the sandbox makes of a release of `web`, among these objects, after 100 s.
    pub(super) fn played(others: &[Manifest], manifest: Manifest) -> Self {
        let live = Live::with(&[&[web()], others].concat()).apply(&[manifest.clone()], 100);
        Self { snapshot: live.snapshot(|_, _| {}), manifest }
    }

    /// A release whose new pod is not ready, and has these fields in its status.
    pub(super) fn reported(manifest: Manifest, status: Value) -> Self {
        let manifest = released(&manifest);
        let snapshot =
            Live::with(&[web()]).apply(&[manifest.clone()], 100).snapshot(|kind, pod| {
                if kind == Kind::POD && pod["spec"]["containers"][0]["image"] == "app:2" {
                    json_patch::merge(&mut pod["status"], &status);
                }
            });
        Self { snapshot, manifest }
    }

    /// A release whose pods the API server refuses in these words.
    pub(super) fn refused(message: &'static str) -> Self {
        let (mut live, manifest) = (Live::with(&[web()]), web().image("app:3"));
        live.0.set_hook(Some(Box::new(move |kind, _| {
            if kind == Kind::POD { Err(StatusError::new(403, "", message)) } else { Ok(()) }
        })));
        Self { snapshot: live.apply(&[manifest.clone()], 100).snapshot(|_, _| {}), manifest }
    }

    /// A release whose new pod has no node, and of which the scheduler has said this.
    pub(super) fn unplaced(others: &[Manifest], manifest: Manifest, said: &str) -> Self {
        let manifest = manifest.pod_spec(json!({"schedulerName": "other"}));
        let live = Live::with(&[&[web()], others].concat()).apply(&[manifest.clone()], 100);
        let snapshot = live.snapshot(|kind, pod| {
            if kind == Kind::POD && pod["spec"]["nodeName"].is_null() {
                pod["status"]["conditions"] =
                    json!([{"type": "PodScheduled", "status": "False", "message": said}]);
            }
        });
        Self { snapshot, manifest }
    }

    pub(super) fn liveness() -> Self {
        let manifest = web().container(json!({"livenessProbe": probe()}));
        Self::reported(manifest, crashing(0, "Completed"))
            .with_event("Unhealthy", "Liveness probe failed: statuscode: 404")
            .with_event("Unhealthy", "Readiness probe failed: connection refused")
    }

    pub(super) fn gate() -> Self {
        let gates = json!({"readinessGates": [{"conditionType": "lb.example.com/in"}]});
        Self::reported(web().pod_spec(gates), running(true))
    }

    pub(super) fn init(state: Value, restarts: u32) -> Self {
        let init = json!({"initContainers": [{"name": "migrate", "image": "migrate:1"}]});
        let status = json!({
            "initContainerStatuses": [{"name": "migrate", "state": state, "restartCount": restarts}],
            "containerStatuses": [{"name": "main", "state": {"waiting": {"reason": "PodInitializing"}}}],
        });
        Self::reported(web().pod_spec(init), status)
    }

    /// With an event about each pod that is not ready.
    pub(super) fn with_event(mut self, reason: &str, message: &str) -> Self {
        let unready = self.snapshot.pods.values().filter(|it| !it.pod.is_ready);
        for uid in unready.map(|it| it.pod.meta.uid.clone()).collect::<Vec<_>>() {
            let event = json!({
                "metadata": {"name": "event"}, "involvedObject": {"uid": uid},
                "reason": reason, "message": message, "lastTimestamp": self.snapshot.now,
            });
            self.snapshot.add(Kind::EVENT, &event.to_string()).unwrap();
        }
        self
    }

    pub(super) fn explained(&self) -> Explanation {
        let is_own = |name: &&crate::ObjectRef| self.manifest.json["kind"] == name.kind.name();
        let names: Vec<_> = self.snapshot.names(false).filter(is_own).cloned().collect();
        explain(&self.snapshot, &names, true, &Options::default()).unwrap().remove(0)
    }
}
