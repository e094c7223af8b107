//! What a change does to a pod that has a node, and fails there.

use rollcall_objects::pod::PodFailure;
use rollcall_objects::{Kind, Text};
use serde_json::{Value, json};

use super::edit::{Edit, Effect, STORAGE};
use crate::diagnosis::{Cause, Holdup, OOM_KILLED, Probe};
use crate::snapshot::{AnyWorkload, SnapshotPod};

/// The fields of a pod's spec that bear on how each of its containers runs.
const SURROUNDINGS: [&str; 8] = [
    "securityContext",
    "serviceAccountName",
    "automountServiceAccountToken",
    "hostAliases",
    "hostNetwork",
    "dnsPolicy",
    "dnsConfig",
    "runtimeClassName",
];
/// The fields of a pod's spec that Pod Security checks, beside those of its containers.
const SECURITY: [&str; 7] =
    ["securityContext", "hostNetwork", "hostPID", "hostIPC", "hostUsers", "volumes", "os"];

impl Edit<'_> {
    pub(super) fn on_failing_pod(&self, pod: &SnapshotPod, cause: &Cause<'_>) -> Effect {
        let is_pull = matches!(cause, Cause::PodFailed(_, PodFailure::ImagePull { .. }));
        let effect = match cause {
            _ if self.returns_to_health() => Effect::Removes,
            Cause::PodFailed(_, failure) => self.on_failure(failure),
            Cause::KilledByProbe(_, kill) => self.on_container(&kill.container, Some(kill.probe)),
            Cause::NotReady(_, holdup, _) => self.on_holdup(holdup),
            _ => Effect::Removes,
        };
        let is_well =
            |it: &SnapshotPod| it.pod.is_ready && self.diagnosis.restless_container(it).is_none();
        let is_old = self.diagnosis.history.revision(&pod.pod).is_some_and(|it| !it.is_current);
        // One bad pod does not condemn its template. But the others may have pulled the image before it went.
        match self.replaces_pods() && self.diagnosis.staying(true).any(is_well) {
            true => Effect::of(!is_pull || effect == Effect::Removes, true),
            false if is_old && self.diagnosis.history.current_number != 0 => Effect::Removes,
            false => effect,
        }
    }

    fn on_holdup(&self, holdup: &Holdup) -> Effect {
        let has_gate = |workload: &AnyWorkload, gate: &Text| {
            workload.pod.spec.readiness_gates.iter().any(|it| it.condition_type == *gate)
        };
        match holdup {
            Holdup::Probe(probe, container) => self.on_container(container, Some(*probe)),
            // It may be waiting for a Service or a workload that the change brings.
            Holdup::InitContainer(container) => match self.on_container(container, None) {
                Effect::Leaves => Effect::of(false, self.adds_a_dependency()),
                effect => effect,
            },
            Holdup::ReadinessGate(gate) => {
                Effect::of(has_gate(self.old, gate) && !has_gate(self.new, gate), false)
            }
            Holdup::Creation => Effect::of(
                false,
                self.differs(|template| template["spec"]["volumes"].clone())
                    || self.differs_in_containers(&["image", "volumeMounts"])
                    || self.changes_any(&STORAGE)
                    || self.old.strategy() != self.new.strategy(),
            ),
            Holdup::Unknown => {
                let effects =
                    self.old.pod.spec.containers.iter().map(|it| self.on_container(&it.name, None));
                let effects: Vec<_> = effects.collect();
                Effect::of(
                    effects.iter().all(|effect| *effect == Effect::Removes),
                    effects.iter().any(|effect| *effect != Effect::Leaves),
                )
            }
        }
    }

    fn on_failure(&self, failure: &PodFailure) -> Effect {
        match failure {
            PodFailure::ImagePull { container, message, .. } => self.on_pull(container, message),
            PodFailure::CrashLoop { container, exit: Some(exit), .. }
                if exit.reason == OOM_KILLED && self.raises_memory_limit(container) =>
            {
                Effect::Removes
            }
            PodFailure::CrashLoop { container, .. }
            | PodFailure::Configuration { container, .. } => self.on_container(container, None),
        }
    }

    fn on_pull(&self, name: &Text, message: &str) -> Effect {
        let [before, after] = self.templates.each_ref().map(|template| container(template, name));
        let (old, new) = (&self.old.pod.spec, &self.new.pod.spec);
        let has_new_credentials = old.image_pull_secrets != new.image_pull_secrets
            || old.service_account_name != new.service_account_name;
        let secrets =
            new.image_pull_secrets.iter().map(|it| self.diagnosis.sibling(Kind::SECRET, &it.name));
        let account = self.diagnosis.sibling(Kind::SERVICE_ACCOUNT, &new.service_account_name);
        let renews_credentials = secrets.chain([account]).any(|name| self.changes(&name));
        // Credentials do not help with an image that the registry says it lacks.
        let is_absent =
            ["not found", "manifest unknown"].iter().any(|words| message.contains(words));
        Effect::of(
            before["image"] != after["image"] || has_new_credentials && !is_absent,
            has_new_credentials
                || renews_credentials && !is_absent
                || before["imagePullPolicy"] != after["imagePullPolicy"]
                || before.is_null() && self.templates[0] != self.templates[1],
        )
    }

    /// For a container that crashes, does not end, or fails this probe.
    fn on_container(&self, name: &Text, probe: Option<Probe>) -> Effect {
        let [before, after] = self.templates.each_ref().map(|template| container(template, name));
        if before.is_null() {
            // A webhook has added it, and may go by anything in the template.
            return Effect::of(false, self.templates[0] != self.templates[1]);
        }
        let differs = |field: &str| before[field] != after[field];
        let mends_probe = probe.is_some_and(|probe| {
            // A startup probe holds the liveness probe off.
            differs(probe.field()) || probe == Probe::Liveness && differs(Probe::Startup.field())
        });
        let is_less_throttled =
            probe.is_some() && before["resources"]["limits"] != after["resources"]["limits"];
        let [old, new] = self.templates.each_ref().map(|template| runs_with(template, name));
        Effect::of(
            differs("image") || mends_probe,
            old != new || is_less_throttled || self.reads_changed_data(&new),
        )
    }

    fn raises_memory_limit(&self, name: &Text) -> bool {
        let limit = |workload: &AnyWorkload| {
            let spec = &workload.pod.spec;
            let own = spec.all_containers().find(|container| container.name == *name)?;
            own.resources.limits.get("memory").or(spec.resources.limits.get("memory")).copied()
        };
        limit(self.old).is_some_and(|old| limit(self.new).is_none_or(|new| new > old))
    }

    /// Whether a ConfigMap or a Secret that is named anywhere in this part of a spec changes.
    fn reads_changed_data(&self, part: &Value) -> bool {
        let is_changed = |(field, source): (&String, &Value)| {
            let kind = match &**field {
                "configMap" | "configMapRef" | "configMapKeyRef" => Kind::CONFIG_MAP,
                "secret" | "secretRef" | "secretKeyRef" => Kind::SECRET,
                _ => return self.reads_changed_data(source),
            };
            let name = source["name"].as_str().or(source["secretName"].as_str());
            name.is_some_and(|name| self.changes(&self.diagnosis.sibling(kind, name)))
        };
        match part {
            Value::Object(fields) => fields.iter().any(is_changed),
            Value::Array(items) => items.iter().any(|item| self.reads_changed_data(item)),
            _ => false,
        }
    }

    pub(super) fn changes_resources(&self) -> bool {
        self.differs_in_containers(&["resources"])
            || self.differs(|it| it["spec"]["resources"].clone())
    }

    pub(super) fn changes_security(&self) -> bool {
        self.differs_in_containers(&["securityContext", "ports"])
            || self.differs(|template| pick(&template["spec"], &SECURITY))
    }

    fn differs_in_containers(&self, fields: &[&str]) -> bool {
        self.differs(|template| {
            containers(template).map(|container| pick(container, fields)).collect()
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn containers(template: &Value) -> impl Iterator<Item = &Value> {
    items(&template["spec"]["initContainers"]).chain(items(&template["spec"]["containers"]))
}

/// Null if the template has none of that name.
fn container<'a>(template: &'a Value, name: &str) -> &'a Value {
    containers(template).find(|container| container["name"] == name).unwrap_or(&Value::Null)
}

fn pick(object: &Value, fields: &[&str]) -> Value {
    fields.iter().map(|field| object[field].clone()).collect()
}

/// All of a template that a container's process can tell, including fields that are not known here.
fn runs_with(template: &Value, name: &str) -> Value {
    let mut own = container(template, name).clone();
    let unseen = json!({"resources": null, "readinessProbe": null, "imagePullPolicy": null});
    json_patch::merge(&mut own, &unseen);
    let is_mounted =
        |volume: &&Value| items(&own["volumeMounts"]).any(|it| it["name"] == volume["name"]);
    let volumes: Vec<_> = items(&template["spec"]["volumes"]).filter(is_mounted).collect();
    json!([own, volumes, pick(&template["spec"], &SURROUNDINGS)])
}
