//! OpenAPI 2 as gnostic's protobuf, the only form in which kubectl reads it.

use prost::encoding::{bytes, string};
use rollcall_api::Fields;
use serde_json::Value;

/// A message under construction. The numbers are those of gnostic's `OpenAPIv2.proto`.
#[derive(Default)]
struct Message(Vec<u8>);

pub(super) fn encode(document: &Value) -> Vec<u8> {
    let info = Message::default()
        .text(1, &document["info"]["title"])
        .text(2, &document["info"]["version"]);
    Message::default()
        .text(1, &document["swagger"])
        .nest(2, [info])
        .nest(8, [named(2, &document["paths"], path)])
        .nest(9, [named(1, &document["definitions"], schema)])
        .0
}

fn path(item: &Value) -> Message {
    let methods = [(2, "get"), (4, "post"), (8, "patch")];
    methods.into_iter().fold(Message::default(), |message, (number, method)| {
        message.nest(number, item.get(method).map(operation))
    })
}

fn operation(operation: &Value) -> Message {
    let parameter = |it: &Value| {
        let query = Message::default().text(2, &it["in"]).text(4, &it["name"]).text(6, &it["type"]);
        query.within(3).within(2).within(1)
    };
    Message::default()
        .texts(7, &operation["consumes"])
        .nest(8, operation["parameters"].items().iter().map(parameter))
        .nest(13, extensions(operation))
}

fn schema(it: &Value) -> Message {
    let inner = |keyword| it.get(keyword).map(|child| schema(child).within(1));
    Message::default()
        .text(1, &it["$ref"])
        .text(2, &it["format"])
        .text(4, &it["description"])
        .texts(19, &it["required"])
        .nest(21, inner("additionalProperties"))
        .nest(22, it.get("type").map(|name| Message::default().text(1, name)))
        .nest(23, inner("items"))
        .nest(25, it.get("properties").map(|properties| named(1, properties, schema)))
        .nest(31, extensions(it))
}

/// A map, as a list of names and values.
fn named(number: u32, map: &Value, encode: fn(&Value) -> Message) -> Message {
    Message::default().nest(number, map.entries().map(|(name, value)| pair(name, encode(value))))
}

/// Each value is held as YAML, which JSON is.
fn extensions(object: &Value) -> impl Iterator<Item = Message> {
    let extensions = object.entries().filter(|(name, _)| name.starts_with("x-"));
    extensions
        .map(|(name, value)| pair(name, Message::default().text(2, &value.to_string().into())))
}

fn pair(name: &str, value: Message) -> Message {
    Message::default().text(1, &name.into()).nest(2, [value])
}

impl Message {
    fn text(mut self, number: u32, value: &Value) -> Self {
        if let Value::String(text) = value {
            string::encode(number, text, &mut self.0);
        }
        self
    }

    fn texts(self, number: u32, list: &Value) -> Self {
        list.items().iter().fold(self, |message, item| message.text(number, item))
    }

    fn nest(mut self, number: u32, messages: impl IntoIterator<Item = Self>) -> Self {
        messages.into_iter().for_each(|message| bytes::encode(number, &message.0, &mut self.0));
        self
    }

    fn within(self, number: u32) -> Self {
        Self::default().nest(number, [self])
    }
}
