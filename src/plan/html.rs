//! A forecast as one page, which needs no script and nothing from elsewhere.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rollcall_forecast::{Forecast, Outcome, Verdict};

use super::summary::{self, SERIES};

const WIDTH: f64 = 680.0;
const HEIGHT: f64 = 180.0;
/// The state before the change gets a stretch of its own.
const LEAD: f64 = 24.0;

pub(super) fn draw(forecast: &Forecast) -> String {
    let list = |title, items: &[String]| {
        html! {
            @if !items.is_empty() { h2 { (title) } ul { @for item in items { li { (item) } } } }
        }
    };
    let (bad, good): (Vec<_>, Vec<_>) =
        forecast.workloads.iter().partition(|it| summary::is_bad(it));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "rollcall plan: " (summary::conclusion(forecast)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1.bad[!forecast.is_acceptable] { (summary::conclusion(forecast)) }
                @for it in bad.into_iter().chain(good) { (workload(it, forecast.runs)) }
                (list("Warnings", &forecast.warnings))
                (list("Assumed", &forecast.assumptions))
            }
        }
    };
    page.into_string() + "\n"
}

fn workload(it: &Outcome, runs: u32) -> Markup {
    html! {
        section.bad[summary::is_bad(it)] {
            h2 { (summary::title(it, runs)) }
            @if let Some(cause) = &it.cause { p { b { "Cause: " } (cause) "." } }
            @if let Some(said) = &it.evidence { blockquote { (said) } }
            @for fix in &it.fixes {
                p {
                    b { "Fix: " } (fix.change) "."
                    @if let Some(pods) = fix.min_available { " It then completes, with at least " (pods) " available." }
                }
                @if let Some(command) = &fix.command { pre { (command) } }
            }
            @for alarm in summary::alarms(it) { p.alarm { b { "Alarm: " } (alarm) "." } }
            @for fault in &it.stock_faults { p { "Under kube-controller-manager, " (fault) "." } }
            @if summary::moves(it) || it.verdict == Verdict::Stalls {
                dl { @for (name, value) in summary::figures(it) { div { dt { (name) } dd { (value) } } } }
            }
            @if summary::moves(it) { (chart(it)) }
        }
    }
}

fn chart(it: &Outcome) -> Markup {
    let tallest = it.peak_pods.max(it.wanted_pods).max(1);
    let x = |seconds: f64| (LEAD + seconds / summary::horizon(it) * (WIDTH - LEAD)).round();
    let y = |pods: u32| (HEIGHT - f64::from(pods) / f64::from(tallest) * HEIGHT).round();
    let steps = |value: &dyn Fn(&_) -> u32| {
        let start = it.timeline.first().map_or(0, value);
        let changes: String =
            it.timeline.iter().map(|it| format!("H{}V{}", x(it.seconds), y(value(it)))).collect();
        format!("0 {}{changes}H{WIDTH}", y(start))
    };
    let area = |value: &dyn Fn(&_) -> u32| format!("M0 {HEIGHT}L{}V{HEIGHT}Z", steps(value));
    html! {
        svg viewBox=(format!("-44 -12 {} {}", WIDTH + 56.0, HEIGHT + 40.0)) role="img" aria-label="Pods over time" {
            path.new d=(area(&|it| it.old + it.new)) {}
            path.old d=(area(&|it| it.old)) {}
            @for pods in (0..=tallest).step_by(tallest.div_ceil(5) as usize) {
                path.grid d=(format!("M0 {}H{WIDTH}", y(pods))) {}
                text x="-8" y=(y(pods) + 4.0) text-anchor="end" { (pods) }
            }
            path.available d=(format!("M{}", steps(&|it| it.available))) {}
            text x=(x(0.0)) y=(HEIGHT + 20.0) text-anchor="middle" { "applied" }
            @for seconds in [it.seconds / 2.0, it.seconds].into_iter().filter(|it| *it >= 1.0) {
                text x=(x(seconds.round())) y=(HEIGHT + 20.0) text-anchor="middle" { (summary::time(seconds)) }
            }
        }
        p.legend { @for (name, _) in SERIES { span class=(name) { (name) " pods" } } }
    }
}
