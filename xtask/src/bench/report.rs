//! The results, as the rows of a Markdown table.

use super::Outcome;

#[derive(Default)]
pub(super) struct Report {
    pub(super) rows: Vec<Row>,
}

/// One bar of the chart.
pub(super) struct Row {
    pub(super) job: String,
    pub(super) figure: &'static str,
    /// rollcall's to stock's.
    pub(super) ratio: f64,
    pub(super) target: Option<f64>,
}

impl Report {
    /// Prints a job's figures, each with the largest ratio that is wanted of it, if any.
    pub(super) fn add<const N: usize>(
        &mut self,
        job: &str,
        outcome: &Outcome<N>,
        figures: [(&'static str, Option<f64>); N],
    ) {
        println!(
            "\n| {job} | stock | rollcall | its runs | ratio | target |\n| --- | --- | --- | --- | --- | --- |"
        );
        for (index, (figure, target)) in figures.into_iter().enumerate() {
            let (stock, own) =
                (outcome.stock.map(|figures| figures[index]), outcome.rollcall[index]);
            let ratio = stock.filter(|stock| *stock > 0.0).map(|stock| own / stock);
            let judged = ratio.zip(target).filter(|(_, target)| *target > 0.0);
            let verdict = match target {
                Some(0.0) => Some(verdict("none", own <= 0.0)),
                _ => judged.map(|(ratio, target)| verdict(&fraction(target), ratio <= target)),
            };
            self.rows.extend(ratio.map(|ratio| Row { job: job.to_owned(), figure, ratio, target }));
            let runs = || outcome.runs.iter().map(|run| run[index]);
            let range = runs()
                .reduce(f64::min)
                .zip(runs().reduce(f64::max))
                .filter(|(least, most)| least < most);
            let range = range.map(|(least, most)| format!("{} to {}", number(least), number(most)));
            let [stock, range, ratio, verdict] =
                [stock.map(number), range, ratio.map(fraction), verdict]
                    .map(Option::unwrap_or_default);
            println!("| {figure} | {stock} | {} | {range} | {ratio} | {verdict} |", number(own));
        }
    }
}

/// The cell of a target.
pub(super) fn verdict(target: &str, is_met: bool) -> String {
    format!("{target}{}", if is_met { "" } else { ", **missed**" })
}

fn number(value: f64) -> String {
    let decimals = match value {
        _ if value >= 100.0 || value == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    format!("{value:.decimals$}")
}

pub(super) fn fraction(ratio: f64) -> String {
    match ratio {
        0.0 => "0".to_owned(),
        ..=0.25 => format!("1/{:.1}", ratio.recip()).replace(".0", ""),
        _ => format!("{ratio:.2}"),
    }
}
