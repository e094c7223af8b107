//! The input is a request body.

#![no_main]

#[path = "../../crates/objects/src/codec/protobuf/oracle.rs"]
mod oracle;

use rollcall_objects::{codec, schema};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    oracle::check(body);
});
