//! The sockets of simulated load balancers. Each answers HTTP in a pod's place.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hyper::server::conn::http1;
use rollcall_objects::Key;
use rollcall_support::{Listeners, Route};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::accept::serve_plain;
use crate::response::{self, HttpResponse};
use crate::simulated;

/// Listens on 127.0.0.1: on a Service's own port if that is free, and otherwise on any.
#[derive(Default)]
pub struct LoopbackListeners(HashMap<Key, LoadBalancer>);

#[derive(Default)]
struct LoadBalancer {
    route: watch::Sender<Route>,
    /// By the Service's port.
    sockets: BTreeMap<u16, Socket>,
}

struct Socket {
    port: u16,
    task: JoinHandle<Infallible>,
}

impl Listeners for LoopbackListeners {
    fn serve(&mut self, service: &Key, route: &Route) -> Result<Vec<u16>, String> {
        let LoadBalancer { route: current, sockets } = self.0.entry(service.clone()).or_default();
        current.send_replace(route.clone());
        sockets.retain(|port, _| route.ports.contains(port));
        let listen = |&wanted: &u16| {
            if let Some(socket) = sockets.get(&wanted) {
                return Ok(socket.port);
            }
            let socket = Socket::open(wanted, current.subscribe())
                .map_err(|cause| format!("cannot listen on loopback: {cause}"))?;
            Ok(sockets.entry(wanted).or_insert(socket).port)
        };
        route.ports.iter().map(listen).collect()
    }

    fn close(&mut self, service: &Key) {
        self.0.remove(service);
    }
}

impl Socket {
    fn open(wanted: u16, route: watch::Receiver<Route>) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(
            &[wanted, 0].map(|port| (Ipv4Addr::LOCALHOST, port).into())[..],
        )?;
        listener.set_nonblocking(true)?;
        let (port, requests) = (listener.local_addr()?.port(), Arc::new(AtomicUsize::new(0)));
        let respond =
            move |_: &str| handle(&route.borrow(), requests.fetch_add(1, Ordering::Relaxed));
        let server = serve_plain(TcpListener::from_std(listener)?, http1::Builder::new(), respond);
        Ok(Self { port, task: tokio::spawn(server) })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Round robin over the targets, and over the pods of each target.
fn handle(route: &Route, turn: usize) -> HttpResponse {
    let backend = turn.checked_rem(route.targets.len()).and_then(|index| {
        let pods = &route.targets[index];
        pods.get((turn / route.targets.len()).checked_rem(pods.len())?)
    });
    match backend {
        Some(backend) => simulated::pod_response(&backend.pod, &backend.node),
        None => response::text(503, "no endpoints available\n"),
    }
}
