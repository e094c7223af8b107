//! The rules. Nothing here uses the engine, the controllers or their views.
//!
//! Budgets are judged when a write is first sent, in a [`ClusterState`]. What needs no such allowance
//! for lag is judged when it lands, against the truth, in `audit`.

mod aborts;
mod audit;
mod claims;
mod daemon_set;
mod deployment;
mod history;
mod object;
pub(crate) mod release;
mod replica_set;
mod rest;
mod revisions;
mod state;
mod stateful_set;
mod steps;
mod tasks;
mod work;
mod write_log;

use std::fmt;

pub(crate) use aborts::judge_releases;
pub(crate) use audit::{AppliedWrite, Audit};
pub(crate) use object::Object;
use release::Release;
pub(crate) use rest::{is_current_daemon, judge_rest, judge_status};
use rollcall_objects::{Kind, Time};
use state::Effect;
pub(crate) use state::{ClusterState, VersionedState};
pub(crate) use write_log::WriteLog;

/// What must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// No growth takes a workload past `maxSurge`.
    Surge,
    /// No removal of a ready or available pod takes it past `maxUnavailable`.
    Availability,
    /// Under Recreate, no pod runs beside one of another template.
    Exclusion,
    /// A node has one daemon pod, or an old and a new one in a surge.
    OnePerNode,
    /// No pod is made beyond what was asked.
    NoExtraPod,
    /// Only its controller writes to an object, and only a live owner adopts.
    Ownership,
    /// An ordered StatefulSet's pods come upwards, and any set's go and roll downwards.
    Order,
    /// A pod has its claims, and a claim goes only as the retention policy says.
    Storage,
    /// No ControllerRevision is pruned while a pod or a status names it.
    RevisionInUse,
    /// No pod is replaced unless its template was edited.
    Restart,
    /// No index or completion is run again, and no pod succeeds uncounted.
    RunsOnce,
    /// A Job counts each pod that has ended once, and ends only when it should.
    Counting,
    /// A CronJob starts no run twice, too early, or beside one that forbids it.
    OneRun,
    /// No write takes a release past the step that it has earned, and a hold has exactly its pods.
    Step,
    /// An abort has a cause, lasts, and ends with every pod on the last good revision.
    Abort,
    /// A request waits for as long as the server asked.
    RetryAfter,
    /// While one kind of write is refused, all other work goes on.
    Progress,
    /// Once the faults stop, every workload becomes what it asks for.
    Convergence,
    /// After that nothing is written, not by a fresh process either.
    Silence,
    /// The simulation itself makes sense.
    Harness,
}

/// A rule that was broken.
#[derive(Clone, Debug)]
pub struct Violation {
    /// Which.
    pub rule: Rule,
    /// How.
    pub detail: String,
}

pub(crate) type Verdict = Result<(), Violation>;
/// What sort of write has passed, if a rule was about it.
type Judged = Result<Option<&'static str>, Violation>;

impl Rule {
    pub(crate) fn broken(self, detail: impl fmt::Display) -> Violation {
        Violation { rule: self, detail: detail.to_string() }
    }

    pub(crate) fn require(self, holds: bool, detail: fmt::Arguments<'_>) -> Verdict {
        if holds { Ok(()) } else { Err(self.broken(detail)) }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.rule, self.detail)
    }
}

impl From<serde_json::Error> for Violation {
    fn from(cause: serde_json::Error) -> Self {
        Rule::Harness.broken(cause)
    }
}

impl From<rollcall_objects::status::StatusError> for Violation {
    fn from(cause: rollcall_objects::status::StatusError) -> Self {
        Rule::Harness.broken(cause)
    }
}

/// One write, between the state that it was decided in and the one that it makes.
struct Step<'a> {
    before: &'a ClusterState,
    after: &'a ClusterState,
    /// The controller of the object that is written.
    owner: &'a Object,
    object: &'a Object,
    now: Time,
}

/// Judges a write of the controller of this kind, and says what sort of write it is.
fn judge(writer: Kind, effect: &Effect, before: &ClusterState, now: Time) -> Judged {
    let object = match effect {
        // Under a name that is taken, it makes nothing.
        Effect::Create(new) => Some(&**new).filter(|it| before.named(it.kind, it.name()).is_none()),
        Effect::Delete(uid) => before.with_uid(uid),
        // Another version would refuse it.
        Effect::Resize(uid, version, _) | Effect::Record(uid, version, _) => {
            before.with_uid(uid).filter(|it| it.metadata.resource_version == *version)
        }
        Effect::Other => None,
    };
    // Those are judged when they land.
    let is_exempt = |it: &&Object| it.kind == Kind::PERSISTENT_VOLUME_CLAIM || it.kind == writer;
    let Some(object) = object.filter(|it| !is_exempt(it)) else { return Ok(None) };
    let owner = before.controller_of(object).filter(|it| it.kind == writer && it.selects(object));
    let Some(owner) = owner.filter(|owner| !owner.is_deleting()) else {
        return Err(Rule::Ownership.broken(format!("no live {writer} owns {}", object.name())));
    };
    let mut after = before.clone();
    after.apply(effect);
    let step = Step { before, after: &after, owner, object, now };
    // A ReplicaSet has a copy of its Deployment's annotations.
    if writer != Kind::REPLICA_SET && Release::of(before, owner).is_guarded() {
        match effect {
            Effect::Delete(_) => aborts::judge_pruning(&step)?,
            _ => steps::judge_growth(&step)?,
        }
    }
    let (sort, verdict) = match (writer, object.kind, effect) {
        (.., Effect::Record(.., labels)) => {
            let mut written = object.clone();
            written.metadata.labels.clone_from(labels);
            ("judged: release recorded", steps::judge_record(&step, &written))
        }
        (_, Kind::CONTROLLER_REVISION, _) => ("judged: revision", Ok(())),
        (Kind::DEPLOYMENT, _, Effect::Resize(.., size)) if *size < object.replicas() => {
            ("judged: set shrunk", deployment::judge_shrinking(&step))
        }
        (Kind::DEPLOYMENT, _, Effect::Delete(_)) => {
            ("judged: set deleted", deployment::judge_pruning(&step))
        }
        (Kind::DEPLOYMENT, ..) => ("judged: set grown", deployment::judge_growth(&step)),
        (Kind::DAEMON_SET, _, Effect::Create(_)) => {
            ("judged: daemon pod created", daemon_set::judge_creation(&step))
        }
        (Kind::DAEMON_SET, ..) => ("judged: daemon pod deleted", daemon_set::judge_deletion(&step)),
        (Kind::STATEFUL_SET, _, Effect::Create(_)) => {
            ("judged: member created", stateful_set::judge_creation(&step))
        }
        (Kind::STATEFUL_SET, ..) => ("judged: member deleted", stateful_set::judge_deletion(&step)),
        (Kind::JOB, _, Effect::Create(_)) => {
            ("judged: task pod created", tasks::judge_pod_creation(&step))
        }
        (Kind::JOB, ..) => ("judged: task pod deleted", tasks::judge_pod_deletion(&step)),
        (Kind::CRON_JOB, _, Effect::Create(_)) => ("judged: run started", tasks::judge_run(&step)),
        (Kind::CRON_JOB, ..) => ("judged: run deleted", tasks::judge_run_deletion(&step)),
        (_, _, Effect::Create(_)) => ("judged: pod created", replica_set::judge_creation(&step)),
        _ => ("judged: pod deleted", replica_set::judge_deletion(&step)),
    };
    verdict.map(|()| Some(sort))
}

fn count<T>(items: impl Iterator<Item = T>) -> i64 {
    items.map(|_| 1).sum()
}
