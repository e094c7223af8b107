//! Maps. At run time an object is a map too, whose keys are its escaped property names.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::{Text, Value, nesting_around};
use crate::cost::Meter;
use crate::error::Result;
use crate::schema::{Schema, Shape, escaping};

type Entry<'a> = (Value<'a>, Value<'a>);

#[derive(Clone, Debug)]
pub(crate) enum Map<'a> {
    Json(&'a serde_json::Map<String, Json>, Option<&'a Schema>),
    Built(Rc<MapBuilder<'a>>),
}

#[derive(Debug, Default)]
pub(crate) struct MapBuilder<'a> {
    entries: BTreeMap<Key<'a>, Entry<'a>>,
    nesting: usize,
}

/// A scalar in a form that sorts, and in which `1`, `1u` and `1.0` are the same.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key<'a> {
    Bool(bool),
    Integer(i128),
    Fraction(u64),
    String(Text<'a>),
    Bytes(Rc<[u8]>),
    Duration(i64),
    Timestamp(i128),
    Type(&'a str),
}

impl<'a> Key<'a> {
    pub(super) fn of(value: &Value<'a>) -> Option<Self> {
        Some(match value {
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(number) => Self::Integer((*number).into()),
            Value::Uint(number) => Self::Integer((*number).into()),
            Value::Double(number) if (*number as i128) as f64 == *number => {
                Self::Integer(*number as i128)
            }
            Value::Double(number) => Self::Fraction(number.to_bits()),
            Value::String(text) => Self::String(text.clone()),
            Value::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Value::Duration(nanos) => Self::Duration(*nanos),
            Value::Timestamp(timestamp) => Self::Timestamp(timestamp.unix_nanos()),
            Value::Type(name) => Self::Type(name),
            _ => return None,
        })
    }
}

impl<'a> MapBuilder<'a> {
    /// Returns whether the key is new.
    pub(crate) fn insert(&mut self, key: Value<'a>, value: Value<'a>) -> Result<bool> {
        let sortable =
            Key::of(&key).ok_or_else(|| format!("unsupported key type: {}", key.type_name()))?;
        self.nesting = self.nesting.max(nesting_around([&value])?);
        Ok(self.entries.insert(sortable, (key, value)).is_none())
    }

    pub(crate) fn build(self) -> Value<'a> {
        Value::Map(Map::Built(self.into()))
    }
}

impl<'a> Map<'a> {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(entries, _) => entries.len(),
            Self::Built(built) => built.entries.len(),
        }
    }

    pub(crate) fn get(&self, key: &Value<'a>) -> Option<Result<Value<'a>>> {
        match (self, key) {
            (Self::Built(built), _) => Some(Ok(built.entries.get(&Key::of(key)?)?.1.clone())),
            (_, Value::String(name)) if self.is_object() => {
                self.property(&escaping::unescape(name))
            }
            (_, Value::String(name)) => self.property(name),
            _ => None,
        }
    }

    /// By its name in JSON. An object hides what is null, and what its schema does not declare.
    pub(super) fn property(&self, name: &str) -> Option<Result<Value<'a>>> {
        match self {
            Self::Built(_) => self.get(&Value::string(name)),
            Self::Json(entries, Some(schema)) if self.is_object() => {
                let json = entries.get(name).filter(|json| !json.is_null())?;
                Some(Value::read(json, Some(schema.property(name)?)))
            }
            Self::Json(entries, schema) => {
                Some(Value::read(entries.get(name)?, schema.and_then(Schema::element)))
            }
        }
    }

    pub(crate) fn iter(&self) -> Box<dyn Iterator<Item = Result<Entry<'a>>> + '_> {
        match self {
            Self::Built(built) => Box::new(built.entries.values().cloned().map(Ok)),
            Self::Json(entries, _) => Box::new(entries.keys().filter_map(|name| {
                let escaped = self.is_object().then(|| escaping::escape(name)).flatten();
                let key = escaped.map_or(Value::borrowed(name), Value::string);
                Some(self.property(name)?.map(|value| (key, value)))
            })),
        }
    }

    pub(super) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        if let (Self::Json(entries, _), Self::Json(other_entries, _)) = (self, other) {
            for (name, json) in *entries {
                // Preserved unknown fields count too, though no expression can select them.
                let (own, theirs) = match (self.property(name), other.property(name)) {
                    (Some(own), Some(theirs)) => (own?, theirs?),
                    (None, None) => match other_entries.get(name) {
                        Some(theirs) => (Value::dynamic(json), Value::dynamic(theirs)),
                        None => continue,
                    },
                    _ => return Ok(false),
                };
                if !own.equals(&theirs, meter)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        for entry in self.iter() {
            let (key, own) = entry?;
            match other.get(&key).transpose()? {
                Some(theirs) if own.equals(&theirs, meter)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub(super) fn nesting(&self) -> usize {
        match self {
            Self::Json(..) => 0,
            Self::Built(built) => built.nesting,
        }
    }

    fn is_object(&self) -> bool {
        matches!(self, Self::Json(_, Some(Schema { shape: Shape::Object(_), .. })))
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text<'_> {}

impl PartialOrd for Text<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}
