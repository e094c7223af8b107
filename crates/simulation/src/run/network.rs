//! What befalls the process, and what passes between it and the server.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::Update;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Kind, Reply, Request, ResourceVersion, Time};
use rollcall_workloads::rollout::{Answer, Query};

use super::{Event, Simulation};
use crate::check::{AppliedWrite, Object, Verdict, VersionedState};
use crate::faults::{minutes, up_to};
use crate::manager::{List, Manager, SentRequest};
use crate::story::UNWELL_IMAGE;

pub(super) enum ProcessEvent {
    /// A request reaches the server. Its answer goes back, if its sender is still to get one.
    Land(Rc<SentRequest>, bool),
    /// With what the answer shows of its object, as of which version.
    Answer(Rc<SentRequest>, Reply, Option<(ResourceVersion, Option<Rc<Object>>)>),
    /// Prometheus answers a release's check.
    Checked(Query, Answer),
    /// The process finds out that versions have gone back.
    NoticeRestore,
    TakeList(Kind),
    ListPage(List),
}

impl Simulation<'_> {
    pub(super) fn handle_process_event(
        &mut self,
        process: u64,
        event: ProcessEvent,
        now: Time,
    ) -> Verdict {
        let manager = self.manager.as_mut().filter(|_| process == self.crashes);
        match (event, manager) {
            (ProcessEvent::Land(sent, is_answered), _) => {
                return self.land(process, sent, is_answered);
            }
            (_, None) => {}
            (ProcessEvent::Answer(sent, reply, shown), Some(manager)) => {
                let Request { kind, key, .. } = &sent.request;
                let outcome = reply.as_ref().err().map_or("ok", |it| &it.message);
                self.journal.note(now, format_args!("  answer for {kind} {}: {outcome}", key.name));
                match shown {
                    Some((version, object)) if reply.is_ok() => {
                        manager.told.learn(*kind, &key.name, version, object.as_ref())
                    }
                    Some(_) => manager.told.bury(*kind, &key.name, sent.holder.as_deref()),
                    None => {}
                }
                manager.answer(&sent, reply, now);
            }
            (ProcessEvent::Checked(query, answer), Some(manager)) => {
                manager.answer_query(&query, &answer);
            }
            (ProcessEvent::NoticeRestore, Some(manager)) => {
                self.journal.note(now, format_args!("  the restore is noticed"));
                manager.notice_restore();
                self.list_all(now);
            }
            (ProcessEvent::TakeList(kind), Some(manager)) => {
                manager.watches.entry(kind).or_default().queue.clear();
                let api = self.world.api();
                let (items, truth) =
                    (api.all(kind).map(Arc::clone).collect(), self.truth.state.clone());
                let list = List { kind, version: api.version(), truth, items };
                self.await_page(ProcessEvent::ListPage(list));
            }
            (ProcessEvent::ListPage(mut list), Some(manager)) => {
                let length = self.rng.usize(1..=8).min(list.items.len());
                let page: Vec<_> = list.items.drain(..length).collect();
                manager.list_page(&page, &list, now);
                if list.items.is_empty() {
                    self.journal
                        .note(now, format_args!("  listed {} @{}", list.kind, list.version));
                    manager.end_list(&list, now);
                } else {
                    self.await_page(ProcessEvent::ListPage(list));
                }
            }
        }
        Ok(())
    }

    pub(super) fn dispatch(&mut self, sent: Rc<SentRequest>) {
        let delivery = self.faults.delivery(&sent.request.action, &mut self.rng);
        delivery.fault.into_iter().for_each(|fault| self.fault(fault));
        if let Some(delay) = delivery.lands_after {
            let event = ProcessEvent::Land(Rc::clone(&sent), delivery.failure.is_none());
            self.schedule(delay, Event::Of(self.crashes, event));
        }
        if let Some((delay, failure)) = delivery.failure {
            let event = ProcessEvent::Answer(sent, Err(failure), None);
            self.schedule(delay, Event::Of(self.crashes, event));
        }
    }

    /// In a story, a check is no more than the hash of the revision that it is about.
    pub(super) fn ask_prometheus(&mut self, query: Query) {
        let revision = self.truth.state.iter().find(|it| it.hash() == Some(&query.text));
        let answer = match revision.map(|revision| revision.image()) {
            _ if self.rng.u8(..100) < self.faults.timeouts => return,
            _ if self.rng.u8(..100) < self.faults.refusals => Answer::Missing("503".into()),
            None => Answer::Missing("no data".into()),
            Some(UNWELL_IMAGE) => Answer::Failed,
            Some(_) => Answer::Passed,
        };
        let delay = up_to(&mut self.rng, 30 * self.faults.latency_ms);
        self.schedule(delay, Event::Of(self.crashes, ProcessEvent::Checked(query, answer)));
    }

    fn land(&mut self, process: u64, sent: Rc<SentRequest>, is_answered: bool) -> Verdict {
        let Request { kind, key, action } = &sent.request;
        let find = |truth: &VersionedState| {
            truth
                .state
                .iter()
                .find(|object| object.kind == *kind && key.name == object.name())
                .cloned()
        };
        let old = find(&self.truth);
        let refusal = self.refusal(&sent, old.as_deref());
        let reply = refusal.map_or_else(|| self.world.request(&sent.request), Err);
        self.follow()?;
        let (new, version) = (find(&self.truth), self.followed);
        let outcome = reply.as_ref().err().map_or("ok", |it| &it.message);
        self.journal.note(
            self.world.now(),
            format_args!("  {} of {kind} {} lands @{version}: {outcome}", action.verb(), key.name),
        );
        if reply.as_ref().is_err_and(|it| it.message.contains("quota")) {
            self.journal.count("fault: quota refusal");
        }

        let mut manager = self.manager.as_mut().filter(|_| process == self.crashes);
        let is_write = action.verb() != "get";
        if reply.is_ok() {
            let is_expected = is_write
                && manager
                    .as_mut()
                    .is_some_and(|it| it.landed(&sent, version, new.as_ref(), self.world.now()));
            let has_timed_out = manager.as_mut().is_some_and(|it| it.has_timed_out(&sent));
            let write = AppliedWrite {
                writer: sent.writer,
                action,
                old: old.as_deref(),
                new: new.as_deref(),
                truth: &self.truth.state,
                version,
                told: manager.as_ref().map(|manager| &manager.told.state),
                is_expected,
                has_timed_out,
                predates_restore: sent.predates_restore,
                now: self.world.now(),
            };
            self.audit.judge(&write, self.journal)?;
        }
        if manager.is_some() && is_write && self.rng.u8(..100) < self.faults.crashes {
            self.fault("fault: crash");
            let downtime = up_to(&mut self.rng, 20_000);
            self.crash(downtime);
        } else if is_answered {
            let is_shown = reply.as_ref().err().is_none_or(|it| it.is_not_found());
            let delay = up_to(&mut self.rng, self.faults.latency_ms);
            let event = ProcessEvent::Answer(sent, reply, is_shown.then_some((version, new)));
            self.schedule(delay, Event::Of(process, event));
        }
        Ok(())
    }

    fn refusal(&mut self, sent: &SentRequest, stored: Option<&Object>) -> Option<StatusError> {
        // After a restore an object can get the same version twice, which no client can guard against.
        if sent.predates_restore
            && stored.is_some_and(|it| it.metadata.resource_version > self.restored)
            && matches!(sent.request.action, Action::Patch(_) | Action::PatchStatus(_))
        {
            return Some(StatusError::new(409, "Conflict", "modified"));
        }
        let refusal = self.webhook.as_mut()?.refusal(&sent.request, stored)?;
        self.journal.count("fault: lasting refusal");
        Some(refusal)
    }

    pub(super) fn start(&mut self, now: Time) {
        let mut manager = Manager::start(self.controllers, self.rng.u64(..));
        manager
            .watches
            .values_mut()
            .for_each(|it| it.lag_ms = self.faults.watch_lag_ms(&mut self.rng));
        self.manager = Some(manager);
        self.list_all(now);
    }

    fn list(&mut self, kind: Kind, beginning: Update<'_>, now: Time) {
        self.manager.iter_mut().for_each(|manager| manager.begin_list(kind, beginning, now));
        self.await_page(ProcessEvent::TakeList(kind));
    }

    fn list_all(&mut self, now: Time) {
        let kinds: Vec<_> = self.manager.iter().flat_map(|it| it.watches.keys().copied()).collect();
        kinds.into_iter().for_each(|kind| self.list(kind, Update::ListBegan, now));
    }

    fn await_page(&mut self, event: ProcessEvent) {
        let delay = up_to(&mut self.rng, 10 * self.faults.latency_ms);
        self.schedule(delay, Event::Of(self.crashes, event));
    }

    pub(super) fn crash(&mut self, downtime: Duration) {
        if self.manager.take().is_some() {
            self.crashes += 1;
            self.schedule(downtime, Event::Start);
        }
    }

    pub(super) fn outage(&mut self, now: Time) {
        // Of a kind that the story has.
        let kinds: Vec<_> = self.truth.state.iter().map(|object| object.kind).collect();
        let (Some(kind), pause) = (self.rng.choice(kinds), minutes(&mut self.rng)) else { return };
        let watch = self.manager.as_mut().and_then(|it| it.watches.get_mut(&kind));
        match (self.rng.u8(..5), watch.filter(|watch| !watch.is_listing)) {
            (_, None) => {}
            (0 | 1, Some(watch)) => {
                watch.resumes = now + pause;
                self.fault("fault: watch broken");
            }
            (2 | 3, Some(_)) => {
                self.fault("fault: watch expired");
                self.list(kind, Update::RelistBegan, now);
            }
            // Another copy takes over, and what this one had sent arrives when it thaws.
            _ => {
                self.fault("fault: freeze");
                let is_request = |_: &_, event: &mut Event| {
                    matches!(event, Event::Of(_, ProcessEvent::Land(..)))
                };
                let frozen: Vec<_> = self.events.extract_if(.., is_request).collect();
                frozen.into_iter().for_each(|(_, event)| self.schedule(pause, event));
                self.crash(Duration::ZERO);
            }
        }
    }

    pub(super) fn fault(&mut self, fault: &'static str) {
        self.journal.count(fault);
        self.journal.note(self.world.now(), format_args!("  {fault}"));
    }
}
