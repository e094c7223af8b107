//! The `rollcall_rollout_*` series.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rollcall_objects::{Key, Kind};

use super::{Labels, register};

/// Where one release stands.
#[derive(Clone, Copy, Debug)]
pub struct ReleaseMetrics<'a> {
    /// The kind of its workload.
    pub kind: Kind,
    /// That workload.
    pub key: &'a Key,
    /// The name of its phase.
    pub phase: &'static str,
    /// The step that it is at, or last was at, from 1.
    pub step: u32,
    /// How many steps it has.
    pub steps: u32,
    /// How many pods are new.
    pub new_pods: u32,
}

/// The metrics of the controller `rollout`.
pub struct RolloutMetrics {
    phase: Family<Labels, Gauge>,
    step: Family<Labels, Gauge>,
    steps: Family<Labels, Gauge>,
    new_pods: Family<Labels, Gauge>,
    checks: Family<Labels, Counter>,
}

impl RolloutMetrics {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let it = registry.sub_registry_with_prefix("rollcall_rollout");
        Self {
            phase: register(it, "phase", "1 for the phase of a release that is not complete"),
            step: register(it, "step", "The step that a release is at, or last was at, from 1"),
            steps: register(it, "steps", "How many steps a release has"),
            new_pods: register(it, "new_pods", "Pods of a release's revision"),
            checks: register(it, "checks", "Answers to checks"),
        }
    }

    /// Replaces the series of all releases, so that one which is over has none.
    pub fn set<'a>(&self, releases: impl Iterator<Item = ReleaseMetrics<'a>>) {
        [&self.phase, &self.step, &self.steps, &self.new_pods].into_iter().for_each(Family::clear);
        for ReleaseMetrics { kind, key, phase, step, steps, new_pods } in releases {
            let mut labels = vec![
                ("namespace", key.namespace.to_string()),
                ("kind", kind.name().to_owned()),
                ("name", key.name.to_string()),
            ];
            self.step.get_or_create(&labels).set(step.into());
            self.steps.get_or_create(&labels).set(steps.into());
            self.new_pods.get_or_create(&labels).set(new_pods.into());
            labels.push(("phase", phase.to_owned()));
            self.phase.get_or_create(&labels).set(1);
        }
    }

    /// Counts so many checks with this result.
    pub fn count_checks(&self, result: &str, count: u64) {
        self.checks.get_or_create(&vec![("result", result.to_owned())]).inc_by(count);
    }
}
