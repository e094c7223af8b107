//! Lists, compares, merges and prunes values by their schema, as structured-merge-diff does.

use std::collections::BTreeMap;

use serde_json::Value;

use super::field_set::{FieldSet, has_children, is_member};
use super::layout::{Child, Layout};

#[derive(Default)]
pub(super) struct Difference {
    /// What was added or modified.
    pub(super) changed: FieldSet,
    pub(super) removed: FieldSet,
}

impl Difference {
    /// That of a value which is itself `[changed, removed]`, and whose children differ so.
    pub(super) fn new(
        [is_changed, is_removed]: [bool; 2],
        children: impl IntoIterator<Item = (String, Self)>,
    ) -> Self {
        let (mut changed, mut removed) = (Vec::new(), Vec::new());
        for (step, child) in children {
            removed.extend((!child.removed.is_empty()).then(|| (step.clone(), child.removed)));
            changed.push((step, child.changed));
        }
        Self {
            changed: FieldSet::new(is_changed, changed),
            removed: FieldSet::new(is_removed, removed),
        }
    }
}

/// The fields that an applied configuration sets at and below one of its values. That is a named
/// field, or else a map's entry or a list's item.
pub(super) fn list(value: &Value, layout: Layout<'_>, is_named: bool) -> FieldSet {
    let children = layout.children(value);
    let is_empty = value.as_object().is_some_and(serde_json::Map::is_empty);
    let is_member = children.is_none() || !is_named || is_empty;
    let below = children.into_iter().flatten();
    FieldSet::new(is_member, below.map(|it| (it.step, list(it.value, it.layout, it.is_named))))
}

/// Null stands for absence, except in a custom resource's field that holds it.
pub(super) fn compare(old: Option<&Value>, new: Option<&Value>, layout: Layout<'_>) -> Difference {
    let (old, new) = match (layout, old, new) {
        _ if old == new => return Difference::default(),
        (Layout::Described(_), _, Some(Value::Null)) => return Difference::new([true, false], []),
        (Layout::Described(_), Some(Value::Null), None) => {
            return Difference::new([false, true], []);
        }
        _ => (old.unwrap_or_default(), new.unwrap_or_default()),
    };
    if old.is_null() && new.is_null() {
        return Difference::default();
    }
    let [olds, news] = [old, new].map(|value| layout.children(value));
    let is_replaced = news.is_none() || olds.is_none() && !layout.is_always_there();
    let mut pairs = BTreeMap::new();
    for (side, children) in [olds, news].into_iter().enumerate() {
        for Child { step, value, layout, .. } in children.into_iter().flatten() {
            pairs.entry(step).or_insert((layout, [None; 2])).1[side] = Some(value);
        }
    }
    let below =
        pairs.into_iter().map(|(step, (layout, [old, new]))| (step, compare(old, new, layout)));
    Difference::new([is_replaced && !new.is_null(), new.is_null()], below)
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

/// Removes the fields that the `last` apply set, unless they are still `owned`. Both are nodes of
/// a [`FieldSet`]. `kept` is the step of a child that stays in any case.
pub(super) fn prune(
    value: &Value,
    layout: Layout<'_>,
    [last, owned]: [&Value; 2],
    kept: Option<&str>,
) -> Value {
    let may_lose = has_children(last) && last != owned;
    let Some(children) = may_lose.then(|| layout.children(value)).flatten() else {
        return value.clone();
    };
    let staying = children.iter().filter_map(|child| {
        let [last, owned] = [&last[&child.step], &owned[&child.step]];
        let has = |node| is_member(node) || child.is_named && has_children(node);
        let stays = !has(last) || has(owned) || kept == Some(&child.step);
        stays.then(|| (child, prune(child.value, child.layout, [last, owned], None)))
    });
    assemble(value, staying)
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
