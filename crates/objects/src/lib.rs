//! Kubernetes' objects, as the compact views that rollcall decides on.
//!
//! A [`View`] keeps only the fields of an object that some decision reads. Pod templates are the
//! exception: a [`pod::PodTemplate`] keeps every byte, so fields unknown to rollcall reach the pod.
//!
//! The root has what all kinds share, as Kubernetes' `apimachinery` does. Each kind is in a module.

pub mod apps;
pub mod batch;
pub mod codec;
mod count;
mod duration;
mod int_or_percent;
pub mod manifest;
mod meta;
pub mod names;
pub mod node;
mod null;
pub mod patch;
pub mod pod;
pub mod policy;
#[cfg(test)]
mod properties;
mod quantity;
pub mod rbac;
mod request;
pub mod schema;
pub mod status;
pub mod storage;
mod text;
mod time;
mod view;

pub use duration::parse_duration;
pub use int_or_percent::{IntOrPercent, InvalidPercent, Rounding};
pub use meta::*;
pub use null::null_as_default;
pub use quantity::{InvalidQuantity, Quantity, ResourceList};
pub use request::{Action, DeleteOptions, Preconditions, PropagationPolicy, Reply, Request};
pub use schema::Kind;
pub use text::Text;
pub use time::Time;
pub use view::*;
