//! The results, as the rows of a Markdown table.

use super::Outcome;

/// What is wanted of one of rollcall's figures.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Any,
    /// At most this share of stock's.
    Ratio(f64),
    /// At most this much more than stock's, in the figure's unit.
    Within(f64),
    /// At most this much, whatever stock needs.
    AtMost(f64),
}

impl From<Option<f64>> for Target {
    fn from(ratio: Option<f64>) -> Self {
        ratio.map_or(Self::Any, Self::Ratio)
    }
}

impl Target {
    /// Its cell, if it can be judged.
    fn judge(self, stock: Option<f64>, own: f64) -> Option<String> {
        match self {
            Self::Any => None,
            Self::Ratio(0.0) => Some(verdict("none", own <= 0.0)),
            Self::Ratio(ratio) => Some(verdict(&fraction(ratio), own <= stock? * ratio)),
            Self::AtMost(most) => Some(verdict(&most.to_string(), own <= most)),
            Self::Within(margin) => {
                Some(verdict(&format!("stock's + {margin}"), own <= stock? + margin))
            }
        }
    }
}

/// Prints a job's figures, each with what is wanted of it.
pub(super) fn print<const N: usize>(
    job: &str,
    outcome: &Outcome<N>,
    figures: [(&'static str, impl Into<Target>); N],
) {
    println!(
        "\n| {job} | stock | rollcall | rollcall's range | ratio | target |\n| --- | --- | --- | --- | --- | --- |"
    );
    for (index, (figure, target)) in figures.into_iter().enumerate() {
        let (stock, own) = (outcome.stock.map(|figures| figures[index]), outcome.rollcall[index]);
        let ratio = stock.filter(|stock| *stock > 0.0).map(|stock| own / stock);
        let verdict = target.into().judge(stock, own);
        let runs = || outcome.runs.iter().map(|run| run[index]);
        let range = runs()
            .reduce(f64::min)
            .zip(runs().reduce(f64::max))
            .filter(|(least, most)| least < most);
        let range = range.map(|(least, most)| format!("{} to {}", number(least), number(most)));
        let [stock, range, ratio, verdict] =
            [stock.map(number), range, ratio.map(fraction), verdict].map(Option::unwrap_or_default);
        println!("| {figure} | {stock} | {} | {range} | {ratio} | {verdict} |", number(own));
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

fn fraction(ratio: f64) -> String {
    match ratio {
        0.0 => "0".to_owned(),
        ..=0.25 => format!("1/{:.1}", ratio.recip()).replace(".0", ""),
        _ => format!("{ratio:.2}"),
    }
}
