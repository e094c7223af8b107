//! The columns that a CustomResourceDefinition asks for.

use rollcall_api::{CustomKind, Fields};
use rollcall_objects::Time;
use serde_json::{Value, json};

use super::cells::age;

pub(super) fn definitions(custom: &CustomKind) -> Value {
    let define = |it: Value| {
        json!({
            "name": it["name"], "type": it["type"], "format": it["format"].text(),
            "description": it["description"].text(), "priority": it["priority"].int(),
        })
    };
    columns(custom).map(define).collect()
}

pub(super) fn cells(custom: &CustomKind, object: &Value, now: Time) -> Value {
    let cell =
        |column: Value| match (column["type"].text(), find(object, column["jsonPath"].text())) {
            (_, None | Some(Value::Null)) => Value::Null,
            ("date", Some(time)) => age(time, now).unwrap_or_else(|| "<invalid>".to_owned()).into(),
            ("string", Some(value)) => as_text(value).into(),
            ("boolean", Some(value)) => value.as_bool().into(),
            (_, Some(value)) => value.as_number().cloned().into(),
        };
    columns(custom).map(cell).collect()
}

fn columns(custom: &CustomKind) -> impl Iterator<Item = Value> {
    let name =
        json!({"name": "Name", "type": "string", "format": "name", "jsonPath": ".metadata.name"});
    let own = custom.columns.items();
    let age = own
        .is_empty()
        .then(|| json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    [name].into_iter().chain(own.iter().cloned()).chain(age)
}

/// The first match of a path of `.name`, `['name']`, `[0]`, `[*]` and `[?(@.name=="text")]`.
fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    if let Some(rest) = path.strip_prefix('[') {
        let (selector, rest) = match rest.strip_prefix("?(") {
            Some(filter) => filter.split_once(")]")?,
            None => rest.split_once(']')?,
        };
        let test = selector.strip_prefix('@').and_then(|it| it.split_once("=="));
        return match (test, selector.parse::<usize>()) {
            (Some((field, wanted)), _) => {
                let passes = |item: &&Value| {
                    find(item, field.trim()).is_some_and(|found| as_text(found) == unquoted(wanted))
                };
                value.items().iter().filter(passes).find_map(|item| find(item, rest))
            }
            (_, Ok(index)) => find(value.get(index)?, rest),
            _ if selector == "*" => value.items().iter().find_map(|item| find(item, rest)),
            _ => find(value.get(unquoted(selector))?, rest),
        };
    }
    let Some(rest) = path.strip_prefix('.') else { return path.is_empty().then_some(value) };
    let mut ends = rest.match_indices(['.', '[']).map(|(at, _)| at);
    let (name, rest) =
        rest.split_at(ends.find(|at| !rest[..*at].ends_with('\\')).unwrap_or(rest.len()));
    find(value.get(name.replace('\\', ""))?, rest)
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paths_that_definitions_use_are_followed() {
        let object = json!({"a.io/b": 1, "list": [{"type": "Old"}, {"type": "Ready", "is": 2}]});
        for (path, expected) in [
            (r".a\.io/b", Some(1)),
            ("['a.io/b']", Some(1)),
            (".list[1].is", Some(2)),
            (".list[*].is", Some(2)),
            (r#".list[?(@.type == "Ready")].is"#, Some(2)),
            (".list[?(@.type=='Old')].is", None),
            (".list[", None),
        ] {
            assert_eq!(find(&object, path).and_then(Value::as_i64), expected, "{path}");
        }
    }
}
