//! A policy, compiled once for each of its states, and its verdict on one request.

use rollcall_cel::CompileError;
use rollcall_cel::admission::{
    BUDGET, Compiler, Declarations, EvalError, Evaluator, Expression, Inputs, ResultType, Variables,
};
use rollcall_objects::Text;
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::Value;

use super::params::ParamKind;
use crate::Fields;
use crate::admission::match_conditions::{MatchCondition, MatchConditions};
use crate::admission::matching::MatchResources;
use crate::errors::Result;
use crate::storage::Stored;

/// A computed message that is longer gives way to the fixed one.
const MAX_MESSAGE_BYTES: usize = 5 << 10;

/// A dump may hold an expression that does not compile here. It fails when it is evaluated.
type Compiled = Result<Expression, CompileError>;

pub(super) struct Policy {
    pub(super) constraints: MatchResources,
    pub(super) param_kind: Option<ParamKind>,
    ignores_errors: bool,
    conditions: MatchConditions,
    variables: Variables,
    validations: Vec<Validation>,
    /// There is no audit log, so these matter only if they fail.
    annotations: Vec<Compiled>,
}

struct Validation {
    rule: Compiled,
    message_expression: Option<Compiled>,
    fallback: Failure,
}

/// A validation that is false, or an error that is not ignored.
#[derive(Clone)]
pub(super) struct Failure {
    /// Empty for `Invalid`.
    pub(super) reason: Text,
    pub(super) message: String,
}

#[derive(Default)]
pub(super) struct Outcome {
    /// What becomes of these is up to the binding's actions.
    pub(super) failures: Vec<Failure>,
    /// This denies, whatever the actions.
    pub(super) annotation_error: Option<Failure>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    match_constraints: MatchResources,
    param_kind: Option<ParamKind>,
    failure_policy: Text,
    match_conditions: Vec<MatchCondition>,
    variables: Vec<Value>,
    validations: Vec<Value>,
    audit_annotations: Vec<Value>,
}

impl Policy {
    pub(super) fn compile(stored: &Stored) -> Result<Self> {
        let Wire { spec } = stored.json.parse().map_err(StatusError::internal)?;
        let params = spec.param_kind.is_some();
        let mut compiler =
            Compiler::new(Declarations { params, authorizer: true, variables: true });
        for variable in &spec.variables {
            // The compiler keeps the error, for the expression that reads the variable.
            drop(compiler.add_variable(variable["name"].text(), variable["expression"].text()));
        }
        let validations = spec.validations.iter().map(|validation| {
            let source = validation["expression"].text();
            let message = match validation["message"].text().trim() {
                "" => format!("failed expression: {}", source.trim()),
                message => message.to_owned(),
            };
            Validation {
                rule: compiler.compile(source, ResultType::Bool),
                message_expression: validation["messageExpression"]
                    .as_str()
                    .map(|source| compiler.compile_message(source)),
                fallback: Failure { reason: validation["reason"].text().into(), message },
            }
        });
        let annotations = spec.audit_annotations.iter().map(|annotation| {
            compiler.compile(annotation["valueExpression"].text(), ResultType::StringOrNull)
        });
        Ok(Self {
            constraints: spec.match_constraints,
            param_kind: spec.param_kind,
            ignores_errors: spec.failure_policy == "Ignore",
            conditions: MatchConditions::compile(&spec.match_conditions, params),
            validations: validations.collect(),
            annotations: annotations.collect(),
            variables: compiler.into_variables(),
        })
    }

    /// What its failure policy makes of an error.
    pub(super) fn on_error(&self, message: String) -> Option<Failure> {
        (!self.ignores_errors).then(|| Failure { reason: Text::default(), message })
    }

    pub(super) fn evaluate(&self, inputs: Inputs<'_>) -> Outcome {
        let outcome =
            match self.conditions.hold(Inputs { namespace_object: &Value::Null, ..inputs }) {
                Ok(true) => self.run(inputs).map_err(|error| error.to_string()),
                Ok(false) => Ok(Outcome::default()),
                Err(error) => Err(error),
            };
        outcome.unwrap_or_else(|error| Outcome {
            failures: Vec::from_iter(self.on_error(error)),
            ..Outcome::default()
        })
    }

    /// Fails only if it runs out of budget, which voids all that was found until then.
    fn run(&self, inputs: Inputs<'_>) -> Result<Outcome, EvalError> {
        let mut outcome = Outcome::default();
        let mut evaluator = Evaluator::new(inputs, &self.variables, BUDGET);
        let verdicts =
            self.validations.iter().map(|validation| value_of(&validation.rule, &mut evaluator));
        let verdicts = verdicts.collect::<Result<Vec<_>, _>>()?;

        // Messages and annotations have no authorizer, not even through a variable.
        let inputs = Inputs { authorizer: None, ..inputs };
        let mut evaluator = Evaluator::new(inputs, &self.variables, evaluator.remaining_budget());
        for (validation, verdict) in self.validations.iter().zip(verdicts) {
            outcome.failures.extend(match verdict {
                Ok(value) if value == true => None,
                Ok(_) => Some(validation.failure(&mut evaluator)?),
                Err(error) => self.on_error(error),
            });
        }
        let mut evaluator = Evaluator::new(inputs, &self.variables, BUDGET);
        for annotation in &self.annotations {
            let error =
                value_of(annotation, &mut evaluator)?.err().and_then(|error| self.on_error(error));
            outcome.annotation_error = outcome.annotation_error.or(error);
        }
        Ok(outcome)
    }
}

impl Validation {
    fn failure(&self, evaluator: &mut Evaluator<'_>) -> Result<Failure, EvalError> {
        let mut failure = self.fallback.clone();
        if let Some(expression) = &self.message_expression
            && let Ok(computed) = value_of(expression, evaluator)?
            && let message = computed.text().trim()
            && (1..=MAX_MESSAGE_BYTES).contains(&message.len())
            && !message.contains('\n')
        {
            failure.message = message.to_owned();
        }
        Ok(failure)
    }
}

/// The inner error is the expression's own, and does not stop the others.
fn value_of(
    expression: &Compiled,
    evaluator: &mut Evaluator<'_>,
) -> Result<Result<Value, String>, EvalError> {
    match expression.as_ref().map(|expression| evaluator.evaluate(expression)) {
        Ok(Err(error @ EvalError::OutOfBudget)) => Err(error),
        Ok(value) => Ok(value.map_err(|error| error.to_string())),
        Err(error) => Ok(Err(format!("compilation error: {error}"))),
    }
}
