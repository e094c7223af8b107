//! Drives rollcall's engine against an API server: list, watch, write.
//!
//! ```no_run
//! # async fn example(engine: rollcall_engine::Engine) -> Result<(), rollcall_client::Error> {
//! use rollcall_client::{ApiClient, ClientConfig, Leadership, RateLimit};
//!
//! let server = ApiClient::connect(&ClientConfig::default()).await?;
//! server.check_permissions(engine.permissions()).await?;
//! let limit = RateLimit { per_second: 50.0, burst: 100 };
//! rollcall_client::drive(engine, &server, limit, &Leadership::unconditional(), |_| {}).await;
//! # Ok(()) }
//! ```

mod api_client;
mod auth;
mod clock;
mod config;
mod decoding;
mod discovery;
mod driver;
mod election;
mod error;
mod informers;
mod kubeconfig;
mod leadership;
mod list;
mod lookup;
mod metrics;
mod paths;
mod preflight;
mod prometheus;
mod rate_limiter;
mod reflector;
mod reloading;
mod restore;
mod retry;
mod scale;
mod status;
mod tls;
mod transport;

pub use api_client::ApiClient;
pub use clock::wall_clock;
pub use config::ClientConfig;
pub use driver::{Handover, drive};
pub use election::LeaderElection;
pub use error::Error;
pub use leadership::{Leadership, ResourceVersions};
pub use list::ListScope;
pub use metrics::{Metrics, ReleaseMetrics, RolloutMetrics};
pub use prometheus::Prometheus;
pub use rate_limiter::RateLimit;
