//! HTTP to one API server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rollcall_objects::codec::decode_protobuf;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Reply, Request, Text};
use serde::Deserialize;
use serde_json::json;

use crate::Metrics;
use crate::paths::{collection_path, object_path};
use crate::status::{broken, within};
use crate::transport::Transport;

/// The server gives up on a request after 60 s. Waiting longer than that means that a write we
/// give up on is seldom still on its way.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// The server names the manager of the fields that we write after this.
pub(crate) const AGENT: &str = concat!("rollcall/", env!("CARGO_PKG_VERSION"));
pub(crate) const JSON: &str = "application/json";
pub(crate) const JSON_PATCH: &str = "application/json-patch+json";
pub(crate) const MERGE_PATCH: &str = "application/merge-patch+json";
pub(crate) const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
/// One wild `Retry-After` must not halt a watch or a workload for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

/// A connection to an API server. Clones share it.
#[derive(Clone)]
pub struct ApiClient {
    pub(crate) transport: Arc<Transport>,
    pub(crate) url: String,
    pub(crate) namespace: Text,
    pub(crate) context: Option<String>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) root_certificate: Text,
}

impl ApiClient {
    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The namespace of the kubeconfig's context, or `default`.
    pub fn namespace(&self) -> &Text {
        &self.namespace
    }

    /// The name of the kubeconfig's context.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// What has been done through this connection.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The PEM certificates that vouch for the server, if the kubeconfig has any.
    pub fn root_certificate(&self) -> &Text {
        &self.root_certificate
    }

    /// The same server, over connections that nothing else uses. One HTTP/2 connection carries
    /// only so many requests at once, and work that holds them all must keep no other waiting.
    pub(crate) fn with_own_connections(&self) -> Self {
        let transport = Arc::new(Transport::new(self.transport.endpoint.clone()));
        Self { transport, ..self.clone() }
    }

    /// Sends one request, once.
    pub async fn execute(&self, Request { kind, key, action }: Request) -> Reply {
        let mut path = match action {
            Action::Create(_) => collection_path(kind, &key.namespace),
            _ => object_path(kind, &key),
        };
        if let Some(subresource) = action.subresource() {
            path = format!("{path}/{subresource}");
        }
        let (method, body) = match action {
            Action::Get => (Method::GET, String::new()),
            Action::GetScale { api_version, kind } => {
                return self.read_scale(&api_version, &kind, &key).await;
            }
            Action::Create(body) | Action::Bind(body) => (Method::POST, body),
            Action::Patch(body) | Action::PatchStatus(body) => (Method::PATCH, body),
            Action::Finalize(body) => (Method::PUT, body),
            Action::Delete(options) => (Method::DELETE, json!(options).to_string()),
        };
        self.fetch(method, &path, body).await
    }

    /// Sends a request and reads the whole reply.
    pub(crate) async fn fetch(&self, method: Method, path: &str, body: String) -> Reply {
        let content_type = if method == Method::PATCH { MERGE_PATCH } else { JSON };
        self.fetch_as(method, path, content_type, body).await
    }

    pub(crate) async fn fetch_as(
        &self,
        method: Method,
        path: &str,
        content_type: &'static str,
        body: String,
    ) -> Reply {
        let request = http::Request::builder().method(method).header(CONTENT_TYPE, content_type);
        let exchange =
            async { read_text(self.send(request, path, JSON, body).await?.into_body()).await };
        within(REQUEST_TIMEOUT, exchange).await
    }

    /// Sends a GET, and gives a successful reply as soon as it begins.
    pub(crate) async fn open(
        &self,
        path: &str,
        accept: &'static str,
    ) -> Result<Response<Incoming>, StatusError> {
        self.send(http::Request::builder(), path, accept, String::new()).await
    }

    async fn send(
        &self,
        request: http::request::Builder,
        path: &str,
        accept: &'static str,
        body: String,
    ) -> Result<Response<Incoming>, StatusError> {
        let request = request
            .uri(format!("{}{path}", self.url.trim_end_matches('/')))
            .header(ACCEPT, accept)
            .header(USER_AGENT, AGENT)
            .body(body.into())
            .map_err(|cause| broken(cause).not_sent())?;
        let method = request.method().clone();
        let (sent, response) = (Instant::now(), self.transport.send(request).await);
        let host = self.url.split('/').nth(2).unwrap_or_default();
        let code = response.as_ref().ok().map(|response| response.status().as_u16());
        self.metrics.count_request(host, method.as_str(), code, sent.elapsed());
        let response = response?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
    }
}

async fn refusal(response: Response<Incoming>) -> StatusError {
    let (head, body) = response.into_parts();
    let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let is_protobuf = head.headers.get(CONTENT_TYPE).is_some_and(|format| format == PROTOBUF);
    let status = read_bytes(body).await.ok().and_then(|bytes| match is_protobuf {
        true => StatusError::deserialize(decode_protobuf(&bytes).ok()?).ok(),
        false => serde_json::from_slice(&bytes).ok(),
    });
    // Proxies, and the server's own flow control, answer without a Status.
    let failure =
        status.unwrap_or_else(|| StatusError::unanswered(format!("HTTP {}", head.status)));
    StatusError {
        code: Some(head.status.as_u16()),
        retry_after: seconds.map(|seconds| Duration::from_secs(seconds).min(LONGEST_RETRY_AFTER)),
        ..failure
    }
}

pub(crate) async fn read_bytes(mut body: Incoming) -> Result<Vec<u8>, StatusError> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(frame.map_err(broken)?.data_ref().map_or(&[], |data| data));
    }
    Ok(bytes)
}

/// The server passes on any bytes in a ControllerRevision's data, and one must not spoil a list.
pub(crate) async fn read_text(body: Incoming) -> Reply {
    let text = String::from_utf8(read_bytes(body).await?);
    Ok(text.unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned()))
}
