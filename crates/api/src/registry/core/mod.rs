//! The core group, apart from pods and what makes them.

pub(super) mod claim;
pub(super) mod config_map;
pub(super) mod endpoints;
pub(super) mod event;
pub(super) mod limit_range;
pub(super) mod namespace;
pub(super) mod node;
pub(super) mod resource_quota;
pub(super) mod secret;
pub(crate) mod service;
pub(super) mod service_account;
pub(super) mod volume;
