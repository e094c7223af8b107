//! The input is a quantity.

#![no_main]

#[path = "../../crates/objects/src/quantity/oracle.rs"]
mod oracle;

use rollcall_objects::Quantity;

libfuzzer_sys::fuzz_target!(|text: &str| {
    oracle::check(text);
});
