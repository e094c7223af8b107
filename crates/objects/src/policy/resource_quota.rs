//! The view of a ResourceQuota.

use serde::Deserialize;

use super::quota_usage::{PER_DEVICE_CLASS, PER_STORAGE_CLASS, Usage, is_resource_claim};
use crate::pod::PodResources;
use crate::{
    Kind, ObjectMeta, Operator, Quantity, Requirement, ResourceList, Text, WireMeta, impl_view,
};

/// The kinds that a quota can count without the prefix `count/`.
const COUNTED_BY_PLURAL: [&str; 7] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
];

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
    /// Which pods or claims it is about. If it has any, it counts no other kind.
    pub scopes: Vec<Requirement>,
}

impl_view!(ResourceQuota);

impl ResourceQuota {
    /// Whether one of a quota's names counts the objects of a kind.
    pub fn counts(name: &str, kind: Kind) -> bool {
        match name.strip_prefix("count/") {
            Some(counted) => {
                counted == kind.qualified_plural()
                    && !matches!(counted, "events" | "events.events.k8s.io")
            }
            None => {
                kind.group().is_empty()
                    && name == kind.plural()
                    && COUNTED_BY_PLURAL.contains(&name)
            }
        }
    }

    /// Whether the objects of a kind use the resource of this name.
    pub fn tracks(name: &str, kind: Kind) -> bool {
        let is_own = match kind {
            Kind::POD => is_pod_resource(name),
            Kind::SERVICE => matches!(name, "services.loadbalancers" | "services.nodeports"),
            Kind::PERSISTENT_VOLUME_CLAIM => matches!(
                name.split_once(PER_STORAGE_CLASS).map_or(name, |(_, name)| name),
                "persistentvolumeclaims" | "requests.storage"
            ),
            _ => is_resource_claim(kind) && name.ends_with(PER_DEVICE_CLASS),
        };
        is_own || Self::counts(name, kind)
    }

    /// Whether an object is within all of its scopes.
    pub fn covers(&self, object: &(impl Usage + ?Sized)) -> bool {
        self.scopes.iter().all(|scope| object.is_in(scope))
    }

    /// What a pod counts for under one of its names.
    pub fn charge_for(&self, name: &str, pod: &PodResources) -> Option<Quantity> {
        (self.covers(pod) && Self::tracks(name, Kind::POD)).then(|| pod.amount(name))
    }

    /// Whether it might now admit something that `before` refused.
    pub fn is_looser_than(&self, before: &Self) -> bool {
        // Until a resource's usage is known, admission refuses everything that needs it.
        let fell = |(name, used)| before.used.get(name).is_none_or(|before| used < before);
        self.hard != before.hard || self.used.iter().any(fell)
    }
}

/// Huge pages and extended resources are limited only by request.
fn is_pod_resource(name: &str) -> bool {
    let requested = name.strip_prefix("requests.");
    let resource = requested.or(name.strip_prefix("limits.")).unwrap_or(name);
    matches!(resource, "cpu" | "memory" | "ephemeral-storage")
        || requested.unwrap_or(name).starts_with("hugepages-")
        || requested.is_some_and(|name| name.contains('/') && !name.contains("kubernetes.io/"))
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
        let scopes = plain.chain(tests).collect();
        Self {
            meta: metadata.meta(),
            hard: status.hard,
            used: status.used,
            wanted: spec.hard,
            scopes,
        }
    }
}
