//! Finds the cluster as kubectl does: the flag, `KUBECONFIG`, `~/.kube/config`, then the pod.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use kube::Config;
use kube::client::AuthError;

use crate::connections::Connections;
use crate::error::with_causes;
use crate::token::TokenFile;
use crate::{Error, Server, kubeconfig};

/// Which cluster to talk to.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The only kubeconfig to read.
    pub kubeconfig: Option<PathBuf>,
    /// The context to use in place of the current one.
    pub context: Option<String>,
}

impl Target {
    /// A client for the cluster, which has not yet been used.
    pub(crate) async fn server(&self) -> Result<Server, Error> {
        let candidates = self.candidates()?;
        // Like kubectl, pass over the files of a list that do not exist.
        let paths: Vec<_> = candidates.iter().filter(|path| path.exists()).cloned().collect();
        if !paths.is_empty() {
            let server = kubeconfig::load(&paths, self.context.as_deref()).await.and_then(build);
            server.map_err(|cause| Error::Kubeconfig { paths, cause })
        } else if self.context.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            Config::incluster()
                .map_err(|cause| with_causes(&cause))
                .and_then(build)
                .map_err(Error::InCluster)
        } else {
            Err(Error::NoConfiguration(candidates))
        }
    }

    fn candidates(&self) -> Result<Vec<PathBuf>, Error> {
        match (&self.kubeconfig, env::var_os("KUBECONFIG").filter(|list| !list.is_empty())) {
            (Some(path), _) if path.exists() => Ok(vec![path.clone()]),
            (Some(path), _) => Err(Error::MissingKubeconfig(path.clone())),
            (None, Some(list)) => Ok(env::split_paths(&list).collect()),
            (None, None) => {
                Ok(env::home_dir().iter().map(|home| home.join(".kube/config")).collect())
            }
        }
    }
}

fn build(mut config: Config) -> Result<Server, String> {
    // The engine decides what may be sent again.
    config.default_retry = false;
    let token_file = config.auth_info.token_file.take().map(TokenFile::open).transpose()?;
    let url = config.cluster_url.to_string();
    let namespace = config.default_namespace.as_str().into();
    let root_certificate =
        config.root_cert.iter().flatten().map(|der| pem(der)).collect::<String>().into();
    let plugin = config
        .auth_info
        .exec
        .clone()
        .map(|it| (it.command.unwrap_or_default(), it.install_hint.unwrap_or_default()));
    let connections = Connections::new(config).map_err(|error| match (error, plugin) {
        (kube::Error::Auth(AuthError::AuthExecStart(cause)), Some((command, hint))) => {
            format!("cannot run its credential plugin {command:?}: {cause}. {hint}")
        }
        (kube::Error::Auth(AuthError::AuthExecRun { cmd, out }), _) => {
            format!(
                "its credential plugin {cmd:?} failed ({}): {}",
                out.status,
                String::from_utf8_lossy(&out.stderr).trim()
            )
        }
        (other, _) => with_causes(&other),
    })?;
    Ok(Server {
        connections: Arc::new(connections),
        url,
        namespace,
        metrics: Arc::default(),
        root_certificate,
        token_file: token_file.map(Arc::new),
    })
}

fn pem(der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|bytes| BASE64_STANDARD.encode(bytes) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
