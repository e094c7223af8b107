//! The process under test, and beside it a record of what it has been told.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use rollcall_api::Stored;
use rollcall_engine::{Engine, Lane, RequestId, Update};
use rollcall_objects::{Kind, Reply, Request, ResourceVersion, Time};
use rollcall_workloads::rollout::{self, Answer, Query};
use rollcall_workloads::{Settings, WorkloadController};

use crate::check::{ClusterState, Object, VersionedState, WriteLog};
use crate::{ControllerSet, Journal, Violation};

/// One change, as a watch carries it.
#[derive(Clone)]
pub(crate) struct WatchEvent {
    pub(crate) object: Rc<Object>,
    pub(crate) json: Arc<str>,
    pub(crate) is_deletion: bool,
}

/// A list that has been taken, and is on its way.
pub(crate) struct List {
    pub(crate) kind: Kind,
    pub(crate) version: ResourceVersion,
    pub(crate) truth: ClusterState,
    /// Those that have yet to arrive.
    pub(crate) items: Vec<Arc<Stored>>,
}

/// A request that has left the engine.
pub(crate) struct SentRequest {
    pub(crate) ticket: RequestId,
    pub(crate) request: Request,
    /// The kind whose controller sent it.
    pub(crate) writer: Kind,
    /// The UID of the object that it knew by that name.
    pub(crate) holder: Option<String>,
    /// Whether it was decided on what a restore has undone.
    pub(crate) predates_restore: bool,
    lane: Lane,
}

#[derive(Default)]
pub(crate) struct Watch {
    pub(crate) lag_ms: u64,
    /// Nothing is delivered before this.
    pub(crate) resumes: Time,
    /// Whether a list is under way. Its events then wait, and start from when the list is taken.
    pub(crate) is_listing: bool,
    pub(crate) queue: VecDeque<(Time, WatchEvent)>,
}

/// One controller of the engine, known by its lane: two may run the same kind.
struct Controller {
    lane: Lane,
    unanswered: usize,
    write_log: WriteLog,
}

pub(crate) struct Manager {
    engine: Engine,
    controllers: Vec<Controller>,
    event_lane: Option<Lane>,
    pub(crate) watches: BTreeMap<Kind, Watch>,
    pub(crate) told: VersionedState,
}

impl Manager {
    pub(crate) fn start(set: ControllerSet, seed: u64) -> Self {
        let (mut engine, mut write_logs) = (Engine::new(seed), Vec::new());
        if set == ControllerSet::Guarded {
            use WorkloadController::{DaemonSet, Deployment, ReplicaSet, Rollout, StatefulSet};
            let all = [ReplicaSet, Deployment, DaemonSet, StatefulSet, Rollout];
            WorkloadController::add_all(&all, &Settings::default(), &mut engine);
            // The guard has a lane for each kind that it guards.
            let guarded = [Deployment, DaemonSet, StatefulSet];
            let writers = [ReplicaSet].into_iter().chain(guarded).chain(guarded);
            write_logs.extend(writers.map(|controller| WriteLog::new(controller.kind())));
        }
        let is_chosen = |it: &WorkloadController| match set {
            ControllerSet::Default => WorkloadController::DEFAULT.contains(it),
            ControllerSet::OptIn => {
                !WorkloadController::DEFAULT.contains(it) && *it != WorkloadController::Rollout
            }
            ControllerSet::Guarded => false,
        };
        for controller in WorkloadController::ALL.into_iter().filter(is_chosen) {
            controller.add_to(&mut engine);
            // The last lane is for events.
            write_logs.resize_with(engine.lanes().len() - 1, || WriteLog::new(controller.kind()));
        }
        let mut lanes = engine.lanes();
        let event_lane = lanes.pop();
        let controllers = lanes
            .into_iter()
            .zip(write_logs)
            .map(|(lane, write_log)| Controller { lane, unanswered: 0, write_log })
            .collect();
        let watches = engine.kinds().into_iter().map(|kind| (kind, Watch::default())).collect();
        Self { engine, controllers, event_lane, watches, told: VersionedState::default() }
    }

    pub(crate) fn next_deadline(&self) -> Option<Time> {
        let live = self.watches.values().filter(|watch| !watch.is_listing);
        let deliveries = live.filter_map(|watch| Some(watch.queue.front()?.0.max(watch.resumes)));
        deliveries.chain(self.engine.next_deadline()).min()
    }

    /// Its watches wait at versions that the server no longer has, and so hear nothing.
    pub(crate) fn miss_restore(&mut self) {
        self.watches.values_mut().for_each(|watch| watch.is_listing = true);
        self.controllers.iter_mut().for_each(|controller| controller.write_log.note_restore(true));
    }

    pub(crate) fn notice_restore(&mut self) {
        self.told.forget_versions();
        self.controllers.iter_mut().for_each(|controller| controller.write_log.note_restore(false));
    }

    pub(crate) fn begin_list(&mut self, kind: Kind, beginning: Update<'_>, now: Time) {
        self.watches.entry(kind).or_default().is_listing = true;
        self.engine.handle_update(kind, beginning, now);
    }

    /// Hands the engine one page of a list.
    pub(crate) fn list_page(&mut self, page: &[Arc<Stored>], list: &List, now: Time) {
        for item in page {
            self.engine.handle_update(list.kind, Update::Listed((&item.json).into()), now);
            let object =
                list.truth.iter().find(|it| it.kind == list.kind && item.key.name == it.name());
            self.told.learn(list.kind, &item.key.name, list.version, object);
        }
    }

    pub(crate) fn end_list(&mut self, list: &List, now: Time) {
        self.engine.handle_update(list.kind, Update::ListEnded(list.version), now);
        self.told.learn_list(list.kind, list.version, &list.truth);
        self.watches.entry(list.kind).or_default().is_listing = false;
    }

    /// Hands the engine the watch events that are due.
    pub(crate) fn deliver(&mut self, now: Time, journal: &mut Journal) {
        for (&kind, watch) in
            self.watches.iter_mut().filter(|(_, it)| !it.is_listing && it.resumes <= now)
        {
            while let Some((_, WatchEvent { object, json, is_deletion })) =
                watch.queue.pop_front_if(|(due, _)| *due <= now)
            {
                let update = if is_deletion {
                    Update::Deleted((&json).into())
                } else {
                    Update::Changed((&json).into())
                };
                self.engine.handle_update(kind, update, now);
                let (name, version) = (object.name(), object.metadata.resource_version);
                self.told.learn(kind, name, version, Some(&object).filter(|_| !is_deletion));
                journal.note(now, format_args!("  told of {kind} {name} @{version}"));
            }
        }
    }

    /// Notes what a write has done, and says whether it still awaited a definite answer.
    pub(crate) fn landed(
        &mut self,
        sent: &SentRequest,
        version: ResourceVersion,
        object: Option<&Rc<Object>>,
        now: Time,
    ) -> bool {
        self.controller_of(sent).is_some_and(|Controller { write_log, .. }| {
            write_log.expire(now);
            write_log.landed(&sent.request, version, object)
        })
    }

    pub(crate) fn has_timed_out(&mut self, sent: &SentRequest) -> bool {
        self.controller_of(sent).is_some_and(|it| it.write_log.has_timed_out(&sent.request))
    }

    pub(crate) fn answer(&mut self, sent: &SentRequest, reply: Reply, now: Time) {
        if let Some(controller) = self.controller_of(sent) {
            controller.unanswered -= 1;
            controller.write_log.answered(&sent.request, reply.as_ref().err(), now);
        }
        self.engine.handle_reply(sent.ticket, reply, now);
    }

    /// Lets the engine decide, and judges each write that it sends: also in `truth`, if given.
    pub(crate) fn send(
        &mut self,
        width: Option<usize>,
        truth: Option<&ClusterState>,
        now: Time,
        journal: &mut Journal,
    ) -> Result<Vec<Rc<SentRequest>>, Violation> {
        self.engine.advance(now);
        let mut all = Vec::new();
        for Controller { lane, unanswered, write_log } in &mut self.controllers {
            write_log.expire(now);
            write_log.note_overtaken(&self.told);
            while width.is_none_or(|width| *unanswered < width)
                && let Some((ticket, request)) = self.engine.poll_request(*lane, now)
            {
                let (Request { kind, key, action }, writer) = (&request, write_log.writer);
                journal.note(now, format_args!("{writer} sends {kind} {} {action:?}", key.name));
                write_log.sent(&request, &self.told, truth, now, journal)?;
                *unanswered += 1;
                let holder =
                    self.told.state.named(*kind, &key.name).map(|it| it.metadata.uid.clone());
                let predates_restore = write_log.predates_restore(&request);
                all.push(Rc::new(SentRequest {
                    ticket,
                    request,
                    writer,
                    holder,
                    predates_restore,
                    lane: *lane,
                }));
            }
        }
        for (controller, load) in self.controllers.iter_mut().zip(self.engine.queue_metrics()) {
            controller.write_log.note_backlog(load.depth > 0, &self.told, now);
        }
        Ok(all)
    }

    /// What the releases want asked of Prometheus.
    pub(crate) fn take_queries(&mut self) -> Vec<Query> {
        rollout::take_queries(&mut self.engine)
    }

    pub(crate) fn answer_query(&mut self, query: &Query, answer: &Answer) {
        rollout::answer_query(&mut self.engine, query, answer);
    }

    /// Events go nowhere. This says how many there were.
    pub(crate) fn drop_events(&mut self, now: Time) -> usize {
        let drop_one = || {
            let (ticket, _) = self.engine.poll_request(self.event_lane?, now)?;
            self.engine.handle_reply(ticket, Ok(String::new()), now);
            Some(())
        };
        std::iter::from_fn(drop_one).count()
    }

    fn controller_of(&mut self, sent: &SentRequest) -> Option<&mut Controller> {
        self.controllers.iter_mut().find(|controller| controller.lane == sent.lane)
    }
}
