//! The input is a request body.

#![no_main]

#[path = "../../crates/objects/src/protobuf/oracle.rs"]
mod oracle;

use rollcall_objects::{decode_protobuf, schema};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    oracle::check(body);
});
