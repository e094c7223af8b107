//! What the controller `rollout` needs of the process: answers to its checks, and metrics.

use std::time::{Duration, Instant};

use rollcall_client::{ReleaseMetrics, RolloutMetrics};
use rollcall_engine::Engine;
use rollcall_workloads::rollout::{self, Answer};

use crate::checks::Checker;

/// The driver visits after every event, whose cost must not grow with the number of releases.
const REPORT_INTERVAL: Duration = Duration::from_millis(500);

pub(super) struct Rollouts<'a> {
    checker: &'a Checker,
    metrics: &'a RolloutMetrics,
    next_report: Instant,
}

impl<'a> Rollouts<'a> {
    pub(super) fn new(checker: &'a Checker, metrics: &'a RolloutMetrics) -> Self {
        // `increase` would miss the first failure of a series that began at 1.
        for answer in [Answer::Passed, Answer::Failed, Answer::Missing(String::new())] {
            metrics.count_checks(result(&answer), 0);
        }
        Self { checker, metrics, next_report: Instant::now() }
    }

    /// A copy whose Lease has lapsed asks nothing, and leaves the releases' series to its successor.
    pub(super) fn visit(&mut self, engine: &mut Engine, is_leading: bool) {
        if !is_leading {
            return self.metrics.set(std::iter::empty());
        }
        for (query, answer) in self.checker.exchange(rollout::take_queries(engine)) {
            self.metrics.count_checks(result(&answer), 1);
            rollout::answer_query(engine, &query, &answer);
        }
        if self.next_report <= Instant::now() {
            self.next_report = Instant::now() + REPORT_INTERVAL;
            self.metrics.set(rollout::standings(engine).map(|(kind, key, it)| ReleaseMetrics {
                kind,
                key,
                phase: it.state.phase().name(),
                step: it.step,
                steps: it.steps,
                new_pods: it.new_pods,
            }));
        }
    }
}

fn result(answer: &Answer) -> &'static str {
    match answer {
        Answer::Passed => "passed",
        Answer::Failed => "failed",
        Answer::Missing(_) => "missing",
    }
}
