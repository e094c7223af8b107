//! A case under construction, and the edits that its features share.

use fastrand::Rng;
use rollcall_fixtures::{self as fixtures, Manifest, object};
use rollcall_objects::Time;
use rollcall_support::simulated_node;
use serde_json::{Value, json};

use super::{CASE_LABEL, Case, Feature, Flags, ZONE};
use crate::api::{Fields, Kind};

/// In millicores.
pub(super) const NODE_CPU: u32 = 2000;
pub(super) const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];

pub(super) struct Draft {
    pub(super) rng: Rng,
    pub(super) name: String,
    features: Vec<&'static str>,
    pub(super) nodes: Vec<Value>,
    pub(super) zones: u32,
    /// Whether there are manifests to apply.
    pub(super) is_release: bool,

    /// Of the main workload, `web`.
    pub(super) kind: Kind,
    pub(super) replicas: u32,
    /// What each of its pods requests, in millicores.
    pub(super) cpu: u32,
    pub(super) old: Manifest,
    pub(super) new: Manifest,

    /// What is there from the start, beside the old workload.
    pub(super) existing: Vec<Manifest>,
    /// What comes once the pods run, so that it may forbid what they do.
    pub(super) rules: Vec<Manifest>,
    /// The namespace's labels, which come with the rules.
    pub(super) namespace_labels: Value,
    /// A release between the old and the new one.
    pub(super) interim: Vec<Manifest>,
    /// What the manifests hold before the new workload, and after it.
    pub(super) leading: Vec<Manifest>,
    pub(super) trailing: Vec<Manifest>,
    pub(super) flags: Flags,
}

impl Draft {
    pub(super) fn new(seed: u32) -> Self {
        let (mut rng, name) = (Rng::with_seed(seed.into()), format!("case-{seed}"));
        let (kind, label) = match rng.u32(..100) {
            ..58 => (Kind::Deployment, "Deployment"),
            58..82 => (Kind::StatefulSet, "StatefulSet"),
            _ => (Kind::DaemonSet, "DaemonSet"),
        };
        let count = rng.u32(2..=5);
        let (zones, replicas, cpu) =
            (rng.u32(1..=3).max(rng.u32(1..=3)).min(count), rng.u32(1..=5), 200);
        let old = workload(&name, kind, "web", cpu)
            .pod_annotation("rollcall/start-seconds", &rng.u32(1..=2).to_string());
        let mut draft = Self {
            nodes: (0..count).map(|index| node(&name, index, zones)).collect(),
            features: vec![label],
            new: old.clone().image("app:2"),
            namespace_labels: json!({CASE_LABEL: name}),
            is_release: true,
            existing: Vec::new(),
            rules: Vec::new(),
            interim: Vec::new(),
            leading: Vec::new(),
            trailing: Vec::new(),
            flags: Flags::default(),
            rng,
            name,
            zones,
            kind,
            replicas,
            cpu,
            old,
        };
        draft.set_replicas(replicas);
        draft
    }

    pub(super) fn finish(self) -> Case {
        let mut rules = self.rules.clone();
        if self.namespace_labels != json!({CASE_LABEL: self.name}) {
            rules.push(self.namespace());
        }
        let first = [self.existing, vec![released(self.old)]].concat();
        let interim = self.interim.into_iter().map(released).collect();
        let manifests = [self.leading, vec![self.new], self.trailing].concat();
        Case {
            name: self.name,
            features: self.features,
            nodes: self.nodes,
            history: [first, rules, interim].into_iter().filter(|step| !step.is_empty()).collect(),
            manifests: manifests.into_iter().filter(|_| self.is_release).map(released).collect(),
            flags: self.flags,
        }
    }

    pub(super) fn mix_in(&mut self, features: &[(u32, Feature)]) {
        for (percent, feature) in features {
            if self.chance(*percent) {
                feature(self);
            }
        }
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub(super) fn note(&mut self, feature: &'static str) {
        if !self.features.contains(&feature) {
            self.features.push(feature);
        }
    }

    /// Edits the new workload.
    pub(super) fn change(&mut self, edit: impl FnOnce(Manifest) -> Manifest) {
        self.new = edit(self.new.clone());
    }

    /// Edits the old workload and the new one.
    pub(super) fn both(&mut self, edit: impl Fn(Manifest) -> Manifest) {
        self.old = edit(self.old.clone());
        self.change(edit);
    }

    pub(super) fn node_count(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub(super) fn set_replicas(&mut self, replicas: u32) {
        if self.kind == Kind::DaemonSet {
            self.replicas = self.node_count();
        } else {
            self.replicas = replicas.max(1);
            self.both(|workload| workload.replicas(replicas.max(1)));
        }
    }

    /// Brings the size to what fits, or to a little less.
    pub(super) fn fill(&mut self, places: u32) {
        let spare = self.pick(&[0, 1, 1]);
        self.set_replicas(places.saturating_sub(spare).min(self.replicas + 2));
    }

    /// Another workload, on the case's nodes.
    pub(super) fn workload(&self, kind: Kind, name: &str, cpu: u32) -> Manifest {
        workload(&self.name, kind, name, cpu)
    }

    /// An object without a namespace, which goes when the case does.
    pub(super) fn cluster_scoped(&self, api_version: &str, kind: &str, suffix: &str) -> Manifest {
        object(api_version, kind, &format!("{}-{suffix}", self.name))
            .metadata(json!({"labels": {CASE_LABEL: self.name}}))
    }

    pub(super) fn namespace(&self) -> Manifest {
        object("v1", "Namespace", &self.name).metadata(json!({"labels": self.namespace_labels}))
    }
}

fn node(case: &str, index: u32, zones: u32) -> Value {
    let resources = json!({"cpu": millicores(NODE_CPU)});
    let patch = json!({
        "metadata": {
            "labels": {CASE_LABEL: case, ZONE: ZONES[(index % zones) as usize]},
            "annotations": {"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
        },
        "status": {"capacity": resources, "allocatable": resources},
    });
    fixtures::with(simulated_node(&format!("{case}-{index}"), index, Time::default()), patch)
}

/// Its pods meet the `restricted` standard of Pod Security.
fn workload(case: &str, kind: Kind, name: &str, cpu: u32) -> Manifest {
    let security = json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    fixtures::workload(kind, name)
        .pod_annotation("rollcall/start-seconds", "1")
        .pod_annotation("rollcall/stop-seconds", "1")
        .pod_spec(json!({"nodeSelector": {CASE_LABEL: case}, "securityContext": security}))
        .container(json!({"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}))
        .container(requesting(cpu))
}

/// Gives it the label that [`super::RELEASE_SELECTOR`] selects.
pub(super) fn released(manifest: Manifest) -> Manifest {
    manifest.metadata(json!({"labels": {"release": "shop"}}))
}

pub(super) fn millicores(cpu: u32) -> String {
    format!("{cpu}m")
}

/// A patch of a container.
pub(super) fn requesting(cpu: u32) -> Value {
    json!({"resources": {"requests": {"cpu": millicores(cpu)}}})
}

/// Adds a volume, and mounts it.
pub(super) fn mount(workload: Manifest, source: Value) -> Manifest {
    let spec = &workload["spec"]["template"]["spec"];
    let name = format!("volume-{}", spec.items("/volumes").len());
    let volumes =
        [spec.items("/volumes"), &[fixtures::with(source, json!({"name": name}))]].concat();
    let mount = json!({"name": name, "mountPath": format!("/{name}")});
    let mounts = [spec.items("/containers/0/volumeMounts"), &[mount]].concat();
    workload.pod_spec(json!({"volumes": volumes})).container(json!({"volumeMounts": mounts}))
}

pub(super) fn name_of(manifest: &Manifest) -> String {
    manifest.text("/metadata/name").to_owned()
}
