//! Runs admission expressions for one request, within one budget.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::{Authorizer, Expression, ResourceAttributes, Variables};
use crate::error::Result;
use crate::eval::{self, Activation};
use crate::library::authorizer::Stage;
use crate::schema::escaping;
use crate::value::{Opaque, Value};

/// The values of the variables. What a request does not have is `null`.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// `object`.
    pub object: &'a Json,
    /// `oldObject`.
    pub old_object: &'a Json,
    /// `request`: an AdmissionRequest, without its objects.
    pub request: &'a Json,
    /// `params`.
    pub params: &'a Json,
    /// `namespaceObject`.
    pub namespace_object: &'a Json,
    /// Answers the checks of `authorizer`.
    pub authorizer: Option<&'a dyn Authorizer>,
}

impl Default for Inputs<'_> {
    fn default() -> Self {
        let null = &Json::Null;
        Self {
            object: null,
            old_object: null,
            request: null,
            params: null,
            namespace_object: null,
            authorizer: None,
        }
    }
}

/// Why an admission expression has no value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    /// This expression failed, and others may still run.
    #[error("{0}")]
    Failed(String),
    /// The budget is spent.
    #[error(
        "validation failed due to running out of cost budget, no further validation rules will be run"
    )]
    OutOfBudget,
}

/// Runs expressions on one set of inputs. Each variable is computed once at most.
pub struct Evaluator<'a> {
    inputs: Inputs<'a>,
    variables: &'a Variables,
    computed: RefCell<BTreeMap<&'a str, Result<Value<'a>>>>,
    /// `None` once it is overspent.
    budget: Cell<Option<u64>>,
}

impl<'a> Evaluator<'a> {
    /// The budget is shared by all that it runs, variables included.
    pub fn new(inputs: Inputs<'a>, variables: &'a Variables, budget: u64) -> Self {
        Self { inputs, variables, computed: RefCell::default(), budget: Cell::new(Some(budget)) }
    }

    /// The result is a boolean, a string or null.
    pub fn evaluate(&mut self, expression: &Expression) -> Result<Json, EvalError> {
        let (result, cost) = eval::evaluate(&expression.program.root, self, 0);
        self.spend(cost).ok_or(EvalError::OutOfBudget)?;
        match result {
            Ok(Value::Bool(value)) => Ok(value.into()),
            Ok(Value::String(text)) => Ok(Json::from(&*text)),
            Ok(_) => Ok(Json::Null),
            Err(error) => {
                let source = &expression.source;
                Err(EvalError::Failed(format!("expression '{source}' resulted in error: {error}")))
            }
        }
    }

    /// What is left of the budget.
    pub fn remaining_budget(&self) -> u64 {
        self.budget.get().unwrap_or(0)
    }

    fn spend(&self, cost: u64) -> Option<u64> {
        self.budget.set(self.budget.get().and_then(|budget| budget.checked_sub(cost)));
        self.budget.get()
    }

    fn requested_resource(&self) -> Stage {
        let request = self.inputs.request;
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        // `resource` is the version that the policy matched, which may be in another group.
        let resource = request.get("requestResource").unwrap_or(&request["resource"]);
        let attributes = ResourceAttributes {
            group: text(&resource["group"]),
            resource: text(&resource["resource"]),
            subresource: text(&request["subResource"]),
            namespace: text(&request["namespace"]),
            name: text(&request["name"]),
            ..ResourceAttributes::default()
        };
        Stage::Resource(None, attributes)
    }
}

impl<'v, 'a: 'v> Activation<'v> for Evaluator<'a> {
    fn global(&self, name: &str) -> Option<Result<Value<'v>>> {
        let check = |stage| self.inputs.authorizer.map(|_| Opaque::Authorization(stage).into());
        Some(Ok(match name {
            "object" => Value::dynamic(self.inputs.object),
            "oldObject" => Value::dynamic(self.inputs.old_object),
            "request" => Value::dynamic(self.inputs.request),
            "params" => Value::dynamic(self.inputs.params),
            "namespaceObject" => Value::dynamic(self.inputs.namespace_object),
            "variables" => Value::Variables,
            "authorizer" => check(Stage::Authorizer(None))?,
            "authorizer.requestResource" => check(self.requested_resource())?,
            _ => return None,
        }))
    }

    fn variable(&self, name: &str, depth: usize) -> Option<Result<Value<'v>>> {
        let (name, program) = self.variables.0.get_key_value(&*escaping::unescape(name))?;
        if let Some(known) = self.computed.borrow().get(&**name) {
            return Some(known.clone());
        }
        let failure = |what: &str| Err(format!("composited variable {name:?} {what}").into());
        // Through `dyn(variables)`, a variable can read itself.
        self.computed.borrow_mut().insert(name, failure("refers to itself"));
        let result: Result<Value<'a>> = match program {
            Err(error) => failure(&format!("fails to compile: {error}")),
            Ok(_) if self.budget.get().is_none() => failure("is over the budget"),
            Ok(program) => {
                let (result, cost) = eval::evaluate(&program.root, self, depth + 1);
                self.spend(cost);
                result.or_else(|error| failure(&format!("fails to evaluate: {error}")))
            }
        };
        self.computed.borrow_mut().insert(name, result.clone());
        Some(result)
    }

    fn authorizer(&self) -> Option<&dyn Authorizer> {
        self.inputs.authorizer
    }
}
