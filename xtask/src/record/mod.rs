//! Records kube-apiserver's replies to the scripts in `tests/replies`, and replays them.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rollcall_fixtures::replies::{Script, Server, play};

use crate::api::Api;
use crate::control_plane::{Binaries, ControlPlane, ServerOptions};

#[derive(clap::Args)]
pub(crate) struct RecordOptions {
    /// Scripts, by name or by a pattern with `*` [default: all]
    names: Vec<String>,
    /// Use this running server, and remove from it what each script creates
    #[arg(long)]
    kubeconfig: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct ReplayOptions {
    /// Scripts, by name or by a pattern with `*` [default: all]
    names: Vec<String>,
    /// The binary to test, which is not built [default: the one beside xtask]
    #[arg(long)]
    rollcall: Option<PathBuf>,
}

struct Real {
    api: Api,
    is_shared: bool,
}

impl Server for Real {
    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        self.api.exchange(request).await
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    fn is_shared(&self) -> bool {
        self.is_shared
    }
}

struct Sandbox(Api);

impl Server for Sandbox {
    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        self.0.exchange(request).await
    }
}

fn scripts(names: &[String]) -> Result<Vec<Script>> {
    Script::find(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/replies"), names)
}

pub(crate) async fn record(options: RecordOptions) -> Result<()> {
    for script in scripts(&options.names)? {
        let outcomes = if let Some(kubeconfig) = &options.kubeconfig {
            play(&script, &Real { api: Api::connect(kubeconfig).await?, is_shared: true }).await?
        } else {
            let server = ServerOptions { has_default_admission: true, ..ServerOptions::default() };
            let plane = ControlPlane::start_with(&Binaries::locate().await?, server).await?;
            play(&script, &Real { api: plane.api().await?, is_shared: false }).await?
        };
        script.record(&outcomes)?;
        println!("{}: {} replies recorded", script.name, outcomes.len());
    }
    Ok(())
}

pub(crate) async fn replay(options: ReplayOptions) -> Result<()> {
    let rollcall = options.rollcall.unwrap_or(env::current_exe()?.with_file_name("rollcall"));
    let binaries = Binaries::locate().await?;
    let flags = ["--nodes=0".into(), "--controllers=".into()];
    let mut differing = 0;
    for script in scripts(&options.names)? {
        let sandbox = ControlPlane::start_sandbox(&binaries, &rollcall, &flags).await?;
        let start = Instant::now();
        let outcomes = play(&script, &Sandbox(sandbox.api().await?)).await?;
        let reports = script.check(&outcomes)?;
        reports.iter().for_each(|report| println!("{report}"));
        let (name, time) = (&script.name, start.elapsed());
        println!("{name}: {} of {} replies differ ({time:.1?})", reports.len(), outcomes.len());
        differing += reports.len();
    }
    ensure!(differing == 0, "the sandbox does not answer as the real server does");
    Ok(())
}
