//! The engine's face to its drivers: `handle_*` in, `poll_*` out, time as an argument.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use fastrand::Rng;
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Identity, Key, Kind, ObjectMeta, Reply, Request, ResourceVersion, Time};

use crate::dispatch::{Brain, Flight, Recorder, Runner, Subject, UnsentEvent};
use crate::state::{Fact, SourceId};
use crate::{Cluster, Controller, Load, Notice, Permission, Setup, Update};

/// Pairs a request with its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// A queue of requests that a driver may limit apart from the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane(Option<usize>);

impl Lane {
    /// The lane of every controller's events.
    pub const EVENTS: Self = Self(None);
}

enum Sent {
    /// By this runner.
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
    runners: Vec<Runner>,
    /// The runners that want to hear of each source.
    listeners: BTreeMap<SourceId, Vec<usize>>,
    recorder: Recorder,
    permissions: BTreeSet<Permission>,
    optional_permissions: BTreeSet<Permission>,
    /// Whether any controller yields to kube-controller-manager.
    yields_to_stock: bool,
    sent: HashMap<Ticket, Sent>,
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
            runners: Vec::new(),
            listeners: BTreeMap::new(),
            recorder: Recorder::new(rng.fork()),
            optional_permissions: BTreeSet::new(),
            yields_to_stock: false,
            permissions: ["create", "patch"].map(|verb| Permission::to(verb, Kind::EVENT)).into(),
            sent: HashMap::new(),
            tickets: 0,
            written: BTreeMap::new(),
            rng,
        }
    }

    /// Adds a controller. Add them all before the first update.
    pub fn add<C: Controller>(&mut self, controller: C) {
        self.add_runner(controller, false);
    }

    /// Adds a controller that stands back while kube-controller-manager is seen to run its kind.
    pub fn add_yielding_to_stock<C: Controller>(&mut self, controller: C) {
        self.yields_to_stock = true;
        self.add_runner(controller, true);
    }

    fn add_runner<C: Controller>(&mut self, controller: C, yields_to_stock: bool) {
        let mut setup = Setup {
            cluster: &mut self.cluster,
            permissions: &mut self.permissions,
            optional_permissions: &mut self.optional_permissions,
            kinds: BTreeSet::new(),
            handlers: BTreeMap::new(),
        };
        setup.read(controller.subjects());
        setup.write(controller.subjects().kind, &[]);
        controller.set_up(&mut setup);
        let sources: BTreeSet<_> =
            setup.handlers.keys().copied().chain([SourceId::of(controller.subjects())]).collect();
        for source in sources {
            self.listeners.entry(source).or_default().push(self.runners.len());
        }
        let name = controller.name();
        let brain = Box::new(Brain::new(controller, setup.handlers, yields_to_stock));
        self.runners.push(Runner::new(name, brain, setup.kinds, self.rng.fork()));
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
        (0..self.runners.len()).map(Some).map(Lane).chain([Lane::EVENTS]).collect()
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
        self.runners.iter().any(Runner::has_writes_in_doubt)
    }

    /// Whether the server may even be working on one still, so that no list would show it.
    pub fn has_writes_adrift(&self) -> bool {
        self.runners.iter().any(Runner::has_writes_adrift)
    }

    /// How busy each controller is, as of the last [`Engine::advance`].
    pub fn loads(&self) -> impl Iterator<Item = Load> {
        self.runners.iter().map(|runner| runner.load(&self.cluster))
    }

    /// Takes what a list or a watch says.
    pub fn handle_update(&mut self, kind: Kind, update: Update<'_>, now: Time) {
        if matches!(update, Update::ListBegan) {
            self.runners.iter_mut().for_each(|runner| runner.distrust(kind, &self.cluster));
        }
        self.learn(kind, Fact::Update(update), now);
    }

    /// Takes the reply to a request.
    pub fn handle_reply(&mut self, ticket: Ticket, reply: Reply, now: Time) {
        match (self.sent.remove(&ticket), reply) {
            (Some(Sent::Flight(runner, flight)), reply) => {
                // A `Status` has no version.
                if let Some(Identity { version, .. }) =
                    reply.as_ref().ok().and_then(|json| Encoded::Json(json).identity().ok())
                    && flight.request.kind != Kind::ANY
                {
                    self.expect_up_to(flight.request.kind, version);
                }
                if let Some(fact) = flight.fact(&reply) {
                    self.learn(flight.request.kind, fact, now);
                }
                if let Some(runner) = self.runners.get_mut(runner) {
                    runner.land(*flight, reply, &self.cluster, &mut self.recorder, now);
                }
            }
            (Some(Sent::Event(event)), Err(failure)) => self.recorder.failed(event, &failure, now),
            (Some(Sent::Event(_)), Ok(_)) => {}
            (None, _) => tracing::error!("{ticket:?} was answered twice"),
        }
    }

    /// Makes every decision that is due.
    pub fn advance(&mut self, now: Time) {
        for runner in &mut self.runners {
            runner.advance(&self.cluster, &mut self.recorder, now);
        }
        self.recorder.advance(now);
    }

    /// The next request of a lane. Call it only when the request can be sent at once: until
    /// then, the engine can call off what an edit has made pointless.
    pub fn poll_request(&mut self, lane: Lane, now: Time) -> Option<(Ticket, Request)> {
        let (request, sent) = match lane.0 {
            Some(index) => {
                let runner = self.runners.get_mut(index)?;
                let flight = runner.poll(&self.cluster, now).or_else(|| {
                    // Writes that were just called off have woken their subjects.
                    runner.advance(&self.cluster, &mut self.recorder, now);
                    runner.poll(&self.cluster, now)
                })?;
                (flight.request.clone(), Sent::Flight(index, Box::new(flight)))
            }
            None => self.recorder.poll().map(|it| (it.request.clone(), Sent::Event(it)))?,
        };
        self.tickets += 1;
        self.sent.insert(Ticket(self.tickets), sent);
        Some((Ticket(self.tickets), request))
    }

    /// When to call [`Engine::advance`] if nothing else happens.
    pub fn next_deadline(&self) -> Option<Time> {
        let runners = self.runners.iter().filter_map(Runner::next_deadline);
        runners.chain(self.recorder.next_deadline()).min()
    }

    /// Why an object is not yet as it should be, as of the last decision about it by a controller
    /// whose [`Controller::Wait`] is `W`.
    pub fn waiting<W: Any>(&self, kind: Kind, key: &Key) -> Option<&W> {
        self.runners.iter().find_map(|runner| runner.brain.wait(kind, key)?.downcast_ref())
    }

    /// Lets a driver exchange facts with a controller, and wakes the subjects that `visitor` names.
    pub fn visit<C: Controller>(&mut self, mut visitor: impl FnMut(&mut C) -> Vec<Key>) {
        for runner in &mut self.runners {
            let concerned = runner.brain.controller().downcast_mut().map(&mut visitor);
            concerned.iter().flatten().for_each(|key| runner.wake(key));
        }
    }

    fn learn(&mut self, kind: Kind, fact: Fact<'_>, now: Time) {
        let learned = self.cluster.learn(kind, fact);
        for change in &learned.changes {
            for &index in self.listeners.get(&change.source).into_iter().flatten() {
                self.runners[index].notice(change, &self.cluster, now);
            }
        }
        // What we make ourselves is seldom new by the time that the watch brings it.
        if let Fact::Update(Update::Changed(object)) = fact
            && self.yields_to_stock
            && matches!(kind, Kind::POD | Kind::REPLICA_SET)
            && learned.changes.iter().any(|change| change.is_new)
            && let Ok(Some(creator)) = object.creator()
            && !creator.is_rollcall()
            && !creator.is_kubectl()
            && let Ok(made) = object.metadata::<ObjectMeta>()
        {
            for runner in &mut self.runners {
                runner.notice_creation(&made, &creator, &self.cluster, now);
            }
        }
        if let Some(undecodable) = learned.undecodable {
            let message = format!("rollcall cannot read this object: {}", undecodable.cause);
            let Some(meta) = undecodable.meta else {
                return tracing::warn!("a nameless {kind}: {message}");
            };
            tracing::warn!("{kind} {}: {message}", meta.key);
            let notice = Notice::warning("Unreadable", message);
            self.recorder.record("rollcall", &Subject::new(kind, &meta), notice, None, now);
        }
    }
}
