//! Text for a terminal or a pipe. Whatever a cluster says stays text in it.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use rollcall_forecast::Fix;

const WIDEST: usize = 120;
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const NORMAL: Style = Style::new();

/// Lines on their way to standard output.
pub(crate) struct Output {
    pub(crate) text: String,
    /// None for a pipe, where a sentence stays on one line for whatever searches it.
    size: Option<(usize, usize)>,
    has_colour: bool,
}

impl Output {
    pub(crate) fn new() -> Self {
        let is_set = |name| std::env::var_os(name).filter(|it| !it.is_empty());
        let is_terminal =
            std::io::stdout().is_terminal() && is_set("TERM").is_none_or(|it| it != "dumb");
        let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok().filter(|it| it.ws_col > 0);
        let size = size.map_or((80, 24), |it| (it.ws_col.into(), it.ws_row.into()));
        let has_colour = is_terminal && is_set("NO_COLOR").is_none();
        Self { text: String::new(), size: is_terminal.then_some(size), has_colour }
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.size.is_some()
    }

    /// A line that must not be broken, such as a command or a chart.
    pub(crate) fn line(&mut self, style: Style, text: &str) {
        let style = if self.has_colour { style } else { NORMAL };
        self.text += &format!("{style}{}{style:#}\n", plain(text));
    }

    /// Words after a lead, which further lines are indented past.
    pub(crate) fn words(&mut self, style: Style, lead: &str, text: &str) {
        let indent = " ".repeat(lead.len());
        let width = self.size.map_or(usize::MAX / 2, |(columns, _)| columns.min(WIDEST));
        let options = textwrap::Options::new(width).initial_indent(lead).subsequent_indent(&indent);
        let options =
            options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&plain(text), options).iter().for_each(|line| self.line(style, line));
    }

    pub(crate) fn gap(&mut self) {
        self.text.push('\n');
    }

    pub(crate) fn fixes(&mut self, fixes: &[Fix]) {
        for fix in fixes {
            self.words(NORMAL, "  fix      ", &fix.to_string());
            fix.command
                .iter()
                .for_each(|command| self.line(FAINT, &format!("           {command}")));
        }
    }

    /// What moves the cursor back over this page and clears it, if it is still whole on the screen.
    pub(crate) fn eraser(&self) -> String {
        let Some((columns, rows)) = self.size else { return String::new() };
        let height = |line| textwrap::core::display_width(line).div_ceil(columns).max(1);
        match self.text.lines().map(height).sum() {
            0 => String::new(),
            used if used < rows => format!("\x1b[{used}F\x1b[J"),
            _ => "\x1b[H\x1b[J".to_owned(),
        }
    }
}

/// Whether a terminal or a browser would act on it, or it changes the order in which text is shown.
fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
        )
}

/// The text, with an escape such as `\n` or `\u{1b}` for each control character.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.chars() {
        match is_control(character) {
            true => plain.extend(character.escape_default()),
            false => plain.push(character),
        }
    }
    plain
}

/// The same JSON, ending in a line break, with the control characters escaped that JSON itself allows.
pub(crate) fn json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len() + 1);
    for character in json.trim_end_matches('\n').chars() {
        // A bare line break can only be between values.
        match character != '\n' && is_control(character) {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped + "\n"
}

/// A reader that has seen enough, like `head`, is no failure.
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}
