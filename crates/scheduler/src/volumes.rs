//! What a pod's claims ask of its node: kube-scheduler's VolumeRestrictions, VolumeBinding
//! and VolumeZone.

use rollcall_objects::node::Node;
use rollcall_objects::pod::PodSchedulingSpec;
use rollcall_objects::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use rollcall_objects::{Key, ObjectMeta, Text};

use crate::cache::Cache;
use crate::fit_error::UnschedulableReason;
use crate::volume_zone::is_in_zone_of;

pub(crate) const CLAIM_IN_USE: &str = "node(s) unavailable due to PersistentVolumeClaim with \
    ReadWriteOncePod access mode already in-use by another pod";
const NODE_CONFLICT: &str = "node(s) didn't match PersistentVolume's node affinity";
const BIND_CONFLICT: &str = "node(s) didn't find available persistent volumes to bind";
const ZONE_CONFLICT: &str = "node(s) had no available volume zone";
const UNBOUND: &str = "pod has unbound immediate PersistentVolumeClaims";

/// A cluster's storage, as the caller has cached it.
pub trait StorageLister<'a> {
    /// The claim of this key.
    fn claim(&self, key: &Key) -> Option<&'a PersistentVolumeClaim>;
    /// The volume of this name.
    fn volume(&self, name: &Text) -> Option<&'a PersistentVolume>;
    /// The volumes that are free, or are reserved for a claim of this name.
    fn volumes_for(&self, claim: &Key) -> impl Iterator<Item = &'a PersistentVolume>;
    /// The class of this name.
    fn class(&self, name: &Text) -> Option<&'a StorageClass>;
    /// Whether a pod may do without this claim while it is missing or has no volume.
    fn is_assumed(&self, claim: &Key) -> bool;
}

/// The claims of one pod. The default has none.
#[derive(Default)]
pub struct PodVolumes<'a> {
    bound: Vec<&'a PersistentVolume>,
    /// The claims that wait for their first consumer, smallest first.
    unbound: Vec<UnboundClaim<'a>>,
    /// The ReadWriteOncePod claims.
    exclusive: Vec<&'a Key>,
}

struct UnboundClaim<'a> {
    claim: &'a PersistentVolumeClaim,
    class: &'a StorageClass,
    /// The volumes that would do, smallest first.
    candidates: Vec<&'a PersistentVolume>,
}

/// How a claim gets its volume, once its pod's node is chosen.
pub enum ClaimBinding<'a> {
    /// It takes a volume that exists.
    Existing(&'a PersistentVolumeClaim, &'a PersistentVolume),
    /// Its class makes one for the node.
    Provision(&'a PersistentVolumeClaim),
}

impl<'a> PodVolumes<'a> {
    /// Looks a pod's claims up. An error rules out every node.
    pub fn of(
        pod: &ObjectMeta,
        spec: &PodSchedulingSpec,
        storage: &impl StorageLister<'a>,
    ) -> Result<Self, UnschedulableReason> {
        let (mut this, mut problems) = (Self::default(), Vec::new());
        for key in spec.claim_keys(&pod.key) {
            let is_ephemeral = spec.claims.binary_search(&key.name).is_err();
            let added = match storage.claim(&key) {
                Some(claim)
                    if is_ephemeral
                        && !claim.meta.deleting
                        && !claim.meta.is_controlled_by(pod) =>
                {
                    Err(Problem::NotOwner(key.clone(), pod.key.clone()))
                }
                None if is_ephemeral => Err(Problem::NoEphemeralClaim(key.name.clone())),
                Some(claim) => this.add(claim, storage),
                None => Err(Problem::NoClaim(key.name.clone())),
            };
            problems.extend(added.err().filter(|_| !storage.is_assumed(&key)));
        }
        this.unbound.sort_by_key(|unbound| unbound.claim.requested());
        problems.into_iter().min().map_or(Ok(this), |problem| Err(problem.reason()))
    }

    fn add(
        &mut self,
        claim: &'a PersistentVolumeClaim,
        storage: &impl StorageLister<'a>,
    ) -> Result<(), Problem> {
        let (spec, name) = (&claim.spec, claim.meta.key.name.clone());
        if spec.access_modes.iter().any(|mode| *mode == "ReadWriteOncePod") {
            self.exclusive.push(&claim.meta.key);
        }
        let class = storage.class(&spec.storage_class_name).filter(|it| it.waits_for_consumer());
        match (&spec.volume_name, &*claim.status.phase, class) {
            (Some(volume), "Lost", _) => return Err(Problem::Lost(name, volume.clone())),
            _ if claim.meta.deleting => return Err(Problem::Deleting(name)),
            (Some(volume), "Bound", _) => {
                let found = storage.volume(volume);
                self.bound.push(found.ok_or_else(|| Problem::NoVolume(volume.clone()))?);
            }
            (None, _, Some(class)) => {
                let mut candidates: Vec<_> = storage
                    .volumes_for(&claim.meta.key)
                    .filter(|volume| volume.would_do_for(claim))
                    .collect();
                if candidates.iter().any(|volume| volume.spec.claim_ref.is_some()) {
                    candidates.retain(|volume| volume.spec.claim_ref.is_some());
                }
                candidates.sort_by_key(|volume| volume.size());
                self.unbound.push(UnboundClaim { claim, class, candidates });
            }
            _ => return Err(Problem::Unbound),
        }
        Ok(())
    }

    /// What must happen before the pod is bound to this node. None if a claim can get no volume there.
    pub fn bindings(&self, node: &Node) -> Option<Vec<ClaimBinding<'a>>> {
        let mut taken = Vec::new();
        let bindings = self.unbound.iter().map(|UnboundClaim { claim, class, candidates }| {
            if let Some(selected) = &claim.selected_node {
                return (*selected == node.meta.key.name).then_some(ClaimBinding::Provision(claim));
            }
            let mut free = candidates.iter().filter(|volume| !taken.contains(&&volume.meta.key));
            match free.find(|volume| volume.is_reachable_from(node)) {
                Some(volume) => {
                    taken.push(&volume.meta.key);
                    Some(ClaimBinding::Existing(claim, volume))
                }
                None => (class.provisions() && class.allows(node))
                    .then_some(ClaimBinding::Provision(claim)),
            }
        });
        bindings.collect()
    }

    pub(crate) fn filter(
        &self,
        node: &Node,
        cache: &Cache,
    ) -> Result<(), Vec<UnschedulableReason>> {
        let reason = |words: &str| UnschedulableReason::Volume(words.into());
        if self.exclusive.iter().any(|claim| cache.claim_users(claim).next().is_some()) {
            return Err(vec![reason(CLAIM_IN_USE)]);
        }
        let is_out_of_reach = !self.bound.iter().all(|volume| volume.is_reachable_from(node));
        let failed =
            [(is_out_of_reach, NODE_CONFLICT), (self.bindings(node).is_none(), BIND_CONFLICT)];
        let reasons: Vec<_> = failed
            .into_iter()
            .filter(|(fails, _)| *fails)
            .map(|(_, words)| reason(words))
            .collect();
        if !reasons.is_empty() {
            return Err(reasons);
        }
        let is_in_zone = self.bound.iter().all(|volume| is_in_zone_of(volume, node));
        if is_in_zone { Ok(()) } else { Err(vec![reason(ZONE_CONFLICT)]) }
    }
}

/// In the order in which kube-scheduler looks for them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Problem {
    NoClaim(Text),
    NoEphemeralClaim(Text),
    Lost(Text, Text),
    Deleting(Text),
    NotOwner(Key, Key),
    Unbound,
    NoVolume(Text),
}

impl Problem {
    fn reason(self) -> UnschedulableReason {
        let words = match self {
            Self::NoClaim(claim) => format!("persistentvolumeclaim {claim:?} not found"),
            Self::Lost(claim, volume) => format!(
                "persistentvolumeclaim {claim:?} bound to non-existent persistentvolume {volume:?}"
            ),
            Self::Deleting(claim) => format!("persistentvolumeclaim {claim:?} is being deleted"),
            Self::NoEphemeralClaim(claim) => format!(
                "waiting for ephemeral volume controller to create the persistentvolumeclaim {claim:?}"
            ),
            Self::NotOwner(claim, pod) => {
                format!("PVC {claim} was not created for pod {pod} (pod is not owner)")
            }
            Self::Unbound => UNBOUND.to_owned(),
            Self::NoVolume(volume) => format!("persistentvolume {volume:?} not found"),
        };
        UnschedulableReason::Volume(words.into())
    }
}
