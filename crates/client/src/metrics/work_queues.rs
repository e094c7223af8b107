//! The `workqueue_*` series, from what the engine counts.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use rollcall_engine::{QueueMetrics, Timings};

/// A series' name, its help, and its value for one controller.
type Series<Value> = (&'static str, &'static str, fn(&QueueMetrics) -> Value);

const COUNTERS: [Series<u64>; 2] = [
    ("workqueue_adds", "Times that an object became due.", |load| load.adds),
    ("workqueue_retries", "Requests that failed.", |load| load.retries),
];
const COUNTS: [Series<u64>; 2] = [
    ("workqueue_depth", "Objects that wait for a decision or a write.", |load| load.depth),
    ("rollcall_contested_objects", "Objects left to kube-controller-manager.", |load| {
        load.contested
    }),
];
const AGES: [Series<f64>; 2] = [
    ("workqueue_unfinished_work_seconds", "Sum of the ages of the decisions under way.", |load| {
        load.unfinished_work.as_secs_f64()
    }),
    (
        "workqueue_longest_running_processor_seconds",
        "Age of the oldest decision under way.",
        |load| load.longest_running.as_secs_f64(),
    ),
];
const HISTOGRAMS: [Series<Timings>; 2] = [
    ("workqueue_queue_duration_seconds", "Time from being due to being decided.", |load| {
        load.queue_durations
    }),
    ("workqueue_work_duration_seconds", "Time until a decision's writes were settled.", |load| {
        load.work_durations
    }),
];

/// The latest loads, by the name of their queue. The garbage collector has one for each kind.
#[derive(Clone, Debug, Default)]
pub(super) struct WorkQueues(Arc<Mutex<BTreeMap<&'static str, Vec<QueueMetrics>>>>);

impl WorkQueues {
    /// Replaces the queues that these loads are of. Another engine may have others.
    pub(super) fn set(&self, queue_metrics: impl Iterator<Item = QueueMetrics>) {
        let mut queues = BTreeMap::<_, Vec<_>>::new();
        queue_metrics.for_each(|load| queues.entry(load.queue).or_default().push(load));
        self.0.lock().unwrap_or_else(PoisonError::into_inner).append(&mut queues);
    }

    fn encode_each<Value>(
        &self,
        encoder: &mut DescriptorEncoder<'_>,
        (series, kind): (&[Series<Value>], MetricType),
        encode: fn(MetricEncoder<'_>, Vec<Value>) -> fmt::Result,
    ) -> fmt::Result {
        let queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, help, value) in series {
            let mut family = encoder.encode_descriptor(name, help, None, kind)?;
            for (queue, queue_metrics) in queues.iter() {
                encode(
                    family.encode_family(&[("name", *queue)])?,
                    queue_metrics.iter().map(value).collect(),
                )?;
            }
        }
        Ok(())
    }
}

impl Collector for WorkQueues {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        self.encode_each(&mut encoder, (&COUNTERS, MetricType::Counter), |mut out, all| {
            out.encode_counter::<NoLabelSet, _, u64>(&all.iter().sum::<u64>(), None)
        })?;
        self.encode_each(&mut encoder, (&COUNTS, MetricType::Gauge), |mut out, all| {
            out.encode_gauge(&all.iter().sum::<u64>().cast_signed())
        })?;
        let (sum, greatest) = AGES.split_at(1);
        self.encode_each(&mut encoder, (sum, MetricType::Gauge), |mut out, all| {
            out.encode_gauge(&all.iter().sum::<f64>())
        })?;
        self.encode_each(&mut encoder, (greatest, MetricType::Gauge), |mut out, all| {
            out.encode_gauge(&all.into_iter().fold(0.0, f64::max))
        })?;
        self.encode_each(&mut encoder, (&HISTOGRAMS, MetricType::Histogram), |mut out, all| {
            let bounds = Timings::BOUNDS.into_iter().chain([f64::MAX]).enumerate();
            let buckets: Vec<(f64, u64)> = bounds
                .map(|(at, bound)| (bound, all.iter().map(|it| it.counts[at]).sum()))
                .collect();
            let sum = all.iter().map(|timings| timings.sum.as_secs_f64()).sum();
            let count = buckets.iter().map(|(_, count)| count).sum();
            out.encode_histogram::<NoLabelSet>(sum, count, &buckets, None)
        })
    }
}
