//! A forecast as a comment on a pull request.

mod escape;

use rollcall_forecast::{Forecast, Outcome, TemplateChange, Verdict, count};

use self::escape::{block, code, prose, row};
use super::nodes;
use super::notes::{self, Note};
use super::summary::{self, Tone};
use super::table::{Row, Table};

/// In bytes. GitHub takes 65,536 characters, and a pipeline may add a heading of its own.
const ROOM: usize = 64_000;
const ROOM_FOR_TABLE: usize = 24_000;
/// For each of a drain's nodes, one workload's notes, its changes, the warnings and the assumptions.
const ROOM_FOR_LIST: usize = 5_000;
/// For the line that says how much is left out.
const ROOM_FOR_REMARK: usize = 100;

const MOST_UNKNOWNS: usize = 10;

/// Each part has its share of the room, and what needs the most attention is left out last.
pub(super) fn draw(forecast: &Forecast) -> String {
    let mut head = table(Table::of(forecast), ROOM_FOR_TABLE);
    head += &format!("**Forecast.** {}\n\n", prose(&summary::conclusion(forecast).join(" ")));
    head +=
        &format!("Cluster: {}, under {}.\n\n", code(&forecast.cluster), summary::manager(forecast));
    head += &paragraphs(notes::of_unknowns(&forecast.unknowns).take(MOST_UNKNOWNS));
    if let Some(drain) = forecast.drain.as_ref().filter(|drain| drain.verdict != Verdict::Completes)
    {
        head += &format!("### {}\n\n", nodes::drain_title(drain));
        let mut nodes = nodes::drain_table(drain);
        nodes.rows.sort_by_key(|node| node.tone != Tone::Bad);
        head += &table(nodes, ROOM_FOR_LIST);
    }
    let warnings = titled("### Warnings\n\n", &bullets(&forecast.general_warnings, "warning"), "");
    let assumptions = bullets(&forecast.assumptions, "assumption");
    let assumptions =
        titled("<details><summary>Assumed</summary>\n\n", &assumptions, "</details>\n");

    let workloads = summary::by_urgency(forecast);
    let changes: Vec<_> = workloads.iter().filter_map(|workload| changes(workload)).collect();
    let details = workloads.iter().filter_map(|workload| detail(workload, forecast.runs));
    let room = ROOM.saturating_sub(head.len() + warnings.len() + assumptions.len());
    let room_for_changes = changes.iter().map(String::len).sum::<usize>().min(room / 3);
    let details = fit(details, room - room_for_changes, "workload");
    let changes = fit(changes, room.saturating_sub(details.len()), "changed template");
    let changes = titled("### What changes in the templates\n\n", &changes, "");
    [head, details, warnings, changes, assumptions].concat().trim_end().to_owned() + "\n"
}

/// Those pieces that fit, and a line that counts the others.
fn fit(pieces: impl IntoIterator<Item = String>, room: usize, noun: &str) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for piece in pieces {
        match text.len() + piece.len() + ROOM_FOR_REMARK <= room {
            true => text += &piece,
            false => left_out += 1,
        }
    }
    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    if left_out > 0 {
        text += &format!(
            "*No room here for {}, which `-o json` has.*\n\n",
            count(left_out, &format!("more {noun}"))
        );
    }
    text
}

/// Nothing, if there is no body.
fn titled(before: &str, body: &str, after: &str) -> String {
    if body.is_empty() { String::new() } else { [before, body, after].concat() }
}

fn table(Table { columns, rows }: Table, room: usize) -> String {
    let line = |Row { tone, cells }| {
        row(cells.iter().enumerate().map(|(index, cell)| match (index, tone) {
            (1, Tone::Bad) => format!("❌ **{cell}**"),
            (1, Tone::Caution) => format!("⚠️ **{cell}**"),
            (1, Tone::Good) => format!("✅ {cell}"),
            _ => prose(cell),
        }))
    };
    let header = row(columns.iter().map(|name| (*name).to_owned()))
        + &row(columns.iter().map(|_| "---".to_owned()));
    titled(&header, &fit(rows.into_iter().map(line), room, "row"), "")
}

fn bullets(items: &[String], noun: &str) -> String {
    let bullet = |item: &String| format!("- {}\n", prose(item));
    fit(items.iter().map(bullet), ROOM_FOR_LIST, noun)
}

fn detail(workload: &Outcome, runs: u32) -> Option<String> {
    let notes = notes::of_workload(workload);
    let (name, fate) = (prose(&summary::name(workload)), summary::fate(workload, runs));
    (!notes.is_empty()).then(|| format!("### {name} {fate}\n\n{}", paragraphs(notes)))
}

fn paragraphs(notes: impl IntoIterator<Item = Note>) -> String {
    let paragraph = |Note { label, text, quote, command, .. }| {
        let quote = quote.map(|quote| format!("> {}\n\n", code(&quote))).unwrap_or_default();
        let command = command.map(|command| block(&command) + "\n\n").unwrap_or_default();
        format!("**{label}:** {}.\n\n{quote}{command}", prose(&text))
    };
    fit(notes.into_iter().map(paragraph), ROOM_FOR_LIST, "note")
}

fn changes(workload: &Outcome) -> Option<String> {
    let line = |TemplateChange { field, from, to }: &TemplateChange| {
        let [from, to] = [from, to].map(|value| value.as_deref().map_or("*none*".to_owned(), code));
        format!("- {}: {from} → {to}\n", code(field))
    };
    let lines = fit(workload.template_changes.iter().map(line), ROOM_FOR_LIST, "change");
    (!lines.is_empty()).then(|| format!("#### {}\n\n{lines}", prose(&summary::name(workload))))
}
