//! The paths by which a definition names one of its own fields: a rule's `fieldPath`, such as
//! `.spec.limits['cpu']`, and a selectable field's `jsonPath`.

use rollcall_cel::go::control_character;
use serde_json::Value;

use super::cause::child;

const NO_SUCH_FIELD: &str = "does not refer to a valid field";

/// The path as errors write it and the field's schema, or why it names no field.
pub(crate) fn resolve<'a>(
    mut rest: &str,
    mut schema: &'a Value,
    allows_brackets: bool,
) -> Result<(String, &'a Value), String> {
    let mut path = String::new();
    while !rest.is_empty() {
        let (token, after) = next_token(rest);
        let name;
        (name, rest) = match token {
            "[" if !allows_brackets => Err("array notation is not allowed")?,
            "[" => bracketed(after).ok_or("expected a single quoted string in brackets")?,
            "." if after.is_empty() => Err("unexpected end of JSON path")?,
            "." => (next_token(after).0.to_owned(), next_token(after).1),
            other => Err(format!("expected [ or . but got: {other}"))?,
        };
        (path, schema) = match schema.get("properties") {
            Some(properties) => (child(&path, &name), properties.get(&name).ok_or(NO_SUCH_FIELD)?),
            None => (
                format!("{path}[{name}]"),
                schema.get("additionalProperties").ok_or(NO_SUCH_FIELD)?,
            ),
        };
    }
    Ok((path, schema))
}

/// A delimiter or a name, and what follows it.
fn next_token(text: &str) -> (&str, &str) {
    text.split_at(text.find(['.', '[', ']']).map_or(text.len(), |end| end.max(1)))
}

fn bracketed(text: &str) -> Option<(String, &str)> {
    let (mut name, mut chars) = (String::new(), text.strip_prefix('\'')?.chars());
    loop {
        name.push(match chars.next()? {
            '\'' => return Some((name, chars.as_str().strip_prefix(']')?)),
            '\\' => match chars.next()? {
                same @ ('\'' | '\\') => same,
                letter => control_character(letter)?,
            },
            other => other,
        });
    }
}
