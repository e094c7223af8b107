//! A credential plugin. It runs again when its credential has expired or been refused.

use std::io::IsTerminal;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use kube::config::{Cluster, ExecAuthCluster, ExecConfig, ExecInteractiveMode};
use rollcall_objects::Time;
use rollcall_objects::manifest::read_yaml;
use rollcall_tls::certified_key;
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Credential, bearer};
use crate::error::with_causes;
use crate::wall_clock;

/// Long enough for a person to log in through a browser.
const RUN_TIMEOUT: Duration = Duration::from_secs(180);
/// A plugin whose every credential is refused must not run in a tight loop.
const PAUSE_BETWEEN_RUNS: Duration = Duration::from_secs(1);
/// A credential is replaced this long before it expires, so that none expires on its way.
const EXPIRY_MARGIN: Duration = Duration::from_secs(10);

pub(crate) struct ExecPlugin {
    config: ExecConfig,
    cluster: Option<ExecAuthCluster>,
    last_run: Arc<Mutex<Option<PluginRun>>>,
}

struct PluginRun {
    ended: Instant,
    outcome: Result<Arc<Credential>, String>,
    good_until: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExecCredentialStatus {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Time>,
}

impl ExecPlugin {
    pub(super) fn new(config: ExecConfig, cluster: &Cluster) -> Result<Self, String> {
        let cluster = config.provide_cluster_info.then(|| cluster.try_into()).transpose();
        let cluster = cluster.map_err(|cause| with_causes(&cause))?;
        Ok(Self { config, cluster, last_run: Arc::default() })
    }

    /// Requests that ask while the plugin runs all share the outcome of that run.
    pub(super) async fn credential(self: &Arc<Self>) -> Result<Arc<Credential>, String> {
        let asked = Instant::now();
        let mut last_run = self.last_run.clone().lock_owned().await;
        if let Some(run) = last_run.as_ref().filter(|run| asked < run.ended || run.is_good()) {
            return run.outcome.clone();
        }
        let plugin = self.clone();
        // A task of its own, since the request that asked may time out before the plugin ends.
        let running = tokio::spawn(async move {
            if let Some(run) = &*last_run {
                sleep_until(run.ended + PAUSE_BETWEEN_RUNS).await;
            }
            let status = plugin.run().await;
            let good_until = status.as_ref().ok().and_then(ExecCredentialStatus::good_until);
            let outcome = status.and_then(ExecCredentialStatus::credential).map_err(|cause| {
                let command = plugin.config.command.as_deref().unwrap_or_default();
                format!("its credential plugin {command:?} {cause}")
            });
            last_run
                .insert(PluginRun { ended: Instant::now(), outcome, good_until })
                .outcome
                .clone()
        });
        running.await.map_err(|cause| cause.to_string())?
    }

    async fn run(&self) -> Result<ExecCredentialStatus, String> {
        let child = self.command().spawn().map_err(|cause| {
            let hint = self.config.install_hint.as_deref().unwrap_or_default();
            format!("cannot be run: {cause}. {hint}")
        })?;
        let output = timeout(RUN_TIMEOUT, child.wait_with_output())
            .await
            .map_err(|_| format!("did not end within {RUN_TIMEOUT:?}"))?
            .map_err(|cause| format!("cannot be read: {cause}"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(format!("failed ({}): {}", output.status, said.trim()));
        }
        // A parser's error could quote the secret.
        let status = read_yaml(&output.stdout[..]).ok().and_then(|documents| {
            ExecCredentialStatus::deserialize(documents.first()?.get("status")?).ok()
        });
        status.ok_or_else(|| "printed no ExecCredential with a status".to_owned())
    }

    fn command(&self) -> Command {
        let ExecConfig { command, args, env, api_version, interactive_mode, .. } = &self.config;
        let may_prompt = *interactive_mode != Some(ExecInteractiveMode::Never);
        let is_interactive = may_prompt && std::io::stdin().is_terminal();
        let mut spec = json!({"interactive": is_interactive});
        if let Some(cluster) = &self.cluster {
            spec["cluster"] = json!(cluster);
        }
        let info = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": spec});
        let variables = env.iter().flatten().filter_map(|variable| {
            Some((variable.get("name")?, variable.get("value").map_or("", String::as_str)))
        });
        let mut command = Command::new(command.as_deref().unwrap_or_default());
        command
            .args(args.iter().flatten())
            .envs(variables)
            .env("KUBERNETES_EXEC_INFO", info.to_string())
            .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(if may_prompt { Stdio::inherit() } else { Stdio::piped() })
            .kill_on_drop(true);
        command
    }
}

impl PluginRun {
    fn is_good(&self) -> bool {
        self.outcome
            .as_ref()
            .is_ok_and(|credential| !credential.is_rejected.load(Ordering::Relaxed))
            && self.good_until.is_none_or(|end| wall_clock() < end)
    }
}

impl ExecCredentialStatus {
    fn good_until(&self) -> Option<Time> {
        let now = wall_clock();
        let life = self.expiration_timestamp?.since(now);
        Some(now + life.saturating_sub(EXPIRY_MARGIN.min(life / 4)))
    }

    fn credential(self) -> Result<Arc<Credential>, String> {
        let [token, chain, key] = [self.token, self.client_certificate_data, self.client_key_data]
            .map(|field| field.filter(|text| !text.is_empty()));
        let unusable = |cause| format!("gave an unusable credential: {cause}");
        let certificate = match (chain, key) {
            (Some(chain), Some(key)) => {
                Some(certified_key("client", chain.as_bytes(), key.as_bytes()).map_err(unusable)?)
            }
            (None, None) if token.is_some() => None,
            _ => return Err("gave neither a token nor a certificate with its key".to_owned()),
        };
        let authorization = token.as_deref().map(bearer).transpose().map_err(unusable)?;
        Ok(Credential::new(authorization, certificate))
    }
}
