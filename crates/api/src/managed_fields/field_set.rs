//! Sets of fields, kept as the trees that `fieldsV1` writes.

use serde_json::{Map, Value};

use crate::Fields;

/// In `fieldsV1` a member is an empty object, or one that has this key.
const ITSELF: &str = ".";

/// A field and those below it. It is null if none of them is a member, and so is no child.
#[derive(Clone, Default, PartialEq)]
pub(super) struct FieldSet(pub(super) Value);

impl FieldSet {
    /// The field itself if it `is_member`, with the sets of its children by their steps.
    pub(super) fn new(is_member: bool, children: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut fields = Map::new();
        for (step, child) in children.into_iter().filter(|(_, child)| !child.is_empty()) {
            fields.insert(step, child.0);
        }
        Self(node(is_member, fields))
    }

    /// Reads what a client has sent, which may have any shape. The object itself is never a member.
    pub(super) fn read(fields: &Value) -> Self {
        fn below(node: &Value) -> impl Iterator<Item = (String, FieldSet)> {
            children(node).map(|(step, child)| {
                let is_leaf = child.entries().next().is_none();
                (
                    step.clone(),
                    FieldSet::new(is_leaf || is_member(child), below(child).collect::<Vec<_>>()),
                )
            })
        }
        Self::new(false, below(fields))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_null()
    }

    pub(super) fn add_all(&mut self, others: &Self) {
        add(&mut self.0, &others.0);
    }

    pub(super) fn remove_all(&mut self, others: &Self) {
        remove(&mut self.0, &others.0);
    }

    /// The members that both have, each as `.spec.containers[name="main"].image`.
    pub(super) fn in_common(&self, others: &Self) -> Vec<String> {
        fn gather(one: &Value, other: &Value, path: &str, found: &mut Vec<String>) {
            found.extend((is_member(one) && is_member(other)).then(|| path.to_owned()));
            for (step, below) in children(one).filter(|(step, _)| other.get(*step).is_some()) {
                gather(below, &other[step], &format!("{path}{}", format_step(step)), found);
            }
        }
        let mut found = Vec::new();
        gather(&self.0, &others.0, "", &mut found);
        found
    }
}

/// Whether a node of a [`FieldSet`] is itself in the set.
pub(super) fn is_member(node: &Value) -> bool {
    node.as_object().is_some_and(|fields| fields.is_empty() || fields.contains_key(ITSELF))
}

pub(super) fn has_children(node: &Value) -> bool {
    children(node).next().is_some()
}

fn children(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node.entries().filter(|(step, _)| *step != ITSELF)
}

fn node(is_member: bool, mut children: Map<String, Value>) -> Value {
    match (is_member, children.is_empty()) {
        (false, true) => return Value::Null,
        (true, false) => drop(children.insert(ITSELF.to_owned(), Map::new().into())),
        _ => {}
    }
    children.into()
}

/// Whether it is a member, and its children.
fn take(node: &mut Value) -> (bool, Map<String, Value>) {
    let was_member = is_member(node);
    let Value::Object(mut children) = node.take() else { return (false, Map::new()) };
    children.remove(ITSELF);
    (was_member, children)
}

fn add(set: &mut Value, others: &Value) {
    let (was_member, mut own) = take(set);
    for (step, below) in children(others) {
        match own.get_mut(step) {
            Some(child) => add(child, below),
            None => drop(own.insert(step.clone(), below.clone())),
        }
    }
    *set = node(was_member || is_member(others), own);
}

fn remove(set: &mut Value, others: &Value) {
    let (was_member, mut own) = take(set);
    for (step, below) in children(others) {
        let Some(child) = own.get_mut(step) else { continue };
        remove(child, below);
        if child.is_null() {
            own.remove(step);
        }
    }
    *set = node(was_member && !is_member(others), own);
}

/// `.name`, `[name="main"]` or `[="finalizer"]`.
pub(super) fn format_step(step: &str) -> String {
    match step.split_once(':') {
        Some(("k", keys)) => {
            let keys: Value = keys.parse().unwrap_or_default();
            let keys: Vec<_> =
                keys.entries().map(|(name, value)| format!("{name}={value}")).collect();
            format!("[{}]", keys.join(","))
        }
        Some(("v", value)) => format!("[={value}]"),
        other => format!(".{}", other.map_or(step, |(_, name)| name)),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// A set of this depth, and its members as paths.
    fn random(rng: &mut fastrand::Rng, path: &str) -> (FieldSet, BTreeSet<String>) {
        let is_member = !path.is_empty() && rng.bool();
        let (mut children, mut paths) = (Vec::new(), BTreeSet::new());
        paths.extend(is_member.then(|| path.to_owned()));
        for name in ["a", "b"] {
            if path.len() < 6 && rng.u8(..4) > 0 {
                let (child, below) = random(rng, &format!("{path}.{name}"));
                children.push((format!("f:{name}"), child));
                paths.extend(below);
            }
        }
        (FieldSet::new(is_member, children), paths)
    }

    #[test]
    fn trees_agree_with_sets_of_paths() {
        let members = |set: &FieldSet| BTreeSet::from_iter(set.in_common(set));
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let [(one, ones), (other, others)] = [(); 2].map(|()| random(&mut rng, ""));
            let (mut sum, mut rest) = (one.clone(), one.clone());
            sum.add_all(&other);
            rest.remove_all(&other);
            assert_eq!(members(&sum), &ones | &others);
            assert_eq!(members(&rest), &ones - &others);
            assert_eq!(BTreeSet::from_iter(one.in_common(&other)), &ones & &others);
            assert!([sum, rest].iter().all(|set| FieldSet::read(&set.0) == *set), "seed {seed}");
        }
    }
}
