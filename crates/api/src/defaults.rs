//! The defaults that the generated schema lacks, by Go type, like Kubernetes' `SetDefaults_*`.

use rollcall_objects::Quantity;
use rollcall_objects::pod::{PodResources, fill_pod_defaults};
use rollcall_objects::schema::{Message, Shape};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Fields;
use crate::json::{Edit, quantity};
use crate::validation::resources::is_huge_pages;

/// Fills in the defaults of an object that conforms to `message`, and of all within it.
pub(crate) fn apply(object: &mut Value, message: &Message) {
    fill_pod_defaults(object, message);
    let name = message.name.trim_start_matches("io.k8s.api.");
    // In other groups, a map of quantities is not a `ResourceList`.
    let has_resource_lists = name.starts_with("core.") || name.starts_with("node.");
    apply_own(object, name);
    for (name, value) in object.as_object_mut().into_iter().flatten() {
        let Some(field) = message.field(name).filter(|_| name != "metadata" && name != "status")
        else {
            continue;
        };
        match (&field.shape, field.shape.message(), value) {
            (Shape::Message(_), Some(inner), value) => apply(value, inner),
            (_, Some(inner), Value::Array(items)) => {
                items.iter_mut().for_each(|item| apply(item, inner))
            }
            (Shape::Map(item), _, Value::Object(amounts))
                if has_resource_lists && matches!(**item, Shape::Quantity) =>
            {
                amounts.values_mut().for_each(round_up_to_millis);
            }
            _ => {}
        }
    }
}

fn round_up_to_millis(amount: &mut Value) {
    const NANOS_PER_MILLI: u128 = 1_000_000;
    if amount.text().ends_with(['n', 'u'])
        && let Some(exact) = quantity(amount)
    {
        let sign = if exact.is_negative() { "-" } else { "" };
        let millis = exact.nanos().unsigned_abs().div_ceil(NANOS_PER_MILLI);
        if let Ok(rounded) = format!("{sign}{millis}m").parse::<Quantity>() {
            *amount = rounded.to_string().into();
        }
    }
}

fn apply_own(it: &mut Value, name: &str) {
    match name {
        "core.v1.Pod" => pod(&mut it["spec"]),
        "core.v1.PersistentVolumeClaim" => it["status"].fill("phase", "Pending"),
        "core.v1.ReplicationController" => {
            let labels = it["spec"]["template"]["metadata"]["labels"].clone();
            it["spec"].fill("selector", labels.clone());
            it["metadata"].fill("labels", labels);
            if it["spec"]["minReadySeconds"] == 0 {
                it["spec"].remove("minReadySeconds");
            }
        }
        _ => workload(it, name),
    }
}

fn workload(spec: &mut Value, name: &str) {
    let defaults = match name {
        "apps.v1.ReplicaSetSpec" => json!({"replicas": 1}),
        "apps.v1.DeploymentSpec" => {
            rolling(&mut spec["strategy"], json!({"maxSurge": "25%", "maxUnavailable": "25%"}));
            json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600})
        }
        "apps.v1.DaemonSetSpec" => {
            rolling(&mut spec["updateStrategy"], json!({"maxSurge": 0, "maxUnavailable": 1}));
            json!({"revisionHistoryLimit": 10})
        }
        "apps.v1.StatefulSetSpec" => {
            let strategy = &mut spec["updateStrategy"];
            // An explicit `type` without `rollingUpdate` gets no default partition.
            if strategy.get("type").is_none() || strategy.get("rollingUpdate").is_some() {
                rolling(strategy, json!({"partition": 0}));
            }
            for claim in spec.each("volumeClaimTemplates") {
                claim.set("apiVersion", "v1");
                claim.set("kind", "PersistentVolumeClaim");
            }
            json!({
                "replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady",
                "persistentVolumeClaimRetentionPolicy": {},
            })
        }
        "apps.v1.StatefulSetPersistentVolumeClaimRetentionPolicy" => {
            json!({"whenDeleted": "Retain", "whenScaled": "Retain"})
        }
        "batch.v1.Job" => return job(spec),
        "batch.v1.PodFailurePolicyOnPodConditionsPattern" if spec["status"] == "" => {
            return spec.set("status", "True");
        }
        "batch.v1.CronJobSpec" => json!({
            "concurrencyPolicy": "Allow", "suspend": false,
            "successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1,
        }),
        _ => return,
    };
    fill_all(spec, &defaults);
}

fn job(job: &mut Value) {
    let spec = &mut job["spec"];
    let has = |field| spec.get(field).is_some();
    let defaults = json!({
        "completions": (!has("parallelism")).then_some(1),
        "parallelism": 1,
        "backoffLimit": if has("backoffLimitPerIndex") { i32::MAX } else { 6 },
        "podReplacementPolicy": if has("podFailurePolicy") { "Failed" } else { "TerminatingOrFailed" },
        "completionMode": "NonIndexed",
        "suspend": false,
        "manualSelector": false,
    });
    fill_all(spec, &defaults);
}

fn rolling(strategy: &mut Value, limits: Value) {
    strategy.fill("type", "RollingUpdate");
    if strategy["type"] == "RollingUpdate" {
        strategy.fill("rollingUpdate", json!({}));
        fill_all(&mut strategy["rollingUpdate"], &limits);
    }
}

/// The defaults that apply to a pod but not to a pod template.
fn pod(spec: &mut Value) {
    spec.fill("enableServiceLinks", true);
    if spec["terminationGracePeriodSeconds"].int() < 0 {
        spec.set("terminationGracePeriodSeconds", 1);
    }
    let is_on_host_network = spec.get("hostNetwork").is_some();
    for list in ["containers", "initContainers"] {
        for container in spec.each(list) {
            if let Some(limits) = container["resources"].get("limits").cloned() {
                container["resources"].fill("requests", json!({}));
                fill_all(&mut container["resources"]["requests"], &limits);
            }
            for port in container.each("ports").filter(|_| is_on_host_network) {
                port.fill("hostPort", port["containerPort"].clone());
            }
        }
    }
    pod_level_huge_pages(spec);
    pod_level_requests(spec);
}

/// The most that a pod's containers request, and may use, at any one time.
pub(crate) fn container_totals(spec: &Value) -> PodResources {
    let lists = ["containers", "initContainers"].map(|list| {
        let needs = |container: &Value| {
            json!({"name": container["name"], "resources": container["resources"], "restartPolicy": container["restartPolicy"]})
        };
        (list, spec[list].items().iter().map(needs).collect::<Value>())
    });
    // These fields conform to the schema, so they can be read.
    PodResources::deserialize(Value::from_iter(lists)).unwrap_or_default()
}

/// A pod with resources of its own is limited to the huge pages that its containers are.
fn pod_level_huge_pages(spec: &mut Value) {
    if spec.get("resources").is_none_or(|own| own.entries().next().is_none()) {
        return;
    }
    for (name, total) in container_totals(spec).limits {
        let own = &mut spec["resources"];
        if is_huge_pages(&name)
            && own.get("requests").is_none_or(|requests| requests.get(&*name).is_none())
        {
            own.fill("limits", json!({}));
            own["limits"].fill(&name, total.to_string());
        }
    }
}

/// A pod with limits of its own requests what its containers do, or else those limits.
pub(crate) fn pod_level_requests(spec: &mut Value) {
    let limits = spec.pointer("/resources/limits").and_then(Value::as_object);
    let Some(mut requests) = limits.cloned() else { return };
    let totals = container_totals(spec).requests;
    for name in ["cpu", "memory"] {
        requests.extend(totals.get(name).map(|amount| (name.into(), amount.to_string().into())));
    }
    for (name, amount) in requests.into_iter().filter(|(name, _)| is_pod_level_resource(name)) {
        spec["resources"].fill("requests", json!({}));
        spec["resources"]["requests"].fill(&name, amount);
    }
}

pub(crate) fn is_pod_level_resource(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

fn fill_all(object: &mut Value, defaults: &Value) {
    defaults.entries().for_each(|(name, value)| object.fill(name, value.clone()));
}
