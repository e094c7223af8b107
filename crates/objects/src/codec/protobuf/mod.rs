//! Kubernetes' protobuf, read as if it were its JSON.

#[cfg(test)]
mod oracle;
#[cfg(test)]
mod properties;
mod reader;
#[cfg(test)]
pub(crate) mod samples;
mod stream;
mod wire;

use std::fmt;

use serde::de::DeserializeOwned;
use serde::de::value::MapAccessDeserializer;
use serde_json::Value;

use self::reader::Fields;
pub use self::stream::{ListPiece, ListReader, WatchFrame};
use self::wire::Payload;
use crate::schema::{Message, Schema};

const MAGIC: &[u8] = b"k8s\0";

/// Bytes that are not what they claim to be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid protobuf: {0}")]
pub struct InvalidProtobuf(String);

/// One struct, without an envelope.
#[derive(Clone, Copy)]
pub struct Protobuf<'a> {
    /// What it is.
    pub message: &'static Message,
    /// Its fields.
    pub bytes: &'a [u8],
}

impl<'a> Protobuf<'a> {
    /// Reads the fields that `T` has, by their names in JSON.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, InvalidProtobuf> {
        T::deserialize(MapAccessDeserializer::new(Fields::new(self.message, self.bytes, 0)))
    }
}

impl fmt::Debug for Protobuf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {} bytes", self.message.name, self.bytes.len())
    }
}

/// The type and the object, as fields 1 and 2.
fn envelope(body: &[u8]) -> Result<Payload<'_>, InvalidProtobuf> {
    Ok(Payload::Bytes(body.strip_prefix(MAGIC).ok_or("it does not begin with k8s")?))
}

/// Decodes a request body, whose envelope says what kind it is.
pub fn decode_protobuf(body: &[u8]) -> Result<Value, InvalidProtobuf> {
    let envelope = envelope(body)?;
    let type_meta = envelope.bytes_at(1)?;
    let (api_version, kind) = (type_meta.bytes_at(1)?.text()?, type_meta.bytes_at(2)?.text()?);
    // A WatchEvent has a kind's name, but it is no object and has no field for that name.
    let message =
        Schema::get().message_of(api_version, kind).filter(|it| it.field("kind").is_some());
    let message =
        message.ok_or_else(|| InvalidProtobuf(format!("unknown kind {api_version} {kind}")))?;
    let mut object: serde_json::Map<_, _> =
        Protobuf { message, bytes: envelope.bytes_at(2)?.bytes()? }.decode()?;
    object.insert("apiVersion".to_owned(), api_version.into());
    object.insert("kind".to_owned(), kind.into());
    Ok(object.into())
}

impl From<&str> for InvalidProtobuf {
    fn from(cause: &str) -> Self {
        Self(cause.to_owned())
    }
}

impl serde::de::Error for InvalidProtobuf {
    fn custom<T: std::fmt::Display>(cause: T) -> Self {
        Self(cause.to_string())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn bytes(number: u8, content: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, content.len() as u8], content].concat()
    }

    fn pod() -> Vec<u8> {
        let entry = |key: &[u8], value: &[u8]| [bytes(1, key), bytes(2, value)].concat();
        let labels = [bytes(11, &entry(b"a", b"1")), bytes(11, &entry(b"b", b""))].concat();
        let metadata = [bytes(1, b"web"), bytes(2, b""), bytes(8, &[8, 60]), labels].concat();
        let inlined_source = bytes(2, &bytes(2, b""));
        let volume = bytes(1, &[bytes(1, b"tmp"), inlined_source].concat());
        let resources = bytes(8, &bytes(1, &entry(b"cpu", &bytes(1, b"250m"))));
        // The grace period is a pointer, so its 0 counts. `hostNetwork` is not.
        let spec = [volume, bytes(2, &resources), vec![4 << 3, 0, 11 << 3, 0]].concat();
        let type_meta = bytes(1, &entry(b"v1", b"Pod"));
        [b"k8s\0".to_vec(), type_meta, bytes(2, &[bytes(1, &metadata), bytes(2, &spec)].concat())]
            .concat()
    }

    #[test]
    fn it_reads_as_the_json_of_the_same_object() {
        let expected = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "web", "creationTimestamp": "1970-01-01T00:01:00Z", "labels": {"a": "1", "b": ""}},
            "spec": {
                "volumes": [{"name": "tmp", "emptyDir": {}}],
                "containers": [{"resources": {"limits": {"cpu": "250m"}}}],
                "terminationGracePeriodSeconds": 0,
            },
        });
        assert_eq!(decode_protobuf(&pod()), Ok(expected));
    }

    #[test]
    fn a_body_that_is_cut_short_is_refused() {
        let whole = pod();
        for length in 20..whole.len() {
            assert!(decode_protobuf(&whole[..length]).is_err(), "{length}");
        }
    }
}
