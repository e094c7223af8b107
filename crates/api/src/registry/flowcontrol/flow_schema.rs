//! FlowSchemas.

use serde_json::Value;

use super::{SHARED, keep_if_mandatory};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format};

const VERBS: [&str; 9] =
    ["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
/// Each kind of subject, and the field that describes it.
const SUBJECTS: [(&str, &str); 3] =
    [("Group", "group"), ("ServiceAccount", "serviceAccount"), ("User", "user")];

pub(in crate::registry) const FLOW_SCHEMA: Strategy = Strategy { set_defaults, validate, ..SHARED };

fn set_defaults(schema: &mut Value) {
    if schema["spec"]["matchingPrecedence"] == 0 {
        schema["spec"].set("matchingPrecedence", 1000);
    }
}

fn validate(schema: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let spec = schema.get("spec");
    keep_if_mandatory(&spec, attributes);
    let precedence = spec.get("matchingPrecedence");
    match precedence.int() {
        ..=0 => precedence.invalid("must be a positive value"),
        1 => precedence.invalid_if(
            &*attributes.key.name != "exempt",
            "only the schema named 'exempt' may have matchingPrecedence 1",
        ),
        number => precedence.invalid_if(number > 10_000, "must not be greater than 10000"),
    }
    let methods = ["ByNamespace", "ByUser"];
    if let Some(method) = spec.present("distinguisherMethod")
        && !methods.contains(&method.get("type").text())
    {
        method.get("type").with_value(method.value).one_of(&methods);
    }
    spec.get("priorityLevelConfiguration")
        .get("name")
        .require_saying("must reference a priority level")
        .dns_subdomain();
    for rule in spec.get("rules").items() {
        let subjects = rule.get("subjects");
        subjects
            .require_saying("subjects must contain at least one value")
            .items()
            .for_each(|item| subject(&item));
        let (resources, others) = (rule.get("resourceRules"), rule.get("nonResourceRules"));
        if !resources.exists() && !others.exists() {
            rule.missing("at least one of resourceRules and nonResourceRules has to be non-empty");
        }
        resources.items().for_each(|item| resource_rule(&item));
        others.items().for_each(|item| non_resource_rule(&item));
    }
}

fn subject(subject: &FieldPath<'_>) {
    let given = subject.get("kind");
    if !given.passes(|| given.one_of(&SUBJECTS.map(|(kind, _)| kind))) {
        return;
    }
    for (kind, field) in SUBJECTS {
        let details = subject.get(field);
        if kind != given.text() {
            details.forbid_if(
                details.exists(),
                format_args!("{field} is forbidden when subject kind is not '{kind}'"),
            );
        } else if details
            .require_saying(format_args!("{field} is required when subject kind is '{kind}'"))
            .exists()
        {
            let name = details.get("name");
            name.require();
            if kind == "ServiceAccount" {
                if name.text() != "*" {
                    name.dns_subdomain();
                }
                details
                    .get("namespace")
                    .require_saying("must specify namespace for service account")
                    .dns_label();
            }
        }
    }
}

fn verbs(verbs: &FieldPath<'_>) {
    verbs.require_saying("verbs must contain at least one value").wildcard_alone("verbs");
    if !verbs.lists("*") && !verbs.texts().all(|verb| VERBS.contains(&verb)) {
        verbs.unsupported(VERBS.iter().map(|verb| Quoted(verb)));
    }
}

fn resource_rule(rule: &FieldPath<'_>) {
    verbs(&rule.get("verbs"));
    rule.get("apiGroups")
        .require_saying("resource rules must supply at least one api group")
        .wildcard_alone("api groups");
    rule.get("resources")
        .require_saying("resource rules must supply at least one resource")
        .wildcard_alone("resources");
    let namespaces = rule.get("namespaces");
    if !rule.get("clusterScope").exists() {
        namespaces.require_saying(
            "resource rules that are not cluster scoped must supply at least one namespace",
        );
    }
    if namespaces.lists("*") {
        return namespaces.wildcard_alone("namespaces");
    }
    for namespace in namespaces.items() {
        for fault in format::dns_label(namespace.text()) {
            namespace.invalid(format_args!(
                "each member of this list must be '*' or a DNS-1123 label; {fault}"
            ));
        }
    }
}

fn non_resource_rule(rule: &FieldPath<'_>) {
    verbs(&rule.get("verbs"));
    let urls = rule.get("nonResourceURLs");
    if urls.require_saying("nonResourceURLs must contain at least one value").lists("*") {
        return urls.wildcard_alone("non-resource URLs");
    }
    for url in urls.items() {
        url.invalid(match url.text() {
            "" => "must not be empty",
            path if !path.starts_with('/') => "must start with slash",
            path if path.contains(' ') => "must not contain white-space",
            path if path.contains("//") => "must not contain double slash",
            path if path.strip_suffix("/*").unwrap_or(path).contains('*') => {
                "wildcard can only do suffix matching"
            }
            _ => continue,
        });
    }
}
