//! Drives rollcall's engine against an API server: list, watch, write.
//!
//! ```no_run
//! # async fn example(engine: rollcall_engine::Engine) -> Result<(), rollcall_client::Error> {
//! use rollcall_client::{Mandate, RateLimit, Server, Target};
//!
//! let server = Server::connect(&Target::default()).await?;
//! server.check_permissions(engine.permissions()).await?;
//! let limit = RateLimit { per_second: 50.0, burst: 100 };
//! rollcall_client::drive(engine, &server, limit, &Mandate::unconditional(), |_| {}).await;
//! # Ok(()) }
//! ```

mod auth;
mod config;
mod discovery;
mod driver;
mod election;
mod error;
mod failure;
mod informers;
mod kubeconfig;
mod limiter;
mod list;
mod mandate;
mod metrics;
mod preflight;
mod reading;
mod reflector;
mod reloading;
mod retry;
mod scale;
mod server;
mod timeline;
mod tls;
mod transport;

pub use config::Target;
pub use driver::{Legacy, drive, wall_clock};
pub use election::Election;
pub use error::Error;
pub use limiter::RateLimit;
pub use list::Scope;
pub use mandate::{Mandate, Marks};
pub use metrics::Metrics;
pub use server::Server;
