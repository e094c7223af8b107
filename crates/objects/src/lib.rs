//! Kubernetes' vocabulary, and the compact views that rollcall decides on.
//!
//! A [`View`] keeps only the fields of an object that some decision reads. Pod templates are the
//! exception: a [`Template`] keeps every byte, so fields unknown to rollcall reach the pod.

mod amount;
mod condition;
mod count;
mod encoded;
mod footprint;
mod identity;
mod indexes;
mod kind;
mod labels;
mod managed_fields;
mod meta;
pub mod names;
mod patch;
mod placement;
mod pool;
mod protobuf;
mod quantity;
mod request;
mod schedule;
pub mod schema;
mod selector_syntax;
mod template;
mod text;
mod time;
mod view;
mod views;
mod yaml;

pub use amount::{Amount, InvalidAmount, Rounding};
pub use condition::{Condition, Conditions, Truth};
pub use count::optional_count;
pub use encoded::Encoded;
pub use footprint::{COMPUTE_RESOURCES, Footprint, HostPort};
pub use identity::{Identity, field_of};
pub use indexes::Indexes;
pub use kind::Kind;
pub use labels::{Labels, Operator, Requirement, Selector};
pub use managed_fields::{ManagedFields, Manager};
pub use meta::{Annotations, Key, Meta, OwnerReference, Version, WireMeta};
pub use patch::{InvalidPatch, apply_patch, apply_strategic_merge, merge_patch};
pub use placement::{NodeConstraints, Scheduling, Taint, TaintEffect, Toleration};
pub use pool::Pool;
pub use protobuf::{InvalidProtobuf, ListPiece, ListReader, Protobuf, WatchFrame, decode_protobuf};
pub use quantity::{InvalidQuantity, Quantity};
pub use request::{Action, DeleteOptions, Failure, Preconditions, Propagation, Reply, Request};
pub use schedule::{InvalidSchedule, Schedule, TimeZone};
pub use selector_syntax::InvalidSelector;
pub use template::{NAME_ALPHABET, PodParts, TEMPLATE_HASH_LABEL, Template, fill_pod_defaults};
pub use text::Text;
pub use time::Time;
pub use view::{Source, View, null_as_default};
pub use views::*;
pub use yaml::{InvalidYaml, line_of, read_yaml};
