//! What needs attention in a workload, as labelled sentences that every form prints in its own way.

use rollcall_forecast::{Outcome, Unknown};

use super::summary::{self, Tone};

pub(super) struct Note {
    /// One word, such as `Cause`.
    pub(super) label: &'static str,
    pub(super) tone: Tone,
    /// A sentence without its full stop.
    pub(super) text: String,
    /// What the scheduler or a kubelet would say.
    pub(super) quote: Option<String>,
    /// A shell command, to be shown whole or not at all.
    pub(super) command: Option<String>,
}

impl Note {
    fn new(label: &'static str, tone: Tone, text: impl ToString) -> Self {
        Self { label, tone, text: text.to_string(), quote: None, command: None }
    }
}

pub(super) fn of_workload(workload: &Outcome) -> Vec<Note> {
    let cause = workload.cause.iter().map(|cause| Note {
        quote: workload.evidence.clone(),
        ..Note::new("Cause", Tone::Neutral, cause)
    });
    let fixes = workload.fixes.iter().map(|fix| {
        let tone = if fix.is_outage { Tone::Caution } else { Tone::Neutral };
        Note { command: fix.command.clone(), ..Note::new("Fix", tone, fix) }
    });
    let breach = workload
        .breaks_min_available
        .map(|floor| format!("it breaks --min-available, which comes to {floor}"));
    let alarms = summary::outage(workload).into_iter().chain(breach);
    let stock_faults =
        workload.stock_faults.iter().map(|fault| format!("under kube-controller-manager, {fault}"));
    cause
        .chain(fixes)
        .chain(of_unknowns(&workload.unknowns))
        .chain(alarms.map(|alarm| Note::new("Alarm", Tone::Bad, alarm)))
        .chain(stock_faults.map(|fault| Note::new("Stock", Tone::Caution, fault)))
        .chain(workload.warnings.iter().map(|warning| Note::new("Warning", Tone::Caution, warning)))
        .collect()
}

pub(super) fn of_unknowns(unknowns: &[Unknown]) -> impl Iterator<Item = Note> {
    unknowns.iter().flat_map(|Unknown { what, remedy }| {
        [Note::new("Unknown", Tone::Caution, what), Note::new("Remedy", Tone::Neutral, remedy)]
    })
}

/// All of them, where the table names only a few. They need no attention by themselves.
pub(super) fn of_webhooks(workload: &Outcome) -> Option<Note> {
    let text = format!("its new pods match {}", workload.webhooks.join(", "));
    (!workload.webhooks.is_empty()).then(|| Note::new("Webhooks", Tone::Neutral, text))
}
