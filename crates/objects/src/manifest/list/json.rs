//! Finds the items of a list in JSON. serde_json reads every value, and this only what is between them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Item, ItemReader, List};

const WHITESPACE: [char; 4] = [' ', '\n', '\r', '\t'];

/// None unless the text is one list that has items, and nothing else.
pub(in crate::manifest) fn of_json<R: ItemReader>(text: &str) -> Option<List<'_, R::Object>> {
    let mut rest = after('{', text)?;
    let mut rest = loop {
        let (key, next) = value::<String>(rest)?;
        let next = after(':', next)?;
        if key == "items" {
            break after('[', next)?;
        }
        rest = after(',', value::<&RawValue>(next)?.1)?;
    };
    let (head, mut reader, mut items) =
        (&text[..text.len() - rest.len()], R::default(), Vec::new());
    let tail = loop {
        let (item, next) = match reader.read(rest) {
            Some((object, length)) => (Item::Read(object), rest.get(length..)?),
            None => value(rest).map(|(json, next)| (Item::Unread(Cow::Borrowed(json)), next))?,
        };
        items.push(item);
        match after(',', next) {
            Some(next) => rest = next,
            None => break after(']', next)?,
        }
    };
    List::new(items, serde_json::from_str(&[head, "]", tail].concat()).ok()?)
}

/// What follows a sign with which the text begins.
fn after(sign: char, text: &str) -> Option<&str> {
    Some(text.trim_start_matches(WHITESPACE).strip_prefix(sign)?.trim_start_matches(WHITESPACE))
}

/// The value with which the text begins, and what follows it.
fn value<'t, T: Deserialize<'t>>(text: &'t str) -> Option<(T, &'t str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, text.get(values.byte_offset()..)?))
}
