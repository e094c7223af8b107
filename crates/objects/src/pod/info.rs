//! A pod as something that needs a node and takes room.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{
    NodeConstraints, PodAffinityTerm, PodResources, PodSpec, TopologySpreadConstraint, WirePod,
    ephemeral_claim,
};
use crate::codec::Decoder;
use crate::{Conditions, Interner, Key, Labels, ObjectMeta, Text, View, meta_in};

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
    /// The node on which others were preempted for it. Kept only while it has no node.
    pub nominated_node: Option<Text>,
}

/// Everything that decides where a pod can go. The pods of one template share it.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSchedulingSpec {
    /// The scheduler that is to place it.
    pub scheduler_name: Text,
    /// Whether it has a scheduling gate.
    pub is_gated: bool,
    /// It may preempt pods of a lower one.
    pub priority: i32,
    /// Whether its `preemptionPolicy` is Never.
    pub never_preempts: bool,
    /// The names of the claims that it mounts, sorted, each once.
    pub claims: Vec<Text>,
    /// The names of its generic ephemeral volumes.
    pub ephemeral_volumes: Vec<Text>,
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
            priority: spec.priority,
            never_preempts: spec.preemption_policy == "Never",
            claims: spec.claims().collect::<BTreeSet<_>>().into_iter().cloned().collect(),
            ephemeral_volumes: spec.ephemeral_volumes().map(|(name, _)| name.clone()).collect(),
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

    /// The claims of this pod: those that it names, and those of its ephemeral volumes.
    pub fn claim_keys(&self, pod: &Key) -> impl Iterator<Item = Key> {
        let ephemeral = self.ephemeral_volumes.iter().map(|volume| ephemeral_claim(pod, volume));
        self.claims.iter().map(|name| pod.sibling(name)).chain(ephemeral)
    }

    /// The pods that it must not be near.
    pub fn anti_affinity(&self) -> &[PodAffinityTerm] {
        &self.constraints.affinity.pod_anti_affinity.required
    }

    /// Every term that selects other pods, whether for affinity or for spread.
    pub fn terms(&self) -> impl Iterator<Item = &PodAffinityTerm> {
        let terms = self.constraints.affinity.pod_terms();
        terms.chain(self.topology_spread.iter().map(|spread| &spread.term))
    }
}

impl View for PodInfo {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire = WirePod::of(object)?;
        let (meta, node) = (wire.metadata.meta(), wire.node_name().cloned());
        let spec = match earlier.filter(|earlier| wire.has_spec_of(&earlier.meta)) {
            Some(earlier) => Arc::clone(&earlier.spec),
            None => Arc::new(PodSchedulingSpec::new(&*PodSpec::of(object)?, &meta.labels)),
        };
        let unbound = node.is_none().then_some(&wire.status);
        Ok(Self {
            meta,
            node,
            spec,
            is_finished: wire.status.phase.is_finished(),
            conditions: unbound.map(|status| status.conditions.clone()).unwrap_or_default(),
            nominated_node: unbound.and_then(|status| status.nominated_node_name.clone()),
        })
    }

    fn share(&mut self, interner: &mut Interner) {
        if Arc::strong_count(&self.spec) == 1 {
            interner.share(&mut self.spec);
        }
        self.node.iter_mut().for_each(|node| interner.share_text(node));
    }
}
