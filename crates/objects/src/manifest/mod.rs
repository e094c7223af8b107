//! Reads the objects out of files of YAML or JSON as kubectl does, and knows where each one was.
//!
//! ```text
//! bytes ──> text ──> split ──> JSON ─────────────┬──> Document, with its Origin
//!                      └─────> yaml ──> node ────┘
//! ```
//!
//! `list` takes the items of a dump through those steps one at a time.

mod error;
mod list;
mod node;
#[cfg(test)]
mod oracle;
mod origin;
#[cfg(test)]
mod properties;
mod split;
#[cfg(test)]
mod tests;
mod text;
mod yaml;

use std::borrow::Cow;
use std::convert::Infallible;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub use self::error::{Fault, LoadError};
pub use self::list::ItemReader;
use self::list::{Item, List};
use self::node::offset_in;
pub use self::origin::Origin;
use self::origin::Place;
use self::split::Part;
pub use self::yaml::{InvalidYaml, read_yaml};
use crate::codec::to_json;
use crate::{Kind, null_as_default};

/// Each list in a list is parsed once more.
const MOST_NESTED_LISTS: usize = 8;

/// A file of YAML or JSON.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// What to call it in an error.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

impl Manifest {
    /// A warning if it is in another encoding than kubectl takes it for.
    pub fn encoding_warning(&self) -> Option<String> {
        let (name, line) = (&self.name, text::decode(&self.bytes).1?);
        Some(format!(
            "{name}:{line}: a byte is not valid UTF-8, and is read as U+FFFD, as kubectl reads it; save the file as UTF-8"
        ))
    }
}

/// One object of a manifest, of whatever kind. It is kept as text, or a large dump would not fit.
pub struct Document<'a> {
    /// Its `apiVersion`.
    pub api_version: String,
    /// Its `kind`.
    pub kind: String,
    /// Its name, or nothing.
    pub name: String,
    /// Its namespace, or nothing.
    pub namespace: String,
    /// Whether a server has stored it.
    pub is_from_dump: bool,
    /// The object.
    pub json: Cow<'a, str>,
    /// Where it is.
    pub origin: Origin<'a>,
}

/// One object of a manifest that was read with an [`ItemReader`].
pub enum Found<'a, T> {
    /// What the reader made of it.
    Read(T),
    /// The reader has left it.
    Document(Document<'a>),
}

impl<'a> Document<'a> {
    /// The objects of these files, with lists taken apart.
    pub fn read(files: &'a [Manifest]) -> Result<Vec<Self>, LoadError> {
        Self::read_with::<()>(files).map(Self::all_of)
    }

    /// As [`Document::read`], but `R` is offered the items of a dump first.
    pub fn read_with<R: ItemReader>(
        files: &'a [Manifest],
    ) -> Result<Vec<Found<'a, R::Object>>, LoadError> {
        Self::find::<R>(files, true)
    }

    /// As [`Document::read`], but it parses each list whole. The other ways are checked against it.
    #[doc(hidden)]
    pub fn read_whole(files: &'a [Manifest]) -> Result<Vec<Self>, LoadError> {
        Self::find::<()>(files, false).map(Self::all_of)
    }

    fn all_of(found: Vec<Found<'a, Infallible>>) -> Vec<Self> {
        found.into_iter().map(|Found::Document(document)| document).collect()
    }

    fn find<R: ItemReader>(
        files: &'a [Manifest],
        takes_lists_apart: bool,
    ) -> Result<Vec<Found<'a, R::Object>>, LoadError> {
        let (mut found, mut has_any) = (Vec::new(), false);
        for file in files {
            let (text, _) = text::decode(&file.bytes);
            let mut unpacker = Unpacker { file, text: &text, found: &mut found };
            for part in split::parts::<R>(&text, takes_lists_apart) {
                unpacker.add_part(part.map_err(|InvalidYaml { line, cause }| Fault {
                    file: Some(file.name.clone()),
                    line: Some(line),
                    field: None,
                    cause,
                })?)?;
                has_any = true;
            }
        }
        match files.first() {
            // A command that failed leaves its pipe empty.
            Some(file) if !has_any => {
                Err(LoadError::of_file(file.name.clone(), "it holds no object"))
            }
            _ => Ok(found),
        }
    }

    /// The object, with its `apiVersion` and `kind`.
    pub fn object(&self) -> Result<Value, LoadError> {
        let refuse = |cause| self.origin.error("", split::without_place(&cause));
        let mut fields: Map<_, _> = self.json.parse().map_err(refuse)?;
        // kubectl reads them itself, to add its own, so no server would see this fault.
        let annotations = fields.get("metadata").and_then(|metadata| metadata.get("annotations"));
        if annotations.is_some_and(|value| !value.is_object() && !value.is_null()) {
            return Err(self.origin.error("metadata.annotations", "expected an object"));
        }
        fields.values_mut().for_each(respell_floats);
        fields.insert("apiVersion".into(), self.api_version.clone().into());
        fields.insert("kind".into(), self.kind.clone().into());
        Ok(fields.into())
    }
}

fn respell_floats(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(respell_floats),
        Value::Array(items) => items.iter_mut().for_each(respell_floats),
        Value::Number(number) if number.is_f64() => {
            *value = number.as_f64().and_then(yaml::float).into()
        }
        _ => {}
    }
}

/// Its fields take any type, so that a wrong one can be named.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header<'j> {
    api_version: Value,
    kind: Value,
    #[serde(borrow)]
    metadata: Option<&'j RawValue>,
    #[serde(borrow, deserialize_with = "present")]
    items: Option<&'j RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Value,
    namespace: Value,
    uid: Value,
}

fn present<'de, D: serde::Deserializer<'de>>(items: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(items).map(Some)
}

/// Takes the lists of one file apart.
struct Unpacker<'a, 'r, T> {
    file: &'a Manifest,
    text: &'r Cow<'a, str>,
    found: &'r mut Vec<Found<'a, T>>,
}

impl<'a, T> Unpacker<'a, '_, T> {
    fn add_part(&mut self, part: Part<'_, T>) -> Result<(), LoadError> {
        let (List { items, rest }, place) = match part {
            Part::Json(json) => return self.add(json, Vec::new(), self.place_of(json), None, 0),
            Part::Yaml(node, range) => (
                List { items: Vec::new(), rest: to_json(&node) },
                Place::Yaml(range, String::new()),
            ),
            Part::JsonList(list, range) => (list, Place::Json(range)),
            Part::YamlList(list, range) => (list, Place::Yaml(range, String::new())),
        };
        self.add(&rest, items, place, None, 0)
    }

    /// A list's `first_items` have been taken out of its `json`. The items of a typed list do not
    /// repeat its `apiVersion` and kind, which `implied` gives.
    fn add(
        &mut self,
        json: &RawValue,
        first_items: Vec<Item<'_, T>>,
        place: Place,
        implied: Option<[&str; 2]>,
        depth: usize,
    ) -> Result<(), LoadError> {
        let mut origin = Origin { file: self.file, place, kind: None };
        let header: Header<'_> =
            object_in(json, "", "a Kubernetes object, with apiVersion and kind", &origin)?;
        let text = |field, value: &Value| match value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            other => Err(origin.error(
                field,
                format!("found {:.60}, but expected a string; put it in quotes", other.to_string()),
            )),
        };
        let [api_version, kind] = match implied.filter(|_| header.kind.is_null()) {
            Some(implied) => implied.map(str::to_owned),
            None => [text("apiVersion", &header.api_version)?, text("kind", &header.kind)?],
        };
        if let Some((item_kind, items)) = kind.strip_suffix("List").zip(header.items) {
            if depth == MOST_NESTED_LISTS {
                return Err(origin.error("items", format!("lists nest more than {depth} deep")));
            }
            let items: Vec<&RawValue> =
                null_as_default(items).map_err(|_| origin.error("items", "expected a list"))?;
            let items = items.into_iter().map(|item| Item::Unread(Cow::Borrowed(item)));
            return first_items.into_iter().chain(items).enumerate().try_for_each(
                |(index, item)| {
                    let item = match item {
                        Item::Read(object) => {
                            self.found.push(Found::Read(object));
                            return Ok(());
                        }
                        Item::Unread(item) => item,
                    };
                    let place = match &origin.place {
                        Place::Json(_) => self.place_of(&item),
                        Place::Yaml(range, path) => {
                            Place::Yaml(range.clone(), format!("{path}.items[{index}]"))
                        }
                    };
                    self.add(&item, Vec::new(), place, Some([&api_version, item_kind]), depth + 1)
                },
            );
        }
        if api_version.is_empty() || kind.is_empty() {
            let field = if kind.is_empty() { "kind" } else { "apiVersion" };
            return Err(origin.error(field, "it is missing"));
        }
        let metadata =
            header.metadata.map(|json| object_in(json, "metadata", "an object", &origin));
        let metadata: Metadata = metadata.transpose()?.unwrap_or_default();
        let name = text("metadata.name", &metadata.name)?;
        let namespace = text("metadata.namespace", &metadata.namespace)?;
        let is_from_dump = !text("metadata.uid", &metadata.uid)?.is_empty();
        let json = match (self.text, &origin.place) {
            (Cow::Borrowed(text), Place::Json(range)) => Cow::Borrowed(&text[range.clone()]),
            _ => Cow::Owned(json.get().to_owned()),
        };
        origin.kind = Kind::built_in(&api_version, &kind);
        self.found.push(Found::Document(Document {
            api_version,
            kind,
            name,
            namespace,
            is_from_dump,
            json,
            origin,
        }));
        Ok(())
    }

    fn place_of(&self, json: &RawValue) -> Place {
        let start = offset_in(self.text, json.get());
        Place::Json(start..start + json.get().len())
    }
}

/// serde would take a list for a struct, too.
fn object_in<'j, T: Deserialize<'j>>(
    json: &'j RawValue,
    field: &str,
    expected: &str,
    origin: &Origin<'_>,
) -> Result<T, LoadError> {
    if !json.get().starts_with('{') {
        return Err(origin.error(field, format!("expected {expected}")));
    }
    serde_json::from_str(json.get())
        .map_err(|cause| origin.error(field, split::without_place(&cause)))
}
