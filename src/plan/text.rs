//! A forecast for a terminal.

use rollcall_forecast::{Forecast, Outcome, Verdict};

use super::summary::{self, SERIES};
use crate::terminal::{BAD, CAUTION, FAINT, GOOD, NORMAL, Output};

const COLUMNS: usize = 54;
const HEIGHTS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub(super) fn draw(forecast: &Forecast) -> String {
    let mut output = Output::new();
    for it in &forecast.workloads {
        output.words(
            if summary::is_bad(it) { BAD } else { GOOD },
            "",
            &summary::title(it, forecast.runs),
        );
        it.cause.iter().for_each(|cause| output.words(NORMAL, "  cause    ", cause));
        it.evidence.iter().for_each(|said| output.words(FAINT, "           ", said));
        output.fixes(&it.fixes);
        summary::alarms(it).iter().for_each(|alarm| output.words(BAD, "  alarm    ", alarm));
        it.stock_faults.iter().for_each(|fault| {
            output.words(CAUTION, "  stock    ", &format!("under kube-controller-manager, {fault}"))
        });
        if summary::moves(it) {
            output.gap();
            chart(it, &mut output);
        }
        if summary::moves(it) || it.verdict == Verdict::Stalls {
            output.gap();
            summary::figures(it)
                .iter()
                .for_each(|(name, value)| output.line(NORMAL, &format!("  {name:18}{value}")));
        }
        output.gap();
    }
    forecast.warnings.iter().for_each(|it| output.words(CAUTION, "warning: ", it));
    forecast.assumptions.iter().for_each(|it| output.words(FAINT, "assumed: ", it));
    output.words(
        if forecast.is_acceptable { GOOD } else { BAD },
        "",
        &summary::conclusion(forecast),
    );
    output.text
}

/// A column shows the most pods in its stretch of time, and the fewest available.
fn chart(it: &Outcome, output: &mut Output) {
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
        output.line(NORMAL, &format!("  {name:9} {:>5} {bars} {}", value(start), value(end)));
    }
    let last = ((it.seconds / step) as usize).max(3);
    let label = if it.seconds < 0.5 { String::new() } else { summary::time(it.seconds) };
    output.line(FAINT, format!("{:18}{:last$}{label}", "", "0s").trim_end());
}
