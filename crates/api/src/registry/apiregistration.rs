//! `apiregistration.k8s.io`: APIServices.

use serde_json::{Value, json};

use super::Strategy;
use super::built_in::{keep_metadata, not_enforced};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format, network, x509};

const SHARED: Strategy = Strategy { needs_resource_version: true, ..Strategy::PLAIN };

pub(super) const API_SERVICE: Strategy = Strategy {
    set_defaults: |api| {
        api.pointer_mut("/spec/service").into_iter().for_each(|service| service.fill("port", 443))
    },
    prepare,
    validate,
    warnings: |api, _| match api["spec"].get("service") {
        Some(_) => not_enforced("aggregated APIs", "never calls them"),
        None => Vec::new(),
    },
    ..SHARED
};

pub(super) const STATUS: Strategy = Strategy {
    prepare: keep_metadata,
    validate: |api, _| {
        for condition in api.get("status").get("conditions").items() {
            condition.get("status").one_of(&["True", "False", "Unknown"]);
        }
    },
    ..SHARED
};

fn prepare(api: &mut Value, attributes: &Attributes<'_>) {
    if attributes.is_creation() && api["spec"].get("service").is_none() {
        let available = json!({
            "type": "Available", "status": "True", "lastTransitionTime": attributes.now,
            "reason": "Local", "message": "Local APIServices are always available",
        });
        api["status"].set("conditions", json!([available]));
    }
}

fn validate(api: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = api.get("spec");
    let [group, version, service, bundle, is_insecure] =
        ["group", "version", "service", "caBundle", "insecureSkipTLSVerify"]
            .map(|field| spec.get(field));
    let (name, expected) = (&*attributes.key.name, format!("{}.{}", version.text(), group.text()));
    api.get("metadata").get("name").invalid_if(
        !name.is_empty() && name != expected && format::path_segment(name).is_empty(),
        format_args!("must be `spec.version+\".\"+spec.group`: {}", Quoted(&expected)),
    );
    if version.text() != "v1" {
        group.require_saying("only v1 may have an empty group and it better be legacy kube");
    }
    group.dns_subdomain();
    version.conforms(format::dns_1035_label);
    for (field, max) in [("groupPriorityMinimum", 20_000), ("versionPriority", 1000)] {
        let is_valid = (1..=max).contains(&spec.get(field).int());
        spec.get(field).invalid_if(!is_valid, format_args!("must be positive and less than {max}"));
    }
    if service.exists() {
        service.get("namespace").require();
        service.get("name").require();
        network::backend_port(&service.get("port"));
        is_insecure.invalid_if(
            is_insecure.exists() && bundle.exists(),
            "may not be true if caBundle is present",
        );
    } else {
        if bundle.exists() {
            let size = format!("{} bytes", x509::decoded(bundle.value).len());
            bundle.invalid_showing(Quoted(&size), "local APIServices may not have a caBundle");
        }
        is_insecure.invalid_if(
            is_insecure.exists(),
            "local APIServices may not have insecureSkipTLSVerify",
        );
    }
}
