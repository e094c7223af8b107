//! The supporting controllers on a real API server, which otherwise has no one to run them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rollcall_client::{Legacy, Mandate, RateLimit, Server, drive, wall_clock};
use rollcall_engine::Engine;
use rollcall_objects::{Action, Key, Kind, Request};
use rollcall_support::{SIMULATED_LABEL, SupportController, Surroundings, simulated_node};
use serde_json::{Value, json};

use crate::process::random_seed;

const DISCOVERY_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn surroundings(server: &Server, broken_images: Vec<String>) -> Surroundings {
    let root_certificate = server.root_certificate().clone();
    Surroundings {
        kinds: [].into(),
        root_certificate,
        broken_images,
        watch_lag: Duration::from_millis(500),
        ..Surroundings::default()
    }
}

/// Runs the controllers that read every kind, afresh whenever a kind comes or goes.
/// Ends if they cannot start, or once the mandate is stopped.
pub(super) async fn follow_kinds(
    controllers: &[SupportController],
    server: &Server,
    limit: RateLimit,
    mandate: &Mandate,
) -> Result<Legacy> {
    let mut surroundings = surroundings(server, Vec::new());
    let mut engine_for = |kinds: &BTreeSet<Kind>| {
        surroundings.kinds = kinds.iter().copied().collect();
        let mut engine = Engine::new(random_seed());
        controllers.iter().for_each(|controller| controller.add_to(&mut engine, &surroundings));
        engine
    };
    let mut kinds = server.discover_kinds(&BTreeSet::new()).await?;
    server.check_permissions(engine_for(&kinds).permissions()).await?;
    loop {
        tokio::select! {
            legacy = drive(engine_for(&kinds), server, limit, mandate, |_| {}) => return Ok(legacy),
            other = other_kinds(server, &kinds) => kinds = other,
        }
    }
}

async fn other_kinds(server: &Server, known: &BTreeSet<Kind>) -> BTreeSet<Kind> {
    loop {
        tokio::time::sleep(DISCOVERY_INTERVAL).await;
        match server.discover_kinds(known).await {
            Ok(kinds) if kinds != *known => return kinds,
            Ok(_) => {}
            Err(error) => tracing::debug!("cannot look for new kinds: {error}"),
        }
    }
}

/// Makes the simulated nodes that are not there from an earlier run.
pub(super) async fn register_nodes(server: &Server, count: u32) -> Result<()> {
    for index in 0..count {
        let name = format!("rollcall-node-{}", index + 1);
        let send =
            |action| server.execute(Request { kind: Kind::NODE, key: Key::global(&*name), action });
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
        // Admission adds this taint, and without a node controller nobody else would lift it.
        let mut taints = node["spec"]["taints"].as_array().cloned().unwrap_or_default();
        if taints.extract_if(.., |taint| taint["key"] == "node.kubernetes.io/not-ready").count() > 0
        {
            let patch = json!({"spec": {"taints": taints}}).to_string();
            send(Action::Patch(patch))
                .await
                .with_context(|| format!("cannot untaint the node {name}"))?;
        }
    }
    Ok(())
}
