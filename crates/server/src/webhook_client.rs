//! Posts reviews to webhooks on loopback. Failures are worded as Go's are, since tests match on them.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use futures_util::future::join_all;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, LOCATION, USER_AGENT};
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rollcall_api::{WebhookAnswer, WebhookCall, WebhookEndpoint};
use rollcall_objects::status::StatusError;
use rollcall_tls::ServerVerifier;
use tokio_rustls::rustls::{self, CertificateError};

use crate::response::JSON;

/// A conversion may return a whole list.
const MAX_RESPONSE_BYTES: usize = 256 << 20;
const MAX_QUOTED_CHARS: usize = 2048;
const MAX_REDIRECTS: usize = 10;
const MAX_POOLS: usize = 200;
/// Shorter than webhook servers keep a connection, so that none is closed under a call.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

type BoxError = Box<dyn Error + Send + Sync>;
type Pool = Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

/// The connections to each webhook.
#[derive(Default)]
pub(crate) struct WebhookClient(Mutex<HashMap<WebhookEndpoint, Pool>>);

impl WebhookClient {
    /// Makes the calls at the same time.
    pub(crate) async fn call_all(
        &self,
        calls: Vec<WebhookCall>,
    ) -> Vec<(WebhookCall, WebhookAnswer)> {
        let answers = join_all(calls.iter().map(|call| self.call(call))).await;
        calls.into_iter().zip(answers).collect()
    }

    async fn call(&self, call: &WebhookCall) -> WebhookAnswer {
        let (pool, url) = (self.pool(&call.endpoint)?, &call.endpoint.url);
        let query = format!("?timeout={}s", call.timeout.as_secs());
        let exchange = post(&pool, call, format!("{}{query}", url.path()));
        let cause = match tokio::time::timeout(call.timeout, exchange).await {
            Ok(Ok((code, body))) if code.is_success() => return Ok(body.into()),
            Ok(Ok((code, body))) => return Err(describe_refusal(code, &body)),
            Ok(Err(error)) => describe_failure(&*error, &call.endpoint),
            Err(_) => "context deadline exceeded".to_owned(),
        };
        Err(format!("Post \"{url}{query}\": {cause}"))
    }

    fn pool(&self, endpoint: &WebhookEndpoint) -> Result<Pool, String> {
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pool) = pools.get(endpoint) {
            return Ok(pool.clone());
        }
        if pools.len() >= MAX_POOLS {
            pools.clear();
        }
        let pool = new_pool(endpoint).map_err(|cause| cause.to_string())?;
        Ok(pools.entry(endpoint.clone()).or_insert(pool).clone())
    }
}

/// Follows the redirects that keep the body and stay on the same server.
async fn post(
    pool: &Pool,
    call: &WebhookCall,
    mut target: String,
) -> Result<(StatusCode, Bytes), BoxError> {
    let WebhookEndpoint { url, address, .. } = &call.endpoint;
    for _ in 0..MAX_REDIRECTS {
        let request = Request::post(format!("https://{address}{target}"))
            .header(HOST, url.authority().map_or("", |authority| authority.as_str()))
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, "application/json, */*")
            .header(USER_AGENT, "kube-apiserver-admission")
            .body(Full::from(call.body.clone()))?;
        let (head, body) = pool.request(request).await?.into_parts();
        let Some(location) =
            head.headers.get(LOCATION).filter(|_| matches!(head.status.as_u16(), 307 | 308))
        else {
            return Ok((
                head.status,
                Limited::new(body, MAX_RESPONSE_BYTES).collect().await?.to_bytes(),
            ));
        };
        let location = Uri::try_from(location.as_bytes())?;
        if location.authority().is_some_and(|authority| Some(authority) != url.authority()) {
            return Err(format!(
                "rollcall's sandbox follows no redirect to another server, here {location}"
            )
            .into());
        }
        target = location.path_and_query().map_or("/", |path| path.as_str()).to_owned();
    }
    Err(format!("stopped after {MAX_REDIRECTS} redirects").into())
}

fn new_pool(endpoint: &WebhookEndpoint) -> Result<Pool, BoxError> {
    let pem = BASE64_STANDARD.decode(endpoint.ca_bundle.as_deref().unwrap_or_default())?;
    let roots: Arc<[_]> = rollcall_tls::certificates(&pem).into();
    if roots.is_empty() && !pem.is_empty() {
        return Err("unable to load root certificates: unable to parse bytes as PEM block".into());
    }
    let tls = rollcall_tls::client_config(
        Arc::new(ServerVerifier::trusting(move || Arc::clone(&roots))),
        None,
    )?;
    let name = host_of(endpoint).to_owned().try_into()?;
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let connector =
        HttpsConnector::new(tcp, tls, true, Arc::new(FixedServerNameResolver::new(name)));
    Ok(Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(connector))
}

fn host_of(endpoint: &WebhookEndpoint) -> &str {
    endpoint.url.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn describe_refusal(code: StatusCode, body: &[u8]) -> String {
    if let Ok(status) = serde_json::from_slice::<StatusError>(body) {
        return status.message;
    }
    let text = format!("{:.MAX_QUOTED_CHARS$}", String::from_utf8_lossy(body).trim());
    match code.as_u16() {
        400 => "the server rejected our request for an unknown reason".into(),
        401 => "the server has asked for the client to provide credentials".into(),
        403 => text,
        404 => "the server could not find the requested resource".into(),
        405 => "the server does not allow this method on the requested resource".into(),
        503 => "the server is currently unable to handle the request".into(),
        500.. => {
            format!("an error on the server ({text:?}) has prevented the request from succeeding")
        }
        code => format!(
            "the server responded with the status code {code} but did not return more information"
        ),
    }
}

fn describe_failure(mut error: &(dyn Error + 'static), endpoint: &WebhookEndpoint) -> String {
    // An `io::Error` gives what it wraps only through `get_ref`.
    while let Some(cause) = error
        .downcast_ref::<io::Error>()
        .map_or(error.source(), |io| io.get_ref().map(|inner| inner as _))
    {
        error = cause;
    }
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|io| io.kind() == io::ErrorKind::ConnectionRefused)
    {
        return format!("dial tcp {}: connect: connection refused", endpoint.address);
    }
    if error.downcast_ref::<hyper::Error>().is_some_and(hyper::Error::is_incomplete_message) {
        return "EOF".into();
    }
    let Some(rustls::Error::InvalidCertificate(fault)) = error.downcast_ref() else {
        return error.to_string();
    };
    let cause = match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "certificate signed by unknown authority".into()
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            format!("certificate is not valid for {}", host_of(endpoint))
        }
        other => other.to_string(),
    };
    format!("tls: failed to verify certificate: x509: {cause}")
}
