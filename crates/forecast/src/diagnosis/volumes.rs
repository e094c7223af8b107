//! Which of a pod's claims the scheduler means, and who or what holds it. The scheduler does not say.

use rollcall_objects::node::HOSTNAME_LABEL;
use rollcall_objects::storage::PersistentVolume;
use rollcall_objects::{Kind, Operator, Text};
use rollcall_scheduler::VolumeReason;

use super::Diagnosis;
use super::fit::listed;
use crate::snapshot::SnapshotPod;

impl<'a> Diagnosis<'a> {
    pub(super) fn describe_volume(&self, pod: &SnapshotPod, reason: &VolumeReason) -> String {
        let any_claim =
            || the_claim(pod.spec.claims.first().filter(|_| pod.spec.claims.len() == 1));
        match reason {
            VolumeReason::NoClaim(claim) => format!("the claim {claim} does not exist"),
            VolumeReason::Deleting(claim) => format!("the claim {claim} is being deleted"),
            VolumeReason::Lost(claim) => {
                format!("the volume of the claim {claim} no longer exists")
            }
            VolumeReason::Unbound => format!("{} is not bound to a volume", any_claim()),
            VolumeReason::InUse => match self.exclusive_claim(pod) {
                Some((claim, user)) => format!(
                    "the claim {claim} is ReadWriteOncePod, and {} still uses it",
                    self.user_of_volume(user)
                ),
                None => format!("{} is ReadWriteOncePod, and another pod uses it", any_claim()),
            },
            VolumeReason::OutOfReach => match self.confined_volume(pod) {
                Some((claim, reach)) => format!(
                    "the volume of the claim {claim} can be reached only from {reach}, and no node there takes the new pod"
                ),
                None => format!(
                    "the volume of {} is tied to a zone or a node where the new pod finds no place",
                    any_claim()
                ),
            },
            VolumeReason::NoneToBind => {
                let is_unbound =
                    |name: &&Text| self.claim(name).is_some_and(|it| it.spec.volume_name.is_none());
                let claim =
                    pod.spec.claims.iter().find(is_unbound).map(|name| the_claim(Some(name)));
                let claim = claim.unwrap_or_else(any_claim);
                format!(
                    "no PersistentVolume suits {claim}, or can be made for it, on a node with room"
                )
            }
            VolumeReason::TooMany => {
                "every node with room has as many volumes attached as it may".to_owned()
            }
        }
    }

    /// A ReadWriteOncePod claim of the pod, and the pod that has it.
    pub(super) fn exclusive_claim<'p>(
        &self,
        pod: &'p SnapshotPod,
    ) -> Option<(&'p Text, &'a SnapshotPod)> {
        let may_be_exclusive = |name: &&Text| {
            let modes = self.claim(name).map(|claim| claim.spec.access_modes);
            modes.is_none_or(|modes| modes.iter().any(|mode| *mode == "ReadWriteOncePod"))
        };
        pod.spec.claims.iter().filter(may_be_exclusive).find_map(|claim| {
            let mut others = self.snapshot.pods_in(&pod.pod.meta.key.namespace);
            let user =
                others.find(|it| it.bound_node().is_some() && it.spec.claims.contains(claim));
            Some((claim, &**user?))
        })
    }

    /// By its workload, since the pod's own name means little, and nothing in a forecast.
    pub(super) fn user_of_volume(&self, user: &SnapshotPod) -> String {
        match (self.history.revision(&user.pod), self.snapshot.workload_of(user)) {
            (Some(revision), _) if revision.is_current => "another of its pods".to_owned(),
            (Some(_), _) => "the old pod".to_owned(),
            (None, Some(workload)) => format!("a pod of {}", workload.name),
            (None, None) => format!("the pod {}", user.pod.meta.key.name),
        }
    }

    /// A claim whose volume only some nodes can reach, and where these are.
    fn confined_volume<'p>(&self, pod: &'p SnapshotPod) -> Option<(&'p Text, String)> {
        pod.spec.claims.iter().find_map(|claim| {
            let name = self.claim(claim)?.spec.volume_name?;
            let volume: PersistentVolume = self.view(Kind::PERSISTENT_VOLUME, &name)?;
            let terms = &volume.spec.node_affinity.required.as_ref()?.terms;
            let requirements = terms.iter().flat_map(|term| &term.match_expressions);
            let places = requirements.filter(|it| it.operator == Operator::In).map(|requirement| {
                let values = listed(requirement.values.iter().map(Text::to_string));
                match &*requirement.key {
                    HOSTNAME_LABEL => format!("the node {values}"),
                    key if key.ends_with("/zone") => format!("the zone {values}"),
                    key => format!("the nodes with {key}={values}"),
                }
            });
            Some((claim, listed(places))).filter(|(_, places)| !places.is_empty())
        })
    }
}

pub(super) fn the_claim(name: Option<&Text>) -> String {
    name.map_or("a claim of the new pod".to_owned(), |name| format!("the claim {name}"))
}
