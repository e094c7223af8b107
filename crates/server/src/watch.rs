//! Watches. Each resumes from a version in the store's history, so a slow one queues nothing.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::fmt::Display;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use rollcall_api::{Api, EventType, SelectionPredicate};
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, ResourceVersion};
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::SendTimeoutError;
use tokio::time::{Instant, interval_at, timeout};

use crate::api_resource::ApiResource;
use crate::format::Format;
use crate::request::{Connection, ResourceRequest};
use crate::response::{self, HttpResponse, Result};

/// A client that takes nothing for this long, with its socket full, is dropped.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const BOOKMARK_INTERVAL: Duration = Duration::from_secs(30);
const DEFAULT_SECONDS: u32 = 3600;
const CHUNK_BYTES: usize = 64 << 10;
const MAX_BACKLOG: usize = 500;

struct Watcher {
    connection: Connection,
    resource: ApiResource,
    filter: SelectionPredicate,
    format: Format,
    wants_bookmarks: bool,
    /// The events up to `reached` that are not yet sent.
    backlog: VecDeque<(EventType, Json)>,
    reached: ResourceVersion,
    /// Whether it began at a version that the server has yet to reach, as after a restore.
    is_ahead: bool,
    /// Whether its kind's definition has changed or gone, so that it only sends what is left.
    is_ending: bool,
    client: mpsc::Sender<Bytes>,
}

/// Why a watch is over.
enum End {
    Failed(StatusError),
    ClientGone,
    /// The kind's definition has changed or gone, so the client must start again.
    Redefined,
}

pub(crate) async fn open(request: &ResourceRequest<'_>) -> Result<HttpResponse> {
    let (query, filter) =
        (&request.query, request.query.filter(&request.resource, &request.key.namespace)?);
    let seconds =
        query.number("timeoutSeconds")?.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_SECONDS);
    let (from, marks_initial_events) = (query.version()?, query.flag("sendInitialEvents"));
    let sends_initial_events =
        marks_initial_events || from.is_none() && query.text("sendInitialEvents").is_empty();
    let start = request.connection.live.read(|api| match from {
        _ if sends_initial_events => {
            api.require_version(from)?;
            api.list(&filter, usize::MAX, None).map(|page| (page.items, page.version))
        }
        from => Ok((Vec::new(), from.unwrap_or(api.version()))),
    });
    let (state, reached) = start.await?;

    let (client, mut chunks) = mpsc::channel(1);
    let watcher = Watcher {
        connection: request.connection.clone(),
        resource: request.resource.clone(),
        filter,
        format: request.format,
        wants_bookmarks: query.flag("allowWatchBookmarks"),
        backlog: state.into_iter().map(|object| (EventType::Added, object.json.clone())).collect(),
        reached,
        is_ahead: false,
        is_ending: false,
        client,
    };
    tokio::spawn(watcher.run(marks_initial_events, Duration::from_secs(seconds.into())));
    let frames = stream::poll_fn(move |context| {
        let frame = |chunk| Ok::<_, Infallible>(Frame::data(chunk));
        chunks.poll_recv(context).map(|next| next.map(frame))
    });
    Ok(response::new(200, response::JSON, StreamBody::new(frames).boxed_unsync()))
}

impl Watcher {
    async fn run(mut self, marks_initial_events: bool, lifetime: Duration) {
        if let Ok(Err(End::Failed(error))) =
            timeout(lifetime, self.follow(marks_initial_events)).await
            && self.send_event("ERROR", error.status()).await.is_err()
        {
            tracing::debug!("a watcher left before it got the error: {error}");
        }
    }

    async fn follow(&mut self, marks_initial_events: bool) -> Result<Infallible, End> {
        let live = Arc::clone(&self.connection.live);
        let mut changes = live.publisher.subscribe_to(self.filter.kind);
        let mut definitions = live.publisher.subscribe_to(Kind::CUSTOM_RESOURCE_DEFINITION);
        let mut bookmarks = interval_at(Instant::now() + BOOKMARK_INTERVAL, BOOKMARK_INTERVAL);
        self.flush().await?;
        if marks_initial_events {
            self.bookmark(json!({"k8s.io/initial-events-end": "true"})).await?;
        }
        let mut is_bookmark_due = false;
        loop {
            let has_caught_up = live.read(|api| self.fetch(api)).await.map_err(End::Failed)?;
            self.flush().await?;
            if has_caught_up {
                if std::mem::take(&mut is_bookmark_due) {
                    self.bookmark(json!({})).await?;
                }
                if self.is_ending {
                    return Err(End::Redefined);
                }
                tokio::select! {
                    Ok(()) = changes.changed() => {}
                    Ok(()) = definitions.changed(), if self.resource.custom.is_some() => {
                        self.is_ending = live.read(|api| self.resource.is_outdated(api)).await;
                    }
                    _ = bookmarks.tick(), if self.wants_bookmarks && !self.is_ahead => {
                        is_bookmark_due = true;
                    }
                    () = self.client.closed() => return Err(End::ClientGone),
                }
            }
        }
    }

    /// Takes the next events into the backlog, and says whether the watch has caught up.
    fn fetch(&mut self, api: &Api) -> Result<bool> {
        // A real server keeps such a watch open, and sends only what comes after its version.
        self.is_ahead = self.reached > api.version();
        if self.is_ahead {
            return Ok(true);
        }
        let published =
            if self.is_ending { api.version() } else { self.connection.live.publisher.published() };
        let changes = api.changes_since(self.filter.kind, self.reached)?;
        for change in changes.take_while(|change| change.object.version <= published) {
            if self.backlog.len() == MAX_BACKLOG {
                return Ok(false);
            }
            self.backlog.extend(self.filter.event_for(change)?);
            self.reached = change.object.version;
        }
        self.reached = self.reached.max(published);
        Ok(true)
    }

    async fn flush(&mut self) -> Result<(), End> {
        let (live, mut chunk) = (Arc::clone(&self.connection.live), Vec::new());
        while !self.backlog.is_empty() {
            let (events, objects): (Vec<_>, Vec<_>) =
                self.backlog.drain(..self.backlog.len().min(MAX_BACKLOG)).unzip();
            let (objects, _) =
                live.convert(self.filter.kind, objects).await.map_err(End::Failed)?;
            for (event, object) in events.into_iter().zip(objects) {
                write_event(
                    &mut chunk,
                    event,
                    self.format.one(&self.resource, object, live.now()).map_err(End::Failed)?,
                )?;
                if chunk.len() >= CHUNK_BYTES {
                    self.send(std::mem::take(&mut chunk)).await?;
                }
            }
        }
        if !chunk.is_empty() {
            self.send(chunk).await?;
        }
        Ok(())
    }

    async fn bookmark(&self, annotations: serde_json::Value) -> Result<(), End> {
        let (api_version, kind) = self.format.type_meta(self.filter.kind);
        let metadata = json!({"resourceVersion": self.reached, "annotations": annotations});
        let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata});
        self.send_event("BOOKMARK", object).await
    }

    async fn send_event(&self, r#type: &str, object: impl Display) -> Result<(), End> {
        let mut chunk = Vec::new();
        write_event(&mut chunk, r#type, object)?;
        self.send(chunk).await
    }

    async fn send(&self, chunk: Vec<u8>) -> Result<(), End> {
        self.client.send_timeout(chunk.into(), READ_TIMEOUT).await.map_err(|error| {
            if let SendTimeoutError::Timeout(_) = error {
                self.connection.close.notify_one();
            }
            End::ClientGone
        })
    }
}

/// One line of the response. `object` displays as JSON.
fn write_event(
    chunk: &mut Vec<u8>,
    r#type: impl Serialize,
    object: impl Display,
) -> Result<(), End> {
    let written = writeln!(chunk, r#"{{"type":{},"object":{object}}}"#, json!(r#type));
    written.map_err(|cause| End::Failed(StatusError::internal(cause)))
}
