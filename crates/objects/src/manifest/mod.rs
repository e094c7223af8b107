//! Reads the objects out of files of YAML or JSON, and knows where each one was.

mod error;
mod yaml;

use std::borrow::Cow;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

pub use self::error::{Fault, LoadError};
use self::yaml::line_of;
pub use self::yaml::{InvalidYaml, read_yaml};
use crate::null_as_default;
use crate::status::StatusError;

/// A file of YAML or JSON.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// What to call it in an error.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// Where an object is in its file.
#[derive(Clone)]
pub struct Origin<'a> {
    /// Its file.
    pub file: &'a Manifest,
    document: usize,
    /// Such as `items[3].`.
    path: String,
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

/// The API says what is wrong with a field of another type, so these take any.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Header<'a> {
    api_version: Value,
    kind: Value,
    #[serde(deserialize_with = "null_as_default")]
    metadata: Metadata,
    #[serde(borrow, deserialize_with = "present")]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "metadata to be an object")]
struct Metadata {
    name: Value,
    namespace: Value,
    uid: Value,
}

fn present<'de, D: serde::Deserializer<'de>>(
    items: D,
) -> Result<Option<Vec<&'de RawValue>>, D::Error> {
    null_as_default(items).map(Some)
}

impl<'a> Document<'a> {
    /// The objects of these files, with lists taken apart.
    pub fn read(files: &'a [Manifest]) -> Result<Vec<Self>, LoadError> {
        let (mut all, mut has_any) = (Vec::new(), false);
        for file in files {
            let origin = |document| Origin { file, document, path: String::new() };
            // As kubectl, take JSON objects that follow one another, which YAML does not allow.
            // All other JSON is YAML too, so it is the YAML parser that reports a syntax error.
            let stream = serde_json::Deserializer::from_slice(&file.bytes).into_iter();
            if let Ok(objects) = stream.collect::<Result<Vec<&RawValue>, _>>() {
                for (index, object) in objects.into_iter().enumerate() {
                    Self::unpack(object, Cow::Borrowed, None, origin(index), &mut all)?;
                    has_any = true;
                }
                continue;
            }
            let documents = yaml::documents::<Value>(&file.bytes)
                .map_err(|cause| file.error(cause.line, &cause))?;
            for (index, object) in documents.into_iter().enumerate() {
                let keep = |json: &str| Cow::Owned(json.to_owned());
                Self::unpack(&crate::codec::to_json(&object), keep, None, origin(index), &mut all)?;
                has_any = true;
            }
        }
        match files.first() {
            // A command that failed leaves its pipe empty.
            Some(file) if !has_any => Err(file.error(None, "it holds no object")),
            _ => Ok(all),
        }
    }

    /// The object, with its `apiVersion` and `kind`.
    pub fn object(&self) -> Result<Value, LoadError> {
        let mut fields: Map<_, _> = self.json.parse().map_err(|it| self.origin.error("", it))?;
        fields.insert("apiVersion".into(), self.api_version.clone().into());
        fields.insert("kind".into(), self.kind.clone().into());
        Ok(fields.into())
    }

    /// The items of a typed list do not repeat its `apiVersion` and kind, which `implied` gives.
    fn unpack<'j>(
        json: &'j RawValue,
        keep: fn(&'j str) -> Cow<'a, str>,
        implied: Option<[&str; 2]>,
        origin: Origin<'a>,
        all: &mut Vec<Self>,
    ) -> Result<(), LoadError> {
        if !json.get().starts_with('{') {
            return Err(origin.error("", "expected a Kubernetes object, with apiVersion and kind"));
        }
        let Header { api_version, kind, metadata, items } =
            serde_json::from_str(json.get()).map_err(|cause| origin.error("", cause))?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let [api_version, kind] = match implied.filter(|_| kind.is_null()) {
            Some(implied) => implied.map(str::to_owned),
            None => [&api_version, &kind].map(text),
        };
        if let Some((item_kind, items)) = kind.strip_suffix("List").zip(items) {
            return items.into_iter().enumerate().try_for_each(|(index, item)| {
                let origin = Origin { path: format!("{}items[{index}].", origin.path), ..origin };
                Self::unpack(item, keep, Some([&api_version, item_kind]), origin, all)
            });
        }
        if api_version.is_empty() || kind.is_empty() {
            let field = if api_version.is_empty() { "apiVersion" } else { "kind" };
            return Err(origin.error(field, "it is missing"));
        }
        let [name, namespace, uid] = [&metadata.name, &metadata.namespace, &metadata.uid].map(text);
        let (is_from_dump, json) = (!uid.is_empty(), keep(json.get()));
        all.push(Self { api_version, kind, name, namespace, is_from_dump, json, origin });
        Ok(())
    }
}

impl Manifest {
    fn error(&self, line: Option<u64>, cause: impl Display) -> LoadError {
        Fault { file: Some(self.name.clone()), line, field: None, cause: cause.to_string() }.into()
    }
}

impl Origin<'_> {
    /// The API's objections, each with its line.
    pub fn refusal(&self, refusal: &StatusError) -> LoadError {
        let message = refusal.to_string();
        let unknown = message.split_once("unknown field \"").and_then(|it| it.1.split_once('"'));
        if let Some((field, _)) = unknown {
            return self.error(field, "unknown field");
        }
        // Finding a line reads the file again, so only the first few faults get one.
        let lines: Vec<_> = refusal
            .causes
            .iter()
            .take(5)
            .flat_map(|it| self.error(&it.field, &it.message).0)
            .collect();
        if lines.is_empty() { self.error("", refusal) } else { LoadError(lines) }
    }

    /// A fault of one field, with its line.
    pub fn error(&self, field: &str, cause: impl Display) -> LoadError {
        let line = line_of(&self.file.bytes, self.document, &format!("{}{field}", self.path));
        let field = (!field.is_empty()).then(|| field.to_owned());
        Fault { file: Some(self.file.name.clone()), line, field, cause: cause.to_string() }.into()
    }
}
