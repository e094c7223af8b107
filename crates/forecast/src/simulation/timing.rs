//! How long a workload's pods take to start and to end.

use std::time::Duration;

use rollcall_objects::Time;
use rollcall_objects::pod::{Container, LifecycleHandler, PodTemplateSpec};
use rollcall_support::annotations::{START_SECONDS, STOP_SECONDS};

use super::{Basis, Timing};
use crate::options::Options;
use crate::snapshot::{Snapshot, SnapshotPod, WorkloadHistory};

const DEFAULT_SECONDS: f64 = 1.0;
/// Beyond this, a pod has more likely been unready for a while since it started.
const LONGEST_PLAUSIBLE_START: f64 = 3600.0;
/// A pod that is this much later than expected is not going to turn ready.
pub(crate) const OVERDUE: Duration = Duration::from_secs(60);

/// Whether a pod that is not ready has had its chance.
pub(crate) fn has_failed(it: &SnapshotPod, timing: &Timing, now: Time) -> bool {
    let is_overdue = |since| now.since(since) > duration(timing.longest_start) + OVERDUE;
    it.bound_node().is_some()
        && (it.has_lasting_failure() || it.unready_since.is_some_and(is_overdue))
}

pub(crate) fn timing(snapshot: &Snapshot, history: &WorkloadHistory, options: &Options) -> Timing {
    let name = &history.workload.name;
    let new = &history.workload.pod;
    // It is the pods of the present template that will have to end.
    let present = snapshot.workloads.get(name).map_or(new, |workload| &workload.pod);
    let annotated = |template: &PodTemplateSpec, name: &str| {
        let text = template.metadata.annotations.get(name)?;
        text.trim_end_matches('s').parse().ok().filter(|it: &f64| (0.0..1e9).contains(it))
    };
    let longest = |template: &PodTemplateSpec, pick: fn(&Container) -> f64| {
        template.spec.all_containers().map(pick).reduce(f64::max).filter(|it| *it > 0.0)
    };

    let probes = longest(new, |it| {
        it.readiness_probe.initial_delay_seconds.max(it.startup_probe.initial_delay_seconds).into()
    });
    let mut seen: Vec<_> = snapshot.pods_of(history).filter_map(|(pod, _)| pod.startup()).collect();
    seen.sort();
    // Of an even number the shorter counts: a pod that was once unready shows too long a time.
    let live =
        seen.get(seen.len().saturating_sub(1) / 2).filter(|_| !snapshot.simulated.contains(name));
    let live = live
        .map(Duration::as_secs_f64)
        .filter(|it| *it >= probes.unwrap_or(DEFAULT_SECONDS) && *it <= LONGEST_PLAUSIBLE_START);
    let (startup_seconds, startup_from) = first([
        (options.startup.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(new, START_SECONDS).map(|it| it + probes.unwrap_or(0.0)), Basis::Annotation),
        (live, Basis::LivePods),
        (probes, Basis::Probes),
    ]);
    let (shutdown, shutdown_from) = first([
        (options.shutdown.map(|it| it.as_secs_f64()), Basis::Flag),
        (annotated(present, STOP_SECONDS), Basis::Annotation),
        (longest(present, |it| sleep_of(&it.lifecycle.pre_stop)), Basis::PreStop),
    ]);
    let grace = present.spec.termination_grace_period_seconds.map_or(f64::MAX, |it| it as f64);
    let allowed = longest(new, |Container { startup_probe: probe, .. }| {
        f64::from(probe.initial_delay_seconds)
            + f64::from(probe.period_seconds) * f64::from(probe.failure_threshold)
    });
    // A pod that were ready at once would hide the dip that every real one causes.
    Timing {
        startup_seconds: startup_seconds.max(0.25),
        startup_from,
        shutdown_seconds: shutdown.min(grace),
        shutdown_from,
        longest_start: startup_seconds.max(allowed.unwrap_or(0.0)),
    }
}

fn first<const N: usize>(sources: [(Option<f64>, Basis); N]) -> (f64, Basis) {
    let known = sources.into_iter().find_map(|(seconds, basis)| Some((seconds?, basis)));
    known.unwrap_or((DEFAULT_SECONDS, Basis::Default))
}

/// The seconds of `sleep: {seconds: 5}`, `[sleep, 5]` or `[sh, -c, sleep 5]`.
fn sleep_of(hook: &LifecycleHandler) -> f64 {
    let words = hook.exec.command.iter().flat_map(|part| part.split([' ', ';']));
    let argument = words.skip_while(|word| !word.ends_with("sleep")).nth(1);
    let typed = argument.and_then(|it| it.trim_end_matches('s').parse::<u32>().ok());
    hook.sleep.as_ref().map_or(typed.unwrap_or(0).into(), |sleep| sleep.seconds as f64)
}

pub(crate) fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}
