//! rollcall beside etcd and kube-apiserver, both started as controller-runtime's envtest starts them.

use std::fs;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rcgen::{CertificateParams, DnType, KeyPair};
use serde_json::json;
use tempfile::TempDir;

use super::testbed::Contender;
use super::{Bench, report};
use crate::api::Api;
use crate::control_plane::usage::Usage;
use crate::control_plane::{Process, free_ports, local_command, output_of};
use crate::wait::{TIMEOUT, eventually};

const REST: Duration = Duration::from_secs(2);

pub(super) async fn run(bench: &Bench) -> Result<()> {
    let assets = TempDir::new()?;
    let mut command = Command::new(&bench.rollcall);
    command.arg("envtest").arg(assets.path());
    output_of(command).await?;
    let [etcd, api_server] = ["etcd", "kube-apiserver"].map(|name| assets.path().join(name));
    let outcome = bench.contest_without_workers(async |contender| match contender {
        Contender::Rollcall => start(&etcd, &api_server).await,
        Contender::Stock { .. } => start(&bench.binaries.etcd, &bench.binaries.api_server).await,
    });
    let figures = [("ready, ms", Some(0.05)), ("memory of both processes, MiB", Some(0.1))];
    report::print("envtest", &outcome.await?, figures);
    Ok(())
}

/// The time from the first probe of `--help` until `/healthz` passes, and then the memory at rest.
async fn start(etcd: &Path, api_server: &Path) -> Result<[f64; 2]> {
    let (state, [etcd_port, peer_port, port]) = (TempDir::new()?, free_ports()?);
    let (folder, etcd_url) = (state.path(), format!("http://127.0.0.1:{etcd_port}"));
    let api = write_credentials(folder, port).await?;
    let began = Instant::now();

    let flags = [
        format!("--advertise-client-urls={etcd_url}"),
        format!("--listen-client-urls={etcd_url}"),
        format!("--listen-peer-urls=http://127.0.0.1:{peer_port}"),
        "--data-dir=data".to_owned(),
        "--unsafe-no-fsync=true".to_owned(),
    ];
    let etcd = launch("etcd", etcd, flags, folder).await?;
    eventually("etcd", TIMEOUT, async || check_etcd(etcd_port)).await?;

    let flags = [
        "--allow-privileged=true",
        "--authorization-mode=RBAC",
        "--bind-address=127.0.0.1",
        "--cert-dir=.",
        "--client-ca-file=admin.crt",
        "--disable-admission-plugins=ServiceAccount",
        "--service-account-key-file=apiserver.crt",
        "--service-account-signing-key-file=apiserver.key",
        "--service-cluster-ip-range=10.0.0.0/24",
        // These two are not envtest's. They let the real server start on a machine with no route.
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
    ];
    let flags = flags.map(String::from).into_iter().chain([
        format!("--etcd-servers={etcd_url}"),
        format!("--secure-port={port}"),
        format!("--service-account-issuer=https://127.0.0.1:{port}/"),
    ]);
    let api_server = launch("kube-apiserver", api_server, flags, folder).await?;
    eventually("kube-apiserver", TIMEOUT, async || api.get_text("/healthz").await).await?;
    let ready = began.elapsed();

    api.get("/api/v1/namespaces/default").await?;
    tokio::time::sleep(REST).await;
    let memory = Usage::of(etcd.id())?.resident_mib + Usage::of(api_server.id())?.resident_mib;
    Ok([ready.as_secs_f64() * 1000.0, memory])
}

/// envtest reads a program's help first, to learn which flags it takes.
async fn launch(
    name: &'static str,
    program: &Path,
    flags: impl IntoIterator<Item = String>,
    folder: &Path,
) -> Result<Process> {
    let program = std::path::absolute(program)?;
    let mut help = local_command(&program);
    help.arg("--help");
    output_of(help).await?;
    let mut command = local_command(&program);
    command.args(flags).current_dir(folder);
    Process::spawn(name, command, folder)
}

fn check_etcd(port: u16) -> Result<()> {
    let (mut stream, mut reply) = (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, String::new());
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(b"GET /health HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut reply)?;
    ensure!(reply.contains(r#""health":"true""#), "{reply}");
    Ok(())
}

/// Self-signed pairs for the server and for an administrator, who gets a client.
async fn write_credentials(folder: &Path, port: u16) -> Result<Api> {
    for name in ["apiserver", "admin"] {
        let (mut params, key) =
            (CertificateParams::new(["127.0.0.1".to_owned()])?, KeyPair::generate()?);
        params.distinguished_name.push(DnType::CommonName, name);
        params.distinguished_name.push(DnType::OrganizationName, "system:masters");
        fs::write(folder.join(name).with_extension("crt"), params.self_signed(&key)?.pem())?;
        fs::write(folder.join(name).with_extension("key"), key.serialize_pem())?;
    }
    let kubeconfig = json!({
        "current-context": "envtest",
        "contexts": [{"name": "envtest", "context": {"cluster": "envtest", "user": "admin"}}],
        "users": [{"name": "admin", "user": {"client-certificate": "admin.crt", "client-key": "admin.key"}}],
        "clusters": [{"name": "envtest", "cluster": {
            "server": format!("https://127.0.0.1:{port}"),
            "certificate-authority": "apiserver.crt",
        }}],
    });
    let path = folder.join("kubeconfig");
    fs::write(&path, kubeconfig.to_string())?;
    Api::connect(&path).await
}
