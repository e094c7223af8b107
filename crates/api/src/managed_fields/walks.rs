//! Lists, compares, merges and prunes values by their schema, as structured-merge-diff does.

use std::collections::BTreeMap;

use serde_json::Value;

use super::field_set::{FieldSet, Path};
use super::layout::{Child, Layout};

#[derive(Default)]
pub(super) struct Difference {
    /// What was added or modified.
    pub(super) changed: FieldSet,
    pub(super) removed: FieldSet,
}

fn below(path: &Path, step: &str) -> Path {
    path.iter().cloned().chain([step.to_owned()]).collect()
}

/// Adds the paths that an applied configuration sets.
pub(super) fn list(value: &Value, layout: Layout<'_>, path: &Path, set: &mut FieldSet) {
    let Some(children) = layout.children(value) else {
        set.0.insert(path.clone());
        return;
    };
    for child in &children {
        let path = below(path, &child.step);
        list(child.value, child.layout, &path, set);
        if !child.is_named || child.value.as_object().is_some_and(serde_json::Map::is_empty) {
            set.0.insert(path);
        }
    }
}

/// Null stands for absence, except in a custom resource's field that holds it.
pub(super) fn compare(
    old: &Value,
    new: &Value,
    layout: Layout<'_>,
    path: &Path,
    difference: &mut Difference,
) {
    if old == new {
        return;
    }
    let [olds, news] = [old, new].map(|value| layout.children(value));
    if new.is_null() {
        difference.removed.0.insert(path.clone());
    } else if news.is_none() || olds.is_none() && !layout.is_always_there() {
        difference.changed.0.insert(path.clone());
    }
    let mut pairs = BTreeMap::new();
    for (side, children) in [olds, news].into_iter().enumerate() {
        for Child { step, value, layout, .. } in children.into_iter().flatten() {
            pairs.entry(step).or_insert((layout, [None; 2])).1[side] = Some(value);
        }
    }
    for (step, (layout, [old, new])) in pairs.into_iter().filter(|(_, (_, [old, new]))| old != new)
    {
        let path = below(path, &step);
        match (layout, old, new) {
            (Layout::Described(_), _, Some(Value::Null)) => difference.changed.0.extend([path]),
            (Layout::Described(_), Some(Value::Null), None) => difference.removed.0.extend([path]),
            _ => {
                compare(old.unwrap_or_default(), new.unwrap_or_default(), layout, &path, difference)
            }
        }
    }
}

/// Merges the applied value into the live one. Applied list items keep their order, and each other
/// item stays ahead of the applied item that followed it.
pub(super) fn merge(live: &Value, wanted: &Value, layout: Layout<'_>) -> Value {
    let (lives, wanteds) = match (layout.children(live), layout.children(wanted)) {
        (Some(_), None) if wanted.is_null() => return live.clone(),
        (Some(lives), Some(wanteds)) if live.is_array() == wanted.is_array() => (lives, wanteds),
        _ => return wanted.clone(),
    };
    let values: BTreeMap<_, _> = lives.iter().map(|it| (&it.step, it.value)).collect();
    let places: BTreeMap<_, _> =
        wanteds.iter().zip(0..).map(|(it, place)| (&it.step, place)).collect();
    let mut merged: Vec<_> = wanteds
        .iter()
        .zip(0..)
        .map(|(it, place)| {
            (
                (place, 1),
                it,
                merge(values.get(&it.step).unwrap_or(&&Value::Null), it.value, it.layout),
            )
        })
        .collect();
    let mut next_place: usize = 0;
    for child in &lives {
        match places.get(&child.step) {
            Some(place) => next_place = next_place.max(place + 1),
            None => merged.push(((next_place, 0), child, child.value.clone())),
        }
    }
    merged.sort_by_key(|(place, ..)| *place);
    assemble(wanted, merged.into_iter().map(|(_, child, value)| (child, value)))
}

/// Removes the fields that the `last` apply set, unless they are still `owned`.
pub(super) fn prune(
    value: &Value,
    layout: Layout<'_>,
    path: &Path,
    last: &FieldSet,
    owned: &FieldSet,
) -> Value {
    let Some(children) = layout.children(value).filter(|_| last.has_below(path)) else {
        return value.clone();
    };
    let kept = children.iter().filter_map(|child| {
        let path = below(path, &child.step);
        let has = |set: &FieldSet| set.has(&path) || child.is_named && set.has_below(&path);
        let stays = !has(last) || has(owned) || path == ["f:metadata"];
        stays.then(|| (child, prune(child.value, child.layout, &path, last, owned)))
    });
    assemble(value, kept)
}

/// Builds a list if `model` is one, and otherwise an object.
fn assemble<'p>(
    model: &Value,
    children: impl Iterator<Item = (&'p Child<'p, 'p>, Value)>,
) -> Value {
    if model.is_array() {
        return children.map(|(_, value)| value).collect();
    }
    children.filter_map(|(child, value)| Some((child.step.strip_prefix("f:")?, value))).collect()
}
