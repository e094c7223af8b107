//! What differs between two pod templates, field by field.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::pod::{PodTemplate, TEMPLATE_HASH_LABEL};
use rollcall_objects::schema::{Field, Message};
use rollcall_objects::{Kind, Quantity};
use serde_json::{Map, Value};

use super::TemplateChange;

/// In characters.
const LONGEST_VALUE: usize = 120;
/// How much of what two long values have in common is shown before they part.
const CONTEXT: usize = 30;

/// The fields that differ, in order of name. List items are matched by their merge keys.
pub(super) fn template_changes(
    old: &PodTemplate,
    new: &PodTemplate,
) -> Result<Vec<TemplateChange>, serde_json::Error> {
    let mut changes = Changes::default();
    if !old.equal_ignore_hash(new) {
        // A pod has a template's fields.
        changes.of_objects("", &fields(old)?, &fields(new)?, Kind::POD.message());
    }
    Ok(changes.0)
}

/// Without what a controller adds to its copy of a template.
fn fields(template: &PodTemplate) -> Result<Map<String, Value>, serde_json::Error> {
    let mut fields: Map<String, Value> = template.decode()?;
    fields.remove("$patch");
    let labels = fields.get_mut("metadata").and_then(|metadata| metadata.get_mut("labels"));
    if let Some(Value::Object(labels)) = labels {
        labels.remove(TEMPLATE_HASH_LABEL);
    }
    Ok(fields)
}

#[derive(Default)]
struct Changes(Vec<TemplateChange>);

impl Changes {
    fn of_objects(
        &mut self,
        path: &str,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
        message: Option<&Message>,
    ) {
        for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let path = match path {
                "" => name.clone(),
                _ if name.contains(['.', '/']) => format!("{path}[{name}]"),
                _ => format!("{path}.{name}"),
            };
            let [old, new] = [old, new].map(|fields| fields.get(name).unwrap_or(&Value::Null));
            self.of_values(path, old, new, message.and_then(|message| message.field(name)));
        }
    }

    fn of_values(&mut self, path: String, old: &Value, new: &Value, field: Option<&Field>) {
        if old == new || is_same_quantity(&path, old, new) {
            return;
        }
        let message = field.and_then(|field| field.shape.message());
        let merge_key = field.and_then(|field| field.merge_key);
        let nothing = Map::new();
        match (old, new) {
            (Value::Object(old), Value::Object(new)) => self.of_objects(&path, old, new, message),
            (Value::Null, Value::Object(new)) if !new.is_empty() => {
                self.of_objects(&path, &nothing, new, message);
            }
            (Value::Object(old), Value::Null) if !old.is_empty() => {
                self.of_objects(&path, old, &nothing, message);
            }
            _ => match merge_key.and_then(|key| List::of(old, key).zip(List::of(new, key))) {
                Some((old, new)) => self.of_lists(&path, &old, &new, message),
                None => self.add(path, text(old), text(new)),
            },
        }
    }

    fn of_lists(&mut self, path: &str, old: &List, new: &List, message: Option<&Message>) {
        let removed = old.order.iter().filter(|key| !new.items.contains_key(*key));
        for key in new.order.iter().chain(removed) {
            let path = format!("{path}[{key}]");
            match (old.items.get(key), new.items.get(key)) {
                (Some(old), Some(new)) => self.of_objects(&path, old, new, message),
                (old, new) => self.add(path, old.map(item_text), new.map(item_text)),
            }
        }
        // Another order alone restarts every pod.
        let (before, after) = (old.order_among(new), new.order_among(old));
        if before != after {
            self.add(format!("{path} (order)"), Some(before), Some(after));
        }
    }

    fn add(&mut self, field: String, from: Option<String>, to: Option<String>) {
        let pairs = from.iter().zip(&to).flat_map(|(from, to)| from.chars().zip(to.chars()));
        let shared = pairs.take_while(|(old, new)| old == new).count();
        let [from, to] = [from, to].map(|value| value.map(|value| cut(value, shared)));
        self.0.push(TemplateChange { field, from, to });
    }
}

/// A list whose items have distinct merge keys. The items are kept without them.
#[derive(Default)]
struct List {
    order: Vec<String>,
    items: BTreeMap<String, Map<String, Value>>,
}

impl List {
    fn of(value: &Value, merge_key: &str) -> Option<Self> {
        let mut list = Self::default();
        for item in value.as_array().into_iter().flatten() {
            let mut item = item.as_object()?.clone();
            let key = text(&item.remove(merge_key)?)?;
            list.order.push(key.clone());
            list.items.insert(key, item);
        }
        (list.order.len() == list.items.len()).then_some(list)
    }

    fn order_among(&self, other: &Self) -> String {
        let kept = self.order.iter().filter(|key| other.items.contains_key(*key));
        kept.map(String::as_str).collect::<Vec<_>>().join(", ")
    }
}

/// `1Gi` and `1073741824` are one request, and two values of an environment variable.
fn is_same_quantity(path: &str, old: &Value, new: &Value) -> bool {
    let nanos = |value: &Value| Some(value.as_str()?.parse::<Quantity>().ok()?.nanos());
    path.contains(".resources.") && nanos(old).is_some_and(|old| nanos(new) == Some(old))
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// An environment variable is shown as its value, and a container as its image.
fn item_text(item: &Map<String, Value>) -> String {
    let gist = item.get("image").or_else(|| item.get("value")).and_then(text);
    gist.unwrap_or_else(|| Value::from(item.clone()).to_string())
}

/// Shortens a value so that what follows its first `shared` characters still shows.
fn cut(value: String, shared: usize) -> String {
    let length = value.chars().count();
    if length <= LONGEST_VALUE {
        return value;
    }
    let start = if shared + CONTEXT > LONGEST_VALUE { shared - CONTEXT } else { 0 };
    let ellipsis = |is_cut| if is_cut { "…" } else { "" };
    let kept: String = value.chars().skip(start).take(LONGEST_VALUE).collect();
    format!("{}{kept}{}", ellipsis(start > 0), ellipsis(start + LONGEST_VALUE < length))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn changes(old: Value, new: Value) -> Vec<String> {
        let [old, new] = [old, new].map(|template| serde_json::from_str(&template.to_string()));
        let changes = template_changes(&old.unwrap(), &new.unwrap()).unwrap();
        let line = |TemplateChange { field, from, to }| {
            let [from, to] = [from, to].map(|value| value.unwrap_or("none".into()));
            format!("{field}: {from} > {to}")
        };
        changes.into_iter().map(line).collect()
    }

    fn app(mut container: Value) -> Value {
        container["name"] = "app".into();
        json!({"spec": {"containers": [container]}})
    }

    #[test]
    fn list_items_are_matched_by_their_merge_keys() {
        let variable = |name, value| json!({"name": name, "value": value});
        let old = json!({"image": "web:1", "env": [variable("A", "1"), variable("B", "2")]});
        let new = json!({"image": "web:2", "env": [variable("C", "3"), variable("A", "4")]});
        assert_eq!(
            changes(app(old), app(new)),
            [
                "spec.containers[app].env[C]: none > 3",
                "spec.containers[app].env[A].value: 1 > 4",
                "spec.containers[app].env[B]: 2 > none",
                "spec.containers[app].image: web:1 > web:2",
            ]
        );
    }

    #[test]
    fn another_order_is_a_change() {
        let env = |first, second| app(json!({"env": [{"name": first}, {"name": second}]}));
        assert_eq!(
            changes(env("A", "B"), env("B", "A")),
            ["spec.containers[app].env (order): A, B > B, A"]
        );
    }

    #[test]
    fn the_hash_label_and_the_spelling_of_a_quantity_are_no_change() {
        let mut old = app(json!({"resources": {"limits": {"memory": "1Gi"}}}));
        let mut new = app(json!({"resources": {"limits": {"memory": "1073741824"}}}));
        old["metadata"] = json!({"labels": {TEMPLATE_HASH_LABEL: "x"}});
        new["metadata"] = json!({"labels": {}, "annotations": {"checksum/config": "f00"}});
        assert_eq!(changes(old, new), ["metadata.annotations[checksum/config]: none > f00"]);
    }

    #[test]
    fn long_values_are_cut_around_their_first_difference() {
        let image = |tag| app(json!({"image": format!("{}:{tag}", "é".repeat(500))}));
        let shared = "é".repeat(CONTEXT - 1);
        assert_eq!(
            changes(image(1), image(2)),
            [format!("spec.containers[app].image: …{shared}:1 > …{shared}:2")]
        );
    }
}
