//! The clock, and the order in which things happen.

use std::collections::{BTreeMap, VecDeque};

use rollcall_api::{Api, Hook};
use rollcall_engine::Engine;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Reply, Request, ResourceVersion, Time};
use rollcall_support::{Listeners, change_kinds};
use rollcall_workloads::{Waiting, WorkloadController};

use crate::Blueprint;
use crate::process::{Fault, Process};

type Saboteur = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

/// A request of the workload controllers, and the reply that they got.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// When it was sent.
    pub at: Time,
    /// The request.
    pub request: Request,
    /// The reply.
    pub reply: Reply,
}

/// A whole cluster. Requests take no time, and the clock moves only in [`World::step`].
pub struct World {
    api: Api,
    workloads: Process,
    support: Process,
    now: Time,
    blueprint: Blueprint,
    /// The custom kinds that the supporting controllers know of. One whose definition is gone stays,
    /// so that what its objects owned is collected.
    custom: Vec<Kind>,
    /// The two engines take turns, so that neither starves the other.
    is_supports_turn: bool,
    /// Whether the workloads wait until the other engine has nothing to do.
    is_support_first: bool,
    saboteur: Option<Saboteur>,
    /// Requests that timed out, by when they are applied.
    stragglers: BTreeMap<Time, VecDeque<Request>>,
    /// None until someone has asked for them.
    exchanges: Option<Vec<Exchange>>,
}

impl World {
    /// A cluster with the usual namespaces, and no node.
    pub fn new(blueprint: Blueprint) -> Result<Self, StatusError> {
        let (api, now) = (blueprint.api()?, blueprint.beginning);
        Ok(Self {
            workloads: Process::start(blueprint.workload_engine(), &api, now),
            support: Process::start(blueprint.support_engine(&[]), &api, now),
            api,
            now,
            blueprint,
            custom: Vec::new(),
            is_supports_turn: false,
            is_support_first: false,
            saboteur: None,
            stragglers: BTreeMap::new(),
            exchanges: None,
        })
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The truth about the cluster.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Why a workload is not yet as it should be, as its controller last saw it.
    pub fn waiting(&self, kind: Kind, key: &Key) -> Option<&Waiting> {
        WorkloadController::of(kind)?.waiting(&self.workloads.engine, key)
    }

    /// The engine of the workload controllers.
    pub fn engine(&self) -> &Engine {
        &self.workloads.engine
    }

    /// Does something to the API, as a user would. Controllers react in later steps.
    pub fn act<T>(&mut self, action: impl FnOnce(&mut Api, Time) -> T) -> T {
        let outcome = action(&mut self.api, self.now);
        let changes = self.api.take_changes();
        self.workloads.offer(&changes);
        self.support.offer(&changes);
        outcome
    }

    /// Sends one request, as a user would.
    pub fn request(&mut self, request: &Request) -> Reply {
        self.act(|api, now| api.execute(request, now))
    }

    /// Carries out one request, or else moves the clock to the next deadline.
    /// Returns false, and does neither, if there is nothing to do by `limit`.
    pub fn step(&mut self, limit: Time) -> bool {
        if let Some(straggler) = self.due_straggler() {
            // Its sender has given up on it, so the reply goes to nobody.
            drop(self.request(&straggler));
            return true;
        }
        self.is_support_first =
            (self.is_support_first || self.blueprint.is_in_order) && self.step_support();
        if self.is_support_first {
            return true;
        }
        for _ in 0..2 {
            self.is_supports_turn = !self.is_supports_turn;
            if if self.is_supports_turn { self.step_support() } else { self.step_workloads() } {
                return true;
            }
        }
        let next = self.next_deadline().filter(|next| *next <= limit);
        next.inspect(|next| self.skip_to(*next)).is_some()
    }

    /// When time alone next gives a controller something to do.
    pub fn next_deadline(&self) -> Option<Time> {
        let engines = [&self.workloads, &self.support].map(|it| it.engine.next_deadline());
        engines.into_iter().flatten().chain(self.stragglers.keys().next().copied()).min()
    }

    /// Tells the sockets of the load balancers what has changed.
    pub fn exchange_routes(&mut self, listeners: &mut impl Listeners) {
        rollcall_support::exchange_routes(&mut self.support.engine, listeners);
    }

    /// Moves the clock on. Whatever was due meanwhile happens late.
    pub fn skip_to(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    /// What the workload controllers have asked of the API since the last call.
    /// Nothing is recorded before the first.
    pub fn take_exchanges(&mut self) -> Vec<Exchange> {
        self.exchanges.replace(Vec::new()).unwrap_or_default()
    }

    /// Kills the workload controllers, and starts them again with no memory.
    pub fn restart_controllers(&mut self) {
        self.blueprint.seed = self.blueprint.seed.wrapping_add(1);
        self.workloads = Process::start(self.blueprint.workload_engine(), &self.api, self.now);
    }

    /// Puts the store back as it was at a version. The supporting controllers start again, and
    /// the workload controllers list every kind afresh.
    pub fn restore(&mut self, version: ResourceVersion) -> Result<(), StatusError> {
        self.api.roll_back(version)?;
        self.stragglers.clear();
        self.restart_support();
        for kind in self.workloads.engine.kinds() {
            self.workloads.list(kind, &self.api, self.now);
        }
        Ok(())
    }

    /// Stalls the workload controllers' watch of a kind, or lets it catch up.
    pub fn set_stalled(&mut self, kind: Kind, is_stalled: bool) {
        self.workloads.stalled.retain(|other| *other != kind);
        self.workloads.stalled.extend(is_stalled.then_some(kind));
    }

    /// Expires the workload controllers' watch of a kind, so that they list it again.
    pub fn expire_watch(&mut self, kind: Kind) {
        self.workloads.list(kind, &self.api, self.now);
    }

    /// Lets a function pick the fault, if any, of each request of the workload controllers.
    pub fn set_faults(&mut self, pick: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        self.saboteur = Some(Box::new(pick));
    }

    /// Sets or removes the API's admission hook.
    pub fn set_hook(&mut self, hook: Option<Hook>) {
        self.api.set_hook(hook);
    }

    /// Objects that come all at once need their quotas counted before any pod is made.
    pub(crate) fn let_support_catch_up(&mut self) {
        self.is_support_first = true;
    }

    fn step_workloads(&mut self) -> bool {
        let Some((ticket, request)) = self.workloads.poll(self.blueprint.is_in_order, self.now)
        else {
            return false;
        };
        let reply = self.request_with_faults(&request);
        if let Some(exchanges) = &mut self.exchanges {
            exchanges.push(Exchange { at: self.now, request, reply: reply.clone() });
        }
        self.workloads.engine.handle_reply(ticket, reply, self.now);
        true
    }

    fn step_support(&mut self) -> bool {
        // The garbage collector must see every kind.
        if self.api.custom_homes().any(|kind| !self.custom.contains(&kind)) {
            let homes: Vec<_> = self.api.custom_homes().collect();
            let clash = |old: &Kind, new: &Kind| {
                old.group() == new.group()
                    && (old.name() == new.name() || old.plural() == new.plural())
            };
            let before = self.blueprint.kinds_with(&self.custom);
            self.custom.retain(|old| !homes.iter().any(|new| clash(old, new)));
            self.custom.extend(homes);
            change_kinds(
                &mut self.support.engine,
                &before,
                &self.blueprint.kinds_with(&self.custom),
            );
            self.support.follow_kinds(&self.api, self.now);
        }
        let Some((ticket, request)) = self.support.poll(self.blueprint.is_in_order, self.now)
        else {
            return false;
        };
        let reply = self.request(&request);
        self.support.engine.handle_reply(ticket, reply, self.now);
        true
    }

    fn restart_support(&mut self) {
        self.blueprint.seed = self.blueprint.seed.wrapping_add(1);
        self.support =
            Process::start(self.blueprint.support_engine(&self.custom), &self.api, self.now);
    }

    fn request_with_faults(&mut self, request: &Request) -> Reply {
        match self.saboteur.as_mut().and_then(|pick| pick(request)) {
            None => self.request(request),
            Some(Fault::Refuse(failure)) => Err(failure),
            Some(Fault::TimeOut(delay)) => {
                self.stragglers.entry(self.now + delay).or_default().push_back(request.clone());
                Err(StatusError::unanswered("the request timed out"))
            }
        }
    }

    fn due_straggler(&mut self) -> Option<Request> {
        let mut due = self.stragglers.first_entry().filter(|entry| *entry.key() <= self.now)?;
        let request = due.get_mut().pop_front();
        if due.get().is_empty() {
            due.remove();
        }
        request
    }
}
