//! YAML as kubectl reads it, and the line that a field is on.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options, Spanned};

/// Text that is not YAML, or is past a limit. The message has its line and column.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct InvalidYaml {
    /// Where it goes wrong.
    pub line: Option<u64>,
    cause: String,
}

/// The documents of a YAML or JSON file, without the empty ones.
pub fn read_yaml(bytes: &[u8]) -> Result<Vec<Value>, InvalidYaml> {
    // Programs mostly send JSON, which its own parser reads many times faster.
    serde_json::from_slice(bytes)
        .map(|object| vec![Value::Object(object)])
        .or_else(|_| documents(bytes))
}

/// The line of a field such as `items[2].spec.replicas` in one of those documents, or of the
/// nearest field around it that is there.
pub(super) fn line_of(bytes: &[u8], document: usize, path: &str) -> Option<u64> {
    let documents: Vec<Spanned<Node>> = documents(bytes).ok()?;
    let root = documents.get(document)?;
    let (mut node, mut line, mut rest) = (&root.value, root.referenced.line(), path);
    // Keys may hold dots, so the path cannot be split in advance.
    while let Some((after, found)) =
        node.0.iter().find_map(|it| Some((after_step(rest, &it.step)?, it)))
    {
        (node, line, rest) = (&found.node, found.line, after);
    }
    Some(line)
}

fn after_step<'a>(path: &'a str, step: &str) -> Option<&'a str> {
    let bracketed = || path.strip_prefix('[')?.strip_prefix(step)?.strip_prefix(']');
    let named = path.trim_start_matches('.').strip_prefix(step);
    named.filter(|rest| rest.is_empty() || rest.starts_with(['.', '['])).or_else(bracketed)
}

pub(super) fn documents<T: DeserializeOwned>(mut bytes: &[u8]) -> Result<Vec<T>, InvalidYaml> {
    let mut options = Options::default();
    options.legacy_octal_numbers = true;
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.with_snippet = false;
    // The dump of a cluster is large, so what is bounded is growth beyond the size of the input.
    let room = bytes.len().saturating_add(250_000);
    if let Some(budget) = &mut options.budget {
        (budget.max_events, budget.max_nodes, budget.max_documents) = (2 * room, room, room);
        budget.max_total_scalar_bytes = room.saturating_mul(16);
        budget.max_reader_input_bytes = None;
        budget.enforce_alias_anchor_ratio = false;
    }
    options.alias_limits.max_total_replayed_events = room;
    let documents = serde_saphyr::read_with_options(&mut bytes, options);
    documents.collect::<Result<_, _>>().map_err(|cause| InvalidYaml {
        line: cause.location().map(|it| it.line()),
        cause: cause.to_string(),
    })
}

/// A value with nothing but the places of its children.
#[derive(Default)]
struct Node(Vec<Child>);

struct Child {
    step: String,
    line: u64,
    node: Node,
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! childless {
    ($($method:ident($($scalar:ty)?))*) => {
        $(fn $method<E>(self $(, _: $scalar)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for Node {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    childless!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) visit_unit() visit_none());

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            let (step, line) = (self.0.len().to_string(), item.referenced.line());
            self.0.push(Child { step, line, node: item.value });
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, node)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.0.push(Child { line: key.referenced.line(), step: key.value, node });
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const SAVED: &str = "\u{feff}---\n# nothing\n---\nbase: &base\n  mode: 0644\n  ready: yes\nlist:\n- 80: a\n- <<: *base\n  x.io/y: '1'\n---\n{\"json\": [1.5]}\n---\n";

    #[test]
    fn files_are_read_as_kubectl_reads_them() {
        let first = json!({
            "base": {"mode": 420, "ready": true},
            "list": [{"80": "a"}, {"mode": 420, "ready": true, "x.io/y": "1"}],
        });
        let crlf = SAVED.replace('\n', "\r\n");
        let utf16: Vec<_> = crlf.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [SAVED.as_bytes(), crlf.as_bytes(), &utf16] {
            assert_eq!(read_yaml(bytes), Ok(vec![first.clone(), json!({"json": [1.5]})]));
        }
    }

    #[test]
    fn json_objects_may_follow_one_another() {
        assert_eq!(read_yaml(b"{\"a\": 1}\r\n---\n{}\n"), Ok(vec![json!({"a": 1}), json!({})]));
    }

    #[test]
    fn a_field_or_its_nearest_parent_has_a_line() {
        for (path, line) in
            [("base.ready", 6), ("list[1].x.io/y", 10), ("list[0].absent", 8), ("", 4)]
        {
            assert_eq!(line_of(SAVED.as_bytes(), 0, path), Some(line), "{path}");
        }
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let layers = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
        let bomb = format!("a0: &a0 x\n{}", layers.collect::<String>());
        let wide = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(40_000));
        for text in [bomb, wide, "[".repeat(100_000), "- ".repeat(100_000)] {
            assert!(read_yaml(text.as_bytes()).is_err());
        }
    }
}
