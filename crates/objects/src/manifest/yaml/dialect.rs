//! Where kubectl's syntax, which is that of YAML 1.1, differs from the parser's, which is 1.2.

use std::borrow::Cow;

use granit_parser::{Event, ScalarStyle, Span, StructureStyle};

/// Before `,`, `]` or `}`, kubectl takes these as part of a word, as in `[cat, -]` and `[C:, D:]`.
/// The parser sees a noncharacter in their place.
const MASKS: [(char, char); 2] = [('-', '\u{fdd0}'), (':', '\u{fdd1}')];

/// The text for the parser. It is borrowed if nothing is masked.
pub(super) fn mask(text: &str) -> Cow<'_, str> {
    let is_in_word = |at: &usize| {
        let (before, rest) = text.split_at(*at);
        let is_first = before.ends_with([' ', '\t', '\n', '[', '{', ',']);
        match rest.as_bytes() {
            [b'-', b',' | b']' | b'}', ..] => is_first,
            [b':', b',' | b']' | b'}', ..] => !is_first && !before.ends_with(['"', '\'']),
            _ => false,
        }
    };
    let ends = [',', ']', '}'].into_iter().flat_map(|end| text.match_indices(end));
    let mut places: Vec<_> = ends
        .filter_map(|(at, _)| at.checked_sub(1))
        .filter(|at| text.is_char_boundary(*at))
        .filter(is_in_word)
        .collect();
    if places.is_empty() || has_mask(text) {
        return text.into();
    }
    places.sort_unstable();
    let masked = |(at, character)| {
        let mask =
            MASKS.iter().find(|(sign, _)| *sign == character && places.binary_search(&at).is_ok());
        mask.map_or(character, |(_, mask)| *mask)
    };
    text.char_indices().map(masked).collect()
}

/// Whether it holds one of the noncharacters that serve as masks.
pub(in crate::manifest) fn has_mask(text: &str) -> bool {
    !text.is_ascii() && text.contains(MASKS.map(|(_, mask)| mask))
}

/// A scalar of a masked text, as it was written.
pub(super) fn unmask(scalar: &str) -> String {
    let sign = |character| {
        MASKS.iter().find(|(_, mask)| *mask == character).map_or(character, |(sign, _)| *sign)
    };
    scalar.chars().map(sign).collect()
}

/// Follows the parser through a text, and finds what only kubectl refuses.
pub(super) struct Checker<'t> {
    text: &'t str,
    /// Where the last event ended.
    offset: usize,
    open_brackets: usize,
    has_tabs: bool,
}

impl<'t> Checker<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self { text, offset: 0, open_brackets: 0, has_tabs: text.contains('\t') }
    }

    /// The offset and the cause of a fault in this event, or in the space before it.
    pub(super) fn fault(
        &mut self,
        event: &Event<'_>,
        span: &Span,
    ) -> Option<(usize, &'static str)> {
        let range = span.byte_range()?;
        let may_stray = self.has_tabs && self.open_brackets == 0;
        let tab = if may_stray { self.stray_tab(range.start) } else { None };
        self.offset = self.offset.max(range.end);
        let cause = match event {
            Event::SequenceStart(style, ..) | Event::MappingStart(style, ..) => {
                self.open_brackets += usize::from(self.open_brackets > 0 || *style == StructureStyle::Flow);
                None
            }
            Event::SequenceEnd | Event::MappingEnd => {
                self.open_brackets = self.open_brackets.saturating_sub(1);
                None
            }
            Event::Scalar(word, ScalarStyle::Plain, ..) if self.open_brackets > 0 => {
                (word.contains('?') || word.starts_with(':')).then_some(
                    "within [ ] or { }, kubectl needs quotes around a value that holds ? or begins with :",
                )
            }
            Event::Scalar(_, ScalarStyle::DoubleQuoted, ..) => json_escape(self.text.get(range.clone())?),
            Event::Anchor(_, name) => name
                .contains(|character: char| !character.is_ascii_alphanumeric() && !"-_".contains(character))
                .then_some("kubectl takes only letters, digits, - and _ in the name of an anchor"),
            _ => None,
        };
        let tab = tab.map(|offset| (offset, "kubectl takes no tab here; indent with spaces"));
        tab.or(cause.map(|cause| (range.start, cause)))
    }

    /// One that begins a line or follows an item's dash, between the last event and `end`.
    fn stray_tab(&self, end: usize) -> Option<usize> {
        let tabs = self.text.get(self.offset..end)?.match_indices('\t');
        tabs.map(|(at, _)| self.offset + at).find(|at| {
            let before = &self.text[..*at];
            let dashless = before.strip_suffix('-').map(|rest| rest.trim_end_matches(' '));
            dashless.unwrap_or(before).ends_with('\n')
        })
    }
}

/// An escape of JSON's that YAML 1.1 lacks.
fn json_escape(quoted: &str) -> Option<&'static str> {
    let mut rest = quoted.as_bytes();
    loop {
        rest = match rest {
            [] => return None,
            [b'\\', b'/', ..] => {
                return Some("kubectl does not know the escape \\/ in YAML; write /");
            }
            [b'\\', b'u', b'd' | b'D', b'8'..=b'f', ..] => {
                return Some("kubectl takes no surrogate pair in YAML; write \\U and 8 digits");
            }
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        };
    }
}
