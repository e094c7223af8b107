//! Why a pod has no node, and whether one is on its way.

use std::time::Duration;

use rollcall_objects::node::{NodeInfo, Taint};
use rollcall_objects::storage::{PersistentVolumeClaim, StorageClass};
use rollcall_objects::{Kind, Text};
use rollcall_scheduler::VolumeReason;
use serde::de::DeserializeOwned;

use super::cause::has_volume_reason;
use super::{Cause, Diagnosis, Missing, PodReport, Supply, UnboundClaim};
use crate::snapshot::{Presence, SnapshotPod, Source};

/// The reasons of the events with which Cluster Autoscaler and Karpenter promise a pod a node.
pub const SCALE_UP_EVENTS: [&str; 2] = ["TriggeredScaleUp", "Nominated"];
/// Cluster Autoscaler gives up on a new node after this long.
const NODE_WAIT: Duration = Duration::from_secs(15 * 60);
/// How the keys end of the taints that keep pods off a new node until it is set up.
const STARTUP_TAINTS: [&str; 4] =
    ["not-ready", "/uninitialized", "/unregistered", "/network-unavailable"];

impl<'a> Diagnosis<'a> {
    pub(super) fn unscheduled_pod(&self, it: &'a SnapshotPod) -> Cause<'a> {
        let reasons = it.fit_error.iter().flat_map(|error| error.reasons());
        let volume_reason = reasons.filter_map(VolumeReason::of).next();
        if let (Some(VolumeReason::NoClaim(name)), Some(error)) = (&volume_reason, &it.fit_error) {
            let object = self.sibling(Kind::PERSISTENT_VOLUME_CLAIM, name);
            return self.missing(Missing { object, key: None, evidence: error.to_string() });
        }
        if let Some(claim) = self.unbound_claim(it) {
            // A dump may have been made long after the last time that it tells of.
            let is_due = matches!(claim.supply, Supply::Class(_) | Supply::Unseen)
                && self.snapshot.source != Source::Dump
                && !self.is_overdue(it.pod.meta.created);
            return if is_due { Cause::ClaimBinding(claim) } else { Cause::Unbound(it, claim) };
        }
        let mut promises = SCALE_UP_EVENTS.iter().filter_map(|reason| {
            self.snapshot.last_event(&it.pod.meta.uid, reason)?.last_timestamp
        });
        if promises.any(|time| self.snapshot.now.since(time) < NODE_WAIT) {
            return Cause::NodeComing;
        }
        let has_victims = |node: &Text| {
            let mut pods = self.snapshot.pods.values();
            !self.is_overdue(it.pod.meta.created)
                || pods.any(|other| other.pod.meta.deleting && other.bound_node() == Some(node))
        };
        match (PodReport::of(it).status.nominated_node_name.filter(has_victims), &it.fit_error) {
            (Some(node), _) => Cause::Preempting(node),
            (None, Some(error)) => Cause::Unschedulable(it, error),
            (None, None) if it.spec.is_gated => Cause::SchedulingGated(it),
            (None, None) => Cause::Unscheduled(it),
        }
    }

    /// The claim for whose volume a pod waits. While the scheduler has one made for the node that
    /// it has chosen, it says nothing of the pod.
    pub(super) fn unbound_claim(&self, it: &SnapshotPod) -> Option<UnboundClaim> {
        let is_said =
            it.fit_error.as_ref().map(|error| has_volume_reason(error, &VolumeReason::Unbound));
        if is_said == Some(false) {
            return None;
        }
        let claims = it.spec.claims.iter().filter_map(|name| self.claim(name));
        let pending = claims.filter(|claim| claim.status.phase != "Bound");
        // One that waits for its first consumer is not what the scheduler complains of.
        let waits = |claim: &PersistentVolumeClaim| {
            claim.selected_node.is_none()
                && self.class_of(claim).is_some_and(|it| it.waits_for_consumer())
        };
        let mut pending = pending.filter(|claim| match is_said {
            Some(_) => !waits(claim),
            None => claim.selected_node.is_some(),
        });
        let said = it.fit_error.as_ref().map(ToString::to_string);
        let Some(claim) = pending.next() else {
            let name = it.spec.claims.first().filter(|_| it.spec.claims.len() == 1).cloned();
            return is_said.map(|_| UnboundClaim { name, supply: Supply::Unseen, evidence: said });
        };
        let failure = self.snapshot.last_event(&claim.meta.uid, "ProvisioningFailed");
        Some(UnboundClaim {
            name: Some(claim.meta.key.name.clone()),
            supply: self.supply(&claim),
            evidence: failure.map(|event| event.message.clone()).or(said),
        })
    }

    /// A new node that the pod selects, and that is not yet open to pods.
    pub(super) fn joining_node(&self, it: &SnapshotPod) -> Option<&'a Text> {
        let is_setting_up = |info: &NodeInfo| {
            let has = |taint: &Taint| STARTUP_TAINTS.iter().any(|end| taint.key.ends_with(end));
            info.is_not_ready || info.node.taints.iter().any(has)
        };
        let mut nodes = self.snapshot.nodes.values().map(|node| &node.info);
        let joining = nodes.find(|info| {
            self.snapshot.now.since(info.node.meta.created) < NODE_WAIT
                && !info.is_unschedulable
                && is_setting_up(info)
                && it.spec.constraints.selects(&info.node)
        });
        joining.map(|info| &info.node.meta.key.name)
    }

    pub(crate) fn claim(&self, name: &Text) -> Option<PersistentVolumeClaim> {
        self.view(Kind::PERSISTENT_VOLUME_CLAIM, name)
    }

    /// An object that only adds detail to a cause, so one that cannot be read counts as unseen.
    pub(super) fn view<T: DeserializeOwned>(&self, kind: Kind, name: &str) -> Option<T> {
        serde_json::from_str(self.snapshot.others.get(&self.sibling(kind, name))?).ok()
    }

    fn class_of(&self, claim: &PersistentVolumeClaim) -> Option<StorageClass> {
        self.view(Kind::STORAGE_CLASS, &claim.spec.storage_class_name)
    }

    fn supply(&self, claim: &PersistentVolumeClaim) -> Supply {
        let name = claim.spec.storage_class_name.clone();
        if name.is_empty() || claim.spec.volume_name.is_some() {
            return Supply::Static;
        }
        match self.class_of(claim) {
            Some(class) if !class.provisions() => Supply::Static,
            _ => match self.snapshot.presence(&self.sibling(Kind::STORAGE_CLASS, &name)) {
                Presence::Absent => Supply::MissingClass(name),
                Presence::Present | Presence::Unseen => Supply::Class(name),
            },
        }
    }
}
