//! Reads kubeconfigs as kubectl does, and says what is wrong with one in the user's terms.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use crate::error::with_causes;

pub(crate) async fn load(paths: &[PathBuf], context: Option<&str>) -> Result<Config, String> {
    let mut files = paths.iter().map(Kubeconfig::read_from);
    let merged = files.try_fold(Kubeconfig::default(), |merged, file| merged.merge(file?));
    let mut merged = merged.map_err(|error| match error {
        // The quoted lines could hold a token.
        KubeconfigError::Parse(cause) => cause.without_snippet().to_string(),
        other => with_causes(&other),
    })?;
    forget_empty_fields(&mut merged);
    let options =
        KubeConfigOptions { context: Some(choose(&merged, context)?), ..Default::default() };
    let names_a_proxy =
        merged.clusters.iter().flat_map(|it| &it.cluster).any(|it| it.proxy_url.is_some());
    let mut config =
        Config::from_custom_kubeconfig(merged, &options).await.map_err(|it| with_causes(&it))?;
    if !matches!(config.cluster_url.scheme_str(), Some("http" | "https")) {
        return Err(format!("the server {} must begin with https://", config.cluster_url));
    }
    if config.root_cert.as_ref().is_some_and(Vec::is_empty) {
        return Err("the certificate authority holds no PEM certificate".to_owned());
    }
    // Like kubectl, never apply the environment's proxy to loopback.
    if !names_a_proxy && config.cluster_url.host().is_some_and(is_loopback) {
        config.proxy_url = None;
    }
    Ok(config)
}

/// The name of the context to use, once it is known to be whole.
fn choose(kubeconfig: &Kubeconfig, wanted: Option<&str>) -> Result<String, String> {
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| &context.name).collect();
    if known.is_empty() {
        return Err("it has no context, so it is empty or not a kubeconfig".to_owned());
    }
    let name = wanted.or(kubeconfig.current_context.as_deref()).filter(|name| !name.is_empty());
    let Some(context) = kubeconfig.contexts.iter().find(|context| Some(&*context.name) == name)
    else {
        let missing = name.map_or("current context".to_owned(), |name| format!("context {name:?}"));
        return Err(format!("it has no {missing}; pass --context with one of {known:?}"));
    };
    let user = context.context.as_ref().and_then(|it| it.user.as_ref()).filter(|it| !it.is_empty());
    match user.filter(|user| kubeconfig.auth_infos.iter().all(|it| it.name != **user)) {
        Some(user) => {
            Err(format!("it has no user {user:?}, whom the context {:?} names", context.name))
        }
        None => Ok(context.name.clone()),
    }
}

/// Tools write `client-key: ""` for no key. By now such a path is the kubeconfig's folder.
fn forget_empty_fields(kubeconfig: &mut Kubeconfig) {
    let clusters = kubeconfig.clusters.iter_mut().flat_map(|it| &mut it.cluster);
    let users = kubeconfig.auth_infos.iter_mut().flat_map(|it| &mut it.auth_info);
    let of_clusters = clusters.flat_map(|it| {
        [
            &mut it.certificate_authority,
            &mut it.certificate_authority_data,
            &mut it.proxy_url,
            &mut it.tls_server_name,
        ]
    });
    let of_users = users.flat_map(|it| {
        [
            &mut it.client_certificate,
            &mut it.client_certificate_data,
            &mut it.client_key,
            &mut it.token_file,
        ]
    });
    for field in of_clusters.chain(of_users) {
        field.take_if(|text| text.is_empty() || text.ends_with('/') && Path::new(text).is_dir());
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
