//! An HTTP proxy on loopback between a manager and its API server, which injects the faults.
//!
//! It never decodes an object, so it treats JSON and protobuf alike.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, bail};
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, TRANSFER_ENCODING, USER_AGENT};
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::injector::{Injector, RequestTarget};
use super::schedule::Fault;
use crate::api::{Api, Chunks};

/// How often a watch looks whether it is to be cut off.
const TICK: Duration = Duration::from_millis(100);

type Body = UnsyncBoxBody<Bytes, Error>;
type Reply = Response<Body>;

pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    pub(super) injector: Arc<Injector>,
    /// Dropping it closes every connection.
    _accepting: JoinSet<Result<()>>,
}

impl Proxy {
    /// Requests reach the server as the user of `server`.
    pub(super) async fn to(server: Api) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, injector) = (listener.local_addr()?, Arc::<Injector>::default());
        let mut accepting = JoinSet::new();
        accepting.spawn(accept(listener, Upstream { server, injector: injector.clone() }));
        Ok(Self { address, injector, _accepting: accepting })
    }
}

async fn accept(listener: TcpListener, upstream: Upstream) -> Result<()> {
    let mut connections = JoinSet::new();
    loop {
        let (client, _) = listener.accept().await?;
        client.set_nodelay(true)?;
        let upstream = upstream.clone();
        // A failure closes the connection, which is how the manager learns of it.
        let service = service_fn(move |request| upstream.clone().answer(request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(client), service));
        while connections.try_join_next().is_some() {}
    }
}

#[derive(Clone)]
struct Upstream {
    server: Api,
    injector: Arc<Injector>,
}

impl Upstream {
    async fn answer(self, request: Request<Incoming>) -> Result<Reply> {
        let (head, body) = request.into_parts();
        let mut request = Request::builder().method(head.method).uri(head.uri);
        for name in [ACCEPT, CONTENT_TYPE, USER_AGENT] {
            if let Some(value) = head.headers.get(&name) {
                request = request.header(name, value);
            }
        }
        let request = request.body(Vec::from(body.collect().await?.to_bytes()))?;
        let target = RequestTarget::of(request.uri());
        if self.injector.has_expired(&target) {
            let expired = status(410, "Expired", "too old resource version");
            return json_reply(200, &json!({"type": "ERROR", "object": expired}));
        }
        let fault = self.injector.fault_for(&target, &request);
        let forward = self.forward(target, request);
        match fault {
            None => forward.await,
            Some(Fault::Throttled { retry_after }) => {
                let mut reply = refusal(429, "TooManyRequests", "too many requests")?;
                reply.headers_mut().extend(retry_after.then(|| (RETRY_AFTER, 1.into())));
                Ok(reply)
            }
            Some(Fault::FailsBefore(code)) => server_error(code),
            Some(Fault::FailsAfter(code)) => forward.await.and_then(|_| server_error(code)),
            Some(Fault::LandsLate(delay)) => {
                tokio::spawn(after(delay, forward));
                server_error(504)
            }
            Some(Fault::ReplyLost) => forward.await.and_then(|_| bail!("the reply is lost")),
            Some(Fault::SlowRequest(delay)) => after(delay, forward).await,
            Some(Fault::SlowReply(delay)) => after(delay, std::future::ready(forward.await)).await,
            Some(Fault::Denied) => {
                refusal(403, "Forbidden", r#"admission webhook "policy.test" denied the request"#)
            }
            Some(Fault::WebhookDown) => refusal(
                500,
                "InternalError",
                r#"Internal error occurred: failed calling webhook "policy.test": connection refused"#,
            ),
        }
    }

    async fn forward(self, target: RequestTarget, request: Request<Vec<u8>>) -> Result<Reply> {
        let line = format!("{} {}", request.method(), request.uri());
        let mut reply = if target.is_watch {
            let reply = self.server.stream(request).await?;
            reply.map(|chunks| self.clone().relay(target.resource.clone(), chunks))
        } else {
            self.server.exchange(request).await?.map(whole)
        };
        self.injector.note_served(&target, &line, reply.status());
        reply.headers_mut().remove(TRANSFER_ENCODING);
        Ok(reply)
    }

    /// Passes a watch's bytes on in order, each as late as the schedule says, until it is cut off.
    fn relay(self, resource: String, mut chunks: Chunks) -> Body {
        let opened = Instant::now();
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut reading = JoinSet::new();
        let (injector, watched) = (self.injector.clone(), resource.clone());
        reading.spawn(async move {
            while let Some(chunk) = chunks.next().await
                && sender.send((Instant::now() + injector.lag(&watched), chunk)).is_ok()
            {
            }
        });
        let is_cut = move || self.injector.has_cut(&resource, opened);
        let frames = stream::try_unfold(
            (receiver, reading, is_cut),
            async |(mut receiver, reading, is_cut)| {
                while !is_cut() {
                    let Ok(next) = timeout(TICK, receiver.recv()).await else { continue };
                    let Some((due, chunk)) = next else { return Ok(None) };
                    if let Some(lag) = due.checked_duration_since(Instant::now()) {
                        sleep(lag).await;
                    }
                    return Ok(Some((Frame::data(chunk?), (receiver, reading, is_cut))));
                }
                bail!("the watch is cut off")
            },
        );
        StreamBody::new(frames).boxed_unsync()
    }
}

async fn after<T>(delay: Duration, work: impl Future<Output = T>) -> T {
    sleep(delay).await;
    work.await
}

fn server_error(code: u16) -> Result<Reply> {
    match code {
        500 => refusal(code, "InternalError", "etcdserver: request timed out"),
        503 => refusal(code, "ServiceUnavailable", "the server is unable to handle the request"),
        504 => refusal(code, "Timeout", "request did not complete within the allowed duration"),
        // A load balancer knows nothing of Status objects.
        _ => reply(code, "text/plain", "bad gateway\n".to_owned()),
    }
}

fn refusal(code: u16, reason: &str, message: &str) -> Result<Reply> {
    json_reply(code, &status(code, reason, message))
}

fn status(code: u16, reason: &str, message: &str) -> Value {
    json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "code": code, "reason": reason, "message": message,
    })
}

fn json_reply(code: u16, body: &Value) -> Result<Reply> {
    reply(code, "application/json", format!("{body}\n"))
}

fn reply(code: u16, media: &str, body: String) -> Result<Reply> {
    Ok(Response::builder().status(code).header(CONTENT_TYPE, media).body(whole(body))?)
}

fn whole(body: impl Into<Bytes>) -> Body {
    Full::new(body.into()).map_err(Error::new).boxed_unsync()
}
