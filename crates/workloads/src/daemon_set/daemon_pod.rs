//! How a daemon pod differs from its template: labels, tolerations, and a tie to its node.

use rollcall_engine::{Event, Write};
use rollcall_objects::Text;
use rollcall_objects::node::{Scheduling, TaintEffect, Toleration};
use rollcall_objects::pod::{NodeConstraints, Pod, PodPhase, PodTemplate};
use serde_json::{Value, json};

use super::node_state::NodeRules;
use crate::common::pods::PodBuilder;
use crate::common::{Owner, pods};
use crate::revisions::{GENERATION_LABEL, HASH_LABEL};

/// Daemons belong on a node whatever its state, and may be what repairs it.
const ALWAYS_TOLERATED: [(&str, TaintEffect); 6] = [
    ("node.kubernetes.io/not-ready", TaintEffect::NoExecute),
    ("node.kubernetes.io/unreachable", TaintEffect::NoExecute),
    ("node.kubernetes.io/disk-pressure", TaintEffect::NoSchedule),
    ("node.kubernetes.io/memory-pressure", TaintEffect::NoSchedule),
    ("node.kubernetes.io/pid-pressure", TaintEffect::NoSchedule),
    ("node.kubernetes.io/unschedulable", TaintEffect::NoSchedule),
];
const TOLERATED_ON_HOST_NETWORK: (&str, TaintEffect) =
    ("node.kubernetes.io/network-unavailable", TaintEffect::NoSchedule);

/// Which nodes the pods of this template may be on, given the tolerations that they gain and
/// what their RuntimeClass adds.
pub(super) fn constraints(
    template: &PodTemplate,
    class: &Scheduling,
) -> Result<NodeConstraints, serde_json::Error> {
    let mut constraints = template.node_constraints()?;
    constraints.add(class);
    constraints.tolerations.extend(added_tolerations(constraints.host_network));
    Ok(constraints)
}

/// Creates a pod by these rules on each node.
pub(super) fn create(rules: &NodeRules, owner: Owner<'_>, nodes: &[&Text]) -> Vec<Write> {
    let Some(hash) = rules.current.hashes.first().filter(|_| !nodes.is_empty()) else {
        return Vec::new();
    };
    let mut labels = rules.template.labels().with(HASH_LABEL, hash);
    if let Some(generation) = &rules.current.template_generation {
        labels = labels.with(GENERATION_LABEL, generation);
    }
    let builder = PodBuilder::new(owner, &rules.template, &labels);
    let host_network = builder.field("hostNetwork") == true;
    let builder = builder.with_field("tolerations", |it| add_tolerations(it, host_network));
    let on_node = |node: &&Text| {
        builder.clone().with_field("affinity", |it| pin(it, node)).create((*node).clone())
    };
    nodes.iter().map(on_node).collect()
}

pub(super) fn delete(pod: &Pod, node: &Text) -> Write {
    let key = &pod.meta.key;
    let message =
        |outcome| format!("Daemon pod {key} on node {node} has {outcome}, and is removed");
    match pod.phase {
        PodPhase::Failed => {
            pods::delete(&pod.meta).on_success(Event::warning("FailedDaemonPod", message("failed")))
        }
        PodPhase::Succeeded => pods::delete(&pod.meta)
            .on_success(Event::normal("SucceededDaemonPod", message("ended"))),
        _ => pods::delete(&pod.meta),
    }
}

fn added_tolerations(host_network: bool) -> impl Iterator<Item = Toleration> {
    let taints =
        ALWAYS_TOLERATED.into_iter().chain(host_network.then_some(TOLERATED_ON_HOST_NETWORK));
    taints.map(|(key, effect)| Toleration {
        key: key.into(),
        operator: "Exists".into(),
        value: Text::default(),
        effect: Some(effect),
        toleration_seconds: None,
    })
}

/// A toleration of the same taint is replaced, so that no `tolerationSeconds` evicts a daemon.
fn add_tolerations(list: &mut Value, host_network: bool) {
    let mut tolerations = list.as_array().cloned().unwrap_or_default();
    for added in added_tolerations(host_network).map(|it| json!(it)) {
        let is_same =
            |other: &Value| ["key", "operator", "effect"].iter().all(|it| other[it] == added[it]);
        if !tolerations.iter().any(is_same) {
            tolerations.push(added.clone());
        }
        tolerations.iter_mut().filter(|it| is_same(it)).for_each(|it| it.clone_from(&added));
    }
    *list = tolerations.into();
}

/// The scheduler binds the pod, so that it can preempt others. The template's own required terms
/// have been checked already, and give way to this one.
fn pin(affinity: &mut Value, node: &str) {
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    affinity["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"] =
        json!({"nodeSelectorTerms": [term]});
}
