//! Keeps users' text from meaning anything in GitHub's Markdown.
//!
//! A backslash does not stop GitHub from making a link of `@name`, `#1` or a commit's hash. Only
//! code does, so each word that could mean something goes into a code span.

use crate::terminal::plain;

/// In characters. Nothing that is worth reading in a comment is longer.
const LONGEST_TEXT: usize = 1000;
const SHORTEST_COMMIT_HASH: usize = 7;

/// A sentence, for anywhere but the start of a line.
pub(super) fn prose(text: &str) -> String {
    let text = shortened(text);
    let words: Vec<_> = text.split(' ').collect();
    let runs = words.chunk_by(|one, next| is_inert(one) == is_inert(next)).map(|run| {
        let text = run.join(" ");
        if is_inert(run[0]) {
            return text;
        }
        let bare = text.trim_end_matches([',', ';', '.', ':']);
        span(bare) + &text[bare.len()..]
    });
    runs.collect::<Vec<_>>().join(" ")
}

/// A name or a value, as code.
pub(super) fn code(text: &str) -> String {
    span(&shortened(text))
}

/// A command, whole.
pub(super) fn block(command: &str) -> String {
    let fence = "`".repeat(most_backticks(command).max(2) + 1);
    format!("{fence}sh\n{}\n{fence}", plain(command))
}

/// A table's row, of cells that are Markdown already. A bar ends a cell even in a code span.
pub(super) fn row(cells: impl IntoIterator<Item = String>) -> String {
    let cells: String =
        cells.into_iter().map(|cell| format!(" {} |", cell.replace('|', "\\|"))).collect();
    format!("|{cells}\n")
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_TEXT) {
        Some((end, _)) => plain(&text[..end]) + "…",
        None => plain(text),
    }
}

fn span(text: &str) -> String {
    let ticks = "`".repeat(most_backticks(text) + 1);
    let space = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    if text.is_empty() {
        "`\"\"`".to_owned()
    } else {
        format!("{ticks}{space}{text}{space}{ticks}")
    }
}

fn most_backticks(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}

fn is_inert(word: &str) -> bool {
    let word = word.trim_start_matches(['(', '"']).trim_end_matches([',', ';', '.', ':', ')', '"']);
    let is_ordinary = |character: char| character.is_alphanumeric() || "-'%(".contains(character);
    // Such as `GH-12`, or a reference to an issue tracker that a repository has set up.
    let is_ticket =
        word.split('-').skip(1).any(|part| part.starts_with(|first: char| first.is_ascii_digit()));
    let has_hash = word
        .split(|character: char| !character.is_ascii_hexdigit())
        .any(|digits| digits.len() >= SHORTEST_COMMIT_HASH);
    word.chars().all(is_ordinary) && !is_ticket && !has_hash
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_that_could_mean_something_become_code() {
        for (text, markdown) in [
            ("25% of 3 (rounded) isn't 1: see --help.", "25% of 3 (rounded) isn't 1: see --help."),
            ("ask @team, or www.example.com.", "ask `@team`, or `www.example.com`."),
            ("see #1 GH-2 8d143ef :tada: $x$", "see `#1 GH-2 8d143ef :tada: $x$`"),
            ("<img src=x> and [a](b) &lt; *c*", "`<img src=x>` and `[a](b) &lt; *c*`"),
            ("`a`` b\n# c\u{202e}", r"``` `a`` b\n# c\u{202e} ```"),
        ] {
            assert_eq!(prose(text), markdown);
        }
    }

    #[test]
    fn no_text_ends_its_cell_or_its_block() {
        assert_eq!(row([code("a|b"), code("")]), "| `a\\|b` | `\"\"` |\n");
        assert_eq!(block("a\n```\nb"), "````sh\na\\n```\\nb\n````");
    }
}
