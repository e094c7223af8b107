//! Records a workload's templates as ControllerRevisions, and prunes the old ones.

use rollcall_engine::{Cluster, Event, Write};
use rollcall_objects::apps::{CONTROLLER_REVISIONS, ControllerRevision};
use rollcall_objects::pod::PODS;
use rollcall_objects::{Annotations, DeleteOptions, Kind, Text, Time};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Owner;
use super::naming::{collision_pause, count_collision};
use crate::invalid::Invalid;
use crate::revisions::{ControllerRevisions, HASH_LABEL, data};
use crate::waiting::Decision;

/// No change to another workload's pod wakes this one, so a revision kept for it is looked at again.
const SPARED_RECHECK_SECONDS: u32 = 600;

const KIND: Kind = Kind::CONTROLLER_REVISION;

/// The revisions of one workload, as its controller changes them.
pub(crate) struct History<'a> {
    pub(crate) revisions: ControllerRevisions<'a>,
    owner: Owner<'a>,
    cluster: &'a Cluster,
}

impl<'a> History<'a> {
    /// `read` gets the owner's revisions, with the orphans that are about to be adopted.
    pub(crate) fn new(
        owner: Owner<'a>,
        cluster: &'a Cluster,
        read: impl FnOnce(Vec<&'a ControllerRevision>) -> ControllerRevisions<'a>,
    ) -> Self {
        let all = cluster.objects(CONTROLLER_REVISIONS);
        let orphans = all.orphans(&owner.meta.key.namespace).filter(|it| !it.meta.deleting);
        let candidates = all.controlled_by(owner.meta).chain(orphans).map(|it| &**it);
        let selected = candidates.filter(|it| owner.selector.matches(&it.meta.labels));
        Self { revisions: read(selected.collect()), owner, cluster }
    }

    /// Gives a revision the present template's hash label, which makes it the current one. There is
    /// no such write unless the template only adds fields to the revision's.
    pub(crate) fn extend(&self, hash: &str) -> Option<Write> {
        let revision = self.revisions.find(hash)?;
        let labels = json!({self.revisions.hash_label(): self.revisions.own_hash});
        let patch = || Write::patch(KIND, &revision.meta, json!({"metadata": {"labels": labels}}));
        revision.template.as_ref()?.is_part_of(self.revisions.template).then(patch)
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
        struct NewRevision {
            api_version: &'static str,
            kind: &'static str,
            metadata: Value,
            data: Box<RawValue>,
            revision: i64,
        }

        let name =
            lost.cloned().unwrap_or_else(|| self.revisions.name_for(&self.revisions.own_hash));
        let key = self.owner.meta.key.sibling(name);
        let label = self.revisions.hash_label();
        Invalid::check_hash(
            self.owner.selector,
            self.revisions.template,
            label,
            &self.revisions.own_hash,
        )?;
        if let Some(holder) = self.cluster.objects(CONTROLLER_REVISIONS).get(&key) {
            let count = || {
                Decision::write([count_collision(
                    &self.owner,
                    self.revisions.collisions,
                    (KIND, key),
                )])
            };
            return Ok(
                collision_pause(&holder.meta, self.revisions.collisions, now).unwrap_or_else(count)
            );
        }
        let manifest = serde_json::to_string(&NewRevision {
            api_version: KIND.api_version(),
            kind: KIND.name(),
            metadata: json!({
                "namespace": key.namespace,
                "name": key.name,
                "labels": self.revisions.template.labels().with(label, &self.revisions.own_hash),
                "annotations": annotations,
                "ownerReferences": [self.owner.reference()],
            }),
            data: data::encode(self.revisions.template)?,
            revision: self.next_number(),
        })?;
        let failure = Event::warning("FailedCreate", "Error creating ControllerRevision: ");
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
        let Some(current) = self.revisions.currents().next() else { return Decision::default() };
        let is_ours = |it: &ControllerRevision| self.owner.keeps(&it.meta) && !it.meta.deleting;
        let mut writes = Vec::new();
        if is_ours(current) && current.revision < self.next_number() {
            writes.push(Write::patch(KIND, &current.meta, json!({"revision": self.next_number()})));
        }

        let others = self
            .revisions
            .all
            .iter()
            .copied()
            .filter(|it| is_ours(it) && it.meta.uid != current.meta.uid);
        // A revision in an older server's form means the same, but has its own place in history.
        let (copies, past): (Vec<_>, Vec<_>) =
            others.partition(|it| it.template == current.template);
        let mut doomed = Vec::new();
        // While it is an orphan, another workload may adopt it first.
        for copy in copies.into_iter().filter(|_| is_ours(current)) {
            let [from, to] = [copy, current].map(|it| self.revisions.pod_hash(it));
            if from != to && in_use(from) {
                writes.extend(self.relabel_pods(from, to));
            } else {
                doomed.push(copy);
            }
        }
        let unused = past.iter().filter(|it| !in_use(self.revisions.pod_hash(it)));
        // Only for a DaemonSet do revisions that still have pods count towards the limit.
        let counts_used = self.revisions.kind == Kind::DAEMON_SET;
        let counted = if counts_used { past.len() } else { unused.clone().count() };
        let surplus = limit.map_or(0, |limit| counted.saturating_sub(limit as usize));
        doomed.extend(unused.take(surplus));
        let is_needed = |revision: &&ControllerRevision| {
            let hash = self.revisions.pod_hash(revision);
            hash != self.revisions.pod_hash(current) && self.is_on_any_pod(hash)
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

    /// Pods that are yet to be adopted count too, and a late watch may not even show them as orphans.
    fn is_on_any_pod(&self, hash: &str) -> bool {
        let labels = self.owner.selector.match_labels.with(HASH_LABEL, hash);
        let pods = self.cluster.objects(PODS).labelled(&self.owner.meta.key.namespace, &labels);
        pods.iter().any(|pod| self.owner.selector.matches(&pod.meta.labels))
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

    fn next_number(&self) -> i64 {
        let past =
            self.revisions.all.iter().filter(|revision| !self.revisions.is_current(revision));
        past.map(|revision| revision.revision).max().unwrap_or(0).saturating_add(1)
    }
}
