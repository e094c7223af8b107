//! A forecast for a terminal.

use rollcall_forecast::{Forecast, Outcome, Verdict};

use super::summary::{self, SERIES};
use crate::terminal::{BAD, CAUTION, FAINT, GOOD, NORMAL, Page};

const COLUMNS: usize = 54;
const HEIGHTS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn draw(forecast: &Forecast) -> String {
    let mut page = Page::new();
    for it in &forecast.workloads {
        page.words(
            if summary::is_bad(it) { BAD } else { GOOD },
            "",
            &summary::title(it, forecast.runs),
        );
        it.cause.iter().for_each(|cause| page.words(NORMAL, "  cause    ", cause));
        it.evidence.iter().for_each(|said| page.words(FAINT, "           ", said));
        page.fixes(&it.fixes);
        summary::alarms(it).iter().for_each(|alarm| page.words(BAD, "  alarm    ", alarm));
        it.stock_faults.iter().for_each(|fault| {
            page.words(CAUTION, "  stock    ", &format!("under kube-controller-manager, {fault}"))
        });
        if summary::moves(it) {
            page.gap();
            chart(it, &mut page);
        }
        if summary::moves(it) || it.verdict == Verdict::Stalls {
            page.gap();
            summary::figures(it)
                .iter()
                .for_each(|(name, value)| page.line(NORMAL, &format!("  {name:18}{value}")));
        }
        page.gap();
    }
    forecast.warnings.iter().for_each(|it| page.words(CAUTION, "warning: ", it));
    forecast.assumptions.iter().for_each(|it| page.words(FAINT, "assumed: ", it));
    page.words(if forecast.is_acceptable { GOOD } else { BAD }, "", &summary::conclusion(forecast));
    page.text
}

/// A column shows the most pods in its stretch of time, and the fewest available.
fn chart(it: &Outcome, page: &mut Page) {
    let (Some(start), Some(end)) = (it.timeline.first(), it.timeline.last()) else { return };
    let (step, tallest) = (summary::horizon(it) / (COLUMNS - 1) as f64, it.peak_pods.max(1));
    let reached =
        |column: usize| it.timeline.partition_point(|it| it.seconds <= column as f64 * step);
    for (name, value) in SERIES {
        let stretches = (1..COLUMNS).map(|column| {
            it.timeline[reached(column - 1).max(1) - 1..reached(column)].iter().map(value)
        });
        let pods =
            stretches.filter_map(|pods| if name == "available" { pods.min() } else { pods.max() });
        let bars: String = [value(start)]
            .into_iter()
            .chain(pods)
            .map(|pods| HEIGHTS[(pods * 8).div_ceil(tallest).min(8) as usize])
            .collect();
        page.line(NORMAL, &format!("  {name:9} {:>5} {bars} {}", value(start), value(end)));
    }
    let last = ((it.seconds / step) as usize).max(3);
    let label = if it.seconds < 0.5 { String::new() } else { summary::time(it.seconds) };
    page.line(FAINT, format!("{:18}{:last$}{label}", "", "0s").trim_end());
}
