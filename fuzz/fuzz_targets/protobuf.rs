//! The input is a request body.

#![no_main]

#[path = "../../crates/objects/src/codec/protobuf/oracle.rs"]
mod oracle;

use rollcall_objects::codec::decode_protobuf;
use rollcall_objects::schema;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    oracle::check(body);
});
