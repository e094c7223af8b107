//! What Kubernetes' built-in kinds and their fields are. `cargo xtask schema` writes the table.

mod conform;
mod kind;

pub use self::kind::Kind;
use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::conform::Mismatch;

#[expect(clippy::expect_used, reason = "the table is compiled in, and a test reads all of it")]
static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| serde_json::from_str(include_str!("table.json")).expect("a valid table"));

type Places = BTreeMap<&'static str, Vec<usize>>;

/// The resources and messages of one release.
#[derive(Deserialize)]
pub struct Schema {
    /// The release, such as `v1.34.3`.
    pub release: &'static str,
    /// Resources and subresources, in the order of discovery.
    pub resources: Vec<Resource>,
    /// Every struct, in the order of their names.
    pub messages: Vec<Message>,
    /// The places in `resources` of those with each name.
    #[serde(skip)]
    by_name: OnceLock<Places>,
    /// Likewise by their kind, without subresources.
    #[serde(skip)]
    by_kind: OnceLock<Places>,
    /// The places in `messages` of the structs of each kind.
    #[serde(skip)]
    messages_by_kind: OnceLock<Places>,
}

/// A resource or subresource, as discovery describes it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    /// Where it is served: `apps/v1`.
    #[serde(skip_serializing)]
    pub api_version: &'static str,
    /// `deployments`, or `deployments/scale`.
    pub name: &'static str,
    /// `deployment`.
    pub singular_name: &'static str,
    /// The kind of its bodies.
    pub kind: &'static str,
    /// The group of that kind, if it is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<&'static str>,
    /// The version of that kind, if it is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<&'static str>,
    /// Whether it lives in namespaces.
    pub namespaced: bool,
    /// What can be done with it.
    pub verbs: Vec<&'static str>,
    /// `deploy`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub short_names: Vec<&'static str>,
    /// `all`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub categories: Vec<&'static str>,
    #[serde(skip)]
    message: OnceLock<Option<&'static Message>>,
    #[serde(skip)]
    as_kind: OnceLock<Kind>,
}

/// A struct.
#[derive(Default, Deserialize)]
pub struct Message {
    /// Its name in OpenAPI.
    pub name: &'static str,
    /// The API version and name of each kind that it is.
    pub kinds: Vec<(&'static str, &'static str)>,
    /// Whether it is replaced only as a whole.
    pub atomic: bool,
    /// In the order of their names.
    pub fields: Vec<Field>,
    #[serde(skip)]
    by_number: OnceLock<Vec<Option<u8>>>,
    /// The [`tag`] of each field's name.
    #[serde(skip)]
    tags: OnceLock<Vec<u32>>,
    /// The places of the fields that Go writes even if they are not set.
    #[serde(skip)]
    always_written: OnceLock<Vec<usize>>,
}

/// A field of a [`Message`].
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Field {
    /// Its name in JSON.
    pub name: &'static str,
    /// What it holds.
    pub shape: Shape,
    /// Its protobuf number, after those of the structs that JSON inlines.
    pub numbers: Vec<u32>,
    /// Whether its zero value differs from its absence.
    pub pointer: bool,
    /// Whether OpenAPI calls it required.
    pub required: bool,
    /// What the server writes if it is absent.
    pub default: Option<Value>,
    /// The only values that it may have, if there is such a list.
    pub values: Vec<&'static str>,
    /// How a strategic merge patch treats it: `merge`, `retainKeys`, `replace`.
    pub patch_strategy: &'static str,
    /// The field by which such a patch finds an item.
    pub merge_key: Option<&'static str>,
    /// How server-side apply treats a list: `atomic`, `set` or `map`.
    pub list_type: Option<&'static str>,
    /// The fields by which it finds an item.
    pub list_keys: Vec<&'static str>,
    /// How it treats a map: `atomic` or `granular`.
    pub map_type: Option<&'static str>,
}

/// The type of a value.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub enum Shape {
    /// Text.
    String,
    /// Base64 text.
    Bytes,
    /// True or false.
    Boolean,
    /// A 32-bit integer.
    Int32,
    /// A 64-bit integer.
    Int64,
    /// A number.
    Double,
    /// An instant, in seconds.
    Time,
    /// An instant, in microseconds.
    MicroTime,
    /// A [`crate::Quantity`].
    Quantity,
    /// A 32-bit integer, or text.
    IntOrString,
    /// Anything.
    #[default]
    Json,
    /// An object without fields.
    Empty,
    /// In a CustomResourceDefinition: the first shape, which is a schema, or else the second.
    Either(Box<[Shape; 2]>),
    /// A list.
    List(Box<Shape>),
    /// A map with text for keys.
    Map(Box<Shape>),
    /// A struct.
    Message(Link),
}

/// The name of a [`Message`], looked up on first use.
pub struct Link(String, OnceLock<&'static Message>);

impl Schema {
    /// The schema that is compiled in.
    pub fn get() -> &'static Self {
        &SCHEMA
    }

    /// A resource, or with `deployments/scale` a subresource.
    pub fn resource(&self, api_version: &str, name: &str) -> Option<&Resource> {
        let places = self.by_name.get_or_init(|| places(self.resources.iter().map(|it| [it.name])));
        named(places, name, &self.resources).find(|it| it.api_version == api_version)
    }

    /// The resource in which objects of a kind are kept.
    fn resource_of(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let kind_of = |it: &Resource| (!it.name.contains('/')).then_some(it.kind);
        let places = self.by_kind.get_or_init(|| places(self.resources.iter().map(kind_of)));
        named(places, kind, &self.resources).find(|it| it.api_version == api_version)
    }

    /// The struct of a kind.
    pub fn message_of(&self, api_version: &str, kind: &str) -> Option<&Message> {
        let kinds = self.messages.iter().map(|message| message.kinds.iter().map(|(_, kind)| *kind));
        let places = self.messages_by_kind.get_or_init(|| places(kinds));
        named(places, kind, &self.messages).find(|it| it.kinds.contains(&(api_version, kind)))
    }

    /// Every kind whose objects are stored.
    pub fn stored_kinds(&self) -> impl Iterator<Item = Kind> {
        self.resources.iter().filter(|it| it.verbs.contains(&"watch")).map(Resource::as_kind)
    }
}

/// `names` has the names of each item of a list.
fn places(names: impl Iterator<Item = impl IntoIterator<Item = &'static str>>) -> Places {
    let mut places = Places::new();
    for (place, names) in names.enumerate() {
        names.into_iter().for_each(|name| places.entry(name).or_default().push(place));
    }
    places
}

fn named<'a, T>(
    places: &'a Places,
    name: &str,
    all: &'a [T],
) -> impl Iterator<Item = &'a T> + use<'a, T> {
    places.get(name).into_iter().flatten().map(|place| &all[*place])
}

/// Tells most names apart in one comparison.
fn tag(name: &str) -> u32 {
    let bytes = name.as_bytes();
    let at = |place: usize| bytes.get(place).copied().unwrap_or(0);
    u32::from_le_bytes([
        bytes.len() as u8,
        at(0),
        at(bytes.len() / 2),
        at(bytes.len().wrapping_sub(1)),
    ])
}

impl Resource {
    /// The kind of its objects. Not for subresources.
    pub fn as_kind(&self) -> Kind {
        *self
            .as_kind
            .get_or_init(|| Kind::new(self.api_version, self.kind, self.name, self.namespaced))
    }

    /// The struct of its bodies.
    pub fn message(&self) -> Option<&'static Message> {
        *self.message.get_or_init(|| {
            let other = self.group.zip(self.version).map(|(group, it)| format!("{group}/{it}"));
            Schema::get().message_of(other.as_deref().unwrap_or(self.api_version), self.kind)
        })
    }
}

impl Message {
    /// The place in `fields` of one whose first protobuf number is this.
    pub(crate) fn place_of(&self, number: u32) -> Option<usize> {
        let places = self.by_number.get_or_init(|| {
            let first = |field: &Field| field.numbers.first().copied();
            let place = |number| {
                self.fields.iter().position(|it| first(it) == Some(number))?.try_into().ok()
            };
            (0..=self.fields.iter().filter_map(first).max().unwrap_or(0)).map(place).collect()
        });
        places.get(number as usize).copied().flatten().map(usize::from)
    }

    /// The field of that name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let tags = self.tags.get_or_init(|| self.fields.iter().map(|it| tag(it.name)).collect());
        let (wanted, mut fields) = (tag(name), tags.iter().zip(&self.fields));
        fields.find(|(tag, field)| **tag == wanted && field.name == name).map(|(_, field)| field)
    }
}

impl Shape {
    /// The struct that it is, or that its items are.
    pub fn message(&self) -> Option<&'static Message> {
        match self {
            Self::Message(link) => Some(link.get()),
            Self::List(item) | Self::Map(item) => item.message(),
            _ => None,
        }
    }
}

impl Link {
    /// The struct.
    pub fn get(&self) -> &'static Message {
        static NOTHING: LazyLock<Message> = LazyLock::new(Message::default);
        self.1.get_or_init(|| {
            let messages = &Schema::get().messages;
            messages
                .binary_search_by_key(&&*self.0, |it| it.name)
                .map_or(&NOTHING, |at| &messages[at])
        })
    }
}

impl From<String> for Shape {
    fn from(name: String) -> Self {
        const SCHEMA: &str =
            "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps";
        let schema_or =
            |other: &str| Self::Either(Box::new([SCHEMA, other].map(|it| it.to_owned().into())));
        match &*name {
            "string" => Self::String,
            "bytes" => Self::Bytes,
            "boolean" => Self::Boolean,
            "int32" => Self::Int32,
            "int64" => Self::Int64,
            "double" => Self::Double,
            "time" => Self::Time,
            "micro-time" => Self::MicroTime,
            "quantity" => Self::Quantity,
            "int-or-string" => Self::IntOrString,
            "json" => Self::Json,
            "empty" => Self::Empty,
            "schema-or-boolean" => schema_or("boolean"),
            "schema-or-names" => schema_or("[]string"),
            "schema-or-schemas" => schema_or(&format!("[]{SCHEMA}")),
            _ => match name.split_at_checked(2) {
                Some(("[]", item)) => Self::List(Box::new(item.to_owned().into())),
                Some(("{}", value)) => Self::Map(Box::new(value.to_owned().into())),
                _ => Self::Message(Link(name, OnceLock::new())),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_in_the_table_can_be_found() {
        let schema = Schema::get();
        for message in &schema.messages {
            for field in &message.fields {
                assert!(message.field(field.name).is_some());
                assert!(
                    field.shape.message().is_none_or(|it| !it.name.is_empty()),
                    "{}",
                    field.name
                );
            }
        }
        for kind in schema.stored_kinds() {
            assert!(kind.resource().and_then(Resource::message).is_some(), "{kind}");
        }
        assert!(schema.stored_kinds().any(|kind| kind == Kind::DEPLOYMENT));
    }
}
