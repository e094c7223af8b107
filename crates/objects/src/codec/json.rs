//! An object's JSON, with its spec kept apart.
//!
//! Most of a pod or a workload is its spec, and most writes leave that alone. So the states of one
//! object, and the pods of one template, share one text of it, and what has been read from that.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::Memo;

/// The one field of a spec that stays with the object, as it differs between pods of one template.
const OWN_FIELD: &str = "nodeName";
const TYPE_FIELDS: [&str; 2] = ["apiVersion", "kind"];

/// The JSON of one state of an object. It is cheap to clone, and displays as the whole text.
#[derive(Clone, Debug)]
pub struct Json(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    /// Valid JSON by itself, which lacks only the fields of `spec`.
    head: Box<str>,
    /// Where the fields after `apiVersion` and `kind` begin.
    untyped_from: usize,
    /// With the place in `head` at which its fields belong.
    spec: Option<(Arc<SharedSpec>, usize)>,
    memo: Memo,
}

/// A spec without its `nodeName`.
#[derive(Debug)]
pub struct SharedSpec {
    json: Box<str>,
    memo: Memo,
}

impl SharedSpec {
    /// That of an object, if it has one.
    pub fn of(object: &Value) -> serde_json::Result<Option<Self>> {
        let print = |spec| serde_json::to_string(&Only(spec, |name| name != OWN_FIELD));
        let json = object["spec"].as_object().map(print).transpose()?;
        Ok(json.map(|json| Self { json: json.into(), memo: Memo::default() }))
    }

    /// Its JSON.
    pub fn text(&self) -> &str {
        &self.json
    }

    /// The fields that `T` has. They are read once, for all the objects that share it.
    pub fn view<T: DeserializeOwned + Any + Send + Sync>(&self) -> serde_json::Result<Arc<T>> {
        self.memo.get_or_try(|| serde_json::from_str(&self.json))
    }
}

impl Json {
    /// Prints an object. Given a `spec`, it takes only `nodeName` from the object's own.
    pub fn print(object: &Value, spec: Option<Arc<SharedSpec>>) -> serde_json::Result<Self> {
        let Some(fields) = object.as_object() else { return Ok(object.to_string().into()) };
        let mut head = Vec::with_capacity(2048);
        head.push(b'{');
        for (name, value) in TYPE_FIELDS.iter().filter_map(|name| fields.get_key_value(*name)) {
            write_field(&mut head, name, value)?;
        }
        let (untyped_from, mut place) = (head.len(), None);
        for (name, value) in fields.iter().filter(|(name, _)| !TYPE_FIELDS.contains(&&***name)) {
            match value.as_object().filter(|_| spec.is_some() && name == "spec") {
                Some(own) => {
                    write_field(&mut head, name, &Only(own, |name| name == OWN_FIELD))?;
                    place = Some(head.len() - "},".len());
                }
                None => write_field(&mut head, name, value)?,
            }
        }
        head.pop_if(|last| *last == b',');
        let untyped_from = untyped_from.min(head.len());
        head.push(b'}');
        // A copy, as a buffer that shrinks in place keeps its room.
        let head = str::from_utf8(&head).map_err(serde::ser::Error::custom)?.into();
        Ok(Self(Arc::new(Parts {
            head,
            untyped_from,
            spec: spec.zip(place),
            memo: Memo::default(),
        })))
    }

    /// The same with `<`, `>` and `&` escaped as Go does it. Its spec, if it is kept apart, stays.
    pub fn escaped_like_go(self) -> Self {
        let Parts { head, untyped_from, spec: None, .. } = &*self.0 else { return self };
        let escape = |text: String, character: char| {
            text.replace(character, &format!("\\u{:04x}", u32::from(character)))
        };
        let (types, rest) = head.split_at(*untyped_from);
        let rest =
            ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(rest.to_owned(), escape);
        Self::whole([types, &rest].concat(), *untyped_from)
    }

    /// The whole text.
    pub fn text(&self) -> Cow<'_, str> {
        match self.0.spec {
            None => Cow::Borrowed(&self.0.head),
            Some(_) => Cow::Owned(self.pieces().concat()),
        }
    }

    /// The whole text, without copying it.
    pub fn pieces(&self) -> [&str; 5] {
        self.pieces_from(1)
    }

    /// Likewise without `apiVersion` and `kind`, if it came from [`Json::print`].
    pub fn pieces_without_type(&self) -> [&str; 5] {
        self.pieces_from(self.0.untyped_from)
    }

    /// Reads the fields that `T` has.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.text())
    }

    /// The text without [`Json::spec`].
    pub fn head(&self) -> &str {
        &self.0.head
    }

    /// Its spec, if that is kept apart.
    pub fn spec(&self) -> Option<&Arc<SharedSpec>> {
        self.0.spec.as_ref().map(|(spec, _)| spec)
    }

    /// What has been worked out from this state.
    pub fn memo(&self) -> &Memo {
        &self.0.memo
    }

    fn whole(text: String, untyped_from: usize) -> Self {
        Self(Arc::new(Parts { head: text.into(), untyped_from, spec: None, memo: Memo::default() }))
    }

    fn pieces_from(&self, start: usize) -> [&str; 5] {
        let head = &*self.0.head;
        match &self.0.spec {
            None if start <= 1 => [head, "", "", "", ""],
            None => ["{", &head[start..], "", "", ""],
            Some((spec, place)) => {
                let (before, after) = (&head[start..*place], &head[*place..]);
                let fields = &spec.json[1..spec.json.len() - 1];
                let comma = if before.ends_with('{') || fields.is_empty() { "" } else { "," };
                ["{", before, comma, fields, after]
            }
        }
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::whole(text, 1)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.text() == other.text()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| f.write_str(piece))
    }
}

/// The fields whose names pass a test.
struct Only<'a>(&'a Map<String, Value>, fn(&str) -> bool);

impl Serialize for Only<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().filter(|(name, _)| self.1(name)))
    }
}

fn write_field(text: &mut Vec<u8>, name: &str, value: &impl Serialize) -> serde_json::Result<()> {
    serde_json::to_writer(&mut *text, name)?;
    text.push(b':');
    serde_json::to_writer(&mut *text, value)?;
    text.push(b',');
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_pieces_add_up_to_the_object_whichever_fields_it_has() {
        let specs = [
            json!({}),
            json!({"nodeName": "é{"}),
            json!({"a": "<"}),
            json!({"a": {}, "nodeName": "n", "z": []}),
            json!("no object"),
            Value::Null,
        ];
        let others = ["a", "apiVersion", "kind", "status"];
        for (spec, present) in specs.iter().flat_map(|spec| (0..16).map(move |it| (spec, it))) {
            let chosen = others.iter().enumerate().filter(|(bit, _)| present >> bit & 1 == 1);
            let spec = (!spec.is_null()).then(|| ("spec", spec.clone()));
            let object: Value = chosen.map(|(_, name)| (*name, json!("é"))).chain(spec).collect();
            let mut untyped = object.clone();
            untyped.as_object_mut().unwrap().retain(|name, _| !TYPE_FIELDS.contains(&&**name));
            for shared in [None, SharedSpec::of(&object).unwrap().map(Arc::new)] {
                let json = Json::print(&object, shared).unwrap().escaped_like_go();
                assert_eq!(json.to_string().parse::<Value>().unwrap(), object);
                assert_eq!(json.pieces_without_type().concat().parse::<Value>().unwrap(), untyped);
                assert_eq!(json.head().parse::<Value>().unwrap()["status"], object["status"]);
            }
        }
    }
}
