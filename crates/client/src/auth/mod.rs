//! Who we are to the server: a kubeconfig's user, read as client-go reads it.

mod exec;
mod impersonation;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use kube::config::{AuthInfo, AuthProviderConfig, Cluster};
use rollcall_tls::certified_key;
use rustls::sign::CertifiedKey;
use secrecy::{ExposeSecret, SecretString};

use self::exec::ExecPlugin;
pub(crate) use self::impersonation::impersonation_headers;
use crate::reloading::{DataSource, Reloading};

/// What one request presents.
pub(crate) struct Credential {
    pub(crate) authorization: Option<HeaderValue>,
    pub(crate) certificate: Option<Arc<CertifiedKey>>,
    is_rejected: AtomicBool,
}

impl Credential {
    fn new(
        authorization: Option<HeaderValue>,
        certificate: Option<Arc<CertifiedKey>>,
    ) -> Arc<Self> {
        Arc::new(Self { authorization, certificate, is_rejected: AtomicBool::new(false) })
    }

    /// Notes a 401, so that a plugin is asked for another.
    pub(crate) fn reject(&self) {
        self.is_rejected.store(true, Ordering::Relaxed);
    }
}

/// Where credentials come from.
pub(crate) enum Authenticator {
    Kubeconfig {
        authorization: Option<HeaderValue>,
        token_file: Option<Box<Reloading<HeaderValue, 1>>>,
        certificate: Option<Box<Reloading<Arc<CertifiedKey>, 2>>>,
    },
    Exec(Arc<ExecPlugin>),
}

impl Authenticator {
    pub(crate) fn new(user: &AuthInfo, cluster: &Cluster) -> Result<Self, String> {
        let authorization = inline_authorization(user)?;
        // A token beside the file serves only until the file can be read.
        let token_file = user.token_file.as_ref().map(|path| {
            Reloading::new([DataSource::File(path.into())], read_token, authorization.clone())
                .map_err(|cause| format!("the token file {path:?}: {cause}"))
        });
        let (token_file, certificate) = (token_file.transpose()?, certificate_of(user)?);
        match (&user.exec, authorization, token_file, certificate) {
            (Some(exec), None, None, None) => {
                Ok(Self::Exec(Arc::new(ExecPlugin::new(exec.clone(), cluster)?)))
            }
            (_, authorization, token_file, certificate) => Ok(Self::Kubeconfig {
                authorization,
                token_file: token_file.map(Box::new),
                certificate: certificate.map(Box::new),
            }),
        }
    }

    pub(crate) async fn credential(&self) -> Result<Arc<Credential>, String> {
        match self {
            Self::Exec(plugin) => plugin.credential().await,
            Self::Kubeconfig { authorization, token_file, certificate } => Ok(Credential::new(
                token_file.as_ref().map(|file| file.current()).or_else(|| authorization.clone()),
                certificate.as_ref().map(|files| files.current()),
            )),
        }
    }
}

fn inline_authorization(user: &AuthInfo) -> Result<Option<HeaderValue>, String> {
    let username = user.username.as_deref().filter(|name| !name.is_empty());
    match (secret(user.token.as_ref()), username, &user.auth_provider) {
        (Some(token), ..) => bearer(token).map(Some),
        (_, Some(name), _) => {
            let password = secret(user.password.as_ref()).unwrap_or_default();
            header("Basic", &BASE64_STANDARD.encode(format!("{name}:{password}"))).map(Some)
        }
        (.., Some(AuthProviderConfig { name, config, .. })) => {
            let token = config.get("id-token").or_else(|| config.get("access-token"));
            let missing =
                || format!("its auth-provider {name:?} holds no token; use an exec plugin");
            bearer(token.ok_or_else(missing)?).map(Some)
        }
        _ => Ok(None),
    }
}

fn certificate_of(user: &AuthInfo) -> Result<Option<Reloading<Arc<CertifiedKey>, 2>>, String> {
    let certificate = DataSource::of(
        "client-certificate",
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    )?;
    let Some(certificate) = certificate else { return Ok(None) };
    let key = DataSource::of(
        "client-key",
        secret(user.client_key_data.as_ref()),
        user.client_key.as_deref(),
    )?;
    let sources = [certificate, key.ok_or("it has a client certificate, but no client-key")?];
    Reloading::new(sources, |[chain, key]| certified_key("client", chain, key), None).map(Some)
}

fn secret(field: Option<&SecretString>) -> Option<&str> {
    field.map(ExposeSecret::expose_secret).filter(|text| !text.is_empty())
}

fn read_token([bytes]: &[Vec<u8>; 1]) -> Result<HeaderValue, String> {
    bearer(&String::from_utf8_lossy(bytes))
}

fn bearer(token: &str) -> Result<HeaderValue, String> {
    match token.trim() {
        "" => Err("the token is empty".to_owned()),
        token => header("Bearer", token),
    }
}

fn header(scheme: &str, secret: &str) -> Result<HeaderValue, String> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}"))
        .map_err(|_| "the token holds a line break or another control character")?;
    header.set_sensitive(true);
    Ok(header)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[tokio::test]
    async fn a_token_file_beats_a_token_and_the_last_token_serves_while_there_is_none() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("token");
        let user = serde_json::from_value(json!({"token": "inline", "tokenFile": file})).unwrap();
        let authenticator = Authenticator::new(&user, &Cluster::default()).unwrap();
        let sent =
            async || authenticator.credential().await.unwrap().authorization.clone().unwrap();
        assert_eq!(sent().await, "Bearer inline");
        for (text, header) in [("old\n", "Bearer old"), ("", "Bearer old"), ("new\n", "Bearer new")]
        {
            std::fs::write(&file, text).unwrap();
            assert_eq!(sent().await, header);
        }
        folder.close().unwrap();
        assert_eq!(sent().await, "Bearer new");
    }
}
