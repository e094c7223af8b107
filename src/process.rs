//! What every long-running command needs: a log, a runtime, a seed and signals.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result};
use tokio::runtime::Builder;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{allocator, terminal};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// The engine tells of each write, so it has a level of its own.
pub(crate) fn start_log(level: Level, engine: Level, format: LogFormat) {
    // Libraries log the failures that they also return, which would say each thing twice.
    let filter =
        Targets::new().with_target("rollcall", level).with_target("rollcall_engine", engine);
    let log = tracing_subscriber::fmt::layer()
        .with_writer(move || LogWriter(format))
        .with_target(false)
        .log_internal_errors(false);
    let log = match format {
        LogFormat::Text => log.boxed(),
        LogFormat::Json => log.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(log).with(filter).init();
}

/// Standard error, with control characters escaped. The log writes each record in one call.
struct LogWriter(LogFormat);

impl Write for LogWriter {
    fn write(&mut self, record: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(record);
        let line = match self.0 {
            LogFormat::Text => terminal::plain(text.trim_end_matches('\n')) + "\n",
            LogFormat::Json => terminal::json(&text),
        };
        std::io::stderr().write_all(line.as_bytes()).map(|()| record.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}

/// Prints lines to standard error. `eprintln!` would panic if its reader has gone.
pub(crate) fn tell(text: impl Display) {
    let lines: Vec<_> = text.to_string().split('\n').map(terminal::plain).collect();
    if let Err(cause) = writeln!(std::io::stderr(), "{}", lines.join("\n")) {
        tracing::debug!("cannot write to standard error: {cause}");
    }
}

pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start the runtime")?.block_on(async {
        tokio::select! {
            biased;
            result = work => result,
            never = allocator::keep_purging() => match never {},
        }
    })
}

pub(crate) fn random_seed() -> u64 {
    RandomState::new().hash_one(std::process::id())
}

/// The signals that ask a process to stop.
pub(crate) struct StopSignals {
    always: [Signal; 3],
    /// None under `nohup`.
    hangup: Option<Signal>,
}

impl StopSignals {
    pub(crate) fn listen() -> Result<Self> {
        let listen = |kind| signal(kind).context("cannot listen for signals");
        Ok(Self {
            hangup: (!ignores_hangup()).then(|| listen(SignalKind::hangup())).transpose()?,
            always: [
                listen(SignalKind::interrupt())?,
                listen(SignalKind::terminate())?,
                listen(SignalKind::quit())?,
            ],
        })
    }

    pub(crate) async fn next(&mut self) -> SignalKind {
        let [interrupt, terminate, quit] = &mut self.always;
        let hangup = async { self.hangup.as_mut()?.recv().await };
        tokio::select! {
            _ = interrupt.recv() => SignalKind::interrupt(),
            _ = terminate.recv() => SignalKind::terminate(),
            Some(()) = hangup => SignalKind::hangup(),
            _ = quit.recv() => SignalKind::quit(),
        }
    }
}

/// Whether this process was started with SIGHUP ignored. `sigaction` would say, but is `unsafe`.
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    match status.lines().find_map(|line| line.strip_prefix("SigIgn:")) {
        // SIGHUP is signal 1, and so the mask's lowest bit.
        Some(mask) => u128::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & 1 == 1),
        // A child inherits what we ignore, and then survives its own hang-up.
        None => Command::new("/bin/sh")
            .args(["-c", "kill -HUP $$"])
            .status()
            .is_ok_and(|end| end.success()),
    }
}
