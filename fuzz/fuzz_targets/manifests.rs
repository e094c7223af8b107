//! The input is read as a manifest, and as the body of a request.

#![no_main]

#[path = "../../crates/objects/src/manifest/oracle.rs"]
mod oracle;

use rollcall_objects::manifest::{Document, LoadError, Manifest, read_yaml};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let last_line = bytes.len() as u64 + 1;
    if let Err(error) = read_yaml(bytes) {
        assert!((1..=last_line).contains(&error.line), "{error}");
    }
    oracle::check(bytes);
    let files = [Manifest { name: String::new(), bytes: bytes.to_vec() }];
    // Whatever was read can be found again.
    for document in Document::read(&files).into_iter().flatten() {
        let error = document.object().err().unwrap_or_else(|| document.origin.error("kind", ""));
        assert!(error.0[0].line.is_some_and(|line| line <= last_line), "{error}");
    }
});
