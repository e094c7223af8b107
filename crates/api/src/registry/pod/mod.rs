//! Pods, and the pod templates of other kinds.

mod annotations;
mod container;
mod environment;
mod features;
mod mounts;
mod probes;
pub(super) mod resources;
pub(super) mod scheduling;
mod security_context;
mod spec;
mod status;
pub(super) mod template;
pub(super) mod update;
pub(super) mod volume_sources;
mod volumes;
pub(super) mod warnings;
mod windows;

use serde_json::{Value, json};

use super::Strategy;
use crate::attributes::Attributes;
use crate::validation::FieldPath;
use crate::{Fields, Subresource};

/// The fields of a pod's spec that hold containers, in the order in which those start.
const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

pub(super) fn strategy(subresource: Subresource) -> Strategy {
    let plain = Strategy { has_generation: true, returns_deleted_object: true, ..Strategy::PLAIN };
    match subresource {
        Subresource::Status => Strategy {
            prepare: status::prepare,
            validate: status::validate,
            warnings: status::warnings,
            ..plain
        },
        Subresource::EphemeralContainers => Strategy {
            prepare: update::prepare_ephemeral_containers,
            validate: update::validate_ephemeral_containers,
            ..plain
        },
        Subresource::Resize => {
            Strategy { prepare: update::prepare_resize, validate: update::validate_resize, ..plain }
        }
        Subresource::None => Strategy { prepare, validate, warnings, ..plain },
        _ => plain,
    }
}

fn prepare(pod: &mut Value, attributes: &Attributes<'_>) {
    features::drop_disabled(&mut pod["spec"], attributes.old_spec(), attributes);
    if attributes.old.is_some() {
        return;
    }
    let class = resources::quality_of_service(&pod["spec"]);
    pod["status"] = json!({"phase": "Pending", "qosClass": class});
    if pod["spec"]["schedulingGates"].is_array() {
        pod["status"]["conditions"] = json!([{
            "type": "PodScheduled",
            "status": "False",
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
            "lastProbeTime": null,
            "lastTransitionTime": attributes.now,
        }]);
    }
    scheduling::merge_label_keys(pod);
    annotations::copy_app_armor_to_fields(pod, attributes);
}

fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    if let Some(old) = attributes.old {
        return update::validate(root, old);
    }
    check(root);
    let spec = root.get("spec");
    let ephemeral = spec.get("ephemeralContainers");
    ephemeral.forbid_if(ephemeral.is_set(), "cannot be set on create");
    spec.get("nodeName").forbid_if(
        spec.get("nodeName").is_set() && spec.get("schedulingGates").is_set(),
        "cannot be set until all schedulingGates have been cleared",
    );
    annotations::check_agreement(&root.value["metadata"]["annotations"], &spec);
}

/// What holds for a pod at any time.
fn check(root: &FieldPath<'_>) {
    let (metadata, spec) = (root.get("metadata"), root.get("spec"));
    annotations::check(&metadata.get("annotations"), spec.value);
    spec::check(&spec, Some(metadata.value));
    if !spec.get("serviceAccountName").is_set() {
        volumes::forbid_tokens(&spec.get("volumes"));
    }
    each_container(&spec, |container| {
        let image = container.get("image");
        let is_padded = image.text().trim() != image.text();
        image.invalid_if(is_padded, "must not have leading or trailing whitespace");
    });
}

fn warnings(pod: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    if attributes.old.is_some() {
        return Vec::new();
    }
    FieldPath::warnings_of(pod, |root| {
        warnings::name(root, "the Pod's hostname");
        warnings::pod(root);
    })
}

fn each_container(spec: &FieldPath<'_>, mut visit: impl FnMut(&FieldPath<'_>)) {
    for list in CONTAINER_LISTS {
        spec.get(list).items().for_each(|container| visit(&container));
    }
}

fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.into_iter().flat_map(|list| spec[list].items())
}

/// Whether, as an init container, it goes on running beside the others.
fn is_sidecar(container: &Value) -> bool {
    container["restartPolicy"] == "Always"
}
