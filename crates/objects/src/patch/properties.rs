//! Seeded tests of patches.

use fastrand::Rng;
use serde_json::{Value, json};

use super::oracle::{check_merge_patch, check_strategic_merge};
use super::samples;

fn any_json(rng: &mut Rng, depth: u32) -> Value {
    let words =
        ["name", "env", "$patch", "delete", "replace", "$retainKeys", "$setElementOrder/env"];
    match rng.u8(..if depth == 0 { 3 } else { 8 }) {
        0 => Value::Null,
        1 => rng.u8(..3).into(),
        2 => rng.choice(words).into(),
        3 => (0..rng.u8(..3)).map(|_| any_json(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (rng.choice(words).unwrap(), any_json(rng, depth - 1)))
            .collect(),
    }
}

fn damage(rng: &mut Rng, value: &mut Value) {
    let inner = match value {
        Value::Object(fields) => rng.choice(fields.values_mut()),
        Value::Array(items) => rng.choice(items.iter_mut()),
        _ => None,
    };
    match inner {
        Some(inner) if rng.u8(..6) > 0 => damage(rng, inner),
        _ => *value = any_json(rng, 2),
    }
}

fn cases() -> impl Iterator<Item = (Value, Value)> {
    (0..200).map(Rng::with_seed).map(|mut rng| (samples::pod(&mut rng), samples::patch(&mut rng)))
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn the_merge_patch_between_two_values_turns_one_into_the_other() {
    for mut rng in (0..2000).map(Rng::with_seed) {
        check_merge_patch(&any_json(&mut rng, 3), &any_json(&mut rng, 3));
    }
}

#[test]
fn a_strategic_patch_applied_again_changes_at_most_the_order() {
    // New items go first, and stored ones keep their place among the others.
    fn unordered(value: &Value) -> Value {
        match value {
            Value::Array(items) => {
                let mut items: Vec<_> = items.iter().map(unordered).collect();
                items.sort_by_cached_key(Value::to_string);
                items.into()
            }
            Value::Object(fields) => {
                fields.iter().map(|(name, it)| (name, unordered(it))).collect()
            }
            scalar => scalar.clone(),
        }
    }
    for (pod, patch) in cases() {
        let once = check_strategic_merge(&pod, &patch).unwrap();
        let twice = check_strategic_merge(&once, &patch).unwrap();
        assert_eq!(unordered(&twice), unordered(&once), "{pod} with {patch}");
    }
}

#[test]
fn a_merged_list_has_what_the_patch_names_in_its_order_and_the_rest_as_it_was() {
    let env_of = |env: &Value| json!({"spec": {"containers": [{"name": "c", "env": env}]}});
    for (pod, patch) in cases() {
        let [stored, changes] = [&pod, &patch].map(|it| &it["spec"]["containers"][0]["env"]);
        if items(changes).iter().any(|it| it["$patch"] == "replace") || changes.is_null() {
            continue;
        }
        let is_named = |item: &&Value| items(changes).iter().any(|it| it["name"] == item["name"]);
        let untouched: Vec<_> = items(stored).iter().filter(|it| !is_named(it)).collect();
        let kept = items(changes).iter().filter(|it| it["$patch"] != "delete");
        let written: Vec<_> = kept
            .map(|it| if it["value"].is_null() { json!({"name": it["name"]}) } else { it.clone() })
            .collect();

        let patched = check_strategic_merge(&env_of(stored), &env_of(changes)).unwrap();
        let merged = items(&patched["spec"]["containers"][0]["env"]);
        let found: (Vec<_>, Vec<_>) = merged.iter().partition(is_named);
        assert_eq!(found, (written.iter().collect(), untouched), "{stored} with {changes}");
    }
}

#[test]
fn a_damaged_strategic_patch_is_refused_or_leaves_a_pod() {
    let mut rng = Rng::with_seed(0);
    let applied = cases().chain(cases()).filter_map(|(pod, mut patch)| {
        damage(&mut rng, &mut patch);
        check_strategic_merge(&pod, &patch)
    });
    let count = applied.count();
    assert!((40..360).contains(&count), "{count}");
}
