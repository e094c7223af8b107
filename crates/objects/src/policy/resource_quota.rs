//! The view of a ResourceQuota.

use serde::Deserialize;

use crate::pod::PodResources;
use crate::{
    Kind, LabelSelector, ObjectMeta, Operator, Quantity, Requirement, ResourceList, Text, WireMeta,
    impl_view,
};

/// A namespace's limits and usage as admission sees them, which is in the quota's status.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct ResourceQuota {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// The limits in force.
    pub hard: ResourceList,
    /// What is taken.
    pub used: ResourceList,
    /// The limits asked for.
    pub wanted: ResourceList,
    /// Which pods it is about, by their [`PodResources::scopes`]. If it has any, it counts only pods.
    pub scopes: LabelSelector,
}

impl_view!(ResourceQuota);

impl ResourceQuota {
    /// Whether one of a quota's names counts the objects of a kind.
    pub fn counts(name: &str, kind: Kind) -> bool {
        name.strip_prefix("count/").unwrap_or(name) == kind.qualified_plural()
    }

    /// What a pod counts for under one of its names.
    pub fn charge_for(&self, name: &str, pod: &PodResources) -> Option<Quantity> {
        pod.usage(name).filter(|_| self.scopes.matches(&pod.scopes))
    }

    /// Whether it might now admit something that `before` refused.
    pub fn is_looser_than(&self, before: &Self) -> bool {
        // Until a resource's usage is known, admission refuses everything that needs it.
        let fell = |(name, used)| before.used.get(name).is_none_or(|before| used < before);
        self.hard != before.hard || self.used.iter().any(fell)
    }
}

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    hard: ResourceList,
    scopes: Vec<Text>,
    scope_selector: ScopeSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeSelector {
    match_expressions: Vec<ScopeTest>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeTest {
    scope_name: Text,
    operator: Operator,
    values: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    hard: ResourceList,
    used: ResourceList,
}

impl From<Wire> for ResourceQuota {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let plain = spec.scopes.into_iter().map(|key| Requirement {
            key,
            operator: Operator::Exists,
            values: Vec::new(),
        });
        let tests = spec.scope_selector.match_expressions.into_iter().map(|it| Requirement {
            key: it.scope_name,
            operator: it.operator,
            values: it.values,
        });
        let scopes = LabelSelector {
            match_expressions: plain.chain(tests).collect(),
            ..LabelSelector::default()
        };
        Self {
            meta: metadata.meta(),
            hard: status.hard,
            used: status.used,
            wanted: spec.hard,
            scopes,
        }
    }
}
