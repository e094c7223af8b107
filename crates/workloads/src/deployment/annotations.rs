//! The annotations in which a Deployment keeps its state, as kube-controller-manager does.

use std::str::FromStr;

use rollcall_objects::Annotations;

use crate::limits::RollingLimits;
use crate::revisions::REVISION;

/// The places that a ReplicaSet had before it was used again.
pub(super) const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
/// The Deployment's `replicas` when the set was last sized.
pub(super) const DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";
/// The same, with the surge.
pub(super) const MAX_REPLICAS: &str = "deployment.kubernetes.io/max-replicas";
/// On a Deployment, a request to go back to a revision; 0 is the one before the current.
pub(super) const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

const LONGEST_REVISION_HISTORY: usize = 2000;

/// The annotations that pass between a Deployment and its current set, such as the change cause.
pub(super) fn shared(annotations: &Annotations) -> impl Iterator<Item = (&String, &String)> {
    let private =
        [REVISION, REVISION_HISTORY, DESIRED_REPLICAS, MAX_REPLICAS, ROLLBACK_TO, LAST_APPLIED];
    annotations.iter().filter(move |(name, _)| !private.contains(&name.as_str()))
}

/// A number in an annotation. Anything else there counts as no annotation.
pub(super) fn number<N: FromStr>(annotations: &Annotations, name: &str) -> Option<N> {
    annotations.get(name)?.parse().ok()
}

/// The annotations that say for which budget a set was sized.
pub(super) fn sized_for(limits: RollingLimits) -> Annotations {
    [(DESIRED_REPLICAS, limits.replicas), (MAX_REPLICAS, limits.max_pods())]
        .map(|(name, count)| (name.to_owned(), count.to_string()))
        .into()
}

/// A revision history with one more entry, less as many of the oldest as its limit requires.
pub(super) fn extend_history(history: Option<&String>, revision: &str) -> String {
    let mut history = history
        .filter(|it| !it.is_empty())
        .map_or_else(|| revision.to_owned(), |it| format!("{it},{revision}"));
    while history.len() > LONGEST_REVISION_HISTORY
        && let Some(comma) = history.find(',')
    {
        history.drain(..=comma);
    }
    history
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_revision_history_drops_its_oldest_entries() {
        let full = (1000..1400).map(|number| number.to_string()).collect::<Vec<_>>().join(",");
        let extended = extend_history(Some(&full), "1400");
        assert!(extended.starts_with("1001,") && extended.ends_with(",1399,1400"));
        assert_eq!(extend_history(None, "1"), "1");
    }
}
