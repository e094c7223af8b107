//! rollcall as `kube-apiserver`.

use std::env::{self, VarError};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use anyhow::{Context, Result};
use rollcall_api::authz::Mode;
use rollcall_objects::schema::Schema;
use rollcall_server::{Anonymous, Credentials};
use rollcall_support::SupportController;
use rollcall_world::{ServerInfo, World, WorldConfig};
use tokio::net::TcpListener;

use super::flags::Flags;
use super::{api_config, authentication, features};
use crate::checks::Checker;
use crate::process::{self, StopSignals};
use crate::sandbox::{self, MAX_NODES};
use crate::terminal;

pub(crate) const NAME: &str = "kube-apiserver";

const CONTROLLERS: &str = "ROLLCALL_CONTROLLERS";
const NODES: &str = "ROLLCALL_NODES";
const WEBHOOK_SERVICES: &str = "ROLLCALL_WEBHOOK_SERVICES";

const DEFAULT_PORT: u16 = 6443;
/// From this verbosity on, each request is logged.
const REQUEST_VERBOSITY: u32 = 3;
/// Endpoints may not be on loopback. This address is reserved for examples, so it leads nowhere.
const SIMULATED_ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1));

/// envtest looks here for a line that begins with a flag, to learn whether it may pass that flag.
const HELP: &str = "\
This is rollcall's sandbox, in place of kube-apiserver for envtest. It honours:

  --bind-address, --secure-port, --advertise-address, --disable-http2-serving
  --cert-dir, --tls-cert-file, --tls-private-key-file
  --client-ca-file, --token-auth-file, --anonymous-auth
  --authorization-mode
  --service-account-issuer, --api-audiences, --service-account-jwks-uri
  --service-account-key-file, --service-account-signing-key-file
  --service-account-max-token-expiration
  --service-cluster-ip-range, --service-node-port-range
  --enable-admission-plugins, --disable-admission-plugins
  --v

It ignores the flags for etcd, logs, caches and load, and refuses any other that would change its
answers. From the environment it reads:

  ROLLCALL_CONTROLLERS        the controllers to run, as for `rollcall up --controllers` (default none)
  ROLLCALL_NODES              how many simulated nodes to make (default 0)
  ROLLCALL_WEBHOOK_SERVICES   NS/NAME=127.0.0.1:PORT,... where the webhooks behind Services listen
  ROLLCALL_IGNORE_FLAGS       flags to drop with a warning, where they would be refused
";

/// Flags that may only say what the sandbox does anyway.
const FIXED: [(&str, &str); 8] = [
    ("allow-privileged", "true"),
    ("default-not-ready-toleration-seconds", "300"),
    ("default-unreachable-toleration-seconds", "300"),
    ("enable-bootstrap-token-auth", "false"),
    ("enable-garbage-collector", "true"),
    ("insecure-port", "0"),
    ("kubernetes-service-node-port", "0"),
    ("service-account-lookup", "true"),
];

/// Flags for what the sandbox has no need of, and which no client can tell from its answers.
const IGNORED: [&str; 32] = [
    "add-dir-header",
    "alsologtostderr",
    "apiserver-count",
    "contention-profiling",
    "default-watch-cache-size",
    "delete-collection-workers",
    "enable-aggregator-routing",
    "enable-priority-and-fairness",
    "encryption-provider-config*",
    "etcd-*",
    "external-hostname",
    "goaway-chance",
    "http2-max-streams-per-connection",
    "insecure-bind-address",
    "kubelet-*",
    "lease-reuse-duration-seconds",
    "livez-grace-period",
    "log*",
    "max-connection-bytes-per-sec",
    "max-mutating-requests-inflight",
    "max-requests-inflight",
    "min-request-timeout",
    "permit-*",
    "profiling",
    "request-timeout",
    "service-account-extend-token-expiration",
    "shutdown-*",
    "skip-*",
    "stderrthreshold",
    "storage-*",
    "vmodule",
    "watch-cache*",
];

/// Runs until a signal.
pub(crate) fn run() -> Result<ExitCode> {
    let mut flags = Flags::of_process()?;
    if flags.asks_for_help() {
        return terminal::print(HELP).map(|()| ExitCode::SUCCESS);
    }
    if flags.text("version").is_some() {
        let line = format!("Kubernetes {}+rollcall\n", Schema::get().release);
        return terminal::print(&line).map(|()| ExitCode::SUCCESS);
    }
    let is_verbose = flags.parsed::<u32>("v")?.is_some_and(|level| level >= REQUEST_VERBOSITY);
    sandbox::start_log(is_verbose);

    let host = flags.parsed("bind-address")?.unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST));
    let address = SocketAddr::new(host, flags.parsed("secure-port")?.unwrap_or(DEFAULT_PORT));
    let (config, credentials) = configure(flags, address)?;
    let nodes = node_count()?;
    process::block_on(async {
        let mut signals = StopSignals::listen()?;
        // A health check that comes while the world is built then waits, and does not fail.
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        let mut world = World::new(config)?;
        world.add_nodes(nodes)?;
        tokio::select! {
            never = sandbox::serve(world, listener, credentials, Checker::default()) => match never {},
            _ = signals.next() => Ok(ExitCode::SUCCESS),
        }
    })
}

fn configure(mut flags: Flags, address: SocketAddr) -> Result<(WorldConfig, Credentials)> {
    let certificate = authentication::serving_certificate(&mut flags)?;
    let controllers = Vec::from_iter(variable(CONTROLLERS)?.split(',').map(String::from));
    let mut config = sandbox::config(&controllers, &certificate.chain).context(CONTROLLERS)?;
    api_config::read(&mut flags, &mut config.api)?;
    for route in variable(WEBHOOK_SERVICES)?.split(',').filter(|route| !route.is_empty()) {
        let read = sandbox::webhook_service(route);
        config
            .api
            .webhook_services
            .extend([read.with_context(|| format!("{WEBHOOK_SERVICES}: {route:?}"))?]);
    }
    config.api.assumes_default_account =
        config.support.contains(&SupportController::ServiceAccount);

    let client_authority = flags.file("client-ca-file")?;
    // Nobody may do everything without credentials.
    let is_open = config.api.authorization.contains(&Mode::AlwaysAllow);
    let anonymous = if is_open { Anonymous::OnPublicPaths } else { Anonymous::Everywhere };
    let url = format!("https://{address}");
    let authenticator =
        authentication::authenticator(&mut flags, client_authority.as_deref(), &url, anonymous)?;
    let offers_http2 = flags.switch("disable-http2-serving")? != Some(true);
    let credentials = Credentials::new(&certificate, authenticator, offers_http2);
    let credentials = credentials.map_err(anyhow::Error::msg)?;

    let is_reachable = |host: &IpAddr| !host.is_loopback() && !host.is_unspecified();
    let host = flags.parsed("advertise-address")?.filter(is_reachable).unwrap_or(SIMULATED_ADDRESS);
    let has_endpoints = flags.text("endpoint-reconciler-type").is_none_or(|name| name != "none");
    let advertised = has_endpoints.then_some(SocketAddr::new(host, address.port()));
    config.server = Some(ServerInfo { advertised, client_authority });

    features::check_gates(&mut flags)?;
    features::check_runtime_config(&mut flags)?;
    FIXED.iter().try_for_each(|(name, value)| flags.allow_only(name, value))?;
    flags.ignore(&IGNORED);
    flags.finish()?;
    Ok((config, credentials))
}

fn node_count() -> Result<u32> {
    let text = variable(NODES)?;
    let count = if text.is_empty() { Some(0) } else { text.parse().ok() };
    let count = count.filter(|count| *count <= MAX_NODES);
    count
        .with_context(|| format!("{NODES} is {text:?}, and must be a number from 0 to {MAX_NODES}"))
}

/// Empty if it is not set.
fn variable(name: &str) -> Result<String> {
    match env::var(name) {
        Err(VarError::NotPresent) => Ok(String::new()),
        value => value.with_context(|| name.to_owned()),
    }
}
