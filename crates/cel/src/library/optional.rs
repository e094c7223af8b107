//! Optional values.

use super::{Args, Function, function};
use crate::cost::Tariff::Unit;
use crate::error::Result;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] =
    &[
        function("optional.of", "(A) -> optional(A)", Unit, |args| {
            Value::optional(args.values.first().cloned())
        }),
        function("optional.ofNonZeroValue", "(A) -> optional(A)", Unit, |args| {
            Value::optional(args.values.first().filter(|value| !is_zero(value)).cloned())
        }),
        function("optional.none", "() -> optional(A)", Unit, |_| Ok(Value::Optional(None))),
        function("hasValue", "optional(A).() -> bool", Unit, |args| {
            Ok(matches!(args.value(0)?, Value::Optional(Some(_))).into())
        }),
        function("value", "optional(A).() -> A", Unit, |args| match args.value(0)? {
            Value::Optional(Some(inner)) => Ok(Value::clone(inner)),
            _ => Err("optional.none() dereference".into()),
        }),
        // The interpreter runs these two itself, since they may skip their argument.
        function("or", "optional(A).(optional(A)) -> optional(A)", Unit, |args| {
            Err(args.unsupported())
        }),
        function("orValue", "optional(A).(A) -> A", Unit, |args| Err(args.unsupported())),
        function("first last", "list(A).() -> optional(A)", Unit, |args| {
            let list = args.list(0)?;
            let index = if args.name == "first" { 0 } else { list.len().saturating_sub(1) };
            Value::optional(list.get(index).transpose()?)
        }),
        function("optional.unwrap", "(list(optional(A))) -> list(A)", Unit, unwrap),
        function("unwrapOpt", "list(optional(A)).() -> list(A)", Unit, unwrap),
    ];

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::Timestamp(timestamp) => timestamp.checked_add(-1).is_none(),
        _ => value.as_double() == Some(0.) || value.size() == Some(0) && !value.has_schema(),
    }
}

fn unwrap<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let list = args.list(0)?;
    args.meter.allocate_values(list.len())?;
    let mut present = Vec::new();
    for item in list.iter() {
        match item? {
            Value::Optional(inner) => present.extend(inner.as_deref().cloned()),
            other => Err(format!("value {other} is not optional"))?,
        }
    }
    Value::list(present)
}
