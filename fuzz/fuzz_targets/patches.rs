//! The input is a JSON list of a pod and a patch.

#![no_main]

#[path = "../../crates/objects/src/patch/oracle.rs"]
mod oracle;

use rollcall_objects::{Kind, patch, schema};

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    if let Ok((pod, patch)) = serde_json::from_slice(json) {
        oracle::check_merge_patch(&pod, &patch);
        oracle::check_strategic_merge(&pod, &patch);
    }
});
