//! How the real server, which is written in Go, prints and compares values.

use std::fmt;
use std::fmt::Display;

use rollcall_cel::go::quote;
use rollcall_objects::Quantity;
use serde_json::Value;

/// A message shows no more of a value.
const MAX_SHOWN_CHARS: usize = 8 << 10;

/// Fields that their Go structs have after all others, in this order.
const LAST_FIELDS: [&str; 3] = ["matchExpressions", "controller", "blockOwnerDeletion"];

/// A string, as Go's `%q` prints it.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&quote(&format!("{:.MAX_SHOWN_CHARS$}", self.0)))
    }
}

/// A value, as a field error shows it.
pub(crate) struct Shown<'a>(pub(crate) &'a Value);

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Value::String(text) = self.0 {
            return Quoted(text).fmt(f);
        }
        let mut json = String::new();
        write_json(self.0, &mut json);
        let json = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        write!(f, "{json:.MAX_SHOWN_CHARS$}")
    }
}

fn write_json(value: &Value, json: &mut String) {
    match value {
        _ if json.len() > 4 * MAX_SHOWN_CHARS => {}
        Value::Array(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate().take(MAX_SHOWN_CHARS) {
                json.push_str(if index == 0 { "" } else { "," });
                write_json(item, json);
            }
            json.push(']');
        }
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().take(MAX_SHOWN_CHARS).collect();
            // The values of a map, whose keys stay sorted, are strings.
            fields.sort_by_key(|(name, field)| {
                LAST_FIELDS.iter().position(|last| last == name && !field.is_string())
            });
            json.push('{');
            for (index, (name, field)) in fields.into_iter().enumerate() {
                json.push_str(if index == 0 { "" } else { "," });
                json.push_str(&Value::from(&**name).to_string());
                json.push(':');
                write_json(field, json);
            }
            json.push('}');
        }
        scalar => json.push_str(&scalar.to_string()),
    }
}

/// Like `apiequality.Semantic.DeepEqual`: among resources, `1Ki` equals `1024`.
pub(crate) fn is_semantically_equal(left: &Value, right: &Value) -> bool {
    left == right || is_equal(left, right, false)
}

fn is_equal(left: &Value, right: &Value, is_quantity: bool) -> bool {
    match (left, right) {
        (Value::Object(left), Value::Object(right)) if left.len() == right.len() => {
            left.iter().all(|(name, field)| {
                let holds_quantities = matches!(
                    &**name,
                    "limits" | "requests" | "overhead" | "capacity" | "sizeLimit" | "divisor"
                );
                let other = right.get(name);
                other.is_some_and(|other| is_equal(field, other, is_quantity || holds_quantities))
            })
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            left.iter().zip(right).all(|(left, right)| is_equal(left, right, false))
        }
        (Value::String(left), Value::String(right)) if is_quantity && left != right => {
            left.parse::<Quantity>().is_ok_and(|left| right.parse().ok() == Some(left))
        }
        _ => left == right,
    }
}
