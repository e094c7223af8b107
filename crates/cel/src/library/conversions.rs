//! The functions that are named after types.

use super::{Args, Function, function, time};
use crate::cost::Tariff;
use crate::error::Result;
use crate::go::{self, Timestamp};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("type", "(A) -> type(A)", Tariff::Unit, |args| {
        Ok(Value::Type(args.value(0)?.type_name()))
    }),
    function("dyn", "(A) -> dyn", Tariff::Identity, |args| args.value(0).cloned()),
    function("bool", "(T) -> bool for bool|string", Tariff::Unit, convert),
    function("bytes", "(bytes) -> bytes", Tariff::Unit, convert),
    function("bytes", "(string) -> bytes", Tariff::Encoding, convert),
    function("double", "(T) -> double for double|int|string|uint", Tariff::Unit, convert),
    function("duration", "(T) -> duration for duration|int|string", Tariff::Unit, convert),
    function(
        "int",
        "(T) -> int for int|double|duration|string|timestamp|uint",
        Tariff::Unit,
        convert,
    ),
    function("uint", "(T) -> uint for uint|double|int|string", Tariff::Unit, convert),
    function("timestamp", "(T) -> timestamp for timestamp|int|string", Tariff::Unit, convert),
    function("string", "(bytes) -> string", Tariff::Decoding, convert),
    function(
        "string",
        "(T) -> string for string|bool|double|duration|int|timestamp|uint|IP|CIDR",
        Tariff::Unit,
        convert,
    ),
];

const INT_RANGE: f64 = i64::MAX as f64;
const UINT_RANGE: f64 = u64::MAX as f64;

fn convert<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let value = args.value(0)?;
    Ok(match (args.name, value) {
        ("string", Value::String(_)) => value.clone(),
        (target, Value::String(text)) => {
            args.meter.allocate_bytes(text.len())?;
            from_string(target, text)?
        }
        ("string", Value::Bytes(bytes)) => {
            args.meter.allocate_bytes(bytes.len())?;
            let text = str::from_utf8(bytes).ok();
            Value::string(text.ok_or("invalid UTF-8 in bytes, cannot convert to string")?)
        }
        ("string", _) => Value::string(value.to_string()),
        ("double", _) => Value::Double(value.as_double().ok_or_else(|| args.unsupported())?),
        ("int", Value::Double(number)) if number.abs() < INT_RANGE => Value::Int(*number as i64),
        ("int", Value::Double(_)) => Err("integer overflow")?,
        ("int", Value::Uint(number)) => {
            Value::Int((*number).try_into().or(Err("integer overflow"))?)
        }
        ("int", Value::Duration(nanos)) => Value::Int(*nanos),
        ("int", Value::Timestamp(timestamp)) => Value::Int(timestamp.unix_seconds()),
        ("uint", Value::Int(number @ 0..)) => Value::Uint(number.unsigned_abs()),
        ("uint", Value::Double(number @ 0.0..UINT_RANGE)) => Value::Uint(*number as u64),
        ("uint", Value::Int(_) | Value::Double(_)) => Err("unsigned integer overflow")?,
        ("duration", Value::Int(_)) => {
            Err("type conversion error from 'int' to 'google.protobuf.Duration'")?
        }
        ("timestamp", Value::Int(seconds)) => {
            let timestamp = Timestamp::EPOCH.checked_add(i128::from(*seconds) * 1_000_000_000);
            Value::Timestamp(timestamp.ok_or("timestamp overflow")?)
        }
        _ => value.clone(),
    })
}

fn from_string<'a>(target: &str, text: &str) -> Result<Value<'a>> {
    let converted = match (target, text) {
        ("bool", "1" | "t" | "T" | "true" | "TRUE" | "True") => Some(Value::Bool(true)),
        ("bool", "0" | "f" | "F" | "false" | "FALSE" | "False") => Some(Value::Bool(false)),
        ("bytes", _) => Some(Value::Bytes(text.as_bytes().into())),
        ("int", _) => text.parse().ok().map(Value::Int),
        ("uint", _) => text.parse().ok().filter(|_| !text.starts_with('+')).map(Value::Uint),
        ("double", _) => {
            let is_in_range = |number: &f64| number.is_finite() || text.contains(['n', 'N']);
            text.parse().ok().filter(is_in_range).map(Value::Double)
        }
        ("duration", _) => go::parse_duration(text).map(Value::Duration),
        ("timestamp", _) => Some(Value::Timestamp(time::parse_timestamp(text)?)),
        _ => None,
    };
    let target = if target == "duration" { "google.protobuf.Duration" } else { target };
    Ok(converted.ok_or_else(|| format!("type conversion error from 'string' to '{target}'"))?)
}
