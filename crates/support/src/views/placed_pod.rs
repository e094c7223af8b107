//! A pod as something that needs a place and takes room.

use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::{NodeConstraints, PodPhase, PodResources};
use rollcall_objects::{
    Conditions, Interner, Kind, LabelSelector, Labels, ObjectMeta, Operator, Requirement, Source,
    Text, View,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

pub(crate) const PLACED_PODS: Source<PlacedPod> = Source::new(Kind::POD);

#[derive(PartialEq)]
pub(crate) struct PlacedPod {
    pub(crate) meta: ObjectMeta,
    pub(crate) node: Option<Text>,
    pub(crate) needs: Arc<Needs>,
    pub(crate) is_finished: bool,
    /// Kept only while it has no node.
    pub(crate) conditions: Conditions,
}

impl View for PlacedPod {
    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }

    fn decode(object: Encoded<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error> {
        let Wire { metadata, spec, status } = object.decode()?;
        // Since 1.34, every change to a pod's spec but its binding starts a new generation.
        let same = earlier
            .filter(|it| it.meta.generation > 0 && it.meta.generation == metadata.generation);
        let needs = match same {
            Some(earlier) => Arc::clone(&earlier.needs),
            None => Arc::new(Needs::read(object, &metadata.labels)?),
        };
        Ok(Self {
            meta: metadata,
            conditions: if spec.node_name.is_none() {
                status.conditions
            } else {
                Conditions::default()
            },
            node: spec.node_name,
            needs,
            is_finished: matches!(status.phase, PodPhase::Succeeded | PodPhase::Failed),
        })
    }

    fn share(&mut self, pool: &mut Interner) {
        if Arc::strong_count(&self.needs) == 1 {
            pool.share(&mut self.needs);
        }
        self.node.iter_mut().for_each(|node| pool.share_text(node));
    }
}

/// What is the same for the pods of one template.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    /// Whether it is for the default scheduler, and has no gate.
    pub(crate) is_ours: bool,
    pub(crate) constraints: NodeConstraints,
    pub(crate) footprint: PodResources,
    /// Its required pod affinity.
    pub(crate) seeks: Vec<Term>,
    /// Its required pod anti-affinity.
    pub(crate) shuns: Vec<Term>,
    /// Its preferred pod affinity, and with negative weights its anti-affinity.
    pub(crate) likes: Vec<(i64, Term)>,
    pub(crate) spreads: Vec<Spread>,
}

/// Some pods, and what it means to be near them.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Term {
    pub(crate) label_selector: Option<LabelSelector>,
    pub(crate) topology_key: Text,
    pub(crate) namespaces: Vec<Text>,
    pub(crate) namespace_selector: Option<LabelSelector>,
    match_label_keys: Vec<Text>,
    mismatch_label_keys: Vec<Text>,
}

/// A topology spread constraint.
#[derive(PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spread {
    #[serde(flatten)]
    pub(crate) term: Term,
    pub(crate) max_skew: u32,
    pub(crate) min_domains: Option<usize>,
    pub(crate) when_unsatisfiable: Text,
    pub(crate) node_affinity_policy: Option<Text>,
    pub(crate) node_taints_policy: Option<Text>,
}

impl Term {
    /// Narrows the selector by the pod's own values of the label keys that the term lists.
    fn narrow(&mut self, labels: &Labels) {
        let Some(selector) = &mut self.label_selector else { return };
        for (keys, operator) in
            [(&self.match_label_keys, Operator::In), (&self.mismatch_label_keys, Operator::NotIn)]
        {
            selector.match_expressions.extend(keys.iter().filter_map(|key| {
                Some(Requirement {
                    key: key.clone(),
                    operator: operator.clone(),
                    values: vec![labels.get(key)?.clone()],
                })
            }));
        }
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: ObjectMeta,
    spec: Binding,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Binding {
    node_name: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: PodPhase,
    conditions: Conditions,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    affinity: Affinity,
    topology_spread_constraints: Vec<Spread>,
    scheduler_name: Text,
    scheduling_gates: Vec<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    pod_affinity: Terms,
    pod_anti_affinity: Terms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terms {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<Term>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<Weighted>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Weighted {
    weight: i32,
    pod_affinity_term: Term,
}

#[derive(Deserialize)]
struct Within<T> {
    spec: T,
}

impl Needs {
    fn read(pod: Encoded<'_>, labels: &Labels) -> Result<Self, serde_json::Error> {
        let Within::<Spec> { spec } = pod.decode()?;
        let Affinity { pod_affinity: near, pod_anti_affinity: far } = spec.affinity;
        let signed =
            |sign: i64| move |it: Weighted| (sign * i64::from(it.weight), it.pod_affinity_term);
        let mut needs = Self {
            is_ours: spec.scheduler_name == "default-scheduler" && spec.scheduling_gates.is_empty(),
            constraints: pod.decode::<Within<_>>()?.spec,
            footprint: pod.decode::<Within<_>>()?.spec,
            seeks: near.required,
            shuns: far.required,
            likes: near
                .preferred
                .into_iter()
                .map(signed(1))
                .chain(far.preferred.into_iter().map(signed(-1)))
                .collect(),
            spreads: spec.topology_spread_constraints,
        };
        let soft = needs
            .likes
            .iter_mut()
            .map(|(_, term)| term)
            .chain(needs.spreads.iter_mut().map(|it| &mut it.term));
        needs
            .seeks
            .iter_mut()
            .chain(&mut needs.shuns)
            .chain(soft)
            .for_each(|term| term.narrow(labels));
        needs.constraints.node_name = None;
        Ok(needs)
    }
}
