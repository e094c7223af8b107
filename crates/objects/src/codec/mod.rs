//! Objects as a server sends them, in JSON or in protobuf.

mod decoder;
mod json;
mod memo;
pub(crate) mod protobuf;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub use self::decoder::Decoder;
pub use self::json::{Json, SharedSpec};
pub use self::memo::Memo;
pub use self::protobuf::{
    InvalidProtobuf, ListPiece, ListReader, Protobuf, WatchFrame, decode_protobuf,
};
use crate::{FieldManager, Identity};

/// An object that is yet to be read. A view reads the same from either form.
#[derive(Clone, Copy, Debug)]
pub struct Encoded<'a> {
    form: Form<'a>,
    identity: Option<&'a Identity>,
}

#[derive(Clone, Copy, Debug)]
enum Form<'a> {
    Json(&'a str),
    /// One whose spec is kept apart.
    Split(&'a Json, &'a SharedSpec),
    Protobuf(Protobuf<'a>),
}

impl<'a> Encoded<'a> {
    /// JSON has every field, known to rollcall or not.
    pub fn json(json: &'a str) -> Self {
        Self { form: Form::Json(json), identity: None }
    }

    /// Protobuf has the fields of the schema only. What a view leaves out is skipped unread.
    pub fn protobuf(object: Protobuf<'a>) -> Self {
        Self { form: Form::Protobuf(object), identity: None }
    }

    /// The same object, whose identity need not be read again.
    pub fn known_as(self, identity: &'a Identity) -> Self {
        Self { identity: Some(identity), ..self }
    }

    /// Reads the fields that `T` has.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        match self.form {
            Form::Json(json) => serde_json::from_str(json),
            Form::Split(json, _) => json.parse(),
            Form::Protobuf(object) => object.decode().map_err(serde_json::Error::custom),
        }
    }

    /// The object without its spec but for `nodeName`, and that spec, if they are kept apart.
    /// Otherwise the whole object.
    pub fn split(self) -> (Self, Option<&'a SharedSpec>) {
        match self.form {
            Form::Split(json, spec) => (Self { form: Form::Json(json.head()), ..self }, Some(spec)),
            _ => (self, None),
        }
    }

    /// Reads the object's `metadata`.
    pub fn metadata<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        #[derive(Deserialize)]
        struct Object<T> {
            metadata: T,
        }
        self.split().0.decode().map(|Object { metadata }| metadata)
    }

    /// Which state of which object it is.
    pub fn identity(self) -> Result<Identity, serde_json::Error> {
        self.identity.map_or_else(|| self.metadata(), |known| Ok(known.clone()))
    }

    /// Who made it, if this is the state in which it was made.
    pub fn creator(self) -> Result<Option<FieldManager>, serde_json::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Metadata {
            managed_fields: Vec<Entry>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Entry {
            manager: FieldManager,
        }
        let entries = self.metadata::<Metadata>()?.managed_fields;
        Ok(<[Entry; 1]>::try_from(entries).ok().map(|[only]| only.manager))
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Encoded<'a> {
    fn from(json: &'a T) -> Self {
        Self::json(json.as_ref())
    }
}

impl<'a> From<&'a Json> for Encoded<'a> {
    fn from(json: &'a Json) -> Self {
        let form = json.spec().map_or(Form::Json(json.head()), |spec| Form::Split(json, spec));
        Self { form, identity: None }
    }
}

/// The JSON of a value whose maps all have strings for keys.
#[expect(clippy::expect_used, reason = "only a map with other keys can fail, whatever the input")]
pub fn to_json(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("every key is a string")
}
