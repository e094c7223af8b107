//! The protobuf descriptors that kube-apiserver carries, gzipped, in its binary.

use std::collections::BTreeMap;
use std::io::Read;

use flate2::read::GzDecoder;
use prost::Message as _;

/// The header that Go's gzip writes at its best compression.
const GZIP_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\x02\xff";

#[derive(prost::Message)]
struct File {
    #[prost(string, tag = "2")]
    package: String,
    #[prost(message, repeated, tag = "4")]
    messages: Vec<Message>,
}

#[derive(prost::Message)]
struct Message {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, repeated, tag = "2")]
    fields: Vec<Field>,
}

#[derive(prost::Message)]
struct Field {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(uint32, tag = "3")]
    number: u32,
    #[prost(string, tag = "6")]
    type_name: String,
    #[prost(message, optional, tag = "8")]
    options: Option<Options>,
}

#[derive(prost::Message)]
struct Options {
    /// gogoproto's extension, which is false unless the Go field is a pointer.
    #[prost(bool, optional, tag = "65001")]
    nullable: Option<bool>,
}

/// Where a JSON field is in its message.
pub(super) struct Place {
    /// Its number, after those of the structs that JSON inlines.
    pub(super) numbers: Vec<u32>,
    pub(super) is_pointer: bool,
}

pub(super) struct Descriptors(BTreeMap<String, Vec<Field>>);

impl Descriptors {
    pub(super) fn find_in(binary: &[u8]) -> Self {
        let starts = (0..binary.len()).filter(|at| binary[*at..].starts_with(GZIP_HEADER));
        // Other data can begin in the same way, and is passed over.
        let files = starts.filter_map(|at| {
            let mut bytes = Vec::new();
            GzDecoder::new(&binary[at..]).read_to_end(&mut bytes).ok()?;
            File::decode(&*bytes).ok()
        });
        let messages = files.flat_map(|File { package, messages }| {
            messages
                .into_iter()
                .map(move |message| (format!(".{package}.{}", message.name), message.fields))
        });
        Self(messages.collect())
    }

    /// Finds a property of an OpenAPI type, whose properties are `all`.
    pub(super) fn place(&self, type_name: &str, property: &str, all: &[&String]) -> Option<Place> {
        let message = type_name.replacen("io.k8s.", ".k8s.io.", 1).replace('-', "_");
        self.place_in(&message, property, all)
    }

    fn place_in(&self, message: &str, property: &str, all: &[&String]) -> Option<Place> {
        let fields = self.0.get(message)?;
        if let Some(field) = fields.iter().find(|field| is_named(field, property)) {
            let is_pointer = field.options.as_ref().and_then(|it| it.nullable).unwrap_or(true);
            return Some(Place { numbers: vec![field.number], is_pointer });
        }
        let mut inlined =
            fields.iter().filter(|field| !all.iter().any(|other| is_named(field, other)));
        inlined.find_map(|field| {
            let mut place = self.place_in(&field.type_name, property, all)?;
            place.numbers.insert(0, field.number);
            Some(place)
        })
    }
}

/// Protobuf and JSON spell a few names with other capitals and punctuation.
fn is_named(field: &Field, property: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(['-', '$', '_'], "");
    letters(&field.name) == letters(property)
}
