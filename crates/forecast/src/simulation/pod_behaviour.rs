//! How the pods of each workload behave: how long they take, and which never turn ready.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_objects::patch::apply_strategic_merge;
use rollcall_objects::pod::{Container, PodPhase, PodSpec, TEMPLATE_HASH_LABEL};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, ObjectMeta, ResourceVersion, Time};
use rollcall_support::annotations::{CRASH, FAIL, READY, START_SECONDS, STOP_SECONDS};
use serde::Deserialize;
use serde_json::{Value, json};

use super::injection::Injection;
use super::timing::{OVERDUE, duration, has_failed, timing};
use super::{Intent, Obstacle, Timing};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::snapshot::{Snapshot, SnapshotPod, WorkloadHistory};

/// Keeps a pod that should long have gone from going now.
const LINGERING: &str = "rollcall/lingering";

pub(crate) struct PodBehaviour {
    pub(super) broken_images: Vec<String>,
    pub(crate) timings: BTreeMap<ObjectRef, Timing>,
    pub(crate) injections: BTreeMap<ObjectRef, Injection>,
    obstacles: BTreeMap<ObjectRef, Obstacle>,
    /// The workload of each pod that is there already.
    owners: BTreeMap<Key, ObjectRef>,
    /// Those of them whose volume was last found to be in use on another node.
    attaching: BTreeSet<Key>,
    /// Whether a pod fits anywhere, as the nodes are not known.
    is_unplaced: bool,
}

#[derive(Deserialize)]
struct NewPod {
    metadata: ObjectMeta,
    spec: PodSpec,
}

impl PodBehaviour {
    pub(super) fn new(
        snapshot: &Snapshot,
        histories: &BTreeMap<ObjectRef, WorkloadHistory>,
        intent: &Intent<'_>,
        options: &Options,
    ) -> Result<Self, Error> {
        let (timings, injections, owners, attaching) = Default::default();
        let mut behaviour = Self {
            broken_images: options.broken_images.clone(),
            timings,
            injections,
            obstacles: intent.obstacles.clone(),
            owners,
            attaching,
            is_unplaced: snapshot.hides_nodes(options),
        };
        let applied: BTreeSet<_> = intent.wanted.iter().map(|object| &object.name).collect();
        for (name, history) in histories {
            let (pods, timing): (Vec<_>, _) =
                (snapshot.pods_of(history).collect(), timing(snapshot, history, options));
            let current = || pods.iter().filter(|(_, revision)| revision.is_current);
            let has_own_fault = |pod: &SnapshotPod| {
                let node = pod.bound_node().and_then(|node| snapshot.nodes.get(node));
                let lacks_volume = pod.pod.phase == PodPhase::Pending
                    && snapshot.last_event(&pod.pod.meta.uid, "FailedMount").is_some();
                (lacks_volume || has_failed(pod, &timing, snapshot.now))
                    && node.is_none_or(|node| !node.info.is_not_ready)
            };
            // Nothing has changed for a bystander, so its next pod fails as its last did.
            if !applied.contains(name)
                && current().all(|(pod, _)| !pod.pod.is_ready)
                && current().any(|(pod, _)| has_own_fault(pod))
            {
                behaviour.obstacles.insert(name.clone(), Obstacle::Unready);
            }
            match Injection::of(snapshot, history)? {
                Ok(injection) => {
                    behaviour.injections.extend(injection.map(|found| (name.clone(), found)))
                }
                Err(refusal) => {
                    _ = behaviour.obstacles.insert(name.clone(), Obstacle::Refused(refusal))
                }
            }
            behaviour
                .owners
                .extend(pods.iter().map(|(pod, _)| (pod.pod.meta.key.clone(), name.clone())));
            let attaching = pods.iter().map(|(pod, _)| &pod.pod.meta).filter(|pod| {
                snapshot
                    .events(&pod.uid, "FailedAttachVolume")
                    .any(|event| event.message.starts_with("Multi-Attach"))
            });
            behaviour.attaching.extend(attaching.map(|pod| pod.key.clone()));
            behaviour.timings.insert(name.clone(), timing);
        }
        Ok(behaviour)
    }

    /// Whether a workload's new pods are made to fail, since its present ones do.
    pub(crate) fn keeps_failing(&self, workload: &ObjectRef) -> bool {
        matches!(self.obstacles.get(workload), Some(Obstacle::Unready))
    }

    pub(super) fn slowest(&self, histories: &BTreeMap<ObjectRef, WorkloadHistory>) -> Duration {
        let waits = histories.values().map(|history| f64::from(history.workload.min_ready_seconds));
        let timings = self
            .timings
            .values()
            .flat_map(|timing| [timing.startup_seconds, timing.shutdown_seconds]);
        duration(waits.chain(timings).fold(0.0, f64::max))
    }

    /// A pod that is there already, with what the simulated kubelet is to make of it.
    pub(super) fn script_present(&self, pod: &SnapshotPod, now: Time) -> Result<Value, Error> {
        let mut object: Value = pod.json.parse()?;
        let owner = self.owners.get(&pod.pod.meta.key);
        let timing = owner.and_then(|name| self.timings.get(name));
        // The simulated kubelet can tell for itself whether a pod still has to wait for its volume.
        let awaits_volume = pod.pod.phase == PodPhase::Pending
            && pod.failure.is_none()
            && self.attaching.contains(&pod.pod.meta.key)
            && owner.is_some_and(|name| !self.obstacles.contains_key(name));
        let fails = !pod.pod.is_ready
            && !awaits_volume
            && timing.is_none_or(|timing| has_failed(pod, timing, now));
        self.script(&mut object, timing, fails)?;
        if !pod.pod.is_ready && pod.pod.is_active() {
            // Its start time then counts, as for a pod whose containers are yet to come.
            json_patch::merge(&mut object, &json!({"status": {"phase": "Pending"}}));
        }
        if pod.finalizers.is_empty() && pod.grace_ends.is_some_and(|end| now.since(end) > OVERDUE) {
            json_patch::merge(&mut object, &json!({"metadata": {"finalizers": [LINGERING]}}));
        }
        Ok(object)
    }

    /// Does to a new pod what the cluster's webhooks would, before admission judges it.
    pub(super) fn submit(&self, pod: &mut Value) -> Result<(), StatusError> {
        let metadata =
            ObjectMeta::deserialize(&pod["metadata"]).map_err(StatusError::bad_request)?;
        let Some(name) = self.owner_of(&metadata) else { return Ok(()) };
        if let Some(Obstacle::Refused(refusal)) = self.obstacles.get(name) {
            return Err(refusal.clone());
        }
        self.injections.get(name).map_or(Ok(()), |injection| injection.submit(pod))
    }

    /// Tells the simulated kubelet what to make of a pod that a controller has created.
    pub(super) fn admit(&self, pod: &mut Value) -> Result<(), StatusError> {
        let metadata =
            ObjectMeta::deserialize(&pod["metadata"]).map_err(StatusError::bad_request)?;
        let is_new = metadata.version == ResourceVersion::default();
        let Some(name) = self.owner_of(&metadata).filter(|_| is_new) else { return Ok(()) };
        self.injections.get(name).map_or(Ok(()), |injection| injection.admit(pod))?;
        self.script(pod, self.timings.get(name), self.obstacles.contains_key(name))
    }

    /// The workload whose controller makes a pod of this metadata.
    fn owner_of(&self, pod: &ObjectMeta) -> Option<&ObjectRef> {
        let (owner, namespace) = (pod.owners.first()?, &pod.key.namespace);
        let find = |kind, name: &str| {
            let name = ObjectRef::new(kind, namespace, name);
            self.timings.range(&name..).next().map(|(found, _)| found).filter(|found| {
                // A long name is cut to make room for the hash.
                **found == name
                    || found.key.name.starts_with(&*name.key.name) && name.key.name.len() > 240
            })
        };
        let hash = pod.labels.get(TEMPLATE_HASH_LABEL);
        let stem = hash.and_then(|hash| owner.name.strip_suffix(&**hash)?.strip_suffix('-'));
        stem.and_then(|stem| find(Kind::DEPLOYMENT, stem))
            .or_else(|| find(Kind::built_in(&owner.api_version, &owner.kind)?, &owner.name))
    }

    fn script(
        &self,
        pod: &mut Value,
        timing: Option<&Timing>,
        fails: bool,
    ) -> Result<(), StatusError> {
        let NewPod { metadata, spec } =
            NewPod::deserialize(&*pod).map_err(StatusError::bad_request)?;
        let times = timing.into_iter().flat_map(|timing| {
            [(START_SECONDS, timing.startup_seconds), (STOP_SECONDS, timing.shutdown_seconds)]
        });
        let mut annotations: serde_json::Map<_, _> =
            times.map(|(name, seconds)| (name.to_owned(), seconds.to_string().into())).collect();
        annotations.extend(fails.then(|| (READY.to_owned(), "false".into())));
        // Pods that fail are replaced for ever. One that crashes holds a rollout up just the same.
        if pod["metadata"]["annotations"][FAIL] == "true" {
            annotations.extend([(FAIL.to_owned(), Value::Null), (CRASH.to_owned(), "true".into())]);
        }
        // The start time has the probes' delays in it, and the controllers that open gates are absent.
        let unprobed = |containers: &[Container]| -> Value {
            let patches = containers.iter().map(|container| {
                let mut patch =
                    json!({"name": container.name, "readinessProbe": null, "startupProbe": null});
                if self.is_unplaced {
                    patch["ports"] = Value::Null;
                }
                patch
            });
            Some(patches.collect::<Vec<_>>()).filter(|patches| !patches.is_empty()).into()
        };
        let mut patch = json!({"metadata": {"annotations": annotations}, "spec": {
            "containers": unprobed(&spec.containers),
            "initContainers": unprobed(&spec.init_containers),
            "readinessGates": null,
            "schedulingGates": null,
            "schedulerName": "default-scheduler",
        }});
        if self.is_unplaced {
            let is_daemon =
                metadata.controller().is_some_and(|owner| owner.kind == Kind::DAEMON_SET.name());
            let anywhere = json!({"podAffinity": null, "podAntiAffinity": null});
            patch["spec"]["affinity"] = if is_daemon { anywhere } else { Value::Null };
            patch["spec"]["nodeSelector"] = Value::Null;
            patch["spec"]["topologySpreadConstraints"] = Value::Null;
        }
        let message =
            Kind::POD.message().ok_or_else(|| StatusError::internal("no schema of pods"))?;
        apply_strategic_merge(pod, &patch, message).map_err(StatusError::bad_request)
    }
}
