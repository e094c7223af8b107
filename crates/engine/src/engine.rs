//! The engine's face to its drivers: `handle_*` in, `poll_*` out, time as an argument.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;
use rollcall_objects::codec::{Decoder, Encoded, Json};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Reply, Request, ResourceVersion, Time};

use crate::cache::{Cluster, Observation, SourceId, Update};
use crate::controller::{Controller, Gate, Permission, Setup};
use crate::decision::Event;
use crate::dispatch::{EventRecorder, Flight, Subject, Typed, UnsentEvent, Worker};
use crate::listeners::Listeners;
use crate::workqueue::QueueMetrics;

/// Pairs a request with its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(u64);

/// A queue of requests that a driver may limit apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lane(Option<usize>);

impl Lane {
    /// The lane of every controller's events.
    pub const EVENTS: Self = Self(None);
}

enum Sent {
    /// By this worker.
    Flight(usize, Box<Flight>),
    Event(UnsentEvent),
}

/// Runs controllers, without I/O.
///
/// A driver lists and then watches each of [`Engine::kinds`]. After handing in updates and
/// replies, and at [`Engine::next_deadline`], it calls [`Engine::advance`] and sends what
/// [`Engine::poll_request`] gives. Every request must get exactly one reply.
pub struct Engine {
    cluster: Cluster,
    /// Numbered in the order of their adding. No number is used twice.
    workers: BTreeMap<usize, Worker>,
    workers_added: usize,
    /// Those that may have something to decide, to send or to wait for. Most have not.
    busy: BTreeSet<usize>,
    listeners: Listeners,
    recorder: EventRecorder,
    permissions: BTreeSet<Permission>,
    optional_permissions: BTreeSet<Permission>,
    /// The time of the latest update.
    now: Time,
    /// The time of the latest [`Engine::advance`].
    advanced: Time,
    sent: HashMap<RequestId, Sent>,
    tickets: u64,
    /// The latest version of each kind that we, or a leader before us, wrote.
    written: BTreeMap<Kind, ResourceVersion>,
    rng: Rng,
}

impl Engine {
    /// An engine with no controller. The seed picks generated names.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self {
            cluster: Cluster::default(),
            workers: BTreeMap::new(),
            workers_added: 0,
            busy: BTreeSet::new(),
            listeners: Listeners::default(),
            advanced: Time::default(),
            recorder: EventRecorder::new(rng.fork()),
            optional_permissions: BTreeSet::new(),
            now: Time::default(),
            permissions: ["create", "patch"].map(|verb| Permission::to(verb, Kind::EVENT)).into(),
            sent: HashMap::new(),
            tickets: 0,
            written: BTreeMap::new(),
            rng,
        }
    }

    /// Adds a controller, at any time. It first hears of every object that is already cached.
    pub fn add<C: Controller>(&mut self, controller: C) {
        self.add_behind(controller, None);
    }

    /// Like [`Engine::add`], with a gate that its decisions must pass.
    pub fn add_behind<C: Controller>(
        &mut self,
        controller: C,
        gate: Option<Box<dyn Gate<C::Subject>>>,
    ) {
        let (id, name) = (self.workers_added, controller.name());
        self.workers_added += 1;
        self.workers
            .insert(id, Worker::new(name, Box::new(Typed::new(controller, gate)), self.rng.fork()));
        self.set_up(id, &mut |controller: &mut C, setup| {
            setup.read(controller.subjects());
            setup.write(controller.subjects().kind, &[]);
            controller.set_up(setup);
        });
    }

    /// Lets each controller of this type declare more, such as a kind that is new on the server.
    pub fn reconfigure<C: Controller>(
        &mut self,
        mut declare: impl FnMut(&mut C, &mut Setup<'_, C>),
    ) {
        for id in self.workers.keys().copied().collect::<Vec<_>>() {
            self.set_up(id, &mut declare);
        }
    }

    /// Forgets a kind, and the controllers whose subjects are of it. Nobody hears of its objects'
    /// end, since they may live on under another version. No controller may go on reading it.
    pub fn remove_kind(&mut self, kind: Kind) {
        self.cluster.remove(kind);
        self.written.remove(&kind);
        self.workers.retain(|_, worker| {
            worker.kinds.remove(&kind);
            worker.controller.remove_kind(kind)
        });
        self.listeners.remove(kind, |id| self.workers.contains_key(id));
    }

    /// The kinds that have been added, given another view or removed since the last call. The
    /// driver lists each anew, or stops watching it. The lanes may have changed too.
    pub fn take_changed_kinds(&mut self) -> BTreeSet<Kind> {
        std::mem::take(&mut self.cluster.changed_kinds)
    }

    fn set_up<C: Controller>(
        &mut self,
        id: usize,
        declare: &mut impl FnMut(&mut C, &mut Setup<'_, C>),
    ) {
        let Self { cluster, workers, permissions, optional_permissions, .. } = self;
        let Some(worker) = workers.get_mut(&id) else { return };
        let Worker { controller, kinds, queue, .. } = worker;
        let typed = (&mut **controller as &mut dyn Any).downcast_mut::<Typed<C>>();
        let Some(Typed { controller, handlers, .. }) = typed else { return };
        let subjects = controller.subjects();
        let mut setup =
            Setup { cluster, permissions, optional_permissions, kinds, handlers, subjects, queue };
        declare(controller, &mut setup);
        let sources: Vec<_> = handlers.keys().copied().chain([SourceId::of(subjects)]).collect();
        for source in sources {
            if self.listeners.add(source, id, subjects.kind) {
                for change in &cluster.replay(source) {
                    worker.handle_change(source, change, cluster, self.now);
                }
            }
        }
        self.busy.insert(id);
    }

    /// The kinds to list and watch.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.cluster.kinds()
    }

    /// What the controllers need on any cluster.
    pub fn permissions(&self) -> &BTreeSet<Permission> {
        &self.permissions
    }

    /// What they need besides on some: under strict admission, or for custom resources.
    pub fn optional_permissions(&self) -> BTreeSet<Permission> {
        &self.optional_permissions - &self.permissions
    }

    /// One lane for each controller, and one for events.
    pub fn lanes(&self) -> Vec<Lane> {
        self.workers.keys().map(|id| Lane(Some(*id))).chain([Lane::EVENTS]).collect()
    }

    /// The lanes that may have a request, in the same order. Ask after [`Engine::advance`].
    pub fn busy_lanes(&self) -> impl Iterator<Item = Lane> {
        self.busy.iter().map(|id| Lane(Some(*id))).chain([Lane::EVENTS])
    }

    /// Whether every kind has been listed.
    pub fn is_synced(&self) -> bool {
        self.cluster.has_listed_all()
    }

    /// Notes that a leader wrote this version, for [`Engine::has_caught_up`].
    pub fn expect_up_to(&mut self, kind: Kind, version: ResourceVersion) {
        let written = self.written.entry(kind).or_default();
        *written = version.max(*written);
    }

    /// The latest version of each kind that this engine, or a leader before it, wrote.
    pub fn written_up_to(&self) -> impl Iterator<Item = (Kind, ResourceVersion)> {
        self.written.iter().map(|(kind, version)| (*kind, *version))
    }

    /// Whether the lists and watches have come as far as all those writes.
    pub fn has_caught_up(&self) -> bool {
        self.is_synced()
            && self.written_up_to().all(|(kind, version)| self.cluster.has_reached(kind, version))
    }

    /// Whether a write that got no definite answer may yet take effect.
    pub fn has_writes_in_doubt(&self) -> bool {
        self.workers.values().any(Worker::has_writes_in_doubt)
    }

    /// Whether the server may even be working on one still, so that no list would show it.
    pub fn has_writes_adrift(&self) -> bool {
        self.workers.values().any(Worker::has_writes_adrift)
    }

    /// How busy each controller is, as of the last [`Engine::advance`].
    pub fn queue_metrics(&self) -> impl Iterator<Item = QueueMetrics> {
        self.workers.values().map(|worker| worker.metrics(&self.cluster, self.advanced))
    }

    /// Takes what a list or a watch says.
    pub fn handle_update(&mut self, kind: Kind, update: Update<'_>, now: Time) {
        if matches!(update, Update::ListBegan) {
            self.workers.values_mut().for_each(|worker| worker.distrust(kind, &self.cluster));
        }
        self.learn(kind, Observation::Update(update), now);
    }

    /// Takes the reply to a request.
    pub fn handle_reply(&mut self, ticket: RequestId, reply: Reply, now: Time) {
        self.handle_shared_reply(ticket, reply.map(Json::from), now);
    }

    /// The same for an API in this process, whose reply need not be copied or wholly read.
    pub fn handle_shared_reply(
        &mut self,
        ticket: RequestId,
        reply: Result<Json, StatusError>,
        now: Time,
    ) {
        match (self.sent.remove(&ticket), reply) {
            (Some(Sent::Flight(worker, flight)), reply) => {
                let kind = flight.request.kind;
                // A `Status` has no version.
                let identity =
                    reply.as_ref().ok().and_then(|json| Encoded::from(json).identity().ok());
                if let Some(identity) = identity.as_ref().filter(|_| kind != Kind::ANY) {
                    self.expect_up_to(kind, identity.version);
                }
                match (flight.observation(&reply), &identity) {
                    (Some(Observation::Reply(object)), Some(identity)) => {
                        self.learn(kind, Observation::Reply(object.known_as(identity)), now);
                    }
                    (Some(observation), _) => self.learn(kind, observation, now),
                    (None, _) => {}
                }
                self.busy.insert(worker);
                if let Some(worker) = self.workers.get_mut(&worker) {
                    worker.land(*flight, reply, &self.cluster, &mut self.recorder, now);
                }
            }
            (Some(Sent::Event(event)), Err(failure)) => self.recorder.failed(event, &failure, now),
            (Some(Sent::Event(_)), Ok(_)) => {}
            (None, _) => tracing::error!("{ticket:?} was answered twice"),
        }
    }

    /// Makes every decision that is due.
    pub fn advance(&mut self, now: Time) {
        // The clock has been set back, and no wait may grow by that.
        if now.plus_seconds(1) < std::mem::replace(&mut self.advanced, now) {
            self.workers.values_mut().for_each(|worker| worker.end_every_wait(now));
        }
        self.busy.retain(|id| {
            self.workers.get_mut(id).is_some_and(|worker| {
                worker.advance(&self.cluster, &mut self.recorder, now);
                !worker.try_to_rest()
            })
        });
        self.recorder.advance(now);
    }

    /// The next request of a lane. Call it only when the request can be sent at once: until
    /// then, the engine can call off what an edit has made pointless.
    pub fn poll_request(&mut self, lane: Lane, now: Time) -> Option<(RequestId, Request)> {
        let (request, sent) = match lane.0 {
            Some(index) => {
                let worker = self.workers.get_mut(self.busy.get(&index)?)?;
                let flight = worker.poll(&self.cluster, &mut self.recorder, now).or_else(|| {
                    // Writes that were just called off have woken their subjects.
                    worker.advance(&self.cluster, &mut self.recorder, now);
                    worker.poll(&self.cluster, &mut self.recorder, now)
                })?;
                (flight.request.clone(), Sent::Flight(index, Box::new(flight)))
            }
            None => self.recorder.poll().map(|it| (it.request.clone(), Sent::Event(it)))?,
        };
        self.tickets += 1;
        self.sent.insert(RequestId(self.tickets), sent);
        Some((RequestId(self.tickets), request))
    }

    /// When to call [`Engine::advance`] if nothing else happens.
    pub fn next_deadline(&self) -> Option<Time> {
        let workers = self.busy.iter().filter_map(|id| self.workers.get(id)?.next_deadline());
        workers.chain(self.recorder.next_deadline()).min()
    }

    /// Why an object is not yet as it should be, as of the last decision of the controller `C`.
    pub fn waiting<C: Controller>(&self, kind: Kind, key: &Key) -> Option<&C::Wait> {
        let mut all = self.workers.values().filter_map(Worker::typed::<C>);
        all.find(|typed| typed.controller.subjects().kind == kind)?.waits.get(key)
    }

    /// The same for every subject of the controller `C` that waits, in no order.
    pub fn all_waiting<C: Controller>(&self) -> impl Iterator<Item = (&Key, &C::Wait)> {
        self.workers.values().filter_map(Worker::typed::<C>).flat_map(|typed| &typed.waits)
    }

    /// Lets a driver exchange facts with a controller, and wakes the subjects that `visitor` names.
    pub fn visit<C: Controller>(&mut self, mut visitor: impl FnMut(&mut C) -> Vec<Key>) {
        for (id, Worker { controller, queue, .. }) in &mut self.workers {
            if let Some(typed) = (&mut **controller as &mut dyn Any).downcast_mut::<Typed<C>>() {
                queue.now = queue.now.max(self.advanced);
                visitor(&mut typed.controller).iter().for_each(|key| queue.wake(key));
                self.busy.insert(*id);
            }
        }
    }

    fn learn(&mut self, kind: Kind, observation: Observation<'_>, now: Time) {
        self.now = now;
        let object = observation.object().map(Decoder::new);
        let learned = self.cluster.learn(kind, observation, object.as_ref());
        // What we make ourselves is seldom new by the time that the watch brings it.
        let is_watched = matches!(observation, Observation::Update(Update::Changed(_)));
        for change in &learned.changes {
            for (id, source) in self.listeners.of(change, &self.cluster) {
                let Some(worker) = self.workers.get_mut(&id) else { continue };
                worker.handle_change(source, change, &self.cluster, now);
                if let Some(object) = object.as_ref().filter(|_| is_watched && change.is_new)
                    && let Err(cause) =
                        worker.controller.handle_creation(object, &self.cluster, &mut worker.queue)
                {
                    tracing::debug!("cannot tell who made a {kind}: {cause}");
                }
                self.busy.extend((worker.queue.depth() > 0).then_some(id));
            }
        }
        if let Some(undecodable) = learned.undecodable {
            let message = format!("rollcall cannot read this object: {}", undecodable.cause);
            let Some(meta) = undecodable.meta else {
                return tracing::warn!("a nameless {kind}: {message}");
            };
            tracing::warn!("{kind} {}: {message}", meta.key);
            let notice = Event::warning("Unreadable", message);
            self.recorder.record("rollcall", &Subject::new(kind, &meta), notice, None, now);
        }
    }
}
