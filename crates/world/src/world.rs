//! The clock, and the order in which things happen.

use std::collections::{BTreeMap, VecDeque};

use rollcall_api::{Api, Hook};
use rollcall_engine::Engine;
use rollcall_objects::{Failure, Kind, Reply, Request, Time};
use rollcall_support::{GarbageCollector, Kubelets, QuotaUsage, Scheduler};
use rollcall_workloads::WorkloadController;

use crate::Fault;
use crate::process::Process;

/// 2026-01-01.
const BEGINNING: Time = Time::from_unix_ms(1_767_225_600_000);

type Saboteur = Box<dyn FnMut(&Request) -> Option<Fault>>;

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
    seed: u64,
    saboteur: Option<Saboteur>,
    /// Requests that timed out, by when they are applied.
    stragglers: BTreeMap<Time, VecDeque<Request>>,
    exchanges: Vec<Exchange>,
}

impl World {
    /// A cluster with no node and no object.
    pub fn new(seed: u64, kubelets: Kubelets) -> Self {
        let api = Api::new(seed);
        let mut support = Engine::new(seed);
        support.add(Scheduler::default());
        support.add(kubelets);
        support.add(QuotaUsage);
        GarbageCollector::add_to(&mut support);
        Self {
            workloads: Process::start(workload_engine(seed), &api, BEGINNING),
            support: Process::start(support, &api, BEGINNING),
            api,
            now: BEGINNING,
            seed,
            saboteur: None,
            stragglers: BTreeMap::new(),
            exchanges: Vec::new(),
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The truth about the cluster.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The engine of the workload controllers.
    pub fn engine(&self) -> &Engine {
        &self.workloads.engine
    }

    /// Sends a request as a user would. Controllers react in later steps.
    pub fn request(&mut self, request: &Request) -> Reply {
        let reply = self.api.execute(request, self.now);
        let changes = self.api.take_changes();
        self.workloads.offer(&changes);
        self.support.offer(&changes);
        reply
    }

    /// Carries out one request, or else moves the clock to the next deadline.
    /// Returns false, and does neither, if there is nothing to do by `limit`.
    pub fn step(&mut self, limit: Time) -> bool {
        if let Some(straggler) = self.due_straggler() {
            // Its sender has given up on it, so the reply goes to nobody.
            drop(self.request(&straggler));
        } else if let Some((ticket, request)) = self.workloads.poll(self.now) {
            let reply = self.request_with_faults(&request);
            self.exchanges.push(Exchange { at: self.now, request, reply: reply.clone() });
            self.workloads.engine.handle_reply(ticket, reply, self.now);
        } else if let Some((ticket, request)) = self.support.poll(self.now) {
            let reply = self.request(&request);
            self.support.engine.handle_reply(ticket, reply, self.now);
        } else {
            let engines = [&self.workloads, &self.support].map(|it| it.engine.next_deadline());
            let next =
                engines.into_iter().flatten().chain(self.stragglers.keys().next().copied()).min();
            let Some(next) = next.filter(|next| *next <= limit) else { return false };
            self.now = self.now.max(next);
        }
        true
    }

    /// Moves the clock on. Whatever was due meanwhile happens late.
    pub fn skip_to(&mut self, time: Time) {
        self.now = self.now.max(time);
    }

    /// What the workload controllers have asked of the API since the last call.
    pub fn take_exchanges(&mut self) -> Vec<Exchange> {
        std::mem::take(&mut self.exchanges)
    }

    /// Kills the workload controllers, and starts them again with no memory.
    pub fn restart_controllers(&mut self) {
        self.seed = self.seed.wrapping_add(1);
        self.workloads = Process::start(workload_engine(self.seed), &self.api, self.now);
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
    pub fn set_faults(&mut self, pick: impl FnMut(&Request) -> Option<Fault> + 'static) {
        self.saboteur = Some(Box::new(pick));
    }

    /// Sets or removes the API's admission hook.
    pub fn set_hook(&mut self, hook: Option<Hook>) {
        self.api.set_hook(hook);
    }

    fn request_with_faults(&mut self, request: &Request) -> Reply {
        match self.saboteur.as_mut().and_then(|pick| pick(request)) {
            None => self.request(request),
            Some(Fault::Refuse(failure)) => Err(failure),
            Some(Fault::TimeOut(delay)) => {
                self.stragglers.entry(self.now + delay).or_default().push_back(request.clone());
                Err(Failure::unanswered("the request timed out"))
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

fn workload_engine(seed: u64) -> Engine {
    let mut engine = Engine::new(seed);
    WorkloadController::ALL.into_iter().for_each(|controller| controller.add_to(&mut engine));
    engine
}
