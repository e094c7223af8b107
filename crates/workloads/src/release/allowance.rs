//! How far a workload's controller may take the present template.

use rollcall_engine::Cluster;
use rollcall_objects::Text;

use super::policy::{Amount, is_guarded};
use super::record::Phase;
use super::revisions::Release;
use super::subject::Subject;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Allowance {
    /// It follows its strategy.
    #[default]
    Any,
    /// As [`Self::Any`], and it keeps the revision of this hash, which an abort would need.
    Finishing(Text),
    /// It records the template as a revision, and moves no pod until the release has a record.
    Undecided,
    Only(Limit),
}

/// So many pods are new, and all others are of the stable revision.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limit {
    pub(crate) pods: Amount,
    /// Its hash.
    pub(crate) stable: Text,
    pub(crate) has_failed: bool,
}

impl Allowance {
    /// `has_guard` says whether the controller `rollout` runs in this process.
    pub(crate) fn of(subject: Subject<'_>, has_guard: bool, cluster: &Cluster) -> Self {
        match has_guard && is_guarded(subject.annotations()) {
            true => Release::read(subject, cluster).allowance(),
            false => Self::Any,
        }
    }

    pub(crate) fn limit(&self) -> Option<&Limit> {
        if let Self::Only(limit) = self { Some(limit) } else { None }
    }

    /// Whether the revision of this hash must outlast the history's limit.
    pub(crate) fn keeps(&self, hash: &str) -> bool {
        match self {
            Self::Any => false,
            Self::Undecided => true,
            Self::Finishing(stable) | Self::Only(Limit { stable, .. }) => *stable == hash,
        }
    }
}

impl Limit {
    pub(crate) fn new_pods(&self, wanted: u32) -> u32 {
        self.pods.of(wanted)
    }
}

impl Release<'_> {
    pub(crate) fn allowance(&self) -> Allowance {
        let Some(record) = &self.record else {
            return if self.others().next().is_none() {
                Allowance::Any
            } else {
                Allowance::Undecided
            };
        };
        let stable = self.stable().map(|stable| Text::from(stable.hash));
        let (pods, stable) = match (record.phase, stable) {
            (Phase::Unguarded | Phase::Complete, _) => return Allowance::Any,
            (_, None) => return Allowance::Undecided,
            (Phase::Finishing, Some(stable)) => return Allowance::Finishing(stable),
            (Phase::Aborted, Some(stable)) => (Amount::Count(0), stable),
            (Phase::Step | Phase::Stopped, Some(stable)) => (record.pods, stable),
        };
        Allowance::Only(Limit { pods, stable, has_failed: record.has_failed() })
    }
}
