//! The patch that `kubectl apply` sends.

use serde_json::{Map, Value, json};

use super::strategic::{DELETE_FROM_LIST, DIRECTIVE, RETAIN_KEYS, SET_ORDER};
use crate::schema::{Field, Message, Shape};

/// A strategic merge patch that sets all that `new` has, and removes what only `last` had.
/// Whatever neither has belongs to someone else, and stays. Without a message, as for a custom
/// resource, it is a plain merge patch.
pub fn apply_patch(last: &Value, new: &Value, message: Option<&Message>) -> Value {
    of_object(last, new, message, false)
}

fn of_object(last: &Value, new: &Value, message: Option<&Message>, is_exclusive: bool) -> Value {
    let Value::Object(fields) = new else { return new.clone() };
    let dropped = last.as_object().into_iter().flat_map(Map::keys);
    let mut patch: Map<_, _> = dropped.map(|name| (name.clone(), Value::Null)).collect();
    for (name, value) in fields {
        let (field, before) = (message.and_then(|it| it.field(name)), &last[name]);
        let value = match (field, value) {
            (Some(field), Value::Array(items)) if field.patch_strategy.contains("merge") => {
                of_list(before.as_array().map_or(&[], |it| it), items, field, &mut patch)
            }
            (Some(field), _) if field.patch_strategy == "replace" => value.clone(),
            (Some(field @ Field { shape: Shape::Message(_), .. }), _) => {
                of_object(before, value, field.shape.message(), retains_keys(field))
            }
            _ => of_object(before, value, None, false),
        };
        patch.insert(name.clone(), value);
    }
    // A strategy of Recreate must lose the `rollingUpdate` that the server filled in.
    if is_exclusive && !fields.is_empty() {
        patch.insert(RETAIN_KEYS.to_owned(), fields.keys().map(String::as_str).collect());
    }
    patch.into()
}

/// The list's directives go `beside` it.
fn of_list(last: &[Value], new: &[Value], field: &Field, beside: &mut Map<String, Value>) -> Value {
    let Some(key) = field.merge_key else {
        let gone = last.iter().filter(|item| !new.contains(item)).cloned().collect();
        beside.insert(format!("{DELETE_FROM_LIST}{}", field.name), gone);
        return new.into();
    };
    let order = new.iter().map(|item| json!({key: item[key]})).collect();
    beside.insert(format!("{SET_ORDER}{}", field.name), order);
    let kept = new.iter().map(|item| {
        let before = last.iter().find(|it| it[key] == item[key]).unwrap_or(&Value::Null);
        of_object(before, item, field.shape.message(), retains_keys(field))
    });
    let gone = last.iter().filter(|it| new.iter().all(|item| item[key] != it[key]));
    kept.chain(gone.map(|it| json!({key: it[key], DIRECTIVE: "delete"}))).collect()
}

fn retains_keys(field: &Field) -> bool {
    field.patch_strategy.contains("retainKeys")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;
    use crate::patch::apply_strategic_merge;

    #[test]
    fn what_was_dropped_goes_and_what_others_set_stays() {
        let deployment = |strategy: Value, env: &[&str], labels: Value| {
            let env: Value = env.iter().map(|name| json!({"name": name})).collect();
            let pod = json!({"spec": {"containers": [{"name": "main", "env": env}]}});
            json!({"metadata": {"labels": labels}, "spec": {"strategy": strategy, "template": pod}})
        };
        let last = deployment(json!({}), &["A", "B"], json!({"dropped": "x"}));
        let new = deployment(json!({"type": "Recreate"}), &["C", "A"], json!({}));
        let rolling = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}});
        let mut live =
            deployment(rolling, &["A", "B", "THEIRS"], json!({"dropped": "x", "theirs": "y"}));

        let message = Kind::DEPLOYMENT.message().unwrap();
        apply_strategic_merge(&mut live, &apply_patch(&last, &new, Some(message)), message)
            .unwrap();
        let expected =
            deployment(json!({"type": "Recreate"}), &["THEIRS", "C", "A"], json!({"theirs": "y"}));
        assert_eq!(live, expected);
    }
}
