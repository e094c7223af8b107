//! The zone and region labels by which older provisioners tie a volume to some nodes.

use rollcall_objects::node::{Node, ZONE_LABEL};
use rollcall_objects::storage::PersistentVolume;

const REGION_LABEL: &str = "topology.kubernetes.io/region";
/// Each label, and the one that stands in for it on a node that lacks it.
const LABELS: [(&str, &str); 4] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE_LABEL),
    ("failure-domain.beta.kubernetes.io/region", REGION_LABEL),
    (ZONE_LABEL, ZONE_LABEL),
    (REGION_LABEL, REGION_LABEL),
];
/// Between the zones of a regional disk.
const SEPARATOR: &str = "__";

/// A node with none of the labels is taken to be in a cluster of one zone.
pub(crate) fn is_in_zone_of(volume: &PersistentVolume, node: &Node) -> bool {
    let labels = &node.meta.labels;
    let is_met = |(label, stand_in): &(&str, &str)| {
        let Some(list) = volume.meta.labels.get(label) else { return true };
        let (own, mut zones) = (labels.get(label).or(labels.get(stand_in)), list.split(SEPARATOR));
        // kube-scheduler passes over a list that it cannot read.
        zones.any(|zone| zone.is_empty() || own.is_some_and(|own| *own == zone))
    };
    LABELS.iter().all(is_met) || LABELS.iter().all(|(label, _)| labels.get(label).is_none())
}
