//! `rbac.authorization.k8s.io`: roles and bindings, with and without a namespace.

use serde_json::Value;

use super::Strategy;
use super::built_in::old_at;
use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, format, metadata};

const GROUP: &str = "rbac.authorization.k8s.io";

pub(super) const ROLE: Strategy =
    Strategy { creates_on_update: true, validate: validate_role, ..Strategy::PLAIN };

pub(super) const BINDING: Strategy = Strategy { set_defaults, validate: validate_binding, ..ROLE };

fn validate_role(role: &FieldPath<'_>, attributes: &Attributes<'_>) {
    for rule in role.get("rules").items() {
        rule.get("verbs").require_saying("verbs must contain at least one value");
        let Some(urls) = rule.present("nonResourceURLs") else {
            rule.get("apiGroups")
                .require_saying("resource rules must supply at least one api group");
            rule.get("resources")
                .require_saying("resource rules must supply at least one resource");
            continue;
        };
        urls.invalid_if(
            attributes.kind.is_namespaced(),
            "namespaced rules cannot apply to non-resource URLs",
        );
        urls.invalid_if(
            ["apiGroups", "resources", "resourceNames"]
                .iter()
                .any(|field| rule.get(field).exists()),
            "rules cannot apply to both regular resources and non-resource URLs",
        );
    }
    let Some(aggregation) = role.present("aggregationRule") else { return };
    let selectors = aggregation.get("clusterRoleSelectors");
    selectors
        .require_saying("at least one clusterRoleSelector required if aggregationRule is non-nil");
    for selector in selectors.items() {
        if !selector.passes(|| metadata::selector(&selector)) {
            selector.invalid_showing("null", "invalid label selector.");
        }
    }
}

fn set_defaults(binding: &mut Value) {
    if binding["roleRef"]["apiGroup"] == "" {
        binding["roleRef"].set("apiGroup", GROUP);
    }
    for subject in binding
        .each("subjects")
        .filter(|subject| matches!(subject["kind"].text(), "User" | "Group"))
    {
        subject.fill("apiGroup", GROUP);
    }
}

fn validate_binding(binding: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (role, is_namespaced) = (binding.get("roleRef"), attributes.kind.is_namespaced());
    let [group, kind, name] = ["apiGroup", "kind", "name"].map(|field| role.get(field));
    group.one_of(&[GROUP]);
    kind.one_of(if is_namespaced { &["Role", "ClusterRole"] } else { &["ClusterRole"] });
    name.require_conforming(format::path_segment);
    binding.get("subjects").items().for_each(|item| subject(&item, is_namespaced));
    if role.differs_from(old_at(attributes, "/roleRef")) {
        let shown = format_args!(
            r#"{{"APIGroup":{},"Kind":{},"Name":{}}}"#,
            group.value, kind.value, name.value
        );
        role.invalid_showing(shown, "cannot change roleRef");
    }
}

fn subject(subject: &FieldPath<'_>, is_namespaced: bool) {
    let [name, kind, group] = ["name", "kind", "apiGroup"].map(|field| subject.get(field));
    name.require();
    match kind.text() {
        "ServiceAccount" => {
            name.dns_subdomain();
            group.one_of(&[""]);
            if !is_namespaced {
                subject.get("namespace").require();
            }
        }
        "User" | "Group" => group.one_of(&[GROUP]),
        _ => kind.one_of(&["ServiceAccount", "User", "Group"]),
    }
}
