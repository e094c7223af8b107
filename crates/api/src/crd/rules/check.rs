//! Refuses a definition whose rules are malformed, do not compile, cost too much, or fail on its
//! own defaults.

use std::cmp::Reverse;

use rollcall_cel::CompileError;
use rollcall_cel::go::quote;
use rollcall_objects::status::StatusCause;
use serde_json::Value;

use super::validate::{Place, Run};
use super::{KEYWORD, Node, Rule, Rules, describe};
use crate::Fields;
use crate::crd::correlation::Old;
use crate::crd::structural::Schema;
use crate::crd::{cause, field_path};
use crate::validation::FieldPath;

/// The most that one rule may be estimated to cost, over all the values that it applies to.
const RULE_COST_LIMIT: u64 = 10_000_000;
const SCHEMA_COST_LIMIT: u64 = 100_000_000;
/// How many of the costliest rules are named when the whole schema costs too much.
const BLAMED_RULES: usize = 4;
const REASONS: [&str; 4] =
    ["FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired"];
const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// Checks the rules of a definition's schema. Unless the rest of it `is_sound`, only their form is
/// checked.
pub(crate) fn check_schema(json: &FieldPath<'_>, schema: &Schema, is_sound: bool) {
    let Rules(Some(root)) = Rules::compile(json.value) else { return };
    let (path, mut defaults) = (json.to_string(), Run::new());
    if is_sound {
        check_defaults(&root, schema, &path, &mut defaults);
    }
    let compiles = is_sound && defaults.causes.is_empty();
    let mut checker = Checker { json, compiles, causes: defaults.causes, costs: Vec::new() };
    checker.visit(
        &root,
        json.value,
        &path,
        Scope { occurrences: Some(1), uncorrelated_list: None },
    );
    checker.check_total_cost(&path);
    json.include(checker.causes);
}

/// A default must pass as an update of itself, and as a new value.
fn check_defaults(node: &Node, schema: &Schema, path: &str, run: &mut Run) {
    if let Some(value) = &schema.default {
        let (before, path) = (run.causes.len(), &format!("{path}.default"));
        run.visit(Place { node, schema, path, value, old: Old::Correlated(value) });
        if run.causes.len() == before {
            run.visit(Place { node, schema, path, value, old: Old::Absent });
        }
    }
    if let Some(items) = &node.items {
        check_defaults(items, schema.item(), &format!("{path}.items"), run);
    }
    for (name, property) in &node.properties {
        check_defaults(
            property,
            schema.field_or_empty(name),
            &format!("{path}.properties[{name}]"),
            run,
        );
    }
}

/// What the nodes above a node mean for its rules.
#[derive(Clone, Copy)]
struct Scope<'a> {
    /// How often it can occur in one object, if every list and map above it is bounded.
    occurrences: Option<u64>,
    /// The path of the outermost list above it whose items have no keys.
    uncorrelated_list: Option<&'a str>,
}

struct Checker<'a> {
    /// The root of the schema, which knows what else is wrong with it.
    json: &'a FieldPath<'a>,
    causes: Vec<StatusCause>,
    /// The server goes on to compile the rules only if the defaults pass.
    compiles: bool,
    costs: Vec<(String, u64)>,
}

impl Checker<'_> {
    /// Returns whether the node, and all below it, is well formed.
    fn visit(&mut self, node: &Node, schema: &Value, path: &str, scope: Scope) -> bool {
        let bounded_by = |keyword: &str| {
            let bounds = scope.occurrences.zip(schema[keyword].as_u64());
            Scope { occurrences: bounds.map(|(outer, own)| outer.saturating_mul(own)), ..scope }
        };
        let mut is_well_formed = true;
        if let Some(values) = &node.additional_properties {
            let (schema, path) =
                (&schema["additionalProperties"], format!("{path}.additionalProperties"));
            is_well_formed &= self.visit(values, schema, &path, bounded_by("maxProperties"));
        }
        for (name, property) in &node.properties {
            let (schema, path) =
                (&schema["properties"][name], format!("{path}.properties[{name}]"));
            is_well_formed &= self.visit(property, schema, &path, scope);
        }
        if let Some(items) = &node.items {
            let own = (schema["x-kubernetes-list-type"] != "map").then_some(path);
            let scope = Scope {
                uncorrelated_list: scope.uncorrelated_list.or(own),
                ..bounded_by("maxItems")
            };
            is_well_formed &= self.visit(items, &schema["items"], &format!("{path}.items"), scope);
        }

        is_well_formed &= !self.json.has_cause(|cause| cause.field.starts_with(path));
        let (specs, path) = (schema[KEYWORD].items(), format!("{path}.{KEYWORD}"));
        for (index, spec) in specs.iter().enumerate() {
            let flaws = flaws(spec, schema, &format!("{path}[{index}]"));
            is_well_formed &= flaws.is_empty();
            self.causes.extend(flaws);
        }
        if is_well_formed && self.compiles && !specs.is_empty() {
            self.check_rules(node, &path, scope);
        }
        is_well_formed
    }

    fn check_rules(&mut self, node: &Node, path: &str, scope: Scope) {
        let Some(schema) = node.schema.as_ref().filter(|schema| schema.is_typed()) else {
            let message = "Internal error: internal error: failed to construct type information for x-kubernetes-validations rules: unable to convert structural schema to CEL declarations";
            return self.causes.push(cause::new("InternalError", path, message.into()));
        };
        let occurrences = scope.occurrences.unwrap_or_else(|| schema.max_occurrences());
        for (index, rule) in node.rules.iter().enumerate() {
            let path = format!("{path}[{index}]");
            self.check_expressions(rule, &path, occurrences);

            let uses_old_self =
                rule.expression.as_ref().is_ok_and(|expression| expression.uses_old_self());
            if let Some(list) = scope.uncorrelated_list.filter(|_| uses_old_self) {
                let detail = format!(
                    "oldSelf cannot be used on the uncorrelatable portion of the schema within {list}"
                );
                self.causes.push(cause::invalid(
                    &format!("{path}.rule"),
                    quote(rule.spec["rule"].text()),
                    detail,
                ));
            }
            if let Some(optional) =
                rule.spec["optionalOldSelf"].as_bool().filter(|_| !uses_old_self)
            {
                let detail = "may not be set if oldSelf is not used in rule";
                self.causes.push(cause::invalid(
                    &format!("{path}.optionalOldSelf"),
                    optional,
                    detail,
                ));
            }
        }
    }

    fn check_expressions(&mut self, rule: &Rule, path: &str, occurrences: u64) {
        let invalid = |field: &str, detail| {
            cause::invalid(&format!("{path}.{field}"), shown(&rule.spec), detail)
        };
        match &rule.expression {
            Ok(expression) => {
                self.count(path, "rule", expression.estimated_cost().saturating_mul(occurrences))
            }
            Err(error) => self.causes.push(invalid("rule", describe(error))),
        }
        let detail = match &rule.message_expression {
            None => return,
            Some(Ok(expression)) => {
                return self.count(path, "messageExpression", expression.estimated_cost());
            }
            Some(Err(CompileError::ResultType { .. })) => "must evaluate to a string".to_owned(),
            Some(Err(CompileError::Constant(error))) => format!("instantiation failed: {error}"),
            Some(Err(error)) => error.to_string(),
        };
        self.causes.push(invalid("messageExpression", format!("messageExpression {detail}")));
    }

    fn count(&mut self, rule_path: &str, field: &str, cost: u64) {
        let path = format!("{rule_path}.{field}");
        if cost > RULE_COST_LIMIT {
            self.causes.push(over_budget(
                &path,
                &format!("estimated {field} cost"),
                cost,
                RULE_COST_LIMIT,
            ));
        }
        self.costs.push((path, cost));
    }

    fn check_total_cost(&mut self, path: &str) {
        let total = self.costs.iter().map(|(_, cost)| *cost).fold(0, u64::saturating_add);
        if total <= SCHEMA_COST_LIMIT {
            return;
        }
        self.costs.sort_by_key(|(_, cost)| Reverse(*cost));
        let costliest = self
            .costs
            .iter()
            .take(BLAMED_RULES)
            .filter(|(_, cost)| *cost >= SCHEMA_COST_LIMIT / 100);
        let detail = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
        self.causes.extend(costliest.map(|(path, _)| cause::forbidden(path, detail)));
        let what = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        self.causes.push(over_budget(path, what, total, SCHEMA_COST_LIMIT));
    }
}

fn over_budget(path: &str, what: &str, cost: u64, limit: u64) -> StatusCause {
    let factor = match cost as f64 / limit as f64 {
        factor @ ..1.5 => format!("{factor:.6}x"),
        factor @ ..=100.0 => format!("{factor:.1}x"),
        _ => "more than 100x".to_owned(),
    };
    let advice = "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared";
    cause::forbidden(path, format!("{what} exceeds budget by factor of {factor} ({advice})"))
}

/// What is wrong with a rule's fields, short of compiling them.
fn flaws(spec: &Value, schema: &Value, path: &str) -> Vec<StatusCause> {
    let text = |field: &str| spec[field].text();
    let is_blank = |field| !text(field).is_empty() && text(field).trim().is_empty();
    let invalid =
        |field, detail| cause::invalid(&format!("{path}.{field}"), quote(text(field)), detail);
    let required = |field: &str, detail| cause::required(&format!("{path}.{field}"), detail);

    let mut flaws = Vec::new();
    if text("rule").trim().is_empty() {
        flaws.push(required("rule", "rule is not specified"));
    } else if is_blank("message") {
        flaws.push(invalid("message", "must be non-empty if specified"));
    } else if text("message").trim().contains(LINE_BREAKS) {
        flaws.push(invalid("message", "must not contain line breaks"));
    } else if text("rule").trim().contains(LINE_BREAKS) && text("message").is_empty() {
        flaws.push(required("message", "message must be specified if rule contains line breaks"));
    }
    if is_blank("messageExpression") {
        flaws.push(required(
            "messageExpression",
            "messageExpression must be non-empty if specified",
        ));
    }
    if let Some(reason) = spec["reason"].as_str().filter(|reason| !REASONS.contains(reason)) {
        let (reason, supported) = (quote(reason), REASONS.map(quote).join(", "));
        let message = format!("Unsupported value: {reason}: supported values: {supported}");
        flaws.push(cause::new("FieldValueNotSupported", &format!("{path}.reason"), message));
    }
    let of_field_path = [
        (is_blank("fieldPath"), "must be non-empty if specified"),
        (text("fieldPath").contains(LINE_BREAKS), "must not contain line breaks"),
        (field_path::resolve(text("fieldPath"), schema, true).is_err(), "must be a valid path"),
    ];
    flaws.extend(
        of_field_path
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, detail)| invalid("fieldPath", detail)),
    );
    flaws
}

/// A rule as the server shows it: its own struct, in Go's JSON.
fn shown(spec: &Value) -> String {
    let [rule, message, expression, field_path] =
        ["rule", "message", "messageExpression", "fieldPath"]
            .map(|field| Value::from(spec[field].text()));
    let (reason, optional) = (&spec["reason"], &spec["optionalOldSelf"]);
    let json = format!(
        r#"{{"Rule":{rule},"Message":{message},"MessageExpression":{expression},"Reason":{reason},"FieldPath":{field_path},"OptionalOldSelf":{optional}}}"#
    );
    json.replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
}
