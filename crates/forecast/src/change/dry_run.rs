//! The requests of `--server-dry-run`, and what their answers say of new pods.

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::status::AdmissionError;
use rollcall_objects::{Kind, Reply, Text};
use serde_json::{Value, json};

use super::Change;
use super::apply::Submission;
use crate::environment::definition_of;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::{NodeEvents, Options};
use crate::snapshot::{AnyWorkload, Presence, Snapshot};

/// What admission goes by. The server judges by the present ones, which manifests may change.
const RULES: [Kind; 4] = [
    Kind::NAMESPACE,
    Kind::LIMIT_RANGE,
    Kind::VALIDATING_ADMISSION_POLICY,
    Kind::VALIDATING_ADMISSION_POLICY_BINDING,
];

/// A write for the server to admit, and not to store.
pub struct DryRun {
    /// The object of the manifests that it is for.
    pub subject: ObjectRef,
    /// The kind that is written: the subject's, or Pod.
    pub kind: Kind,
    /// Whether the body patches the subject. Otherwise it is a new object.
    pub is_patch: bool,
    /// JSON.
    pub body: String,
}

impl Change<'_> {
    /// One for each object that the server could take today.
    pub fn dry_runs(&self, snapshot: &Snapshot) -> Result<Vec<DryRun>, Error> {
        let mut all = Vec::new();
        for entry in &self.entries {
            let Some(subject) = self.name_of(entry, snapshot)? else { continue };
            let is_defined = definition_of(subject.kind).is_none()
                || snapshot
                    .served(subject.kind.api_version())
                    .is_some_and(|kinds| kinds.contains(&subject.kind));
            if !is_defined || lacks_namespace(snapshot, &subject) {
                continue;
            }
            // The answer to a patch of a Secret would hold its data.
            let live = snapshot.json(&subject).filter(|_| subject.kind != Kind::SECRET);
            let (is_patch, body) =
                match Submission::of(&entry.document, subject.kind, live.as_deref())? {
                    Submission::Create(object) => (false, object),
                    Submission::Patch(patch) => (true, patch),
                };
            all.push(DryRun { kind: subject.kind, subject, is_patch, body: body.to_string() });
        }
        Ok(all)
    }

    /// One for a pod of each workload, and of each that loses pods with a node. They follow the answers to [`Change::dry_runs`].
    pub fn pod_dry_runs(
        &self,
        snapshot: &Snapshot,
        options: &Options,
    ) -> Result<Vec<DryRun>, Error> {
        let mut workloads = disrupted(snapshot, &options.node_events);
        for Object { name, value } in self.apply(snapshot)?.objects {
            if AnyWorkload::is_simulated(name.kind) && !lacks_namespace(snapshot, &name) {
                let workload = AnyWorkload::read(name.kind, &value.to_string())?;
                workloads.insert(name, Arc::new(workload));
            }
        }
        let mut all = Vec::new();
        let is_new = |kind, name: &Value, namespace: &str| {
            let name = ObjectRef::new(kind, namespace, name.as_str().unwrap_or_default());
            snapshot.presence(&name) == Presence::Absent
        };
        for (name, workload) in &workloads {
            let mut pod = pod_of(workload)?;
            // The simulation judges these, since the manifests may bring them.
            for (kind, field) in [
                (Kind::SERVICE_ACCOUNT, "serviceAccountName"),
                (Kind::SERVICE_ACCOUNT, "serviceAccount"),
                (Kind::PRIORITY_CLASS, "priorityClassName"),
                (Kind::RUNTIME_CLASS, "runtimeClassName"),
            ] {
                if pod["spec"]
                    .get(field)
                    .is_some_and(|value| is_new(kind, value, &name.key.namespace))
                {
                    json_patch::merge(&mut pod, &json!({"spec": {field: null}}));
                }
            }
            all.push(DryRun {
                subject: name.clone(),
                kind: Kind::POD,
                is_patch: false,
                body: pod.to_string(),
            });
        }
        Ok(all)
    }

    /// Takes the server's answer, unless it says nothing of what will be once the manifests are applied.
    pub fn note_dry_run(&self, snapshot: &mut Snapshot, dry_run: DryRun, answer: Reply) {
        let DryRun { subject, kind, body, .. } = dry_run;
        let is_of_pod = kind != subject.kind;
        let is_void = answer.as_ref().err().is_some_and(|refusal| match refusal.admission() {
            Some(AdmissionError::WebhookDenied { .. } | AdmissionError::WebhookFailed(_)) => false,
            // The rollout itself may make room.
            Some(AdmissionError::ExceededQuota(_)) => {
                is_of_pod || self.has_kind(Kind::RESOURCE_QUOTA) || snapshot.is_sealed(&subject)
            }
            // An object that could not be read has passed admission, and only its name is taken.
            _ if refusal.is_conflict() => true,
            _ => self.changes_rules(snapshot),
        });
        match (is_void, is_of_pod) {
            (true, _) => {}
            (false, true) => _ = snapshot.pod_dry_runs.insert(subject, (body, answer)),
            (false, false) => _ = snapshot.dry_runs.insert(subject, answer),
        }
    }

    /// Whether it may change what admission goes by.
    pub(crate) fn changes_rules(&self, snapshot: &Snapshot) -> bool {
        self.entries.iter().any(|entry| {
            let Some(kind) = entry.built_in.filter(|kind| RULES.contains(kind)) else {
                return false;
            };
            let name = ObjectRef::new(kind, &entry.namespace, &*entry.document.name);
            let answer = snapshot.dry_runs.get(&name).and_then(|answer| answer.as_deref().ok());
            let gist = |json: &str| {
                let object: Value = json.parse().ok()?;
                Some(
                    [object.pointer("/metadata/labels"), object.get("spec")]
                        .map(Option::<&_>::cloned),
                )
            };
            let before = snapshot.json(&name).and_then(|json| gist(&json));
            before.is_none() || before != answer.and_then(gist)
        })
    }
}

/// The workloads that lose pods with the nodes.
pub(super) fn disrupted(
    snapshot: &Snapshot,
    events: &NodeEvents,
) -> BTreeMap<ObjectRef, Arc<AnyWorkload>> {
    let is_selected = |node: &Text| {
        let labels = snapshot.nodes.get(node).map(|node| &node.info.node.meta.labels);
        let mut selectors = events.drain.iter().chain(&events.lose);
        labels.is_some_and(|labels| selectors.any(|selector| selector.matches(labels)))
    };
    let pods = snapshot.pods.values().filter(|pod| pod.bound_node().is_some_and(is_selected));
    pods.filter(|pod| !pod.belongs_to_its_node())
        .filter_map(|pod| snapshot.workload_of(pod))
        .filter(|workload| AnyWorkload::is_simulated(workload.name.kind))
        .map(|workload| (workload.name.clone(), Arc::clone(workload)))
        .collect()
}

fn lacks_namespace(snapshot: &Snapshot, name: &ObjectRef) -> bool {
    let namespace = ObjectRef::new(Kind::NAMESPACE, "", &name.key.namespace);
    name.kind.is_namespaced() && snapshot.presence(&namespace) == Presence::Absent
}

/// A pod much as the workload's controller would make it.
pub(crate) fn pod_of(workload: &AnyWorkload) -> Result<Value, serde_json::Error> {
    let (mut pod, key): (Value, _) = (workload.template.decode()?, &workload.name.key);
    let metadata =
        json!({"name": null, "generateName": format!("{}-", key.name), "namespace": key.namespace});
    json_patch::merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
    let claims: Vec<_> = workload
        .as_stateful_set()
        .iter()
        .flat_map(|set| &set.spec.volume_claim_templates)
        .collect();
    if !claims.is_empty() {
        let own = pod["spec"]["volumes"].as_array().into_iter().flatten();
        let own =
            own.filter(|volume| claims.iter().all(|claim| volume["name"] != *claim.metadata.name));
        let volumes = claims.iter().map(|claim| {
            let name = &claim.metadata.name;
            json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{}-0", key.name)}})
        });
        let volumes: Vec<_> = volumes.chain(own.cloned()).collect();
        json_patch::merge(&mut pod, &json!({"spec": {"volumes": volumes}}));
    }
    Ok(pod)
}
