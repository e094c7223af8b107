//! The patch that `kubectl apply` sends.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value, json};

use super::strategic::{DELETE_FROM_LIST, DIRECTIVE, RETAIN_KEYS, SET_ORDER};
use crate::schema::{Field, Message, Shape};

/// A strategic merge patch that sets all that `new` has, and removes what only `last` had.
/// Whatever neither has belongs to someone else, and stays. Without a message, as for a custom
/// resource, it is a plain merge patch.
pub fn apply_patch(last: &Value, new: &Value, live: &Value, message: Option<&Message>) -> Value {
    of_object([last, new, live], message, false)
}

fn of_object(
    [last, new, live]: [&Value; 3],
    message: Option<&Message>,
    is_exclusive: bool,
) -> Value {
    // The server stores what is new as it comes, with any directive in it.
    let (Value::Object(fields), Value::Object(_)) = (new, live) else { return new.clone() };
    let dropped = last.as_object().into_iter().flat_map(Map::keys);
    let dropped = dropped.filter(|name| !fields.contains_key(*name));
    let mut patch: Map<_, _> = dropped.map(|name| (name.clone(), Value::Null)).collect();
    for (name, value) in fields {
        let field = message.and_then(|message| message.field(name));
        let versions = [&last[name], value, &live[name]];
        let value = match (field, value) {
            (Some(field), Value::Array(_)) if field.patch_strategy.contains("merge") => {
                let Some(items) = of_list(versions, field, &mut patch) else { continue };
                items
            }
            (Some(field), _) if field.patch_strategy == "replace" => value.clone(),
            (Some(field @ Field { shape: Shape::Message(_), .. }), _) => {
                of_object(versions, field.shape.message(), retains_keys(field))
            }
            _ => of_object(versions, None, false),
        };
        patch.insert(name.clone(), value);
    }
    // A strategy of Recreate must lose the `rollingUpdate` that the server filled in.
    if is_exclusive && !fields.is_empty() {
        patch.insert(RETAIN_KEYS.to_owned(), fields.keys().map(String::as_str).collect());
    }
    patch.into()
}

/// The list's directives go `beside` it. An item that does not change is left out, since two with
/// one key, as a port on TCP and on UDP, would be merged into one.
fn of_list(versions: [&Value; 3], field: &Field, beside: &mut Map<String, Value>) -> Option<Value> {
    let [last, new, live] = versions.map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
    if !versions[2].is_array() {
        return Some(new.into());
    }
    let Some(key) = field.merge_key else {
        let gone = last.iter().filter(|item| !new.contains(item)).cloned().collect();
        beside.insert(format!("{DELETE_FROM_LIST}{}", field.name), gone);
        return Some(new.into());
    };
    let [mut befores, mut lives] = [last, live].map(|list| by_key(list, key));
    let mut items = Vec::new();
    for item in new {
        let [before, live] = [&mut befores, &mut lives].map(|all| {
            all.get_mut(&item[key]).and_then(VecDeque::pop_front).unwrap_or(&Value::Null)
        });
        if !(includes(live, item) && (before.is_null() || includes(item, before))) {
            items.push(of_object([before, item, live], field.shape.message(), retains_keys(field)));
        }
    }
    let kept = by_key(new, key);
    let gone = last.iter().filter(|item| !kept.contains_key(&item[key]));
    items.extend(gone.map(|item| json!({key: item[key], DIRECTIVE: "delete"})));
    let live_order = live.iter().map(|item| &item[key]).filter(|key| kept.contains_key(key));
    if items.is_empty() && live_order.eq(new.iter().map(|item| &item[key])) {
        return None;
    }
    let order = new.iter().map(|item| json!({key: item[key]})).collect();
    beside.insert(format!("{SET_ORDER}{}", field.name), order);
    Some(items.into())
}

fn by_key<'a>(items: &'a [Value], key: &str) -> HashMap<&'a Value, VecDeque<&'a Value>> {
    let mut all = HashMap::<_, VecDeque<_>>::new();
    items.iter().for_each(|item| all.entry(&item[key]).or_default().push_back(item));
    all
}

/// Whether `whole` has all that `part` sets.
fn includes(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, value)| includes(&whole[name], value))
        }
        _ => whole == part,
    }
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
        let patch = apply_patch(&last, &new, &live, Some(message));
        apply_strategic_merge(&mut live, &patch, message).unwrap();
        let expected =
            deployment(json!({"type": "Recreate"}), &["THEIRS", "C", "A"], json!({"theirs": "y"}));
        assert_eq!(live, expected);
    }

    #[test]
    fn what_is_new_holds_no_directive() {
        let pod = |volumes: Value| json!({"spec": {"volumes": volumes}});
        let (old, added) = (json!({"name": "old"}), json!({"name": "new", "emptyDir": {}}));
        let live = pod(json!([old]));
        let patch = apply_patch(&live, &pod(json!([old, added])), &live, Kind::POD.message());
        assert_eq!(patch["spec"]["volumes"], json!([added]));
    }
}
