//! The supporting controllers on a real API server, which otherwise has no one to run them.

use std::cell::RefCell;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rollcall_client::{ApiClient, wall_clock};
use rollcall_objects::{Action, Key, Kind, Request};
use rollcall_support::{SIMULATED_LABEL, SupportConfig, simulated_node};
use serde_json::Value;

const DISCOVERY_INTERVAL: Duration = Duration::from_secs(1);

pub(super) fn support_config(
    server: &ApiClient,
    kinds: Arc<[Kind]>,
    broken_images: Vec<String>,
) -> SupportConfig {
    let root_certificate = server.root_certificate().clone();
    SupportConfig {
        kinds,
        root_certificate,
        broken_images,
        watch_lag: Duration::from_millis(500),
        has_quick_scoring: true,
        ..SupportConfig::default()
    }
}

/// Keeps `kinds` up to date with the server's, for ever.
pub(super) async fn discover_kinds(server: &ApiClient, kinds: &RefCell<Arc<[Kind]>>) -> Infallible {
    loop {
        tokio::time::sleep(DISCOVERY_INTERVAL).await;
        let known = Arc::clone(&kinds.borrow());
        match server.discover_kinds(&known).await {
            Ok(found) if found != known => *kinds.borrow_mut() = found,
            Ok(_) => {}
            Err(error) => tracing::debug!("cannot look for new kinds: {error}"),
        }
    }
}

/// Makes the simulated nodes that are not there from an earlier run.
pub(super) async fn register_nodes(server: &ApiClient, count: u32) -> Result<()> {
    for index in 0..count {
        let name = format!("rollcall-node-{}", index + 1);
        let send = |action| {
            server.execute(Request { kind: Kind::NODE, key: Key::cluster_scoped(&*name), action })
        };
        let node = match send(Action::Create(
            simulated_node(&name, index, wall_clock()).to_string(),
        ))
        .await
        {
            Err(failure) if failure.is_conflict() => send(Action::Get).await,
            reply => reply,
        };
        let node: Value =
            node.with_context(|| format!("cannot register the node {name}"))?.parse()?;
        ensure!(
            node["metadata"]["labels"][SIMULATED_LABEL].is_string(),
            "the node {name} exists and is not simulated; delete it, or leave out --simulate-nodes"
        );
    }
    Ok(())
}
