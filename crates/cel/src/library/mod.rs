//! Every function and operator: its signatures, its cost and its code, in one table per library.
//!
//! These are the libraries that kube-apiserver 1.34 allows in new expressions. That leaves out
//! cel-go's list extensions, such as `sortBy`, which it would allow only from 1.35.

pub(crate) mod authorizer;
mod conversions;
pub(crate) mod formats;
mod lists;
pub(crate) mod net;
pub(crate) mod operators;
mod optional;
pub(crate) mod quantity;
mod regex;
pub(crate) mod semver;
mod signature;
pub(crate) mod string_format;
mod strings;
pub(crate) mod time;
mod url;

use std::collections::HashMap;
use std::sync::LazyLock;

pub(crate) use self::regex::Pattern;
use crate::cost::{Meter, Tariff};
use crate::error::{Result, RuntimeError};
use crate::types::Type;
use crate::value::{List, Opaque, Value};

const LIBRARIES: [&[Function]; 14] = [
    operators::FUNCTIONS,
    conversions::FUNCTIONS,
    time::FUNCTIONS,
    optional::FUNCTIONS,
    lists::FUNCTIONS,
    strings::FUNCTIONS,
    string_format::FUNCTIONS,
    regex::FUNCTIONS,
    url::FUNCTIONS,
    quantity::FUNCTIONS,
    net::FUNCTIONS,
    formats::FUNCTIONS,
    semver::FUNCTIONS,
    authorizer::FUNCTIONS,
];

static OVERLOADS: LazyLock<HashMap<String, Vec<Overload>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (name, overload) in LIBRARIES.into_iter().flatten().flat_map(signature::expand) {
        by_name.entry(name).or_default().push(overload);
    }
    by_name
});

/// Empty for a name that is not a function's.
pub(crate) fn overloads(name: &str) -> &'static [Overload] {
    OVERLOADS.get(name).map_or(&[], Vec::as_slice)
}

type Run = for<'a> fn(&Args<'_, 'a>) -> Result<Value<'a>>;

/// A row of a library's table.
struct Function {
    /// One or more, between spaces.
    names: &'static str,
    /// In the notation that [`signature`] describes.
    signatures: &'static str,
    tariff: Tariff,
    run: Run,
}

const fn function(
    names: &'static str,
    signatures: &'static str,
    tariff: Tariff,
    run: Run,
) -> Function {
    Function { names, signatures, tariff, run }
}

/// One signature of a function.
#[derive(Debug)]
pub(crate) struct Overload {
    pub(crate) is_member: bool,
    /// With the target of a member first.
    pub(crate) parameters: Vec<Type>,
    pub(crate) result: Type,
    pub(crate) type_variables: usize,
    pub(crate) tariff: Tariff,
    pub(crate) run: Run,
    /// Whether it is called with arguments of any type, and words its own refusal.
    pub(crate) checks_its_arguments: bool,
}

impl Overload {
    /// A list is judged by its first item alone.
    pub(crate) fn accepts(&self, values: &[Value]) -> bool {
        self.parameters.iter().zip(values).all(|(parameter, value)| has_type(value, parameter))
    }
}

fn has_type(value: &Value, ty: &Type) -> bool {
    match (ty, value) {
        (Type::Dyn | Type::Variable(_), _) => true,
        (Type::List(item), Value::List(list)) => {
            list.get(0).and_then(Result::ok).is_none_or(|first| has_type(&first, item))
        }
        _ => ty.name() == value.type_name(),
    }
}

/// What a function is called with.
pub(crate) struct Args<'c, 'a> {
    /// The function's name, for code that several share.
    pub(crate) name: &'c str,
    pub(crate) values: &'c [Value<'a>],
    pub(crate) meter: &'c Meter,
    pub(crate) pattern: Option<&'c Pattern>,
    pub(crate) authorizer: Option<&'c dyn authorizer::Authorizer>,
}

impl<'c, 'a> Args<'c, 'a> {
    fn pick<T>(&self, index: usize, pick: impl FnOnce(&'c Value<'a>) -> Option<T>) -> Result<T> {
        self.values.get(index).and_then(pick).ok_or_else(RuntimeError::no_such_overload)
    }

    fn value(&self, index: usize) -> Result<&'c Value<'a>> {
        self.pick(index, Some)
    }

    fn string(&self, index: usize) -> Result<&'c str> {
        self.pick(index, |value| if let Value::String(text) = value { Some(&**text) } else { None })
    }

    fn list(&self, index: usize) -> Result<&'c List<'a>> {
        self.pick(index, |value| if let Value::List(list) = value { Some(list) } else { None })
    }

    fn opaque<T>(&self, index: usize, pick: fn(&'c Opaque) -> Option<T>) -> Result<T> {
        self.pick(
            index,
            |value| if let Value::Opaque(opaque) = value { pick(opaque) } else { None },
        )
    }

    /// A number that the call may leave out.
    fn optional_int(&self, index: usize) -> Option<i64> {
        if let Some(Value::Int(number)) = self.values.get(index) { Some(*number) } else { None }
    }

    /// The refusal of a first argument whose type has no such operation at all.
    fn unsupported(&self) -> RuntimeError {
        format!("no such overload: {}", self.name).into()
    }
}

/// The result of `compareTo`, `isLessThan` or `isGreaterThan`.
fn comparison<'a>(name: &str, order: std::cmp::Ordering) -> Value<'a> {
    match name {
        "isLessThan" => order.is_lt().into(),
        "isGreaterThan" => order.is_gt().into(),
        _ => Value::Int(order as i64),
    }
}
