//! One write, from its decision until we know what came of it.
//!
//! ```text
//!                no answer, 502-504, 429: for some seconds
//!                        ┌───┐                          ┌───┐
//!                        v   │  conflict, or in doubt   v   │
//!  decided ─> read ────> write ───────────────────────> read ──> done, overtaken or refused
//!                          └──> done, overtaken (404) or refused
//! ```

use std::time::Duration;

use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, ObjectMeta, Request, ResourceVersion, Text, Time};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Backoff;
use crate::cache::{Cluster, Observation};
use crate::decision::{LiveRead, Write};

pub(super) type Reply = Result<Json, StatusError>;

const RESEND_BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(100), cap: Duration::from_secs(5) };
/// A subject waits for its requests, so one that stays in doubt or throttled is given up after
/// these times. It then backs off as a refused one does, and the subject's other work goes on.
const DOUBT_TIMEOUT: Duration = Duration::from_secs(5);
const THROTTLING_TIMEOUT: Duration = Duration::from_secs(10);

/// A subject as it was when a decision was made.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Subject {
    pub(crate) kind: Kind,
    pub(crate) key: Key,
    pub(crate) uid: Text,
    generation: i64,
    deleting: bool,
}

impl Subject {
    pub(crate) fn new(kind: Kind, meta: &ObjectMeta) -> Self {
        let (key, uid) = (meta.key.clone(), meta.uid.clone());
        Self { kind, key, uid, generation: meta.generation, deleting: meta.deleting }
    }

    pub(super) fn exists(&self, cluster: &Cluster) -> bool {
        cluster.meta(self.kind, &self.key).is_some_and(|meta| meta.uid == self.uid)
    }

    /// Whether it still asks for what it asked for then.
    pub(super) fn is_unchanged(&self, cluster: &Cluster) -> bool {
        cluster.meta(self.kind, &self.key).is_some_and(|meta| Self::new(self.kind, meta) == *self)
    }
}

/// A [`LiveRead`] of a write, with its object as the decision saw it.
#[derive(Clone, PartialEq)]
pub(super) struct ExpectedState {
    live_read: LiveRead,
    identity: Option<(Subject, Option<Text>)>,
    version: Option<ResourceVersion>,
}

impl ExpectedState {
    pub(super) fn of(live_read: &LiveRead, cluster: &Cluster) -> Self {
        let meta = cluster.meta(live_read.kind, &live_read.key);
        let controller = |meta: &ObjectMeta| meta.controller().map(|owner| owner.uid.clone());
        Self {
            live_read: live_read.clone(),
            identity: meta.map(|meta| (Subject::new(live_read.kind, meta), controller(meta))),
            version: meta.filter(|_| live_read.is_exact).map(|meta| meta.version),
        }
    }

    pub(super) fn request(&self) -> Request {
        Request { kind: self.live_read.kind, key: self.live_read.key.clone(), action: Action::Get }
    }
}

pub(crate) struct Flight {
    pub(super) subject: Subject,
    pub(super) task: Task,
    pub(crate) request: Request,
    /// Requests in a row that brought no definite answer.
    pub(super) setbacks: u32,
    /// When it was first sent.
    pub(super) began: Option<Time>,
    /// Whether it is expected to be slow, and so takes one of the few places for such requests.
    pub(super) is_troubled: bool,
    /// The UID of the object that had the name as this try was made, which a 404 shows to be gone.
    holder: Option<Text>,
}

pub(super) enum Task {
    /// Reads an object, and lets these writes go on if it is still as the cache had it.
    ExpectedState(ExpectedState, Vec<Attempt>),
    Write(Attempt),
    /// Reads the object of a failed write, to learn what became of it.
    ReadBack(Attempt, StatusError),
    /// Reads the scale of the owner with this UID.
    Scale(Text),
}

pub(super) struct Attempt {
    pub(super) write: Write,
    /// The version of its object that the decision saw.
    pub(super) seen: Option<ResourceVersion>,
    /// What is still to be read before it goes, the next one last.
    pub(super) expected_states: Vec<ExpectedState>,
    /// Whether it was sent without a definite answer.
    pub(super) is_in_doubt: bool,
    /// Whether the server may even be working on it still, so that no read can tell how it ends.
    pub(super) is_adrift: bool,
    /// Whether a try that leaves it in doubt is followed by another at once.
    pub(super) may_resend: bool,
}

/// What follows a reply.
pub(super) enum Next {
    /// Another request, after a delay.
    Send(Box<Flight>, Duration),
    /// One live read for these writes has agreed with the cache.
    Release(Subject, Vec<Attempt>),
    /// These writes to the named object are settled.
    Settle(Subject, Text, Vec<Attempt>, Outcome),
    /// The scale of the owner with this UID has been asked for.
    Scale(Subject, Text, Reply),
}

#[derive(Clone)]
pub(super) enum Outcome {
    Done,
    /// The object had changed. The cache now knows how, so a new decision is due.
    Overtaken,
    Refused(StatusError),
}

impl Flight {
    pub(super) fn new(subject: Subject, task: Task, request: Request) -> Self {
        let holder = match &task {
            Task::ExpectedState(seen, _) => seen.identity.as_ref().map(|(it, _)| it.uid.clone()),
            Task::Write(attempt) | Task::ReadBack(attempt, _) => attempt.write.uid.clone(),
            Task::Scale(_) => None,
        };
        Self { subject, task, request, setbacks: 0, began: None, is_troubled: false, holder }
    }

    /// Whether the server may still be working on an earlier try.
    pub(super) fn is_adrift(&self) -> bool {
        matches!(&self.task, Task::Write(attempt) | Task::ReadBack(attempt, _) if attempt.is_adrift)
    }

    /// A read asks for whichever object has the name by now.
    fn aim_read(mut self, cluster: &Cluster) -> Box<Self> {
        if self.request.action == Action::Get {
            self.holder =
                cluster.meta(self.request.kind, &self.request.key).map(|it| it.uid.clone());
        }
        Box::new(self)
    }

    /// What the reply says about the object that was asked for.
    pub(crate) fn observation<'a>(&'a self, reply: &'a Reply) -> Option<Observation<'a>> {
        let gone = || self.holder.as_ref().map(|uid| Observation::Gone(&self.request.key, uid));
        match (reply, &self.request.action) {
            (_, Action::GetScale { .. }) | (Ok(_), Action::Bind(_)) => None,
            (Ok(json), Action::Delete(_) | Action::Patch(_)) if tells_of_the_end(json.head()) => {
                gone()
            }
            (Ok(json), _) => Some(Observation::Reply(json.into())),
            (Err(failure), _) => gone().filter(|_| failure.is_not_found()),
        }
    }

    /// What to do after a reply that `cluster` has already learned from.
    pub(super) fn next(mut self, reply: Reply, cluster: &Cluster, now: Time) -> Next {
        if let Err(failure) = &reply
            && self.should_resend(failure, now)
        {
            self.setbacks = self.setbacks.saturating_add(1);
            let asked = failure.retry_after.unwrap_or_default();
            let delay = RESEND_BACKOFF.after(self.setbacks).max(asked);
            return Next::Send(self.aim_read(cluster), delay);
        }
        let Self { subject, task, request, .. } = self;
        let has_moved =
            |attempt: &Attempt| cluster.version(request.kind, &request.key) != attempt.seen;
        let (attempts, outcome) = match (task, reply) {
            (Task::Scale(owner), reply) => return Next::Scale(subject, owner, reply),
            (Task::ExpectedState(_, attempts), Err(failure)) if !failure.is_not_found() => {
                (attempts, Outcome::Refused(failure))
            }
            // The decision took it for absent.
            (Task::ExpectedState(_, attempts), _)
                if cluster.is_unreadable(request.kind, &request.key) =>
            {
                let cause = format!("{} {} cannot be read", request.kind, request.key);
                (attempts, Outcome::Refused(StatusError::new(200, "", cause)))
            }
            (Task::ExpectedState(seen, attempts), _)
                if seen == ExpectedState::of(&seen.live_read, cluster) =>
            {
                return Next::Release(subject, attempts);
            }
            (Task::ExpectedState(_, attempts), _) => (attempts, Outcome::Overtaken),
            (Task::Write(attempt), Ok(_)) => match request.action {
                // Asking again would be answered in the same way, for ever.
                Action::Patch(_) | Action::PatchStatus(_) if !has_moved(&attempt) => {
                    let cause = "the server accepted the change but kept none of it";
                    (vec![attempt], Outcome::Refused(StatusError::new(200, "", cause)))
                }
                _ => (vec![attempt], Outcome::Done),
            },
            (Task::Write(attempt), Err(failure)) => {
                let is_stale = failure.is_conflict() || failure.is_not_found();
                if is_stale && !attempt.is_in_doubt && has_moved(&attempt) {
                    (vec![attempt], Outcome::Overtaken)
                } else if failure.is_conflict() || attempt.is_in_doubt {
                    let read = Request { action: Action::Get, ..request };
                    let flight = Self::new(subject, Task::ReadBack(attempt, failure), read);
                    return Next::Send(flight.aim_read(cluster), Duration::ZERO);
                } else {
                    (vec![attempt], Outcome::Refused(failure))
                }
            }
            (Task::ReadBack(attempt, failure), _) => {
                let owner =
                    cluster.meta(request.kind, &request.key).and_then(ObjectMeta::controller);
                let is_ours = owner.is_some_and(|owner| owner.uid == subject.uid);
                let outcome = match has_moved(&attempt) {
                    true if attempt.write.is_creation() && is_ours && attempt.is_in_doubt => {
                        Outcome::Done
                    }
                    true => Outcome::Overtaken,
                    false => Outcome::Refused(failure),
                };
                (vec![attempt], outcome)
            }
        };
        Next::Settle(subject, request.key.name, attempts, outcome)
    }

    fn should_resend(&mut self, failure: &StatusError, now: Time) -> bool {
        let age = now.since(self.began.unwrap_or(now));
        match &mut self.task {
            _ if failure.is_throttling() || failure.was_not_sent() => age < THROTTLING_TIMEOUT,
            // After a 500, as under a broken webhook, the server has finished: a read settles it.
            Task::Write(attempt) if failure.leaves_doubt() => {
                let is_harmless = matches!(self.request.action, Action::PatchStatus(_));
                attempt.is_in_doubt = true;
                attempt.is_adrift |= failure.may_land_late() && !is_harmless;
                failure.may_land_late() && !is_harmless && attempt.may_resend && age < DOUBT_TIMEOUT
            }
            _ => failure.leaves_doubt() && age < DOUBT_TIMEOUT,
        }
    }
}

/// Whether a reply is a `Status`, or the last state of an object that nothing keeps any longer.
fn tells_of_the_end(json: &str) -> bool {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Wire {
        kind: String,
        metadata: Ending,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Ending {
        deletion_grace_period_seconds: Option<i64>,
        finalizers: Vec<IgnoredAny>,
    }
    serde_json::from_str(json).is_ok_and(|Wire { kind, metadata }| {
        let is_free =
            metadata.deletion_grace_period_seconds == Some(0) && metadata.finalizers.is_empty();
        // A namespace has finalizers in its spec too.
        kind == "Status" || is_free && kind != "Namespace"
    })
}
