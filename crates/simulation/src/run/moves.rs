//! The moves of users and nodes, and the faults that begin between them.

use rollcall_objects::{Request, Time};

use super::{Event, Simulation};
use crate::check::{Rule, Verdict};
use crate::story::Kubelets;
use crate::webhook::Webhook;

impl Simulation<'_> {
    /// A user or a node does something, and a fault may come just before.
    pub(super) fn make_move(&mut self, now: Time) -> Verdict {
        if self.faults.has_outages && self.rng.u8(..4) == 0 {
            self.outage(now);
        }
        if self.faults.has_restores && self.rng.u8(..3) == 0 {
            self.back_up_or_restore()?;
        }
        if self.faults.has_webhook && self.rng.u8(..if self.webhook.is_some() { 8 } else { 2 }) == 0
        {
            let was_on = self.webhook.is_some();
            self.webhook = Webhook::pick(&self.truth.state, &mut self.rng).filter(|_| !was_on);
            self.journal.note(now, format_args!("  admission: {:?}", self.webhook));
        }
        let (truth, rng) = (&self.truth.state, &mut self.rng);
        if rng.u8(..7) == 0 {
            let mishap = Kubelets::mishap(truth, self.controllers, rng, now);
            return mishap.map_or(Ok(()), |request| self.act("node", &request));
        }
        let Some(request) = self.users.next_move(truth, rng) else { return Ok(()) };
        if let Some((delay, follow_up)) = self.users.follow_up(&request, truth, rng) {
            self.schedule(delay, Event::FollowUp(follow_up));
        }
        self.act("user", &request)
    }

    /// A user or a node writes. It may lose a race, but must make sense.
    pub(super) fn act(&mut self, actor: &str, request: &Request) -> Verdict {
        if let Some(object) = self.truth.state.named(request.kind, &request.key.name) {
            self.audit.note_user_write(&request.action, object);
        }
        let reply = self.world.request(request);
        let (Request { kind, key, action }, version) = (request, self.world.api().version());
        self.journal.note(
            self.world.now(),
            format_args!("{actor} @{version}: {kind} {} {action:?}", key.name),
        );
        match reply {
            Err(failure) if !matches!(failure.code, Some(403 | 404 | 409)) => {
                Err(Rule::Harness.broken(failure))
            }
            _ => self.follow(),
        }
    }
}
