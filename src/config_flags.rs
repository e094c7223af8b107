//! The flags that say which cluster, as kubectl has them.

use std::path::PathBuf;

use rollcall_client::{ApiClient, ClientConfig, Error};

#[derive(clap::Args)]
pub(crate) struct ConfigFlags {
    /// The kubeconfig to use [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context to use [default: its current context]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl ConfigFlags {
    pub(crate) async fn connect(&self) -> Result<ApiClient, Error> {
        ApiClient::connect(&ClientConfig {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
        })
        .await
    }

    /// What kubectl needs to reach the same cluster.
    pub(crate) fn kubectl_flags(&self) -> Vec<String> {
        let path = self.kubeconfig.as_ref().map(|it| it.to_string_lossy().into_owned());
        let flags = [("--kubeconfig", path), ("--context", self.context.clone())];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect()
    }
}
