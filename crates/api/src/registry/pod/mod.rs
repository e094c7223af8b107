//! Pods.

mod container;
pub(super) mod spec;

use rollcall_objects::Quantity;
use serde_json::{Value, json};

use super::Strategy;
use crate::Subresource;
use crate::attributes::Attributes;
use crate::json::{Edit, all_containers, quantity};

pub(super) fn strategy(subresource: Subresource) -> Strategy {
    let plain = Strategy { has_generation: true, returns_deleted_object: true, ..Strategy::PLAIN };
    match subresource {
        Subresource::Status => Strategy { prepare: prepare_status, ..plain },
        Subresource::Binding | Subresource::Eviction => plain,
        _ => Strategy {
            prepare,
            validate: |root, attributes| spec::check(&root.get("spec"), attributes.old_spec()),
            ..plain
        },
    }
}

fn prepare(pod: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else {
        pod["status"] = json!({"phase": "Pending", "qosClass": quality_of_service(&pod["spec"])});
        return;
    };
    for field in ["priority", "preemptionPolicy"] {
        pod["spec"].fill(field, old["spec"][field].clone());
    }
}

fn prepare_status(pod: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    pod["metadata"].set("ownerReferences", old["metadata"]["ownerReferences"].clone());
    pod["status"].fill("qosClass", old["status"]["qosClass"].clone());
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
