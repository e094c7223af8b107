//! Where a StatefulSet and its disruption budget differ from stock's on purpose.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::{Documented, Fork};
use crate::api::{Fields, Kind};
use crate::compare::state::{State, size_of};
use crate::compare::story::WORKLOAD;

pub(super) const DOCUMENTED: &[Documented] = &[Documented {
    name: "claims follow the retention policy while a pod is awaited",
    applies: claims_waited_for_a_pod,
    scope: |it| it.kind == Kind::PersistentVolumeClaim && it.path == ".metadata.ownerReferences",
}];

fn ordinals(state: &State) -> Range<i64> {
    let start = state.workload().number("/spec/ordinals/start");
    start..start + size_of(state.workload())
}

fn ordinal_of(name: &str) -> i64 {
    name.rsplit('-').next().and_then(|ordinal| ordinal.parse().ok()).unwrap_or(-1)
}

fn claims_waited_for_a_pod(fork: &Fork) -> bool {
    let spec = &fork.stock.workload()["spec"];
    let policy = &spec["persistentVolumeClaimRetentionPolicy"];
    let follows_policy = |(name, claim): (&str, &Value)| {
        let owners = claim.items("/metadata/ownerReferences").iter();
        let owners: Vec<_> = owners.map(|owner| owner.text("/name").to_owned()).collect();
        let ordinal = ordinal_of(name);
        if policy["whenScaled"] == "Delete" && !ordinals(fork.stock).contains(&ordinal) {
            owners == [format!("{WORKLOAD}-{ordinal}")]
        } else if policy["whenDeleted"] == "Delete" {
            owners == [WORKLOAD]
        } else {
            owners.is_empty()
        }
    };
    let waits = spec.number("/minReadySeconds") > 0;
    let stocks: BTreeMap<_, _> = fork.stock.of_kind(Kind::PersistentVolumeClaim).collect();
    let mut claims = fork.subject.of_kind(Kind::PersistentVolumeClaim);
    spec["podManagementPolicy"] == "OrderedReady"
        && fork.stock.pods().any(|pod| !pod.is_active() || !pod.health.is_available(waits))
        && claims
            .all(|(name, claim)| stocks.get(name) == Some(&claim) || follows_policy((name, claim)))
}
