//! Reads watches on a thread of their own.
//!
//! A connection hands over one event in each turn of its runtime. Where turns are long, because many
//! requests share that runtime on a busy machine, a watch would fall ever further behind.

use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::{future, io, thread};

use anyhow::{Result, anyhow};
use futures_util::Stream;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::body::Bytes;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().spawn(move || runtime.block_on(future::pending::<()>()))?;
    Ok(handle)
});

/// A client whose connections live on that thread.
#[derive(Clone)]
pub(super) struct StreamingClient {
    client: kube::Client,
    runtime: &'static Handle,
}

/// The body of a reply, as it arrives.
pub(crate) struct Chunks {
    receiver: mpsc::UnboundedReceiver<io::Result<Bytes>>,
    /// Dropping it closes the connection.
    _reading: JoinSet<Option<()>>,
}

impl StreamingClient {
    pub(super) fn new(config: kube::Config) -> Result<Self> {
        let runtime =
            RUNTIME.as_ref().map_err(|error| anyhow!("no thread for watches: {error}"))?;
        let _entered = runtime.enter();
        Ok(Self { client: config.try_into()?, runtime })
    }

    pub(super) async fn open(&self, request: Request<Vec<u8>>) -> Result<Response<Chunks>> {
        let (head_sender, head) = oneshot::channel();
        let (sender, receiver) = mpsc::unbounded_channel();
        let client = self.client.clone();
        // Sending fails only when nobody listens any more.
        let read = async move {
            let (head, mut body) = match client.send(request.map(Into::into)).await {
                Ok(reply) => reply.into_parts(),
                Err(error) => return head_sender.send(Err(error)).ok(),
            };
            head_sender.send(Ok(head)).ok()?;
            loop {
                let frame = body.frame().await?.map_err(io::Error::other);
                sender.send(frame.map(|frame| frame.into_data().unwrap_or_default())).ok()?;
            }
        };
        let mut reading = JoinSet::new();
        reading.spawn_on(read, self.runtime);
        Ok(Response::from_parts(head.await??, Chunks { receiver, _reading: reading }))
    }
}

impl Stream for Chunks {
    type Item = io::Result<Bytes>;

    fn poll_next(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Self::Item>> {
        self.receiver.poll_recv(context)
    }
}
