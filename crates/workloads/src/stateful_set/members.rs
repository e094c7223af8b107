//! A set's pods by ordinal, the revisions that they should have, and the status that they add up to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rollcall_engine::Context;
use rollcall_objects::apps::{CONTROLLER_REVISIONS, StatefulSet, StatefulSetStatus};
use rollcall_objects::pod::{PODS, Pod, PodPhase, PodTemplate};
use rollcall_objects::{ObjectMeta, Text, Time};

use super::steps::LARGEST_CREATION_BATCH;
use crate::common::Owner;
use crate::common::history::History;
use crate::invalid::Invalid;
use crate::release::Limit;
use crate::revisions::{CurrentRevision, HASH_LABEL};

pub(super) struct Members<'a> {
    pub(super) set: &'a StatefulSet,
    pub(super) owner: Owner<'a>,
    pub(super) context: &'a Context<'a>,
    pub(super) pods: BTreeMap<u32, &'a Pod>,
    /// The present template.
    update: Revision<'a>,
    /// The revision that last rolled out in full, which may be lost.
    current: Text,
    /// The names of all revisions of the present template.
    updates: CurrentRevision,
    history: &'a History<'a>,
    /// During a step, the ordinals that get the present template, and what the others get.
    canary: Option<(BTreeSet<u32>, Revision<'a>)>,
}

#[derive(Clone)]
pub(super) struct Revision<'a> {
    pub(super) name: Text,
    pub(super) template: &'a PodTemplate,
}

/// `web-12` is 12 of `web`. `web-012` is nobody's.
pub(super) fn split_name(name: &str) -> Option<(&str, u32)> {
    let (stem, digits) = name.rsplit_once('-')?;
    let is_plain = digits == "0" || digits.starts_with(|it| matches!(it, '1'..='9'));
    Some((stem, digits.parse().ok().filter(|_| is_plain)?))
}

pub(crate) fn ordinal_of(set: &StatefulSet, pod: &ObjectMeta) -> Option<u32> {
    split_name(&pod.key.name)
        .filter(|(stem, _)| set.meta.key.name == *stem)
        .map(|(_, ordinal)| ordinal)
}

impl<'a> Members<'a> {
    /// None until the present template has been recorded.
    pub(super) fn read(
        set: &'a StatefulSet,
        owner: Owner<'a>,
        history: &'a History<'a>,
        context: &'a Context<'a>,
    ) -> Result<Option<Self>, Invalid> {
        let revisions = &history.revisions;
        let Some(name) = revisions.current().hashes.first().cloned() else { return Ok(None) };
        let update = Revision { name, template: &set.spec.template };
        let pods = context
            .cluster
            .objects(PODS)
            .controlled_by(&set.meta)
            .filter(|pod| owner.keeps(&pod.meta));
        let pods: BTreeMap<_, _> =
            pods.filter_map(|pod| Some((ordinal_of(set, &pod.meta)?, &**pod))).collect();
        let all = context.cluster.objects(CONTROLLER_REVISIONS);
        let find = |name: &Text| all.get(&set.meta.key.sibling(name)).map(|it| &**it);
        let updates = revisions.current_with_lost(pods.values().map(|pod| &pod.meta), find)?;
        let stored = &set.status.current_revision;
        let stands =
            revisions.template_of(stored).is_some() || pods.values().any(|pod| is_of(pod, stored));
        let current =
            if stands && !updates.hashes.contains(stored) { stored } else { &update.name }.clone();
        Ok(Some(Self {
            set,
            owner,
            context,
            pods,
            update,
            current,
            updates,
            history,
            canary: None,
        }))
    }

    /// A pod that is new stays so. The rest are taken from the highest ordinal down. None if the
    /// stable revision has no template.
    pub(super) fn within(mut self, limit: &Limit) -> Option<Self> {
        let template = self.history.revisions.template_of(&limit.stable)?;
        let (reached, most) = (self.beyond_partition(), limit.new_pods(self.set.spec.replicas));
        let is_new = |ordinal: &u32| {
            self.pods.get(ordinal).is_some_and(|pod| !pod.meta.deleting && self.is_updated(pod))
        };
        let new =
            self.pods.range(reached.clone()).rev().map(|(ordinal, _)| *ordinal).filter(is_new);
        let ordinals = new.chain(reached.rev().filter(|ordinal| !is_new(ordinal)));
        // No batch of pods is larger, and a set may ask for billions.
        let ordinals =
            ordinals.take((most as usize).min(self.pods.len() + LARGEST_CREATION_BATCH)).collect();
        self.canary = Some((ordinals, Revision { name: limit.stable.clone(), template }));
        Some(self)
    }

    /// Whether a pod that an update is to reach has the revision that it should have for now.
    pub(super) fn is_as_allowed(&self, ordinal: u32, pod: &Pod) -> bool {
        match &self.canary {
            Some((ordinals, stable)) if !ordinals.contains(&ordinal) => is_of(pod, &stable.name),
            _ => self.is_updated(pod),
        }
    }

    pub(super) fn is_at_step(&self) -> bool {
        self.canary.is_some()
    }

    pub(super) fn pod_name(&self, ordinal: u32) -> String {
        format!("{}-{ordinal}", self.set.meta.key.name)
    }

    /// What a new pod is made from. One that a rolling update has not reached comes back as it was.
    pub(super) fn revision_for(&self, ordinal: u32) -> Revision<'a> {
        let spec = &self.set.spec;
        match &self.canary {
            Some((ordinals, _)) if ordinals.contains(&ordinal) => return self.update.clone(),
            Some((_, stable)) if self.beyond_partition().contains(&ordinal) => {
                return stable.clone();
            }
            _ => {}
        }
        let unreached = match spec.partition() {
            // Only an ordered set has its old pods at the lowest ordinals.
            None if *spec.strategy() == "RollingUpdate" && spec.is_ordered() => self
                .pods
                .values()
                .map(|it| u32::from(!it.meta.deleting && is_of(it, &self.current)))
                .sum(),
            partition => partition.unwrap_or(0),
        };
        let is_unreached = ordinal < spec.ordinals().start.saturating_add(unreached);
        match self.history.revisions.template_of(&self.current) {
            Some(template) if is_unreached && self.current != self.update.name => {
                Revision { name: self.current.clone(), template }
            }
            _ => self.update.clone(),
        }
    }

    /// The ordinals that an update is to reach.
    pub(super) fn beyond_partition(&self) -> Range<u32> {
        let (wanted, partition) = (self.set.spec.ordinals(), self.set.spec.partition());
        wanted.start.saturating_add(partition.unwrap_or(0)).min(wanted.end)..wanted.end
    }

    /// Whether it is of a rollout that was given up: neither the present one nor the last whole one,
    /// unless that is down altogether, as when a set is created with an image that never turns ready.
    pub(super) fn is_abandoned(&self, pod: &Pod) -> bool {
        let others = || self.pods.values().filter(|other| other.meta.uid != pod.meta.uid);
        // Without a partition, it would come back as it was while others of its revision remain.
        let may_stay = |other: &&Pod| match is_of(other, &self.current) {
            true => !other.is_ready && self.set.spec.partition().is_some(),
            false => other.is_ready || !self.is_updated(other),
        };
        !self.is_updated(pod) && (!is_of(pod, &self.current) || others().all(may_stay))
    }

    pub(super) fn is_updated(&self, pod: &Pod) -> bool {
        self.updates.has(&pod.meta)
    }

    pub(super) fn has_revision(&self, name: &str) -> bool {
        self.history.revisions.template_of(name).is_some()
    }

    pub(super) fn has_pod_of(&self, revision: &str) -> bool {
        self.pods.values().any(|pod| is_of(pod, revision))
    }

    /// Whether it is available, and staying.
    pub(super) fn is_healthy(&self, pod: &Pod) -> bool {
        self.is_available(pod) && !pod.meta.deleting
    }

    /// When the next pod becomes available.
    pub(super) fn next_available(&self) -> Option<Time> {
        let times = self
            .pods
            .values()
            .filter_map(|pod| pod.available_from(self.set.spec.min_ready_seconds));
        times.filter(|time| *time > self.context.now).min()
    }

    pub(super) fn status(&self) -> StatefulSetStatus {
        let count =
            |test: &dyn Fn(&Pod) -> bool| self.pods.values().map(|pod| u32::from(test(pod))).sum();
        let (spec, ready) =
            (&self.set.spec, count(&|pod| pod.is_ready && pod.phase == PodPhase::Running));
        let updated = count(&|pod| !pod.meta.deleting && self.is_updated(pod));
        // Under OnDelete the user replaces the pods, so readiness ends no rollout.
        let has_rolled = [updated, count(&|_| true)] == [spec.replicas; 2]
            && (ready == spec.replicas || *spec.strategy() == "OnDelete");
        let current = if has_rolled { &self.update.name } else { &self.current };
        let older = || count(&|pod| !pod.meta.deleting && is_of(pod, current));
        StatefulSetStatus {
            observed_generation: self.set.meta.generation,
            replicas: count(&|_| true),
            ready_replicas: ready,
            available_replicas: count(&|pod| self.is_available(pod)),
            current_replicas: if *current == self.update.name { updated } else { older() },
            updated_replicas: updated,
            current_revision: current.clone(),
            update_revision: self.update.name.clone(),
            collision_count: self.set.status.collision_count.or(Some(0)),
        }
    }

    fn is_available(&self, pod: &Pod) -> bool {
        pod.phase == PodPhase::Running
            && pod.is_available(self.set.spec.min_ready_seconds, self.context.now)
    }
}

fn is_of(pod: &Pod, revision: &str) -> bool {
    pod.meta.labels.get(HASH_LABEL).is_some_and(|name| *name == revision)
}
