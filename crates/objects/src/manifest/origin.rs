//! Where an object is in its file, and the line of whatever is wrong with it.

use std::fmt::Display;
use std::ops::Range;

use serde_json::json;
use serde_json::value::RawValue;

use super::node::{Content, Node};
use super::text::{self, line_at};
use super::{Fault, LoadError, Manifest, split, yaml};
use crate::Kind;
use crate::schema::Message;
use crate::status::StatusError;

const MOST_FAULTS: usize = 10;
/// In bytes.
const LONGEST_QUOTED_OBJECT: usize = 80;

/// Where an object is in its file. Lines are worked out only for an error, by reading it again.
#[derive(Clone)]
pub struct Origin<'a> {
    /// Its file.
    pub file: &'a Manifest,
    pub(super) place: Place,
    /// None for a custom resource.
    pub(super) kind: Option<Kind>,
}

/// The ranges are of the file's decoded text.
#[derive(Clone)]
pub(super) enum Place {
    /// The object itself.
    Json(Range<usize>),
    /// Its document, and its path in that, such as `.items[3]`.
    Yaml(Range<usize>, String),
}

/// A field, and what is wrong with it.
type Objection = (String, String);

impl Origin<'_> {
    /// The API's objections, each with its line.
    pub fn refusal(&self, refusal: &StatusError) -> LoadError {
        let node = self.node();
        let own = node.as_ref().map(|node| self.malformed_fields(node, refusal));
        let mut objections = own.unwrap_or_default();
        if objections.is_empty() {
            let causes = refusal.causes.iter();
            objections.extend(causes.map(|cause| (cause.field.clone(), shortened(&cause.message))));
        }
        if objections.is_empty() {
            objections.push((String::new(), refusal.to_string()));
        }
        let faults = objections.into_iter().take(MOST_FAULTS);
        LoadError(faults.map(|objection| self.fault(node.as_ref(), objection)).collect())
    }

    /// A fault of one field, with its line. Without a field, it is the object's first line.
    pub fn error(&self, field: &str, cause: impl Display) -> LoadError {
        self.fault(self.node().as_ref(), (field.to_owned(), cause.to_string())).into()
    }

    fn fault(&self, object: Option<&Node>, (field, cause): Objection) -> Fault {
        let line = object.map(|object| {
            let node = object.nearest(&field);
            // Validation names a whole map, such as the labels, and quotes the entry at fault.
            let quoted =
                cause.strip_prefix("Invalid value: \"").and_then(|rest| rest.split_once("\": "));
            quoted.and_then(|(text, _)| node.entry_with(text)).unwrap_or(node).line
        });
        let field = Some(field).filter(|field| !field.is_empty());
        Fault { file: Some(self.file.name.clone()), line, field, cause }
    }

    fn node(&self) -> Option<Node> {
        let (text, _) = text::decode(&self.file.bytes);
        match &self.place {
            Place::Json(range) => {
                Some(Node::of_json(text.get(range.clone())?, line_at(&text, range.start)))
            }
            Place::Yaml(range, path) => {
                let (line, mut room) = (line_at(&text, range.start), yaml::room_for_aliases(&text));
                let document =
                    split::document(text.get(range.clone())?, line, &mut room).ok()??;
                Some(document.nearest(path).clone())
            }
        }
    }

    /// Of a patch that it cannot decode, the API names no field of the manifest, so we look for one.
    fn malformed_fields(&self, object: &Node, refusal: &StatusError) -> Vec<Objection> {
        let message = self.kind.and_then(Kind::message);
        let mut unknown = match message.map(|message| message.conform(&mut json!(object))) {
            Some(Err(mismatch)) => return vec![(mismatch.path, mismatch.cause)],
            Some(Ok(unknown)) => unknown,
            None => Vec::new(),
        };
        let named = refusal.message.split("unknown field \"").skip(1);
        let named: Vec<_> =
            named.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())).collect();
        if named.is_empty() {
            let message = message.filter(|_| refusal.message.contains("merge key"));
            let path = message.and_then(|message| missing_merge_key(object, message));
            return path.map(|path| (path, "Required value".to_owned())).into_iter().collect();
        }
        if unknown.is_empty() {
            unknown = named;
        }
        unknown.into_iter().map(|path| (path, "unknown field".to_owned())).collect()
    }
}

/// The API quotes a whole template before it says that the field is immutable.
fn shortened(message: &str) -> String {
    let value = message.strip_prefix("Invalid value: ").filter(|rest| rest.starts_with(['{', '[']));
    let rest = value.and_then(|value| {
        let mut values = serde_json::Deserializer::from_str(value).into_iter::<&RawValue>();
        let length = values.next()?.ok()?.get().len();
        value.get(length..).filter(|_| length > LONGEST_QUOTED_OBJECT)
    });
    rest.map_or_else(|| message.to_owned(), |rest| format!("Invalid value{rest}"))
}

/// The path of the first key that an item of a list lacks, such as a container's name.
fn missing_merge_key(object: &Node, message: &Message) -> Option<String> {
    message.fields.iter().find_map(|field| {
        let (name, child, message) =
            (field.name, object.field(field.name)?, field.shape.message()?);
        let Content::Sequence(items) = &child.content else {
            return Some(format!("{name}.{}", missing_merge_key(child, message)?));
        };
        items.iter().enumerate().find_map(|(index, item)| {
            let own = field.merge_key.filter(|key| item.field(key).is_none()).map(str::to_owned);
            Some(format!("{name}[{index}].{}", own.or_else(|| missing_merge_key(item, message))?))
        })
    })
}
