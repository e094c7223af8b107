//! `admissionregistration.k8s.io`: what configures webhooks and admission policies.

mod matching;
pub(super) mod policy;
pub(super) mod webhook;

use super::Strategy;

const SHARED: Strategy =
    Strategy { has_generation: true, needs_resource_version: true, ..Strategy::PLAIN };

const FAILURE_POLICIES: [&str; 2] = ["Fail", "Ignore"];
