//! Seeded tests of the reader against an independent encoder.

use std::fmt::Debug;

use fastrand::Rng;
use serde_json::Value;

use super::oracle::check;
use super::samples::{bytes, double, envelope, integer, object};
use super::{Protobuf, decode_protobuf};
use crate::codec::{Decoder, Encoded};
use crate::node::Node;
use crate::pod::Pod;
use crate::schema::Schema;
use crate::{Kind, View};

const POD: (&str, &str) = ("v1", "Pod");

fn one_of_each_kind(seed: u64) -> impl Iterator<Item = (Vec<u8>, Value)> {
    let mut rng = Rng::with_seed(seed);
    let messages = Schema::get().messages.iter().filter(|it| it.field("kind").is_some());
    messages.filter_map(move |it| Some(object(&mut rng, it, *it.kinds.first()?)))
}

/// A CustomResourceDefinition with these records for its schema.
fn definition(schema: &[u8]) -> Vec<u8> {
    let spec = [1, 4, 7, 2].iter().fold(schema.to_vec(), |inner, number| bytes(*number, &inner));
    envelope(("apiextensions.k8s.io/v1", "CustomResourceDefinition"), &spec)
}

#[test]
fn every_kind_reads_as_the_json_that_it_was_made_from_and_conforms() {
    for (body, json) in (0..3).flat_map(one_of_each_kind) {
        assert_eq!(decode_protobuf(&body).as_ref(), Ok(&json));
        assert!(check(&body), "{json}");
    }
}

#[test]
fn a_view_reads_the_same_from_protobuf_as_from_json() {
    fn compare<V: View + Debug>(kind: Kind) {
        let (mut rng, message, mut readable) = (Rng::with_seed(0), kind.message().unwrap(), 0);
        for _ in 0..300 {
            let (body, json) = object(&mut rng, message, (kind.api_version(), kind.name()));
            let bytes = super::envelope(&body).unwrap().bytes_at(2).unwrap().bytes().unwrap();
            let from_json = V::decode(&Decoder::new(&json.to_string()), None).ok();
            let from_protobuf =
                V::decode(&Decoder::new(Encoded::protobuf(Protobuf { message, bytes })), None).ok();
            assert_eq!(from_protobuf, from_json, "{json}");
            readable += usize::from(from_json.is_some_and(|it| !it.meta().labels.is_empty()));
        }
        assert!(readable > 10, "{kind}: {readable}");
    }
    compare::<Pod>(Kind::POD);
    compare::<Node>(Kind::NODE);
}

#[test]
fn a_damaged_body_is_refused_or_conforms() {
    let (mut rng, mut verdicts) = (Rng::with_seed(0), [0, 0]);
    for (body, _) in one_of_each_kind(10) {
        for _ in 0..8 {
            let (mut damaged, at) = (body.clone(), rng.usize(..body.len()));
            match rng.u8(..4) {
                0 => damaged.truncate(at),
                1 => damaged[at] = rng.u8(..),
                _ => damaged[at] ^= 1 << rng.u8(..8),
            }
            verdicts[usize::from(check(&damaged))] += 1;
        }
    }
    assert!(verdicts.iter().all(|count| *count > 50), "{verdicts:?}");
}

#[test]
fn a_list_in_two_parts_is_refused_rather_than_halved() {
    let metadata = [bytes(14, b"first"), bytes(1, b"web"), bytes(14, b"second")].concat();
    let error = decode_protobuf(&envelope(POD, &bytes(1, &metadata))).unwrap_err();
    assert_eq!(error.0, "the field finalizers comes in more than one piece");
}

#[test]
fn the_last_of_two_values_of_a_map_entry_counts() {
    let entry = [bytes(1, b"app"), bytes(2, b"old"), bytes(2, b"new")].concat();
    let pod = decode_protobuf(&envelope(POD, &bytes(1, &bytes(11, &entry)))).unwrap();
    assert_eq!(pod["metadata"]["labels"]["app"], "new");
}

#[test]
fn a_time_outside_the_years_0_to_9999_is_refused() {
    for seconds in [i64::MIN, -62_167_219_201, 253_402_300_800, i64::MAX] {
        let body = envelope(POD, &bytes(1, &bytes(8, &integer(1, seconds))));
        assert!(decode_protobuf(&body).is_err(), "{seconds}");
    }
}

#[test]
fn a_number_that_json_lacks_is_refused() {
    for (maximum, is_read) in [(1.5, true), (f64::NAN, false), (f64::INFINITY, false)] {
        assert_eq!(decode_protobuf(&definition(&double(9, maximum))).is_ok(), is_read, "{maximum}");
    }
}

#[test]
fn endless_nesting_is_refused() {
    let negations = (0..1000).fold(Vec::new(), |inner, _| bytes(28, &inner));
    assert_eq!(decode_protobuf(&definition(&negations)), Err("it is nested too deeply".into()));
}

#[test]
fn a_watch_event_is_not_an_object() {
    let body = envelope(("v1", "WatchEvent"), &bytes(1, b"ADDED"));
    assert_eq!(decode_protobuf(&body), Err("unknown kind v1 WatchEvent".into()));
}
