//! What a scalar means to kubectl: YAML 1.1, with Go's spellings of numbers.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use granit_parser::Tag;
use serde_json::{Number, Value};

/// The value of a scalar. Without a tag, only a plain one can be other than a string.
pub(super) fn resolve(text: String, is_plain: bool, tag: Option<&Tag>) -> Result<Value, String> {
    let Some(tag) = tag else { return if is_plain { plain(text) } else { Ok(text.into()) } };
    let is_of_type: fn(&Value) -> bool =
        match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
            Some("bool") => Value::is_boolean,
            Some("int") => |value| value.is_i64() || value.is_u64(),
            Some("float") => Value::is_number,
            Some("null") => Value::is_null,
            Some("binary") => {
                let bytes = BASE64_STANDARD.decode(text.replace(['\r', '\n'], ""));
                let bytes =
                    bytes.map_err(|cause| format!("a !!binary value is not base64: {cause}"))?;
                return Ok(String::from_utf8_lossy(&bytes).into());
            }
            _ => return Ok(text.into()),
        };
    let refusal = format!("{text:.60} is not of the type {}", tag.original());
    Some(plain(text)?).filter(is_of_type).ok_or(refusal)
}

fn plain(text: String) -> Result<Value, String> {
    Ok(match &*text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            true.into()
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            false.into()
        }
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF"
        | "-.inf" | "-.Inf" | "-.INF" => {
            return Err(format!("{text} is a number that JSON cannot hold; put it in quotes"));
        }
        _ => number(&text).map_or_else(|| text.into(), Value::Number),
    })
}

/// None also for one too large for a float, such as the commit `123e456`.
fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
        return None;
    }
    let bare = text.replace('_', "");
    integer(&bare).or_else(|| float(bare.parse().ok()?))
}

fn integer(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Number::from_i128(if text.starts_with('-') { -i128::from(size) } else { size.into() })
}

/// kubectl sends `3.0` as `3`, so it will do for an integer. None if it is not finite.
pub(in crate::manifest) fn float(value: f64) -> Option<Number> {
    match value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        true => Some((value as i64).into()),
        false => Number::from_f64(value),
    }
}

/// The key that a scalar becomes in JSON: `on` becomes `true`, and `0x50` becomes `80`.
pub(super) fn key(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
