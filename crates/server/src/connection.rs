//! Accepts connections, and speaks TLS and HTTP on each.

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
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::live::Live;
use crate::{Credentials, router};

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// Accepting fails while the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// What a request can reach.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) live: Arc<Live>,
    pub(crate) credentials: Arc<Credentials>,
    /// Closes the connection, whatever is still unsent.
    pub(crate) hang_up: Arc<Notify>,
}

/// Runs the world by this clock, and serves it, until the future is dropped.
pub async fn serve(
    world: World,
    listener: TcpListener,
    credentials: Credentials,
    clock: fn() -> Time,
) -> Infallible {
    let (live, credentials) = (Arc::new(Live::new(world, clock)), Arc::new(credentials));
    let accept = accept_all(listener, |stream| {
        let connection = Connection {
            live: Arc::clone(&live),
            credentials: Arc::clone(&credentials),
            hang_up: Arc::default(),
        };
        converse(stream, connection)
    });
    tokio::select! {
        never = live.run() => never,
        never = accept => never,
    }
}

pub(crate) async fn accept_all<F>(
    listener: TcpListener,
    talk: impl Fn(TcpStream) -> F,
) -> Infallible
where
    F: Future<Output = Result<(), Box<dyn Error + Send + Sync>>> + Send + 'static,
{
    let mut conversations = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(conversations.spawn(talk(stream))),
                Err(error) => {
                    tracing::error!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            },
            Some(Ok(Err(error))) = conversations.join_next() => tracing::debug!("a connection ended: {error}"),
        }
    }
}

async fn converse(
    stream: TcpStream,
    connection: Connection,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let handshake = TlsAcceptor::from(Arc::clone(&connection.credentials.tls)).accept(stream);
    let stream = tokio::time::timeout(HANDSHAKE_PATIENCE, handshake).await??;
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(router::answer(request, &connection).await)
    });
    tokio::select! {
        result = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => Ok(result?),
        () = connection.hang_up.notified() => Err("its watcher stopped reading".into()),
    }
}
