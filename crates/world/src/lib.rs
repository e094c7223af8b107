//! An in-memory cluster with rollcall's controllers, in virtual time.
//!
//! ```text
//!  workload controllers ──┐                ┌── the supporting controllers
//!  (one engine; faults)   ├── in-memory API┤   (another engine)
//!  the caller, as a user ─┘
//! ```
//!
//! The engine and the controllers are those that ship. A seed and the same calls give the same run.

mod bootstrap;
mod config;
mod load;
mod manifest;
mod pending;
mod process;
mod turns;
mod world;

pub use bootstrap::ServerInfo;
pub use config::WorldConfig;
pub use pending::WriteId;
pub use process::Fault;
pub use world::{RecordedRequest, World};
