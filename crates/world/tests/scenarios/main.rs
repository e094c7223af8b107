//! Stories played by the real engine and controllers, on the in-memory cluster in virtual time.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail it by panicking")]

mod admission;
mod coincidences;
mod cron_job;
mod custom_resources;
mod daemon_set;
mod daemon_set_history;
mod daemon_set_update;
mod deployment;
mod deployment_history;
mod deployment_status;
mod disruption;
mod engine;
mod harness;
mod housekeeping;
mod job;
mod job_once;
mod kubelet;
mod loading;
mod node_lifecycle;
mod odd_objects;
mod ownership;
mod preemption;
mod promptness;
mod references;
mod refusals;
mod replica_set;
mod rivalry;
mod scheduler;
mod services;
mod stateful_set;
mod stateful_set_claims;
mod stateful_set_update;
mod stock_faults;
mod unreliable_server;
mod volumes;
