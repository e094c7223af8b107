//! Reads kubeconfigs as kubectl does, and says what is wrong with one in the user's terms.

use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError, NamedContext};

use crate::error::with_causes;

/// What one context stands for.
pub(crate) struct Settings {
    pub(crate) cluster: Cluster,
    pub(crate) user: AuthInfo,
    pub(crate) namespace: String,
    /// None within a pod.
    pub(crate) context: Option<String>,
}

pub(crate) fn load(paths: &[PathBuf], context: Option<&str>) -> Result<Settings, String> {
    let mut files = paths.iter().map(Kubeconfig::read_from);
    let merged = files.try_fold(Kubeconfig::default(), |merged, file| merged.merge(file?));
    let mut merged = merged.map_err(|error| match error {
        // The quoted lines could hold a token.
        KubeconfigError::Parse(cause) => cause.without_snippet().to_string(),
        other => with_causes(&other),
    })?;
    forget_empty_fields(&mut merged);
    let NamedContext { name, context, .. } = choose(&merged, context)?;
    let context = context.clone().unwrap_or_default();
    let missing = |what: &str, wanted: &str| {
        format!("it has no {what} {wanted:?}, which the context {name:?} names")
    };
    let cluster = merged.clusters.iter().find(|cluster| cluster.name == context.cluster);
    let cluster = cluster.ok_or_else(|| missing("cluster", &context.cluster))?;
    let user = context.user.filter(|wanted| !wanted.is_empty()).map(|wanted| {
        let user = merged.auth_infos.iter().find(|user| user.name == wanted);
        user.ok_or_else(|| missing("user", &wanted))
    });
    let namespace = context.namespace.filter(|namespace| !namespace.is_empty());
    Ok(Settings {
        cluster: cluster.cluster.clone().unwrap_or_default(),
        user: user.transpose()?.and_then(|user| user.auth_info.clone()).unwrap_or_default(),
        namespace: namespace.unwrap_or_else(|| "default".to_owned()),
        context: Some(name.clone()),
    })
}

fn choose<'a>(
    kubeconfig: &'a Kubeconfig,
    wanted: Option<&str>,
) -> Result<&'a NamedContext, String> {
    let known: Vec<_> = kubeconfig.contexts.iter().map(|context| &context.name).collect();
    if known.is_empty() {
        return Err("it has no context, so it is empty or not a kubeconfig".to_owned());
    }
    let name = wanted.or(kubeconfig.current_context.as_deref()).filter(|name| !name.is_empty());
    kubeconfig.contexts.iter().find(|context| Some(&*context.name) == name).ok_or_else(|| {
        let missing = name.map_or("current context".to_owned(), |name| format!("context {name:?}"));
        format!("it has no {missing}; pass --context with one of {known:?}")
    })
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
