//! The sentences about a forecast and its workloads that are the same in every form.

use std::cmp::Reverse;
use std::time::Duration;

use rollcall_forecast::{Forecast, Manager, Moment, Outcome, Role, Verdict, count, span};

/// The name of a line of the chart, and its value at a moment.
pub(super) type Series = (&'static str, fn(&Moment) -> u32);

/// Only a rollout has old and new pods.
pub(super) fn series(workload: &Outcome) -> &'static [Series] {
    const AVAILABLE: Series = ("available", |moment| moment.available);
    match workload.role {
        Role::Applied => &[("old", |moment| moment.old), ("new", |moment| moment.new), AVAILABLE],
        Role::Pruned | Role::Disrupted => &[("all", |moment| moment.old + moment.new), AVAILABLE],
    }
}

/// How much attention something needs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Good,
    Neutral,
    Caution,
    Bad,
}

impl Tone {
    pub(super) fn of_verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Completes => Self::Good,
            Verdict::Unknown => Self::Caution,
            Verdict::Stalls => Self::Bad,
        }
    }

    pub(super) fn of_workload(workload: &Outcome) -> Self {
        match Self::of_verdict(workload.verdict) {
            _ if workload.breaks_min_available.is_some() => Self::Bad,
            Self::Good if outage(workload).is_some() => Self::Caution,
            tone => tone,
        }
    }

    pub(super) fn of_forecast(forecast: &Forecast) -> Self {
        let others = forecast.drain.iter().map(|drain| Self::of_verdict(drain.verdict));
        let worst = forecast.workloads.iter().map(Self::of_workload).chain(others).max();
        worst.unwrap_or(Self::Good)
    }
}

/// The workloads, with those first that need the most attention.
pub(super) fn by_urgency(forecast: &Forecast) -> Vec<&Outcome> {
    let mut workloads: Vec<_> = forecast.workloads.iter().collect();
    workloads.sort_by_key(|workload| {
        Reverse((Tone::of_workload(workload), workload.verdict, !workload.warnings.is_empty()))
    });
    workloads
}

pub(super) fn name(workload: &Outcome) -> String {
    format!("{} {}/{}", workload.kind, workload.namespace, workload.name)
}

pub(super) fn manager(forecast: &Forecast) -> &'static str {
    match forecast.manager {
        Manager::Stock => "kube-controller-manager",
        Manager::Rollcall => "rollcall",
    }
}

/// What becomes of a workload, in words that follow its name.
pub(super) fn fate(workload: &Outcome, runs: u32) -> String {
    let (time, pods) = (time(workload.seconds), |number: u32| count(number as usize, "pod"));
    let is_whole =
        workload.timeline.last().is_some_and(|end| end.available >= workload.wanted_pods);
    match (workload.verdict, workload.role) {
        (Verdict::Stalls, _) if (1..runs).contains(&workload.stalled_runs) => {
            let stalled = workload.stalled_runs;
            format!("stalls in {stalled} of {runs} runs, by the scheduler's tie-breaks")
        }
        (Verdict::Stalls, _) => "stalls".to_owned(),
        (Verdict::Unknown, _) => "is unknown".to_owned(),
        (_, Role::Pruned) => format!("is pruned, with its {}", pods(removed(workload))),
        (_, Role::Disrupted) if is_whole && workload.evictions > 0 => {
            format!("loses {}, and is whole again after {time}", pods(workload.evictions))
        }
        (_, Role::Disrupted) => format!("loses {}", pods(workload.evictions)),
        _ if !moves(workload) => "restarts nothing".to_owned(),
        _ if workload.is_new => format!("is created, and completes in {time}"),
        _ if removed(workload) > 0 => {
            format!("removes all its pods, {} of them", removed(workload))
        }
        _ if workload.restarts == 0 => format!("completes in {time}, and restarts nothing"),
        _ => format!("completes in {time}, and restarts {}", pods(workload.restarts)),
    }
}

/// How many pods it had, if it is to have none.
fn removed(workload: &Outcome) -> u32 {
    let start = workload.timeline.first();
    start.filter(|_| !is_kept(workload)).map_or(0, |start| start.old + start.new)
}

/// Whether it is meant to have pods afterwards.
pub(super) fn is_kept(workload: &Outcome) -> bool {
    workload.wanted_pods > 0 && workload.role != Role::Pruned
}

pub(super) fn moves(workload: &Outcome) -> bool {
    workload.timeline.len() > 1
}

/// None for a workload that completes without a change of its pods.
pub(super) fn figures(workload: &Outcome) -> Option<[(&'static str, String); 3]> {
    let terminating = match workload.peak_terminating {
        0 => String::new(),
        pods => format!(", beside up to {pods} terminating"),
    };
    let requests = workload.peak_requests;
    (moves(workload) || workload.verdict == Verdict::Stalls).then(|| {
        [
            ("fewest available", fewest_available(workload)),
            ("most pods", format!("{}{terminating}", workload.peak_pods)),
            ("peak requests", format!("cpu {}, memory {}", requests.cpu, requests.memory)),
        ]
    })
}

pub(super) fn fewest_available(workload: &Outcome) -> String {
    format!("{} of {}", workload.min_available, workload.wanted_pods)
}

/// What users of the workload would notice.
pub(super) fn outage(workload: &Outcome) -> Option<String> {
    let had_any = workload.timeline.first().is_some_and(|start| start.available > 0);
    match workload.timeline.last() {
        _ if !is_kept(workload) => None,
        Some(end) if had_any && end.available == 0 => {
            Some("it ends with no pod available".to_owned())
        }
        _ => (workload.downtime_seconds > 0.0)
            .then(|| format!("no pod is available for {}", time(workload.downtime_seconds))),
    }
}

/// At least one sentence, with the weightiest first.
pub(super) fn conclusion(forecast: &Forecast) -> Vec<String> {
    let tally = |test: fn(&Outcome) -> bool| {
        forecast.workloads.iter().filter(|workload| test(workload)).count()
    };
    let all = count(forecast.workloads.len(), "workload");
    let troubles = [
        ("Stalls", tally(|workload| workload.verdict == Verdict::Stalls)),
        ("Unknown", tally(|workload| workload.verdict == Verdict::Unknown)),
        ("Below --min-available", tally(|workload| workload.breaks_min_available.is_some())),
        (
            "For a time without an available pod",
            tally(|workload| is_kept(workload) && workload.downtime_seconds > 0.0),
        ),
        ("Pruned", tally(|workload| workload.role == Role::Pruned)),
        (
            "Left without any pod",
            tally(|workload| workload.role != Role::Pruned && removed(workload) > 0),
        ),
    ];
    let troubles = troubles.iter().filter(|(_, number)| *number > 0);
    let mut sentences: Vec<_> =
        troubles.map(|(what, number)| format!("{what}: {number} of {all}.")).collect();
    let is_disruption = forecast.drain.is_some() || !forecast.lost_nodes.is_empty();
    if !forecast.unknowns.is_empty() {
        sentences.push("The outcome rests on something that could not be seen.".to_owned());
    } else if forecast.workloads.is_empty() && !is_disruption {
        sentences.push("The manifests hold no workload to forecast.".to_owned());
    } else if !forecast.workloads.is_empty()
        && forecast.is_acceptable
        && forecast.verdict == Verdict::Completes
    {
        let is_quiet = sentences.is_empty()
            && forecast.not_forecast.is_empty()
            && tally(|workload| workload.restarts + workload.evictions > 0) == 0;
        let quiet = if is_quiet { " No pod is restarted." } else { "" };
        sentences.insert(0, format!("Completes: {all}.{quiet}"));
    }
    sentences.extend(super::nodes::sentences(forecast));
    if forecast.workloads.is_empty() && is_disruption && forecast.unknowns.is_empty() {
        sentences.push("No workload is affected.".to_owned());
    }
    if forecast.is_acceptable && forecast.verdict == Verdict::Unknown {
        sentences.push("It passes only by --allow-unknown.".to_owned());
    }
    if !forecast.not_forecast.is_empty() {
        let objects = count(forecast.not_forecast.len(), "object");
        sentences.push(format!("Not forecast: {objects} that may restart pods."));
    }
    sentences
}

/// How far a chart goes: past the last change, so that the end shows.
pub(super) fn horizon(workload: &Outcome) -> f64 {
    (workload.seconds * 1.125).max(1.0)
}

pub(super) fn time(seconds: f64) -> String {
    if seconds < 0.5 { "under 1s".to_owned() } else { span(Duration::from_secs_f64(seconds)) }
}

/// The first few names, and how many more there are.
pub(super) fn few(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
