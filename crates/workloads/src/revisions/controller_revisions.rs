//! The ControllerRevisions of one DaemonSet or StatefulSet.

use std::collections::BTreeSet;

use rollcall_objects::apps::{ControllerRevision, DaemonSet, StatefulSet};
use rollcall_objects::pod::PodTemplate;
use rollcall_objects::{Kind, ObjectMeta, Text};

use super::data::stock_hash;
use super::{
    CurrentRevision, HASH_LABEL, LONGEST_LABEL, LONGEST_NAME, hashed_name, template_generation,
};

/// A workload's revisions, with its present template.
pub struct ControllerRevisions<'a> {
    pub(crate) kind: Kind,
    owner: &'a ObjectMeta,
    pub(crate) template: &'a PodTemplate,
    pub(crate) collisions: Option<u32>,
    template_generation: Option<Text>,
    /// The hash for a new revision of the present template.
    pub(crate) own_hash: String,
    /// Lowest number first.
    pub(crate) all: Vec<&'a ControllerRevision>,
}

impl<'a> ControllerRevisions<'a> {
    /// Takes the revisions that a DaemonSet controls, or is about to adopt.
    pub fn of_daemon_set(set: &'a DaemonSet, all: Vec<&'a ControllerRevision>) -> Self {
        let revisions = Self::new(
            Kind::DAEMON_SET,
            &set.meta,
            &set.spec.template,
            set.status.collision_count,
            all,
        );
        Self { template_generation: template_generation(set), ..revisions }
    }

    /// Likewise for a StatefulSet.
    pub fn of_stateful_set(set: &'a StatefulSet, all: Vec<&'a ControllerRevision>) -> Self {
        Self::new(
            Kind::STATEFUL_SET,
            &set.meta,
            &set.spec.template,
            set.status.collision_count,
            all,
        )
    }

    fn new(
        kind: Kind,
        owner: &'a ObjectMeta,
        template: &'a PodTemplate,
        collisions: Option<u32>,
        mut all: Vec<&'a ControllerRevision>,
    ) -> Self {
        all.sort_by_key(|revision| revision.revision);
        let own_hash = template.hash(collisions.unwrap_or(0));
        Self { kind, owner, template, collisions, template_generation: None, own_hash, all }
    }

    /// What marks the pods of the present template. It has no hash until that has a revision.
    pub fn current(&self) -> CurrentRevision {
        let hashes = self.currents().map(|revision| self.pod_hash(revision).into()).collect();
        CurrentRevision { hashes, template_generation: self.template_generation.clone() }
    }

    /// Like [`Self::current`], with the names of a StatefulSet's lost revisions of that template.
    /// Taking their pods for old would restart them. `find` gives a revision, whoever owns it.
    pub fn current_with_lost<'p>(
        &self,
        pods: impl Iterator<Item = &'p ObjectMeta>,
        find: impl Fn(&Text) -> Option<&'a ControllerRevision>,
    ) -> Result<CurrentRevision, serde_json::Error> {
        let (mut current, is_lost) =
            (self.current(), |name: &Text| self.template_of(name).is_none());
        let names = pods.filter_map(|pod| pod.labels.get(HASH_LABEL));
        let lost: BTreeSet<_> = names.filter(|name| is_lost(name)).collect();
        if self.kind == Kind::STATEFUL_SET && !lost.is_empty() {
            let disowned =
                lost.into_iter().filter(|name| find(name).is_some_and(|it| self.is_current(it)));
            current.hashes.extend(disowned.cloned());
            current.hashes.extend(self.usual_names()?.into_iter().filter(is_lost));
        }
        Ok(current)
    }

    /// The revisions of the present template, highest number first.
    pub fn currents(&self) -> impl Iterator<Item = &'a ControllerRevision> {
        self.all.iter().rev().copied().filter(|revision| self.is_current(revision))
    }

    /// The value of [`HASH_LABEL`] on a revision's pods.
    pub fn pod_hash<'r>(&self, revision: &'r ControllerRevision) -> &'r str {
        match self.kind {
            Kind::STATEFUL_SET => &revision.meta.key.name,
            _ => revision.meta.labels.get(HASH_LABEL).map_or("", |hash| hash),
        }
    }

    /// The revision of the pods that have this value of [`HASH_LABEL`].
    pub(crate) fn find(&self, pod_hash: &str) -> Option<&'a ControllerRevision> {
        let mut all = self.all.iter().copied();
        all.find(|it| self.pod_hash(it) == pod_hash && pod_hash.len() <= LONGEST_LABEL)
    }

    pub(crate) fn template_of(&self, pod_hash: &str) -> Option<&'a PodTemplate> {
        self.find(pod_hash)?.template.as_ref()
    }

    /// The label that holds a revision's hash.
    pub(crate) fn hash_label(&self) -> &'static str {
        if self.kind == Kind::STATEFUL_SET { "controller.kubernetes.io/hash" } else { HASH_LABEL }
    }

    /// The name of a revision with this hash. A StatefulSet's pods have it as a label.
    pub(crate) fn name_for(&self, hash: &str) -> Text {
        let longest = if self.kind == Kind::STATEFUL_SET { LONGEST_LABEL } else { LONGEST_NAME };
        hashed_name(&self.owner.key.name, hash, longest).into()
    }

    /// What rollcall and stock would name a StatefulSet's revision of the present template.
    pub(crate) fn usual_names(&self) -> Result<Vec<Text>, serde_json::Error> {
        let mut names = Vec::new();
        for collisions in BTreeSet::from([0, self.collisions.unwrap_or(0)]) {
            names.push(self.name_for(&self.template.hash(collisions)));
            names.push(
                format!("{}-{}", self.owner.key.name, stock_hash(self.template, collisions)?)
                    .into(),
            );
        }
        Ok(names)
    }

    pub(crate) fn is_current(&self, revision: &ControllerRevision) -> bool {
        let (template, labels) = (revision.template.as_ref(), &revision.meta.labels);
        // With our hash and other data, it was extended, or is what a webhook made of ours.
        let has_our_hash = labels.get(self.hash_label()).is_some_and(|it| **it == self.own_hash);
        // Stock gives a long-named StatefulSet revisions that no pod can be labelled with.
        self.pod_hash(revision).len() <= LONGEST_LABEL
            && (has_our_hash
                || template.is_some_and(|it| it.means_the_same_with_defaults(self.template)))
    }
}
