//! The `data` of a ControllerRevision, in the very bytes that kube-controller-manager writes.
//!
//! It and kubectl compare these bytes, not their meaning: any others would roll every pod when
//! the cluster is handed back.

use std::io;

use rollcall_objects::names::NAME_ALPHABET;
use rollcall_objects::pod::PodTemplate;
use serde::Serialize;
use serde_json::ser::Formatter;
use serde_json::value::RawValue;
use serde_json::{Serializer, json};

/// A patch that replaces the owner's template with this one.
pub(crate) fn encode(template: &PodTemplate) -> Result<Box<RawValue>, serde_json::Error> {
    let mut fields = template.fields();
    fields.insert("$patch".to_owned(), json!("replace"));
    let mut patch = json!({"spec": {"template": fields}});
    patch.sort_all_objects();
    let mut bytes = Vec::new();
    patch.serialize(&mut Serializer::with_formatter(&mut bytes, LikeGo))?;
    serde_json::from_slice(&bytes)
}

/// The hash by which stock names a StatefulSet's revision: FNV-1 of its data and the collision
/// count, with each decimal digit spelled as a letter.
pub(crate) fn stock_hash(
    template: &PodTemplate,
    collisions: u32,
) -> Result<String, serde_json::Error> {
    let text = format!("{}{collisions}", encode(template)?);
    let step = |sum: u32, byte| sum.wrapping_mul(16_777_619) ^ u32::from(byte);
    let spell = |digit| char::from(NAME_ALPHABET[usize::from(digit) % NAME_ALPHABET.len()]);
    Ok(text.bytes().fold(2_166_136_261, step).to_string().bytes().map(spell).collect())
}

/// Where Go's `encoding/json`, given untyped values, differs from compact `serde_json`.
struct LikeGo;

impl Formatter for LikeGo {
    fn write_string_fragment<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        text.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                write!(out, "\\u{:04x}", u32::from(character))
            }
            _ => write!(out, "{character}"),
        })
    }

    // Go has read every number as a float, which rounds those beyond 2^53.
    fn write_u64<W: ?Sized + io::Write>(&mut self, out: &mut W, number: u64) -> io::Result<()> {
        write!(out, "{}", number as f64)
    }

    fn write_i64<W: ?Sized + io::Write>(&mut self, out: &mut W, number: i64) -> io::Result<()> {
        write!(out, "{}", number as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_compact_sorted_and_escaped_as_go_does_it() {
        let template = r#"{"spec": {"z": 9007199254740993, "a": "<é & \"ü\">\n\u2028"},
            "metadata": {"creationTimestamp": null}}"#;
        assert_eq!(
            encode(&serde_json::from_str(template).unwrap()).unwrap().get(),
            concat!(
                r#"{"spec":{"template":{"$patch":"replace","metadata":{"creationTimestamp":null},"#,
                r#""spec":{"a":"\u003cé \u0026 \"ü\"\u003e\n\u2028","z":9007199254740992}}}}"#,
            ),
        );
    }
}
