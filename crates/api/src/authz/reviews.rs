//! The reviews of `authorization.k8s.io`, which are answered and never stored.

use rollcall_objects::Kind;
use rollcall_objects::rbac::{Access, PolicyRule};
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rbac::UserRoles;
use super::{Decision, Mode, authorize};
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;
use crate::validation::FieldPath;
use crate::{Fields, UserInfo};

const SELF_REVIEW: &str = "SelfSubjectAccessReview";
const LOCAL_REVIEW: &str = "LocalSubjectAccessReview";

/// The `status` of one of the three kinds of access review, which `caller` has posted.
pub(crate) fn review_access(
    state: &State,
    kind: Kind,
    review: &Value,
    caller: &UserInfo,
) -> Result<Value> {
    let causes = FieldPath::errors_of(review, |review| validate(kind, review));
    if !causes.is_empty() {
        // The real server has dropped the kind by the time that it complains.
        let nameless = Kind::new(kind.api_version(), "", kind.plural(), false);
        return Err(StatusError::invalid(nameless, "", causes));
    }
    let spec = &review["spec"];
    let named = UserInfo {
        username: spec["user"].text().to_owned(),
        ..UserInfo::deserialize(spec).map_err(StatusError::bad_request)?
    };
    let user = if kind.name() == SELF_REVIEW { caller } else { &named };
    let Decision { is_allowed, reason } = authorize(state, user, &access_in(spec));
    let mut status = json!({"allowed": is_allowed});
    status.set("reason", Some(reason).filter(|reason| !reason.is_empty()));
    Ok(status)
}

/// The `status` of a SelfSubjectRulesReview.
pub(crate) fn review_rules(state: &State, review: &Value, caller: &UserInfo) -> Result<Value> {
    let namespace = review["spec"]["namespace"].text();
    if namespace.is_empty() {
        return Err(StatusError::bad_request("no namespace on request"));
    }
    let any = || vec!["*".into()];
    let everything = PolicyRule {
        verbs: any(),
        api_groups: any(),
        resources: any(),
        non_resource_urls: any(),
        ..PolicyRule::default()
    };
    let modes = &state.config.authorization;
    let held = match modes.contains(&Mode::Rbac) {
        true => UserRoles::of(&state.store, caller, namespace),
        false => UserRoles::default(),
    };
    let rules = || held.rules().chain(modes.contains(&Mode::AlwaysAllow).then_some(&everything));

    let on_resources = rules().filter(|rule| !rule.resources.is_empty());
    let on_resources = on_resources
        .map(|rule| json!(PolicyRule { non_resource_urls: Vec::new(), ..rule.clone() }));
    let on_paths = rules().filter(|rule| !rule.non_resource_urls.is_empty());
    let on_paths = on_paths
        .map(|rule| json!({"verbs": rule.verbs, "nonResourceURLs": rule.non_resource_urls}));
    let mut status = json!({
        "resourceRules": Value::from_iter(on_resources),
        "nonResourceRules": Value::from_iter(on_paths),
        "incomplete": false,
    });
    status.set("evaluationError", held.error(""));
    Ok(status)
}

fn access_in(spec: &Value) -> Access<'_> {
    if let Some(url) = spec.get("nonResourceAttributes").filter(|url| url.is_object()) {
        return Access {
            verb: url["verb"].text(),
            path: Some(url["path"].text()),
            ..Access::default()
        };
    }
    let [verb, group, resource, subresource, namespace, name] =
        ["verb", "group", "resource", "subresource", "namespace", "name"]
            .map(|field| spec["resourceAttributes"][field].text());
    Access { verb, path: None, group, resource, subresource, namespace, name }
}

fn validate(kind: Kind, review: &FieldPath<'_>) {
    let (spec, metadata) = (review.get("spec"), review.get("metadata"));
    let (resource, url) = (spec.get("resourceAttributes"), spec.get("nonResourceAttributes"));
    url.invalid_if(
        resource.is_set() && url.is_set(),
        "cannot be specified in combination with resourceAttributes",
    );
    if !resource.is_set() && !url.is_set() {
        resource.invalid_showing(
            "null",
            "exactly one of nonResourceAttributes or resourceAttributes must be specified",
        );
    }
    let empty = Value::from("");
    if kind.name() != SELF_REVIEW
        && !spec.get("user").is_set()
        && spec.value["groups"].items().is_empty()
    {
        spec.get("user")
            .with_value(&empty)
            .invalid("at least one of user or group must be specified");
    }
    for name in ["fieldSelector", "labelSelector"] {
        resource.find(name).inspect(validate_selector);
    }

    let is_local = kind.name() == LOCAL_REVIEW;
    let may_be_set = |field: &str| field == "managedFields" || is_local && field == "namespace";
    metadata.invalid_if(
        metadata.value.entries().any(|(field, value)| !value.is_null() && !may_be_set(field)),
        if is_local { "must be empty except for namespace" } else { "must be empty" },
    );
    if is_local {
        let namespace = resource.get("namespace");
        if resource.is_set() && namespace.text() != metadata.value["namespace"].text() {
            namespace.with_value(&namespace.text().into()).invalid("must match metadata.namespace");
        }
        url.invalid_if(url.is_set(), "disallowed on this kind of request");
    }
}

/// RBAC does not read selectors, so only their form is checked.
fn validate_selector(selector: &FieldPath<'_>) {
    let (raw, requirements) = (selector.get("rawSelector"), selector.get("requirements"));
    match (raw.is_set(), requirements.value.items().is_empty()) {
        (true, false) => raw.invalid("may not specified at the same time as requirements"),
        (false, true) => requirements.missing(format!(
            "when {selector} is specified, requirements or rawSelector is required"
        )),
        _ => {}
    }
    for requirement in requirements.items() {
        let values = requirement.get("values");
        match (requirement.value["operator"].text(), values.value.items().is_empty()) {
            ("In" | "NotIn", true) => {
                values.missing("must be specified when `operator` is 'In' or 'NotIn'");
            }
            ("Exists" | "DoesNotExist", is_empty) => values.forbid_if(
                !is_empty,
                "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
            ),
            _ => {}
        }
    }
}
