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
mod body;
mod credentials;
mod discovery;
mod format;
mod handlers;
mod https;
mod live;
mod load_balancer;
mod openapi;
mod pages;
mod query;
mod request;
mod response;
mod router;
mod simulated;
mod table;
mod watch;

pub use credentials::{Credentials, CredentialsError};
pub use https::serve;
pub use load_balancer::LoopbackListeners;
pub use pages::{Page, serve_pages};
