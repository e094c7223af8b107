//! Objects to JSON text and back.
//!
//! Most writes change only a status, while most of a pod or a workload is its spec. Such a write
//! leaves the spec as a [`RawValue`], which is copied to the new text without being parsed.

use std::fmt;
use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde::de::{DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Stored;
use crate::errors::Result;

/// The names that lead from an object to one of its fields.
type Path = &'static [&'static str];

/// A field that was left as text. The parsed object has null in its place.
pub(crate) struct Unparsed {
    path: Path,
    json: Box<RawValue>,
}

impl Unparsed {
    /// Reads as much of the field as `T` has.
    pub(crate) fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.json.get()).map_err(StatusError::internal)
    }
}

impl Stored {
    /// The object, parsed.
    pub fn value(&self) -> Result<Value> {
        serde_json::from_str(&self.json).map_err(StatusError::internal)
    }

    /// The object, parsed except for one field.
    pub(crate) fn value_except(&self, path: Path) -> Result<(Value, Option<Unparsed>)> {
        let mut raw = None;
        let value = Except { path, raw: &mut raw }
            .deserialize(&mut serde_json::Deserializer::from_str(&self.json));
        Ok((value.map_err(StatusError::internal)?, raw.map(|json| Unparsed { path, json })))
    }
}

pub(super) fn encode(kind: Kind, value: &Value, unparsed: Option<&Unparsed>) -> Result<Arc<str>> {
    let raw = unparsed.map(|it| (it.path, &*it.json));
    let json = serde_json::to_string(&WithRaw { value, raw }).map_err(StatusError::internal)?;
    Ok(escape_like_go(kind, json).into())
}

/// Parses a value, but moves the field at `path` to `raw`.
struct Except<'a> {
    path: Path,
    raw: &'a mut Option<Box<RawValue>>,
}

impl<'de> DeserializeSeed<'de> for Except<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if !self.path.is_empty() {
            return deserializer.deserialize_map(self);
        }
        *self.raw = Some(Deserialize::deserialize(deserializer)?);
        Ok(Value::Null)
    }
}

impl<'de> Visitor<'de> for Except<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(name) = entries.next_key::<String>()? {
            let value = match below(self.path, &name) {
                Some(path) => entries.next_value_seed(Except { path, raw: self.raw })?,
                None => entries.next_value()?,
            };
            fields.insert(name, value);
        }
        Ok(fields.into())
    }
}

/// Prints a value, with raw text in place of the field at a path.
struct WithRaw<'a> {
    value: &'a Value,
    raw: Option<(Path, &'a RawValue)>,
}

impl Serialize for WithRaw<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.raw, self.value) {
            (Some(([], json)), _) => json.serialize(serializer),
            (Some((path, json)), Value::Object(fields)) => {
                serializer.collect_map(fields.iter().map(|(name, value)| {
                    (name, Self { value, raw: below(path, name).zip(Some(json)) })
                }))
            }
            (_, value) => value.serialize(serializer),
        }
    }
}

/// The rest of a path that starts with this name.
fn below(path: Path, name: &str) -> Option<Path> {
    path.split_first().filter(|(first, _)| **first == name).map(|(_, rest)| rest)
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
