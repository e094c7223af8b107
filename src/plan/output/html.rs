//! A forecast as one page, which needs no script and nothing from elsewhere.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rollcall_forecast::{Forecast, Outcome, Role, TemplateChange, Verdict};

use super::nodes;
use super::notes::{self, Note};
use super::summary::{self, Tone};
use super::table::Table;
use crate::terminal::plain;

const WIDTH: f64 = 680.0;
const HEIGHT: f64 = 180.0;
/// The state before the change gets a stretch of its own.
const LEAD: f64 = 24.0;
/// Of more workloads, only those that need attention show their chart at once.
const MOST_OPEN_CHARTS: usize = 5;

pub(super) fn draw(forecast: &Forecast) -> String {
    let list = |title, items: &[String]| {
        html! {
            @if !items.is_empty() { h2 { (title) } ul { @for item in items { li { (item) } } } }
        }
    };
    let conclusion = summary::conclusion(forecast);
    // The sections are in the order of the table's rows, which link to them by number.
    let first_workload = usize::from(forecast.drain.is_some());
    let title = html! { title { "rollcall plan: " (conclusion.join(" ")) } };
    let body = html! {
        @if let Some((headline, rest)) = conclusion.split_first() {
            h1 class=(class(Tone::of_forecast(forecast))) { (headline) }
            @if !rest.is_empty() { p { (rest.join(" ")) } }
        }
        (table(&Table::of(forecast), true))
        p.cluster { "Cluster: " b { (forecast.cluster) } ", under " (summary::manager(forecast)) "." }
        @if !forecast.unknowns.is_empty() {
            section class=(class(Tone::of_verdict(Verdict::Unknown))) {
                @for unknown in notes::of_unknowns(&forecast.unknowns) { (note(&unknown)) }
            }
        }
        @if let Some(drain) = &forecast.drain {
            section id="row-0" class=(class(Tone::of_verdict(drain.verdict))) {
                h2 { (nodes::drain_title(drain)) }
                (table(&nodes::drain_table(drain), false))
            }
        }
        @for (outcome, row) in summary::by_urgency(forecast).into_iter().zip(first_workload..) {
            section id={ "row-" (row) } class=(class(Tone::of_workload(outcome))) { (workload(outcome, forecast)) }
        }
        (list("Warnings", &forecast.general_warnings))
        (list("Assumed", &forecast.assumptions))
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                (without_controls(&title))
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { (without_controls(&body)) }
        }
    };
    page.into_string() + "\n"
}

/// maud writes none of its own, so each control character is a user's.
fn without_controls(markup: &Markup) -> Markup {
    PreEscaped(plain(&markup.0))
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Neutral => "neutral",
        Tone::Caution => "caution",
        Tone::Bad => "bad",
    }
}

fn table(table: &Table, has_links: bool) -> Markup {
    html! {
        @if !table.rows.is_empty() {
            table {
                thead { tr { @for name in &table.columns { th scope="col" { (name) } } } }
                tbody {
                    @for (number, row) in table.rows.iter().enumerate() {
                        tr class=(class(row.tone)) {
                            th scope="row" {
                                @if has_links { a href={ "#row-" (number) } { (row.cells[0]) } } @else { (row.cells[0]) }
                            }
                            @for (cell, name) in row.cells.iter().zip(&table.columns).skip(1) { td data-column=(name) { (cell) } }
                        }
                    }
                }
            }
        }
    }
}

fn workload(workload: &Outcome, forecast: &Forecast) -> Markup {
    let notes = notes::of_workload(workload);
    let is_chart_open = !notes.is_empty() || forecast.workloads.len() <= MOST_OPEN_CHARTS;
    html! {
        h2 { (summary::name(workload)) " " (summary::fate(workload, forecast.runs)) }
        @for each in notes::of_webhooks(workload).iter().chain(&notes) { (note(each)) }
        (changes(&workload.template_changes))
        @if let Some(figures) = summary::figures(workload) {
            dl { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
        }
        @if summary::moves(workload) {
            details open[is_chart_open] { summary { "Pods over time" } (chart(workload)) }
        }
    }
}

fn note(note: &Note) -> Markup {
    html! {
        p class=(class(note.tone)) { b { (note.label) ": " } (note.text) "." }
        @if let Some(quote) = &note.quote { blockquote { (quote) } }
        @if let Some(command) = &note.command { pre { (command) } }
    }
}

fn changes(changes: &[TemplateChange]) -> Markup {
    html! {
        @if !changes.is_empty() {
            ul.changes {
                @for TemplateChange { field, from, to } in changes {
                    li {
                        code { (field) } " "
                        @if let Some(from) = from { del { (from) } } @else { i { "none" } }
                        " → "
                        @if let Some(to) = to { ins { (to) } } @else { i { "none" } }
                    }
                }
            }
        }
    }
}

fn chart(workload: &Outcome) -> Markup {
    let tallest = workload.peak_pods.max(workload.wanted_pods).max(1);
    let x = |seconds: f64| (LEAD + seconds / summary::horizon(workload) * (WIDTH - LEAD)).round();
    let y = |pods: u32| (HEIGHT - f64::from(pods) / f64::from(tallest) * HEIGHT).round();
    let steps = |value: &dyn Fn(&_) -> u32| {
        let start = workload.timeline.first().map_or(0, value);
        let changes: String = workload
            .timeline
            .iter()
            .map(|moment| format!("H{}V{}", x(moment.seconds), y(value(moment))))
            .collect();
        format!("0 {}{changes}H{WIDTH}", y(start))
    };
    let area = |value: &dyn Fn(&_) -> u32| format!("M0 {HEIGHT}L{}V{HEIGHT}Z", steps(value));
    html! {
        svg viewBox=(format!("-44 -12 {} {}", WIDTH + 56.0, HEIGHT + 40.0)) role="img" aria-label="Pods over time" {
            path.new d=(area(&|moment| moment.old + moment.new)) {}
            @if workload.role == Role::Applied { path.old d=(area(&|moment| moment.old)) {} }
            @for pods in (0..=tallest).step_by(tallest.div_ceil(5) as usize) {
                path.grid d=(format!("M0 {}H{WIDTH}", y(pods))) {}
                text x="-8" y=(y(pods) + 4.0) text-anchor="end" { (pods) }
            }
            path.available d=(format!("M{}", steps(&|moment| moment.available))) {}
            text x=(x(0.0)) y=(HEIGHT + 20.0) text-anchor="middle" { "start" }
            @for seconds in [workload.seconds / 2.0, workload.seconds].into_iter().filter(|seconds| *seconds >= 1.0) {
                text x=(x(seconds.round())) y=(HEIGHT + 20.0) text-anchor="middle" { (summary::time(seconds)) }
            }
        }
        p.legend { @for (name, _) in summary::series(workload) { span class=(name) { (name) " pods" } } }
    }
}
