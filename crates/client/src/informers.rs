//! Keeps an engine's caches filled, with a reflector for each kind that it reads.

use std::collections::BTreeMap;

use futures_util::StreamExt;
use futures_util::future::{AbortHandle, Aborted, BoxFuture, abortable};
use futures_util::stream::FuturesUnordered;
use rollcall_engine::{Engine, Update};
use rollcall_objects::Kind;
use tokio::sync::{mpsc, watch};

use crate::leadership::State;
use crate::reflector::{Delta, Reflector};
use crate::restore::RestoreDetector;
use crate::{ApiClient, Leadership, wall_clock};

/// When the engine falls this far behind, the watches wait.
const BACKLOG: usize = 64;

pub(crate) struct Informers {
    server: ApiClient,
    reflectors: Reflectors,
    batch: Vec<(Kind, Delta)>,
    leadership: watch::Receiver<State>,
    restores_seen: u32,
    /// Whether the versions that we list stand for earlier leaders' writes, of which nothing is known.
    records_lists: bool,
}

/// The reflectors of one history.
struct Reflectors {
    running: FuturesUnordered<BoxFuture<'static, Result<(), Aborted>>>,
    handles: BTreeMap<Kind, AbortHandle>,
    /// Ends when the history may be lost.
    settling: BoxFuture<'static, ()>,
    sender: mpsc::Sender<(Kind, Delta)>,
    deltas: mpsc::Receiver<(Kind, Delta)>,
    restore_detector: RestoreDetector,
}

impl Informers {
    pub(crate) fn start(engine: &mut Engine, server: &ApiClient, leadership: &Leadership) -> Self {
        let leadership = leadership.subscribe();
        let restores_seen = leadership.borrow().restores;
        Self {
            server: server.clone(),
            reflectors: Reflectors::start(engine, server),
            batch: Vec::new(),
            leadership,
            restores_seen,
            records_lists: false,
        }
    }

    /// Distrusts every cache, and all that is on its way to one.
    pub(crate) fn list_afresh(&mut self, engine: &mut Engine) {
        self.reflectors = Reflectors::start(engine, &self.server);
        (self.restores_seen, self.records_lists) = (self.leadership.borrow().restores, true);
    }

    /// Follows the kinds that the engine has gained or lost.
    pub(crate) fn follow_kinds(&mut self, engine: &mut Engine) {
        for kind in engine.take_changed_kinds() {
            match (self.reflectors.handles.remove(&kind), engine.kinds().contains(&kind)) {
                (None, true) => self.reflectors.add(kind, engine, &self.server),
                // What its reflector has sent already would pass for the new list.
                (Some(_), true) => return self.list_afresh(engine),
                (handle, false) => handle.iter().for_each(AbortHandle::abort),
            }
        }
    }

    pub(crate) fn restore_detector(&self) -> &RestoreDetector {
        &self.reflectors.restore_detector
    }

    /// Whether the caches may be from before a restore of etcd.
    pub(crate) fn are_in_doubt(&self) -> bool {
        self.restore_detector().is_in_doubt()
            || self.leadership.borrow().restores != self.restores_seen
    }

    /// Waits for changes and hands them to the engine, or for the end of a doubt.
    pub(crate) async fn deliver(&mut self, engine: &mut Engine) {
        let (Reflectors { running, settling, deltas, restore_detector, .. }, seen) =
            (&mut self.reflectors, self.restores_seen);
        let restore =
            async { self.leadership.wait_for(|state| state.restores != seen).await.is_ok() };
        let loss = tokio::select! {
            1.. = deltas.recv_many(&mut self.batch, BACKLOG) => None,
            () = restore_detector.settled(), if restore_detector.is_in_doubt() => None,
            Some(_) = running.next() => None,
            () = settling => Some("the server cannot replay what was last seen"),
            true = restore => Some("the lease has gone back in time"),
        };
        if let Some(cause) = loss {
            tracing::info!("listing everything afresh, in case etcd was restored: {cause}");
            return self.list_afresh(engine);
        }
        let was_synced = engine.is_synced();
        for (kind, delta) in self.batch.drain(..) {
            engine.handle_update(kind, delta.update(), wall_clock());
            match delta {
                Delta::ListEnded { newest, .. } if self.records_lists => {
                    engine.expect_up_to(kind, newest);
                }
                Delta::ListBegins { confirm, .. } => confirm.send(()).unwrap_or_else(|()| {
                    tracing::debug!("the reflector of {} has stopped", kind.plural());
                }),
                _ => {}
            }
        }
        if !was_synced && engine.is_synced() {
            self.records_lists = false;
            tracing::info!("caches are filled");
        }
    }
}

impl Reflectors {
    fn start(engine: &mut Engine, server: &ApiClient) -> Self {
        let ((sender, deltas), restore_detector) =
            (mpsc::channel(BACKLOG), RestoreDetector::default());
        let settling = Box::pin(restore_detector.clone().settle_doubts(server.clone()));
        let (running, handles) = Default::default();
        let mut reflectors = Self { running, handles, settling, sender, deltas, restore_detector };
        engine.take_changed_kinds();
        engine.kinds().into_iter().for_each(|kind| reflectors.add(kind, engine, server));
        reflectors
    }

    fn add(&mut self, kind: Kind, engine: &mut Engine, server: &ApiClient) {
        engine.handle_update(kind, Update::ListBegan, wall_clock());
        let reflector =
            Reflector::new(server, kind, self.restore_detector.clone(), self.sender.clone());
        let (running, handle) = abortable(reflector.run());
        self.running.push(Box::pin(running));
        self.handles.insert(kind, handle);
    }
}
