//! LimitRanger: defaults for containers' resources, and bounds for containers, pods and claims.

use std::collections::HashSet;
use std::sync::Arc;

use rollcall_objects::pod::{PodSpec, ResourceRequirements};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Quantity, ResourceList, Text, null_as_default};
use serde::Deserialize;
use serde_json::{Value, json};

use super::forbidden;
use crate::attributes::Attributes;
use crate::errors::{Result, aggregate};
use crate::json::Edit;
use crate::{Fields, Subresource, defaults};

#[derive(Default, Deserialize)]
#[serde(default)]
struct LimitRange {
    spec: LimitRangeSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LimitRangeSpec {
    #[serde(deserialize_with = "null_as_default")]
    limits: Vec<Limit>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limit {
    /// `Container`, `Pod` or `PersistentVolumeClaim`.
    #[serde(rename = "type")]
    subject: Text,
    min: ResourceList,
    max: ResourceList,
    default: ResourceList,
    default_request: ResourceList,
    max_limit_request_ratio: ResourceList,
}

/// Fills in the requests and limits that containers lack, and says so in an annotation.
pub(super) fn mutate(attributes: &Attributes<'_>, pod: &mut Value) -> Result<()> {
    if attributes.kind != Kind::POD {
        return Ok(());
    }
    for range in ranges(attributes)? {
        let limits = || range.spec.limits.iter().filter(|limit| limit.subject == "Container");
        let fallbacks: [(_, ResourceList); 2] = [
            ("request", limits().flat_map(|limit| limit.default_request.clone()).collect()),
            ("limit", limits().flat_map(|limit| limit.default.clone()).collect()),
        ];
        let mut notes = Vec::new();
        for (list, noun) in [("containers", "container"), ("initContainers", "init container")] {
            for container in pod["spec"].each(list) {
                for (side, amounts) in &fallbacks {
                    let filled = fill_in(&mut container["resources"], &format!("{side}s"), amounts);
                    if !filled.is_empty() {
                        let (filled, name) = (filled.join(", "), container["name"].text());
                        notes.push(format!("{filled} {side} for {noun} {name}"));
                    }
                }
            }
        }
        if !notes.is_empty() {
            let note = format!("LimitRanger plugin set: {}", notes.join("; "));
            pod["metadata"]["annotations"]["kubernetes.io/limit-ranger"] = note.into();
            // The pod's own requests follow its containers', and the next update must not change them.
            defaults::pod_level_requests(&mut pod["spec"]);
        }
    }
    Ok(())
}

/// Returns the resources that were missing.
fn fill_in<'a>(resources: &mut Value, side: &str, amounts: &'a ResourceList) -> Vec<&'a str> {
    let mut filled = Vec::new();
    for (name, amount) in amounts {
        if resources.get(side).and_then(|given| given.get(&**name)).is_none() {
            resources[side][&**name] = json!(amount);
            filled.push(&**name);
        }
    }
    filled
}

pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let ranges = ranges(attributes)?;
    if ranges.is_empty() {
        return Ok(());
    }
    let subjects = subjects(attributes.kind, &object["spec"]).map_err(StatusError::internal)?;
    for range in ranges {
        let mut errors = Vec::new();
        for limit in &range.spec.limits {
            let bounded = subjects.iter().filter(|(subject, _)| limit.subject == *subject);
            errors.extend(bounded.flat_map(|(_, resources)| limit.violations(resources)));
        }
        let mut seen = HashSet::new();
        errors.retain(|error| seen.insert(error.clone()));
        if !errors.is_empty() {
            return Err(forbidden(attributes, object, aggregate(&errors)));
        }
    }
    Ok(())
}

/// The LimitRanges that apply to a write.
fn ranges(attributes: &Attributes<'_>) -> Result<Vec<Arc<LimitRange>>> {
    let is_concerned = attributes.creates(Kind::POD)
        || attributes.updates(Kind::POD, Subresource::Resize)
        || attributes.writes(Kind::PERSISTENT_VOLUME_CLAIM);
    // It must stay possible to remove a finalizer.
    let is_leaving = |old: &Value| old["metadata"]["deletionTimestamp"].is_string();
    if !is_concerned || attributes.old.is_some_and(is_leaving) {
        return Ok(Vec::new());
    }
    let ranges = attributes.state.store.in_namespace(Kind::LIMIT_RANGE, &attributes.key.namespace);
    ranges.map(|range| range.view()).collect()
}

/// Each thing in an object that a limit can be about, with what it asks for.
fn subjects(
    kind: Kind,
    spec: &Value,
) -> serde_json::Result<Vec<(&'static str, ResourceRequirements)>> {
    if kind == Kind::PERSISTENT_VOLUME_CLAIM {
        let asked = Option::<ResourceRequirements>::deserialize(&spec["resources"])?;
        let asked =
            ResourceRequirements { limits: ResourceList::new(), ..asked.unwrap_or_default() };
        return Ok(vec![(kind.name(), asked)]);
    }
    let mut spec = PodSpec::deserialize(spec)?;
    spec.overhead.clear();
    let total = spec.resources();
    let total = ResourceRequirements { requests: total.requests, limits: total.limits };
    let containers = spec.containers.into_iter().chain(spec.init_containers);
    let containers = containers.map(|container| ("Container", container.resources));
    Ok(containers.chain([("Pod", total)]).collect())
}

impl Limit {
    fn violations(&self, asked: &ResourceRequirements) -> Vec<String> {
        let (subject, is_claim) = (&self.subject, self.subject == "PersistentVolumeClaim");
        let request = |name| ("request", asked.requests.get(name).copied());
        let limit = |name| ("limit", asked.limits.get(name).copied());
        let minimums = self.min.iter().filter_map(|(name, min)| {
            let fault = out_of_bounds(request(name), limit(name), |amount| amount < *min)?;
            Some(format!("minimum {name} usage per {subject} is {min}{fault}"))
        });
        let maximums = self.max.iter().filter_map(|(name, max)| {
            let required = if is_claim { request(name) } else { limit(name) };
            let fault = out_of_bounds(required, request(name), |amount| amount > *max)?;
            Some(format!("maximum {name} usage per {subject} is {max}{fault}"))
        });
        let ratios = self.max_limit_request_ratio.iter();
        let ratios = ratios.filter(|_| !is_claim).filter_map(|(name, max)| {
            let fault = out_of_ratio(request(name).1, limit(name).1, *max)?;
            Some(format!("{name} max limit to request ratio per {subject} is {max}, but {fault}"))
        });
        minimums.chain(maximums).chain(ratios).collect()
    }
}

/// A request or a limit, with that word.
type Side = (&'static str, Option<Quantity>);

fn out_of_bounds(
    required: Side,
    optional: Side,
    is_beyond: impl Fn(Quantity) -> bool,
) -> Option<String> {
    if let (word, None) = required {
        return Some(format!(".  No {word} is specified"));
    }
    [required, optional].into_iter().find_map(|(word, amount)| {
        amount.filter(|amount| is_beyond(*amount)).map(|amount| format!(", but {word} is {amount}"))
    })
}

fn out_of_ratio(
    request: Option<Quantity>,
    limit: Option<Quantity>,
    max: Quantity,
) -> Option<String> {
    let millis = |amount: Quantity| (amount.nanos() as f64 / 1e6).ceil();
    let [request, limit] = [request, limit].map(|amount| millis(amount.unwrap_or_default()));
    for (word, amount) in [("request", request), ("limit", limit)] {
        if amount == 0.0 {
            return Some(format!("no {word} is specified or {word} is 0"));
        }
    }
    let ratio = limit / request;
    (ratio * 1000.0 > millis(max)).then(|| format!("provided ratio is {ratio:.6}"))
}
