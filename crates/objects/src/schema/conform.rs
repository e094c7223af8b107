//! Does to JSON what a round trip through the server's Go structs does.

use std::fmt;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{Field, Message, Shape};
use crate::Quantity;
use crate::time::{read_utc, utc_at};

// Every unknown field's path repeats the map keys above it, so without these two limits a long
// key above many such fields would take quadratic time and memory.
const MOST_UNKNOWN_FIELDS: usize = 100;
/// That of the longest label key.
const LONGEST_NAME: usize = 317;

/// A value that is not of its field's type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
pub struct Mismatch {
    /// The field, such as `spec.containers[0].image`.
    pub path: String,
    /// What was expected, and what was found.
    pub cause: String,
}

/// Built on the stack, and written out only for an error.
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Message {
    /// Checks types, drops nulls and omitted zeros, fills in the schema's defaults, and spells
    /// quantities and times canonically. Drops unknown fields, and returns the first 100 paths.
    pub fn conform(&self, object: &mut Value) -> Result<Vec<String>, Mismatch> {
        let mut unknown = Vec::new();
        match object {
            Value::Object(fields) => conform_fields(self, fields, &Path::Root, &mut unknown)?,
            other => return Err(mismatch(&Path::Root, "an object", other)),
        }
        Ok(unknown)
    }
}

fn conform_fields(
    message: &Message,
    fields: &mut Map<String, Value>,
    path: &Path<'_>,
    unknown: &mut Vec<String>,
) -> Result<(), Mismatch> {
    let mut result = Ok(());
    fields.retain(|name, value| {
        let path = Path::Field(path, name);
        let Some(field) = message.field(name) else {
            if unknown.len() < MOST_UNKNOWN_FIELDS {
                unknown.push(path.to_string());
            }
            return false;
        };
        if !value.is_null() && result.is_ok() {
            result = conform(&field.shape, value, &path, unknown);
        }
        !is_omitted(field, value)
    });
    result?;
    let always_written = message.always_written.get_or_init(|| {
        let places = 0..message.fields.len();
        places.filter(|place| is_always_written(message, &message.fields[*place])).collect()
    });
    for field in always_written.iter().map(|place| &message.fields[*place]) {
        if !fields.contains_key(field.name) {
            let mut value = field.default.clone().unwrap_or_else(|| zero(&field.shape));
            if value.is_object() {
                conform(&field.shape, &mut value, path, unknown)?;
            }
            fields.insert(field.name.to_owned(), value);
        }
    }
    Ok(())
}

fn conform(
    shape: &Shape,
    value: &mut Value,
    path: &Path<'_>,
    unknown: &mut Vec<String>,
) -> Result<(), Mismatch> {
    if value.is_null() {
        *value = zero(shape);
    }
    let is_int32 = |value: &Value| value.as_i64().is_some_and(|it| i32::try_from(it).is_ok());
    let (fits, expected) = match (shape, &mut *value) {
        (Shape::Message(link), Value::Object(fields)) => {
            return conform_fields(link.get(), fields, path, unknown);
        }
        (Shape::Map(shape), Value::Object(entries)) => {
            let mut entries = entries.iter_mut();
            return entries
                .try_for_each(|(key, it)| conform(shape, it, &Path::Field(path, key), unknown));
        }
        (Shape::List(shape), Value::Array(items)) => {
            let mut items = items.iter_mut().enumerate();
            return items
                .try_for_each(|(at, it)| conform(shape, it, &Path::Index(path, at), unknown));
        }
        (Shape::Message(_) | Shape::Map(_), _) => (false, "an object"),
        (Shape::List(_), _) => (false, "a list"),
        (Shape::Either(shapes), value) => {
            // Such a field decodes itself, so what it drops goes unreported.
            return conform(&shapes[usize::from(!value.is_object())], value, path, &mut Vec::new());
        }
        (Shape::Json | Shape::Empty, _) => (true, ""),
        (Shape::String, value) => (value.is_string(), "a string; put it in quotes"),
        (Shape::Boolean, value) => (value.is_boolean(), "true or false"),
        (Shape::Int32, value) => (is_int32(value), "a 32-bit integer"),
        (Shape::Int64, value) => (value.is_i64(), "an integer"),
        (Shape::Double, value) => (value.is_number(), "a number"),
        (Shape::IntOrString, value) => {
            (value.is_string() || is_int32(value), "an integer or a string")
        }
        // It may be a Secret's, and errors end up in a pipeline's log.
        (Shape::Bytes, value) if value.is_string() => {
            let cause = "found other text, but expected base64 text";
            let refusal = || Mismatch { path: path.to_string(), cause: cause.to_owned() };
            return respell(value, base64).then_some(()).ok_or_else(refusal);
        }
        (Shape::Bytes, _) => (false, "base64 text"),
        (Shape::Quantity, value) => (respell(value, quantity), "a quantity such as 250m or 1.5Gi"),
        (Shape::Time, value) => (respell(value, time::<0>), "a time such as 2026-01-31T12:00:00Z"),
        (Shape::MicroTime, value) => {
            (respell(value, time::<6>), "a time such as 2026-01-31T12:00:00.000000Z")
        }
    };
    if fits { Ok(()) } else { Err(mismatch(path, expected, value)) }
}

fn respell(value: &mut Value, spell: fn(&Value) -> Option<String>) -> bool {
    spell(value).map(|text| *value = text.into()).is_some()
}

fn base64(value: &Value) -> Option<String> {
    // Go lets base64 be wrapped, as the `base64` command does.
    let text = value.as_str()?.replace(['\r', '\n'], "");
    BASE64_STANDARD.decode(&text).is_ok().then_some(text)
}

fn quantity(value: &Value) -> Option<String> {
    let quantity: Quantity = match value {
        Value::String(text) => text.trim().parse().ok()?,
        other => other.as_number()?.to_string().parse().ok()?,
    };
    Some(quantity.to_string())
}

fn time<const DIGITS: usize>(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    let civil = match text.parse::<Timestamp>() {
        Ok(time) => utc_at(time.as_duration()),
        // The last day of 9999 is beyond a `Timestamp`.
        Err(_) => read_utc(text),
    };
    Some(format!("{:.DIGITS$}Z", civil.ok()?))
}

fn is_omitted(field: &Field, value: &Value) -> bool {
    match (&field.shape, value) {
        (_, Value::Null) => true,
        (Shape::List(_), Value::Array(items)) => items.is_empty(),
        (Shape::Map(_), Value::Object(entries)) => entries.is_empty(),
        (Shape::IntOrString, _) => false,
        _ => !field.pointer && (value == "" || value == 0 || value == false),
    }
}

/// Go never omits a struct that is not behind a pointer, but for `creationTimestamp`.
fn is_always_written(message: &Message, field: &Field) -> bool {
    // The name in a reference to a local object has a default only for the sake of merge keys.
    if field.name == "name" && !field.required && !message.name.ends_with(".NodeRuntimeHandler") {
        return false;
    }
    let is_struct = matches!(
        field.shape,
        Shape::Time | Shape::MicroTime | Shape::Quantity | Shape::IntOrString
    );
    field.default.is_some() || is_struct && !field.pointer && field.name != "creationTimestamp"
}

fn zero(shape: &Shape) -> Value {
    match shape {
        Shape::String | Shape::Bytes => json!(""),
        Shape::Boolean => json!(false),
        Shape::Int32 | Shape::Int64 | Shape::Double | Shape::IntOrString => json!(0),
        Shape::Quantity => json!("0"),
        Shape::List(_) => json!([]),
        Shape::Map(_) | Shape::Message(_) => json!({}),
        Shape::Time | Shape::MicroTime | Shape::Json | Shape::Empty | Shape::Either(_) => {
            Value::Null
        }
    }
}

fn mismatch(path: &Path<'_>, expected: &str, found: &Value) -> Mismatch {
    let found = match found {
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "an object".to_owned(),
        // It may be a Secret's, and errors end up in a pipeline's log.
        Value::String(_) if path.is_in_data() => "text".to_owned(),
        Value::Number(_) if path.is_in_data() => "a number".to_owned(),
        scalar => format!("{:.60}", scalar.to_string()),
    };
    Mismatch { path: path.to_string(), cause: format!("found {found}, but expected {expected}") }
}

impl Path<'_> {
    fn is_in_data(&self) -> bool {
        match self {
            Self::Root => false,
            Self::Field(Self::Root, name) => matches!(*name, "data" | "stringData"),
            Self::Field(parent, _) | Self::Index(parent, _) => parent.is_in_data(),
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => write!(f, "{name:.LONGEST_NAME$}"),
            Self::Field(parent, name) => write!(f, "{parent}.{name:.LONGEST_NAME$}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

    fn conformed(container: Value) -> Result<(Value, Vec<String>), Mismatch> {
        let mut pod = json!({"spec": {"containers": [container]}});
        let unknown = Kind::POD.message().unwrap().conform(&mut pod)?;
        Ok((pod["spec"]["containers"][0].take(), unknown))
    }

    #[test]
    fn zeros_go_unless_they_mean_something_and_defaults_come() {
        let given = json!({
            "image": "", "tty": false, "args": [], "env": null, "imagee": "typo",
            "securityContext": {"runAsUser": 0},
            "ports": [{"containerPort": 80}],
            "resources": {"limits": {"cpu": 0.5, "memory": "1.5Gi"}},
        });
        let stored = json!({
            "name": "",
            "securityContext": {"runAsUser": 0},
            "ports": [{"containerPort": 80, "protocol": "TCP"}],
            "resources": {"limits": {"cpu": "500m", "memory": "1536Mi"}},
        });
        assert_eq!(conformed(given), Ok((stored, vec!["spec.containers[0].imagee".to_owned()])));
    }

    #[test]
    fn many_unknown_fields_under_a_long_key_are_all_dropped_and_briefly_reported() {
        let key = "k".repeat(10_000);
        let slice = |attribute| json!({"spec": {"devices": [{"attributes": {&key: attribute}}]}});
        let mut object = slice((0..1000).map(|n| (format!("x{n}"), 1)).collect::<Value>());
        let message = super::super::Schema::get().message_of("resource.k8s.io/v1", "ResourceSlice");
        let unknown = message.unwrap().conform(&mut object).unwrap();
        assert_eq!(unknown.len(), MOST_UNKNOWN_FIELDS);
        assert_eq!(unknown[0], format!("spec.devices[0].attributes.{}.x0", &key[..LONGEST_NAME]));
        assert_eq!(object["spec"]["devices"][0]["attributes"][&key], json!({}));
    }

    #[test]
    fn a_secret_that_is_not_base64_is_not_quoted() {
        let mut secret = json!({"data": {"password": "hunter2"}});
        let error = Kind::SECRET.message().unwrap().conform(&mut secret).unwrap_err();
        assert_eq!(error.to_string(), "data.password: found other text, but expected base64 text");
    }

    #[test]
    fn a_value_of_another_type_is_named_by_its_path() {
        let error = conformed(json!({"env": [{"name": "DEBUG", "value": true}]})).unwrap_err();
        assert_eq!(error.path, "spec.containers[0].env[0].value");
    }
}
