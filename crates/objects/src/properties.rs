//! Every view reads whatever Go's types can hold, which is more than any validation lets through.

use std::fmt::Debug;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::apps::*;
use crate::batch::*;
use crate::codec::protobuf::samples;
use crate::codec::{Decoder, Encoded, Protobuf};
use crate::node::*;
use crate::pod::*;
use crate::policy::*;
use crate::schema::{Message, Shape};
use crate::storage::*;
use crate::{Kind, Source, View};

const SEEDS: u64 = 150;

/// An object as a server could write it: each field absent, at its zero or at an extreme.
fn message(rng: &mut Rng, of: &Message) -> Value {
    let mut fields = Map::new();
    // Views keep a template unread, and a pod's spec has hundreds of fields.
    let share = if of.fields.len() > 20 { 2 } else { 6 };
    for field in of.fields.iter().filter(|field| field.name != "fieldsV1") {
        let is_collection = matches!(field.shape, Shape::List(_) | Shape::Map(_));
        let value = match field.name {
            "resourceVersion" => json!("7"),
            "metadata" => value(rng, &field.shape),
            _ if rng.u8(..8) >= share => continue,
            // Go writes null for an empty list that it may not omit.
            _ if is_collection && field.required && rng.u8(..3) == 0 => Value::Null,
            _ if !field.values.is_empty() && rng.bool() => json!(rng.choice(&field.values)),
            _ => value(rng, &field.shape),
        };
        fields.insert(field.name.to_owned(), value);
    }
    fields.into()
}

fn value(rng: &mut Rng, shape: &Shape) -> Value {
    let choices = match shape {
        Shape::String => json!(["", "True", "DisruptionTarget", "-1", "3-1,x", "é\0", "25%"]),
        Shape::Bytes => json!(["", "YWJj"]),
        Shape::Boolean => json!([false, true]),
        Shape::Int32 | Shape::Double => json!([i32::MIN, -1, 0, 1, i32::MAX]),
        Shape::Int64 => json!([i64::MIN, -1, 0, 1, i64::MAX]),
        Shape::Time | Shape::MicroTime => {
            json!([null, "-0001-12-31T23:00:00Z", "2026-01-01T00:00:00Z", "10000-01-01T01:00:00Z"])
        }
        Shape::Quantity => json!(["0", "-1", "1e100", "9223372036854775807", "1n"]),
        Shape::IntOrString => json!([-1, 0, i32::MAX, "", "-5%", "x"]),
        Shape::Json | Shape::Empty | Shape::Either(_) => json!([null, 1, {"spec": 1}]),
        Shape::Message(link) => return message(rng, link.get()),
        Shape::List(item) => return (0..rng.u8(1..3)).map(|_| value(rng, item)).collect(),
        Shape::Map(item) => return json!({"key": value(rng, item)}),
    };
    choices[rng.usize(..choices.as_array().unwrap().len())].clone()
}

fn reads_any_json<V: View + Debug>(Source { kind, .. }: Source<V>) {
    for seed in 0..SEEDS {
        let object = message(&mut Rng::with_seed(seed), kind.message().unwrap()).to_string();
        let read = V::decode(&Decoder::new(&object), None);
        assert!(read.is_ok(), "{kind}, seed {seed}: {read:?}\n{object}");
    }
}

#[test]
fn every_view_reads_any_object_of_its_kind() {
    reads_any_json(CONTROLLER_REVISIONS);
    reads_any_json(CRON_JOBS);
    reads_any_json(DAEMON_SETS);
    reads_any_json(DEPLOYMENTS);
    reads_any_json(DISRUPTION_BUDGETS);
    reads_any_json(JOBS);
    reads_any_json(JOB_PODS);
    reads_any_json(NODES);
    reads_any_json(NODE_INFOS);
    reads_any_json(PODS);
    reads_any_json(POD_INFOS);
    reads_any_json(REPLICA_SETS);
    reads_any_json(REPLICATION_CONTROLLERS);
    reads_any_json(RESOURCE_QUOTAS);
    reads_any_json(RUNTIME_CLASSES);
    reads_any_json(STATEFUL_SETS);
    reads_any_json(CLAIM_METADATA);
}

#[test]
fn a_pod_is_read_from_protobuf_whatever_its_conditions_hold() {
    let message = Kind::POD.message().unwrap();
    let topic = samples::bytes(1, Pod::DISRUPTION_TARGET.as_bytes());
    let year_30000 = samples::bytes(4, &samples::integer(1, 900_000_000_000));
    for rest in [samples::bytes(2, b""), samples::bytes(6, b"\xff"), year_30000] {
        let disrupted = [topic.clone(), samples::bytes(2, b"True")].concat();
        let conditions =
            [disrupted, [topic.clone(), rest].concat()].map(|it| samples::bytes(2, &it));
        let name = samples::bytes(1, &samples::bytes(1, b"web"));
        let bytes = &[name, samples::bytes(3, &conditions.concat())].concat();
        let pod = &Decoder::new(Encoded::protobuf(Protobuf { message, bytes }));
        assert_eq!(JobPod::decode(pod, None).unwrap().run.conditions.len(), 2);
        assert!(Pod::decode(pod, None).unwrap().conditions_if_disrupted.is_some());
    }
}
