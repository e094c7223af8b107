//! The `matchConditions` of a webhook or a policy.

use rollcall_cel::CompileError;
use rollcall_cel::admission::{
    Compiler, Declarations, EvalError, Evaluator, Expression, Inputs, MATCH_CONDITIONS_BUDGET,
    ResultType, Variables,
};
use serde::Deserialize;

use crate::errors::aggregate;

/// One condition, as it is written.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct MatchCondition {
    expression: String,
}

/// Conditions, compiled.
#[derive(Debug)]
pub(crate) struct MatchConditions(Vec<Result<Expression, CompileError>>);

impl MatchConditions {
    /// They can use the authorizer, and `params` if `has_params`.
    pub(crate) fn compile(conditions: &[MatchCondition], has_params: bool) -> Self {
        let compile = |condition: &MatchCondition| {
            let compiler = Compiler::new(Declarations {
                params: has_params,
                authorizer: true,
                variables: false,
            });
            compiler.compile(&condition.expression, ResultType::Bool)
        };
        Self(conditions.iter().map(compile).collect())
    }

    /// Whether all hold. One that is false outweighs any that fail.
    pub(crate) fn hold(&self, inputs: Inputs<'_>) -> Result<bool, String> {
        let (variables, mut errors) = (Variables::default(), Vec::new());
        let mut evaluator = Evaluator::new(inputs, &variables, MATCH_CONDITIONS_BUDGET);
        for condition in &self.0 {
            match condition.as_ref().map(|expression| evaluator.evaluate(expression)) {
                Ok(Ok(value)) if value == false => return Ok(false),
                Ok(Ok(_)) => {}
                Ok(Err(error @ EvalError::OutOfBudget)) => return Err(error.to_string()),
                Ok(Err(error)) => errors.push(error.to_string()),
                Err(error) => errors.push(format!("compilation error: {error}")),
            }
        }
        if errors.is_empty() { Ok(true) } else { Err(aggregate(&errors)) }
    }
}
