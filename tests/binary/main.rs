//! The real binary, as a process and over HTTPS.
#![expect(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod custom_resources;
mod deployment;
mod envtest;
mod explain;
mod forecasts;
mod input;
mod nodes;
mod output;
mod protocol;
mod replication_controller;
mod replies;
mod rollouts;
mod run;
mod sandbox;
mod simulated;
mod up;
mod users;
mod webhooks;
