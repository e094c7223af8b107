//! Where a webhook is, and whether the sandbox may call it there.
//!
//! Only loopback is dialled, so that a dump of a real cluster never calls that cluster's webhooks.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use http::Uri;
use rollcall_objects::{Key, Text};
use serde::Deserialize;

use crate::state::State;
use crate::{WebhookEndpoint, WriteOptions};

const HTTPS_PORT: u16 = 443;

/// A webhook's `clientConfig`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ClientConfig {
    url: String,
    service: Option<ServiceReference>,
    ca_bundle: Option<Arc<str>>,
}

#[derive(Debug, Deserialize)]
struct ServiceReference {
    namespace: Text,
    name: Text,
    path: Option<String>,
    port: Option<u16>,
}

impl ClientConfig {
    /// None, with a warning, if the webhook is not on loopback. `webhook` describes it in that warning.
    pub(crate) fn endpoint(
        &self,
        webhook: impl FnOnce() -> String,
        state: &State,
        options: WriteOptions,
    ) -> Option<WebhookEndpoint> {
        match self.resolve(state) {
            Ok((address, url)) => {
                Some(WebhookEndpoint { address, url, ca_bundle: self.ca_bundle.clone() })
            }
            Err(cause) => {
                let warning = format!("rollcall's sandbox skips {}: {cause}", webhook());
                state.skipped.note(&warning);
                options.warn([warning]);
                None
            }
        }
    }

    fn resolve(&self, state: &State) -> Result<(SocketAddr, Uri), String> {
        let parse = |url: &str| url.parse::<Uri>().map_err(|cause| format!("its URL has {cause}"));
        let Some(ServiceReference { namespace, name, path, port }) = &self.service else {
            let url = parse(&self.url)?;
            let host = url.host().unwrap_or_default();
            let ip =
                loopback(host).ok_or_else(|| format!("its host {host:?} is not on loopback"))?;
            let address = SocketAddr::new(ip, url.port_u16().unwrap_or(HTTPS_PORT));
            let authority = url.authority().map_or("", |authority| authority.as_str());
            return Ok((address, parse(&format!("https://{authority}{}", clean(url.path())))?));
        };
        let routed = state.config.webhook_services.get(&Key::new(namespace, name));
        let address = routed.filter(|address| address.ip().is_loopback()).ok_or_else(|| {
            format!("no container runs behind its Service; see --webhook-service {namespace}/{name}=127.0.0.1:PORT")
        })?;
        let (port, path) = (port.unwrap_or(HTTPS_PORT), clean(path.as_deref().unwrap_or_default()));
        Ok((*address, parse(&format!("https://{name}.{namespace}.svc:{port}{path}"))?))
    }
}

/// Without empty segments, which envtest's URLs have.
fn clean(path: &str) -> String {
    path.split('/')
        .filter(|segment| !segment.is_empty())
        .flat_map(|segment| ["/", segment])
        .collect()
}

/// No name is looked up, since the lookup itself would leave the machine.
fn loopback(host: &str) -> Option<IpAddr> {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) if ip.is_unspecified() => Some(Ipv4Addr::LOCALHOST.into()),
        Ok(ip) => ip.is_loopback().then_some(ip),
        Err(_) => host.eq_ignore_ascii_case("localhost").then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::loopback;

    #[test]
    fn only_a_loopback_address_or_localhost_is_dialled() {
        for host in ["127.0.0.1", "127.3.2.1", "[::1]", "localhost", "LocalHost", "0.0.0.0"] {
            assert!(loopback(host).is_some_and(|ip| ip.is_loopback()), "{host}");
        }
        for host in [
            "",
            "192.0.2.1",
            "[2001:db8::1]",
            "localhost.example",
            "127.0.0.1.example",
            "web.shop.svc",
        ] {
            assert_eq!(loopback(host), None, "{host}");
        }
    }
}
