//! The environment of `x-kubernetes-validations`: `self`, and in a transition rule `oldSelf`.

use serde_json::Value as Json;

use crate::error::{CompileError, Result, RuntimeError};
use crate::eval::{self, Activation};
use crate::program::Program;
use crate::types::Type;
use crate::value::Value;
use crate::{Schema, cost};

/// A rule, or its message expression.
#[derive(Debug)]
pub struct Expression {
    program: Program,
    schema: Schema,
    has_optional_old_self: bool,
}

/// What an expression came to.
#[derive(Debug)]
pub struct Evaluation<T> {
    /// Its value.
    pub result: Result<T, RuntimeError>,
    /// What to take from the budget, whether or not it failed.
    pub cost: u64,
}

impl Expression {
    /// Compiles a rule for values of that schema. It must be a `bool`.
    pub fn rule(
        source: &str,
        schema: &Schema,
        optional_old_self: bool,
    ) -> Result<Self, CompileError> {
        Self::compile(source, schema, optional_old_self, (Type::Bool, "a bool"))
    }

    /// Compiles a message expression of this rule. It must be a `string`.
    pub fn message(&self, source: &str) -> Result<Self, CompileError> {
        Self::compile(source, &self.schema, self.has_optional_old_self, (Type::String, "a string"))
    }

    fn compile(
        source: &str,
        schema: &Schema,
        has_optional_old_self: bool,
        (result, result_name): (Type, &'static str),
    ) -> Result<Self, CompileError> {
        let ty = schema.ty.clone().unwrap_or(Type::Dyn);
        let old = if has_optional_old_self { Type::optional(ty.clone()) } else { ty.clone() };
        let accept = |ty: &Type| if *ty == result { Ok(()) } else { Err(result_name) };
        let program = Program::compile(source, &[("self", ty), ("oldSelf", old)], accept)?;
        Ok(Self { program, schema: schema.clone(), has_optional_old_self })
    }

    /// Whether it is a transition rule.
    pub fn uses_old_self(&self) -> bool {
        self.program.uses("oldSelf")
    }

    /// The most that one evaluation can cost.
    pub fn estimated_cost(&self) -> u64 {
        cost::estimate(&self.program.root, &self.schema)
    }

    /// Whether the rule holds.
    pub fn holds(&self, value: &Json, old: Option<&Json>) -> Evaluation<bool> {
        let scope =
            Scope { schema: &self.schema, value, old, wraps_old: self.has_optional_old_self };
        let (result, cost) = eval::evaluate(&self.program.root, &scope, 0);
        Evaluation { result: result.map(|value| matches!(value, Value::Bool(true))), cost }
    }

    /// The text of the message. The server gives it a plain `oldSelf`, whatever the rule gets.
    pub fn text(&self, value: &Json, old: Option<&Json>) -> Evaluation<String> {
        let scope = Scope { schema: &self.schema, value, old, wraps_old: false };
        let (result, cost) = eval::evaluate(&self.program.root, &scope, 0);
        let result = result.and_then(|value| match value {
            Value::String(text) => Ok(text.to_string()),
            _ => Err("messageExpression failed to convert to string".into()),
        });
        Evaluation { result, cost }
    }
}

struct Scope<'a> {
    schema: &'a Schema,
    value: &'a Json,
    old: Option<&'a Json>,
    wraps_old: bool,
}

impl<'a> Activation<'a> for Scope<'a> {
    fn global(&self, name: &str) -> Option<Result<Value<'a>>> {
        let read = |json| Value::read(json, Some(self.schema));
        match name {
            "self" => Some(read(self.value)),
            _ if self.wraps_old => Some(self.old.map(read).transpose().and_then(Value::optional)),
            _ => self.old.map(read),
        }
    }
}
