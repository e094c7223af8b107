//! A definition's `spec.conversion`. Errors name its fields as the real server holds them, without
//! the `webhook` between.

use std::collections::HashSet;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::Fields;
use crate::crd::status;
use crate::json::Edit;
use crate::validation::{FieldPath, format, webhook};

const CA_BUNDLE: &str = "/spec/conversion/webhook/clientConfig/caBundle";
const REVIEW_VERSIONS: [&str; 2] = ["v1", "v1beta1"];

pub(super) fn check(spec: &FieldPath<'_>, old: Option<&Value>) {
    let conversion = spec.get("conversion");
    let (strategy, webhook) = (conversion.get("strategy"), &conversion.value["webhook"]);
    let config = conversion.get("webhookClientConfig").with_value(&webhook["clientConfig"]);
    let versions =
        conversion.get("conversionReviewVersions").with_value(&webhook["conversionReviewVersions"]);
    strategy.invalid_if(
        strategy.text() != "None" && spec.value["preserveUnknownFields"] == true,
        "must be None if spec.preserveUnknownFields is true",
    );
    strategy.require_one_of(&["None", "Webhook"]);
    if strategy.text() != "Webhook" {
        for field in [config, versions] {
            field
                .forbid_if(field.is_set(), "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    client_config(&config);
    // A placeholder, which an injector replaces later, may be there from the start.
    let was_usable = |old: &Value| {
        !status::is_false(old, status::ESTABLISHED)
            && old.pointer(CA_BUNDLE).is_none_or(has_certificate)
    };
    if let Some(bundle) = config.find("caBundle").filter(|_| old.is_some_and(was_usable)) {
        bundle.invalid_if(
            !has_certificate(bundle.value),
            "unable to load root certificates: unable to parse bytes as PEM block",
        );
    }
    review_versions(&versions);
}

fn client_config(config: &FieldPath<'_>) {
    match (config.present("url"), config.present("service")) {
        _ if !config.is_set() => config.missing("required when strategy is set to Webhook"),
        (Some(url), None) => webhook::url(&url),
        (None, Some(service)) => {
            // The real server takes each of the two for the other.
            let mut swapped = service.value.clone();
            swapped.set("name", service.value["namespace"].clone());
            swapped.set("namespace", service.value["name"].clone());
            webhook::service(&service.with_value(&swapped));
        }
        _ => config.missing("exactly one of url or service is required"),
    }
}

fn has_certificate(bundle: &Value) -> bool {
    let is_pem =
        |pem: Vec<u8>| String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----");
    BASE64_STANDARD.decode(bundle.text()).is_ok_and(is_pem)
}

fn review_versions(versions: &FieldPath<'_>) {
    let mut seen = HashSet::new();
    for version in versions.require().items() {
        match seen.insert(version.text()) {
            true => version.conforms(format::dns_1035_label),
            false => version.invalid("duplicate version"),
        }
    }
    versions.invalid_if(
        versions.is_set() && !REVIEW_VERSIONS.iter().any(|known| seen.contains(known)),
        format_args!("must include at least one of {}", REVIEW_VERSIONS.join(", ")),
    );
}
