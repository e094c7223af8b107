//! The scheduler's reasons for placing a pod nowhere, as one sentence.
//!
//! Each node gives the first filter that it fails. So the sentence leads with the reason of the nodes
//! that came nearest, and then says what rules out the others.

use std::collections::BTreeSet;

use rollcall_objects::IntOrPercent;
use rollcall_objects::apps::Strategy;
use rollcall_objects::node::{HOSTNAME_LABEL, TaintEffect, ZONE_LABEL};
use rollcall_scheduler::{FitError, UnschedulableReason as Reason, VolumeReason};

use super::Diagnosis;
use crate::snapshot::SnapshotPod;
use crate::words::count;

/// A sentence names at most this many taints, zones or nodes.
const MOST_NAMES: usize = 3;

impl Diagnosis<'_> {
    pub(super) fn describe_fit(&self, pod: &SnapshotPod, error: &FitError) -> String {
        let Some(nearest) = nearest(error) else {
            return format!(
                "the new pod fits nowhere: {}",
                error.to_string().trim_end_matches('.')
            );
        };
        let others = error.reasons().filter(|reason| nearness(reason) != nearness(nearest));
        let mut others: Vec<_> = others.filter_map(of_other_nodes).collect();
        others.dedup();
        let mut sentence = self.describe_reason(pod, nearest, error, others.is_empty());
        if error.reasons().any(ends_with_a_pod) {
            sentence.extend(self.budget());
        }
        if !others.is_empty() {
            sentence += &format!("; other nodes {}", others.join(", or "));
        }
        let joining = self.joining_node(pod).map(|node| format!("; the node {node} is joining"));
        sentence + &joining.unwrap_or_default()
    }

    fn describe_reason(
        &self,
        pod: &SnapshotPod,
        reason: &Reason,
        error: &FitError,
        is_alone: bool,
    ) -> String {
        let (old, resources) = (self.staying(false).count(), &pod.spec.resources);
        let place = match &pod.pod.node {
            Some(node) => format!("the node {node} has no"),
            None if is_alone => "no node has".to_owned(),
            None => "no node that suits it has".to_owned(),
        };
        match reason {
            Reason::PodAntiAffinity | Reason::ExistingAntiAffinity => {
                self.describe_anti_affinity(pod, old)
            }
            Reason::PodAffinity => {
                "the new pod must be near certain other pods, and no node with room is".to_owned()
            }
            Reason::TopologySpread => {
                let counted = if old > 0 { ", which counts the old pods too" } else { "" };
                format!("every node with room would break the topology spread constraint{counted}")
            }
            Reason::Insufficient(_) | Reason::TooManyPods => {
                let needs = error.reasons().filter_map(|reason| {
                    let Reason::Insufficient(name) = reason else { return None };
                    let amount = resources.requests.get(name);
                    Some(amount.map_or(name.to_string(), |amount| format!("{amount} {name}")))
                });
                let needs = needs.collect::<Vec<_>>().join(" and ");
                let room = format!("room for the {needs} that the new pod requests");
                match error.reasons().any(|reason| *reason == Reason::TooManyPods) {
                    true if needs.is_empty() => format!("{place} place for one more pod"),
                    true => format!("{place} place for one more pod with {room}"),
                    false => format!("{place} {room}"),
                }
            }
            Reason::NodePorts => {
                let ports = resources.host_ports.iter().map(|port| port.host_port.to_string());
                format!("{place} free host port {} for the new pod", listed(ports))
            }
            Reason::TopologyLabelMissing => {
                format!("{place} the label that the topology spread constraint goes by")
            }
            Reason::NodeUnschedulable if is_alone => "every node is cordoned".to_owned(),
            _ => match VolumeReason::of(reason) {
                Some(reason) => self.describe_volume(pod, &reason),
                None => self.describe_closed_nodes(pod, reason),
            },
        }
    }

    /// Cordons and taints are tried before the selector, so they may hide the nodes that match it.
    fn describe_closed_nodes(&self, pod: &SnapshotPod, reason: &Reason) -> String {
        let constraints = &pod.spec.constraints;
        let nodes = self.snapshot.nodes.values().map(|node| &node.info);
        let selected: Vec<_> = nodes.filter(|info| constraints.selects(&info.node)).collect();
        let taints = selected.iter().filter(|info| !info.is_unschedulable).flat_map(|info| {
            let all = info.node.taints.iter().chain(&info.condition_taints);
            all.filter(|it| {
                it.effect != TaintEffect::PreferNoSchedule && !constraints.tolerates(it)
            })
        });
        let taints = listed(taints.map(|taint| taint.key.to_string()));
        let labels = constraints.node_selector.iter().map(|(key, value)| format!("{key}={value}"));
        let labels = labels.collect::<Vec<_>>().join(",");
        match reason {
            _ if !taints.is_empty() => format!(
                "every open node that the new pod selects has a taint that it does not tolerate: {taints}"
            ),
            _ if !selected.is_empty() && selected.iter().all(|info| info.is_unschedulable) => {
                "every node that the new pod selects is cordoned".to_owned()
            }
            Reason::NodeAffinity | Reason::NotPinnedNode if labels.is_empty() => {
                "no open node matches the new pod's node affinity".to_owned()
            }
            Reason::NodeAffinity | Reason::NotPinnedNode => {
                format!(
                    "no open node matches the new pod's nodeSelector ({labels}) or node affinity"
                )
            }
            _ => "every open node has a taint that the new pod does not tolerate".to_owned(),
        }
    }

    fn describe_anti_affinity(&self, pod: &SnapshotPod, old: usize) -> String {
        let domain = match pod.spec.anti_affinity().first().map_or("", |term| &term.topology_key) {
            HOSTNAME_LABEL | "" => "node",
            ZONE_LABEL => "zone",
            other => other,
        };
        if self.staying(false).any(|old| pod.avoids(old) || old.avoids(pod)) {
            let others = if old == 1 { "old one".to_owned() } else { format!("{old} old ones") };
            format!("the new pod must not share a {domain} with the {others}")
        } else if pod.avoids(pod) {
            let placed = self.staying(true).filter(|it| it.pod.is_bound).count();
            let wanted = self.history.workload.wanted;
            format!(
                "no two of its pods may share a {domain}, and only {placed} of {wanted} find one"
            )
        } else {
            format!(
                "anti-affinity with other workloads' pods keeps the new pod from every {domain} with room"
            )
        }
    }

    /// Why no old pod goes to make room.
    pub(super) fn budget(&self) -> Option<String> {
        let workload = &self.history.workload;
        let Some(Strategy::RollingUpdate(limits)) = workload.strategy() else { return None };
        self.staying(false).next()?;
        Some(match (&limits.max_unavailable, workload.max_unavailable()?) {
            (IntOrPercent::Percent(share), 0) if *share != "0%" => {
                format!(", and maxUnavailable {share} of {} rounds to 0", workload.wanted)
            }
            (_, 0) => ", and maxUnavailable is 0".to_owned(),
            (_, pods) => format!(
                ", and the {} that maxUnavailable lets go made too little room",
                count(pods as usize, "old pod")
            ),
        })
    }
}

/// The reason of the nodes that passed the most filters. None if a reason is not known here, since
/// that may be the one that matters.
pub(super) fn nearest(error: &FitError) -> Option<&Reason> {
    error
        .reasons()
        .all(|it| nearness(it).is_some())
        .then(|| error.reasons().max_by_key(|it| nearness(it)))?
}

/// The place of a reason's filter in kube-scheduler's order.
fn nearness(reason: &Reason) -> Option<u8> {
    Some(match reason {
        Reason::NotPinnedNode => 0,
        Reason::NodeUnschedulable => 1,
        Reason::UntoleratedTaint(..) | Reason::UntoleratedTaints => 2,
        Reason::NodeAffinity => 3,
        // Such a node is not meant for the pod, however far it came.
        Reason::TopologyLabelMissing => 4,
        Reason::NodePorts => 5,
        Reason::TooManyPods | Reason::Insufficient(_) => 6,
        Reason::Volume(_) => VolumeReason::of(reason).map(|_| 7)?,
        Reason::TopologySpread => 8,
        Reason::PodAffinity => 9,
        Reason::PodAntiAffinity | Reason::ExistingAntiAffinity => 10,
        Reason::ResourceClaim(_) | Reason::Other(_) => return None,
    })
}

/// Whether the end of another pod may end it.
fn ends_with_a_pod(reason: &Reason) -> bool {
    match reason {
        Reason::NodePorts | Reason::TooManyPods | Reason::Insufficient(_) => true,
        Reason::TopologySpread | Reason::PodAntiAffinity | Reason::ExistingAntiAffinity => true,
        other => VolumeReason::of(other) == Some(VolumeReason::InUse),
    }
}

/// The end of "other nodes ...".
fn of_other_nodes(reason: &Reason) -> Option<String> {
    let words = match reason {
        Reason::Insufficient(name) => return Some(format!("have too little {name}")),
        Reason::NodeUnschedulable => "are cordoned",
        Reason::UntoleratedTaint(..) | Reason::UntoleratedTaints => {
            "have a taint that it does not tolerate"
        }
        Reason::NodeAffinity => "do not match its nodeSelector or node affinity",
        Reason::TopologyLabelMissing => "lack the label of its topology spread constraint",
        Reason::NodePorts => "have its host port taken",
        Reason::TooManyPods => "have all the pods that they may",
        Reason::Volume(_) => "cannot have its volume",
        Reason::TopologySpread => "would break its topology spread constraint",
        Reason::PodAffinity => "are not near the pods that it requires",
        _ => return None,
    };
    Some(words.to_owned())
}

pub(super) fn listed(names: impl Iterator<Item = String>) -> String {
    let names: BTreeSet<_> = names.collect();
    let more = (names.len() > MOST_NAMES).then(|| "others".to_owned());
    names.into_iter().take(MOST_NAMES).chain(more).collect::<Vec<_>>().join(" and ")
}
