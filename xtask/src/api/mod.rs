//! A small untyped client. Objects stay JSON, so that a field nobody expected still shows.

mod kind;
mod revision_bytes;
mod streaming;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures_util::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt, stream};
use http::{Method, Request, header};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

pub(crate) use kind::Kind;
pub(crate) use streaming::Chunks;
use streaming::StreamingClient;

/// A connection to one API server.
#[derive(Clone)]
pub(crate) struct Api {
    client: kube::Client,
    streaming: StreamingClient,
}

impl Api {
    pub(crate) async fn connect(kubeconfig: &Path) -> Result<Self> {
        let file = Kubeconfig::read_from(kubeconfig)?;
        let mut config =
            kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await?;
        // The server is on loopback, and a watch may stay silent for long.
        config.proxy_url = None;
        config.read_timeout = None;
        // A refused eviction is a 429, and must be seen.
        config.default_retry = false;
        Ok(Self { streaming: StreamingClient::new(config.clone())?, client: config.try_into()? })
    }

    pub(crate) async fn get_text(&self, path: &str) -> Result<String> {
        let request = Request::get(path).body(Vec::new())?;
        let reply = self.client.request_text(request).await;
        reply.with_context(|| format!("GET {path}"))
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.get_text(path).await?.parse()?)
    }

    pub(crate) async fn create(&self, path: &str, object: &Value) -> Result<Value> {
        self.write(Method::POST, path, "application/json", object).await
    }

    /// Applies a JSON merge patch.
    pub(crate) async fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        self.write(Method::PATCH, path, "application/merge-patch+json", patch).await
    }

    pub(crate) async fn delete(&self, path: &str, options: &Value) -> Result<Value> {
        self.write(Method::DELETE, path, "application/json", options).await
    }

    /// The events of a watch on every namespace, from just after `version`.
    pub(crate) async fn watch(
        &self,
        kind: Kind,
        version: u64,
    ) -> Result<impl Stream<Item = Result<Value>> + use<>> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds=86400&resourceVersion={version}",
            kind.everywhere()
        );
        let request = Request::get(&path).body(Vec::new())?;
        let reply = self.stream(request).await.with_context(|| format!("GET {path}"))?;
        ensure!(reply.status().is_success(), "GET {path}: {}", reply.status());
        let lines = reply.into_body().into_async_read().lines();
        Ok(lines.err_into().and_then(async |line| Ok(serde_json::from_str(&line)?)))
    }

    /// The same, after an `ADDED` event for each object that is there now.
    pub(crate) async fn list_and_watch(
        &self,
        kind: Kind,
    ) -> Result<impl Stream<Item = Result<Value>> + use<>> {
        let list = self.get(&kind.everywhere()).await?;
        let added = |object| Ok(json!({"type": "ADDED", "object": object}));
        let present: Vec<_> = list.items("/items").iter().map(added).collect();
        let later = self.watch(kind, list.text("/metadata/resourceVersion").parse()?).await?;
        Ok(stream::iter(present).chain(later))
    }

    /// Sends any request, and gives any reply.
    pub(crate) async fn exchange(
        &self,
        request: Request<Vec<u8>>,
    ) -> Result<http::Response<Vec<u8>>> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        Ok(http::Response::from_parts(head, body.collect_bytes().await?.into()))
    }

    /// Sends any request, and gives the reply as soon as it begins.
    pub(crate) async fn stream(&self, request: Request<Vec<u8>>) -> Result<http::Response<Chunks>> {
        self.streaming.open(request).await
    }

    async fn write(&self, method: Method, path: &str, media: &str, body: &Value) -> Result<Value> {
        let request = Request::builder()
            .method(&method)
            .uri(path)
            .header(header::CONTENT_TYPE, media)
            .body(serde_json::to_vec(body)?)?;
        let reply = self.client.request(request).await;
        reply.with_context(|| format!("{method} {path}"))
    }
}

/// Whether the server answered that the object does not exist.
pub(crate) fn is_not_found(error: &anyhow::Error) -> bool {
    status_code(error) == Some(404)
}

/// The HTTP status with which the server refused a request.
pub(crate) fn status_code(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}

/// Reads JSON as Kubernetes writes it, where an absent field means zero or empty.
pub(crate) trait Fields {
    fn number(&self, pointer: &str) -> i64;
    fn text(&self, pointer: &str) -> &str;
    fn items(&self, pointer: &str) -> &[Value];
}

impl Fields for Value {
    fn number(&self, pointer: &str) -> i64 {
        self.pointer(pointer).and_then(Value::as_i64).unwrap_or(0)
    }

    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or("")
    }

    fn items(&self, pointer: &str) -> &[Value] {
        let array = self.pointer(pointer).and_then(Value::as_array);
        array.map_or(&[], Vec::as_slice)
    }
}
