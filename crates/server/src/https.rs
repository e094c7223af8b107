//! The API server's listener, with TLS and HTTP on each connection.

use std::convert::Infallible;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rollcall_objects::Time;
use rollcall_world::World;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::accept::accept_all;
use crate::live::LiveWorld;
use crate::request::Connection;
use crate::{Credentials, router};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Runs the world by this clock, and serves it, until the future is dropped.
pub async fn serve(
    world: World,
    listener: TcpListener,
    credentials: Credentials,
    clock: fn() -> Time,
) -> Infallible {
    let (live, credentials) = (Arc::new(LiveWorld::new(world, clock)), Arc::new(credentials));
    let accept = accept_all(listener, |stream| {
        let connection = Connection {
            live: Arc::clone(&live),
            credentials: Arc::clone(&credentials),
            close: Arc::default(),
        };
        serve_connection(stream, connection)
    });
    tokio::select! {
        never = live.run() => never,
        never = accept => never,
    }
}

async fn serve_connection(
    stream: TcpStream,
    connection: Connection,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let handshake = TlsAcceptor::from(Arc::clone(&connection.credentials.tls)).accept(stream);
    let stream = tokio::time::timeout(HANDSHAKE_TIMEOUT, handshake).await??;
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(router::handle(request, &connection).await)
    });
    tokio::select! {
        result = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => Ok(result?),
        () = connection.close.notified() => Err("its watcher stopped reading".into()),
    }
}
