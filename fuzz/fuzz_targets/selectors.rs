//! The input is a selector, and then a `key=value` label on each further line.

#![no_main]

#[path = "../../crates/objects/src/meta/selector_syntax/oracle.rs"]
mod oracle;

use rollcall_objects::{LabelSelector, Labels, names};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (selector, labels) = text.split_once('\n').unwrap_or((text, ""));
    oracle::check(selector, &labels.lines().filter_map(|it| it.split_once('=')).collect());
});
