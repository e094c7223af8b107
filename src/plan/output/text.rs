//! A forecast for a terminal.

use clap::builder::styling::Style;
use rollcall_forecast::{Forecast, Outcome, TemplateChange};
use textwrap::core::display_width;

use super::nodes;
use super::notes::{self, Note};
use super::summary::{self, Tone};
use super::table::Table;
use crate::terminal::{BAD, CAUTION, FAINT, GOOD, NORMAL, Output, plain};

const COLUMNS: usize = 54;
const HEIGHTS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const INDENT: &str = "           ";
const MOST_CHANGES: usize = 10;

pub(super) fn draw(forecast: &Forecast) -> String {
    let mut output = Output::new();
    table(&Table::of(forecast), "", &mut output);
    let (cluster, manager) = (&forecast.cluster, summary::manager(forecast));
    output.words(FAINT, "cluster: ", &format!("{cluster}, under {manager}"));
    notes::of_unknowns(&forecast.unknowns).for_each(|unknown| note(&unknown, &mut output));
    output.gap();
    if let Some(drain) = &forecast.drain {
        output.words(style(Tone::of_verdict(drain.verdict)), "", &nodes::drain_title(drain));
        table(&nodes::drain_table(drain), "  ", &mut output);
    }
    for outcome in summary::by_urgency(forecast) {
        workload(outcome, forecast.runs, &mut output);
    }
    forecast
        .general_warnings
        .iter()
        .for_each(|warning| output.words(CAUTION, "warning: ", warning));
    forecast.assumptions.iter().for_each(|assumption| output.words(FAINT, "assumed: ", assumption));
    output.words(style(Tone::of_forecast(forecast)), "", &summary::conclusion(forecast).join(" "));
    output.text
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Good => GOOD,
        Tone::Neutral => NORMAL,
        Tone::Caution => CAUTION,
        Tone::Bad => BAD,
    }
}

fn table(table: &Table, indent: &str, output: &mut Output) {
    if table.rows.is_empty() {
        return;
    }
    let mut lines =
        vec![(FAINT, table.columns.iter().map(|name| name.to_uppercase()).collect::<Vec<_>>())];
    for row in &table.rows {
        let cells =
            row.cells.iter().map(|cell| if cell.is_empty() { "-".to_owned() } else { plain(cell) });
        lines.push((style(row.tone.max(Tone::Neutral)), cells.collect()));
    }
    let widest = |index: usize| lines.iter().map(|(_, cells)| display_width(&cells[index])).max();
    let widths: Vec<_> = (0..table.columns.len()).filter_map(widest).collect();
    for (style, cells) in &lines {
        let padded = |(cell, width): (&String, &usize)| {
            cell.clone() + &" ".repeat(width + 2 - display_width(cell))
        };
        let line: String = cells.iter().zip(&widths).map(padded).collect();
        output.line(*style, &format!("{indent}{}", line.trim_end()));
    }
    output.gap();
}

fn workload(workload: &Outcome, runs: u32, output: &mut Output) {
    let title = format!("{} {}", summary::name(workload), summary::fate(workload, runs));
    output.words(style(Tone::of_workload(workload)), "", &title);
    let notes = notes::of_webhooks(workload).into_iter().chain(notes::of_workload(workload));
    notes.for_each(|each| note(&each, output));
    changes(&workload.template_changes, output);
    if summary::moves(workload) {
        output.gap();
        chart(workload, output);
    }
    if let Some(figures) = summary::figures(workload) {
        output.gap();
        figures
            .iter()
            .for_each(|(name, value)| output.line(NORMAL, &format!("  {name:18}{value}")));
    }
    output.gap();
}

fn note(note: &Note, output: &mut Output) {
    output.words(style(note.tone), &format!("  {:9}", note.label.to_lowercase()), &note.text);
    note.quote.iter().for_each(|quote| output.words(FAINT, INDENT, quote));
    note.command.iter().for_each(|command| output.line(FAINT, &format!("{INDENT}{command}")));
}

fn changes(changes: &[TemplateChange], output: &mut Output) {
    for TemplateChange { field, from, to } in changes.iter().take(MOST_CHANGES) {
        let [from, to] = [from, to].map(|value| value.as_deref().unwrap_or("(none)"));
        output.words(NORMAL, "  change   ", &format!("{field}: {from} → {to}"));
    }
    if changes.len() > MOST_CHANGES {
        let more = changes.len() - MOST_CHANGES;
        output.words(FAINT, INDENT, &format!("and {more} more, which -o json lists"));
    }
}

/// A column shows the most pods in its stretch of time, and the fewest available.
fn chart(workload: &Outcome, output: &mut Output) {
    let (Some(start), Some(end)) = (workload.timeline.first(), workload.timeline.last()) else {
        return;
    };
    let (step, tallest) =
        (summary::horizon(workload) / (COLUMNS - 1) as f64, workload.peak_pods.max(1));
    let reached = |column: usize| {
        workload.timeline.partition_point(|moment| moment.seconds <= column as f64 * step)
    };
    for &(name, value) in summary::series(workload) {
        let stretches = (1..COLUMNS).map(|column| {
            workload.timeline[reached(column - 1).max(1) - 1..reached(column)].iter().map(value)
        });
        let pods =
            stretches.filter_map(|pods| if name == "available" { pods.min() } else { pods.max() });
        let bars: String = [value(start)]
            .into_iter()
            .chain(pods)
            .map(|pods| HEIGHTS[(pods * 8).div_ceil(tallest).min(8) as usize])
            .collect();
        output.line(NORMAL, &format!("  {name:9} {:>5} {bars} {}", value(start), value(end)));
    }
    let last = ((workload.seconds / step) as usize).max(3);
    let label =
        if workload.seconds < 0.5 { String::new() } else { summary::time(workload.seconds) };
    output.line(FAINT, format!("{:18}{:last$}{label}", "", "0s").trim_end());
}
