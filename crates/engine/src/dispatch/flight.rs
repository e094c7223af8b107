//! One write, from its decision until we know what came of it.
//!
//! ```text
//!          no answer, 5xx, 429 (500: 3 tries)     no answer, 5xx, 429
//!                   ┌───┐                               ┌───┐
//!                   v   │   conflict, or still in doubt v   │
//!  decided ──────> write ─────────────────────────────> read ──> done, overtaken or refused
//!                     └──> done, overtaken (404) or refused
//! ```

use std::time::Duration;

use rollcall_objects::{Action, Failure, Key, Kind, Meta, Reply, Request, Text, Version};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::state::Fact;
use crate::{Backoff, Cluster, Write};

const RESEND_BACKOFF: Backoff =
    Backoff { first: Duration::from_millis(100), cap: Duration::from_secs(5) };
/// A write that keeps failing with a 500, as under a broken webhook, must not hold its subject.
const TRIES_WHILE_IN_DOUBT: u32 = 3;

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
    pub(crate) fn new(kind: Kind, meta: &Meta) -> Self {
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

pub(crate) struct Flight {
    pub(super) subject: Subject,
    pub(super) errand: Errand,
    pub(crate) request: Request,
    /// Requests in a row that brought no definite answer.
    pub(super) setbacks: u32,
    /// Whether it is expected to be slow, and so takes one of the few places for such requests.
    pub(super) is_troubled: bool,
    /// Whether an earlier try may still land. Deciding anew could then spend its budget twice.
    pub(super) is_adrift: bool,
    /// The UID of the object that had the name as this try was made, which a 404 shows to be gone.
    holder: Option<Text>,
}

pub(super) enum Errand {
    /// Reads an object, and lets these writes go if it is still as the cache had it.
    Witness(Option<Meta>, Vec<Attempt>),
    Write(Attempt),
    /// Reads the object of a failed write, to learn what became of it.
    ReadBack(Attempt, Failure),
}

pub(super) struct Attempt {
    pub(super) write: Write,
    /// The version of its object that the decision saw.
    pub(super) seen: Option<Version>,
    /// How often it was sent without a definite answer.
    pub(super) doubts: u32,
}

/// What follows a reply.
pub(super) enum Next {
    /// Another request, after a delay.
    Send(Box<Flight>, Duration),
    /// The witness has been read, and these writes may go.
    Release(Subject, Vec<Attempt>),
    /// These writes to the named object are settled.
    Settle(Subject, Text, Vec<Attempt>, Outcome),
}

#[derive(Clone)]
pub(super) enum Outcome {
    Done,
    /// The object had changed. The cache now knows how, so a new decision is due.
    Overtaken,
    Refused(Failure),
}

impl Flight {
    pub(super) fn new(subject: Subject, errand: Errand, request: Request) -> Self {
        let holder = match &errand {
            Errand::Witness(seen, _) => seen.as_ref().map(|meta| meta.uid.clone()),
            Errand::Write(attempt) | Errand::ReadBack(attempt, _) => attempt.write.uid.clone(),
        };
        Self { subject, errand, request, setbacks: 0, is_troubled: false, is_adrift: false, holder }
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
    pub(crate) fn fact<'a>(&'a self, reply: &'a Reply) -> Option<Fact<'a>> {
        let gone = || self.holder.as_ref().map(|uid| Fact::Gone(&self.request.key, uid));
        match (reply, &self.request.action) {
            (Ok(_), Action::Bind(_)) => None,
            (Ok(json), Action::Delete(_) | Action::Patch(_)) if tells_of_the_end(json) => gone(),
            (Ok(json), _) => Some(Fact::Reply(json.into())),
            (Err(failure), _) => gone().filter(|_| failure.is_not_found()),
        }
    }

    /// What to do after a reply that `cluster` has already learned from.
    pub(super) fn next(mut self, reply: Reply, cluster: &Cluster) -> Next {
        let failure = match reply {
            Err(failure) if self.should_resend(&failure) => {
                self.setbacks = self.setbacks.saturating_add(1);
                let asked = failure.retry_after.unwrap_or_default();
                let delay = RESEND_BACKOFF.after(self.setbacks).max(asked);
                return Next::Send(self.aim_read(cluster), delay);
            }
            reply => reply.err(),
        };
        let Self { subject, errand, request, .. } = self;
        let has_moved =
            |attempt: &Attempt| cluster.version(request.kind, &request.key) != attempt.seen;
        let (attempts, outcome) = match (errand, failure) {
            (Errand::Witness(_, attempts), Some(failure)) if !failure.is_not_found() => {
                (attempts, Outcome::Refused(failure))
            }
            (Errand::Witness(seen, attempts), _) => {
                let identity = |meta: &Meta| {
                    (Subject::new(request.kind, meta), meta.controller().map(|it| it.uid.clone()))
                };
                if cluster.meta(request.kind, &request.key).map(identity)
                    == seen.as_ref().map(identity)
                {
                    return Next::Release(subject, attempts);
                }
                (attempts, Outcome::Overtaken)
            }
            (Errand::Write(attempt), None) => match request.action {
                // Asking again would be answered in the same way, for ever.
                Action::Patch(_) | Action::PatchStatus(_) if !has_moved(&attempt) => {
                    let cause = "the server accepted the change but kept none of it";
                    (vec![attempt], Outcome::Refused(Failure::refused(200, "", cause)))
                }
                _ => (vec![attempt], Outcome::Done),
            },
            (Errand::Write(attempt), Some(failure)) => {
                let is_stale = failure.is_conflict() || failure.is_not_found();
                if is_stale && attempt.doubts == 0 && has_moved(&attempt) {
                    (vec![attempt], Outcome::Overtaken)
                } else if failure.is_conflict() || attempt.doubts > 0 {
                    let read = Request { action: Action::Get, ..request };
                    let flight = Self::new(subject, Errand::ReadBack(attempt, failure), read);
                    return Next::Send(flight.aim_read(cluster), Duration::ZERO);
                } else {
                    (vec![attempt], Outcome::Refused(failure))
                }
            }
            (Errand::ReadBack(attempt, failure), _) => {
                let owner = cluster.meta(request.kind, &request.key).and_then(Meta::controller);
                let is_ours = owner.is_some_and(|owner| owner.uid == subject.uid);
                let was_creation = attempt.write.uid.is_none();
                let outcome = match has_moved(&attempt) {
                    true if was_creation && is_ours && attempt.doubts > 0 => Outcome::Done,
                    true => Outcome::Overtaken,
                    false => Outcome::Refused(failure),
                };
                (vec![attempt], outcome)
            }
        };
        Next::Settle(subject, request.key.name, attempts, outcome)
    }

    /// Whether it has just been tried as often as any other would be, and must go on.
    pub(super) fn has_just_stalled(&self) -> bool {
        self.is_adrift && self.setbacks == TRIES_WHILE_IN_DOUBT
    }

    fn should_resend(&mut self, failure: &Failure) -> bool {
        match &mut self.errand {
            Errand::Write(attempt) if failure.leaves_doubt() => {
                attempt.doubts = attempt.doubts.saturating_add(1);
                let is_harmless = matches!(self.request.action, Action::PatchStatus(_));
                self.is_adrift |= failure.may_land_late() && !is_harmless;
                self.is_adrift || attempt.doubts < TRIES_WHILE_IN_DOUBT
            }
            _ => failure.leaves_doubt() || failure.is_throttling(),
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
