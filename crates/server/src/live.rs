//! The world in real time. The controllers and the clients share one lock on it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rollcall_api::{Api, Progress, RequestContext, WebhookCall, is_converted};
use rollcall_objects::codec::Json;
use rollcall_objects::{Kind, Time};
use rollcall_world::{World, WriteId};
use tokio::sync::{Mutex, Notify};

use crate::LoopbackListeners;
use crate::publisher::Publisher;
use crate::response::Result;
use crate::webhook_client::WebhookClient;

/// The longest that the controllers keep a client waiting.
const TIME_SLICE: Duration = Duration::from_millis(4);
/// Deadlines are on the wall clock, which may be set while we sleep.
const MAX_SLEEP: Duration = Duration::from_secs(10);

pub(crate) struct LiveWorld {
    world: Mutex<World>,
    clock: fn() -> Time,
    /// Tells the controllers that a client has written.
    written: Notify,
    pub(crate) publisher: Publisher,
    /// One batch of changes is published at a time.
    publishing: Mutex<()>,
    webhooks: WebhookClient,
}

impl LiveWorld {
    pub(crate) fn new(mut world: World, clock: fn() -> Time) -> Self {
        world.use_webhooks();
        Self {
            world: Mutex::new(world),
            clock,
            written: Notify::new(),
            publisher: Publisher::default(),
            publishing: Mutex::default(),
            webhooks: WebhookClient::default(),
        }
    }

    pub(crate) fn now(&self) -> Time {
        (self.clock)()
    }

    pub(crate) async fn read<T>(&self, look: impl FnOnce(&Api) -> T) -> T {
        look(self.world.lock().await.api())
    }

    pub(crate) async fn write<T>(&self, action: impl FnOnce(&mut Api, Time) -> T) -> T {
        self.change(|world| world.act(action)).await
    }

    /// Carries out a write, and between its attempts calls the webhooks that it needs. The lock is
    /// free meanwhile, so they may call the API back.
    pub(crate) async fn perform<T>(
        &self,
        context: &mut RequestContext,
        request: impl Fn(&mut Api, &RequestContext, Time) -> Result<T>,
    ) -> Result<T> {
        loop {
            let attempt = self
                .write(|api, now| context.attempt(now, |context, now| request(api, context, now)));
            match attempt.await {
                Progress::Waiting(calls) => self.answer(calls, context).await,
                Progress::Done(result) => {
                    // A test writes, and at once expects its operator's cache to know. A real server is slow enough for that.
                    self.publish().await;
                    return result;
                }
            }
        }
    }

    /// Stored objects in the version of `kind`, and any warnings.
    pub(crate) async fn convert(
        &self,
        kind: Kind,
        objects: Vec<Json>,
    ) -> Result<(Vec<Json>, Vec<String>)> {
        if objects.is_empty() || !is_converted(kind) {
            return Ok((objects, Vec::new()));
        }
        let mut context = RequestContext::new(Arc::default());
        loop {
            let attempt = self.read(|api| {
                context.attempt(self.now(), |context, _| api.convert(kind, &objects, context))
            });
            match attempt.await {
                Progress::Waiting(calls) => self.answer(calls, &mut context).await,
                Progress::Done(converted) => {
                    // The controllers' loop logs a webhook that was skipped.
                    let warnings = context.take_warnings();
                    if !warnings.is_empty() {
                        self.written.notify_one();
                    }
                    return Ok((converted?, warnings));
                }
            }
        }
    }

    /// Runs the controllers, releasing the lock for clients after each slice of time.
    pub(crate) async fn run<F: Future<Output = ()>>(
        self: &Arc<Self>,
        mut visit: impl FnMut(&mut World) -> F,
    ) -> Infallible {
        let mut listeners = LoopbackListeners::default();
        loop {
            let mut world = self.world.lock().await;
            let rest = self.run_slice(&mut world, &mut listeners);
            let news = visit(&mut world);
            for (id, calls) in world.take_webhook_calls() {
                tokio::spawn(Arc::clone(self).call_for_controller(id, calls));
            }
            world
                .api()
                .take_skipped_webhooks()
                .iter()
                .for_each(|warning| tracing::warn!("{warning}"));
            drop(world);
            self.publish().await;
            if rest.is_zero() {
                tokio::task::yield_now().await;
                continue;
            }
            tokio::select! {
                () = self.written.notified() => {}
                () = news => {}
                () = tokio::time::sleep(rest) => {}
            }
        }
    }

    /// Lets the watchers send all that has been written so far.
    async fn publish(&self) {
        let _turn = self.publishing.lock().await;
        let batch = self.read(|api| self.publisher.collect(api)).await;
        self.publisher.publish(batch).await;
    }

    async fn answer(&self, calls: Vec<WebhookCall>, context: &mut RequestContext) {
        for (call, answer) in self.webhooks.call_all(calls).await {
            context.answer(call, answer);
        }
    }

    async fn call_for_controller(self: Arc<Self>, id: WriteId, calls: Vec<WebhookCall>) {
        let answers = self.webhooks.call_all(calls).await;
        self.change(|world| world.resume(id, answers)).await;
    }

    async fn change<T>(&self, action: impl FnOnce(&mut World) -> T) -> T {
        let mut world = self.world.lock().await;
        world.skip_to(self.now());
        self.written.notify_one();
        action(&mut world)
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
        let deadline = if is_busy { Some(world.now()) } else { world.next_deadline() };
        deadline.map_or(MAX_SLEEP, |time| time.since(world.now()).min(MAX_SLEEP))
    }
}
