//! Sets of field paths, and their `fieldsV1` encoding.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::Fields;

/// The steps from the object to a field, as `fieldsV1` writes them.
pub(super) type Path = Vec<String>;

#[derive(Clone, Default, PartialEq)]
pub(super) struct FieldSet(pub(super) BTreeSet<Path>);

impl FieldSet {
    /// In `fieldsV1` a member is an empty object, or one that has the key `.`.
    pub(super) fn read(fields: &Value) -> Self {
        fn gather(node: &Value, path: &mut Path, set: &mut BTreeSet<Path>) {
            if !path.is_empty() && (node.get(".").is_some() || node.entries().next().is_none()) {
                set.insert(path.clone());
            }
            for (step, below) in node.entries().filter(|(step, _)| *step != ".") {
                path.push(step.clone());
                gather(below, path, set);
                path.pop();
            }
        }
        let mut set = Self::default();
        gather(fields, &mut Path::new(), &mut set.0);
        set
    }

    pub(super) fn write(&self) -> Value {
        let mut root = json!({});
        for path in &self.0 {
            let node = path.iter().fold(&mut root, |node, step| &mut node[step]);
            *node = if self.has_below(path) { json!({".": {}}) } else { json!({}) };
        }
        root
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    pub(super) fn has_below(&self, path: &Path) -> bool {
        self.0.range(path.clone()..).find(|it| *it != path).is_some_and(|it| it.starts_with(path))
    }

    pub(super) fn remove_all(&mut self, others: &Self) {
        self.0.retain(|path| !others.has(path));
    }
}

/// `.spec.containers[name="main"].image`
pub(super) fn format_path(path: &Path) -> String {
    let format_step = |step: &String| match step.split_once(':') {
        Some(("k", keys)) => {
            let keys: Value = keys.parse().unwrap_or_default();
            let keys: Vec<_> =
                keys.entries().map(|(name, value)| format!("{name}={value}")).collect();
            format!("[{}]", keys.join(","))
        }
        Some(("v", value)) => format!("[={value}]"),
        other => format!(".{}", other.map_or(&**step, |(_, name)| name)),
    };
    path.iter().map(format_step).collect()
}
