//! StatefulSets.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::apps::{check_lasting, check_selector};
use super::{check_selected, prepare_template, warn_of_template};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::core::claim;
use crate::registry::pod::template;
use crate::validation::{FieldPath, int_or_percent, is_semantically_equal};

const IMMUTABLE_FIELDS: [&str; 4] =
    ["selector", "serviceName", "volumeClaimTemplates", "podManagementPolicy"];

pub(super) fn prepare(set: &mut Value, attributes: &Attributes<'_>) {
    prepare_template(set, attributes);
    let is_in_use = attributes
        .old_spec()
        .is_some_and(|old| old.pointer("/updateStrategy/rollingUpdate/maxUnavailable").is_some());
    if !is_in_use
        && !attributes.state.config.alpha_features.of_workloads
        && let Some(limits) = set.pointer_mut("/spec/updateStrategy/rollingUpdate")
    {
        limits.remove("maxUnavailable");
    }
}

pub(super) fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (spec, old) = (root.get("spec"), attributes.old_spec());
    let policy = spec.get("podManagementPolicy");
    policy.invalid_if(
        !matches!(policy.text(), "OrderedReady" | "Parallel"),
        "must be 'OrderedReady' or 'Parallel'",
    );
    strategy(&spec.get("updateStrategy"));
    for field in ["whenDeleted", "whenScaled"] {
        spec.get("persistentVolumeClaimRetentionPolicy").get(field).one_of(&["Retain", "Delete"]);
    }
    if old.is_none() {
        spec.get("volumeClaimTemplates")
            .items()
            .for_each(|template| claim::check_spec(&template.get("spec")));
        spec.get("serviceName").dns_label();
    }
    spec.get("replicas").not_negative();
    spec.get("minReadySeconds").not_negative();
    spec.get("ordinals").get("start").not_negative();

    let (selector, template) = (spec.get("selector"), spec.get("template"));
    if check_selector(selector.require(), "statefulset") {
        check_selected(&template, selector.value);
        let is_new = |field| old.is_none_or(|old| old[field] != spec.value[field]);
        if is_new("template") || is_new("volumeClaimTemplates") {
            template::check(&template.with_value(&as_in_a_pod(spec.value)), None);
        }
    } else {
        selector.invalid("");
    }
    check_lasting(&template.get("spec"), "StatefulSet");

    let is_changed = |old: &Value| {
        IMMUTABLE_FIELDS.iter().any(|field| !is_semantically_equal(&old[field], &spec.value[field]))
    };
    spec.forbid_if(old.is_some_and(is_changed), "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden");
}

fn strategy(strategy: &FieldPath<'_>) {
    let limits = strategy.get("rollingUpdate");
    match strategy.get("type").text() {
        "OnDelete" => {
            limits.invalid_if(limits.is_set(), "only allowed for updateStrategy 'RollingUpdate'")
        }
        "RollingUpdate" => {
            limits.get("partition").not_negative();
            if let Some(unavailable) = limits.present("maxUnavailable") {
                int_or_percent::check_share(&unavailable);
                unavailable.invalid_if(int_or_percent::number(&unavailable) == 0, "cannot be 0");
            }
        }
        _ => strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),
    }
}

/// The template with a volume for each claim, and without the names that the controller sets.
fn as_in_a_pod(spec: &Value) -> Value {
    let mut template = spec["template"].clone();
    let Some(pod) = template.get_mut("spec") else { return template };
    pod.remove("hostname");
    pod.remove("subdomain");
    let claims: BTreeSet<_> = spec["volumeClaimTemplates"]
        .items()
        .iter()
        .map(|claim| claim["metadata"]["name"].text())
        .collect();
    let mounted = claims
        .iter()
        .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    let own =
        pod["volumes"].items().iter().filter(|volume| !claims.contains(volume["name"].text()));
    let volumes: Value = mounted.chain(own.cloned()).collect();
    pod.set("volumes", volumes);
    template
}

pub(super) fn warnings(set: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(set, |root| {
        let spec = root.get("spec");
        warn_of_template(&spec.get("template"), attributes);
        for template in spec.get("volumeClaimTemplates").items() {
            // The real server has two wrong paths for it.
            let path = if attributes.old.is_some() { template.get("Spec") } else { template };
            claim::warn_of_spec(&path.with_value(&template.value["spec"]));
        }
        let limit = spec.get("revisionHistoryLimit");
        if limit.int() < 0 {
            limit.warn(
                "a negative value retains all historical revisions; a value >= 0 is recommended",
            );
        }
    })
}
