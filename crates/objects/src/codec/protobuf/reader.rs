//! A serde deserializer that follows the schema. What its visitor ignores is never decoded.

use std::borrow::Cow;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use jiff::SignedDuration;
use serde::de::value::{BorrowedStrDeserializer, CowStrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::InvalidProtobuf;
use super::wire::{Payload, Records};
use crate::schema::{Field, Message, Shape};
use crate::time::{IN_UNIX_MS, utc_at};

const DEEPEST: u32 = 60;

type Result<T, E = InvalidProtobuf> = std::result::Result<T, E>;

/// The fields of a message, with those of its inlined structs among them.
pub(super) struct Fields<'a> {
    message: &'static Message,
    records: Records<'a>,
    /// The numbers of the inlined structs that we are in, and what is left around each.
    inlined: Vec<u32>,
    around: Vec<Records<'a>>,
    /// A bit for each field that has been met. No struct has more.
    met: u128,
    /// The field whose name was just given, and its first record.
    pending: Option<(&'static Field, u32, Payload<'a>)>,
    depth: u32,
}

/// One value.
struct Single<'a> {
    shape: &'static Shape,
    payload: Payload<'a>,
    depth: u32,
}

/// The items of a list or the entries of a map: a run of records with one number.
struct RepeatedRun<'a, 'r> {
    shape: &'static Shape,
    number: u32,
    first: Option<Payload<'a>>,
    records: &'r mut Records<'a>,
    entry: Payload<'a>,
    depth: u32,
}

/// A list or a map, as one value.
struct Repeated<'a, 'r> {
    run: RepeatedRun<'a, 'r>,
    is_map: bool,
}

impl<'a> Fields<'a> {
    pub(super) fn new(message: &'static Message, bytes: &'a [u8], depth: u32) -> Self {
        let (inlined, around, met) = Default::default();
        Self { message, records: Records(bytes), inlined, around, met, pending: None, depth }
    }

    fn next_field(&mut self) -> Result<Option<(&'static Field, u32, Payload<'a>)>> {
        loop {
            let Some((number, payload)) = self.records.next()? else {
                let Some(around) = self.around.pop() else { return Ok(None) };
                self.records = around;
                self.inlined.pop();
                continue;
            };
            let is_here = |field: &&Field| {
                field.numbers.get(self.inlined.len()) == Some(&number)
                    && field.numbers.starts_with(&self.inlined)
            };
            let fields = &self.message.fields;
            let place = match self.inlined.is_empty() {
                true => self.message.place_of(number),
                false => fields.iter().position(|field| is_here(&field)),
            };
            let Some(place) = place else { continue };
            let (field, bit) = (&fields[place], 1_u128.unbounded_shl(place as u32));
            if field.numbers.len() > self.inlined.len() + 1 {
                self.around.push(std::mem::replace(&mut self.records, Records(payload.bytes()?)));
                self.inlined.push(number);
            } else if self.met & bit != 0 {
                // Protobuf would join the pieces, but no client writes them, and a stream cannot.
                let name = field.name;
                return Err(InvalidProtobuf(format!(
                    "the field {name} comes in more than one piece"
                )));
            } else {
                self.met |= bit;
                if !is_absent(field, payload) {
                    return Ok(Some((field, number, payload)));
                }
            }
        }
    }
}

/// Go writes the zero of every field that is not a pointer, where JSON has nothing.
fn is_absent(field: &Field, payload: Payload<'_>) -> bool {
    payload.is_zero()
        && match field.shape {
            Shape::List(_)
            | Shape::Map(_)
            | Shape::Message(_)
            | Shape::Empty
            | Shape::Either(_) => false,
            Shape::Time | Shape::MicroTime | Shape::Json => true,
            _ => !field.pointer,
        }
}

impl<'a> MapAccess<'a> for Fields<'a> {
    type Error = InvalidProtobuf;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.pending = self.next_field()?;
        let name = self.pending.map(|(field, ..)| BorrowedStrDeserializer::new(field.name));
        name.map(|name| seed.deserialize(name)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let (field, number, payload) = self.pending.take().ok_or("a value before its name")?;
        let (records, depth) = (&mut self.records, self.depth + 1);
        let run = |shape, records| RepeatedRun {
            shape,
            number,
            first: Some(payload),
            records,
            entry: payload,
            depth,
        };
        match &field.shape {
            Shape::List(item) => {
                seed.deserialize(Repeated { run: run(&**item, records), is_map: false })
            }
            Shape::Map(value) => {
                seed.deserialize(Repeated { run: run(&**value, records), is_map: true })
            }
            shape => seed.deserialize(Single { shape, payload, depth }),
        }
    }
}

impl<'a> RepeatedRun<'a, '_> {
    fn next(&mut self) -> Result<Option<Payload<'a>>> {
        self.first.take().map_or_else(|| self.records.next_of(self.number), |first| Ok(Some(first)))
    }
}

impl<'a> SeqAccess<'a> for RepeatedRun<'a, '_> {
    type Error = InvalidProtobuf;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let item =
            self.next()?.map(|payload| Single { shape: self.shape, payload, depth: self.depth });
        item.map(|item| seed.deserialize(item)).transpose()
    }
}

impl<'a> MapAccess<'a> for RepeatedRun<'a, '_> {
    type Error = InvalidProtobuf;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(entry) = self.next()? else { return Ok(None) };
        self.entry = entry;
        seed.deserialize(BorrowedStrDeserializer::new(entry.bytes_at(1)?.text()?)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(Single {
            shape: self.shape,
            payload: self.entry.bytes_at(2)?,
            depth: self.depth,
        })
    }
}

impl<'a> Deserializer<'a> for Single<'a> {
    type Error = InvalidProtobuf;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let Self { shape, payload, depth } = self;
        let signed = |number: u64| number.cast_signed();
        let time = || {
            let seconds = SignedDuration::from_secs(signed(payload.number_at(1)?));
            let nanos = SignedDuration::from_nanos(signed(payload.number_at(2)?));
            utc_at(seconds.saturating_add(nanos)).map_err(InvalidProtobuf::custom)
        };
        match shape {
            _ if depth > DEEPEST => Err("it is nested too deeply".into()),
            // Go stores any bytes in a string, and mends them only when it writes JSON.
            Shape::String => match String::from_utf8_lossy(payload.bytes()?) {
                Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
                Cow::Owned(text) => visitor.visit_string(text),
            },
            Shape::Bytes => visitor.visit_string(BASE64_STANDARD.encode(payload.bytes()?)),
            Shape::Boolean => visitor.visit_bool(payload.number()? != 0),
            Shape::Int32 | Shape::Int64 => visitor.visit_i64(signed(payload.number()?)),
            Shape::Double => match f64::from_bits(payload.number()?) {
                // Go writes a whole number without a fraction.
                number if number.fract() == 0.0 && number.abs() < 1e18 => {
                    visitor.visit_i64(number as i64)
                }
                number if number.is_finite() => visitor.visit_f64(number),
                _ => Err("a number that is not finite".into()),
            },
            Shape::Time => visitor.visit_string(format!("{:.0}Z", time()?)),
            Shape::MicroTime => visitor.visit_string(format!("{:.6}Z", time()?)),
            Shape::Quantity => visitor.visit_borrowed_str(payload.bytes_at(1)?.text()?),
            Shape::IntOrString if payload.number_at(1)? == 0 => {
                visitor.visit_i64(signed(payload.number_at(2)?))
            }
            Shape::IntOrString => visitor.visit_borrowed_str(payload.bytes_at(3)?.text()?),
            Shape::Json => serde_json::from_slice::<Value>(payload.bytes_at(1)?.bytes()?)
                .and_then(|json| json.deserialize_any(visitor))
                .map_err(InvalidProtobuf::custom),
            Shape::Empty => Value::Object(serde_json::Map::new())
                .deserialize_any(visitor)
                .map_err(InvalidProtobuf::custom),
            Shape::Either(shapes) => either(shapes, payload, depth + 1, visitor),
            Shape::Message(link) => {
                visitor.visit_map(Fields::new(link.get(), payload.bytes()?, depth))
            }
            // Protobuf has no list within a map, so such a list is field 1 of a message.
            Shape::List(shape) | Shape::Map(shape) => {
                let records = &mut Records(payload.bytes()?);
                visitor.visit_seq(RepeatedRun {
                    shape,
                    number: 1,
                    first: None,
                    records,
                    entry: payload,
                    depth,
                })
            }
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        match self.shape {
            Shape::Time if name == IN_UNIX_MS => {
                visitor.visit_i64(self.payload.number_at(1)?.cast_signed().saturating_mul(1000))
            }
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(CowStrDeserializer::new(String::from_utf8_lossy(self.payload.bytes()?)))
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier
    }
}

/// A message with a field for each shape. The schema is field 2 beside a boolean, and 1 beside a list.
fn either<'a, V: Visitor<'a>>(
    [schema, other]: &'static [Shape; 2],
    payload: Payload<'a>,
    depth: u32,
    visitor: V,
) -> Result<V::Value> {
    let number = if matches!(other, Shape::List(_)) { 1 } else { 2 };
    match (payload.field(number)?, other) {
        (Some(payload), _) => Single { shape: schema, payload, depth }.deserialize_any(visitor),
        (None, Shape::List(shape)) => {
            let records = &mut Records(payload.bytes()?);
            visitor.visit_seq(RepeatedRun {
                shape,
                number: 2,
                first: None,
                records,
                entry: payload,
                depth,
            })
        }
        (None, _) => visitor.visit_bool(payload.number_at(1)? != 0),
    }
}

impl<'a> Deserializer<'a> for Repeated<'a, '_> {
    type Error = InvalidProtobuf;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.is_map { visitor.visit_map(self.run) } else { visitor.visit_seq(self.run) }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(mut self, visitor: V) -> Result<V::Value> {
        while self.run.next()?.is_some() {}
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct enum identifier
    }
}
