//! What befalls the process, and what passes between it and the server.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::{Action, Kind, Reply, Request, Time, Version};

use super::{Event, Run};
use crate::check::{History, Knowledge, Object, Picture, Verdict};
use crate::manager::{Manager, Sent};
use crate::weather::{minutes, up_to};

pub(super) enum Errand {
    /// A request reaches the server. Its answer goes back, if its sender is still to get one.
    Land(Rc<Sent>, bool),
    /// With what the answer shows of its object, as of which version.
    Answer(Rc<Sent>, Reply, Option<(Version, Option<Rc<Object>>)>),
    TakeList(Kind),
    EndList(Kind, Vec<Arc<str>>, Picture, Version),
}

impl Run<'_> {
    pub(super) fn run_errand(&mut self, process: u64, errand: Errand, now: Time) -> Verdict {
        let manager = self.manager.as_mut().filter(|_| process == self.crashes);
        match (errand, manager) {
            (Errand::Land(sent, is_answered), _) => return self.land(process, sent, is_answered),
            (_, None) => {}
            (Errand::Answer(sent, reply, shown), Some(manager)) => {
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
            (Errand::TakeList(kind), Some(manager)) => {
                manager.watches.entry(kind).or_default().queue.clear();
                let api = self.world.api();
                let items = api.all(kind).map(|it| Arc::clone(&it.json)).collect();
                let list = Errand::EndList(kind, items, self.truth.picture.clone(), api.version());
                let delay = up_to(&mut self.rng, 10 * self.weather.latency_ms);
                self.schedule(delay, Event::Of(process, list));
            }
            (Errand::EndList(kind, items, truth, version), Some(manager)) => {
                self.journal.note(now, format_args!("  listed {kind} @{version}"));
                manager.end_list(kind, &items, &truth, version, now);
            }
        }
        Ok(())
    }

    pub(super) fn dispatch(&mut self, sent: Rc<Sent>) {
        let fate = self.weather.fate(&sent.request.action, &mut self.rng);
        fate.fault.into_iter().for_each(|fault| self.fault(fault));
        if let Some(delay) = fate.lands_after {
            self.schedule(
                delay,
                Event::Of(self.crashes, Errand::Land(Rc::clone(&sent), fate.failure.is_none())),
            );
        }
        if let Some((delay, failure)) = fate.failure {
            self.schedule(delay, Event::Of(self.crashes, Errand::Answer(sent, Err(failure), None)));
        }
    }

    fn land(&mut self, process: u64, sent: Rc<Sent>, is_answered: bool) -> Verdict {
        let Request { kind, key, action } = &sent.request;
        let find = |truth: &Knowledge| {
            truth.picture.iter().find(|it| it.kind == *kind && key.name == it.name()).cloned()
        };
        let old = find(&self.truth);
        let reply = self.world.request(&sent.request);
        self.follow()?;
        let (new, version) = (find(&self.truth), self.followed);
        let outcome = reply.as_ref().err().map_or("ok", |it| &it.message);
        self.journal.note(
            self.world.now(),
            format_args!("  {} of {kind} {} lands @{version}: {outcome}", action.verb(), key.name),
        );
        if reply.as_ref().is_err_and(|it| it.code == Some(403)) {
            self.journal.count("fault: quota refusal");
        }

        let mut manager = self.manager.as_mut().filter(|_| process == self.crashes);
        if reply.is_ok() && *action != Action::Get {
            self.journal.count("writes");
            let is_expected =
                manager.as_mut().is_some_and(|it| it.landed(&sent, version, new.as_ref()));
            if !is_expected && action.subresource().is_none() {
                self.history.note_late_write();
            }
            let (truth, pair) = (&self.truth.picture, (old.as_deref(), new.as_deref()));
            if let Some(sort) =
                self.tasks.judge_write(truth, action, pair, is_expected, self.world.now())?
            {
                self.journal.count(sort);
            }
            match (action, &old, &new) {
                // The ownership of claims and Jobs has rules of its own.
                _ if matches!(*kind, Kind::PERSISTENT_VOLUME_CLAIM | Kind::JOB) => {}
                (Action::Create(_), _, Some(pod)) if *kind == Kind::POD => {
                    self.history.judge_pod(&self.truth.picture, pod, manager.is_some())?
                }
                (Action::Delete(_), Some(old), _) => History::judge_deletion(sent.writer, old)?,
                (Action::Patch(_), Some(old), Some(new))
                    if self.history.judge_patch(sent.writer, old, new)? =>
                {
                    self.journal.count("judged: adoption");
                }
                _ => {}
            }
        }
        if manager.is_some() && *action != Action::Get && self.rng.u8(..100) < self.weather.crashes
        {
            self.fault("fault: crash");
            let downtime = up_to(&mut self.rng, 20_000);
            self.crash(downtime);
        } else if is_answered {
            let is_shown = reply.as_ref().err().is_none_or(|it| it.is_not_found());
            let delay = up_to(&mut self.rng, self.weather.latency_ms);
            self.schedule(
                delay,
                Event::Of(process, Errand::Answer(sent, reply, is_shown.then_some((version, new)))),
            );
        }
        Ok(())
    }

    pub(super) fn start(&mut self, now: Time) {
        let mut manager = Manager::start(self.troupe, self.rng.u64(..));
        manager
            .watches
            .values_mut()
            .for_each(|it| it.lag_ms = self.weather.watch_lag_ms(&mut self.rng));
        self.manager = Some(manager);
        self.kinds.iter().for_each(|kind| self.list(*kind, now));
    }

    fn list(&mut self, kind: Kind, now: Time) {
        self.manager.iter_mut().for_each(|manager| manager.begin_list(kind, now));
        let delay = up_to(&mut self.rng, 10 * self.weather.latency_ms);
        self.schedule(delay, Event::Of(self.crashes, Errand::TakeList(kind)));
    }

    pub(super) fn crash(&mut self, downtime: Duration) {
        if self.manager.take().is_some() {
            self.crashes += 1;
            self.schedule(downtime, Event::Start);
        }
    }

    pub(super) fn outage(&mut self, now: Time) {
        let (kind, pause) =
            (self.kinds[self.rng.usize(..self.kinds.len())], minutes(&mut self.rng));
        let watch = self.manager.as_mut().and_then(|it| it.watches.get_mut(&kind));
        match (self.rng.u8(..5), watch.filter(|watch| !watch.is_listing)) {
            (_, None) => {}
            (0 | 1, Some(watch)) => {
                watch.resumes = now + pause;
                self.fault("fault: watch broken");
            }
            (2 | 3, Some(_)) => {
                self.fault("fault: watch expired");
                self.list(kind, now);
            }
            // Another copy takes over, and what this one had sent arrives when it thaws.
            _ => {
                self.fault("fault: freeze");
                let is_request =
                    |_: &_, event: &mut Event| matches!(event, Event::Of(_, Errand::Land(..)));
                let frozen: Vec<_> = self.events.extract_if(.., is_request).collect();
                frozen.into_iter().for_each(|(_, event)| self.schedule(pause, event));
                self.crash(Duration::ZERO);
            }
        }
    }

    fn fault(&mut self, fault: &'static str) {
        self.journal.count(fault);
        self.journal.note(self.world.now(), format_args!("  {fault}"));
    }
}
