//! How busy a controller is, in the terms of client-go's work queues.

use std::time::Duration;

/// How busy one controller is.
#[derive(Clone, Copy, Debug)]
pub struct QueueMetrics {
    /// The name of its queue.
    pub queue: &'static str,
    /// Subjects that wait for a decision, or for their writes to go.
    pub depth: u64,
    /// How often a subject has become due for a decision.
    pub adds: u64,
    /// How many of its requests have failed.
    pub retries: u64,
    /// Subjects that it leaves alone because its gate is closed.
    pub contested: u64,
    /// From a subject becoming due until its decision.
    pub queue_durations: Timings,
    /// From a decision until all its writes are settled.
    pub work_durations: Timings,
    /// The sum of the ages of the decisions whose writes are not yet settled.
    pub unfinished_work: Duration,
    /// The greatest of those ages.
    pub longest_running: Duration,
}

/// A histogram of durations.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    /// How many fell in each bucket alone. The last has those beyond [`Timings::BOUNDS`].
    pub counts: [u64; Self::BOUNDS.len() + 1],
    /// All of them together.
    pub sum: Duration,
}

impl Timings {
    /// The upper ends of the buckets, in seconds. They are client-go's.
    pub const BOUNDS: [f64; 10] = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0];

    pub(crate) fn observe(&mut self, duration: Duration) {
        self.counts[Self::BOUNDS.partition_point(|bound| *bound < duration.as_secs_f64())] += 1;
        self.sum = self.sum.saturating_add(duration);
    }
}
