//! Kubernetes' quantity library.

use super::{Args, Function, comparison, function};
use crate::cost::Tariff::{Scan, Unit};
use crate::error::Result;
use crate::value::{Opaque, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("quantity", "(string) -> Quantity", Scan, |args| {
        Ok(Opaque::Quantity(Quantity::parse(args.string(0)?)?).into())
    }),
    function("isQuantity", "(string) -> bool", Scan, |args| {
        Ok(Quantity::parse(args.string(0)?).is_ok().into())
    }),
    function("sign", "(Quantity) -> int", Unit, |args| {
        Ok(Value::Int(at(args, 0)?.nanos.signum() as i64))
    }),
    function("isGreaterThan isLessThan", "Quantity.(Quantity) -> bool", Unit, compare),
    function("compareTo", "Quantity.(Quantity) -> int", Unit, compare),
    function("asApproximateFloat", "Quantity.() -> double", Unit, |args| {
        Ok(Value::Double(at(args, 0)?.nanos as f64 / NANOS_PER_UNIT as f64))
    }),
    function("isInteger", "Quantity.() -> bool", Unit, |args| {
        Ok(at(args, 0)?.as_integer().is_some().into())
    }),
    function("asInteger", "Quantity.() -> int", Unit, |args| {
        Ok(Value::Int(at(args, 0)?.as_integer().ok_or("cannot convert value to integer")?))
    }),
    function("add sub", "Quantity.(T) -> Quantity for Quantity|int", Unit, add),
];

const NANOS_PER_UNIT: i128 = 1_000_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quantity {
    nanos: i128,
    /// Whether the server holds it as a number of whole units. That depends on how it was written:
    /// `1000m` and `1.5Gi` are no integers.
    is_whole: bool,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Quantity {
    fn parse(text: &str) -> Result<Self, &'static str> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &unsigned[..unsigned.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let exponent = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        let is_number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit());
        if text.is_empty()
            || !is_number(fraction)
            || !is_number(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
        {
            return Err(
                "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'",
            );
        }
        // The server reads a suffix without a number as zero.
        let sign = &text[..text.len() - unsigned.len()];
        let parsed = format!("{sign}0{unsigned}").parse::<rollcall_objects::Quantity>();
        let mut nanos = parsed.or(Err("unable to parse quantity's suffix"))?.nanos();

        let digits = (whole.trim_start_matches('0').len().max(1) + fraction.len()) as i64;
        let is_whole = match suffix.strip_suffix('i').and_then(|letter| "KMGTPE".find(letter)) {
            Some(index) => {
                let cap = i128::from(i64::MAX) * NANOS_PER_UNIT;
                nanos = nanos.clamp(-cap, cap);
                fraction.is_empty() && digits + 3 * (index as i64 + 1) <= 14
            }
            None => {
                let named = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix);
                let power = named
                    .map_or_else(|| exponent.parse().unwrap_or(0), |index| 3 * index as i64 - 9);
                power >= fraction.len() as i64 && digits <= 18
            }
        };
        Ok(Self { nanos, is_whole })
    }

    fn as_integer(self) -> Option<i64> {
        (self.nanos / NANOS_PER_UNIT).try_into().ok().filter(|_| self.is_whole)
    }
}

fn at(args: &Args, index: usize) -> Result<Quantity> {
    match args.optional_int(index) {
        Some(units) => Ok(Quantity { nanos: i128::from(units) * NANOS_PER_UNIT, is_whole: true }),
        None => args
            .opaque(index, |it| if let Opaque::Quantity(found) = it { Some(*found) } else { None }),
    }
}

fn compare<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    Ok(comparison(args.name, at(args, 0)?.nanos.cmp(&at(args, 1)?.nanos)))
}

fn add<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (left, right) = (at(args, 0)?, at(args, 1)?);
    let change = if args.name == "add" { right.nanos } else { right.nanos.saturating_neg() };
    let is_whole = [left, right].iter().all(|part| part.is_whole || part.nanos == 0);
    Ok(Opaque::Quantity(Quantity { nanos: left.nanos.saturating_add(change), is_whole }).into())
}
