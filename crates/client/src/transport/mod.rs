//! Carries requests to the server, over HTTP/2 wherever it is spoken.
//!
//! Pings find a dead HTTP/2 connection, and TCP keep-alive finds any other.

mod dialer;

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderMap, Request, Response, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper_util::client::legacy::Client;
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::config::{AuthInfo, Cluster};
use rollcall_objects::status::StatusError;
use rollcall_tls::{ServerVerifier, client_config};
use rustls::pki_types::ServerName;
use rustls::sign::CertifiedKey;

pub(crate) use self::dialer::{Dialer, proxy_for};
use crate::auth::{Authenticator, impersonation_headers};
use crate::reloading::DataSource;
use crate::status::broken;
use crate::tls;

/// A connection is pinged after this much silence, and closed after as much again.
const PING_INTERVAL: Duration = Duration::from_secs(15);
/// The most that a reply can pile up in our memory while nobody reads it.
const STREAM_WINDOW_BYTES: u32 = 512 << 10;
/// So large that unread replies never use it up, and so never stall the others.
const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;

/// One server, and how to reach it.
pub(crate) struct Endpoint {
    pub(crate) url: Uri,
    pub(crate) authenticator: Authenticator,
    verifier: Arc<ServerVerifier>,
    server_name: Option<ServerName<'static>>,
    proxy: Option<Intercept>,
    impersonation: HeaderMap,
}

/// A pool of connections to an endpoint.
pub(crate) struct Transport {
    pub(crate) endpoint: Arc<Endpoint>,
    pool: Mutex<Option<Pool>>,
}

struct Pool {
    /// What its connections have presented.
    certificate: Option<Arc<CertifiedKey>>,
    client: Arc<Client<Dialer, Full<Bytes>>>,
}

impl Endpoint {
    pub(crate) fn new(
        cluster: &Cluster,
        user: &AuthInfo,
        authority: Option<DataSource>,
    ) -> Result<Self, String> {
        let server = cluster.server.as_deref().ok_or("its cluster has no server")?;
        let server = without_password(server);
        let url: Uri = server.parse().map_err(|cause| format!("the server {server}: {cause}"))?;
        let user = match url.scheme_str() {
            Some("https") => user,
            Some("http") if is_loopback(&url) => user,
            // As kubectl, send no credential over a network in clear text.
            Some("http") => &AuthInfo::default(),
            _ => return Err(format!("the server {url} must begin with https://")),
        };
        let verifier = match (authority, cluster.insecure_skip_tls_verify == Some(true)) {
            (Some(_), true) => {
                let cause = "it has both a certificate authority and insecure-skip-tls-verify";
                return Err(cause.to_owned());
            }
            (Some(authority), false) => tls::trusting(authority)?,
            (None, true) => ServerVerifier::insecure(),
            (None, false) => tls::trusting_system(),
        };
        let server_name = cluster.tls_server_name.as_ref().map(|name| {
            name.clone().try_into().map_err(|cause| format!("tls-server-name {name:?}: {cause}"))
        });
        Ok(Self {
            authenticator: Authenticator::new(user, cluster)?,
            verifier: Arc::new(verifier),
            server_name: server_name.transpose()?,
            proxy: proxy_for(&url, cluster.proxy_url.as_deref())?,
            impersonation: impersonation_headers(user)?,
            url,
        })
    }
}

/// The address reaches logs and metrics, and no API server takes a password from it.
fn without_password(server: &str) -> String {
    let start = server.find("://").map_or(0, |at| at + 3);
    let (scheme, rest) = server.split_at(start);
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Transport {
    pub(crate) fn new(endpoint: Arc<Endpoint>) -> Self {
        Self { endpoint, pool: Mutex::default() }
    }

    /// Sends a request once, and gives the reply as soon as it begins.
    pub(crate) async fn send(
        &self,
        mut request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, StatusError> {
        let credential = self.endpoint.authenticator.credential().await;
        let credential = credential.map_err(|cause| StatusError::unanswered(cause).not_sent())?;
        let headers = request.headers_mut();
        headers.extend(credential.authorization.clone().map(|value| (AUTHORIZATION, value)));
        headers.extend(self.endpoint.impersonation.clone());
        let client = self.client(credential.certificate.as_ref()).map_err(broken)?;
        let response = client.request(request).await.map_err(|error| match error.is_connect() {
            true => broken(error).not_sent(),
            false => broken(error),
        })?;
        if response.status() == StatusCode::UNAUTHORIZED {
            credential.reject();
        }
        Ok(response)
    }

    /// A new certificate needs new connections. The old ones close once their replies are read.
    fn client(
        &self,
        certificate: Option<&Arc<CertifiedKey>>,
    ) -> Result<Arc<Client<Dialer, Full<Bytes>>>, rustls::Error> {
        let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        let chain = certificate.map(|certificate| &certificate.cert);
        let fits = |pool: &&Pool| pool.certificate.as_ref().map(|old| &old.cert) == chain;
        if let Some(pool) = pool.as_ref().filter(fits) {
            return Ok(pool.client.clone());
        }
        let Endpoint { verifier, server_name, proxy, .. } = &*self.endpoint;
        let tls = client_config(verifier.clone(), certificate.cloned())?;
        let client = Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .http2_keep_alive_interval(PING_INTERVAL)
            .http2_keep_alive_timeout(PING_INTERVAL)
            .http2_keep_alive_while_idle(true)
            .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
            .http2_initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .build(Dialer::new(tls, server_name.clone(), proxy.clone()));
        let new = Pool { certificate: certificate.cloned(), client: Arc::new(client) };
        Ok(pool.insert(new).client.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_token_crosses_a_network_only_under_tls() {
        let user = AuthInfo { token: Some("secret".to_owned().into()), ..AuthInfo::default() };
        for (server, is_sent) in
            [("https://api.test", true), ("http://[::1]:8001", true), ("http://api.test", false)]
        {
            let cluster = Cluster { server: Some(server.to_owned()), ..Cluster::default() };
            let endpoint = Endpoint::new(&cluster, &user, None).unwrap();
            let credential = endpoint.authenticator.credential().await.unwrap();
            assert_eq!(credential.authorization.is_some(), is_sent, "{server}");
        }
    }
}
