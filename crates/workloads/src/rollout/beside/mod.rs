//! Imposes an allowance on kube-controller-manager, which knows nothing of steps.
//!
//! A Deployment is paused and has its sets sized, a StatefulSet gets a partition, and a DaemonSet
//! turns `OnDelete`. `release::hold` has those edits of the spec.

mod daemon_set;
mod stateful_set;

use rollcall_engine::{Context, Controller, Setup, Verb, Write};
use rollcall_objects::Kind;
use rollcall_objects::apps::REPLICA_SETS;

use crate::deployment;
use crate::release::{Allowance, Census, Release, Subject};

pub(super) fn set_up<C: Controller>(setup: &mut Setup<'_, C>, kind: Kind) {
    if kind == Kind::DEPLOYMENT {
        setup.write(kind, &[Verb::PatchStatus]);
        setup.write(Kind::REPLICA_SET, &[Verb::Create]);
        setup.set_owners(kind, Kind::REPLICA_SET);
    } else {
        setup.write(Kind::POD, &[Verb::Delete]);
    }
}

pub(super) fn impose(
    release: &Release<'_>,
    allowance: &Allowance,
    census: &Census<'_>,
    context: &Context<'_>,
) -> Vec<Write> {
    let subject = release.subject;
    let limit = allowance.limit();
    let new_pods = limit.map(|limit| subject.goal(limit.pods, true));
    // A pause by its user holds stock as well as ours does, and must not keep an abort from acting.
    let is_held = subject.is_held()
        || subject.is_paused_by_user() && limit.is_some_and(|limit| limit.has_failed);
    if let Subject::Deployment(deployment) = subject
        && is_held
        && let Some(write) = deployment::report_failure(deployment, limit, context)
    {
        return vec![write];
    }
    let edit = match allowance {
        // Stock would count pods that have gone, and take too many others.
        Allowance::Finishing(_) if has_late_status(subject, context) => None,
        Allowance::Any | Allowance::Finishing(_) => subject.letting_go(),
        Allowance::Undecided | Allowance::Only(_) => {
            subject.holding(match (subject, new_pods.unwrap_or(0)) {
                (Subject::StatefulSet(set), pods) => {
                    stateful_set::highest(set, release, pods, census)
                }
                (_, pods) => pods,
            })
        }
    };
    if let Some(patch) = edit {
        return vec![subject.patch(patch)];
    }
    // Until stock has seen the hold, it would undo whatever is done.
    if !subject.is_observed() {
        return Vec::new();
    }
    let goal = limit.zip(new_pods).map(|(limit, new_pods)| (&*limit.stable, new_pods));
    match subject {
        Subject::Deployment(deployment) if is_held => {
            deployment::size_while_paused(deployment, goal, context)
        }
        Subject::DaemonSet(set) => goal
            .and_then(|goal| daemon_set::wave(set, release.current?, goal, census))
            .unwrap_or_default(),
        Subject::StatefulSet(set) => {
            stateful_set::deletions(set, release, new_pods, census).unwrap_or_default()
        }
        Subject::Deployment(_) => Vec::new(),
    }
}

fn has_late_status(subject: Subject<'_>, context: &Context<'_>) -> bool {
    subject.kind() == Kind::DEPLOYMENT
        && context.cluster.objects(REPLICA_SETS).controlled_by(subject.meta()).any(|set| {
            set.status.observed_generation < set.meta.generation
                || set.status.available_replicas > set.spec.replicas
        })
}

/// Why only the old template can take the pods of an aborted release back.
pub(super) fn need_to_undo(release: &Release<'_>, census: &Census<'_>) -> Option<&'static str> {
    let stable = release.stable()?;
    match release.subject {
        Subject::DaemonSet(set) => {
            let is_untouched = census.count(stable.hash) == census.total()
                && census.total() >= set.status.desired_number_scheduled.max(1);
            (!is_untouched)
                .then_some("kube-controller-manager makes a DaemonSet's pods of no other")
        }
        subject if subject.wanted() == 0 => {
            Some("kube-controller-manager would scale it up with new pods")
        }
        Subject::StatefulSet(set) => (set.status.current_revision != stable.hash)
            .then_some("kube-controller-manager takes another revision for the last whole one"),
        subject if subject.recreates() => {
            Some("kube-controller-manager cannot be held under Recreate")
        }
        Subject::Deployment(deployment) => {
            let current = release.current?.hash;
            let is_whole = census.available(current) >= deployment.spec.replicas
                && census.count(current) == census.total();
            is_whole.then_some(
                "kube-controller-manager lets no old pod return once all are new and available",
            )
        }
    }
}

impl Subject<'_> {
    /// The most new pods that stock can be held at, and why no more.
    pub(super) fn most_held(self) -> Option<(u32, &'static str)> {
        let all_but_one = self.wanted().saturating_sub(1);
        match self {
            Self::Deployment(_) | Self::StatefulSet(_) => Some((
                all_but_one,
                "beside kube-controller-manager, a release cannot be held with every pod new",
            )),
            Self::DaemonSet(set) => {
                daemon_set::limits(set).filter(|limits| limits.max_surge > 0).and(Some((
                    0,
                    "beside kube-controller-manager, a DaemonSet cannot surge while it is held",
                )))
            }
        }
    }
}
