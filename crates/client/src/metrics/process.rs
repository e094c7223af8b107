//! The `process_*` series that every Go program has, from `/proc`.

use std::fmt;

use procfs::ProcResult;
use procfs::process::{LimitValue, Process};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;

#[derive(Debug)]
pub(super) struct ThisProcess;

/// A series' name, its help and its value.
type Series = (&'static str, &'static str, Box<dyn EncodeMetric>);

impl Collector for ThisProcess {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let series = read().unwrap_or_else(|cause| {
            tracing::warn!("cannot measure this process: {cause}");
            Vec::new()
        });
        series.iter().try_for_each(|(name, help, value)| {
            value.encode(encoder.encode_descriptor(name, help, None, value.metric_type())?)
        })
    }
}

fn read() -> ProcResult<Vec<Series>> {
    let process = Process::myself()?;
    let (stat, limits) = (process.stat()?, process.limits()?);
    let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
    let gauge = |value: f64| Box::new(ConstGauge::new(value));
    let limit = |value| match value {
        LimitValue::Value(most) => gauge(most as f64),
        LimitValue::Unlimited => gauge(u64::MAX as f64),
    };
    let cpu = Box::new(ConstCounter::new(seconds(stat.utime + stat.stime)));
    let resident = gauge(stat.rss.saturating_mul(procfs::page_size()) as f64);
    let started = gauge(procfs::boot_time_secs()? as f64 + seconds(stat.starttime));
    let address_space = limit(limits.max_address_space.soft_limit);
    Ok(vec![
        ("process_cpu_seconds", "User and system CPU time.", cpu),
        ("process_resident_memory_bytes", "Resident memory.", resident),
        ("process_virtual_memory_bytes", "Virtual memory.", gauge(stat.vsize as f64)),
        ("process_virtual_memory_max_bytes", "The limit on virtual memory.", address_space),
        ("process_open_fds", "Open file descriptors.", gauge(process.fd_count()? as f64)),
        (
            "process_max_fds",
            "The limit on file descriptors.",
            limit(limits.max_open_files.soft_limit),
        ),
        ("process_start_time_seconds", "When the process began, since 1970.", started),
    ])
}
