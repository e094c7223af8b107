//! What kube-scheduler's words about a volume mean.

use rollcall_objects::Text;

use crate::UnschedulableReason;

/// Why a pod's volumes keep it from a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VolumeReason {
    /// This claim does not exist.
    NoClaim(Text),
    /// This claim is being deleted.
    Deleting(Text),
    /// The volume of this claim is gone.
    Lost(Text),
    /// A claim has no volume yet.
    Unbound,
    /// Another pod uses a ReadWriteOncePod claim.
    InUse,
    /// A volume cannot be reached from the node, as when it is in another zone.
    OutOfReach,
    /// No volume suits a claim on the node, and none can be made there.
    NoneToBind,
    /// The node has as many volumes attached as it may.
    TooMany,
}

/// A part of the words for each reason that names no claim, also as older schedulers have them.
const SIGNS: [(&str, VolumeReason); 9] = [
    ("unbound immediate", VolumeReason::Unbound),
    ("waiting for ephemeral volume controller", VolumeReason::Unbound),
    ("binding volumes: ", VolumeReason::Unbound),
    ("ReadWriteOncePod", VolumeReason::InUse),
    ("PersistentVolume's node affinity", VolumeReason::OutOfReach),
    ("volume node affinity conflict", VolumeReason::OutOfReach),
    ("no available volume zone", VolumeReason::OutOfReach),
    ("available persistent volumes to bind", VolumeReason::NoneToBind),
    ("max volume count", VolumeReason::TooMany),
];

impl VolumeReason {
    /// None for a reason that is not about a volume, or whose words are not known.
    pub fn of(reason: &UnschedulableReason) -> Option<Self> {
        let UnschedulableReason::Volume(words) = reason else { return None };
        let named = words.strip_prefix("persistentvolumeclaim \"");
        match named.and_then(|rest| rest.split_once("\" ")) {
            Some((claim, "not found")) => Some(Self::NoClaim(claim.into())),
            Some((claim, "is being deleted")) => Some(Self::Deleting(claim.into())),
            Some((claim, rest)) => {
                rest.starts_with("bound to non-existent").then(|| Self::Lost(claim.into()))
            }
            None => SIGNS.into_iter().find(|(sign, _)| words.contains(sign)).map(|(_, it)| it),
        }
    }
}
