//! An explanation for a terminal, and its gist for a log.

use rollcall_forecast::{Explanation, Revision, State, count};

use super::Answer;
use crate::terminal::{BAD, CAUTION, FAINT, GOOD, NORMAL, Output};

const BAR: u32 = 24;

pub(super) fn draw(answer: &Answer) -> Output {
    let mut output = Output::new();
    for (index, it) in answer.workloads.iter().chain(&answer.budgets).enumerate() {
        if index > 0 {
            output.gap();
        }
        let (style, state) = match it.state {
            State::Complete if it.revisions.is_empty() => (GOOD, "is in order"),
            _ if index >= answer.workloads.len() => (CAUTION, "blocks drains"),
            State::Stuck if matches!(it.reason, Some("Failed" | "Aborted" | "Stopped")) => {
                (BAD, "has failed")
            }
            State::Complete => (GOOD, "is complete"),
            State::Progressing => (CAUTION, "is on its way"),
            State::Stuck => (BAD, "is stuck"),
        };
        output.words(style, "", &format!("{} {state}: {}", name(it), it.standing));
        let longest = it
            .revisions
            .iter()
            .map(|it| it.pods + it.terminating)
            .fold(it.wanted_pods.max(1), u32::max);
        it.revisions.iter().for_each(|revision| output.line(NORMAL, &bar(revision, longest)));
        it.waiting
            .iter()
            .for_each(|what| output.words(NORMAL, "  waiting  ", &format!("for {what}")));
        it.cause.iter().for_each(|cause| output.words(NORMAL, "  cause    ", cause));
        it.evidence.iter().for_each(|said| output.words(FAINT, "           ", said));
        if it.may_pass && it.state == State::Stuck {
            output.words(
                FAINT,
                "           ",
                "this may yet pass by itself, so --watch waits for it",
            );
        }
        output.fixes(&it.fixes);
        it.warnings.iter().for_each(|warning| output.words(CAUTION, "  warning  ", warning));
    }
    answer.warnings.iter().for_each(|warning| output.words(CAUTION, "warning: ", warning));
    match (answer.workloads.len(), answer.healthy) {
        (0, 0) => output.line(
            NORMAL,
            "There is no workload here. -n names another namespace, and -A looks in all.",
        ),
        (0, healthy) => output
            .line(GOOD, &format!("Nothing is waiting: {} complete.", count(healthy, "workload"))),
        (_, 0) => {}
        (_, healthy) => {
            output.line(FAINT, &format!("Not shown: {} complete.", count(healthy, "workload")))
        }
    }
    output
}

pub(super) fn gist(it: &Explanation) -> String {
    format!("{}: {}", name(it), it.standing)
}

pub(super) fn name(it: &Explanation) -> String {
    format!("{} {}/{}", it.kind, it.namespace, it.name)
}

fn bar(it: &Revision, longest: u32) -> String {
    let cells = |pods: u32| (u64::from(pods) * u64::from(BAR)).div_ceil(longest.into()) as usize;
    let [available, pods, all] = [it.available, it.pods, it.pods + it.terminating].map(cells);
    let bar = "█".repeat(available)
        + &"▒".repeat(pods - available)
        + &"░".repeat(all - pods)
        + &"·".repeat(BAR as usize - all);
    let parts = [
        (it.available, "available"),
        (it.ready.saturating_sub(it.available), "ready but not yet available"),
        (it.pods - it.ready, "not ready"),
        (it.terminating, "terminating"),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|it| it.0 > 0).map(|(pods, state)| format!("{pods} {state}")).collect();
    let label = match (it.number, it.is_current) {
        (0, true) => "current".to_owned(),
        (0, false) => "earlier".to_owned(),
        (number, _) => format!("rev {number}"),
    };
    format!(
        "  {label:9}{bar}  {}",
        if parts.is_empty() { "no live pod".to_owned() } else { parts.join(", ") }
    )
}
