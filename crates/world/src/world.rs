//! The clock, and the order in which things happen.

use std::collections::{BTreeMap, HashSet, VecDeque};

use rollcall_api::{AdmissionHook, Api, HookStage, Progress, WebhookAnswer, WebhookCall};
use rollcall_engine::Engine;
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Reply, Request, ResourceVersion, Time};
use rollcall_support::{Listeners, change_kinds};
use rollcall_workloads::rollout::{self, Answer, Query};
use rollcall_workloads::{Waiting, WorkloadController};

use crate::WorldConfig;
use crate::pending::{ControllerWrite, PendingWrites, Sender, WriteId};
use crate::process::{Fault, Process};

type FaultInjector = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

/// A request of the workload controllers, and the reply that they got.
#[derive(Clone, Debug)]
pub struct RecordedRequest {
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
    config: WorldConfig,
    /// The custom kinds that the supporting controllers know of. One whose definition is gone stays,
    /// so that what its objects owned is collected.
    custom: Vec<Kind>,
    /// The [`Api::definitions_changed`] that `custom` follows.
    definitions_seen: u64,
    /// The two engines take turns, so that neither starves the other.
    is_supports_turn: bool,
    /// Whether the workloads wait until the other engine has nothing to do.
    is_support_first: bool,
    fault_injector: Option<FaultInjector>,
    /// Requests that timed out, by when they are applied.
    late_requests: BTreeMap<Time, VecDeque<Request>>,
    /// None until someone has asked for them.
    exchanges: Option<Vec<RecordedRequest>>,
    /// None unless someone makes the webhooks' calls.
    pending: Option<PendingWrites>,
}

impl World {
    /// A cluster with the usual namespaces, and no node.
    pub fn new(config: WorldConfig) -> Result<Self, StatusError> {
        let (api, now) = (config.api()?, config.beginning);
        Ok(Self {
            workloads: Process::start(config.workload_engine(), &api, now),
            support: Process::start(config.support_engine(&[]), &api, now),
            api,
            now,
            config,
            custom: Vec::new(),
            definitions_seen: 0,
            is_supports_turn: false,
            is_support_first: false,
            fault_injector: None,
            late_requests: BTreeMap::new(),
            exchanges: None,
            pending: None,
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

    /// The checks that releases want asked, since the last call.
    pub fn take_queries(&mut self) -> Vec<Query> {
        rollout::take_queries(&mut self.workloads.engine)
    }

    /// Answers one of [`World::take_queries`].
    pub fn answer_query(&mut self, query: &Query, answer: &Answer) {
        rollout::answer_query(&mut self.workloads.engine, query, answer);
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
        self.execute(request).map(|json| json.to_string())
    }

    /// Carries out one request, or else moves the clock to the next deadline.
    /// Returns false, and does neither, if there is nothing to do by `limit`.
    pub fn step(&mut self, limit: Time) -> bool {
        if let Some(late_request) = self.due_late_request() {
            // Its sender has given up on it, so the reply goes to nobody.
            drop(self.execute(&late_request));
            return true;
        }
        if self.config.is_in_order {
            if self.step_support() || self.step_workloads() {
                return true;
            }
        } else if self.step_in_turn() || self.forgive() && self.step_in_turn() {
            return true;
        }
        let next = self.next_deadline().filter(|next| *next <= limit);
        next.inspect(|next| self.skip_to(*next)).is_some()
    }

    /// When time alone next gives a controller something to do.
    pub fn next_deadline(&self) -> Option<Time> {
        let engines = [&self.workloads, &self.support].map(|it| it.engine.next_deadline());
        engines.into_iter().flatten().chain(self.late_requests.keys().next().copied()).min()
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
    pub fn take_exchanges(&mut self) -> Vec<RecordedRequest> {
        self.exchanges.replace(Vec::new()).unwrap_or_default()
    }

    /// From now on the controllers' writes pass webhooks, whose calls the caller makes.
    pub fn use_webhooks(&mut self) {
        self.pending.get_or_insert_default();
    }

    /// The calls that controllers' writes have come to wait for, which [`World::resume`] is to answer.
    pub fn take_webhook_calls(&mut self) -> Vec<(WriteId, Vec<WebhookCall>)> {
        self.pending.as_mut().map(PendingWrites::take_calls).unwrap_or_default()
    }

    /// Goes on with a controller's write.
    pub fn resume(&mut self, id: WriteId, answers: Vec<(WebhookCall, WebhookAnswer)>) {
        if let Some(mut write) = self.pending.as_mut().and_then(|pending| pending.remove(id)) {
            answers.into_iter().for_each(|(call, answer)| write.context.answer(call, answer));
            self.attempt(write);
        }
    }

    /// Kills the workload controllers, and starts them again with no memory.
    pub fn restart_controllers(&mut self) {
        self.pending.iter_mut().for_each(|pending| pending.forget(Sender::Workloads));
        self.config.seed = self.config.seed.wrapping_add(1);
        self.workloads = Process::start(self.config.workload_engine(), &self.api, self.now);
    }

    /// Puts the store back as it was at a version. The supporting controllers start again, and
    /// the workload controllers list every kind afresh.
    pub fn restore(&mut self, version: ResourceVersion) -> Result<(), StatusError> {
        self.api.roll_back(version)?;
        self.late_requests.clear();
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
        self.fault_injector = Some(Box::new(pick));
    }

    /// Sets or removes the hook that sees what the API has admitted.
    pub fn set_hook(&mut self, hook: Option<AdmissionHook>) {
        self.api.set_admission_hook(HookStage::Admitted, hook);
    }

    /// Objects that come all at once need their quotas counted before any pod is made.
    pub(crate) fn let_support_catch_up(&mut self) {
        self.is_support_first = true;
    }

    fn step_in_turn(&mut self) -> bool {
        // The first try may only end a round.
        while self.is_support_first {
            if self.step_support() || self.step_support() {
                return true;
            }
            self.is_support_first = self.support.turns.forgive();
        }
        (0..3).any(|_| {
            let has_stepped =
                if self.is_supports_turn { self.step_support() } else { self.step_workloads() };
            self.is_supports_turn ^= !has_stepped;
            has_stepped
        })
    }

    fn forgive(&mut self) -> bool {
        self.workloads.turns.forgive() | self.support.turns.forgive()
    }

    fn execute(&mut self, request: &Request) -> Result<Json, StatusError> {
        self.act(|api, now| api.execute(request, None, now))
    }

    fn step_workloads(&mut self) -> bool {
        let has_room = |lane| {
            self.pending.as_ref().is_none_or(|pending| pending.has_room(Sender::Workloads, lane))
        };
        let Some((lane, ticket, request)) =
            self.workloads.poll(self.config.is_in_order, has_room, self.now)
        else {
            return false;
        };
        if self.is_reviewed(&request) {
            self.attempt(ControllerWrite::new(Sender::Workloads, lane, ticket, request));
            return true;
        }
        let reply = self.request_with_faults(&request);
        if let Some(exchanges) = &mut self.exchanges {
            exchanges.push(RecordedRequest {
                at: self.now,
                request,
                reply: reply.clone().map(|json| json.to_string()),
            });
        }
        self.workloads.engine.handle_shared_reply(ticket, reply, self.now);
        true
    }

    /// The garbage collector must see every kind.
    fn follow_definitions(&mut self) {
        let changes = self.api.definitions_changed();
        if std::mem::replace(&mut self.definitions_seen, changes) == changes {
            return;
        }
        let known: HashSet<_> = self.custom.iter().collect();
        let added: Vec<_> =
            self.api.custom_storage_kinds().filter(|it| !known.contains(it)).collect();
        if added.is_empty() {
            return;
        }
        let clash = |old: &Kind, new: &Kind| {
            (old.name() == new.name() || old.plural() == new.plural()) && old.group() == new.group()
        };
        let before = self.config.kinds_with(&self.custom);
        self.custom.retain(|old| !added.iter().any(|new| clash(old, new)));
        self.custom.extend(added);
        change_kinds(&mut self.support.engine, &before, &self.config.kinds_with(&self.custom));
        self.support.follow_kinds(&self.api, self.now);
    }

    fn step_support(&mut self) -> bool {
        self.follow_definitions();
        let has_room = |lane| {
            self.pending.as_ref().is_none_or(|pending| pending.has_room(Sender::Support, lane))
        };
        let Some((lane, ticket, request)) =
            self.support.poll(self.config.is_in_order, has_room, self.now)
        else {
            return false;
        };
        if self.is_reviewed(&request) {
            self.attempt(ControllerWrite::new(Sender::Support, lane, ticket, request));
            return true;
        }
        let reply = self.execute(&request);
        self.support.engine.handle_shared_reply(ticket, reply, self.now);
        true
    }

    fn is_reviewed(&self, request: &Request) -> bool {
        self.pending.is_some() && self.api.is_reviewed(request.kind)
    }

    /// Gives the engine its reply, unless the write has to wait for a webhook.
    fn attempt(&mut self, mut write: ControllerWrite) {
        let ControllerWrite { context, request, .. } = &mut write;
        let progress = self.act(|api, now| {
            context.attempt(now, |context, now| api.execute(request, Some(context), now))
        });
        match (progress, write.sender) {
            (Progress::Waiting(calls), _) => self.pending.get_or_insert_default().add(write, calls),
            (Progress::Done(reply), Sender::Workloads) => {
                self.workloads.engine.handle_shared_reply(write.ticket, reply, self.now)
            }
            (Progress::Done(reply), Sender::Support) => {
                self.support.engine.handle_shared_reply(write.ticket, reply, self.now)
            }
        }
    }

    fn restart_support(&mut self) {
        self.pending.iter_mut().for_each(|pending| pending.forget(Sender::Support));
        self.config.seed = self.config.seed.wrapping_add(1);
        self.support =
            Process::start(self.config.support_engine(&self.custom), &self.api, self.now);
    }

    fn request_with_faults(&mut self, request: &Request) -> Result<Json, StatusError> {
        match self.fault_injector.as_mut().and_then(|pick| pick(request)) {
            None => self.execute(request),
            Some(Fault::Refuse(failure)) => Err(failure),
            Some(Fault::TimeOut(delay)) => {
                self.late_requests.entry(self.now + delay).or_default().push_back(request.clone());
                Err(StatusError::unanswered("the request timed out"))
            }
        }
    }

    fn due_late_request(&mut self) -> Option<Request> {
        let mut due = self.late_requests.first_entry().filter(|entry| *entry.key() <= self.now)?;
        let request = due.get_mut().pop_front();
        if due.get().is_empty() {
            due.remove();
        }
        request
    }
}
