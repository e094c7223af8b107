//! The harm that a manager can do, judged from what the API server itself stored.
//!
//! What is lost or doubled shows in the history of writes, and what is stranded in the last state.
//! A manager may act on an old view for as long as its watch is late, so a deletion has a cause if
//! any spec that the manager may still have believed in calls for it.

mod doubled;
mod lost;
mod stranded;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use super::script::Script;
use crate::compare::mirror::Change;
pub(super) use stranded::stranded;
use timeline::Timeline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harm {
    ClaimDeleted,
    OrphanDeleted,
    PodDeleted,
    BudgetBroken,
    RevisionDeleted,
    RunDeleted,
    SuccessUncounted,
    FalseFailure,
    WorkRepeated,
    SuccessOvercounted,
    SurplusPod,
    SurplusSet,
    NotConverged,
    FinalizerLeft,
    StaleStatus,
}

/// Each kind of harm that was done, with the first evidence of it.
pub(crate) type Harms = BTreeMap<Harm, String>;

/// What was lost or doubled. `disrupted` has the UIDs of the pods that the story deleted or failed.
pub(super) fn in_history(
    script: &Script,
    history: &[Change],
    disrupted: &HashSet<String>,
) -> Harms {
    let mut harms = Harms::new();
    let mut timeline = Timeline::new(script, disrupted);
    for change in history {
        let found = [lost::by(change, &timeline), doubled::by(change, &timeline)];
        for (harm, evidence) in found.into_iter().flatten() {
            harms.entry(harm).or_insert(format!("{evidence}, at version {}", change.version));
        }
        timeline.apply(change);
    }
    harms
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClaimDeleted => "lost a claim against its policy",
            Self::OrphanDeleted => "lost an orphan by giving it back to its deleted owner",
            Self::PodDeleted => "lost a pod without cause",
            Self::BudgetBroken => "lost more ready pods than maxUnavailable",
            Self::RevisionDeleted => "lost a revision in use",
            Self::RunDeleted => "lost a CronJob's running Job",
            Self::SuccessUncounted => "lost a Job's success",
            Self::FalseFailure => "lost a Job's retry to a pod that it deleted itself",
            Self::WorkRepeated => "doubled work that had succeeded",
            Self::SuccessOvercounted => "doubled a success in a Job's status",
            Self::SurplusPod => "doubled a pod",
            Self::SurplusSet => "doubled a ReplicaSet",
            Self::NotConverged => "stranded a workload",
            Self::FinalizerLeft => "stranded a finalizer",
            Self::StaleStatus => "stranded a status",
        })
    }
}
