//! How a member differs from its template: its name, labels, host name and volumes.

use rollcall_engine::{Event, Write};
use rollcall_objects::pod::Pod;
use rollcall_objects::{DeleteOptions, Kind, Labels};
use serde_json::{Value, json};

use super::members::Members;
use super::storage::{claim_name, has_claim_that_ends_with};
use crate::common::pods::PodBuilder;
use crate::revisions::HASH_LABEL;

pub(super) fn create(members: &Members<'_>, ordinal: u32) -> Write {
    let (spec, name, revision) =
        (&members.set.spec, members.pod_name(ordinal), members.revision_for(ordinal));
    let own = identity(&name, ordinal).with(HASH_LABEL, &revision.name);
    let labels = revision.template.labels().iter().chain(own.iter()).collect();
    let write = PodBuilder::new(members.owner, revision.template, &labels)
        .with_field("hostname", |it| *it = json!(name))
        .with_field("subdomain", |it| *it = json!(spec.service_name))
        .with_field("volumes", |it| mount_claims(it, members, &name))
        .create_named(&name);
    announce(write, ["SuccessfulCreate", "FailedCreate"], "create", &name, members)
}

pub(super) fn delete(members: &Members<'_>, pod: &Pod) -> Write {
    let mut write = Write::delete_unchanged(Kind::POD, &pod.meta, DeleteOptions::default());
    // The set may have grown again, or be keeping its claims, while its watch is late.
    if has_claim_that_ends_with(members, pod) {
        write = write.after_reading(Kind::STATEFUL_SET, members.set.meta.key.clone());
    }
    announce(write, ["SuccessfulDelete", "FailedDelete"], "delete", &pod.meta.key.name, members)
}

/// Tells of a write that brings a pod, or its claim, in line.
pub(super) fn update(members: &Members<'_>, pod: &Pod, write: Write) -> Write {
    announce(write, ["SuccessfulUpdate", "FailedUpdate"], "update", &pod.meta.key.name, members)
}

/// The deletion of a pod that is not of the present template, as far as the cache knows.
pub(super) fn replace(members: &Members<'_>, pod: &Pod) -> Write {
    let write = delete(members, pod);
    // An adopted pod may be heard of before its revision is, and that may be the present template.
    match pod.meta.labels.get(HASH_LABEL).filter(|name| !members.has_revision(name)) {
        Some(name) => write.after_reading(Kind::CONTROLLER_REVISION, pod.meta.key.sibling(name)),
        None => write,
    }
}

/// Services select single members by these labels.
pub(super) fn restore_identity(pod: &Pod, ordinal: u32) -> Option<Write> {
    let labels = identity(&pod.meta.key.name, ordinal);
    let patch = || Write::patch(Kind::POD, &pod.meta, json!({"metadata": {"labels": labels}}));
    (!pod.meta.labels.includes(&labels)).then(patch)
}

fn identity(name: &str, ordinal: u32) -> Labels {
    let index = ordinal.to_string();
    [("statefulset.kubernetes.io/pod-name", name), ("apps.kubernetes.io/pod-index", &index)]
        .into_iter()
        .collect()
}

/// A claim takes the place of any volume of its name.
fn mount_claims(volumes: &mut Value, members: &Members<'_>, pod: &str) {
    let templates = &members.set.spec.volume_claim_templates;
    let claims = templates
        .iter()
        .map(|it| json!({"name": it.metadata.name, "persistentVolumeClaim": {"claimName": claim_name(it, pod)}}));
    let is_kept = |volume: &&Value| templates.iter().all(|it| volume["name"] != *it.metadata.name);
    *volumes =
        claims.chain(volumes.as_array().into_iter().flatten().filter(is_kept).cloned()).collect();
}

fn announce(
    write: Write,
    [success, failure]: [&'static str; 2],
    verb: &str,
    pod: &str,
    members: &Members<'_>,
) -> Write {
    let what = format!("{verb} Pod {pod} in StatefulSet {}", members.set.meta.key.name);
    write
        .on_success(Event::normal(success, format!("{what} successful")))
        .on_failure(Event::warning(failure, format!("{what} failed error: ")))
}
