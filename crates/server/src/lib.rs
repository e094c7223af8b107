//! A world in real time, behind HTTPS on loopback.
//!
//! ```text
//!  connection ─> router ─> discovery, openapi
//!                   └────> resources, watch, simulated ─┐
//!                                                       ├─> live: the world, under one lock
//!                           the controllers' turns ─────┘
//! ```

mod balancer;
mod body;
mod connection;
mod credentials;
mod discovery;
mod format;
mod live;
mod openapi;
mod pages;
mod query;
mod reply;
mod resources;
mod router;
mod served;
mod simulated;
mod table;
mod watch;

pub use balancer::LoopbackListeners;
pub use connection::serve;
pub use credentials::{Credentials, CredentialsError};
pub use pages::{Page, serve_pages};
