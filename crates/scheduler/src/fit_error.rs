//! Why a pod fits on no node. This is the one writer and the one reader of kube-scheduler's words.

use std::collections::BTreeMap;
use std::fmt;

use rollcall_objects::Text;

/// Why one node does not take a pod. The later a reason is here, the nearer that node came to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnschedulableReason {
    /// Something that only preemption or a live scheduler says, in its words.
    Other(Text),
    /// The pod requires another node by name, as a daemon pod does.
    NotPinnedNode,
    /// The node is cordoned.
    NodeUnschedulable,
    /// It has a taint that the pod does not tolerate, and that the scheduler does not name.
    UntoleratedTaints,
    /// It has a taint, with this key and value, that the pod does not tolerate.
    UntoleratedTaint(Text, Text),
    /// It does not match the pod's `nodeSelector` or node affinity.
    NodeAffinity,
    /// It lacks the label that a topology spread constraint goes by.
    TopologyLabelMissing,
    /// Something about a volume or its claim, in kube-scheduler's words.
    Volume(Text),
    /// A host port is taken.
    NodePorts,
    /// It has all the pods that it may.
    TooManyPods,
    /// It has too little of this resource.
    Insufficient(Text),
    /// The pod would exceed a `maxSkew` there.
    TopologySpread,
    /// It is not near the pods that the pod requires.
    PodAffinity,
    /// It is near a pod that the pod must avoid.
    PodAntiAffinity,
    /// It is near a pod that must avoid the pod.
    ExistingAntiAffinity,
    /// Something about a ResourceClaim, in a live scheduler's words.
    ResourceClaim(Text),
}

const TAINT: &str = "node(s) had untolerated taint {";
const INSUFFICIENT: &str = "Insufficient ";
const AVAILABLE: &str = " nodes are available: ";
const NO_NODES: &str = "no nodes available to schedule pods";

/// The words of each reason that has no field.
const WORDS: [(UnschedulableReason, &str); 11] = {
    use UnschedulableReason::*;
    [
        (NotPinnedNode, "node(s) didn't satisfy plugin(s) [NodeAffinity]"),
        (NodeUnschedulable, "node(s) were unschedulable"),
        (UntoleratedTaints, "node(s) had untolerated taint(s)"),
        (NodeAffinity, "node(s) didn't match Pod's node affinity/selector"),
        (NodePorts, "node(s) didn't have free ports for the requested pod ports"),
        (TooManyPods, "Too many pods"),
        (
            TopologyLabelMissing,
            "node(s) didn't match pod topology spread constraints (missing required label)",
        ),
        (TopologySpread, "node(s) didn't match pod topology spread constraints"),
        (PodAffinity, "node(s) didn't match pod affinity rules"),
        (PodAntiAffinity, "node(s) didn't match pod anti-affinity rules"),
        (ExistingAntiAffinity, "node(s) didn't satisfy existing pods anti-affinity rules"),
    ]
};

impl UnschedulableReason {
    pub(crate) fn unless(self, passes: bool) -> Result<(), Self> {
        if passes { Ok(()) } else { Err(self) }
    }

    fn read(words: &str) -> Self {
        let taint = || words.strip_prefix(TAINT)?.strip_suffix('}')?.split_once(": ");
        if let Some((reason, _)) = WORDS.into_iter().find(|(_, known)| *known == words) {
            reason
        } else if let Some((key, value)) = taint() {
            Self::UntoleratedTaint(key.into(), value.into())
        } else if let Some(resource) = words.strip_prefix(INSUFFICIENT) {
            Self::Insufficient(resource.into())
        } else if words.contains("olume") || words.starts_with("PVC ") {
            Self::Volume(words.into())
        } else if words.contains("claim") {
            Self::ResourceClaim(words.into())
        } else {
            Self::Other(words.into())
        }
    }
}

impl fmt::Display for UnschedulableReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UntoleratedTaint(key, value) => write!(f, "{TAINT}{key}: {value}}}"),
            Self::Insufficient(resource) => write!(f, "{INSUFFICIENT}{resource}"),
            Self::Volume(words) | Self::ResourceClaim(words) | Self::Other(words) => words.fmt(f),
            plain => match WORDS.iter().find(|(reason, _)| reason == plain) {
                Some((_, words)) => words.fmt(f),
                None => write!(f, "{plain:?}"),
            },
        }
    }
}

/// Why no node takes a pod. It displays as the message of the pod's `PodScheduled` condition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FitError {
    /// How many nodes there are, if any were tried.
    nodes: Option<u32>,
    /// Each reason, with how many nodes gave it unless it holds for the pod as a whole.
    reasons: Vec<(Option<u32>, UnschedulableReason)>,
}

impl FitError {
    pub(crate) fn new(nodes: u32, reasons: BTreeMap<UnschedulableReason, u32>) -> Self {
        let mut reasons: Vec<_> =
            reasons.into_iter().map(|(it, count)| (Some(count), it)).collect();
        reasons.sort_by_cached_key(counted);
        if nodes == 0 { NO_NODES.into() } else { Self { nodes: Some(nodes), reasons } }
    }

    /// For a reason that rules out all these nodes at once.
    pub fn of_pod(nodes: u32, reason: UnschedulableReason) -> Self {
        if nodes == 0 {
            NO_NODES.into()
        } else {
            Self { nodes: Some(nodes), reasons: vec![(None, reason)] }
        }
    }

    /// As kube-scheduler puts it, which does not tell a pod's owner the taints of nodes.
    pub fn without_taint_names(self) -> Self {
        let is_named =
            |(_, reason): &(_, _)| matches!(reason, UnschedulableReason::UntoleratedTaint(..));
        let (named, mut reasons): (Vec<_>, Vec<_>) = self.reasons.into_iter().partition(is_named);
        if !named.is_empty() {
            let count = named.iter().map(|(count, _)| *count).sum();
            reasons.push((count, UnschedulableReason::UntoleratedTaints));
            reasons.sort_by_cached_key(counted);
        }
        Self { reasons, ..self }
    }

    /// The reasons that nodes gave.
    pub fn reasons(&self) -> impl Iterator<Item = &UnschedulableReason> {
        self.reasons.iter().map(|(_, reason)| reason)
    }
}

/// Reads a live cluster's message. What it does not know is kept as [`UnschedulableReason::Other`].
impl From<&str> for FitError {
    fn from(message: &str) -> Self {
        // After its reasons, the scheduler says what it tried in order to make room.
        let tried = [" no new claims to deallocate", " preemption:"];
        let end = tried.into_iter().filter_map(|words| message.find(words)).min();
        let message = &message[..end.unwrap_or(message.len())];
        let message =
            message.strip_suffix(" not found").filter(|it| it.ends_with('.')).unwrap_or(message);
        let number = |digits: &str| digits.parse().ok().filter(|it: &u32| it.to_string() == digits);
        let listed = || {
            let (nodes, list) =
                message.strip_prefix("0/")?.strip_suffix('.')?.split_once(AVAILABLE)?;
            let reasons = list.split(", ").map(|item| {
                let split =
                    item.split_once(' ').and_then(|(count, rest)| Some((number(count)?, rest)));
                (split.map(|it| it.0), UnschedulableReason::read(split.map_or(item, |it| it.1)))
            });
            Some(Self { nodes: Some(number(nodes)?), reasons: reasons.collect() })
        };
        listed().unwrap_or_else(|| Self {
            nodes: None,
            reasons: vec![(None, UnschedulableReason::read(message))],
        })
    }
}

impl fmt::Display for FitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = self.reasons.iter().map(counted).collect::<Vec<_>>().join(", ");
        match self.nodes {
            Some(nodes) => write!(f, "0/{nodes}{AVAILABLE}{list}."),
            None => f.write_str(&list),
        }
    }
}

fn counted((count, reason): &(Option<u32>, UnschedulableReason)) -> String {
    count.map_or_else(|| reason.to_string(), |count| format!("{count} {reason}"))
}

#[cfg(test)]
mod tests {
    use super::UnschedulableReason::*;
    use super::*;

    #[test]
    fn every_message_that_is_written_reads_back_whatever_the_names_in_it() {
        let named =
            [UntoleratedTaint("team".into(), "claims".into()), Insufficient("x.io/volumes".into())];
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let all = WORDS.map(|(reason, _)| reason).into_iter().chain(named.clone());
            let reasons = rng.choose_multiple(all, 3).into_iter().map(|it| (it, rng.u32(1..20)));
            let error = FitError::new(60, reasons.collect());
            assert_eq!(
                FitError::from(&*format!("{error} preemption: 0/60 nodes are available: 1 x.")),
                error
            );
        }
    }

    #[test]
    fn a_live_schedulers_own_reasons_keep_their_words() {
        let message = "0/3 nodes are available: pod has unbound immediate PersistentVolumeClaims.";
        assert!(matches!(FitError::from(message).reasons[..], [(None, Volume(_))]));
        assert_eq!(FitError::from(message).to_string(), message);
        assert_eq!(FitError::from(&*format!("{message} not found")).to_string(), message);
    }
}
