//! A file's bytes as text.

use std::borrow::Cow;

/// UTF-8, or UTF-16 after a byte-order mark, and the line of the first byte that is neither. As
/// in kubectl, such a byte becomes U+FFFD.
pub(super) fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<u64>) {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    let offset = has_errors.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    let line = offset.map(|offset| line_at(&text, offset));
    (text, line)
}

/// The line that a byte is on, counted from 1.
pub(super) fn line_at(text: &str, offset: usize) -> u64 {
    let before = &text.as_bytes()[..offset.min(text.len())];
    1 + before.iter().filter(|byte| **byte == b'\n').count() as u64
}
