//! What a cluster's webhooks do to a workload's pods, as far as a dry run or the live pods show.

use rollcall_objects::Kind;
use rollcall_objects::patch::{apply_patch, apply_strategic_merge};
use rollcall_objects::status::StatusError;
use serde_json::{Map, Value, json};

use crate::error::Error;
use crate::snapshot::{AnyWorkload, Snapshot, WorkloadHistory};

/// The simulated API sets these as the real one does, from objects that the manifests may bring.
const SET_BY_PLUGINS: [&str; 7] = [
    "overhead",
    "preemptionPolicy",
    "priority",
    "priorityClassName",
    "runtimeClassName",
    "serviceAccount",
    "serviceAccountName",
];
const CONTAINERS: [&str; 2] = ["containers", "initContainers"];

pub(crate) enum Injection {
    /// A strategic merge patch that makes of a template's pod what the server made of it.
    DryRun(Value),
    /// A patch with the containers that the live pods have beyond their template's, and their names.
    Sidecars(Value, Vec<String>),
}

impl Injection {
    /// The inner error is the server's refusal of the pod.
    pub(super) fn of(
        snapshot: &Snapshot,
        history: &WorkloadHistory,
    ) -> Result<Result<Option<Self>, StatusError>, Error> {
        Ok(match snapshot.pod_dry_runs.get(&history.workload.name) {
            Some((sent, Ok(admitted))) => {
                Ok(Some(Self::between(&sent.parse()?, &admitted.parse()?)))
            }
            Some((_, Err(refusal))) => Err(refusal.clone()),
            None => Ok(Self::of_live_pods(snapshot, history)?),
        })
    }

    fn between(sent: &Value, admitted: &Value) -> Self {
        let differs = |name: &String| {
            sent["spec"][name] != admitted["spec"][name] && !SET_BY_PLUGINS.contains(&&**name)
        };
        let is_kept = |volume: &Value| {
            [sent, admitted].iter().all(|pod| {
                pod["spec"]["volumes"].as_array().is_some_and(|all| all.contains(volume))
            })
        };
        let changed = |pod: &Value| -> Value {
            let fields =
                pod["spec"].as_object().into_iter().flatten().filter(|(name, _)| differs(name));
            let mut spec: Map<_, _> =
                fields.map(|(name, value)| (name.clone(), value.clone())).collect();
            // Each pod of a StatefulSet has claims of its own.
            if let Some(Value::Array(volumes)) = spec.get_mut("volumes") {
                volumes.retain(|volume| !is_kept(volume));
            }
            let of = |field| pod["metadata"][field].as_object().cloned().unwrap_or_default();
            json!({"metadata": {"labels": of("labels"), "annotations": of("annotations")}, "spec": spec})
        };
        let (sent, admitted) = (changed(sent), changed(admitted));
        Self::DryRun(apply_patch(&sent, &admitted, &sent, Kind::POD.message()))
    }

    fn of_live_pods(snapshot: &Snapshot, history: &WorkloadHistory) -> Result<Option<Self>, Error> {
        let Some(present) = snapshot.workloads.get(&history.workload.name) else { return Ok(None) };
        let before = history.with(present.clone())?;
        let mut pods = snapshot
            .pods_of(&before)
            .filter(|(pod, revision)| revision.is_current && pod.pod.is_ready);
        let own = present.pod.spec.all_containers().count();
        let Some((pod, _)) = pods.next().filter(|(pod, _)| pod.images.len() > own) else {
            return Ok(None);
        };
        // A change of these may be just what turns the injection off.
        if switches(present) != switches(&history.workload) {
            return Ok(None);
        }
        let known =
            || present.pod.spec.all_containers().chain(history.workload.pod.spec.all_containers());
        let (pod, mut spec, mut names): (Value, _, _) = (pod.json.parse()?, Map::new(), Vec::new());
        for field in CONTAINERS {
            let containers = pod["spec"][field].as_array().into_iter().flatten();
            let added = containers.filter(|added| known().all(|own| added["name"] != *own.name));
            let added: Vec<_> = added
                .map(|added| {
                    names.extend(added["name"].as_str().map(str::to_owned));
                    let kept = ["name", "image", "resources", "restartPolicy"];
                    Value::from_iter(
                        kept.into_iter().filter_map(|name| Some((name, added.get(name)?.clone()))),
                    )
                })
                .collect();
            spec.extend((!added.is_empty()).then(|| (field.to_owned(), added.into())));
        }
        Ok((!names.is_empty()).then(|| Self::Sidecars(json!({"spec": spec}), names)))
    }

    /// Before admission, which then judges the whole pod.
    pub(super) fn submit(&self, pod: &mut Value) -> Result<(), StatusError> {
        let Self::DryRun(patch) = self else { return Ok(()) };
        // A DaemonSet's controller adds to these, and a patch would replace them.
        let pinning = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution";
        let pinning = pod
            .pointer(pinning)
            .filter(|_| pod["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet");
        let node_affinity =
            pinning.map(|terms| json!({"requiredDuringSchedulingIgnoredDuringExecution": terms}));
        let mut tolerations = pod["spec"]["tolerations"].as_array().cloned().unwrap_or_default();
        merge(pod, patch)?;
        let theirs = pod["spec"]["tolerations"].as_array().into_iter().flatten();
        let added: Vec<_> = theirs.filter(|added| !tolerations.contains(added)).cloned().collect();
        tolerations.extend(added);
        json_patch::merge(pod, &json!({"spec": {"tolerations": tolerations}}));
        if let Some(node_affinity) = node_affinity {
            json_patch::merge(pod, &json!({"spec": {"affinity": {"nodeAffinity": node_affinity}}}));
        }
        Ok(())
    }

    /// After admission, as too little is known of a live sidecar to judge it.
    pub(super) fn admit(&self, pod: &mut Value) -> Result<(), StatusError> {
        if let Self::Sidecars(patch, _) = self { merge(pod, patch) } else { Ok(()) }
    }
}

/// The labels and annotations of a template that injectors go by.
fn switches(workload: &AnyWorkload) -> Vec<(&str, &str)> {
    let labels = workload.template.labels().iter().map(|(key, value)| (&**key, &**value));
    let annotations =
        workload.pod.metadata.annotations.iter().map(|(key, value)| (&**key, &**value));
    labels.chain(annotations).filter(|(key, _)| key.contains("inject")).collect()
}

fn merge(pod: &mut Value, patch: &Value) -> Result<(), StatusError> {
    let message = Kind::POD.message().ok_or_else(|| StatusError::internal("no schema of pods"))?;
    apply_strategic_merge(pod, patch, message).map_err(StatusError::bad_request)
}
