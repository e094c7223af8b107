//! What the process has done, under kube-controller-manager's metric names where it has one.

#[cfg(target_os = "linux")]
mod process;
mod rollouts;
mod work_queues;

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};
use rollcall_engine::Engine;
use rollcall_objects::Kind;

pub use self::rollouts::{ReleaseMetrics, RolloutMetrics};
use self::work_queues::WorkQueues;

type Labels = Vec<(&'static str, String)>;
type Durations = Family<Labels, Histogram, fn() -> Histogram>;

const BUCKETS: [f64; 12] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0, 60.0];

/// The metrics of one connection to a cluster.
pub struct Metrics {
    registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Durations,
    queues: WorkQueues,
    rollouts: RolloutMetrics,
    leading: Family<Labels, Gauge>,
    following: Family<Labels, Gauge>,
    pub(crate) reflectors: Gauge,
    /// Feeds that are not yet, or no longer, delivering.
    pub(crate) broken_reflectors: Gauge,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::default();
        let queues = WorkQueues::default();
        registry.register_collector(Box::new(queues.clone()));
        #[cfg(target_os = "linux")]
        registry.register_collector(Box::new(process::ThisProcess));
        let it = &mut registry;
        let durations = Durations::new_with_constructor(|| Histogram::new(BUCKETS));
        it.register(
            "rest_client_request_duration_seconds",
            "Time until a reply began",
            durations.clone(),
        );
        Self {
            requests: register(it, "rest_client_requests", "Requests to the API server"),
            durations,
            queues,
            rollouts: RolloutMetrics::new(it),
            leading: register(it, "leader_election_master_status", "1 while this copy leads"),
            following: register(it, "rollcall_watch_up", "1 while a resource is watched"),
            reflectors: Gauge::default(),
            broken_reflectors: Gauge::default(),
            registry,
        }
    }
}

fn register<M: Metric + Clone + Default>(to: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    to.register(name, help, metric.clone());
    metric
}

impl Metrics {
    /// In the OpenMetrics text format, for a copy that does or does not hold the named Lease.
    pub fn encode(&self, lease: &str, is_leading: bool) -> Result<String, std::fmt::Error> {
        self.leading.get_or_create(&vec![("name", lease.to_owned())]).set(is_leading.into());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }

    /// Those of the controller `rollout`, which its caller keeps.
    pub fn rollouts(&self) -> &RolloutMetrics {
        &self.rollouts
    }

    /// Whether every kind has been listed, and is being watched.
    pub fn is_following(&self) -> bool {
        self.reflectors.get() > 0 && self.broken_reflectors.get() == 0
    }

    pub(crate) fn set_following(&self, kind: Kind, is_following: bool) {
        self.following
            .get_or_create(&vec![("resource", kind.qualified_plural())])
            .set(is_following.into());
    }

    pub(crate) fn count_request(
        &self,
        host: &str,
        method: &str,
        code: Option<u16>,
        took: Duration,
    ) {
        let code = code.map_or("<error>".to_owned(), |code| code.to_string());
        self.requests
            .get_or_create(&vec![("code", code), ("host", host.into()), ("method", method.into())])
            .inc();
        self.durations
            .get_or_create(&vec![("host", host.into()), ("verb", method.into())])
            .observe(took.as_secs_f64());
    }

    pub(crate) fn take_from(&self, engine: &Engine) {
        self.queues.set(engine.queue_metrics());
    }
}
