//! Which state of which object some JSON is, found without reading the rest of it.

use std::fmt;

use serde::de::{DeserializeSeed, Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::codec::{InvalidProtobuf, Protobuf};
use crate::{Key, ResourceVersion, Text};

/// Which state of which object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Where the object is.
    pub key: Key,
    /// Which object of that name it is.
    pub uid: Text,
    /// Which of its states.
    pub version: ResourceVersion,
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Part {
    Namespace,
    Name,
    Uid,
    ResourceVersion,
    #[serde(other)]
    Other,
}

impl Identity {
    /// Stops at the last of its four fields. Most of the metadata, `managedFields`, comes later.
    pub(crate) fn of_json(json: &str) -> Result<Self, serde_json::Error> {
        let mut found = None;
        let reader = UntilField("metadata", UntilIdentity(&mut found));
        let rest = serde_json::Deserializer::from_str(json).deserialize_map(reader);
        found.ok_or_else(|| missing("metadata", rest))
    }

    pub(crate) fn of_protobuf(object: Protobuf<'_>) -> Result<Self, InvalidProtobuf> {
        let mut found = None;
        object.metadata_with(UntilIdentity(&mut found))?;
        Ok(found.unwrap_or_default())
    }
}

struct UntilIdentity<'f>(&'f mut Option<Identity>);

impl<'a> DeserializeSeed<'a> for UntilIdentity<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, metadata: D) -> Result<(), D::Error> {
        metadata.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for UntilIdentity<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("metadata")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        let (mut namespace, mut name, mut uid, mut version) = (None, None, None, None);
        while (namespace.is_none() || name.is_none() || uid.is_none() || version.is_none())
            && let Some(part) = fields.next_key()?
        {
            match part {
                Part::Namespace => namespace = Some(fields.next_value()?),
                Part::Name => name = Some(fields.next_value()?),
                Part::Uid => uid = Some(fields.next_value()?),
                Part::ResourceVersion => version = Some(fields.next_value()?),
                Part::Other => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        let [namespace, name, uid] = [namespace, name, uid].map(Option::unwrap_or_default);
        let version = version.unwrap_or_default();
        *self.0 = Some(Identity { key: Key { namespace, name }, uid, version });
        Ok(())
    }
}

/// Reads one field of an object, and nothing after it. Servers write the bulk last.
pub fn field_of<'a, T: Deserialize<'a>>(
    json: &'a str,
    name: &'static str,
) -> Result<T, serde_json::Error> {
    let mut found = None;
    let reader = UntilField(name, Keep(&mut found));
    let rest = serde_json::Deserializer::from_str(json).deserialize_map(reader);
    found.ok_or_else(|| missing(name, rest))
}

/// Stopping early is an error to the parser, which matters only if nothing was found.
fn missing(name: &'static str, rest: Result<(), serde_json::Error>) -> serde_json::Error {
    rest.err().unwrap_or_else(|| serde_json::Error::missing_field(name))
}

struct Keep<'f, T>(&'f mut Option<T>);

impl<'a, T: Deserialize<'a>> DeserializeSeed<'a> for Keep<'_, T> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, metadata: D) -> Result<(), D::Error> {
        T::deserialize(metadata).map(|it| *self.0 = Some(it))
    }
}

struct UntilField<S>(&'static str, S);

impl<'a, S: DeserializeSeed<'a, Value = ()>> Visitor<'a> for UntilField<S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(name) = fields.next_key::<&str>()? {
            if name == self.0 {
                return fields.next_value_seed(self.1);
            }
            fields.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
