//! The interpreter: a walk of the checked tree, which charges what cel-go's would.

mod comprehension;

use crate::cost::{self, Meter, Tariff};
use crate::error::{Result, RuntimeError};
use crate::library::authorizer::Authorizer;
use crate::library::{Args, operators};
use crate::syntax::{Call, Element, Expr, Kind, OptMap, Selection};
use crate::value::{MapBuilder, Value};

/// The parser bounds one expression, but a policy's variables can call each other.
const MAX_DEPTH: usize = 400;

/// The values of an environment's variables.
pub(crate) trait Activation<'a> {
    fn global(&self, name: &str) -> Option<Result<Value<'a>>>;

    /// A field of [`Value::Variables`], which is computed at that depth of recursion.
    fn variable(&self, _name: &str, _depth: usize) -> Option<Result<Value<'a>>> {
        None
    }

    fn authorizer(&self) -> Option<&dyn Authorizer> {
        None
    }
}

impl<'a> Activation<'a> for () {
    fn global(&self, _: &str) -> Option<Result<Value<'a>>> {
        None
    }
}

/// The value of an expression, and what it cost.
pub(crate) fn evaluate<'a>(
    expr: &'a Expr,
    activation: &dyn Activation<'a>,
    depth: usize,
) -> (Result<Value<'a>>, u64) {
    let meter = Meter::default();
    let result = Interpreter { activation, meter: &meter, locals: Vec::new(), depth }.eval(expr);
    (result, meter.cost())
}

pub(crate) fn constant(expr: &Expr) -> Result<Value<'_>> {
    evaluate(expr, &(), 0).0
}

struct Interpreter<'i, 'a> {
    activation: &'i dyn Activation<'a>,
    meter: &'i Meter,
    locals: Vec<Value<'a>>,
    depth: usize,
}

impl<'a> Interpreter<'_, 'a> {
    fn eval(&mut self, expr: &'a Expr) -> Result<Value<'a>> {
        if self.depth >= MAX_DEPTH {
            return Err("max recursion depth exceeded".into());
        }
        self.meter.work(4)?;
        self.depth += 1;
        let result = match &expr.kind {
            Kind::Literal(literal) => Ok(Value::from_literal(literal)),
            Kind::TypeName(name) => Ok(Value::Type(name)),
            Kind::Global(name) => self.global(name),
            Kind::Local(slot) => self.local(*slot),
            Kind::Select(operand, field, selection) => self.select(operand, field, *selection),
            Kind::Call(call) => self.call(call, expr.is_constant),
            Kind::And(operands) => self.logical(operands, false),
            Kind::Or(operands) => self.logical(operands, true),
            Kind::Conditional(parts) => self.conditional(parts),
            Kind::List(items) => self.list(items, expr.is_constant),
            Kind::Map(entries) => self.map(entries, expr.is_constant),
            Kind::Comprehension(comprehension) => self.comprehension(comprehension),
            Kind::OptMap(opt_map) => self.opt_map(opt_map),
        };
        self.depth -= 1;
        result
    }

    /// An index or a branch. If it is a path itself, cel-go does not charge for its start.
    fn eval_within_path(&mut self, expr: &'a Expr) -> Result<Value<'a>> {
        let value = self.eval(expr)?;
        self.meter.refund((is_path(expr) && !matches!(expr.kind, Kind::Conditional(_))).into());
        Ok(value)
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<bool> {
        match self.eval(expr)? {
            Value::Bool(value) => Ok(value),
            _ => Err(RuntimeError::no_such_overload()),
        }
    }

    fn global(&self, name: &str) -> Result<Value<'a>> {
        self.meter.charge(1)?;
        self.activation.global(name).ok_or_else(|| format!("no such attribute(s): {name}"))?
    }

    fn local(&self, slot: usize) -> Result<Value<'a>> {
        self.meter.charge(1)?;
        Ok(self.locals.get(slot).ok_or("no such attribute")?.clone())
    }

    fn select(&mut self, operand: &'a Expr, field: &'a str, how: Selection) -> Result<Value<'a>> {
        let container = self.eval(operand)?;
        self.meter.charge(u64::from(how != Selection::Presence) + u64::from(!is_path(operand)))?;
        let key = Value::borrowed(field);
        if let Value::Variables = container {
            let found = self.activation.variable(field, self.depth).transpose()?;
            return operators::selected(found, how, || format!("no such key: {field}"));
        }
        operators::select(&container, &key, how)
    }

    fn call(&mut self, call: &'a Call, is_constant: bool) -> Result<Value<'a>> {
        let mut values = Vec::with_capacity(call.args.len());
        for arg in &call.args {
            match (&*call.name, &values[..]) {
                ("or", [Value::Optional(None)]) | ("orValue", [Value::Optional(None)]) => {
                    return self.eval(arg);
                }
                ("orValue", [Value::Optional(Some(inner))]) => return Ok(Value::clone(inner)),
                ("or" | "orValue", [decided]) => return Ok(decided.clone()),
                ("_[_]" | "_[?_]", [_]) => values.push(self.eval_within_path(arg)?),
                _ => values.push(self.eval(arg)?),
            }
        }
        self.invoke(call, &values, is_constant)
    }

    fn invoke(&self, call: &Call, values: &[Value<'a>], is_constant: bool) -> Result<Value<'a>> {
        let fitting = call.overloads.iter().find(|overload| overload.accepts(values));
        let lenient = || call.overloads.first().filter(|overload| overload.checks_its_arguments);
        let Some(overload) = fitting.or_else(lenient) else {
            let types: Vec<_> = values.iter().map(Value::type_name).collect();
            return Err(format!("no such overload: {}({})", call.name, types.join(", ")).into());
        };
        let tariff = match overload.tariff {
            tariff if call.overloads.len() > 1 && tariff.needs_known_overload() => Tariff::Unit,
            tariff => tariff,
        };
        let is_set_lookup =
            tariff == Tariff::Membership && call.args.last().is_some_and(|list| list.is_constant);
        self.meter.read(values)?;
        if !is_constant && !is_set_lookup {
            self.meter.charge(tariff.before(values, self.meter)?)?;
        }
        let result = (overload.run)(&Args {
            name: &call.name,
            values,
            meter: self.meter,
            pattern: call.pattern.as_ref(),
            authorizer: self.activation.authorizer(),
        })?;
        self.meter.charge(tariff.after(&result))?;
        Ok(result)
    }

    fn logical(&mut self, operands: &'a [Expr], decisive: bool) -> Result<Value<'a>> {
        let mut verdict = Verdict::new(decisive);
        for operand in operands {
            if verdict.is_decided_by(self.condition(operand))? {
                return Ok(decisive.into());
            }
        }
        verdict.undecided()
    }

    fn conditional(&mut self, [condition, if_true, if_false]: &'a [Expr; 3]) -> Result<Value<'a>> {
        let branch = if self.condition(condition)? { if_true } else { if_false };
        self.eval_within_path(branch)
    }

    fn element(&mut self, element: &'a Element) -> Result<Option<Value<'a>>> {
        self.meter.allocate_values(1)?;
        match self.eval(&element.value)? {
            value if !element.is_optional => Ok(Some(value)),
            Value::Optional(inner) => Ok(inner.as_deref().cloned()),
            other => Err(format!(
                "cannot initialize optional list element from non-optional value {other}"
            ))?,
        }
    }

    fn list(&mut self, elements: &'a [Element], is_constant: bool) -> Result<Value<'a>> {
        self.meter.charge(if is_constant { 0 } else { cost::LIST })?;
        let mut items = Vec::with_capacity(elements.len());
        for element in elements {
            items.extend(self.element(element)?);
        }
        Value::list(items)
    }

    fn map(&mut self, entries: &'a [(Expr, Element)], is_constant: bool) -> Result<Value<'a>> {
        self.meter.charge(if is_constant { 0 } else { cost::MAP })?;
        let mut map = MapBuilder::default();
        for (key, element) in entries {
            let key = self.eval(key)?;
            self.meter.read([&key])?;
            if let Some(value) = self.element(element)? {
                map.insert(key, value)?;
            }
        }
        Ok(map.build())
    }

    fn opt_map(&mut self, opt_map: &'a OptMap) -> Result<Value<'a>> {
        let before = self.meter.units();
        let Value::Optional(target) = self.eval(&opt_map.target)? else {
            return Err(RuntimeError::no_such_overload());
        };
        let Some(inner) = target else {
            self.meter.charge(2)?;
            return Ok(Value::Optional(None));
        };
        // cel-go computes the target again, to take its value.
        self.meter.charge(self.meter.units() - before + 2 + u64::from(!opt_map.is_flat))?;
        self.locals.push(Value::clone(&inner));
        let result = self.eval(&opt_map.body);
        self.locals.pop();
        if opt_map.is_flat { result } else { Value::optional(Some(result?)) }
    }
}

/// Whether it is a variable, or a chain of selections. To start such a chain costs a unit.
fn is_path(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Global(_) | Kind::Local(_) | Kind::Select(..) | Kind::Conditional(_) => true,
        Kind::Call(call) => call.name.starts_with("_["),
        _ => false,
    }
}

/// The state of `&&`, `||`, `all` or `exists`, where an error counts only if no operand decides.
struct Verdict {
    decisive: bool,
    first_error: Option<RuntimeError>,
}

impl Verdict {
    fn new(decisive: bool) -> Self {
        Self { decisive, first_error: None }
    }

    fn is_decided_by(&mut self, operand: Result<bool>) -> Result<bool> {
        match operand {
            Ok(value) => Ok(value == self.decisive),
            Err(RuntimeError::CostLimit) => Err(RuntimeError::CostLimit),
            Err(error) => {
                self.first_error.get_or_insert(error);
                Ok(false)
            }
        }
    }

    fn undecided<'a>(self) -> Result<Value<'a>> {
        self.first_error.map_or(Ok(Value::Bool(!self.decisive)), Err)
    }
}
