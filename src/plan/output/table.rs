//! The table with which every form of a forecast begins.

use rollcall_forecast::{DrainOutcome, Forecast, Outcome, Role, Verdict, count};

use super::nodes;
use super::summary::{self, Tone, few};

const COLUMNS: [&str; 7] =
    ["Workload", "Verdict", "Fewest available", "Restarts", "Evictions", "Time", "Notes"];
const MOST_WEBHOOKS: usize = 3;

pub(super) struct Table {
    pub(super) columns: Vec<&'static str>,
    pub(super) rows: Vec<Row>,
}

/// The first cell names something, and the second says how it fares.
pub(super) struct Row {
    pub(super) tone: Tone,
    pub(super) cells: Vec<String>,
}

impl Table {
    /// Columns in which every cell is empty are left out.
    pub(super) fn new(columns: &[&'static str], mut rows: Vec<Row>) -> Self {
        let mut columns = columns.to_vec();
        for index in (0..columns.len()).rev() {
            if rows.iter().all(|row| row.cells[index].is_empty()) {
                columns.remove(index);
                rows.iter_mut().for_each(|row| drop(row.cells.remove(index)));
            }
        }
        Self { columns, rows }
    }

    /// The drain, and then the workloads by urgency.
    pub(super) fn of(forecast: &Forecast) -> Self {
        let workloads = summary::by_urgency(forecast).into_iter();
        let workloads = workloads.map(|workload| workload_row(workload, forecast.runs));
        Self::new(&COLUMNS, forecast.drain.iter().map(drain_row).chain(workloads).collect())
    }
}

fn drain_row(drain: &DrainOutcome) -> Row {
    let evictions: u32 = drain.nodes.iter().map(|node| node.evictions).sum();
    let cells = vec![
        format!("Drain of {}", count(drain.nodes.len(), "node")),
        word(drain.verdict).to_owned(),
        String::new(),
        String::new(),
        evictions.to_string(),
        duration(drain.verdict, drain.seconds),
        nodes::blocked(drain).unwrap_or_default(),
    ];
    Row { tone: Tone::of_verdict(drain.verdict), cells }
}

fn workload_row(workload: &Outcome, runs: u32) -> Row {
    let is_disrupted = workload.role == Role::Disrupted;
    let shown_if = |is_shown: bool, text: String| if is_shown { text } else { String::new() };
    let cells = vec![
        summary::name(workload),
        word(workload.verdict).to_owned(),
        shown_if(
            workload.role != Role::Pruned && !workload.is_new,
            summary::fewest_available(workload),
        ),
        shown_if(workload.role == Role::Applied, workload.restarts.to_string()),
        shown_if(is_disrupted || workload.evictions > 0, workload.evictions.to_string()),
        shown_if(summary::moves(workload), duration(workload.verdict, workload.seconds)),
        remarks(workload, runs).join("; "),
    ];
    Row { tone: Tone::of_workload(workload), cells }
}

fn word(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Completes => "completes",
        Verdict::Unknown => "unknown",
        Verdict::Stalls => "stalls",
    }
}

/// Only what completes has one.
fn duration(verdict: Verdict, seconds: f64) -> String {
    if verdict == Verdict::Completes { summary::time(seconds) } else { String::new() }
}

fn remarks(workload: &Outcome, runs: u32) -> Vec<String> {
    let stalled = workload.stalled_runs;
    let remarks = [
        (workload.reason.is_some(), workload.reason.unwrap_or_default().to_owned()),
        ((1..runs).contains(&stalled), format!("in {stalled} of {runs} runs")),
        (workload.is_new, "new".to_owned()),
        (workload.role == Role::Pruned, "pruned".to_owned()),
        (workload.role == Role::Disrupted, "disrupted".to_owned()),
        (summary::outage(workload).is_some(), "outage".to_owned()),
        (workload.breaks_min_available.is_some(), "below --min-available".to_owned()),
        (!workload.warnings.is_empty(), count(workload.warnings.len(), "warning")),
        (
            !workload.webhooks.is_empty(),
            format!("webhooks: {}", few(&workload.webhooks, MOST_WEBHOOKS)),
        ),
    ];
    remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
}
