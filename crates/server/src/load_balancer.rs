//! The sockets of simulated load balancers. Each answers HTTP in a pod's place.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rollcall_objects::Key;
use rollcall_support::{Listeners, Route};
use rustix::process::{Resource, getrlimit};
use tokio::net::TcpListener;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinHandle;

use crate::accept::serve_plain;
use crate::response::{self, HttpResponse};
use crate::simulated;

/// Listens on 127.0.0.1: on a Service's own port if that is free, and otherwise on any.
#[derive(Default)]
pub struct LoopbackListeners {
    balancers: HashMap<Key, LoadBalancer>,
    descriptors: Descriptors,
}

/// The load balancers' shares of the process's file descriptors. The rest are left for the API.
struct Descriptors {
    listeners: Arc<Semaphore>,
    connections: Arc<Semaphore>,
}

impl Default for Descriptors {
    fn default() -> Self {
        /// For the process itself: its standard streams, its runtime and its own listener.
        const RESERVED: u64 = 16;
        const MOST: u64 = 1 << 20;
        let limit = getrlimit(Resource::Nofile).current.map_or(MOST, |limit| limit.min(MOST));
        let share =
            |divisor| Arc::new(Semaphore::new((limit.saturating_sub(RESERVED) / divisor) as usize));
        Self { listeners: share(2), connections: share(4) }
    }
}

#[derive(Default)]
struct LoadBalancer {
    route: watch::Sender<Route>,
    /// By the Service's port.
    sockets: BTreeMap<u16, Socket>,
}

struct Socket {
    port: u16,
    task: JoinHandle<Infallible>,
    _descriptor: OwnedSemaphorePermit,
}

impl Listeners for LoopbackListeners {
    fn serve(&mut self, service: &Key, route: &Route) -> Result<Vec<u16>, String> {
        let LoadBalancer { route: current, sockets } =
            self.balancers.entry(service.clone()).or_default();
        current.send_replace(route.clone());
        sockets.retain(|port, _| route.ports.contains(port));
        let listen = |&wanted: &u16| {
            if let Some(socket) = sockets.get(&wanted) {
                return Ok(socket.port);
            }
            let socket = Socket::open(wanted, current.subscribe(), &self.descriptors)
                .map_err(|cause| format!("cannot listen on loopback: {cause}"))?;
            Ok(sockets.entry(wanted).or_insert(socket).port)
        };
        route.ports.iter().map(listen).collect()
    }

    fn close(&mut self, service: &Key) {
        self.balancers.remove(service);
    }
}

impl Socket {
    fn open(
        wanted: u16,
        route: watch::Receiver<Route>,
        descriptors: &Descriptors,
    ) -> io::Result<Self> {
        let descriptor = Arc::clone(&descriptors.listeners).try_acquire_owned().map_err(|_| {
            io::Error::other(
                "load balancers have used their share of the open files; raise `ulimit -n`",
            )
        })?;
        let listener = std::net::TcpListener::bind(
            &[wanted, 0].map(|port| (Ipv4Addr::LOCALHOST, port).into())[..],
        )?;
        listener.set_nonblocking(true)?;
        let (port, requests) = (listener.local_addr()?.port(), Arc::new(AtomicUsize::new(0)));
        let respond =
            move |_: &str| handle(&route.borrow(), requests.fetch_add(1, Ordering::Relaxed));
        let server = serve_plain(
            TcpListener::from_std(listener)?,
            Arc::clone(&descriptors.connections),
            respond,
        );
        Ok(Self { port, task: tokio::spawn(server), _descriptor: descriptor })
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
