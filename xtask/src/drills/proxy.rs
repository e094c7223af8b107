//! A TCP proxy on loopback that can forget its connections, as a load balancer may.

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::Result;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub(super) struct Proxy {
    pub(super) address: SocketAddr,
    silence: watch::Sender<()>,
    /// Dropping it closes every connection.
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub(super) async fn to(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, silence) = (listener.local_addr()?, watch::Sender::new(()));
        let (mut accepting, silencer) = (JoinSet::new(), silence.clone());
        accepting.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                match listener.accept().await {
                    Ok((client, _)) => {
                        connections.spawn(forward(client, port, silencer.subscribe()))
                    }
                    Err(error) => return eprintln!("the proxy has stopped: {error}"),
                };
            }
        });
        Ok(Self { address, silence, _accepting: accepting })
    }

    /// The connections that are open stay so, and carry nothing more. New ones work.
    pub(super) fn silence_open_connections(&self) {
        self.silence.send_replace(());
    }
}

/// A failure closes the client's connection, which is how the client learns of it.
async fn forward(mut client: TcpStream, port: u16, mut silence: watch::Receiver<()>) -> Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    tokio::select! {
        copied = tokio::io::copy_bidirectional(&mut client, &mut server) => Ok(copied.map(drop)?),
        Ok(()) = silence.changed() => std::future::pending().await,
    }
}
