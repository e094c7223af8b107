//! What can stop rollcall from starting. Each message names the cause and the remedy.

use std::path::PathBuf;

/// Why there is no usable connection to a cluster.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The kubeconfig that was named does not exist.
    #[error("the kubeconfig {0:?} does not exist; give --kubeconfig the path of one that does")]
    MissingKubeconfig(PathBuf),
    /// Nothing says where the cluster is.
    #[error(
        "found no kubeconfig at {0:?}, and this is not a pod; pass --kubeconfig PATH or set KUBECONFIG"
    )]
    NoConfiguration(Vec<PathBuf>),
    /// A kubeconfig cannot be used.
    #[error(
        "cannot use the kubeconfig {paths:?}: {cause}\nmend it, or pass another with --kubeconfig"
    )]
    Kubeconfig {
        /// The files that were read.
        paths: Vec<PathBuf>,
        /// What is wrong.
        cause: String,
    },
    /// This is a pod, but its service account cannot be used.
    #[error(
        "cannot use this pod's service account: {0}\nmount its token, or pass --kubeconfig PATH"
    )]
    InCluster(String),
    /// The server does not answer as an API server does.
    #[error(
        "cannot reach the API server at {url}: {cause}\ncheck that it is running, and that the \
         kubeconfig has its address and certificate authority"
    )]
    Unreachable {
        /// Its address.
        url: String,
        /// What happened.
        cause: String,
    },
    /// The server does not accept the credentials.
    #[error(
        "the API server at {url} does not accept these credentials: {cause}\nrenew the token or \
         certificate in the kubeconfig, or choose another --context"
    )]
    Unauthorized {
        /// Its address.
        url: String,
        /// What it said.
        cause: String,
    },
    /// RBAC denies what the controllers need.
    #[error(
        "permission refused: these credentials are forbidden to do, in all namespaces:\n{0}\ngrant \
         that as deploy/rbac.yaml does, or turn off the controllers that need it with --controllers"
    )]
    Forbidden(String),
    /// RBAC denies what leader election needs.
    #[error(
        "permission refused: these credentials may not {verb} the lease {lease}\ngrant that as \
         deploy/rbac.yaml does, or run one copy with --leader-elect=false"
    )]
    LeaseForbidden {
        /// What is denied.
        verb: &'static str,
        /// The Lease's namespace and name.
        lease: String,
    },
}

/// An error and its causes on one line, each said once.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes.map(ToString::to_string).fold(error.to_string(), |so_far, cause| {
        if so_far.contains(&cause) { so_far } else { format!("{so_far}: {cause}") }
    })
}
