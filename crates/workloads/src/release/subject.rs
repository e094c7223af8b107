//! The three kinds, as far as a release cares how they differ.

use std::collections::BTreeSet;
use std::time::Duration;

use rollcall_engine::{Cluster, Write};
use rollcall_objects::apps::{
    CONTROLLER_REVISIONS, ControllerRevision, DaemonSet, Deployment, REPLICA_SETS, ReplicaSet,
    StatefulSet, Strategy,
};
use rollcall_objects::patch::merge_patch;
use rollcall_objects::pod::{PodTemplate, TEMPLATE_HASH_LABEL};
use rollcall_objects::{Annotations, Kind, ObjectMeta};
use serde_json::{Value, json};

use crate::revisions::{ControllerRevisions, current_replica_set, revision, with_hash};

/// A workload that may have steps.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is its kind")]
pub enum Subject<'a> {
    Deployment(&'a Deployment),
    DaemonSet(&'a DaemonSet),
    StatefulSet(&'a StatefulSet),
}

/// A ReplicaSet or a ControllerRevision.
#[derive(Clone, Copy)]
pub(crate) struct Revision<'a> {
    pub(crate) meta: &'a ObjectMeta,
    pub(crate) number: i64,
    /// What its pods are labelled with.
    pub(crate) hash: &'a str,
    pub(crate) template: Option<&'a PodTemplate>,
    /// Whether it has the workload's present template.
    pub(crate) is_current: bool,
}

macro_rules! of_any {
    ($subject:expr, $workload:ident => $value:expr) => {
        match $subject {
            Subject::Deployment($workload) => $value,
            Subject::DaemonSet($workload) => $value,
            Subject::StatefulSet($workload) => $value,
        }
    };
}

impl<'a> Subject<'a> {
    /// The kinds that it may have.
    pub const KINDS: [Kind; 3] = [Kind::DEPLOYMENT, Kind::DAEMON_SET, Kind::STATEFUL_SET];

    /// Its kind.
    pub fn kind(self) -> Kind {
        match self {
            Self::Deployment(_) => Kind::DEPLOYMENT,
            Self::DaemonSet(_) => Kind::DAEMON_SET,
            Self::StatefulSet(_) => Kind::STATEFUL_SET,
        }
    }

    /// The kind of its revisions.
    pub fn revision_kind(self) -> Kind {
        match self {
            Self::Deployment(_) => Kind::REPLICA_SET,
            _ => Kind::CONTROLLER_REVISION,
        }
    }

    /// Its metadata.
    pub fn meta(self) -> &'a ObjectMeta {
        of_any!(self, workload => &workload.meta)
    }

    /// Its annotations.
    pub fn annotations(self) -> &'a Annotations {
        of_any!(self, workload => &workload.annotations)
    }

    pub(crate) fn min_ready_seconds(self) -> u32 {
        of_any!(self, workload => workload.spec.min_ready_seconds)
    }

    /// Whether its controller has reported on its present spec.
    pub(crate) fn is_observed(self) -> bool {
        of_any!(self, workload => workload.status.observed_generation >= workload.meta.generation)
    }

    pub(crate) fn wanted(self) -> u32 {
        match self {
            Self::Deployment(deployment) => deployment.spec.replicas,
            Self::DaemonSet(set) => set.status.desired_number_scheduled,
            Self::StatefulSet(set) => set.spec.replicas,
        }
    }

    pub(crate) fn progress_deadline(self) -> Option<Duration> {
        let Self::Deployment(deployment) = self else { return None };
        let seconds = deployment.spec.progress_deadline_seconds.unwrap_or(u32::MAX);
        Some(Duration::from_secs(seconds.into()))
    }

    pub(crate) fn recreates(self) -> bool {
        matches!(self, Self::Deployment(deployment) if deployment.spec.strategy == Strategy::Recreate)
    }

    /// The strategy that its user gave it, unless that is RollingUpdate.
    pub(crate) fn other_strategy(self) -> Option<&'a str> {
        let strategy = match self {
            Self::Deployment(deployment) => &deployment.spec.strategy,
            Self::DaemonSet(_) if self.is_held() => return None,
            Self::DaemonSet(set) => &set.spec.update_strategy,
            Self::StatefulSet(set) => {
                return Some(&**set.spec.strategy()).filter(|name| *name != "RollingUpdate");
            }
        };
        match strategy {
            Strategy::RollingUpdate(_) => None,
            Strategy::Recreate => Some("Recreate"),
            Strategy::OnDelete(_) => Some("OnDelete"),
            Strategy::Unknown(name) => Some(name),
        }
    }

    /// Its revisions in the cache.
    pub(crate) fn revisions(self, cluster: &'a Cluster) -> Vec<Revision<'a>> {
        match self {
            Self::Deployment(deployment) => {
                let sets = cluster.objects(REPLICA_SETS).controlled_by(&deployment.meta);
                self.revisions_among(sets.map(|set| &**set).collect(), Vec::new())
            }
            _ => {
                let (all, owner) = (cluster.objects(CONTROLLER_REVISIONS), self.meta());
                let selector = of_any!(self, workload => &workload.spec.selector);
                // Its controller is about to adopt these.
                let orphans = all.orphans(&owner.key.namespace);
                let orphans = orphans.filter(|orphan| {
                    !orphan.meta.deleting && selector.matches(&orphan.meta.labels)
                });
                let all = all.controlled_by(owner).chain(orphans);
                self.revisions_among(Vec::new(), all.map(|revision| &**revision).collect())
            }
        }
    }

    /// Both lists have only what it controls.
    pub(crate) fn revisions_among(
        self,
        sets: Vec<&'a ReplicaSet>,
        revisions: Vec<&'a ControllerRevision>,
    ) -> Vec<Revision<'a>> {
        let history = match self {
            Self::Deployment(deployment) => return of_deployment(deployment, &sets),
            Self::DaemonSet(set) => ControllerRevisions::of_daemon_set(set, revisions),
            Self::StatefulSet(set) => ControllerRevisions::of_stateful_set(set, revisions),
        };
        let current = history.currents().next().map(|current| &current.meta.uid);
        let read = |revision: &&'a ControllerRevision| Revision {
            meta: &revision.meta,
            number: revision.revision,
            hash: history.pod_hash(revision),
            template: revision.template.as_ref(),
            is_current: current == Some(&revision.meta.uid),
        };
        history.all.iter().map(read).collect()
    }

    /// A merge patch that gives it the template of a revision.
    pub(crate) fn restoration(self, revision: &Revision<'_>) -> Option<Value> {
        let template = match self {
            Self::Deployment(_) => with_hash(revision.template?, None),
            _ => revision.template?.fields().into(),
        };
        let present = of_any!(self, workload => workload.spec.template.fields());
        let state = |template: Value| json!({"spec": {"template": template}});
        Some(merge_patch(&state(present.into()), state(template)))
    }

    pub(crate) fn patch(self, patch: Value) -> Write {
        Write::patch(self.kind(), self.meta(), patch)
    }
}

fn of_deployment<'a>(deployment: &Deployment, sets: &[&'a ReplicaSet]) -> Vec<Revision<'a>> {
    let current = current_replica_set(deployment, sets.iter().copied(), &BTreeSet::new());
    let read = |set: &&'a ReplicaSet| Revision {
        meta: &set.meta,
        number: revision(set),
        hash: hash_of(set),
        template: Some(&set.spec.template),
        is_current: current.is_some_and(|current| current.meta.uid == set.meta.uid),
    };
    sets.iter().map(read).collect()
}

/// An adopted set may have no hash, and then goes by its UID.
pub(crate) fn hash_of(set: &ReplicaSet) -> &str {
    set.meta.labels.get(TEMPLATE_HASH_LABEL).unwrap_or(&set.meta.uid)
}
