//! Random objects, each as JSON and as the protobuf that Go would write. It shares no code with
//! the reader. The fuzzer takes its seeds from this file.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::schema::{Field, Message, Shape};

/// A request body of that kind, and its JSON.
pub(crate) fn object(rng: &mut Rng, of: &Message, kind: (&str, &str)) -> (Vec<u8>, Value) {
    let (content, mut json) = message(rng, of, 5);
    json["apiVersion"] = kind.0.into();
    json["kind"] = kind.1.into();
    (envelope(kind, &content), json)
}

pub(crate) fn envelope((api_version, kind): (&str, &str), content: &[u8]) -> Vec<u8> {
    let type_meta = [bytes(1, api_version.as_bytes()), bytes(2, kind.as_bytes())].concat();
    [b"k8s\0".to_vec(), bytes(1, &type_meta), bytes(2, content)].concat()
}

pub(crate) fn bytes(number: u32, content: &[u8]) -> Vec<u8> {
    [varint(u64::from(number) << 3 | 2), varint(content.len() as u64), content.to_vec()].concat()
}

pub(crate) fn integer(number: u32, value: i64) -> Vec<u8> {
    [varint(u64::from(number) << 3), varint(value.cast_unsigned())].concat()
}

pub(crate) fn double(number: u32, value: f64) -> Vec<u8> {
    [varint(u64::from(number) << 3 | 1), value.to_le_bytes().to_vec()].concat()
}

fn varint(value: u64) -> Vec<u8> {
    match value {
        ..0x80 => vec![value as u8],
        _ => [vec![value as u8 | 0x80], varint(value >> 7)].concat(),
    }
}

fn message(rng: &mut Rng, of: &Message, depth: u32) -> (Vec<u8>, Value) {
    let (mut records, mut json) = (Vec::new(), Map::new());
    for field in &of.fields {
        let Some(number) = field.numbers.last() else { continue };
        if depth > 0 && rng.usize(..of.fields.len()) < 4 {
            let (record, value) = value(rng, *number, &field.shape, depth - 1);
            records.push((&field.numbers[..], record));
            if is_in_json(field, &value) {
                json.insert(field.name.to_owned(), value);
            }
        }
    }
    rng.shuffle(&mut records);
    let of_a_newer_release = if rng.u8(..8) == 0 { bytes(9999, b"?") } else { Vec::new() };
    ([nest(records), of_a_newer_release].concat(), json.into())
}

/// Wraps the fields of each inlined struct in one record.
fn nest(records: Vec<(&[u32], Vec<u8>)>) -> Vec<u8> {
    let (mut encoded, mut inlined) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (numbers, record) in records {
        match numbers {
            [outer, _, ..] => inlined.entry(*outer).or_default().push((&numbers[1..], record)),
            _ => encoded.extend(record),
        }
    }
    encoded.extend(inlined.into_iter().flat_map(|(number, inner)| bytes(number, &nest(inner))));
    encoded
}

fn is_in_json(field: &Field, value: &Value) -> bool {
    let is_struct = matches!(field.shape, Shape::IntOrString);
    field.pointer || is_struct || ![json!(""), json!(0), json!(false)].contains(value)
}

fn value(rng: &mut Rng, number: u32, shape: &Shape, depth: u32) -> (Vec<u8>, Value) {
    let wrapped = |(content, json): (Vec<u8>, Value)| (bytes(number, &content), json);
    let text = pick(rng, &["", "web", "é\0\"", "25%"]);
    let large = rng.i64(..) >> rng.u32(..64);
    let small = i64::from(rng.i32(..) >> rng.u32(..32));
    match shape {
        Shape::String => wrapped((text.into(), text.into())),
        Shape::Bytes => {
            let (raw, base64) = pick(rng, &[(&b""[..], ""), (b"\xff", "/w=="), (b"abc", "YWJj")]);
            wrapped((raw.into(), base64.into()))
        }
        Shape::Boolean => (integer(number, small & 1), (small & 1 == 1).into()),
        Shape::Int32 => (integer(number, small), small.into()),
        Shape::Int64 => (integer(number, large), large.into()),
        Shape::Double => (double(number, small as f64 + 0.5), (small as f64 + 0.5).into()),
        Shape::Time => wrapped(time(rng, 0, "")),
        Shape::MicroTime => wrapped(time(rng, 120_000, ".000120")),
        Shape::Quantity => {
            let quantity = pick(rng, &["0", "250m", "1.5Gi"]);
            wrapped((bytes(1, quantity.as_bytes()), quantity.into()))
        }
        Shape::IntOrString => {
            let (form, json) = if rng.bool() { (0, small.into()) } else { (1, text.into()) };
            let content = [integer(1, form), integer(2, small), bytes(3, text.as_bytes())];
            wrapped((content.concat(), json))
        }
        Shape::Json => {
            let json = json!({text: [large, null]});
            wrapped((bytes(1, json.to_string().as_bytes()), json))
        }
        Shape::Empty => wrapped((Vec::new(), json!({}))),
        Shape::Either(shapes) => {
            let numbers = if matches!(shapes[1], Shape::Boolean) { [2, 1] } else { [1, 2] };
            let side = rng.usize(..2);
            wrapped(value(rng, numbers[side], &shapes[side], depth))
        }
        Shape::Message(link) => wrapped(message(rng, link.get(), depth)),
        Shape::List(item) => {
            let items = (0..rng.usize(1..3)).map(|_| value(rng, number, item, depth));
            let (records, items): (Vec<_>, Vec<_>) = items.unzip();
            (records.concat(), items.into())
        }
        Shape::Map(shape) => {
            let entries = ["key", text].map(|key| entry(rng, key, shape, depth));
            let records = entries.iter().flat_map(|(content, _)| bytes(number, content)).collect();
            (records, entries.into_iter().map(|(_, entry)| entry).collect())
        }
    }
}

fn entry(rng: &mut Rng, key: &str, shape: &Shape, depth: u32) -> (Vec<u8>, (String, Value)) {
    let is_list = matches!(shape, Shape::List(_));
    let (record, json) = value(rng, if is_list { 1 } else { 2 }, shape, depth);
    let record = if is_list { bytes(2, &record) } else { record };
    ([bytes(1, key.as_bytes()), record].concat(), (key.to_owned(), json))
}

fn time(rng: &mut Rng, nanos: i64, fraction: &str) -> (Vec<u8>, Value) {
    let instants = [
        (-1, "1969-12-31T23:59:59"),
        (0, "1970-01-01T00:00:00"),
        (1_000_000_000, "2001-09-09T01:46:40"),
        (253_402_300_799, "9999-12-31T23:59:59"),
    ];
    let (seconds, text) = pick(rng, &instants);
    ([integer(1, seconds), integer(2, nanos)].concat(), format!("{text}{fraction}Z").into())
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
