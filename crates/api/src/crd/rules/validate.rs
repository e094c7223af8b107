//! Runs the rules on an object.

use rollcall_cel::go::quote;
use rollcall_cel::rule::{Evaluation, Expression};
use rollcall_cel::{BUDGET, RuntimeError};
use rollcall_objects::status::StatusCause;
use serde_json::Value;

use super::{Node, Rule, Rules, describe};
use crate::Fields;
use crate::crd::cause::{self, MAX_CAUSES, MAX_KEY_CHARS};
use crate::crd::correlation::Old;
use crate::crd::structural::Schema;
use crate::validation::FieldPath;

/// After one of these, a value may not have the type or the size that its rules were checked for.
const BLOCKING_REASONS: [&str; 5] = [
    "FieldValueNotSupported",
    "FieldValueRequired",
    "FieldValueTooLong",
    "FieldValueTooMany",
    "FieldValueTypeInvalid",
];
const MAX_MESSAGE_BYTES: usize = 5 * 1024;
const NO_FURTHER: &str = "no further validation rules will be run";

impl Rules {
    /// Adds to the causes that the rest of the schema gave. Returns warnings, for the failures that
    /// are ratcheted.
    pub(crate) fn validate(
        &self,
        object: &FieldPath<'_>,
        schema: &Schema,
        old: Option<&Value>,
    ) -> Vec<String> {
        let Some(root) = &self.0 else { return Vec::new() };
        if object.has_cause(|cause| BLOCKING_REASONS.contains(&&*cause.reason)) {
            let detail = "some validation rules were not checked because the object was invalid; correct the existing errors to complete validation";
            object.include([cause::invalid("", "null", detail)]);
            return Vec::new();
        }
        let mut run = Run { ratchets: true, ..Run::new() };
        run.visit(Place { node: root, schema, path: "", value: object.value, old: Old::of(old) });
        object.include(run.causes);
        run.warnings
    }
}

/// One pass over an object, within one budget.
pub(super) struct Run {
    pub(super) causes: Vec<StatusCause>,
    warnings: Vec<String>,
    /// `None` once no further rule may run.
    budget: Option<u64>,
    ratchets: bool,
}

/// A value, with what its rules need to know of it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) node: &'a Node,
    pub(super) schema: &'a Schema,
    pub(super) path: &'a str,
    pub(super) value: &'a Value,
    pub(super) old: Old<'a>,
}

impl Run {
    pub(super) fn new() -> Self {
        Self { causes: Vec::new(), warnings: Vec::new(), budget: Some(BUDGET), ratchets: false }
    }

    pub(super) fn visit(&mut self, place: Place) {
        let Place { node, schema, path, value, old } = place;
        if value.is_null() || self.budget.is_none() || self.causes.len() >= MAX_CAUSES {
            return;
        }
        self.apply_all(place);
        if let Some(node) = &node.items {
            for (index, (value, old)) in
                value.items().iter().zip(old.items(value, schema)).enumerate()
            {
                self.visit(Place {
                    node,
                    schema: schema.item(),
                    path: &format!("{path}[{index}]"),
                    value,
                    old,
                });
            }
        }
        for (name, value) in value.entries() {
            let (node, path) = match (node.properties.get(name), &node.additional_properties) {
                (Some(property), _) => (property, cause::child(path, name)),
                (None, Some(entry)) => (&**entry, format!("{path}[{name:.MAX_KEY_CHARS$}]")),
                (None, None) => continue,
            };
            self.visit(Place {
                node,
                schema: schema.field_or_empty(name),
                path: &path,
                value,
                old: old.field(name),
            });
        }
    }

    fn apply_all(&mut self, place: Place) {
        let mut is_unchanged = None;
        for rule in &place.node.rules {
            if self.budget.is_none() {
                return;
            }
            let Some(failure) = self.apply(rule, place) else { continue };
            // The stored object was converted, so its `apiVersion` says nothing of a change.
            let can_ratchet = self.ratchets
                && !["apiVersion", "kind"].contains(&place.path)
                && rule.expression.as_ref().is_ok_and(|expression| !expression.uses_old_self());
            let compare = || place.old.is_same_as(place.value, place.schema);
            if !can_ratchet || !*is_unchanged.get_or_insert_with(compare) {
                self.causes.push(failure);
            } else if self.warnings.len() < MAX_CAUSES {
                self.warnings.push(format!("{}: {}", failure.field, failure.message));
            }
        }
    }

    /// Returns the failure of a rule that is false. One that cannot be evaluated is reported here.
    fn apply(&mut self, rule: &Rule, place: Place) -> Option<StatusCause> {
        let problem = match &rule.expression {
            Err(error) => format!("rule compile error: {}", describe(error)),
            Ok(expression) => {
                let needs_old = expression.uses_old_self() && rule.spec["optionalOldSelf"] != true;
                if needs_old && place.old.value().is_none() {
                    return None;
                }
                match self.pay(expression.holds(place.value, place.old.value())) {
                    Some(Ok(true)) => return None,
                    Some(Ok(false)) => return Some(self.failure(rule, place)),
                    Some(Err(error)) => explain(&error, rule),
                    None => {
                        format!("validation failed due to running out of cost budget, {NO_FURTHER}")
                    }
                }
            }
        };
        self.causes.push(cause::invalid(place.path, quote(place.schema.r#type), problem));
        None
    }

    /// The result, if the budget covers it.
    fn pay<T>(&mut self, evaluation: Evaluation<T>) -> Option<Result<T, RuntimeError>> {
        self.budget = self.budget?.checked_sub(evaluation.cost);
        self.budget?;
        if matches!(evaluation.result, Err(RuntimeError::CostLimit)) {
            self.budget = None;
        }
        Some(evaluation.result)
    }

    fn failure(&mut self, rule: &Rule, place: Place) -> StatusCause {
        let field = rule
            .field_path
            .as_ref()
            .map_or(place.path.to_owned(), |within| cause::child(place.path, within));
        let shown = quote(place.schema.r#type);
        let computed = match &rule.message_expression {
            Some(Ok(expression)) => self.message(expression, rule, place),
            _ => Ok(None),
        };
        let message = match computed {
            Err(problem) => return cause::invalid(&field, shown, problem),
            Ok(Some(message)) => message,
            Ok(None) if rule.spec["message"].text().is_empty() => {
                format!("failed rule: {}", label(rule))
            }
            Ok(None) => label(rule).to_owned(),
        };
        match rule.spec["reason"].text() {
            "FieldValueForbidden" => cause::forbidden(&field, message),
            "FieldValueRequired" => cause::required(&field, message),
            "FieldValueDuplicate" => {
                cause::new("FieldValueDuplicate", &field, format!("Duplicate value: {shown}"))
            }
            _ => cause::invalid(&field, shown, message),
        }
    }

    /// `None` if the expression fails or gives no single line, and an error if it costs too much.
    fn message(
        &mut self,
        expression: &Expression,
        rule: &Rule,
        place: Place,
    ) -> Result<Option<String>, String> {
        match self.pay(expression.text(place.value, place.old.value())) {
            None => Err(format!(
                "messageExpression evaluation failed due to running out of cost budget, {NO_FURTHER}"
            )),
            Some(Err(RuntimeError::CostLimit)) => {
                let source = quote(rule.spec["messageExpression"].text());
                Err(format!(
                    "{NO_FURTHER} due to call cost exceeds limit for messageExpression: {source}"
                ))
            }
            Some(result) => {
                let is_line = |text: &String| {
                    (1..=MAX_MESSAGE_BYTES).contains(&text.len()) && !text.contains('\n')
                };
                Ok(result.ok().map(|text| text.trim().to_owned()).filter(is_line))
            }
        }
    }
}

/// What a message calls the rule.
fn label(rule: &Rule) -> &str {
    let message = rule.spec["message"].text();
    if message.is_empty() { rule.spec["rule"].text() } else { message }.trim()
}

fn explain(error: &RuntimeError, rule: &Rule) -> String {
    let rule = label(rule);
    match error {
        RuntimeError::CostLimit => {
            format!("'{error}': {NO_FURTHER} due to call cost exceeds limit for rule: {rule}")
        }
        RuntimeError::Failed(message) if message.starts_with("no such overload") => format!(
            "'{error}': call arguments did not match a supported operator, function or macro signature for rule: {rule}"
        ),
        RuntimeError::Failed(_) => format!("{error} evaluating rule: {rule}"),
    }
}
