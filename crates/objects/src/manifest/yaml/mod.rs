//! YAML as kubectl reads it.

mod compose;
mod dialect;
mod scalar;

use serde_json::{Value, json};

pub(super) use self::dialect::has_mask;
pub(super) use self::scalar::float;
use super::node::{Content, Node};
use super::text::{self, line_at};

/// Text that is not YAML, or is past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct InvalidYaml {
    /// Where it goes wrong.
    pub line: u64,
    pub(super) cause: String,
}

impl InvalidYaml {
    pub(super) fn new(line: u64, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// The documents of a request's body or a configuration file, without the empty ones.
pub fn read_yaml(bytes: &[u8]) -> Result<Vec<Value>, InvalidYaml> {
    // Programs mostly send JSON, which its own parser reads many times faster.
    if let Ok(object) = serde_json::from_slice(bytes) {
        return Ok(vec![Value::Object(object)]);
    }
    let (text, invalid_line) = text::decode(bytes);
    if let Some(line) = invalid_line {
        return Err(InvalidYaml::new(line, "a byte is not valid UTF-8"));
    }
    let documents = documents(&text, 1, &mut room_for_aliases(&text))?;
    Ok(documents.iter().map(|document| json!(document)).collect())
}

/// The dump of a cluster is large, so what is bounded is growth beyond the size of the input.
pub(super) fn room_for_aliases(text: &str) -> usize {
    text.len().saturating_add(250_000)
}

/// The documents of a stream that begins on `first_line`, without the empty ones.
pub(super) fn documents(
    text: &str,
    first_line: u64,
    room: &mut usize,
) -> Result<Vec<Node>, InvalidYaml> {
    // With no early exit, this is checked many bytes at a time.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b'\n' | b' '..=b'~'));
    if !is_plain
        && let Some((offset, character)) =
            text.char_indices().find(|(_, character)| is_forbidden(*character))
    {
        let advice = match character {
            '\0' => "if this is UTF-16, save it as UTF-8 or with a byte-order mark",
            _ => "write it as an escape in double quotes",
        };
        let cause =
            format!("YAML does not allow the character U+{:04X}; {advice}", u32::from(character));
        return Err(InvalidYaml::new(first_line - 1 + line_at(text, offset), cause));
    }
    let mut documents = compose::documents(text, first_line, room)?;
    documents.retain(|document| !matches!(document.content, Content::Scalar(Value::Null)));
    Ok(documents)
}

fn is_forbidden(character: char) -> bool {
    character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')
        || matches!(character, '\u{fffe}' | '\u{ffff}')
}
