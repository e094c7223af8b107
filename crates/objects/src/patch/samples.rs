//! Random pods and patches of them. The fuzzer takes its seeds from this file.

use fastrand::Rng;
use serde_json::{Value, json};

/// A pod whose lists have unique keys.
pub(crate) fn pod(rng: &mut Rng) -> Value {
    let variable = |_: &mut Rng, name| json!({"name": name, "value": "old"});
    let container = |rng: &mut Rng, name| json!({"name": name, "env": some(rng, variable)});
    json!({
        "metadata": {"finalizers": some(rng, |_, name| json!(name)), "labels": {"a": "1"}},
        "spec": {
            "containers": some(rng, container),
            "volumes": some(rng, |_, name| json!({"name": name, "emptyDir": {}})),
        },
    })
}

/// A valid patch of such a pod, with every directive now and then.
pub(crate) fn patch(rng: &mut Rng) -> Value {
    let variable = |rng: &mut Rng, name| match rng.u8(..4) {
        0 => json!({"name": name, "$patch": "delete"}),
        1 => json!({"name": name, "value": null}),
        _ => json!({"name": name, "value": "new"}),
    };
    let container = |rng: &mut Rng, name| match rng.u8(..8) {
        0 => json!({"name": name, "$patch": "delete"}),
        1 => json!({"name": name, "env": [{"name": "z"}, {"$patch": "replace"}]}),
        2 => json!({"name": name, "args": ["x", "x"], "image": "app"}),
        _ => json!({"name": name, "env": some(rng, variable)}),
    };
    let volume =
        |_: &mut Rng, name| json!({"name": name, "secret": {}, "$retainKeys": ["name", "secret"]});
    let finalizers = if rng.bool() { "finalizers" } else { "$deleteFromPrimitiveList/finalizers" };
    let labels =
        if rng.bool() { json!({"a": null}) } else { json!({"$patch": "replace", "b": ""}) };
    let mut patch = json!({
        "metadata": {finalizers: some(rng, |_, name| json!(name)), "labels": labels},
        "spec": {"containers": some(rng, container), "volumes": some(rng, volume)},
    });
    if rng.bool() {
        patch["spec"]["$setElementOrder/containers"] = some(rng, |_, name| json!({"name": name}));
    }
    patch
}

/// An item for each of a few names, in any order.
fn some(rng: &mut Rng, item: impl Fn(&mut Rng, char) -> Value) -> Value {
    let mut names = ['a', 'b', 'c', 'd', 'e'];
    rng.shuffle(&mut names);
    names[..rng.usize(..5)].iter().map(|name| item(rng, *name)).collect()
}
