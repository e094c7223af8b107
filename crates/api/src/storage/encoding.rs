//! Objects to text and back.
//!
//! Most of a pod is its containers, and most of a workload its template. That bulk is passed
//! through as text by the writes that cannot change it, which are most writes.

use std::ops::Range;
use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::Stored;

impl Stored {
    /// The object, decoded.
    pub fn value(&self) -> Result<Value, StatusError> {
        serde_json::from_str(&self.json).map_err(StatusError::internal)
    }

    /// The object with null for its bulk, which storing it puts back.
    pub(crate) fn outline(&self) -> Result<Value, StatusError> {
        if self.bulk.is_empty() {
            return self.value();
        }
        let outline = [&self.json[..self.bulk.start], "null", &self.json[self.bulk.end..]];
        serde_json::from_str(&outline.concat()).map_err(StatusError::internal)
    }
}

/// Gives the text, and where its bulk is.
pub(super) fn encode(
    kind: Kind,
    object: &mut Value,
    stored: Option<&Stored>,
) -> (Arc<str>, Range<usize>) {
    let (pointer, gap) = match kind {
        Kind::POD => ("/spec/containers", r#""containers":null"#),
        _ => ("/spec/template", r#""template":null"#),
    };
    let has_bulk = matches!(kind.group(), "" | "apps" | "batch");
    let Some(bulk) = object.pointer_mut(pointer).filter(|_| has_bulk).map(Value::take) else {
        return (escape_like_go(kind, text(object)).into(), 0..0);
    };
    let (outline, fresh) = (text(object), text(&bulk));
    let filling = stored.filter(|_| bulk.is_null()).map_or(&*fresh, |it| &it.json[it.bulk.clone()]);
    object.pointer_mut(pointer).map(|slot| std::mem::replace(slot, bulk));
    // Quotes within strings are escaped, and in these groups no other field of that name is null.
    let Some(end) = outline.find(gap).map(|start| start + gap.len()) else {
        return (text(object).into(), 0..0);
    };
    let start = end - "null".len();
    ([&outline[..start], filling, &outline[end..]].concat().into(), start..start + filling.len())
}

fn text(value: &Value) -> String {
    // Only a map with keys that are not strings can fail, and a `Value` has none.
    serde_json::to_string(value).unwrap_or_default()
}

/// Clients compare a revision's data byte for byte with what Go would write.
fn escape_like_go(kind: Kind, mut json: String) -> String {
    if kind == Kind::CONTROLLER_REVISION {
        for character in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
            json = json.replace(character, &format!("\\u{:04x}", u32::from(character)));
        }
    }
    json
}
