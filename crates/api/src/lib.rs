//! The rules of an in-memory Kubernetes API, without HTTP, a clock or a disk.
//!
//! A write of any kind takes the same stages, which `verbs` calls in this order:
//!
//! ```text
//!  decode ─> defaults ─> managed_fields ─> mutating admission ─> the kind's strategy in `registry`
//!         ─> validating admission ─> quota ─> storage
//! ```
//!
//! `schema` tells those stages which fields a kind has. For a custom resource, it asks `crd`.
//! [`RequestContext`] explains how a write waits for a webhook.

mod admission;
mod attributes;
pub mod authz;
mod call;
mod config;
mod context;
mod conversion;
mod crd;
mod decode;
mod defaults;
mod errors;
mod json;
mod managed_fields;
mod patch;
mod registry;
mod request;
mod schema;
mod service_allocator;
mod state;
mod storage;
mod subresource;
mod uid;
mod unsimulated;
mod user;
mod validation;
mod verbs;
mod webhook;

pub use self::admission::{
    AdmissionHook, HookStage, PluginFlagError, Reviewers, system_priority_classes,
};
pub use self::call::{WebhookAnswer, WebhookCall, WebhookEndpoint};
pub use self::config::{AdmissionPlugins, AlphaFeatures, ApiConfig};
pub use self::context::{Progress, RequestContext};
pub use self::conversion::{is_converted, to_storage_if_built_in};
pub use self::crd::CustomKind;
pub use self::json::Fields;
pub use self::patch::Patch;
pub use self::request::{ApiResponse, FieldValidation, WriteOptions};
pub use self::storage::{EventType, SelectionPredicate, Stored, WatchCacheEvent};
pub use self::subresource::Subresource;
pub use self::user::UserInfo;
pub use self::verbs::{Api, ListPage};
