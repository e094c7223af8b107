//! Helpers to read and edit objects as JSON.

use rollcall_objects::Quantity;
use serde_json::{Map, Value};

/// Reads JSON as Kubernetes writes it, where an absent field means zero or empty.
pub trait Fields {
    /// The string, or an empty one.
    fn text(&self) -> &str;
    /// The integer, or 0.
    fn int(&self) -> i64;
    /// The items of a list. Any other value has none.
    fn items(&self) -> &[Value];
    /// The fields of an object. Any other value has none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
}

impl Fields for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn int(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flat_map(Map::iter)
    }
}

/// Edits that do nothing to what is not an object or a list, and so never panic.
pub(crate) trait Edit {
    /// Sets a field that is absent.
    fn fill(&mut self, name: &str, value: impl Into<Value>);
    /// Sets a field, or with null removes it.
    fn set(&mut self, name: &str, value: impl Into<Value>);
    fn remove(&mut self, name: &str) -> Value;
    /// The items of a list in a field.
    fn each(&mut self, name: &str) -> impl Iterator<Item = &mut Value>;
}

impl Edit for Value {
    fn fill(&mut self, name: &str, value: impl Into<Value>) {
        if self.get(name).is_none_or(Value::is_null) {
            self.set(name, value);
        }
    }

    fn set(&mut self, name: &str, value: impl Into<Value>) {
        match (self.as_object_mut(), value.into()) {
            (Some(fields), Value::Null) => drop(fields.remove(name)),
            (Some(fields), value) => drop(fields.insert(name.to_owned(), value)),
            (None, _) => {}
        }
    }

    fn remove(&mut self, name: &str) -> Value {
        self.as_object_mut().and_then(|fields| fields.remove(name)).unwrap_or_default()
    }

    fn each(&mut self, name: &str) -> impl Iterator<Item = &mut Value> {
        self.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten()
    }
}

/// The containers of a pod's spec, and then its init containers.
pub(crate) fn all_containers(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["containers"].items().iter().chain(spec["initContainers"].items())
}

pub(crate) fn quantity(value: &Value) -> Option<Quantity> {
    value.text().parse().ok()
}
