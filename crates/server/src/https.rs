//! The API server's listener, with TLS and HTTP on each connection.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rollcall_objects::Time;
use rollcall_world::World;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::accept::accept_all;
use crate::authentication::CertifiedUser;
use crate::live::LiveWorld;
use crate::request::Connection;
use crate::{Credentials, router};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// kube-apiserver's limits for one HTTP/2 connection.
const MAX_STREAMS: u32 = 1000;
const MAX_HEADER_BYTES: u32 = 1 << 20;

/// Runs the world by this clock, and serves it, until the future is dropped.
///
/// `visit` gets the world after each round of decisions, and gives a future that ends when it wants
/// another round.
pub async fn serve<F: Future<Output = ()>>(
    world: World,
    listener: TcpListener,
    credentials: Credentials,
    clock: fn() -> Time,
    visit: impl FnMut(&mut World) -> F,
) -> Infallible {
    let (live, credentials) = (Arc::new(LiveWorld::new(world, clock)), Arc::new(credentials));
    let accept = accept_all(listener, |stream| {
        serve_connection(stream, Arc::clone(&live), Arc::clone(&credentials))
    });
    tokio::select! {
        never = live.run(visit) => never,
        never = accept => never,
    }
}

async fn serve_connection(
    stream: TcpStream,
    live: Arc<LiveWorld>,
    credentials: Arc<Credentials>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let handshake = TlsAcceptor::from(Arc::clone(&credentials.tls)).accept(stream);
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await??;
    let (_, session) = stream.get_ref();
    let is_http2 = session.alpn_protocol() == Some(b"h2");
    let presented =
        session.peer_certificates().zip(credentials.authenticator.client_authorities.as_ref());
    let certificate =
        presented.map(|(chain, verifier)| Arc::new(CertifiedUser::of(chain, verifier)));
    let connection = Connection { live, credentials, certificate, close: Arc::default() };

    let service = service_fn(|request| {
        let connection = connection.clone();
        async move { Ok::<_, Infallible>(router::handle(request, &connection).await) }
    });
    if is_http2 {
        // A stalled watcher's stream just ends. It holds up no other, so the connection stays.
        let mut http = http2::Builder::new(TokioExecutor::new());
        http.max_concurrent_streams(MAX_STREAMS).max_header_list_size(MAX_HEADER_BYTES);
        // A client that cancels all its requests at once is no attacker.
        http.max_pending_accept_reset_streams(MAX_STREAMS as usize);
        return Ok(http.serve_connection(TokioIo::new(stream), service).await?);
    }
    tokio::select! {
        result = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => Ok(result?),
        () = connection.close.notified() => Err("its watcher stopped reading".into()),
    }
}
