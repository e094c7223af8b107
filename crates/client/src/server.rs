//! HTTP to one API server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Response};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rollcall_objects::{Action, Failure, Kind, Reply, Request, Text, decode_protobuf};
use serde::Deserialize;
use serde_json::json;

use crate::Metrics;
use crate::connections::Connections;
use crate::token::TokenFile;

/// The server gives up on a request after 60 s. Waiting longer than that means that a write we
/// give up on is seldom still on its way.
pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
/// One wild `Retry-After` must not halt a watch or a workload for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// The server names the manager of the fields that we write after this.
const AGENT: &str = concat!("rollcall/", env!("CARGO_PKG_VERSION"));
pub(crate) const JSON: &str = "application/json";
pub(crate) const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// A connection to an API server. Clones share it.
#[derive(Clone)]
pub struct Server {
    pub(crate) connections: Arc<Connections>,
    pub(crate) url: String,
    pub(crate) namespace: Text,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) root_certificate: Text,
    pub(crate) token_file: Option<Arc<TokenFile>>,
}

impl Server {
    /// The server's address.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The namespace of the kubeconfig's context, or `default`.
    pub fn namespace(&self) -> &Text {
        &self.namespace
    }

    /// What has been done through this connection.
    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// The PEM certificates that vouch for the server, if the kubeconfig has any.
    pub fn root_certificate(&self) -> &Text {
        &self.root_certificate
    }

    /// Sends one request, once.
    pub async fn execute(&self, Request { kind, key, action }: Request) -> Reply {
        let mut path = collection_path(kind, &key.namespace);
        if !matches!(action, Action::Create(_)) {
            path = format!("{path}/{}", escape(&key.name));
        }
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
        let exchange =
            async { read_text(self.open(method, path, JSON, body).await?.into_body()).await };
        self.connections.within(REQUEST_TIMEOUT, exchange).await
    }

    /// Sends a request, and gives a successful reply as soon as it begins.
    pub(crate) async fn open(
        &self,
        method: Method,
        path: &str,
        accept: &'static str,
        body: String,
    ) -> Result<Response<Body>, Failure> {
        let content_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let mut request = http::Request::builder()
            .method(&method)
            .uri(path)
            .header(ACCEPT, accept)
            .header(CONTENT_TYPE, content_type)
            .header(USER_AGENT, AGENT)
            .body(Body::from(body.into_bytes()))
            .map_err(broken)?;
        if let Some(file) = &self.token_file {
            request.headers_mut().insert(AUTHORIZATION, file.header());
        }
        let (sent, response) = (Instant::now(), self.connections.client().send(request).await);
        let host = self.url.split('/').nth(2).unwrap_or_default();
        let code = response.as_ref().ok().map(|response| response.status().as_u16());
        self.metrics.count_request(host, method.as_str(), code, sent.elapsed());
        let response = response.map_err(broken)?;
        if response.status().is_success() { Ok(response) } else { Err(refusal(response).await) }
    }
}

/// `/apis/apps/v1/namespaces/default/deployments`; without a namespace, all of them.
pub(crate) fn collection_path(kind: Kind, namespace: &str) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("/namespaces/{}", escape(namespace))
    };
    format!("/{root}/{}{scope}/{}", kind.api_version(), kind.plural())
}

pub(crate) fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}

/// A failure below HTTP, or a reply that makes no sense.
pub(crate) fn broken(error: impl std::error::Error + 'static) -> Failure {
    // The outer layers only say which library the cause passed through.
    let chain =
        std::iter::successors(Some(&error as &(dyn std::error::Error + 'static)), |it| it.source());
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    // rustls points programmers to its documentation.
    Failure::unanswered(cause.split(": https://docs.rs").next().unwrap_or_default())
}

/// The `Status` object in which the server explains a failure.
#[derive(Deserialize)]
pub(crate) struct Status {
    code: u16,
    #[serde(default)]
    reason: Text,
    #[serde(default)]
    message: String,
    #[serde(default)]
    details: Details,
}

#[derive(Default, Deserialize)]
struct Details {
    #[serde(default)]
    causes: Vec<Cause>,
}

#[derive(Deserialize)]
struct Cause {
    #[serde(default)]
    reason: Text,
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let causes = status.details.causes.into_iter().map(|cause| cause.reason).collect();
        Self { causes, ..Self::refused(status.code, &status.reason, status.message) }
    }
}

async fn refusal(response: Response<Body>) -> Failure {
    let (head, body) = response.into_parts();
    let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let is_protobuf = head.headers.get(CONTENT_TYPE).is_some_and(|it| it == PROTOBUF);
    let status = body.collect_bytes().await.ok().and_then(|bytes| match is_protobuf {
        true => Status::deserialize(decode_protobuf(&bytes).ok()?).ok(),
        false => serde_json::from_slice(&bytes).ok(),
    });
    // Proxies, and the server's own flow control, answer without a Status.
    let failure =
        status.map_or_else(|| Failure::unanswered(format!("HTTP {}", head.status)), Failure::from);
    Failure {
        code: Some(head.status.as_u16()),
        retry_after: seconds.map(|it| Duration::from_secs(it).min(LONGEST_RETRY_AFTER)),
        ..failure
    }
}

/// The server passes on any bytes in a ControllerRevision's data, and one must not spoil a list.
pub(crate) async fn read_text(body: Body) -> Reply {
    Ok(String::from_utf8_lossy(&body.collect_bytes().await.map_err(broken)?).into_owned())
}
