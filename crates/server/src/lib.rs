//! Serves the in-memory cluster over HTTPS on loopback, in real time.
//!
//! ```text
//!  https ─> router ─> discovery, openapi
//!              └────> handlers, watch, simulated ─┐
//!                                                 ├─> live: the world, under one lock
//!                     the controllers ────────────┘
//! ```

mod accept;
mod api_resource;
mod authentication;
mod body;
mod credentials;
mod discovery;
mod duplicate_fields;
mod format;
mod handlers;
mod https;
mod live;
mod load_balancer;
mod logs;
mod non_resource;
mod openapi;
mod options;
mod pages;
mod publisher;
mod query;
mod request;
mod request_info;
mod response;
mod reviews;
mod router;
mod simulated;
mod table;
mod token_request;
mod watch;
mod webhook_client;

pub use authentication::{Anonymous, Authenticator, StaticTokens, TokenIssuer, TokenKeys};
pub use credentials::{Credentials, ServingCertificate};
pub use https::serve;
pub use load_balancer::LoopbackListeners;
pub use pages::{Page, serve_pages};
