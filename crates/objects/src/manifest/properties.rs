//! Lists are read item by item just as they are whole, however they are damaged.

use fastrand::Rng;
use serde_json::json;

use super::{Document, Manifest, list, oracle};

const SEEDS: u64 = 4000;
const HEAD: &str = "apiVersion: v1\nitems:\n";
const ITEM: &str = "- apiVersion: v1\n  kind: Pod\n  metadata:\n    name: a\n";
const TAIL: &str = "kind: List\n";
/// Each may give a line that looks like the start of an item another meaning.
#[rustfmt::skip]
const LINES: [&str; 32] = [
    "  a: |\n", "  a: |+\n    b\n", "  a: >-\n    b\n\n", "  a: \"b\n", "  c\"\n", "  a: [b,\n",
    "  ]\n", "  a: &x {b: c}\n", "  b: *x\n", "  <<: *x\n", "  a: [b, -]\n", "  a: \u{fdd0}\n",
    "  a: \"\\uFDD0\"\n", "  a: b\r- c\n", "  a: b\r---\n", "\n", "\t\n", "# a\n", "  # a\n", "---\n",
    "...\n", "- \n", "-\n", "items:\n", "items: []\n", "a: '\n", "b'\n", "a: |\n", "kind: Pod\n",
    "<<: {items: []}\n", "- kind: List\n  items: []\n", "    name: 1\n",
];
const SIGNS: [&str; 12] =
    [",", "]", "[", "}", "{", "\"", ":", "1", " ", "\u{a0}", "\"items\":[],", "\n---\n"];

fn yaml(rng: &mut Rng) -> String {
    let text = [HEAD, &ITEM.repeat(rng.usize(1..5)), TAIL].concat();
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    for _ in 0..rng.usize(..4) {
        lines.insert(rng.usize(..=lines.len()), LINES[rng.usize(..LINES.len())]);
    }
    lines.concat().replace('\n', if rng.u8(..8) == 0 { "\r\n" } else { "\n" })
}

fn json(rng: &mut Rng) -> String {
    let item = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}});
    let kind = ["List", "PodList", "Pod"][rng.usize(..3)];
    let list = json!({"apiVersion": "v1", "items": vec![item; rng.usize(..3)], "kind": kind});
    let mut text = if rng.bool() { format!("{list:#}") } else { list.to_string() };
    let at = rng.usize(..=text.len());
    let end = text.len().min(at + rng.usize(..2));
    text.replace_range(at..end, if rng.bool() { SIGNS[rng.usize(..SIGNS.len())] } else { "" });
    text
}

#[test]
fn a_list_is_read_item_by_item_as_it_is_whole() {
    let mut taken_apart = [0; 2];
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (yaml, json) = (yaml(rng), json(rng));
        oracle::check(yaml.as_bytes());
        oracle::check(json.as_bytes());
        taken_apart[0] += u64::from(list::of_yaml::<()>(&yaml, 1).is_some());
        taken_apart[1] += u64::from(list::of_json::<()>(&json).is_some());
    }
    assert!(taken_apart.iter().all(|count| *count > SEEDS / 8), "{taken_apart:?}");
}

#[test]
fn a_mask_in_one_item_bears_on_the_others() {
    for other in ["  a: \u{fdd0}\n", "  # \u{fdd0}\n", "  a: \"\\uFDD0\"\n"] {
        for [first, last] in [[other, "  a: [b, -]\n"], ["  a: [b, -]\n", other]] {
            oracle::check([HEAD, ITEM, first, ITEM, last, TAIL].concat().as_bytes());
        }
    }
}

#[test]
fn items_keep_their_order_whichever_thread_reads_them() {
    let names: Vec<_> = (0..500).map(|number| format!("pod-{number}")).collect();
    let items: String =
        names.iter().map(|name| ITEM.replace(": a\n", &format!(": {name}\n"))).collect();
    let text = [HEAD, &items, TAIL].concat();
    assert_eq!(list::of_yaml::<()>(&text, 1).unwrap().items.len(), 499);
    let files = [Manifest { name: String::new(), bytes: text.into() }];
    let read: Vec<_> = Document::read(&files).unwrap().into_iter().map(|pod| pod.name).collect();
    assert_eq!(read, names);
}
