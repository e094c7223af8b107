//! ResourceClaims and their templates.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    MAX_ITEMS, SHARED, attribute_name, configuration, drop_gated, forbid_admin_access, selectors,
    warn_of_selectors,
};
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, format, metadata};

const MAX_SUBREQUESTS: usize = 8;

pub(in crate::registry) const CLAIM: Strategy = Strategy {
    set_defaults: |claim| complete(&mut claim["spec"]),
    validate: |claim, attributes| {
        claim.get("spec").immutable(attributes.old_spec());
        check_spec(&claim.get("spec"), attributes);
    },
    warnings: |claim, _| warnings(&claim["spec"]),
    ..SHARED
};

pub(in crate::registry) const TEMPLATE: Strategy = Strategy {
    set_defaults: |template| complete(&mut template["spec"]["spec"]),
    validate: validate_template,
    warnings: |template, _| warnings(&template["spec"]["spec"]),
    ..SHARED
};

fn complete(spec: &mut Value) {
    let complete_request = |request: &mut Value| {
        drop_gated(request, &["capacity"]);
        complete_tolerations(request);
        request.fill("allocationMode", "ExactCount");
        if request["allocationMode"] == "ExactCount" {
            request.fill("count", 1);
        }
    };
    for request in spec["devices"].each("requests") {
        request.get_mut("exactly").into_iter().for_each(complete_request);
        request.each("firstAvailable").for_each(complete_request);
    }
}

/// Of a request, or of its result.
pub(super) fn complete_tolerations(request: &mut Value) {
    request.each("tolerations").for_each(|toleration| toleration.fill("operator", "Equal"));
}

fn warnings(spec: &Value) -> Vec<String> {
    let requests = spec["devices"]["requests"].items().iter();
    let mut alternatives = requests
        .flat_map(|request| request["firstAvailable"].items().iter().chain([&request["exactly"]]));
    warn_of_selectors(alternatives.any(|request| request.get("selectors").is_some()))
}

fn validate_template(template: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = template.get("spec");
    spec.immutable(attributes.old_spec());
    let metadata = spec.get("metadata");
    metadata::annotations(&metadata.get("annotations"));
    metadata::labels(&metadata.get("labels"));
    for (field, _) in metadata.entries().filter(|(_, value)| value.exists()) {
        metadata.get(field).forbid_if(!matches!(field, "annotations" | "labels"), "cannot be set");
    }
    check_spec(&spec.get("spec"), attributes);
}

fn check_spec(spec: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let devices = spec.get("devices");
    let lists = ["requests", "constraints", "config"].map(|field| devices.get(field));
    lists.iter().for_each(|list| list.at_most_items(MAX_ITEMS));
    let [requests, constraints, config] = lists;
    requests.items().for_each(|item| request(&item));
    requests.distinct_by("name");
    let names = RequestNames::of(spec.value);
    for constraint in constraints.items() {
        names.check_list(&constraint.get("requests"));
        let Some(attribute) =
            constraint.present("matchAttribute").or(constraint.present("distinctAttribute"))
        else {
            constraint.get("matchAttribute").missing("");
            continue;
        };
        attribute_name(&attribute, attribute.text());
        attribute.invalid_if(
            attribute.is_set() && !attribute.text().contains('/'),
            "must include a domain",
        );
    }
    for item in config.items() {
        names.check_list(&item.get("requests"));
        configuration(&item);
    }
    let privileged =
        requests.value.items().iter().position(|request| request["exactly"]["adminAccess"] == true);
    if let Some(index) = privileged.filter(|_| attributes.is_creation()) {
        forbid_admin_access(
            &spec.root().get("spec.devices.requests").index(index).get("adminAccess"),
            attributes,
        );
    }
}

fn request(request: &FieldPath<'_>) {
    const EXACTLY_ONE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    request.get("name").conforms(format::dns_label);
    let (exact, alternatives) = (request.get("exactly"), request.get("firstAvailable"));
    alternatives.at_most_items(MAX_SUBREQUESTS);
    alternatives.distinct_by("name");
    for alternative in alternatives.items() {
        alternative.get("name").conforms(format::dns_label);
        devices_wanted(&alternative);
    }
    if exact.exists() {
        devices_wanted(&exact);
    }
    match (exact.exists(), alternatives.exists()) {
        (false, false) => request.missing(EXACTLY_ONE),
        (true, true) => request
            .invalid_showing("null", format_args!("{EXACTLY_ONE}, but multiple fields are set")),
        _ => {}
    }
}

fn devices_wanted(request: &FieldPath<'_>) {
    request.get("deviceClassName").require_conforming(format::dns_subdomain);
    selectors(&request.get("selectors"));
    let (mode, count) = (request.get("allocationMode"), request.get("count"));
    match mode.text() {
        "All" => {
            count.invalid_if(count.exists(), "must not be specified when allocationMode is 'All'")
        }
        "ExactCount" => count.positive(),
        _ => mode.one_of(&["All", "ExactCount"]),
    }
    for toleration in request.get("tolerations").items() {
        let [operator, value] = ["operator", "value"].map(|field| toleration.get(field));
        toleration.get("key").conforms_if_set(format::qualified_name);
        match operator.text() {
            "Exists" => value.invalid_if(value.is_set(), "must be empty for operator `Exists`"),
            "Equal" => value.conforms(format::label_value),
            _ => operator.one_of(&["Equal", "Exists"]),
        }
        toleration.get("effect").one_of_if_present(&["NoExecute", "NoSchedule"]);
    }
}

/// The requests of a claim, as `request` or `request/alternative`.
pub(super) struct RequestNames(HashSet<String>);

impl RequestNames {
    pub(super) fn of(spec: &Value) -> Self {
        let mut names = HashSet::new();
        for request in spec["devices"]["requests"].items() {
            let name = request["name"].text();
            let alternatives = request["firstAvailable"].items().iter().take(MAX_SUBREQUESTS);
            names.extend(
                alternatives.map(|alternative| format!("{name}/{}", alternative["name"].text())),
            );
            names.insert(name.to_owned());
        }
        Self(names)
    }

    pub(super) fn check(&self, name: &FieldPath<'_>) {
        if name.text().matches('/').count() < 2 {
            name.text().split('/').for_each(|part| name.text_conforms(part, format::dns_label));
        }
        name.invalid_if(
            !self.0.contains(name.text()),
            "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
        );
    }

    pub(super) fn check_list(&self, names: &FieldPath<'_>) {
        names.items().for_each(|name| self.check(&name));
        names.at_most_items(MAX_ITEMS);
        names.distinct_items();
    }
}
