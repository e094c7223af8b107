//! The generator. A case holds only inputs: nothing in it says how it should end.

mod admission;
mod changes;
mod companions;
mod disruptions;
mod draft;
mod placement;
mod references;
mod storage;
mod strategies;

use rollcall_fixtures::Manifest;
use serde_json::Value;

use self::draft::Draft;

/// The label of a case's nodes, namespace and cluster-scoped objects. Its value is the case's name.
pub(super) const CASE_LABEL: &str = "case";
/// Selects what the manifests hold, for `--prune`.
pub(super) const RELEASE_SELECTOR: &str = "release=shop";
/// The label of the namespaces whose pods the webhook gives a sidecar.
pub(super) const SIDECAR_LABEL: &str = "sidecar";
/// The CSI driver of every volume.
pub(super) const STORAGE_DRIVER: &str = "disk.example.com";
pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";
pub(super) const ZONE: &str = "topology.kubernetes.io/zone";

/// A cluster, and something that is about to happen to it.
pub(crate) struct Case {
    /// Also its namespace, and the prefix of its cluster-scoped names.
    pub(super) name: String,
    /// What went into it, for the reader of a report.
    pub(super) features: Vec<&'static str>,
    pub(super) nodes: Vec<Value>,
    /// What was applied before. The cluster settles after each.
    pub(super) history: Vec<Vec<Manifest>>,
    /// What is applied now. None, if only nodes go.
    pub(super) manifests: Vec<Manifest>,
    pub(super) flags: Flags,
}

/// What `plan` is told, beside the manifests.
#[derive(Default)]
pub(super) struct Flags {
    pub(super) prune: bool,
    pub(super) server_dry_run: bool,
    pub(super) disruption: Option<Disruption>,
    pub(super) max_new_nodes: Option<u32>,
}

/// Nodes that go away, by a label selector.
pub(crate) enum Disruption {
    Drain { selector: String, parallel: usize },
    Lose { selector: String },
}

/// Something that a case may have.
type Feature = fn(&mut Draft);

/// Each with its chance in percent. One may build on those before it.
const STANDING_FEATURES: [(u32, Feature); 13] = [
    (75, strategies::strategy),
    (15, strategies::min_ready_seconds),
    (35, placement::tight_nodes),
    (45, placement::constraint),
    (10, placement::constraint),
    (25, storage::volumes),
    (30, companions::neighbour),
    (14, placement::priorities),
    (13, companions::autoscaler),
    (10, admission::webhook),
    (12, admission::pod_security),
    (12, admission::policy),
    (10, admission::limit_range),
];

const FEATURES_OF_A_RELEASE: [(u32, Feature); 10] = [
    (20, changes::scale),
    (15, changes::resize),
    (8, changes::move_pods),
    (8, admission::runtime_class),
    (35, references::new_reference),
    (8, references::new_reference),
    (4, strategies::hold),
    (15, companions::second_workload),
    (25, companions::other_kinds),
    (8, changes::rename),
];

impl Case {
    pub(super) fn generate(seed: u32) -> Self {
        let mut draft = Draft::new(seed);
        let is_disrupted = draft.chance(33);
        draft.is_release = !is_disrupted || draft.chance(25);
        draft.mix_in(&STANDING_FEATURES);
        if is_disrupted {
            disruptions::disrupt(&mut draft);
        }
        if draft.is_release {
            draft.mix_in(&FEATURES_OF_A_RELEASE);
            draft.mix_in(&[(4, changes::bad_release), (7, companions::refused_object)]);
        }
        draft.mix_in(&[
            (18, admission::quota),
            (17, changes::stuck_now),
            (if is_disrupted { 30 } else { 12 }, disruptions::new_nodes),
        ]);
        draft.finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_seed_gives_one_case() {
        let inputs = |seed| {
            let case = Case::generate(seed);
            format!("{:?}", (case.nodes, case.history, case.manifests))
        };
        assert_eq!(inputs(7), inputs(7));
        assert_ne!(inputs(7).replace("case-7", "case-8"), inputs(8));
    }

    #[test]
    fn three_hundred_cases_have_each_main_feature_several_times() {
        let mut counts = BTreeMap::<_, u32>::new();
        for feature in (1..=300).flat_map(|seed| Case::generate(seed).features) {
            *counts.entry(feature).or_default() += 1;
        }
        let main = [
            "Deployment",
            "DaemonSet",
            "StatefulSet",
            "drain",
            "parallel drain",
            "lost nodes",
            "new nodes",
            "prune",
            "webhook",
            "autoscaler",
            "priorities",
            "stuck now",
            "quota",
        ];
        for feature in main {
            assert!(counts.get(feature) >= Some(&5), "{feature} is rare: {counts:?}");
        }
    }
}
