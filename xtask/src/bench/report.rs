//! The results, as the rows of a Markdown table.

use super::Outcome;

#[derive(Default)]
pub(super) struct Report {
    pub(super) rows: Vec<Row>,
}

/// A figure that has a target.
pub(super) struct Row {
    pub(super) job: String,
    pub(super) figure: &'static str,
    /// rollcall's to stock's.
    pub(super) ratio: f64,
    pub(super) target: f64,
}

impl Report {
    /// Prints a job's figures, each with the largest ratio that is wanted of it, if any.
    pub(super) fn add<const N: usize>(
        &mut self,
        job: &str,
        outcome: &Outcome<N>,
        figures: [(&'static str, Option<f64>); N],
    ) {
        let rival =
            outcome.stock.map_or("stock".to_owned(), |(contender, _)| contender.to_string());
        println!(
            "\n| {job} | {rival} | rollcall | ratio | target |\n| --- | --- | --- | --- | --- |"
        );
        for (index, (figure, target)) in figures.into_iter().enumerate() {
            let (stock, own) =
                (outcome.stock.map(|(_, figures)| figures[index]), outcome.rollcall[index]);
            let ratio = stock.filter(|stock| *stock > 0.0).map(|stock| own / stock);
            let judged = ratio.zip(target);
            let verdict = judged.map(|(ratio, target)| {
                format!("{}{}", fraction(target), if ratio > target { ", **missed**" } else { "" })
            });
            let [stock, ratio, verdict] =
                [stock.map(number), ratio.map(fraction), verdict].map(Option::unwrap_or_default);
            println!("| {figure} | {stock} | {} | {ratio} | {verdict} |", number(own));
            self.rows.extend(judged.map(|(ratio, target)| Row {
                job: job.to_owned(),
                figure,
                ratio,
                target,
            }));
        }
    }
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
