//! Drives rollcall's engine against an API server: list, watch, write.
//!
//! ```no_run
//! # async fn example(engine: rollcall_engine::Engine) -> Result<(), rollcall_client::Error> {
//! use rollcall_client::{RateLimit, Server, Target};
//!
//! let server = Server::connect(&Target::default()).await?;
//! server.check_permissions(engine.permissions()).await?;
//! rollcall_client::drive(engine, server, RateLimit { per_second: 50.0, burst: 100 }, |_| {}).await;
//! # Ok(()) }
//! ```

mod config;
mod discovery;
mod driver;
mod error;
mod feed;
mod kubeconfig;
mod limiter;
mod preflight;
mod server;
mod token;

pub use config::Target;
pub use driver::{drive, wall_clock};
pub use error::Error;
pub use limiter::RateLimit;
pub use server::Server;
