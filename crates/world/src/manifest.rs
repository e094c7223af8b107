//! Reads the objects out of manifests, and knows where each one was.

use std::fmt::Display;

use rollcall_api::{CustomKind, Fields};
use rollcall_objects::Kind;
use rollcall_objects::manifest::{line_of, read_yaml};
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

/// A file of YAML or JSON.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// What to call it in an error.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What is wrong with a manifest, after its file, line and field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct LoadError(pub(crate) String);

/// Where an object is in its file.
#[derive(Clone)]
pub struct Origin<'a> {
    pub(crate) file: &'a Manifest,
    document: usize,
    /// Such as `items[3].`.
    path: String,
}

pub(crate) struct Entry<'a> {
    pub(crate) kind: Kind,
    pub(crate) object: Value,
    pub(crate) origin: Origin<'a>,
}

#[derive(Default)]
pub(crate) struct Contents<'a> {
    pub(crate) entries: Vec<Entry<'a>>,
    pub(crate) warnings: Vec<String>,
}

/// One object of a manifest, of whatever kind.
pub struct Document<'a> {
    /// It has an `apiVersion` and a `kind`.
    pub object: Value,
    /// Where it is.
    pub origin: Origin<'a>,
}

impl<'a> Document<'a> {
    /// The objects of these files, with lists taken apart.
    pub fn read(files: &'a [Manifest]) -> Result<Vec<Self>, LoadError> {
        let (mut all, mut has_any) = (Vec::new(), false);
        for file in files {
            let documents =
                read_yaml(&file.bytes).map_err(|cause| file.error(cause.line, &cause))?;
            has_any |= !documents.is_empty();
            for (document, object) in documents.into_iter().enumerate() {
                Self::unpack(object, Origin { file, document, path: String::new() }, &mut all)?;
            }
        }
        match files.first() {
            // A command that failed leaves its pipe empty.
            Some(file) if !has_any => Err(file.error(None, "it holds no object")),
            _ => Ok(all),
        }
    }

    /// Whether a server has stored it.
    pub fn is_from_dump(&self) -> bool {
        is_from_dump(&self.object)
    }

    fn unpack(mut object: Value, origin: Origin<'a>, all: &mut Vec<Self>) -> Result<(), LoadError> {
        if !object.is_object() {
            return Err(origin.error("", "expected a Kubernetes object, with apiVersion and kind"));
        }
        let [api_version, name] =
            ["apiVersion", "kind"].map(|field| object[field].text().to_owned());
        if let Some(item_kind) = name.strip_suffix("List").filter(|_| object.get("items").is_some())
        {
            let items = match object["items"].take() {
                Value::Array(items) => items,
                Value::Null => Vec::new(),
                _ => return Err(origin.error("items", "expected a list")),
            };
            for (index, mut item) in items.into_iter().enumerate() {
                // The items of a typed list do not repeat its kind.
                if item.is_object() && item.get("kind").is_none() {
                    (item["apiVersion"], item["kind"]) = (json!(api_version), json!(item_kind));
                }
                Self::unpack(
                    item,
                    Origin { path: format!("{}items[{index}].", origin.path), ..origin.clone() },
                    all,
                )?;
            }
            return Ok(());
        }
        if let Some(field) =
            ["apiVersion", "kind"].into_iter().find(|field| object[field].text().is_empty())
        {
            return Err(origin.error(field, "it is missing"));
        }
        all.push(Self { object, origin });
        Ok(())
    }
}

impl<'a> Contents<'a> {
    pub(crate) fn read(files: &'a [Manifest]) -> Result<Self, LoadError> {
        let (mut contents, documents) = (Self::default(), Document::read(files)?);
        let definitions = documents
            .iter()
            .filter(|it| it.object["kind"] == Kind::CUSTOM_RESOURCE_DEFINITION.name());
        let custom: Vec<_> =
            definitions.flat_map(|it| CustomKind::all_of(&it.object)).map(|it| it.kind).collect();
        documents.into_iter().try_for_each(|document| contents.add(document, &custom))?;
        Ok(contents)
    }

    fn add(
        &mut self,
        Document { object, origin }: Document<'a>,
        custom: &[Kind],
    ) -> Result<(), LoadError> {
        let [api_version, name] = ["apiVersion", "kind"].map(|field| object[field].text());
        let kind = Kind::built_in(api_version, name)
            .filter(|kind| kind.resource().is_some_and(|it| it.verbs.contains(&"watch")));
        let unknown = || format!("the sandbox has no kind {name:?} in version {api_version:?}");
        let defined = || {
            custom.iter().copied().find(|it| it.name() == name && it.api_version() == api_version)
        };
        match kind.or_else(defined).ok_or_else(unknown) {
            Ok(kind) => self.entries.push(Entry { kind, object, origin }),
            // A dump holds whatever its cluster had, and the rest of it is still of use.
            Err(cause) if is_from_dump(&object) => {
                let warning = format!("{}: left objects out, as {cause}", origin.file.name);
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
            Err(cause) => return Err(origin.error("kind", cause)),
        }
        Ok(())
    }
}

pub(crate) fn is_from_dump(object: &Value) -> bool {
    !object["metadata"]["uid"].text().is_empty()
}

impl Manifest {
    fn error(&self, line: Option<u64>, cause: impl Display) -> LoadError {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        LoadError(format!("{}{line}: {cause}", self.name))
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
        let lines: Vec<_> =
            refusal.causes.iter().take(5).map(|it| self.error(&it.field, &it.message).0).collect();
        if lines.is_empty() { self.error("", refusal) } else { LoadError(lines.join("\n")) }
    }

    /// A fault of one field, with its line.
    pub fn error(&self, field: &str, cause: impl Display) -> LoadError {
        let line = line_of(&self.file.bytes, self.document, &format!("{}{field}", self.path));
        let colon = if field.is_empty() { "" } else { ": " };
        self.file.error(line, format!("{}{colon}{cause}", field.escape_debug()))
    }
}
