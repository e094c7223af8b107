//! Accepts TCP connections, and runs a task for each.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::response::HttpResponse;

/// Accepting fails while the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) async fn accept_all<F>(
    listener: TcpListener,
    serve: impl Fn(TcpStream) -> F,
) -> Infallible
where
    F: Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream))),
                Err(error) => {
                    tracing::error!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(Ok(Err(error))) = connections.join_next() => tracing::debug!("a connection ended: {error}"),
        }
    }
}

/// Serves HTTP without TLS, with responses that depend only on the path. A connection for which
/// `capacity` has no permit is closed at once.
pub(crate) async fn serve_plain(
    listener: TcpListener,
    capacity: Arc<Semaphore>,
    respond: impl Fn(&str) -> HttpResponse + Clone + Send + 'static,
) -> Infallible {
    let mut http = http1::Builder::new();
    // The timer closes connections that send no request.
    http.timer(TokioTimer::new());
    accept_all(listener, move |stream| {
        let respond = respond.clone();
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(request.uri().path())))
        });
        let admitted = Arc::clone(&capacity)
            .try_acquire_owned()
            .map(|permit| (permit, http.serve_connection(TokioIo::new(stream), service)));
        async {
            let (_permit, connection) = admitted?;
            Ok(connection.await?)
        }
    })
    .await
}
