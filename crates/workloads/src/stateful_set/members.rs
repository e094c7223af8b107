//! A set's pods by ordinal, the revisions that they should have, and the status that they add up to.

use std::ops::Range;

use rollcall_engine::Context;
use rollcall_objects::Text;
use rollcall_objects::apps::{CONTROLLER_REVISIONS, StatefulSet, StatefulSetStatus};
use rollcall_objects::pod::{PODS, Pod, PodTemplate};

use super::roster::{Ordinals, Roster, count, highest, span};
use crate::common::Owner;
use crate::common::history::History;
use crate::invalid::Invalid;
use crate::release::Limit;

pub(super) struct Members<'a> {
    pub(super) set: &'a StatefulSet,
    pub(super) owner: Owner<'a>,
    pub(super) context: &'a Context<'a>,
    pub(super) roster: &'a Roster,
    /// Those that are available, and staying.
    pub(super) healthy: Ordinals,
    /// Those of any revision of the present template.
    pub(super) updated: Ordinals,
    /// The present template.
    update: Revision<'a>,
    /// The revision that last rolled out in full, which may be lost.
    current: Text,
    history: &'a History<'a>,
    /// During a step, the ordinals that get the present template, and what the others get.
    canary: Option<(Ordinals, Revision<'a>)>,
}

#[derive(Clone)]
pub(super) struct Revision<'a> {
    pub(super) name: Text,
    pub(super) template: &'a PodTemplate,
}

impl<'a> Members<'a> {
    /// None until the present template has been recorded.
    pub(super) fn read(
        set: &'a StatefulSet,
        owner: Owner<'a>,
        roster: &'a Roster,
        history: &'a History<'a>,
        context: &'a Context<'a>,
    ) -> Result<Option<Self>, Invalid> {
        let revisions = &history.revisions;
        let Some(name) = revisions.current().hashes.first().cloned() else { return Ok(None) };
        let mut members = Self {
            set,
            owner,
            context,
            roster,
            healthy: &roster.available - &roster.deleting,
            updated: Ordinals::new(),
            current: name.clone(),
            update: Revision { name, template: &set.spec.template },
            history,
            canary: None,
        };
        let all = context.cluster.objects(CONTROLLER_REVISIONS);
        let find = |name: &Text| all.get(&set.meta.key.sibling(name)).map(|it| &**it);
        let samples = members.pods(roster.samples()).map(|(_, pod)| &pod.meta);
        let updates = revisions.current_with_lost(samples, find)?.hashes;
        updates.iter().for_each(|name| members.updated |= roster.of_revision(name));
        let stored = &set.status.current_revision;
        if (members.has_revision(stored) || members.has_pod_of(stored)) && !updates.contains(stored)
        {
            members.current = stored.clone();
        }
        Ok(Some(members))
    }

    /// A pod that is new stays so. The rest are taken from the highest ordinal down. None if the
    /// stable revision has no template.
    pub(super) fn within(mut self, limit: &Limit) -> Option<Self> {
        let template = self.history.revisions.template_of(&limit.stable)?;
        let (reached, most) =
            (span(self.beyond_partition()), limit.new_pods(self.set.spec.replicas));
        let new = (&self.updated - &self.roster.deleting) & &reached;
        let ordinals =
            highest(&new, most) | highest(&(reached - &new), most.saturating_sub(count(&new)));
        self.canary = Some((ordinals, Revision { name: limit.stable.clone(), template }));
        Some(self)
    }

    pub(super) fn pod(&self, ordinal: u32) -> Option<&'a Pod> {
        let key = self
            .roster
            .present
            .contains(ordinal)
            .then(|| self.set.meta.key.sibling(self.pod_name(ordinal)))?;
        self.context.cluster.objects(PODS).get(&key).map(|pod| &**pod)
    }

    /// The pods of those of these ordinals that have one.
    pub(super) fn pods(
        &self,
        ordinals: impl IntoIterator<Item = u32>,
    ) -> impl Iterator<Item = (u32, &'a Pod)> {
        ordinals.into_iter().filter_map(|ordinal| Some((ordinal, self.pod(ordinal)?)))
    }

    /// The pods that an update is to reach, and that lack the revision that they should have for now.
    pub(super) fn not_as_allowed(&self) -> Ordinals {
        let reached = &self.roster.present & span(self.beyond_partition());
        match &self.canary {
            Some((chosen, stable)) => {
                reached
                    - (&self.updated & chosen)
                    - (self.roster.of_revision(&stable.name) - chosen)
            }
            None => reached - &self.updated,
        }
    }

    /// The pods that are neither finished nor being deleted.
    pub(super) fn active(&self) -> Ordinals {
        &self.roster.present - &self.roster.deleting - &self.roster.finished
    }

    /// The pods that the set no longer wants.
    pub(super) fn surplus(&self) -> Ordinals {
        &self.roster.present - span(self.set.spec.ordinals())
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
            Some((ordinals, _)) if ordinals.contains(ordinal) => return self.update.clone(),
            Some((_, stable)) if self.beyond_partition().contains(&ordinal) => {
                return stable.clone();
            }
            _ => {}
        }
        let unreached = match spec.partition() {
            // Only an ordered set has its old pods at the lowest ordinals.
            None if *spec.strategy() == "RollingUpdate" && spec.is_ordered() => {
                self.staying(&self.roster.of_revision(&self.current))
            }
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

    /// Whether a pod is of a rollout that was given up: neither the present one nor the last whole one,
    /// unless that is down altogether, as when a set is created with an image that never turns ready.
    pub(super) fn is_abandoned(&self, ordinal: u32) -> bool {
        let (mut peers, ready) = (self.roster.of_revision(&self.current), &self.roster.ready);
        let is_current = peers.remove(ordinal);
        // Without a partition, it would come back as it was while others of its revision remain.
        let may_peers_stay =
            peers.is_empty() || peers.is_disjoint(ready) && self.set.spec.partition().is_some();
        let are_new_ones_ready = (&self.updated - peers).is_subset(ready);
        !self.updated.contains(ordinal) && (!is_current || may_peers_stay && are_new_ones_ready)
    }

    pub(super) fn has_revision(&self, name: &str) -> bool {
        self.history.revisions.template_of(name).is_some()
    }

    pub(super) fn has_pod_of(&self, revision: &str) -> bool {
        !self.roster.of_revision(revision).is_empty()
    }

    pub(super) fn status(&self) -> StatefulSetStatus {
        let (spec, roster) = (&self.set.spec, self.roster);
        let (replicas, ready) = (count(&roster.present), count(&(&roster.ready & &roster.running)));
        let updated = self.staying(&self.updated);
        // Under OnDelete the user replaces the pods, so readiness ends no rollout.
        let has_rolled = [updated, replicas] == [spec.replicas; 2]
            && (ready == spec.replicas || *spec.strategy() == "OnDelete");
        let current = if has_rolled { &self.update.name } else { &self.current };
        let older = || self.staying(&roster.of_revision(current));
        StatefulSetStatus {
            observed_generation: self.set.meta.generation,
            replicas,
            ready_replicas: ready,
            available_replicas: count(&roster.available),
            current_replicas: if *current == self.update.name { updated } else { older() },
            updated_replicas: updated,
            current_revision: current.clone(),
            update_revision: self.update.name.clone(),
            collision_count: self.set.status.collision_count.or(Some(0)),
        }
    }

    /// How many of these pods are not being deleted.
    fn staying(&self, ordinals: &Ordinals) -> u32 {
        count(&(ordinals - &self.roster.deleting))
    }
}
