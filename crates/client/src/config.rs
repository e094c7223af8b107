//! Finds the cluster as kubectl does: the flag, `KUBECONFIG`, `~/.kube/config`, then the pod.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use kube::Config;
use kube::config::Cluster;

use crate::error::with_causes;
use crate::kubeconfig::{self, Settings};
use crate::reloading::DataSource;
use crate::tls::certificates_only;
use crate::transport::{Endpoint, Transport};
use crate::{ApiClient, Error};

/// Which cluster to talk to.
#[derive(Clone, Debug, Default)]
pub struct ClientConfig {
    /// The only kubeconfig to read.
    pub kubeconfig: Option<PathBuf>,
    /// The context to use in place of the current one.
    pub context: Option<String>,
}

impl ClientConfig {
    /// A client for the cluster, which has not yet been used.
    pub(crate) async fn server(&self) -> Result<ApiClient, Error> {
        let candidates = self.candidates()?;
        // Like kubectl, pass over the files of a list that do not exist.
        let paths: Vec<_> = candidates.iter().filter(|path| path.exists()).cloned().collect();
        if !paths.is_empty() {
            let server = async { build(kubeconfig::load(&paths, self.context.as_deref())?).await };
            server.await.map_err(|cause| Error::Kubeconfig { paths, cause })
        } else if self.context.is_none() && env::var_os("KUBERNETES_SERVICE_HOST").is_some() {
            async { build(in_cluster()?).await }.await.map_err(Error::InCluster)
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

fn in_cluster() -> Result<Settings, String> {
    let config = Config::incluster().map_err(|cause| with_causes(&cause))?;
    let cluster = Cluster {
        server: Some(config.cluster_url.to_string()),
        certificate_authority: config.root_cert_file.map(|path| path.display().to_string()),
        ..Cluster::default()
    };
    Ok(Settings {
        cluster,
        user: config.auth_info,
        namespace: config.default_namespace,
        context: None,
    })
}

async fn build(
    Settings { cluster, user, namespace, context }: Settings,
) -> Result<ApiClient, String> {
    let authority = DataSource::of(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        cluster.certificate_authority.as_deref(),
    )?;
    let bundle = authority.as_ref().map(DataSource::read).transpose()?;
    let root_certificate = certificates_only(&bundle.unwrap_or_default()).into();
    let endpoint = Endpoint::new(&cluster, &user, authority)?;
    // A plugin that fails is the kubeconfig's fault, and one that prompts must not be hurried.
    endpoint.authenticator.credential().await?;
    Ok(ApiClient {
        url: endpoint.url.to_string(),
        transport: Arc::new(Transport::new(Arc::new(endpoint))),
        namespace: namespace.as_str().into(),
        context,
        metrics: Arc::default(),
        root_certificate,
    })
}
