//! Random workloads, and random parts of them.

use fastrand::Rng;
use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::{BROKEN_IMAGE, FAILING_IMAGE, one_of, opt_in};

pub(super) const MOST_REPLICAS: u32 = 6;

pub(super) fn workload(kind: Kind, app: &str, rng: &mut Rng) -> Value {
    if let Some(spec) = opt_in::spec(kind, app, rng) {
        return json!({"metadata": {}, "spec": spec});
    }
    let workload =
        rollcall_fixtures::workload(kind.name(), app).selecting(app).spec(strategy(kind, rng));
    let image = if rng.u8(..4) == 0 { image(rng) } else { "app:1" };
    let workload = workload.image(image).min_ready(min_ready_seconds(rng));
    if kind == Kind::DAEMON_SET {
        workload.json
    } else {
        workload.replicas(rng.u32(1..=MOST_REPLICAS)).json
    }
}

pub(super) fn image(rng: &mut Rng) -> &'static str {
    one_of(
        rng,
        ["app:1", "app:1", "app:2", "app:2", "app:3", BROKEN_IMAGE, BROKEN_IMAGE, FAILING_IMAGE],
    )
}

pub(super) fn min_ready_seconds(rng: &mut Rng) -> u32 {
    one_of(rng, [0, 0, 0, 5, 60])
}

/// The fields of a spec that say how it rolls, if it does.
pub(super) fn strategy(kind: Kind, rng: &mut Rng) -> Value {
    let mut limit = || match rng.bool() {
        true => json!(rng.u8(1..=3)),
        false => json!(one_of(rng, ["10%", "25%", "50%", "100%"])),
    };
    let (surge, unavailable) = (limit(), limit());
    let rolling = |surge: &Value, unavailable: &Value| json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    let (field, other) = match kind {
        Kind::DEPLOYMENT => ("strategy", "Recreate"),
        Kind::DAEMON_SET => ("updateStrategy", "OnDelete"),
        _ => return json!({}),
    };
    let strategy = match rng.u8(..8) {
        0 | 1 => json!({"type": other, "rollingUpdate": null}),
        2 | 3 if kind == Kind::DEPLOYMENT => rolling(&surge, &unavailable),
        number if number % 2 == 0 => rolling(&surge, &json!(0)),
        _ => rolling(&json!(0), &unavailable),
    };
    json!({field: strategy, "revisionHistoryLimit": one_of(rng, [0, 1, 10])})
}
