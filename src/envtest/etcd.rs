//! rollcall as `etcd`. The sandbox keeps its own objects, so this only has to look healthy.

use std::process::ExitCode;

use anyhow::{Context, Result};
use rollcall_server::{Page, serve_pages};
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::flags::{Flags, unsupported};
use crate::process::{self, StopSignals};
use crate::terminal;

pub(crate) const NAME: &str = "etcd";

const HELP: &str = "\
This is rollcall, in place of etcd for envtest. It answers /health, and stores nothing.

  --listen-client-urls URLS   where to answer (default http://localhost:2379)
  --unsafe-no-fsync           ignored, like the other flags for storage, peers and logs
";

const IGNORED: [&str; 21] = [
    "advertise-client-urls",
    "auto-compaction-*",
    "backend-*",
    "data-dir",
    "debug",
    "election-timeout",
    "enable-pprof",
    "experimental-*",
    "grpc-keepalive-*",
    "heartbeat-interval",
    "initial-*",
    "listen-peer-urls",
    "log*",
    "max-*",
    "name",
    "peer-*",
    "quota-backend-bytes",
    "snapshot-*",
    "unsafe-no-fsync",
    "wal-dir",
    "watch-progress-notify-interval",
];

/// Runs until a signal.
pub(crate) fn run() -> Result<ExitCode> {
    let mut flags = Flags::of_process()?;
    if flags.asks_for_help() {
        return terminal::print(HELP).map(|()| ExitCode::SUCCESS);
    }
    if flags.text("version").is_some() {
        let line = format!("etcd Version: rollcall {}\n", env!("CARGO_PKG_VERSION"));
        return terminal::print(&line).map(|()| ExitCode::SUCCESS);
    }
    let urls = flags.text("listen-client-urls").unwrap_or("http://localhost:2379".to_owned());
    flags.ignore(&IGNORED);
    flags.finish()?;

    process::block_on(async {
        let (mut signals, mut servers) = (StopSignals::listen()?, JoinSet::new());
        for url in urls.split(',') {
            let refusal =
                || unsupported("listen-client-urls", format!("etcd at {url}, only at http://"));
            let address = url.strip_prefix("http://").ok_or_else(refusal)?.trim_end_matches('/');
            let listener = TcpListener::bind(address).await;
            servers.spawn(serve_pages(
                listener.with_context(|| format!("cannot listen at {url}"))?,
                page,
            ));
        }
        signals.next().await;
        Ok(ExitCode::SUCCESS)
    })
}

fn page(path: &str) -> Page {
    match path {
        "/health" => Page {
            code: 200,
            content_type: "application/json",
            body: r#"{"health":"true"}"#.into(),
        },
        "/livez" | "/readyz" => Page::text(200, "ok\n"),
        _ => Page::text(404, "rollcall only stands in for etcd, and stores nothing here\n"),
    }
}
