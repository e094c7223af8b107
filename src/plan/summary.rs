//! The words of a forecast that are the same as text and as a page.

use std::time::Duration;

use rollcall_forecast::{Forecast, Moment, Outcome, Verdict, count, span};

/// The name of a line of the chart, and its value at a moment.
pub(super) type Series = (&'static str, fn(&Moment) -> u32);
pub(super) const SERIES: [Series; 3] =
    [("old", |it| it.old), ("new", |it| it.new), ("available", |it| it.available)];

pub(super) fn title(it: &Outcome, runs: u32) -> String {
    let fate = match it.verdict {
        Verdict::Stalls if it.stalled_runs < runs => {
            format!("stalls in {} of {runs} runs, by the scheduler's tie-breaks", it.stalled_runs)
        }
        Verdict::Stalls => "stalls".to_owned(),
        Verdict::Unknown => "is unknown".to_owned(),
        Verdict::Completes if !moves(it) => "restarts nothing".to_owned(),
        Verdict::Completes if it.is_new => {
            format!("is created, and completes in {}", time(it.seconds))
        }
        Verdict::Completes if removed(it) > 0 => {
            format!("removes all its pods, {} of them", removed(it))
        }
        Verdict::Completes if it.restarts == 0 => {
            format!("completes in {}, and restarts nothing", time(it.seconds))
        }
        Verdict::Completes => format!(
            "completes in {}, and restarts {}",
            time(it.seconds),
            count(it.restarts as usize, "pod")
        ),
    };
    format!("{} {}/{} {fate}", it.kind, it.namespace, it.name)
}

/// How many pods it had, if it is to have none.
fn removed(it: &Outcome) -> u32 {
    it.timeline.first().filter(|_| it.wanted_pods == 0).map_or(0, |start| start.old + start.new)
}

pub(super) fn moves(it: &Outcome) -> bool {
    it.timeline.len() > 1
}

pub(super) fn is_bad(it: &Outcome) -> bool {
    it.verdict == Verdict::Stalls || it.breaks_min_available.is_some()
}

pub(super) fn figures(it: &Outcome) -> [(&'static str, String); 3] {
    let terminating = match it.peak_terminating {
        0 => String::new(),
        pods => format!(", beside up to {pods} terminating"),
    };
    [
        ("fewest available", format!("{} of {}", it.min_available, it.wanted_pods)),
        ("most pods", format!("{}{terminating}", it.peak_pods)),
        (
            "peak requests",
            format!("cpu {}, memory {}", it.peak_requests.cpu, it.peak_requests.memory),
        ),
    ]
}

/// What users of the workload would notice.
pub(super) fn alarms(it: &Outcome) -> Vec<String> {
    let had_any = it.timeline.first().is_some_and(|it| it.available > 0) && it.wanted_pods > 0;
    let outage = match it.timeline.last() {
        Some(end) if had_any && end.available == 0 => {
            Some("it ends with no pod available".to_owned())
        }
        _ => (it.downtime_seconds > 0.0)
            .then(|| format!("no pod is available for {}", time(it.downtime_seconds))),
    };
    let breach = it
        .breaks_min_available
        .map(|floor| format!("it breaks --min-available, which comes to {floor}"));
    outage.into_iter().chain(breach).collect()
}

pub(super) fn conclusion(forecast: &Forecast) -> String {
    let tally =
        |test: fn(&Outcome) -> bool| forecast.workloads.iter().filter(|it| test(it)).count();
    let all = count(forecast.workloads.len(), "workload");
    let left_out = forecast.not_forecast.len();
    let troubles = [
        ("Stalls", tally(|it| it.verdict == Verdict::Stalls)),
        ("Below --min-available", tally(|it| it.breaks_min_available.is_some())),
        ("For a time without an available pod", tally(|it| it.downtime_seconds > 0.0)),
        ("Left without any pod", tally(|it| removed(it) > 0)),
    ];
    let troubles = troubles.iter().filter(|(_, count)| *count > 0);
    let mut verdict: Vec<_> =
        troubles.map(|(what, count)| format!("{what}: {count} of {all}.")).collect();
    if forecast.workloads.is_empty() {
        verdict.push("The manifests hold no workload to forecast.".to_owned());
    } else if forecast.is_acceptable {
        let is_quiet = verdict.is_empty() && left_out == 0 && tally(|it| it.restarts > 0) == 0;
        verdict.insert(
            0,
            format!("Completes: {all}.{}", if is_quiet { " No pod is restarted." } else { "" }),
        );
    }
    let verdict = verdict.join(" ");
    match left_out {
        0 => verdict,
        _ => {
            format!("{verdict} Not forecast: {} that may restart pods.", count(left_out, "object"))
        }
    }
}

/// How far a chart goes: past the last change, so that the end shows.
pub(super) fn horizon(it: &Outcome) -> f64 {
    (it.seconds * 1.125).max(1.0)
}

pub(super) fn time(seconds: f64) -> String {
    if seconds < 0.5 { "under 1s".to_owned() } else { span(Duration::from_secs_f64(seconds)) }
}
