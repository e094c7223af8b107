//! A member's claims. The controller deletes none: it names the owner with which each is to go.

use std::collections::BTreeSet;

use rollcall_engine::{Event, Write};
use rollcall_objects::apps::ClaimTemplate;
use rollcall_objects::pod::Pod;
use rollcall_objects::storage::CLAIM_METADATA;
use rollcall_objects::{Kind, Labels, ObjectMeta, OwnerReference, Time};
use serde_json::json;

use super::member_pod;
use super::members::Members;

const KIND: Kind = Kind::PERSISTENT_VOLUME_CLAIM;

pub(super) fn claim_name(template: &ClaimTemplate, pod: &str) -> String {
    format!("{}-{pod}", template.metadata.name)
}

pub(super) fn missing_claims(members: &Members<'_>, ordinal: u32) -> Vec<Write> {
    let (set, pod) = (members.set, members.pod_name(ordinal));
    let create = |template: &ClaimTemplate| {
        let (key, metadata) =
            (set.meta.key.sibling(claim_name(template, &pod)), &template.metadata);
        let labels: Labels =
            metadata.labels.iter().chain(set.spec.selector.match_labels.iter()).collect();
        let mut owners = metadata.owner_references.clone();
        // An object can have only one controller.
        let ends_with_set = set.spec.retention.ends_with_set()
            && owners.iter().all(|owner| owner.controller != Some(true));
        if ends_with_set {
            owners.retain(|owner| owner.uid != set.meta.uid);
            owners.push(members.owner.reference());
        }
        let claim = json!({
            "apiVersion": KIND.api_version(),
            "kind": KIND.name(),
            "metadata": {
                "namespace": key.namespace,
                "name": key.name,
                "labels": labels,
                "annotations": metadata.annotations,
                "finalizers": metadata.finalizers,
                "ownerReferences": owners,
            },
            "spec": template.spec,
        });
        let (name, place) =
            (key.name.clone(), format!("Pod {pod} in StatefulSet {}", set.meta.key.name));
        let mut write = Write::create(KIND, key, claim.to_string());
        // If the set is gone, and its watch late, the garbage collector would take each new claim.
        if ends_with_set {
            write = write.after_reading(Kind::STATEFUL_SET, set.meta.key.clone());
        }
        write
            .on_success(Event::normal(
                "SuccessfulCreate",
                format!("create Claim {name} {place} success"),
            ))
            .on_failure(Event::warning(
                "FailedCreate",
                format!("create Claim {name} for {place} failed error: "),
            ))
    };
    let templates = set.spec.volume_claim_templates.iter();
    templates.filter(|it| stored(members, it, &pod).is_none()).map(create).collect()
}

/// When the creation of one of a pod's claims was last refused.
pub(super) fn refused_at(members: &Members<'_>, pod: &str) -> Option<Time> {
    let templates = members.set.spec.volume_claim_templates.iter();
    templates.filter_map(|it| members.context.creation_refused_at(KIND, &claim_name(it, pod))).max()
}

/// Whether the garbage collector would take a claim once this pod is gone.
pub(super) fn has_claim_that_ends_with(members: &Members<'_>, pod: &Pod) -> bool {
    let templates = members.set.spec.volume_claim_templates.iter();
    let mut claims = templates.filter_map(|it| stored(members, it, &pod.meta.key.name));
    claims.any(|claim| claim.owners.iter().any(|owner| owner.uid == pod.meta.uid))
}

/// A claim that is going, or is to go with an earlier pod. A new pod would lose its data.
pub(super) fn doomed_claim<'a>(
    members: &Members<'a>,
    ordinal: u32,
) -> Option<(Kind, &'a ObjectMeta)> {
    let (spec, pod) = (&members.set.spec, members.pod_name(ordinal));
    let is_doomed = |claim: &&ObjectMeta| {
        claim.deleting
            || spec.retention.ends_with_surplus_pod()
                && claim
                    .owners
                    .iter()
                    .any(|owner| owner.kind == Kind::POD.name() && *owner.name == pod)
    };
    let mut claims = spec.volume_claim_templates.iter().filter_map(|it| stored(members, it, &pod));
    claims.find(is_doomed).map(|claim| (KIND, claim))
}

/// What it takes to give each claim the owner that the retention policy asks for.
#[derive(Default)]
pub(super) struct Ownership {
    pub(super) writes: Vec<Write>,
    pub(super) warning: Option<Event>,
    /// The ordinals whose pod must not go yet: a claim would then go, or stay, against the policy.
    pub(super) pinned: BTreeSet<u32>,
}

pub(super) fn ownership(
    members: &Members<'_>,
    ordinals: impl IntoIterator<Item = u32>,
) -> Ownership {
    let spec = &members.set.spec;
    let Ownership { mut writes, mut warning, mut pinned } = Ownership::default();
    for (ordinal, pod) in members.pods(ordinals) {
        let ours = [members.owner.reference(), OwnerReference::controller(Kind::POD, &pod.meta)];
        let wanted = wanted_owner(members, ordinal, pod);
        for claim in spec
            .volume_claim_templates
            .iter()
            .filter_map(|it| stored(members, it, &pod.meta.key.name))
        {
            let namesake = |owner: &OwnerReference| {
                ours.iter().find(|it| it.kind == owner.kind && it.name == owner.name)
            };
            // It is an earlier set's or pod's, and the garbage collector is about to take it.
            if claim
                .owners
                .iter()
                .any(|owner| namesake(owner).is_some_and(|it| it.uid != owner.uid))
            {
                continue;
            }
            let (present, mut owners): (Vec<_>, Vec<_>) =
                claim.owners.iter().partition(|it| namesake(it).is_some());
            let has_other_controller = owners.iter().any(|owner| owner.controller == Some(true));
            if has_other_controller && wanted.is_some() {
                let message = format!(
                    "PersistentVolumeClaim {} has another controller, so the retention policy is ignored for it",
                    claim.key.name
                );
                warning = Some(Event::warning("ConflictingController", message));
            }
            let wanted = wanted.as_ref().filter(|_| !has_other_controller);
            if !present.iter().copied().eq(wanted) {
                // Once a surplus pod is gone, nothing leads to its claims again.
                let is_staying = spec.ordinals().contains(&ordinal);
                if !is_staying || present.iter().any(|owner| owner.uid == pod.meta.uid) {
                    pinned.insert(ordinal);
                }
                owners.extend(wanted);
                let mut write =
                    Write::patch(KIND, claim, json!({"metadata": {"ownerReferences": owners}}));
                // The garbage collector may have just freed the claim from a set that is being
                // orphaned, or the policy may have changed. An owner would cost it its data.
                if wanted.is_some() {
                    write = write.after_reading(Kind::STATEFUL_SET, members.set.meta.key.clone());
                }
                writes.push(if is_staying {
                    member_pod::update(members, pod, write)
                } else {
                    write
                });
            }
        }
    }
    Ownership { writes, warning, pinned }
}

fn wanted_owner(members: &Members<'_>, ordinal: u32, pod: &Pod) -> Option<OwnerReference> {
    let spec = &members.set.spec;
    if spec.retention.ends_with_surplus_pod() && !spec.ordinals().contains(&ordinal) {
        return Some(OwnerReference::controller(Kind::POD, &pod.meta));
    }
    spec.retention.ends_with_set().then(|| members.owner.reference())
}

fn stored<'a>(
    members: &Members<'a>,
    template: &ClaimTemplate,
    pod: &str,
) -> Option<&'a ObjectMeta> {
    let key = members.set.meta.key.sibling(claim_name(template, pod));
    members.context.cluster.objects(CLAIM_METADATA).get(&key).map(|claim| &**claim)
}
