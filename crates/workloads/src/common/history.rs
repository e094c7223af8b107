//! A workload's templates, past and present, kept as ControllerRevisions.

use rollcall_engine::{Cluster, Notice, Write};
use rollcall_objects::apps::{CONTROLLER_REVISIONS, ControllerRevision};
use rollcall_objects::pod::{PODS, PodTemplate};
use rollcall_objects::{Annotations, DeleteOptions, Kind, Text, Time};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::naming::{LONGEST_LABEL, collision_pause, count_collision, hashed_name};
use super::{Decision, Invalid, Owner, revision_data};

/// On the pods that were made from a revision, and on a DaemonSet's revision itself.
pub(crate) const HASH_LABEL: &str = "controller-revision-hash";

/// No change to another workload's pod wakes this one, so a revision kept for it is looked at again.
const SPARED_RECHECK_SECONDS: u32 = 600;

const KIND: Kind = Kind::CONTROLLER_REVISION;

/// Where the kinds differ in how they keep their revisions.
pub(crate) struct Convention {
    /// The label that holds a revision's hash.
    pub(crate) hash_label: &'static str,
    /// The value of [`HASH_LABEL`] on a revision's pods.
    pub(crate) mark: fn(&ControllerRevision) -> &str,
    /// The longest name for a new revision.
    pub(crate) longest_name: usize,
    /// Whether revisions that still have pods count towards the history limit.
    pub(crate) counts_used: bool,
}

/// The revisions of one workload.
pub(crate) struct History<'a> {
    convention: &'static Convention,
    owner: Owner<'a>,
    cluster: &'a Cluster,
    template: &'a PodTemplate,
    collisions: Option<u32>,
    /// The hash for a new revision of the present template.
    own_hash: String,
    /// Lowest number first, with the orphans that are about to be adopted.
    revisions: Vec<&'a ControllerRevision>,
}

impl<'a> History<'a> {
    pub(crate) fn read(
        convention: &'static Convention,
        owner: Owner<'a>,
        cluster: &'a Cluster,
        template: &'a PodTemplate,
        collisions: Option<u32>,
    ) -> Self {
        let all = cluster.objects(CONTROLLER_REVISIONS);
        let orphans = all.orphans(&owner.meta.key.namespace).filter(|it| !it.meta.deleting);
        let selected = all
            .controlled_by(owner.meta)
            .chain(orphans)
            .filter(|it| owner.selector.matches(&it.meta.labels));
        let mut revisions: Vec<_> = selected.map(|it| &**it).collect();
        revisions.sort_by_key(|it| it.revision);
        let own_hash = template.hash(collisions.unwrap_or(0));
        Self { convention, owner, cluster, template, collisions, own_hash, revisions }
    }

    /// The values of [`HASH_LABEL`] that stand for the present template, first the one for new pods.
    /// There is none until the template has been recorded.
    pub(crate) fn current_hashes(&self) -> Vec<Text> {
        self.currents().map(|revision| self.mark_of(revision).into()).collect()
    }

    /// The template of the pods that have this value of [`HASH_LABEL`].
    pub(crate) fn template_of(&self, mark: &str) -> Option<&'a PodTemplate> {
        self.marked(mark)?.template.as_ref()
    }

    /// The name that a revision with this hash gets.
    pub(crate) fn name_for(&self, hash: &str) -> String {
        hashed_name(&self.owner.meta.key.name, hash, self.convention.longest_name)
    }

    /// Gives a revision the present template's hash label, which makes it the current one. There is
    /// no such write unless the template only adds fields to the revision's.
    pub(crate) fn extend(&self, mark: &str) -> Option<Write> {
        let revision = self.marked(mark)?;
        let labels = json!({self.convention.hash_label: self.own_hash});
        let patch = || Write::patch(KIND, &revision.meta, json!({"metadata": {"labels": labels}}));
        revision.template.as_ref()?.is_part_of(self.template).then(patch)
    }

    /// The decision that records the present template, with the owner's annotations. It takes the
    /// name of a `lost` revision of that template, if there is one.
    pub(crate) fn record(
        &self,
        lost: Option<&Text>,
        annotations: &Annotations,
        now: Time,
    ) -> Result<Decision, Invalid> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Manifest {
            api_version: &'static str,
            kind: &'static str,
            metadata: Value,
            data: Box<RawValue>,
            revision: i64,
        }

        let name = lost.cloned().unwrap_or_else(|| self.name_for(&self.own_hash).into());
        let key = self.owner.meta.key.sibling(name);
        let label = self.convention.hash_label;
        Invalid::check_hash(self.owner.selector, self.template, label, &self.own_hash)?;
        if let Some(holder) = self.cluster.objects(CONTROLLER_REVISIONS).get(&key) {
            let count =
                || Decision::write([count_collision(&self.owner, self.collisions, (KIND, key))]);
            return Ok(collision_pause(&holder.meta, self.collisions, now).unwrap_or_else(count));
        }
        let manifest = serde_json::to_string(&Manifest {
            api_version: KIND.api_version(),
            kind: KIND.name(),
            metadata: json!({
                "namespace": key.namespace,
                "name": key.name,
                "labels": self.template.labels().with(label, &self.own_hash),
                "annotations": annotations,
                "ownerReferences": [self.owner.reference()],
            }),
            data: revision_data::encode(self.template)?,
            revision: self.next_number(),
        })?;
        let failure = Notice::warning("FailedCreate", "Error creating ControllerRevision: ");
        Ok(Decision::write([Write::create(KIND, key, manifest).on_failure(failure)]))
    }

    /// The writes that put the current revision last, merge its copies into it, and keep at most
    /// `limit` others, besides those that are still `in_use` by a pod.
    pub(crate) fn tidy(
        &self,
        limit: Option<u32>,
        in_use: impl Fn(&str) -> bool,
        now: Time,
    ) -> Decision {
        let Some(current) = self.currents().next() else { return Decision::default() };
        let is_ours = |it: &ControllerRevision| self.owner.keeps(&it.meta) && !it.meta.deleting;
        let mut writes = Vec::new();
        if is_ours(current) && current.revision < self.next_number() {
            writes.push(Write::patch(KIND, &current.meta, json!({"revision": self.next_number()})));
        }

        let others = self
            .revisions
            .iter()
            .copied()
            .filter(|it| is_ours(it) && it.meta.uid != current.meta.uid);
        // A revision in an older server's form means the same, but has its own place in history.
        let (copies, past): (Vec<_>, Vec<_>) =
            others.partition(|it| it.template == current.template);
        let mut doomed = Vec::new();
        // While it is an orphan, another workload may adopt it first.
        for copy in copies.into_iter().filter(|_| is_ours(current)) {
            let [from, to] = [copy, current].map(|it| self.mark_of(it));
            if from != to && in_use(from) {
                writes.extend(self.relabel_pods(from, to));
            } else {
                doomed.push(copy);
            }
        }
        let unused = past.iter().filter(|it| !in_use(self.mark_of(it)));
        let counted = if self.convention.counts_used { past.len() } else { unused.clone().count() };
        let surplus = limit.map_or(0, |limit| counted.saturating_sub(limit as usize));
        doomed.extend(unused.take(surplus));
        let is_needed = |revision: &&ControllerRevision| {
            let mark = self.mark_of(revision);
            mark != self.mark_of(current) && self.is_on_any_pod(mark)
        };
        let (spared, doomed): (Vec<_>, Vec<_>) = doomed.into_iter().partition(is_needed);
        writes.extend(
            doomed
                .iter()
                .map(|it| Write::delete_unchanged(KIND, &it.meta, DeleteOptions::default())),
        );
        let revisit = (!spared.is_empty()).then(|| now.plus_seconds(SPARED_RECHECK_SECONDS));
        Decision { revisit, ..Decision::write(writes) }
    }

    /// Whether a revision of this name holds the present template, whoever owns it by now.
    pub(crate) fn is_current_name(&self, name: &Text) -> bool {
        let all = self.cluster.objects(CONTROLLER_REVISIONS);
        all.get(&self.owner.meta.key.sibling(name))
            .is_some_and(|revision| self.is_current(revision))
    }

    /// Pods that are yet to be adopted count too, and a late watch may not even show them as orphans.
    fn is_on_any_pod(&self, mark: &str) -> bool {
        let mut pods = self.cluster.objects(PODS).in_namespace(&self.owner.meta.key.namespace);
        pods.any(|pod| {
            pod.meta.labels.get(HASH_LABEL).is_some_and(|hash| *hash == mark)
                && self.owner.selector.matches(&pod.meta.labels)
        })
    }

    fn relabel_pods(&self, from: &str, to: &str) -> Vec<Write> {
        let pods = self.cluster.objects(PODS).controlled_by(self.owner.meta);
        pods.filter(|pod| pod.meta.labels.get(HASH_LABEL).is_some_and(|hash| *hash == from))
            .map(|pod| {
                Write::patch(
                    Kind::POD,
                    &pod.meta,
                    json!({"metadata": {"labels": {HASH_LABEL: to}}}),
                )
            })
            .collect()
    }

    /// The revisions of the present template, highest number first.
    fn currents(&self) -> impl Iterator<Item = &'a ControllerRevision> {
        self.revisions.iter().rev().copied().filter(|revision| self.is_current(revision))
    }

    fn is_current(&self, revision: &ControllerRevision) -> bool {
        let (template, labels) = (revision.template.as_ref(), &revision.meta.labels);
        // With our hash and other data, it was extended, or is what a webhook made of ours.
        let has_our_hash =
            labels.get(self.convention.hash_label).is_some_and(|it| **it == self.own_hash);
        self.fits_a_label(revision)
            && (has_our_hash
                || template.is_some_and(|it| it.means_the_same_with_defaults(self.template)))
    }

    fn marked(&self, mark: &str) -> Option<&'a ControllerRevision> {
        self.revisions.iter().copied().find(|it| self.mark_of(it) == mark && self.fits_a_label(it))
    }

    /// Stock gives a long-named StatefulSet revisions that no pod can be labelled with.
    fn fits_a_label(&self, revision: &ControllerRevision) -> bool {
        self.mark_of(revision).len() <= LONGEST_LABEL
    }

    fn next_number(&self) -> i64 {
        let past = self.revisions.iter().filter(|revision| !self.is_current(revision));
        past.map(|revision| revision.revision).max().unwrap_or(0).saturating_add(1)
    }

    fn mark_of<'r>(&self, revision: &'r ControllerRevision) -> &'r str {
        (self.convention.mark)(revision)
    }
}
