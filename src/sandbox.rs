//! What `up` and `envtest` have in common.

use std::convert::Infallible;
use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use rollcall_api::authz::Mode;
use rollcall_api::{AlphaFeatures, ApiConfig};
use rollcall_client::wall_clock;
use rollcall_objects::Key;
use rollcall_server::Credentials;
use rollcall_support::SupportConfig;
use rollcall_world::{ServerInfo, World, WorldConfig};
use tokio::net::TcpListener;
use tracing::Level;

use crate::checks::Checker;
use crate::controllers::Selection;
use crate::process::{self, LogFormat};

/// The most simulated nodes that may be asked for.
pub(crate) const MAX_NODES: u32 = 50_000;

/// A world that begins now, and is to be served. `authority` vouches for its server.
pub(crate) fn config(controllers: &[String], authority: &str) -> Result<WorldConfig> {
    // A list that only turns controllers off would otherwise leave none.
    let only_subtracts =
        !controllers.is_empty() && controllers.iter().all(|word| word.starts_with('-'));
    let implied = if only_subtracts { Selection::everything() } else { Selection::default() };
    let Selection { workloads, support } =
        Selection::parse(controllers, &Selection::everything(), &implied)?;
    let alpha_features = AlphaFeatures { of_workloads: !workloads.is_empty(), of_pods: false };
    let defaults = WorldConfig::default();
    Ok(WorldConfig {
        seed: process::random_seed(),
        beginning: wall_clock(),
        workloads,
        support,
        support_config: SupportConfig {
            root_certificate: authority.into(),
            has_quick_scoring: true,
            ..SupportConfig::default()
        },
        api: ApiConfig { authorization: vec![Mode::Rbac], alpha_features, ..defaults.api },
        server: Some(ServerInfo::default()),
        ..defaults
    })
}

/// Serves a world and answers the checks of its releases, until the future is dropped.
pub(crate) async fn serve(
    world: World,
    listener: TcpListener,
    credentials: Credentials,
    checker: Checker,
) -> Infallible {
    let checker = &checker;
    let visit = |world: &mut World| {
        let answers = checker.exchange(world.take_queries());
        answers.iter().for_each(|(query, answer)| world.answer_query(query, answer));
        async move {
            // An answer needs another round at once.
            if answers.is_empty() {
                checker.answered().await;
            }
        }
    };
    tokio::select! {
        never = rollcall_server::serve(world, listener, credentials, wall_clock, visit) => never,
        never = checker.run() => never,
    }
}

/// Reads `NS/NAME=127.0.0.1:PORT`, which says where the webhooks behind a Service listen.
pub(crate) fn webhook_service(text: &str) -> Result<(Key, SocketAddr)> {
    let parts = text.trim().split_once('=').and_then(|(service, address)| {
        let (namespace, name) = service.split_once('/')?;
        let is_named = !namespace.is_empty() && !name.is_empty() && !name.contains('/');
        is_named.then_some(Key::new(namespace, name)).zip(address.parse::<SocketAddr>().ok())
    });
    let (service, address) = parts.context("expected NS/NAME=127.0.0.1:PORT")?;
    ensure!(address.ip().is_loopback(), "webhooks are called only on loopback, such as 127.0.0.1");
    ensure!(address.port() != 0, "the port may not be 0");
    Ok((service, address))
}

/// What the controllers warn of is in the cluster's events too, so only a verbose log has it.
pub(crate) fn start_log(is_verbose: bool) {
    let (level, engine) =
        if is_verbose { (Level::DEBUG, Level::DEBUG) } else { (Level::WARN, Level::ERROR) };
    process::start_log(level, engine, LogFormat::Text);
}
