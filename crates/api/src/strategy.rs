//! The fields that the server sets on create and update, like Kubernetes' REST strategies.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Quantity};
use serde_json::{Value, json};

use crate::Fields;
use crate::crd::definition;
use crate::errors::Result;
use crate::json::{Edit, all_containers, quantity};
use crate::schema::ResourceSchema;

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(crate) fn has_generation(schema: &ResourceSchema) -> bool {
    let kind = schema.kind();
    match kind.group() {
        _ if schema.custom().is_some() => true,
        "" => matches!(kind.name(), "Pod" | "PodTemplate" | "ReplicationController"),
        "apps" => kind != Kind::CONTROLLER_REVISION,
        "networking.k8s.io" => matches!(kind.name(), "Ingress" | "IngressClass" | "NetworkPolicy"),
        group => matches!(
            group.split('.').next(),
            Some(
                "admissionregistration"
                    | "apiextensions"
                    | "batch"
                    | "discovery"
                    | "flowcontrol"
                    | "policy"
                    | "scheduling"
            )
        ),
    }
}

/// Gives a new object its first status, and the labels and finalizers that the server adds.
pub(crate) fn prepare_for_create(schema: &ResourceSchema, object: &mut Value) -> Result<()> {
    let kind = schema.kind();
    if schema.custom().is_some_and(|it| it.has_status) {
        object.remove("status");
        schema.fill_defaults(object)?;
    }
    // A node registers with its status.
    if kind != Kind::NODE
        && let Some(status) = kind.message().and_then(|it| it.field("status")?.shape.message())
    {
        object["status"] = json!({});
        status.conform(&mut object["status"]).map_err(StatusError::internal)?;
    }
    match kind {
        Kind::POD => {
            object["status"] =
                json!({"phase": "Pending", "qosClass": quality_of_service(&object["spec"])})
        }
        Kind::CUSTOM_RESOURCE_DEFINITION => definition::establish(object),
        Kind::PERSISTENT_VOLUME_CLAIM => object["status"].set("phase", "Pending"),
        Kind::DAEMON_SET => set_template_generation(object, template_generation(object).max(1)),
        Kind::JOB if object["spec"]["manualSelector"] != true => generate_selector(object),
        Kind::NAMESPACE => {
            object["status"].set("phase", "Active");
            let others =
                object["spec"]["finalizers"].items().iter().filter(|it| *it != "kubernetes");
            object["spec"]["finalizers"] = others.cloned().chain([json!("kubernetes")]).collect();
            label_with_name(object);
        }
        _ => {}
    }
    Ok(())
}

/// Copies from `old` the fields that an update of the main resource may not change, or may omit.
pub(crate) fn prepare_for_update(schema: &ResourceSchema, old: &Value, new: &mut Value) {
    if schema.has_status() {
        new.set("status", old["status"].clone());
    }
    match schema.kind() {
        Kind::CUSTOM_RESOURCE_DEFINITION => definition::establish(new),
        Kind::DAEMON_SET => {
            let is_new_template = new["spec"]["template"] != old["spec"]["template"];
            set_template_generation(
                new,
                template_generation(old).saturating_add(is_new_template.into()),
            );
        }
        Kind::NAMESPACE => {
            new["spec"].set("finalizers", old["spec"]["finalizers"].clone());
            label_with_name(new);
        }
        Kind::POD => {
            for field in ["priority", "preemptionPolicy"] {
                new["spec"].fill(field, old["spec"][field].clone());
            }
        }
        Kind::SERVICE if new["spec"]["type"] != "LoadBalancer" => {
            new["status"].set("loadBalancer", json!({}))
        }
        _ => {}
    }
}

pub(crate) fn is_new_generation(schema: &ResourceSchema, old: &Value, new: &Value) -> bool {
    let status_counts = schema.custom().is_some_and(|it| !it.has_status);
    let is_spec =
        |(name, _): &(&String, &Value)| *name != "metadata" && (status_counts || *name != "status");
    // A Deployment's annotations are copied to its ReplicaSet, so they count as its spec.
    schema.kind() == Kind::DEPLOYMENT
        && new["metadata"]["annotations"] != old["metadata"]["annotations"]
        || !old.entries().filter(is_spec).eq(new.entries().filter(is_spec))
}

fn quality_of_service(spec: &Value) -> &'static str {
    let amount = |value| quantity(value).filter(|amount| *amount != Quantity::default());
    let resources = all_containers(spec).map(|it| &it["resources"]);
    let asks: Vec<_> = resources
        .flat_map(|given| {
            ["cpu", "memory"]
                .map(|name| [amount(&given["requests"][name]), amount(&given["limits"][name])])
        })
        .collect();
    if asks.iter().all(|ask| *ask == [None, None]) {
        "BestEffort"
    } else if asks.iter().all(|[request, limit]| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

fn generate_selector(job: &mut Value) {
    let (name, uid) = (job["metadata"]["name"].clone(), job["metadata"]["uid"].clone());
    let is_unlabelled = job["metadata"].get("labels").is_none()
        || job["metadata"]["labels"] == job["spec"]["template"]["metadata"]["labels"];
    let template = &mut job["spec"]["template"]["metadata"];
    template.fill("labels", json!({}));
    for prefix in ["", "batch.kubernetes.io/"] {
        template["labels"].fill(&format!("{prefix}job-name"), name.clone());
        template["labels"].fill(&format!("{prefix}controller-uid"), uid.clone());
    }
    if is_unlabelled {
        job["metadata"]["labels"] = job["spec"]["template"]["metadata"]["labels"].clone();
    }
    job["spec"]["selector"]["matchLabels"]["batch.kubernetes.io/controller-uid"] = uid;
}

fn label_with_name(namespace: &mut Value) {
    let name = namespace["metadata"]["name"].text().to_owned();
    namespace["metadata"]["labels"]["kubernetes.io/metadata.name"] = name.into();
}

fn template_generation(set: &Value) -> u64 {
    set["metadata"]["annotations"][TEMPLATE_GENERATION].text().parse().unwrap_or(0)
}

fn set_template_generation(set: &mut Value, generation: u64) {
    set["metadata"]["annotations"][TEMPLATE_GENERATION] = generation.to_string().into();
}
