//! Arithmetic, comparison, membership and indexing.

use super::{Args, Function, function};
use crate::cost::{Meter, Tariff};
use crate::error::{Result, RuntimeError};
use crate::syntax::Selection;
use crate::value::Value;

const ORDERINGS: &str = "_<_ _<=_ _>_ _>=_";

pub(super) const FUNCTIONS: &[Function] = &[
    // The interpreter runs these two itself. They are here for their types.
    function("_?_:_", "(bool, A, A) -> A", Tariff::Unit, |args| Err(args.unsupported())),
    function("cel.@mapInsert", "(map(A, B), map(A, B)) -> map(A, B)", Tariff::Unit, |args| {
        Err(args.unsupported())
    }),
    function("!_", "(bool) -> bool", Tariff::Unit, negate),
    function("-_", "(T) -> T for double|int", Tariff::Unit, negate),
    function("_==_ _!=_", "(A, A) -> bool", Tariff::Equality, |args| {
        let (left, right, wants_equal) = (args.value(0)?, args.value(1)?, args.name == "_==_");
        if wants_equal
            && left.has_schema()
            && !matches!(right, Value::Null)
            && left.type_name() != right.type_name()
        {
            return Err(RuntimeError::no_such_overload());
        }
        Ok((left.equals(right, args.meter)? == wants_equal).into())
    }),
    function(
        ORDERINGS,
        "(T, T) -> bool for bool|timestamp|duration; (int, T) -> bool for int|double|uint;\
         (uint, T) -> bool for uint|double|int; (double, T) -> bool for double|int|uint",
        Tariff::Unit,
        order,
    ),
    function(ORDERINGS, "(T, T) -> bool for string|bytes", Tariff::Comparison, order),
    function("_+_", "(T, T) -> T for bytes|string", Tariff::Concatenation, add),
    function(
        "_+_",
        "(T, T) -> T for double|duration|int|uint; (duration, timestamp) -> timestamp;\
         (timestamp, duration) -> timestamp",
        Tariff::Unit,
        add,
    ),
    function("_+_", "(list(A), list(A)) -> list(A)", Tariff::ListConcatenation, add),
    function(
        "_-_",
        "(T, T) -> T for double|duration|int|uint; (timestamp, duration) -> timestamp;\
         (timestamp, timestamp) -> duration",
        Tariff::Unit,
        subtract,
    ),
    function("_*_ _/_", "(T, T) -> T for double|int|uint", Tariff::Unit, multiply),
    function("_%_", "(T, T) -> T for int|uint", Tariff::Unit, multiply),
    function("_[_]", "(list(A), int) -> A; (map(A, B), A) -> B", Tariff::Index, index),
    function(
        "_[_] _[?_]",
        "(optional(list(A)), int) -> optional(A); (optional(map(A, B)), A) -> optional(B)",
        Tariff::Unit,
        index,
    ),
    function(
        "_[?_]",
        "(list(A), int) -> optional(A); (map(A, B), A) -> optional(B)",
        Tariff::Unit,
        index,
    ),
    function("@in", "(A, list(A)) -> bool", Tariff::Membership, is_in),
    function("@in", "(A, map(A, B)) -> bool", Tariff::Unit, is_in),
    function(
        "size",
        "(T) -> int for bytes|string; (list(A)) -> int; (map(A, B)) -> int;\
         T.() -> int for bytes|string; list(A).() -> int; map(A, B).() -> int",
        Tariff::Unit,
        |args| args.value(0)?.size().map(Value::count).ok_or_else(|| args.unsupported()),
    ),
];

fn int<'a>(checked: Option<i64>) -> Result<Value<'a>> {
    Ok(Value::Int(checked.ok_or("integer overflow")?))
}

fn uint<'a>(checked: Option<u64>) -> Result<Value<'a>> {
    Ok(Value::Uint(checked.ok_or("unsigned integer overflow")?))
}

fn duration<'a>(checked: Option<i64>) -> Result<Value<'a>> {
    Ok(Value::Duration(checked.ok_or("integer overflow")?))
}

fn later<'a>(timestamp: &crate::go::Timestamp, nanos: i128) -> Result<Value<'a>> {
    Ok(Value::Timestamp(timestamp.checked_add(nanos).ok_or("timestamp overflow")?))
}

/// cel-go names the operator only if the left operand has no such operation at all.
fn mismatch(args: &Args, supports_left: impl FnOnce(&Value) -> bool) -> RuntimeError {
    match args.values.first() {
        Some(left) if supports_left(left) => RuntimeError::no_such_overload(),
        // These have methods, so cel-go looks for the operator among those.
        Some(Value::String(_) | Value::Duration(_) | Value::Timestamp(_)) => {
            RuntimeError::no_such_overload()
        }
        _ => args.unsupported(),
    }
}

fn negate<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    match (args.name, args.value(0)?) {
        ("!_", Value::Bool(value)) => Ok(Value::Bool(!value)),
        ("!_", _) => Err(RuntimeError::no_such_overload()),
        ("-_", Value::Int(number)) => int(number.checked_neg()),
        ("-_", Value::Double(number)) => Ok(Value::Double(-number)),
        _ => {
            Err(mismatch(args, |left| matches!(left, Value::Bool(_)) || left.as_double().is_some()))
        }
    }
}

fn order<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    if !args.value(0)?.is_ordered() {
        return Err(args.unsupported());
    }
    let order = args.value(0)?.compare(args.value(1)?)?;
    Ok(Value::Bool(match args.name {
        "_<_" => order.is_lt(),
        "_<=_" => order.is_le(),
        "_>_" => order.is_gt(),
        _ => order.is_ge(),
    }))
}

fn add<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    match args.value(0)? {
        Value::Null | Value::Bool(_) | Value::Map(_) | Value::Optional(_) => {
            Err(args.unsupported())
        }
        left => sum(left, args.value(1)?, args.meter),
    }
}

pub(super) fn sum<'a>(left: &Value<'a>, right: &Value<'a>, meter: &Meter) -> Result<Value<'a>> {
    if let Some((left, right)) = left.as_bytes().zip(right.as_bytes()) {
        meter.allocate_bytes(left.len() + right.len())?;
    }
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => int(left.checked_add(*right)),
        (Value::Uint(left), Value::Uint(right)) => uint(left.checked_add(*right)),
        (Value::Double(left), Value::Double(right)) => Ok(Value::Double(left + right)),
        (Value::Duration(left), Value::Duration(right)) => duration(left.checked_add(*right)),
        (Value::Timestamp(timestamp), Value::Duration(nanos))
        | (Value::Duration(nanos), Value::Timestamp(timestamp)) => {
            later(timestamp, (*nanos).into())
        }
        (Value::String(left), Value::String(right)) => Ok(Value::string([&**left, right].concat())),
        (Value::Bytes(left), Value::Bytes(right)) => {
            Ok(Value::Bytes([&**left, right].concat().into()))
        }
        (Value::List(left), Value::List(right)) => left.concat(right, meter).map(Value::List),
        _ => Err(RuntimeError::no_such_overload()),
    }
}

fn subtract<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    match args.values {
        [Value::Int(left), Value::Int(right)] => int(left.checked_sub(*right)),
        [Value::Uint(left), Value::Uint(right)] => uint(left.checked_sub(*right)),
        [Value::Double(left), Value::Double(right)] => Ok(Value::Double(left - right)),
        [Value::Duration(left), Value::Duration(right)] => duration(left.checked_sub(*right)),
        [Value::Timestamp(timestamp), Value::Duration(nanos)] => {
            later(timestamp, -i128::from(*nanos))
        }
        [Value::Timestamp(left), Value::Timestamp(right)] => {
            duration((left.unix_nanos() - right.unix_nanos()).try_into().ok())
        }
        _ => Err(mismatch(args, |left| left.as_double().is_some())),
    }
}

fn multiply<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    match (args.name, args.values) {
        ("_*_", [Value::Int(left), Value::Int(right)]) => int(left.checked_mul(*right)),
        ("_*_", [Value::Uint(left), Value::Uint(right)]) => uint(left.checked_mul(*right)),
        ("_*_", [Value::Double(left), Value::Double(right)]) => Ok(Value::Double(left * right)),
        (name, [Value::Int(_), Value::Int(0)] | [Value::Uint(_), Value::Uint(0)]) => {
            Err(if name == "_/_" { "division by zero" } else { "modulus by zero" }.into())
        }
        ("_/_", [Value::Int(left), Value::Int(right)]) => int(left.checked_div(*right)),
        ("_/_", [Value::Uint(left), Value::Uint(right)]) => uint(left.checked_div(*right)),
        ("_/_", [Value::Double(left), Value::Double(right)]) => Ok(Value::Double(left / right)),
        (_, [Value::Int(left), Value::Int(right)]) => int(left.checked_rem(*right)),
        (_, [Value::Uint(left), Value::Uint(right)]) => uint(left.checked_rem(*right)),
        ("_%_", [Value::Double(_), _]) => Err(args.unsupported()),
        _ => Err(mismatch(args, |left| left.as_double().is_some())),
    }
}

fn is_in<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    match args.values {
        [item, Value::List(list)] => list.contains(item, args.meter).map(Value::Bool),
        [key, Value::Map(map)] => Ok(map.get(key).transpose()?.is_some().into()),
        _ => Err(RuntimeError::no_such_overload()),
    }
}

fn index<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let how = if args.name == "_[?_]" { Selection::Optional } else { Selection::Value };
    select(args.value(0)?, args.value(1)?, how)
}

/// `a.b`, `a[b]` and their optional forms. Whatever is selected from an optional is optional too.
pub(crate) fn select<'a>(
    container: &Value<'a>,
    key: &Value<'a>,
    how: Selection,
) -> Result<Value<'a>> {
    let no_such_key = || format!("no such key: {key}");
    let optionally = if how == Selection::Presence { how } else { Selection::Optional };
    match container {
        Value::Optional(Some(inner)) => select(inner, key, optionally),
        Value::Optional(None) => selected(None, optionally, no_such_key),
        Value::Map(map) => selected(map.get(key).transpose()?, how, no_such_key),
        Value::List(list) => {
            let position = match *key {
                Value::Int(position) => position,
                Value::Uint(_) if container.has_schema() => {
                    Err(format!("unsupported index: {key}"))?
                }
                Value::Uint(position) => position.try_into().unwrap_or(-1),
                Value::Double(position) if position.fract() == 0. => position as i64,
                Value::Double(_) => Err(format!("unsupported index value {key} in list"))?,
                _ => Err(format!("unsupported index type '{}' in list", key.type_name()))?,
            };
            let item = usize::try_from(position).ok().and_then(|position| list.get(position));
            selected(item.transpose()?, how, || format!("index out of bounds: {key}"))
        }
        _ => selected(None, how, no_such_key),
    }
}

pub(crate) fn selected<'a>(
    found: Option<Value<'a>>,
    how: Selection,
    missing: impl FnOnce() -> String,
) -> Result<Value<'a>> {
    match how {
        Selection::Value => Ok(found.ok_or_else(missing)?),
        Selection::Optional => Value::optional(found),
        Selection::Presence => Ok(found.is_some().into()),
    }
}
