//! The rules of an in-memory Kubernetes API, without HTTP, a clock or a disk.
//!
//! A write of any kind takes the same steps, which `verbs` calls in this order:
//!
//! ```text
//!  decode ─> defaults ─> managed_fields ─> admission and strategy ─> validation ─> quota ─> storage
//! ```
//!
//! `schema` tells those steps which fields a kind has. For a custom resource, it asks `crd`.

mod admission;
mod crd;
mod defaults;
mod errors;
mod json;
mod managed_fields;
mod request;
mod schema;
mod service_allocator;
mod storage;
mod strategy;
mod validation;
mod verbs;

pub use self::admission::AdmissionHook;
pub use self::crd::CustomKind;
pub use self::json::Fields;
pub use self::request::{ApiResponse, FieldManager, Subresource, WriteOptions};
pub use self::storage::{EventType, SelectionPredicate, Stored, WatchCacheEvent};
pub use self::verbs::{Api, ListPage, Patch};
