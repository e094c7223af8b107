//! `x-kubernetes-validations`: the CEL rules of a definition's schema.
//!
//! This module compiles them into a tree, [`check`] refuses a definition for its rules, and
//! [`validate`] refuses an object by them.

mod check;
mod validate;

use std::collections::BTreeMap;

pub(crate) use check::check_schema;
use rollcall_cel::rule::Expression;
use rollcall_cel::{CompileError, Schema};
use serde_json::Value;

use super::field_path;
use crate::Fields;

const KEYWORD: &str = "x-kubernetes-validations";

/// The compiled rules of one version of a definition.
#[derive(Debug, Default)]
pub(crate) struct Rules(Option<Node>);

/// A node of the schema that has rules, or has some below it.
#[derive(Debug)]
struct Node {
    rules: Vec<Rule>,
    /// Types are read only from the first node with rules down, which keeps most of a large schema
    /// out of memory.
    schema: Option<Schema>,
    properties: BTreeMap<String, Node>,
    additional_properties: Option<Box<Node>>,
    items: Option<Box<Node>>,
}

#[derive(Debug)]
struct Rule {
    /// As the definition has it.
    spec: Value,
    expression: Result<Expression, CompileError>,
    message_expression: Option<Result<Expression, CompileError>>,
    /// From the node, as errors write it. `None` if the rule has none, or an invalid one.
    field_path: Option<String>,
}

impl Rules {
    pub(crate) fn compile(schema: &Value) -> Self {
        Self(Node::compile(schema, None, true))
    }
}

impl Node {
    fn compile(json: &Value, known: Option<&Schema>, is_root: bool) -> Option<Self> {
        let specs = json.as_object()?.get(KEYWORD).map_or(&[][..], Fields::items);
        let read = || (!specs.is_empty()).then(|| Schema::new(json, is_root));
        let schema = known.cloned().or_else(read);
        let element = |keyword| {
            Self::compile(&json[keyword], schema.as_ref().and_then(Schema::element), false)
                .map(Box::new)
        };
        let (items, additional_properties) = (element("items"), element("additionalProperties"));
        let property = |(name, json): (&String, _)| {
            let known = schema.as_ref().and_then(|schema| schema.property(name));
            Self::compile(json, known, false).map(|node| (name.clone(), node))
        };
        let properties: BTreeMap<_, _> =
            json["properties"].entries().filter_map(property).collect();

        if specs.is_empty()
            && properties.is_empty()
            && items.is_none()
            && additional_properties.is_none()
        {
            return None;
        }
        let typed = schema.iter().filter(|schema| schema.is_typed());
        let rules =
            typed.flat_map(|schema| specs.iter().map(|spec| Rule::compile(spec, schema, json)));
        Some(Self { rules: rules.collect(), schema, properties, additional_properties, items })
    }
}

impl Rule {
    fn compile(spec: &Value, schema: &Schema, node: &Value) -> Self {
        let expression =
            Expression::rule(spec["rule"].text(), schema, spec["optionalOldSelf"] == true);
        let message = spec["messageExpression"].text();
        let message_expression = expression
            .as_ref()
            .ok()
            .filter(|_| !message.is_empty())
            .map(|rule| rule.message(message));
        let field_path = field_path::resolve(spec["fieldPath"].text(), node, true).ok();
        let field_path = field_path.map(|(path, _)| path).filter(|path| !path.is_empty());
        Self { spec: spec.clone(), expression, message_expression, field_path }
    }
}

/// The server's words for a rule that does not compile.
fn describe(error: &CompileError) -> String {
    match error {
        CompileError::ResultType { expected, .. } => {
            format!("cel expression must evaluate to {expected}")
        }
        other => other.to_string(),
    }
}
