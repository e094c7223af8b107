//! A pod as something that needs a node and takes room.

use std::sync::Arc;

use super::{
    NodeConstraints, PodAffinityTerm, PodResources, PodSpec, TopologySpreadConstraint, WirePod,
};
use crate::codec::Decoder;
use crate::{Conditions, Interner, Labels, ObjectMeta, Text, View, meta_in};

/// The view of a pod for the scheduler and for quotas.
#[derive(Debug, PartialEq)]
pub struct PodInfo {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// The node that it is bound to.
    pub node: Option<Text>,
    /// What it asks of a node.
    pub spec: Arc<PodSchedulingSpec>,
    /// Whether its containers have ended for good.
    pub is_finished: bool,
    /// Kept only while it has no node.
    pub conditions: Conditions,
}

/// Everything that decides where a pod can go. The pods of one template share it.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSchedulingSpec {
    /// The scheduler that is to place it.
    pub scheduler_name: Text,
    /// Whether it has a scheduling gate.
    pub is_gated: bool,
    /// The room that it takes.
    pub resources: PodResources,
    /// Its selector, affinity and tolerations.
    pub constraints: NodeConstraints,
    /// Its topology spread constraints.
    pub topology_spread: Vec<TopologySpreadConstraint>,
}

impl PodSchedulingSpec {
    /// For a pod with this spec and these labels.
    pub fn new(spec: &PodSpec, labels: &Labels) -> Self {
        let (mut affinity, mut topology_spread) =
            (spec.affinity.clone(), spec.topology_spread_constraints.clone());
        for side in [&mut affinity.pod_affinity, &mut affinity.pod_anti_affinity] {
            let preferred = side.preferred.iter_mut().map(|it| &mut it.pod_affinity_term);
            side.required.iter_mut().chain(preferred).for_each(|it| it.merge_label_keys(labels));
        }
        topology_spread.iter_mut().for_each(|spread| spread.term.merge_label_keys(labels));
        Self {
            scheduler_name: spec.scheduler_name.clone(),
            is_gated: !spec.scheduling_gates.is_empty(),
            resources: spec.resources(),
            constraints: NodeConstraints {
                tolerations: spec.tolerations.clone(),
                host_network: spec.host_network,
                node_selector: spec.node_selector.clone(),
                affinity,
                ..NodeConstraints::default()
            },
            topology_spread,
        }
    }

    /// The pods that it must not be near.
    pub fn anti_affinity(&self) -> &[PodAffinityTerm] {
        &self.constraints.affinity.pod_anti_affinity.required
    }

    /// Every term that selects other pods, whether for affinity or for spread.
    pub fn terms(&self) -> impl Iterator<Item = &PodAffinityTerm> {
        let affinity = &self.constraints.affinity;
        let sides = [&affinity.pod_affinity, &affinity.pod_anti_affinity].into_iter();
        let terms = sides.flat_map(|side| {
            side.required.iter().chain(side.preferred.iter().map(|it| &it.pod_affinity_term))
        });
        terms.chain(self.topology_spread.iter().map(|spread| &spread.term))
    }
}

impl View for PodInfo {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire = object.parse::<WirePod>()?;
        let (meta, node) = (wire.metadata.meta(), wire.node_name().cloned());
        let spec = match earlier.filter(|earlier| wire.has_spec_of(&earlier.meta)) {
            Some(earlier) => Arc::clone(&earlier.spec),
            None => Arc::new(PodSchedulingSpec::new(&*PodSpec::of(object)?, &meta.labels)),
        };
        let conditions =
            if node.is_none() { wire.status.conditions.clone() } else { Conditions::default() };
        Ok(Self { meta, node, spec, is_finished: wire.status.phase.is_finished(), conditions })
    }

    fn share(&mut self, interner: &mut Interner) {
        if Arc::strong_count(&self.spec) == 1 {
            interner.share(&mut self.spec);
        }
        self.node.iter_mut().for_each(|node| interner.share_text(node));
    }
}
