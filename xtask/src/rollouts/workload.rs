//! The workload of a case, as its user writes it.

use rollcall_fixtures::{Manifest, workload};
use serde_json::json;

use crate::api::Kind;

pub(super) const KINDS: [Kind; 3] = [Kind::Deployment, Kind::DaemonSet, Kind::StatefulSet];
pub(super) const NAME: &str = "web";
pub(super) const STEPS: &str = "rollcall/steps";
pub(super) const HELD: &str = "rollcall/held";

/// A workload's size, and a Deployment's limits. The other kinds have one pod unavailable.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub(super) replicas: u32,
    pub(super) surge: u32,
    pub(super) unavailable: u32,
}

impl Shape {
    /// What a Deployment of 6 has by default.
    pub(super) const USUAL: Self = Self { replicas: 6, surge: 2, unavailable: 1 };
    /// And one of 10.
    pub(super) const TEN: Self = Self { replicas: 10, surge: 3, unavailable: 2 };

    /// It names its strategy, as most charts do.
    pub(super) fn manifest(self, kind: Kind, namespace: &str, steps: &str) -> Manifest {
        let manifest = workload(kind, NAME)
            .namespace(namespace)
            .annotation(STEPS, steps)
            .pod_annotation("rollcall/start-seconds", "1")
            .strategy(json!({"type": "RollingUpdate"}));
        match kind {
            Kind::Deployment => {
                manifest.replicas(self.replicas).rolling(self.surge, self.unavailable)
            }
            Kind::StatefulSet => manifest.replicas(self.replicas),
            // It runs on the first nodes, and on any that is labelled with its namespace.
            _ => {
                let first: Vec<_> = (1..=self.replicas).map(node).collect();
                let terms = [
                    json!({"key": "kubernetes.io/hostname", "operator": "In", "values": first}),
                    json!({"key": namespace, "operator": "Exists"}),
                ];
                let terms = terms.map(|term| json!({"matchExpressions": [term]}));
                manifest.pod_spec(json!({"affinity": {"nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms},
                }}}))
            }
        }
    }
}

pub(super) fn node(number: u32) -> String {
    format!("node-{number}")
}
