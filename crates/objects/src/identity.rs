//! Which state of which object some JSON is, found without reading the rest of it.

use std::fmt;

use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{Key, Text, Version};

/// Which state of which object.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(from = "Wire")]
pub struct Identity {
    /// Where the object is.
    pub key: Key,
    /// Which object of that name it is.
    pub uid: Text,
    /// Which of its states.
    pub version: Version,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Wire {
    namespace: Text,
    name: Text,
    uid: Text,
    resource_version: Version,
}

impl From<Wire> for Identity {
    fn from(Wire { namespace, name, uid, resource_version }: Wire) -> Self {
        Self { key: Key { namespace, name }, uid, version: resource_version }
    }
}

/// Reads an object's `metadata`, and nothing after it. Servers write it before the bulk.
pub(crate) fn metadata_of<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, serde_json::Error> {
    let mut found = None;
    // Stopping early is an error to the parser, which matters only if nothing was found.
    let rest = serde_json::Deserializer::from_str(json).deserialize_map(UntilMetadata(&mut found));
    found.ok_or_else(|| rest.err().unwrap_or_else(|| serde_json::Error::missing_field("metadata")))
}

struct UntilMetadata<'f, T>(&'f mut Option<T>);

impl<'a, T: Deserialize<'a>> Visitor<'a> for UntilMetadata<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while self.0.is_none()
            && let Some(name) = fields.next_key::<&str>()?
        {
            match name {
                "metadata" => *self.0 = Some(fields.next_value()?),
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}
