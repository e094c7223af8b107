//! An object as a server sent it.

pub(crate) mod protobuf;

pub use protobuf::{InvalidProtobuf, ListPiece, ListReader, Protobuf, WatchFrame, decode_protobuf};

use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeOwned, Error as _};

use crate::FieldManager;
use crate::{Identity, field_of};

/// An object that is yet to be read. A view reads the same from either form.
#[derive(Clone, Copy, Debug)]
pub enum Encoded<'a> {
    /// With every field, known to rollcall or not.
    Json(&'a str),
    /// With the fields of the schema only. What a view leaves out is skipped unread.
    Protobuf(Protobuf<'a>),
}

impl Encoded<'_> {
    /// Reads the fields that `T` has.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        match self {
            Self::Json(json) => serde_json::from_str(json),
            Self::Protobuf(object) => object.decode().map_err(serde_json::Error::custom),
        }
    }

    /// Reads the object's `metadata`, and nothing after it.
    pub fn metadata<T: DeserializeOwned>(self) -> Result<T, serde_json::Error> {
        match self {
            Self::Json(json) => field_of(json, "metadata"),
            Self::Protobuf(object) => {
                object.metadata_with(PhantomData).map_err(serde_json::Error::custom)
            }
        }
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

    /// Which state of which object it is. That costs less than reading all its metadata.
    pub fn identity(self) -> Result<Identity, serde_json::Error> {
        match self {
            Self::Json(json) => Identity::of_json(json),
            Self::Protobuf(object) => {
                Identity::of_protobuf(object).map_err(serde_json::Error::custom)
            }
        }
    }
}

impl<'a, T: AsRef<str> + ?Sized> From<&'a T> for Encoded<'a> {
    fn from(json: &'a T) -> Self {
        Self::Json(json.as_ref())
    }
}
