//! What can be done with values whose layout is known: listing, comparing, merging and pruning.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::field_set::{FieldSet, Path, spell};
use super::layout::{Layout, Piece};

#[derive(Default)]
pub(super) struct Difference {
    /// What was added or modified.
    pub(super) changed: FieldSet,
    pub(super) removed: FieldSet,
}

fn below(path: &Path, step: &str) -> Path {
    path.iter().cloned().chain([step.to_owned()]).collect()
}

/// Adds the places that a configuration speaks of. It may name each item of a list only once.
pub(super) fn list(
    value: &Value,
    layout: Layout<'_>,
    path: &Path,
    set: &mut FieldSet,
) -> Result<(), String> {
    let Some(pieces) = layout.pieces(value) else {
        set.0.insert(path.clone());
        return Ok(());
    };
    let mut seen = BTreeSet::new();
    for piece in &pieces {
        let path = below(path, &piece.step);
        if !seen.insert(&piece.step) {
            return Err(format!("{}: duplicate entries for this key", spell(&path)));
        }
        list(piece.value, piece.layout, &path, set)?;
        if !piece.is_named || piece.value.as_object().is_some_and(serde_json::Map::is_empty) {
            set.0.insert(path);
        }
    }
    Ok(())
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
    let [olds, news] = [old, new].map(|value| layout.pieces(value));
    if new.is_null() {
        difference.removed.0.insert(path.clone());
    } else if news.is_none() || olds.is_none() && !layout.is_always_there() {
        difference.changed.0.insert(path.clone());
    }
    let mut pairs = BTreeMap::new();
    for (side, pieces) in [olds, news].into_iter().enumerate() {
        for Piece { step, value, layout, .. } in pieces.into_iter().flatten() {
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

/// The live value with all that is wanted of it. Wanted items come in their own order, and each
/// other item stays before the wanted one that it was before.
pub(super) fn merge(live: &Value, wanted: &Value, layout: Layout<'_>) -> Value {
    let (lives, wanteds) = match (layout.pieces(live), layout.pieces(wanted)) {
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
    for piece in &lives {
        match places.get(&piece.step) {
            Some(place) => next_place = next_place.max(place + 1),
            None => merged.push(((next_place, 0), piece, piece.value.clone())),
        }
    }
    merged.sort_by_key(|(place, ..)| *place);
    assemble(wanted, merged.into_iter().map(|(_, piece, value)| (piece, value)))
}

/// The value without what was applied `last` and is `owned` by nobody now.
pub(super) fn prune(
    value: &Value,
    layout: Layout<'_>,
    path: &Path,
    last: &FieldSet,
    owned: &FieldSet,
) -> Value {
    let Some(pieces) = layout.pieces(value).filter(|_| last.has_below(path)) else {
        return value.clone();
    };
    let kept = pieces.iter().filter_map(|piece| {
        let path = below(path, &piece.step);
        let has = |set: &FieldSet| set.has(&path) || piece.is_named && set.has_below(&path);
        let stays = !has(last) || has(owned) || path == ["f:metadata"];
        stays.then(|| (piece, prune(piece.value, piece.layout, &path, last, owned)))
    });
    assemble(value, kept)
}

/// A list or an object, as `model` is.
fn assemble<'p>(model: &Value, pieces: impl Iterator<Item = (&'p Piece<'p, 'p>, Value)>) -> Value {
    if model.is_array() {
        return pieces.map(|(_, value)| value).collect();
    }
    pieces.filter_map(|(piece, value)| Some((piece.step.strip_prefix("f:")?, value))).collect()
}
