//! The rules, selectors and conditions that choose the requests of a webhook or a policy.

use std::collections::HashSet;

use rollcall_cel::admission::{Compiler, Declarations, ResultType};
use serde_json::{Value, json};

use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format, metadata};

const MAX_CONDITIONS: usize = 64;
const SELECTORS: [&str; 2] = ["namespaceSelector", "objectSelector"];
/// A webhook has the first, and a policy or a binding the others.
const RULE_LISTS: [&str; 3] = ["rules", "resourceRules", "excludeResourceRules"];

/// Of a webhook, or of `MatchResources`.
pub(super) fn set_defaults(matcher: &mut Value) {
    matcher.fill("matchPolicy", "Equivalent");
    SELECTORS.iter().for_each(|selector| matcher.fill(selector, json!({})));
    for list in RULE_LISTS {
        matcher.each(list).for_each(|rule| rule.fill("scope", "*"));
    }
}

/// A webhook, or `MatchResources`.
pub(super) fn check(matcher: &FieldPath<'_>) {
    matcher.get("matchPolicy").one_of(&["Equivalent", "Exact"]);
    SELECTORS.iter().for_each(|selector| metadata::selector(&matcher.get(selector)));
    for list in RULE_LISTS {
        matcher.get(list).items().for_each(|item| rule(&item));
    }
}

fn rule(rule: &FieldPath<'_>) {
    let [names, operations, versions] =
        ["resourceNames", "operations", "apiVersions"].map(|field| rule.get(field));
    names.items().for_each(|name| name.conforms(format::path_segment));
    names.distinct_items();
    operations.require().wildcard_alone("operations");
    for operation in operations.items() {
        operation.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"]);
    }
    rule.get("apiGroups").require().wildcard_alone("API groups");
    versions.require().wildcard_alone("API versions");
    for version in versions.items() {
        version.require();
    }
    resources(rule.get("resources").require());
    rule.get("scope").one_of(&["*", "Cluster", "Namespaced"]);
}

/// No entry may follow a wildcard that covers it.
fn resources(resources: &FieldPath<'_>) {
    let mut earlier = HashSet::new();
    for entry in resources.items() {
        let text = entry.require().text();
        let Some((resource, subresource)) = text.split_once('/') else { continue };
        for wildcard in [format!("{resource}/*"), format!("*/{subresource}")] {
            entry.invalid_if(
                earlier.contains(&*wildcard),
                format_args!("if '{wildcard}' is present, must not specify {text}"),
            );
        }
        earlier.insert(text);
    }
    resources.invalid_if(
        resources.count() > 1 && resources.lists("*/*"),
        "if '*/*' is present, must not specify other resources",
    );
    // The real server looks only at the last entry that has no subresource.
    let last_plain =
        resources.texts().filter(|text| !text.is_empty() && !text.contains('/')).last();
    resources.invalid_if(
        resources.lists("*") && last_plain != Some("*"),
        "if '*' is present, must not specify other resources without subresources",
    );
}

pub(super) fn conditions(conditions: &FieldPath<'_>, has_params: bool) {
    conditions.at_most_items(MAX_CONDITIONS);
    let compiler =
        Compiler::new(Declarations { params: has_params, authorizer: true, variables: false });
    let mut names = HashSet::new();
    for condition in conditions.items().take_while(|_| !conditions.is_report_full()) {
        let (expression, name) = (condition.get("expression"), condition.get("name"));
        let source = expression.text().trim();
        if source.is_empty() {
            expression.missing("");
        } else if let Err(error) = compiler.compile(source, ResultType::Bool) {
            expression.invalid_showing(Quoted(source), error);
        }
        name.require_conforming(format::qualified_name);
        name.unique(&mut names);
    }
}
