//! The input is a message of a scheduler, or of an API server's admission.

#![no_main]

use rollcall_objects::status::{AdmissionError, StatusError};
use rollcall_scheduler::FitError;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert!(text.starts_with(&FitError::from(text).to_string()));
    if let Some(AdmissionError::ExceededQuota(quota)) = StatusError::unanswered(text).admission() {
        let again = StatusError::unanswered(format!("pods is forbidden: {quota}")).admission();
        assert!(
            matches!(again, Some(AdmissionError::ExceededQuota(it)) if it.quota == quota.quota)
        );
    }
});
