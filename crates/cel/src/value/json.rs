//! Reads one level of JSON as a value. What lies deeper is read when it is selected.

use serde_json::Value as Json;

use super::{List, Map, Value};
use crate::error::Result;
use crate::schema::{Schema, Shape};
use crate::strfmt;

impl<'a> Value<'a> {
    pub(crate) fn dynamic(json: &'a Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => number
                .as_i64()
                .map_or_else(|| Self::Double(number.as_f64().unwrap_or(0.)), Self::Int),
            Json::String(text) => Self::borrowed(text),
            Json::Array(items) => Self::List(List::Json(items, None)),
            Json::Object(entries) => Self::Map(Map::Json(entries, None)),
        }
    }

    /// Fails if it does not fit the schema, as an object stored under an earlier one may not.
    pub(crate) fn read(json: &'a Json, schema: Option<&'a Schema>) -> Result<Self> {
        let Some(schema) = schema else { return Ok(Self::dynamic(json)) };
        Ok(match (&schema.shape, Self::dynamic(json)) {
            (Shape::Any, value) => value,
            (_, Self::Null) if schema.is_nullable => Self::Null,
            (_, Self::Null) => Err("invalid data, got null for schema with nullable=false")?,
            (Shape::Bool, value @ Self::Bool(_))
            | (Shape::Int | Shape::IntOrString, value @ Self::Int(_))
            | (Shape::Double, value @ Self::Double(_))
            | (Shape::String | Shape::IntOrString, value @ Self::String(_)) => value,
            (Shape::Double, Self::Int(number)) => Self::Double(number as f64),
            // JSON does not tell 1.0 from 1, and the server stores both as the latter.
            (Shape::Int | Shape::IntOrString, Self::Double(number))
                if (number as i64) as f64 == number =>
            {
                Self::Int(number as i64)
            }
            (Shape::List(..), Self::List(List::Json(items, _))) => {
                Self::List(List::Json(items, Some(schema)))
            }
            (Shape::Map(_) | Shape::Object(_), Self::Map(Map::Json(entries, _))) => {
                Self::Map(Map::Json(entries, Some(schema)))
            }
            (
                Shape::Bytes | Shape::Duration | Shape::Date | Shape::DateTime,
                Self::String(text),
            ) => formatted(&schema.shape, &text)?,
            (shape, _) => Err(mismatch(shape, json))?,
        })
    }
}

fn formatted<'a>(shape: &Shape, text: &str) -> Result<Value<'a>, String> {
    let (value, format) = match shape {
        Shape::Bytes => (strfmt::parse_bytes(text).map(|it| Value::Bytes(it.into())), "byte"),
        Shape::Date => (strfmt::parse_date(text).map(Value::Timestamp), "date"),
        Shape::DateTime => (strfmt::parse_date_time(text).map(Value::Timestamp), "date-time"),
        _ => {
            let invalid = || format!("Invalid duration {text}: unable to parse {text} as duration");
            return strfmt::parse_duration(text).map(Value::Duration).ok_or_else(invalid);
        }
    };
    value.ok_or_else(|| format!("Invalid {format} formatted string {text}"))
}

fn mismatch(shape: &Shape, json: &Json) -> String {
    let found = match json {
        Json::Null => "<nil>",
        Json::Bool(_) => "bool",
        Json::Number(number) if number.is_i64() => "int64",
        Json::Number(_) => "float64",
        Json::String(_) => "string",
        Json::Array(_) => "[]interface {}",
        Json::Object(_) => "map[string]interface {}",
    };
    let expected = match shape {
        Shape::IntOrString => "XIntOrString value to be either a string or integer".into(),
        Shape::List(..) => "an array for the provided schema with type=array".into(),
        Shape::Map(_) | Shape::Object(_) => "a map for the provided schema with type=object".into(),
        Shape::Bool => format!("bool, got {found}"),
        Shape::Int => format!("int, got {found}"),
        Shape::Double => format!("float, got {found}"),
        _ => format!("string, got {found}"),
    };
    format!("invalid data, expected {expected}")
}
