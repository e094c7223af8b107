//! Which revision of a workload is the current one, and which pods are of it.
//!
//! A Deployment's revisions are its ReplicaSets. A DaemonSet's and a StatefulSet's are
//! ControllerRevisions. The controllers and the forecasts both go by this module.

mod controller_revisions;
pub(crate) mod data;

use std::collections::BTreeSet;

use rollcall_objects::apps::{DaemonSet, Deployment, ReplicaSet};
use rollcall_objects::pod::{PodTemplate, TEMPLATE_HASH_LABEL};
use rollcall_objects::{ObjectMeta, Text};
use serde_json::Value;

pub use self::controller_revisions::ControllerRevisions;

/// On a pod of a DaemonSet or a StatefulSet, its revision.
pub const HASH_LABEL: &str = "controller-revision-hash";
/// On a daemon pod, the [`template_generation`] when it was made.
pub(crate) const GENERATION_LABEL: &str = "pod-template-generation";
/// On a ReplicaSet, its place in the history; on the Deployment, that of its current set.
pub const REVISION: &str = "deployment.kubernetes.io/revision";

pub(crate) const LONGEST_NAME: usize = 253;
pub(crate) const LONGEST_LABEL: usize = 63;

/// The owner's name, cut so that the whole is at most `longest`, and a hash.
pub(crate) fn hashed_name(owner: &str, hash: &str, longest: usize) -> String {
    let stem: String = owner.chars().take(longest.saturating_sub(1 + hash.len())).collect();
    // A dash may not follow a dot.
    format!("{}-{hash}", stem.trim_end_matches('.'))
}

/// What marks the pods of a DaemonSet's or a StatefulSet's present template.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CurrentRevision {
    /// The values of [`HASH_LABEL`], first the one for new pods.
    pub(crate) hashes: Vec<Text>,
    pub(crate) template_generation: Option<Text>,
}

impl CurrentRevision {
    /// Whether a pod is of it.
    pub fn has(&self, pod: &ObjectMeta) -> bool {
        let generation = pod.labels.get(GENERATION_LABEL);
        pod.labels.get(HASH_LABEL).is_some_and(|hash| self.hashes.contains(hash))
            || generation.is_some() && generation == self.template_generation.as_ref()
    }
}

/// Which of a Deployment's sets has its present template. Among equals it is the oldest, as for stock.
///
/// A set with our hash and another template is what a webhook made of ours, and so is current.
/// It is not if a client wrote that template, or if its UID is among those seen to be `edited`.
pub fn current_replica_set<'a>(
    deployment: &Deployment,
    sets: impl Iterator<Item = &'a ReplicaSet> + Clone,
    edited: &BTreeSet<Text>,
) -> Option<&'a ReplicaSet> {
    let (template, age) =
        (&deployment.spec.template, |set: &&'a ReplicaSet| (set.meta.created, &set.meta.key));
    let same = sets.clone().filter(|set| set.spec.template.equal_ignore_hash(template));
    same.min_by_key(age).or_else(|| {
        let hash = template.hash(deployment.status.collision_count.unwrap_or(0));
        let altered = sets.filter(|set| {
            set.meta.labels.get(TEMPLATE_HASH_LABEL).is_some_and(|it| *it == &*hash)
                && !set.spec.has_foreign_template
                && !edited.contains(&set.meta.uid)
        });
        altered.min_by_key(age)
    })
}

/// A set's number in its Deployment's history; 0 if it has none.
pub fn revision(set: &ReplicaSet) -> i64 {
    set.annotations.get(REVISION).and_then(|number| number.parse().ok()).unwrap_or(0)
}

/// The number that the server raises with each change of a DaemonSet's template.
pub(crate) fn template_generation(set: &DaemonSet) -> Option<Text> {
    let generation = set.annotations.get("deprecated.daemonset.template.generation")?;
    Some(generation.parse::<i64>().ok()?.to_string().into())
}

/// A template with this hash label, or with none.
pub(crate) fn with_hash(template: &PodTemplate, hash: Option<&str>) -> Value {
    let others = template.labels().iter().filter(|(name, _)| **name != TEMPLATE_HASH_LABEL);
    let labels = others
        .map(|(name, value)| (&**name, &**value))
        .chain(hash.map(|it| (TEMPLATE_HASH_LABEL, it)));
    let mut fields = Value::Object(template.fields());
    fields["metadata"]["labels"] = labels.collect();
    fields
}
