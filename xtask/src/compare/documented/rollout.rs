//! A model of where a Deployment's rollout comes to rest while no pod turns ready.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::Fields;
use crate::compare::state::{State, size_of, template_of};

const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";

/// The sizes of the ReplicaSets that are not empty, by template.
pub(super) type Sizes = BTreeMap<String, i64>;

pub(super) fn sizes(state: &State) -> Sizes {
    let active = state.replica_sets().filter(|set| size_of(set) > 0);
    active.map(|set| (template_of(set).to_owned(), size_of(set))).collect()
}

pub(super) fn revision_of(object: &Value) -> i64 {
    object.text(REVISION).parse().unwrap_or(0)
}

/// The limits of a Deployment, in pods.
pub(super) struct Limits {
    pub(super) max_pods: i64,
    pub(super) min_available: i64,
}

impl Limits {
    pub(super) fn of(deployment: &Value) -> Self {
        let (replicas, strategy) = (size_of(deployment), &deployment["spec"]["strategy"]);
        let surge = rounded_up(&strategy["rollingUpdate"]["maxSurge"], replicas);
        let unavailable = scaled(&strategy["rollingUpdate"]["maxUnavailable"], replicas) / 100;
        let least = i64::from(surge == 0 && strategy["type"] == "RollingUpdate");
        Self {
            max_pods: replicas + surge,
            min_available: (replicas - unavailable.max(least)).max(0),
        }
    }
}

/// A count, or a percentage of `total`.
pub(super) fn rounded_up(limit: &Value, total: i64) -> i64 {
    (scaled(limit, total) + 99) / 100
}

/// In hundredths.
fn scaled(limit: &Value, total: i64) -> i64 {
    let percent = limit.as_str().and_then(|text| text.strip_suffix('%')?.parse::<i64>().ok());
    percent.map_or(100 * limit.number(""), |percent| total * percent)
}

/// Whether a pod of another template may still be running.
pub(super) fn has_pods_besides(state: &State, template: &str) -> bool {
    state.pods().any(|pod| pod.owned && !pod.health.has_ended() && pod.template != template)
}

/// Where the sets of `start` rest under the Deployment of `end`. Only `end` can tell whether the
/// pods that Recreate waits for have gone.
pub(super) fn resting_sizes(start: &State, end: &State) -> Sizes {
    let (deployment, current) = (end.workload(), end.current_template());
    let mut sizes = sizes(start);
    if deployment["spec"]["paused"] == true {
        return sizes;
    }
    let (replicas, size) = (size_of(deployment), sizes.get(current).copied().unwrap_or(0));
    if deployment.text("/spec/strategy/type") == "Recreate" {
        let size = if has_pods_besides(end, current) { size.min(replicas) } else { replicas };
        sizes = Sizes::from([(current.to_owned(), size)]);
    } else {
        while roll(&mut sizes, start, end) {}
    }
    sizes.retain(|_, size| *size > 0);
    sizes
}

/// Grows the current set or else takes one old pod away, and says whether it could.
fn roll(sizes: &mut Sizes, start: &State, end: &State) -> bool {
    let (deployment, current) = (end.workload(), end.current_template());
    let Limits { max_pods, min_available } = Limits::of(deployment);
    let total: i64 = sizes.values().sum();
    let size = sizes.entry(current.to_owned()).or_default();
    let grown = (*size + (max_pods - total).max(0)).min(size_of(deployment));
    if std::mem::replace(size, grown) != grown {
        return true;
    }

    let mut sets: Vec<_> = start.replica_sets().collect();
    sets.sort_by_key(|set| revision_of(set));
    let size = |set: &Value| sizes.get(template_of(set)).copied().unwrap_or(0);
    let ready = |set: &Value| set.number("/status/readyReplicas").min(size(set));
    let available = |set: &Value| set.number("/status/availableReplicas").min(size(set));
    let sum = |count: &dyn Fn(&Value) -> i64| sets.iter().map(|set| count(set)).sum::<i64>();
    let (all_ready, all_available) = (sum(&ready), sum(&available));
    let old = || sets.iter().filter(|set| template_of(set) != current && size(set) > 0);
    // New pods that are not available count for nothing.
    let is_spare = sum(&|set| if template_of(set) == current { available(set) } else { size(set) })
        > min_available;
    let may_lose_ready = all_ready > all_available.max(min_available);
    let victim = (old().find(|set| size(set) > ready(set)))
        .or_else(|| old().find(|set| may_lose_ready && available(set) == 0))
        .or_else(|| old().find(|_| all_available > min_available));
    let Some(victim) = victim.filter(|_| is_spare) else { return false };
    sizes.entry(template_of(victim).to_owned()).and_modify(|size| *size -= 1);
    true
}
