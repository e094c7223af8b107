//! Mutating and validating webhook configurations.

use std::collections::HashSet;

use serde_json::Value;

use super::{FAILURE_POLICIES, SHARED, matching};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{self, FieldPath, format, network};

pub(in crate::registry) const CONFIGURATION: Strategy =
    Strategy { set_defaults, validate, ..SHARED };

fn set_defaults(configuration: &mut Value) {
    let is_mutating = configuration["kind"] == "MutatingWebhookConfiguration";
    for webhook in configuration.each("webhooks") {
        matching::set_defaults(webhook);
        webhook.fill("failurePolicy", "Fail");
        webhook.fill("timeoutSeconds", 10);
        webhook.fill("reinvocationPolicy", is_mutating.then_some("Never"));
        if let Some(service) = webhook.pointer_mut("/clientConfig/service") {
            service.fill("port", 443);
        }
    }
}

fn validate(configuration: &FieldPath<'_>, _: &Attributes<'_>) {
    let mut names = HashSet::new();
    for webhook in configuration.get("webhooks").items() {
        let [name, side_effects, timeout] =
            ["name", "sideEffects", "timeoutSeconds"].map(|field| webhook.get(field));
        network::fully_qualified(&name, name.text(), 3);
        matching::check(&webhook);
        webhook.get("failurePolicy").one_of(&FAILURE_POLICIES);
        if side_effects.exists() {
            side_effects.one_of(&["None", "NoneOnDryRun"]);
        } else {
            side_effects.missing("must specify one of None, NoneOnDryRun");
        }
        timeout.invalid_if(
            !(1..=30).contains(&timeout.int()),
            "the timeout value must be between 1 and 30 seconds",
        );
        webhook.get("reinvocationPolicy").one_of_if_present(&["IfNeeded", "Never"]);
        let client = webhook.get("clientConfig");
        match (client.present("url"), client.present("service")) {
            (Some(path), None) => validation::webhook::url(&path),
            (None, Some(path)) => service(&path),
            _ => client.missing("exactly one of url or service is required"),
        }
        matching::conditions(&webhook.get("matchConditions"), false);
        review_versions(&webhook.get("admissionReviewVersions"));
        name.unique(&mut names);
    }
}

fn review_versions(versions: &FieldPath<'_>) {
    let mut seen = HashSet::new();
    for version in versions.require_saying("must specify one of v1, v1beta1").items() {
        if seen.insert(version.text()) {
            version.conforms(format::dns_1035_label);
        } else {
            version.invalid("duplicate version");
        }
    }
    versions.invalid_if(
        versions.is_set() && !versions.lists("v1") && !versions.lists("v1beta1"),
        "must include at least one of v1, v1beta1",
    );
}

fn service(service: &FieldPath<'_>) {
    // The real server reports each of these two under the other's name.
    let mut swapped = service.value.clone();
    swapped.set("name", service.value["namespace"].clone());
    swapped.set("namespace", service.value["name"].clone());
    validation::webhook::service(&service.with_value(&swapped));
}
