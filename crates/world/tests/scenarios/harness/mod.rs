//! A cluster to act on as a user does, manifests for it, and rules to hold it to.

mod cluster;
mod manifest;
mod object;
mod queries;
pub(crate) mod rules;

pub(crate) use cluster::{BROKEN_IMAGE, Cluster};
pub(crate) use manifest::*;
pub(crate) use object::Object;
pub(crate) use rollcall_fixtures::{Manifest, containers, definition};
pub(crate) use rollcall_objects::Kind;
pub(crate) use rollcall_support::annotations::{CRASH, FAIL, READY, START_SECONDS, STOP_SECONDS};
pub(crate) use serde_json::{Value, json};
