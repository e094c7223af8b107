//! The world in real time. The controllers and the clients share one lock on it.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use rollcall_api::Api;
use rollcall_objects::{ResourceVersion, Time};
use rollcall_world::World;
use tokio::sync::{Mutex, Notify, watch};

use crate::LoopbackListeners;

/// The longest that the controllers keep a client waiting.
const TIME_SLICE: Duration = Duration::from_millis(4);
/// Deadlines are on the wall clock, which may be set while we sleep.
const MAX_SLEEP: Duration = Duration::from_secs(10);

pub(crate) struct LiveWorld {
    world: Mutex<World>,
    clock: fn() -> Time,
    /// Tells the controllers that a client has written.
    written: Notify,
    /// Tells watchers the latest resource version.
    version: watch::Sender<ResourceVersion>,
}

impl LiveWorld {
    pub(crate) fn new(world: World, clock: fn() -> Time) -> Self {
        Self {
            world: Mutex::new(world),
            clock,
            written: Notify::new(),
            version: watch::Sender::default(),
        }
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)()
    }

    pub(crate) async fn read<T>(&self, look: impl FnOnce(&Api) -> T) -> T {
        look(self.world.lock().await.api())
    }

    pub(crate) async fn write<T>(&self, action: impl FnOnce(&mut Api, Time) -> T) -> T {
        let mut world = self.world.lock().await;
        world.skip_to(self.now());
        self.written.notify_one();
        world.act(action)
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<ResourceVersion> {
        self.version.subscribe()
    }

    /// Runs the controllers, releasing the lock for clients after each slice of time.
    pub(crate) async fn run(&self) -> Infallible {
        let mut listeners = LoopbackListeners::default();
        loop {
            let rest = self.run_slice(&mut *self.world.lock().await, &mut listeners);
            if rest.is_zero() {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                () = self.written.notified() => {}
                () = tokio::time::sleep(rest) => {}
            }
        }
    }

    /// Returns how long the controllers have nothing to do.
    fn run_slice(&self, world: &mut World, listeners: &mut LoopbackListeners) -> Duration {
        let (began, mut is_busy) = (Instant::now(), true);
        world.skip_to(self.now());
        while is_busy && began.elapsed() < TIME_SLICE {
            is_busy = world.step(world.now());
        }
        world.exchange_routes(listeners);
        is_busy = world.step(world.now());
        let version = world.api().version();
        self.version.send_if_modified(|known| std::mem::replace(known, version) != version);
        let deadline = if is_busy { Some(world.now()) } else { world.next_deadline() };
        deadline.map_or(MAX_SLEEP, |time| time.since(world.now()).min(MAX_SLEEP))
    }
}
