//! Kubernetes' vocabulary, and the compact views that rollcall decides on.
//!
//! A [`View`] keeps only the fields of an object that some decision reads. Pod templates are the
//! exception: a [`Template`] keeps every byte, so fields unknown to rollcall reach the pod.

mod amount;
mod condition;
mod kind;
mod labels;
mod meta;
mod patch;
mod placement;
mod pool;
mod quantity;
mod request;
mod template;
mod text;
mod time;
mod view;
mod views;

pub use amount::{Amount, InvalidAmount, Rounding};
pub use condition::{Condition, Conditions, Truth};
pub use kind::Kind;
pub use labels::{Labels, Operator, Requirement, Selector};
pub use meta::{Annotations, Key, Meta, OwnerReference, Version, WireMeta};
pub use patch::merge_patch;
pub use placement::{NodeConstraints, Taint, TaintEffect, Toleration};
pub use pool::Pool;
pub use quantity::{InvalidQuantity, Quantity};
pub use request::{Action, DeleteOptions, Failure, Preconditions, Propagation, Reply, Request};
pub use template::{NAME_ALPHABET, TEMPLATE_HASH_LABEL, Template};
pub use text::Text;
pub use time::Time;
pub use view::{Source, View, null_as_default};
pub use views::*;
