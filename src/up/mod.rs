//! `rollcall up`: a whole cluster in this process.

mod command;
mod kubeconfig;
pub(crate) mod watchdog;

use std::ffi::OsString;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use clap::value_parser;
use rollcall_api::UserInfo;
use rollcall_objects::{Key, Kind};
use rollcall_server::{
    Anonymous, Authenticator, Credentials, ServingCertificate, StaticTokens, TokenIssuer, TokenKeys,
};
use rollcall_world::{World, WorldConfig};
use tokio::net::TcpListener;

use self::kubeconfig::Kubeconfig;
use crate::checks::CheckFlags;
use crate::manifests::{self, Manifests};
use crate::process::{self, StopSignals};
use crate::sandbox::{self, MAX_NODES};
use crate::terminal;

const DEFAULT_NODES: u32 = 3;
/// The user of the kubeconfig.
const ADMINISTRATOR: &str = "rollcall";
/// The issuer and the audience of ServiceAccounts' tokens, as kubeadm names them.
const ISSUER: &str = "https://kubernetes.default.svc.cluster.local";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many simulated nodes to make [default: 3, or none if -f brings nodes]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_NODES)))]
    nodes: Option<u32>,

    /// Where to write the kubeconfig [default: rollcall.kubeconfig, or with COMMAND a temporary file]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// The port of 127.0.0.1 to listen on [default: any free one]
    #[arg(long, value_name = "P")]
    port: Option<u16>,

    /// Manifests or a `kubectl get -o yaml` dump to load: a file, a folder, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE|DIR|-")]
    files: Vec<PathBuf>,

    /// Read the subfolders of the folders that -f names
    #[arg(short = 'R', long)]
    recursive: bool,

    /// Pods whose image matches this pattern, with * and ?, end in ImagePullBackOff
    #[arg(long = "broken-image", value_name = "GLOB")]
    broken_images: Vec<String>,

    /// Controllers to run. Here '*' is all of them, and '*,-scheduler' leaves one out
    #[arg(
        long,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "*",
        allow_hyphen_values = true
    )]
    controllers: Vec<String>,

    /// Call the webhooks behind this Service at this address on loopback. Others are skipped
    #[arg(long = "webhook-service", value_name = "NS/NAME=127.0.0.1:PORT", value_parser = sandbox::webhook_service)]
    webhook_services: Vec<(Key, SocketAddr)>,

    #[command(flatten)]
    check_flags: CheckFlags,

    /// Log each request and event
    #[arg(long)]
    verbose: bool,

    /// A command to run with KUBECONFIG set. The cluster ends with it, and with its exit status
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// Runs until a signal, or until the command ends.
pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    sandbox::start_log(args.verbose);
    let (certificate, authority) =
        ServingCertificate::generate().context("cannot make the cluster's certificate")?;
    let config = sandbox::config(&args.controllers, &authority)?;
    let checker = args.check_flags.checker(&config.workloads)?;
    let world = build(args, config)?;
    let nodes = world.api().all(Kind::NODE).count();

    process::block_on(async {
        let mut signals = StopSignals::listen()?;
        let port = args.port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener = listener
            .with_context(|| format!("cannot listen on 127.0.0.1:{port}; choose another --port"))?;
        let url = format!("https://{}", listener.local_addr()?);
        let path = args
            .kubeconfig
            .as_deref()
            .or(args.command.is_empty().then_some(Path::new("rollcall.kubeconfig")));
        let credentials = credentials(&certificate, &url).map_err(Error::msg);
        let (credentials, token) = credentials.context("cannot make the cluster's credentials")?;
        let kubeconfig = Kubeconfig::write(path, &url, &authority, &token)?;

        let until_done = async {
            if let [program, arguments @ ..] = &*args.command {
                return command::run(program, arguments, &kubeconfig, &mut signals).await;
            }
            greet(&url, nodes, kubeconfig.path())?;
            signals.next().await;
            Ok(ExitCode::SUCCESS)
        };
        tokio::select! {
            never = sandbox::serve(world, listener, credentials, checker) => match never {},
            result = until_done => result,
        }
    })
}

/// The server's credentials, and the administrator's token.
fn credentials(
    certificate: &ServingCertificate,
    url: &str,
) -> Result<(Credentials, String), String> {
    let mut tokens = StaticTokens::default();
    let token = tokens.generate(UserInfo::administrator(ADMINISTRATOR))?;
    let authenticator = Authenticator {
        client_authorities: None,
        tokens,
        service_accounts: TokenIssuer::new(ISSUER, url, TokenKeys::generate()?),
        anonymous: Anonymous::OnPublicPaths,
    };
    Ok((Credentials::new(certificate, authenticator, true)?, token))
}

fn build(args: &Args, mut config: WorldConfig) -> Result<World> {
    config.support_config.broken_images.clone_from(&args.broken_images);
    config.api.webhook_services.extend(args.webhook_services.iter().cloned());
    let Manifests { files, warnings } = manifests::read(&args.files, args.recursive)?;
    let mut world = World::new(config)?;
    for warning in warnings.into_iter().chain(world.load(&files)?) {
        process::tell(format_args!("warning: {}", terminal::plain(&warning)));
    }
    let has_nodes = world.api().all(Kind::NODE).next().is_some();
    world.add_nodes(args.nodes.unwrap_or(if has_nodes { 0 } else { DEFAULT_NODES }))?;
    Ok(world)
}

fn greet(url: &str, nodes: usize, kubeconfig: &Path) -> Result<()> {
    let path = kubeconfig.to_string_lossy();
    let quoted = shlex::try_quote(&path)?;
    let plural = if nodes == 1 { "" } else { "s" };
    writeln!(
        std::io::stdout(),
        "Serving a cluster of {nodes} simulated node{plural} at {url}. No container runs in it.\n\
         In another terminal:\n\n    \
         export KUBECONFIG={quoted}\n    \
         kubectl create deployment hello --image=nginx --replicas=3\n    \
         kubectl get pods -o wide\n\n\
         Ctrl-C ends the cluster and everything in it."
    )
    .context("cannot write to standard output")
}
