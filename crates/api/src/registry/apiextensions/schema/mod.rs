//! Checks the `openAPIV3Schema` of a definition.

mod defaults;
mod keywords;
mod structure;

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Fields;
use crate::crd::rules;
use crate::crd::structural::Schema;
use crate::crd::validation::formats;
use crate::validation::{FieldPath, Quoted};

/// The keywords that still hold if the status is validated alone, as the real server names them.
const ALLOWED_WITH_STATUS: &str = "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example XPreserveUnknownFields XValidations";
/// The keywords that hold a list of alternatives.
const JUNCTORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(super) fn check(root: &FieldPath<'_>) {
    let nullable = root.get("nullable");
    nullable.forbid_if(*nullable.value == true, "nullable cannot be true at the root");
    let schema = Schema::compile(root.value);
    let unsupported = keywords::first_unsupported(root.value);
    let is_sound = unsupported.is_none()
        && root.passes(|| structure::check(root))
        && root.passes(|| defaults::check(root, &schema));
    let has_valid_keywords = root.passes(|| keywords::check(root));
    if let Some(why) = unsupported.filter(|_| has_valid_keywords) {
        root.invalid_showing(Quoted(""), why);
    }
    rules::check_schema(root, &schema, is_sound);
}

pub(super) fn check_root_with_status(root: &FieldPath<'_>) {
    if let Some(r#type) = root.find("type").filter(|r#type| r#type.text() != "object") {
        return r#type.invalid(r#"only "object" is allowed as the type at the root of the schema if the status subresource is enabled"#);
    }
    let is_allowed = |keyword: &str| {
        let name = keyword.replace("x-kubernetes-", "x").replace('-', "");
        ALLOWED_WITH_STATUS.split(' ').any(|allowed| allowed.eq_ignore_ascii_case(&name))
    };
    let others = root.value.entries().filter(|(keyword, _)| !is_allowed(keyword));
    let others: Value = others.map(|(keyword, value)| (keyword, value.clone())).collect();
    root.with_value(&others).invalid_if(
        others.entries().next().is_some(),
        format_args!("only [{ALLOWED_WITH_STATUS}] fields are allowed at the root of the schema if the status subresource is enabled"),
    );
}

/// Warns of the formats of strings that are not enforced, unless the definition had them before.
pub(super) fn unknown_formats(definition: &Value, old: Option<&Value>) -> Vec<String> {
    fn all_of(definition: &Value) -> BTreeSet<&str> {
        let roots = definition["spec"]["versions"]
            .items()
            .iter()
            .map(|version| &version["schema"]["openAPIV3Schema"]);
        let strings = roots.flat_map(nodes).filter(|node| node["type"] == "string");
        strings
            .filter_map(|node| node["format"].as_str())
            .filter(|name| formats::named(name).is_none())
            .collect()
    }
    let (new, old) = (all_of(definition), old.map(all_of).unwrap_or_default());
    new.difference(&old).map(|name| format!("unrecognized format {}", Quoted(name))).collect()
}

/// A schema, and all that are within it.
fn nodes(root: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let node = pending.pop()?;
        pending.extend(
            ["additionalProperties", "items", "not"].iter().filter_map(|keyword| node.get(keyword)),
        );
        pending.extend(JUNCTORS.iter().flat_map(|keyword| node[keyword].items()));
        pending.extend(node["properties"].entries().map(|(_, property)| property));
        Some(node)
    })
}

/// Visits the schemas under `allOf`, `anyOf`, `oneOf` and `not`.
fn each_alternative(schema: &FieldPath<'_>, mut visit: impl FnMut(&FieldPath<'_>)) {
    schema.find("not").iter().for_each(&mut visit);
    for keyword in JUNCTORS {
        schema.get(keyword).items().for_each(|alternative| visit(&alternative));
    }
}

/// A field that must have one value: required if it is absent, and invalid if it has another.
fn must_be(field: &FieldPath<'_>, expected: &str, condition: &str) {
    let detail = format_args!("must be {expected} if {condition}");
    match field.value.as_str() {
        None => field.missing(detail),
        Some(found) => field.invalid_if(found != expected, detail),
    }
}
