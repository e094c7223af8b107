//! The environment of ValidatingAdmissionPolicy, and of webhooks' match conditions.
//!
//! ```
//! use rollcall_cel::admission::{BUDGET, Compiler, Declarations, Evaluator, Inputs, ResultType};
//! use serde_json::json;
//!
//! let mut compiler = Compiler::new(Declarations { variables: true, ..Declarations::default() });
//! compiler.add_variable("replicas", "object.spec.replicas")?;
//! let validation = compiler.compile("variables.replicas <= 5", ResultType::Bool)?;
//! let variables = compiler.into_variables();
//!
//! let object = json!({"spec": {"replicas": 7}});
//! let inputs = Inputs { object: &object, ..Inputs::default() };
//! assert_eq!(Evaluator::new(inputs, &variables, BUDGET).evaluate(&validation)?, false);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod declarations;
mod evaluator;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use evaluator::{EvalError, Evaluator, Inputs};

pub use crate::BUDGET;
use crate::error::CompileError;
use crate::library::authorizer;
pub use crate::library::authorizer::{
    AccessCheck, AccessTarget, Authorizer, Decision, ResourceAttributes,
};
use crate::program::Program;
use crate::schema::Schema;
use crate::types::{ObjectType, Type};

/// What the match conditions of one webhook or policy may cost together.
pub const MATCH_CONDITIONS_BUDGET: u64 = 2_500_000;

/// What is declared besides `object`, `oldObject`, `request` and `namespaceObject`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Declarations {
    /// `params`.
    pub params: bool,
    /// `authorizer` and `authorizer.requestResource`.
    pub authorizer: bool,
    /// `variables`.
    pub variables: bool,
}

/// The type that an expression must have. `dyn` does not do for any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResultType {
    /// Of a validation or a match condition.
    Bool,
    /// Of a message expression.
    String,
    /// Of an audit annotation.
    StringOrNull,
}

/// A compiled expression.
#[derive(Debug)]
pub struct Expression {
    source: String,
    program: Program,
}

impl Expression {
    /// The text that it was compiled from.
    pub fn source(&self) -> &str {
        &self.source
    }
}

/// The compiled variables of a policy.
#[derive(Debug, Default)]
pub struct Variables(BTreeMap<String, Result<Program, CompileError>>);

/// Compiles the expressions of one policy or webhook.
#[derive(Debug)]
pub struct Compiler {
    declarations: Declarations,
    variables: Variables,
    variables_type: Arc<ObjectType>,
}

impl Compiler {
    /// One that knows no field of `variables` yet.
    pub fn new(declarations: Declarations) -> Self {
        let ty = ObjectType { name: "kubernetes.variables".into(), properties: BTreeMap::new() };
        Self { declarations, variables: Variables::default(), variables_type: ty.into() }
    }

    /// Declares `variables.NAME` for later expressions. One that does not compile is declared all
    /// the same, and fails when it is read.
    pub fn add_variable(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let program = Program::compile(source, &self.globals(self.declarations), |_| Ok(()));
        let ty = program.as_ref().map_or(Type::Dyn, |it| declarations::variable_type(&it.root.ty));
        Arc::make_mut(&mut self.variables_type)
            .properties
            .insert(name.into(), Schema::declared(ty));
        let outcome = program.as_ref().map(drop).map_err(Clone::clone);
        self.variables.0.insert(name.into(), program);
        outcome
    }

    /// Compiles an expression, which may use the variables added so far.
    pub fn compile(&self, source: &str, result: ResultType) -> Result<Expression, CompileError> {
        self.compile_with(source, result, self.declarations)
    }

    /// Compiles a message expression, which may not use the authorizer.
    pub fn compile_message(&self, source: &str) -> Result<Expression, CompileError> {
        let declarations = Declarations { authorizer: false, ..self.declarations };
        self.compile_with(source, ResultType::String, declarations)
    }

    /// What an [`Evaluator`] needs to run the expressions compiled here.
    pub fn into_variables(self) -> Variables {
        self.variables
    }

    fn compile_with(
        &self,
        source: &str,
        result: ResultType,
        declarations: Declarations,
    ) -> Result<Expression, CompileError> {
        let accept = |ty: &Type| match (result, ty) {
            (ResultType::Bool, Type::Bool)
            | (ResultType::String, Type::String)
            | (ResultType::StringOrNull, Type::String | Type::Null) => Ok(()),
            (ResultType::Bool, _) => Err("bool"),
            (ResultType::String, _) => Err("string"),
            (ResultType::StringOrNull, _) => Err("one of [string null_type]"),
        };
        let program = Program::compile(source, &self.globals(declarations), accept)?;
        Ok(Expression { source: source.to_owned(), program })
    }

    fn globals(&self, declared: Declarations) -> Vec<(&'static str, Type)> {
        let all = [
            (true, "object", Type::Dyn),
            (true, "oldObject", Type::Dyn),
            (true, "request", declarations::REQUEST.clone()),
            (true, "namespaceObject", declarations::NAMESPACE.clone()),
            (declared.params, "params", Type::Dyn),
            (declared.authorizer, "authorizer", Type::Opaque(authorizer::AUTHORIZER)),
            (
                declared.authorizer,
                "authorizer.requestResource",
                Type::Opaque(authorizer::RESOURCE_CHECK),
            ),
            (declared.variables, "variables", Type::Object(self.variables_type.clone())),
        ];
        all.into_iter()
            .filter_map(|(is_declared, name, ty)| is_declared.then_some((name, ty)))
            .collect()
    }
}
