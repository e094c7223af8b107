//! Finds the cluster as kubectl does: the flag, `KUBECONFIG`, `~/.kube/config`, then the pod.

use std::env;
use std::net::IpAddr;
use std::path::PathBuf;

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::Error;
use crate::error::with_causes;

/// Which cluster to talk to.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The only kubeconfig to read.
    pub kubeconfig: Option<PathBuf>,
    /// The context to use in place of the current one.
    pub context: Option<String>,
}

impl Target {
    /// A client for the cluster, and the server's address.
    pub(crate) async fn client(&self) -> Result<(kube::Client, String), Error> {
        let candidates = self.candidates()?;
        // Like kubectl, pass over the files of a list that do not exist.
        let paths: Vec<_> = candidates.iter().filter(|path| path.exists()).cloned().collect();
        if !paths.is_empty() {
            let unusable = |cause: &(dyn std::error::Error + 'static)| Error::Kubeconfig {
                paths: paths.clone(),
                cause: with_causes(cause),
            };
            let mut files = paths.iter().map(Kubeconfig::read_from);
            let merged = files.try_fold(Kubeconfig::default(), |merged, file| merged.merge(file?));
            let merged = merged.map_err(|cause| unusable(&cause))?;
            let options = KubeConfigOptions {
                context: Some(self.context_in(&merged)?),
                ..Default::default()
            };
            let names_a_proxy =
                merged.clusters.iter().flat_map(|it| &it.cluster).any(|it| it.proxy_url.is_some());
            let mut config = Config::from_custom_kubeconfig(merged, &options)
                .await
                .map_err(|it| unusable(&it))?;
            // Like kubectl, never apply the environment's proxy to loopback.
            if !names_a_proxy && config.cluster_url.host().is_some_and(is_loopback) {
                config.proxy_url = None;
            }
            build(config).map_err(|cause| unusable(&cause))
        } else if self.context.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            let config =
                Config::incluster().map_err(|cause| Error::InCluster(with_causes(&cause)))?;
            build(config).map_err(|cause| Error::InCluster(with_causes(&cause)))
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

    fn context_in(&self, kubeconfig: &Kubeconfig) -> Result<String, Error> {
        let known: Vec<_> =
            kubeconfig.contexts.iter().map(|context| context.name.clone()).collect();
        match self
            .context
            .as_ref()
            .or(kubeconfig.current_context.as_ref())
            .filter(|it| !it.is_empty())
        {
            Some(name) if known.contains(name) => Ok(name.clone()),
            Some(name) => Err(Error::Context { wanted: format!("context {name:?}"), known }),
            None => Err(Error::Context { wanted: "current context".to_owned(), known }),
        }
    }
}

fn build(mut config: Config) -> Result<(kube::Client, String), kube::Error> {
    // The engine decides what may be sent again.
    config.default_retry = false;
    let url = config.cluster_url.to_string();
    Ok((config.try_into()?, url))
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
