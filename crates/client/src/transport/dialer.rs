//! Opens connections: TCP, then a proxy's tunnel if there is one, then TLS.

use std::env;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use http::Uri;
use hyper_rustls::{
    DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector, ResolveServerName,
};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tower_service::Service;

/// For the whole of it. client-go allows the TLS handshake as much.
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// TCP probes a connection after this much silence, and three more times at a third of it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// The way to the server, before TLS.
#[derive(Clone)]
pub(crate) struct Route {
    first_hop: HttpsConnector<HttpConnector>,
    proxy: Option<Intercept>,
}

#[derive(Clone)]
pub(crate) struct Dialer(HttpsConnector<Route>);

impl Dialer {
    pub(crate) fn new(
        mut tls: ClientConfig,
        server_name: Option<ServerName<'static>>,
        proxy: Option<Intercept>,
    ) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // Shared among a name's addresses, so that a dead one leaves time for the next.
        tcp.set_connect_timeout(Some(DIAL_TIMEOUT));
        tcp.set_keepalive(Some(KEEP_ALIVE));
        tcp.set_keepalive_interval(Some(KEEP_ALIVE / 3));
        tcp.set_keepalive_retries(Some(3));
        // No probe is sent while data waits to be acknowledged.
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(KEEP_ALIVE * 2));
        let route = Route { first_hop: (tcp, tls.clone()).into(), proxy };

        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        let names: Arc<dyn ResolveServerName + Send + Sync> = match server_name {
            Some(name) => Arc::new(FixedServerNameResolver::new(name)),
            None => Arc::new(DefaultServerNameResolver::default()),
        };
        Self(HttpsConnector::new(route, tls, false, names))
    }
}

impl Service<Uri> for Dialer {
    type Response = <HttpsConnector<Route> as Service<Uri>>::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        let dialing = tokio::time::timeout(DIAL_TIMEOUT, self.0.call(server));
        Box::pin(async { dialing.await.map_err(|_| format!("no answer within {DIAL_TIMEOUT:?}"))? })
    }
}

impl Service<Uri> for Route {
    type Response = <HttpsConnector<HttpConnector> as Service<Uri>>::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.first_hop.poll_ready(context)
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        self.dial(&server).unwrap_or_else(|cause| std::future::ready(Err(cause.into())).boxed())
    }
}

impl Route {
    fn dial(&self, server: &Uri) -> Result<<Self as Service<Uri>>::Future, http::Error> {
        let mut first_hop = self.first_hop.clone();
        let server =
            without_tls(server, if server.scheme_str() == Some("http") { 80 } else { 443 })?;
        let Some(proxy) = &self.proxy else { return Ok(first_hop.call(server)) };
        if is_socks(proxy) {
            let mut socks = SocksV5::new(without_tls(proxy.uri(), 1080)?, first_hop);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.to_owned(), password.to_owned());
            }
            return Ok(socks.call(server).map_err(|cause| cause.to_string().into()).boxed());
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), first_hop);
        if let Some(authorization) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        Ok(tunnel.call(server).err_into().boxed())
    }
}

/// The same host and port, under the scheme that gives a bare TCP connection.
fn without_tls(url: &Uri, default_port: u16) -> Result<Uri, http::Error> {
    let (host, port) = (url.host().unwrap_or_default(), url.port_u16().unwrap_or(default_port));
    Ok(format!("http://{host}:{port}").parse()?)
}

/// Like kubectl: the kubeconfig's `proxy-url`, or else the environment's, but never for loopback.
pub(crate) fn proxy_for(server: &Uri, named: Option<&str>) -> Result<Option<Intercept>, String> {
    let variable = |name: &str| {
        let mut values = [name, &name.to_lowercase()].map(env::var).into_iter().flatten();
        values.find(|value| !value.is_empty()).unwrap_or_default()
    };
    match named {
        Some(url) => {
            let proxy = Matcher::builder().all(url).build().intercept(server);
            // The URL could hold a password.
            Ok(Some(proxy.ok_or("proxy-url must be an http://, https:// or socks5:// URL")?))
        }
        None if server.host().is_some_and(is_loopback) => Ok(None),
        None => {
            let proxies =
                Matcher::builder().http(variable("HTTP_PROXY")).https(variable("HTTPS_PROXY"));
            // The matcher takes `.example.com` for Go's `*.example.com`, and `*` only for names.
            let exempt = variable("NO_PROXY").replace("*.", ".").replace('*', "*,0.0.0.0/0,::/0");
            let with_port = server.authority().map(|authority| authority.as_str());
            let is_exempt = exempt.split(',').any(|entry| Some(entry.trim()) == with_port);
            Ok(proxies.no(exempt).build().intercept(server).filter(|_| !is_exempt))
        }
    }
}

fn is_socks(proxy: &Intercept) -> bool {
    proxy.uri().scheme_str().is_some_and(|scheme| scheme.starts_with("socks"))
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
