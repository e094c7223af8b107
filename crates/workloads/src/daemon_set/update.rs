//! Which pods go and which nodes get one, with the update budget spent on old pods.

use rollcall_objects::Text;
use rollcall_objects::pod::Pod;

use super::node_state::Health::{Available, Ready, Unready};
use super::node_state::Stage;
use super::node_state::Stage::{Crowded, New, Old, Overlapping, Stranded};
use super::node_states::{List, NodeStates};
use crate::Waiting;
use crate::limits::RollingLimits;

/// Lazy, so that a decision pays only for the moves that it makes.
pub(super) struct Moves<'a> {
    /// Pods, each with its node.
    pub(super) deletions: Box<dyn Iterator<Item = (&'a Pod, &'a Text)> + 'a>,
    /// Nodes.
    pub(super) creations: Box<dyn Iterator<Item = &'a Text> + 'a>,
}

/// For each stage, on how many of its nodes the update goes on.
pub(super) type Picks = Vec<(Stage, usize)>;

pub(super) const ALL: usize = usize::MAX;

/// How an update goes on.
#[derive(Default)]
pub(super) struct Update {
    /// Where the old pod goes.
    pub(super) removals: Picks,
    /// Where a new pod comes beside it.
    surges: Picks,
}

impl Update {
    pub(super) fn of(nodes: &NodeStates, limits: Option<RollingLimits>) -> Self {
        match limits {
            None => Self::default(),
            Some(RollingLimits { max_surge: 0, max_unavailable, .. }) => {
                Self { removals: by_removal(nodes, max_unavailable), ..Self::default() }
            }
            Some(RollingLimits { max_surge, .. }) => by_surge(nodes, max_surge),
        }
    }
}

pub(super) fn moves(nodes: &NodeStates, Update { removals, surges }: Update) -> Moves<'_> {
    let picked = move |picks: Picks| {
        picks.into_iter().flat_map(move |(stage, most)| nodes.on(List::At(stage)).take(most))
    };

    let unwanted = nodes
        .on(List::HasUnwanted)
        .flat_map(|(node, state)| state.unwanted.iter().map(move |pod| (&**pod, node)));
    let replaced = picked(removals).filter(|(_, state)| state.unwanted.is_empty());
    let replaced = replaced.filter_map(|(node, state)| Some((state.old_pod.as_deref()?, node)));
    // A node that is backing off keeps its turn, or a failing template would sweep every node.
    let surged = picked(surges).filter(|(_, state)| state.held_until.is_none());
    Moves {
        deletions: Box::new(unwanted.chain(replaced)),
        creations: Box::new(nodes.on(List::Vacant).chain(surged).map(|(node, _)| node)),
    }
}

/// Old pods go first, and the nodes that they leave vacant then get new ones.
///
/// An unready pod goes at once. One that is ready but not yet available is unavailable already,
/// yet it serves: on 3 nodes with a budget of 1, such pods go one at a time like any other.
fn by_removal(nodes: &NodeStates, max_unavailable: u32) -> Picks {
    let down = nodes.count(|stage| {
        !matches!(stage, New(Available) | Old(Ready | Available) | Stranded(Ready | Available))
    });
    let mut left = (max_unavailable as usize).saturating_sub(down);
    let mut picks = vec![(Old(Unready), ALL), (Stranded(Unready), ALL)];
    for stage in [Old(Ready), Stranded(Ready), Old(Available), Stranded(Available)] {
        picks.push((stage, left));
        left = left.saturating_sub(nodes.count(|other| other == stage));
    }
    picks
}

/// New pods come first, and each old pod goes when the new one beside it is available.
///
/// Where the old pod is not available there is nothing to protect, so the surge does not limit
/// those. A stranded pod gets no successor on its node, and goes when others make it a spare.
fn by_surge(nodes: &NodeStates, max_surge: u32) -> Update {
    let surging = nodes.count(|stage| matches!(stage, Overlapping(_) | Crowded));
    let room = (max_surge as usize).saturating_sub(surging);
    let surges = vec![(Old(Unready), ALL), (Old(Ready), ALL), (Old(Available), room)];

    let spare = |least| {
        let serving = nodes.count(|stage| matches!(stage, Old(it) | Stranded(it) | Overlapping(it) | New(it) if it >= least));
        serving.saturating_sub(nodes.counts().desired as usize)
    };
    let removals = vec![
        (Stranded(Unready), ALL),
        (Stranded(Ready), spare(Ready) - spare(Available)),
        (Stranded(Available), spare(Available)),
    ];
    Update { removals, surges }
}

/// Why a DaemonSet that has no move to make is not yet as it should be.
pub(super) fn waiting(nodes: &NodeStates, limits: Option<RollingLimits>) -> Option<Waiting> {
    let counts = nodes.counts();
    if let Some(until) = nodes.on(List::BackingOff).find_map(|(_, state)| state.held_until) {
        return Some(Waiting::BackingOff(until));
    }
    if nodes.count(|stage| stage == Stage::Empty) > 0 {
        return Some(Waiting::OldPodsEnding);
    }
    if nodes.rules().canary.is_some() && nodes.count(|stage| stage != New(Available)) == 0 {
        return Some(Waiting::Held);
    }
    match (counts.desired - counts.updated, limits) {
        (0, _) => (counts.available < counts.desired).then_some(Waiting::Availability {
            available: counts.available,
            wanted: counts.desired,
        }),
        (old, None) => Some(Waiting::ManualDeletion(old)),
        (_, Some(RollingLimits { max_surge, max_unavailable, .. })) => {
            Some(Waiting::RollingLimitsReached { max_surge, max_unavailable })
        }
    }
}

#[cfg(test)]
mod tests {
    use rollcall_objects::IntOrPercent;
    use rollcall_objects::apps::RollingUpdate;
    use rollcall_objects::apps::Strategy;

    use super::*;

    #[test]
    fn budgets_round_up_and_always_allow_some_progress() {
        let (count, percent) =
            (IntOrPercent::Count, |text: &str| IntOrPercent::Percent(text.into()));
        for (nodes, max_surge, max_unavailable, expected) in [
            (0, count(0), count(0), (0, 0)),
            (2, count(0), count(1), (0, 1)),
            (2, count(0), count(0), (0, 1)),
            (2, count(0), percent("50%"), (0, 1)),
            (3, count(0), percent("50%"), (0, 2)),
            (2, percent("50%"), count(0), (1, 0)),
            (2, percent("100%"), count(0), (2, 0)),
        ] {
            let strategy = Strategy::RollingUpdate(RollingUpdate { max_surge, max_unavailable });
            let limits = RollingLimits::of_daemon_set(&strategy, nodes).unwrap().unwrap();
            assert_eq!(
                (limits.max_surge, limits.max_unavailable),
                expected,
                "{nodes}: {strategy:?}"
            );
        }
    }
}
