//! The ratios as bars, on a scale on which stock is the whole width.

use super::report::{Report, Row, fraction};

const ROW: usize = 24;
const LEFT: f64 = 250.0;
const STOCK: f64 = 380.0;

pub(super) fn draw(report: &Report) -> String {
    let (mut shapes, mut y) = (String::new(), ROW);
    shapes += &format!(
        r#"<text x="12" y="{y}">rollcall (colour) as a share of stock (grey). The tick is the target.</text>"#
    );
    for rows in report.rows.chunk_by(|one, other| one.job == other.job) {
        y += ROW + 8;
        shapes +=
            &format!("\n<text x=\"12\" y=\"{y}\" font-weight=\"bold\">{}</text>", rows[0].job);
        for row in rows {
            y += ROW;
            shapes += &bar(row, y);
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"760\" height=\"{}\" font-family=\"sans-serif\" font-size=\"13\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{shapes}\n</svg>\n",
        y + ROW
    )
}

fn bar(Row { figure, ratio, target, .. }: &Row, y: usize) -> String {
    let name = figure.rsplit_once(',').map_or(*figure, |(name, _unit)| name);
    let (colour, verdict) = if target.is_some_and(|it| *ratio > it) {
        ("#c2571a", ", missed")
    } else {
        ("#1f6fb2", "")
    };
    let (top, width) = (y - 13, STOCK * ratio.min(1.0));
    let tick = target.map(|it| {
        format!(r#"<path d="M{:.1} {}v22" stroke="black"/>"#, LEFT + STOCK * it.min(1.0), top - 3)
    });
    format!(
        r##"
<text x="24" y="{y}">{name}</text><rect x="{LEFT}" y="{top}" width="{STOCK}" height="16" fill="#ddd"/>
<rect x="{LEFT}" y="{top}" width="{width:.1}" height="16" fill="{colour}"/>{}
<text x="{}" y="{y}">{}{verdict}</text>"##,
        tick.unwrap_or_default(),
        LEFT + STOCK + 10.0,
        fraction(*ratio)
    )
}
