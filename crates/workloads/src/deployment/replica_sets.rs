//! A Deployment's ReplicaSets: which is current, and what can be relied on in each.

use std::collections::BTreeSet;

use rollcall_engine::Cluster;
use rollcall_objects::Text;
use rollcall_objects::apps::{Deployment, REPLICA_SETS, ReplicaSet};

use crate::common::Owner;
use crate::revisions::{current_replica_set, revision};

pub(super) struct ReplicaSets<'a> {
    /// The set of the Deployment's present template.
    pub(super) current: Option<&'a ReplicaSet>,
    /// The others, oldest first.
    pub(super) old: Vec<&'a ReplicaSet>,
    /// The hash that a new set of the present template gets.
    pub(super) hash: String,
}

impl<'a> ReplicaSets<'a> {
    /// `edited` has the UIDs of the sets whose template was seen to be edited.
    pub(super) fn read(
        deployment: &Deployment,
        owner: Owner<'a>,
        edited: &BTreeSet<Text>,
        cluster: &'a Cluster,
    ) -> Self {
        let template = &deployment.spec.template;
        let hash = template.hash(deployment.status.collision_count.unwrap_or(0));
        let owned = cluster.objects(REPLICA_SETS).controlled_by(owner.meta);
        let mut old: Vec<_> =
            owned.filter(|set| owner.keeps(&set.meta)).map(|set| &**set).collect();

        let current = current_replica_set(deployment, old.iter().copied(), edited);
        old.retain(|set| current.is_none_or(|current| current.meta.uid != set.meta.uid));
        old.sort_by_key(|set| age_rank(set));
        Self { current, old, hash }
    }

    /// Every set, the current one first.
    pub(super) fn all(&self) -> impl Iterator<Item = &'a ReplicaSet> {
        self.current.into_iter().chain(self.old.iter().copied())
    }

    /// The sets that ask for pods.
    pub(super) fn active(&self) -> impl Iterator<Item = &'a ReplicaSet> {
        self.all().filter(|set| set.spec.replicas > 0)
    }

    pub(super) fn sum(&self, count: impl Fn(&ReplicaSet) -> u32) -> u32 {
        self.all().map(count).fold(0, u32::saturating_add)
    }

    /// Whether a set that was resized still reports pods that may since have gone.
    pub(super) fn has_stale_counts(&self) -> bool {
        self.active().any(|set| !is_observed(set) && set.status.ready_replicas > 0)
    }

    /// The revision that the current set should have.
    pub(super) fn next_revision(&self) -> i64 {
        self.old.iter().map(|set| revision(set)).max().unwrap_or(0).max(0).saturating_add(1)
    }

    /// The old sets that have no pods, and are beyond the history limit or copies of the current one.
    ///
    /// Two managers that ran at once make such a copy, and `kubectl rollout undo` would stop at it.
    pub(super) fn expired(&self, limit: Option<u32>) -> Vec<&'a ReplicaSet> {
        let is_copy = |set: &&ReplicaSet| {
            self.current.is_some_and(|it| it.spec.template.equal_ignore_hash(&set.spec.template))
        };
        let (copies, mut sets): (Vec<_>, Vec<_>) =
            self.old.iter().copied().filter(|set| !set.meta.deleting).partition(is_copy);
        sets.sort_by_key(|set| revision(set));
        sets.truncate(limit.map_or(0, |limit| sets.len().saturating_sub(limit as usize)));
        sets.extend(copies);
        sets.retain(|set| is_empty(set));
        sets
    }
}

/// Older sets rank lower. Creation times are in whole seconds, so revisions break ties.
pub(super) fn age_rank(set: &ReplicaSet) -> impl Ord + use<> {
    (set.meta.created, revision(set))
}

/// Whether a set asks for no pod, and has confirmed that it has none.
pub(super) fn is_empty(set: &ReplicaSet) -> bool {
    set.spec.replicas == 0 && set.status.replicas == 0 && is_observed(set)
}

/// The ready pods that a set will still have once it has shrunk to its size.
pub(super) fn ready(set: &ReplicaSet) -> u32 {
    set.status.ready_replicas.min(set.spec.replicas)
}

/// The available pods that it will have at the least: any of its ready pods may be the ones to go.
pub(super) fn available(set: &ReplicaSet) -> u32 {
    let leaving = set.status.ready_replicas - ready(set);
    set.status.available_replicas.saturating_sub(leaving).min(ready(set))
}

fn is_observed(set: &ReplicaSet) -> bool {
    set.status.observed_generation >= set.meta.generation
}
