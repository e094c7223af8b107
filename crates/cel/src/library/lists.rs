//! Kubernetes' functions of lists, and cel-go's of sets.

use std::cmp::Ordering;

use super::{Args, Function, function, operators};
use crate::cost::Tariff::{Sets, Traversal};
use crate::error::{Result, RuntimeError};
use crate::value::Value;

const TWO_LISTS: &str = "(list(A), list(A)) -> bool";

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "isSorted",
        "list(T).() -> bool for int|uint|double|bool|duration|timestamp|string|bytes",
        Traversal,
        is_sorted,
    ),
    function(
        "min max",
        "list(T).() -> T for int|uint|double|bool|duration|timestamp|string|bytes",
        Traversal,
        extreme,
    ),
    function("sum", "list(int).() -> int", Traversal, |args| sum(args, Value::Int(0))),
    function("sum", "list(uint).() -> uint", Traversal, |args| sum(args, Value::Uint(0))),
    function("sum", "list(double).() -> double", Traversal, |args| sum(args, Value::Double(0.))),
    function("sum", "list(duration).() -> duration", Traversal, |args| {
        sum(args, Value::Duration(0))
    }),
    function("indexOf lastIndexOf", "list(A).(A) -> int", Traversal, index_of),
    function("sets.contains", TWO_LISTS, Sets(1), |args| Ok((!any_of(args, 1, false)?).into())),
    function("sets.intersects", TWO_LISTS, Sets(1), |args| Ok(any_of(args, 0, true)?.into())),
    function("sets.equivalent", TWO_LISTS, Sets(2), |args| {
        Ok((!any_of(args, 1, false)? && !any_of(args, 0, false)?).into())
    }),
];

/// The items, which must be of types that have an order. Two that have none between them tie.
fn ordered_items<'a>(args: &Args<'_, 'a>) -> Result<Vec<Value<'a>>> {
    let items = args.list(0)?.iter().collect::<Result<Vec<_>>>()?;
    args.meter.read(&items)?;
    if items.iter().all(Value::is_ordered) {
        Ok(items)
    } else {
        Err(RuntimeError::no_such_overload())
    }
}

fn is_sorted<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let items = ordered_items(args)?;
    Ok(items.is_sorted_by(|left, right| left.compare(right) != Ok(Ordering::Greater)).into())
}

fn extreme<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let worse = if args.name == "min" { Ordering::Greater } else { Ordering::Less };
    let better = |best: Value<'a>, next| if best.compare(&next) == Ok(worse) { next } else { best };
    let best = ordered_items(args)?.into_iter().reduce(better);
    Ok(best.ok_or_else(|| format!("{} called on empty list", args.name))?)
}

fn sum<'a>(args: &Args<'_, 'a>, zero: Value<'a>) -> Result<Value<'a>> {
    args.list(0)?.iter().try_fold(zero, |total, item| operators::sum(&total, &item?, args.meter))
}

fn index_of<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let mut found = Value::Int(-1);
    for (index, item) in args.list(0)?.iter().enumerate() {
        if item?.equals(args.value(1)?, args.meter)? {
            found = Value::count(index);
            if args.name == "indexOf" {
                break;
            }
        }
    }
    Ok(found)
}

/// Whether an item of that argument is, or is not, in the other.
fn any_of(args: &Args, index: usize, is_in_other: bool) -> Result<bool> {
    for item in args.list(index)?.iter() {
        args.meter.work(1)?;
        if args.list(1 - index)?.contains(&item?, args.meter)? == is_in_other {
            return Ok(true);
        }
    }
    Ok(false)
}
