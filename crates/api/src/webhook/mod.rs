//! What admission and conversion webhooks have in common.

mod client_config;
mod review;

pub(crate) use self::client_config::ClientConfig;
pub(crate) use self::review::{Review, review_version};
