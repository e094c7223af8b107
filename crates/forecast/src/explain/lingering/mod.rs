//! Whether a rollout that is stuck now stays stuck after a change.
//!
//! A simulation knows nothing of crashes, registries or webhooks. So it is `explain` that finds the
//! cause, and `edit` that says what the change does to it.

mod container;
mod edit;

use std::collections::BTreeMap;

use rollcall_objects::status::StatusError;
use rollcall_support::annotations::{CRASH, FAIL, READY};
use rollcall_workloads::Waiting;
use serde_json::Value;

use self::edit::{Edit, Effect};
use super::room::Replay;
use super::{Explanation, State, assess, decide_once, waiting};
use crate::diagnosis::{Cause, Diagnosis, Holdup};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, Source, WorkloadHistory};

/// A cause that holds a workload up now, and that a change is not known to remove.
pub(crate) struct Lingering {
    /// Whether the change surely leaves it. Otherwise only trying can tell.
    pub(crate) is_certain: bool,
    /// What `explain` says of the workload now. It is progressing if a dump cannot show otherwise.
    pub(crate) explanation: Explanation,
    /// How the API server answers a new pod, if that is the cause.
    pub(crate) refusal: Option<StatusError>,
}

/// The workloads of `wanted` that are stuck for a cause which a simulation would not see.
pub(crate) fn lingering(
    snapshot: &Snapshot,
    wanted: &[Object],
    options: &Options,
) -> Result<BTreeMap<ObjectRef, Lingering>, Error> {
    let objects: BTreeMap<_, _> =
        wanted.iter().map(|object| (&object.name, &object.value)).collect();
    let is_running = |name: &&ObjectRef| {
        AnyWorkload::is_simulated(name.kind)
            && snapshot.workloads.contains_key(name)
            && !snapshot.simulated.contains(name)
    };
    let names: Vec<_> = objects.keys().copied().filter(is_running).cloned().collect();
    let (engine, mut all) = (decide_once(snapshot, &names, options)?, BTreeMap::new());
    let mut playable = Vec::new();
    for name in &names {
        let history = WorkloadHistory::of(&snapshot.workloads[name], snapshot)?;
        let diagnosis = Diagnosis::new(snapshot, &history, options);
        if let Some((found, may_be_played)) =
            of_workload(&diagnosis, waiting(&engine, name), &objects)?
        {
            all.insert(name.clone(), found);
            playable.extend(may_be_played.then_some(name));
        }
    }
    for pool in Replay::pools(snapshot, playable.into_iter()) {
        let replay = Replay::play(snapshot, &pool, options)?;
        pool.iter().filter(|it| replay.stalls(&it.name)).for_each(|it| drop(all.remove(&it.name)));
    }
    Ok(all)
}

/// With whether a simulation may see the cause after all.
fn of_workload(
    diagnosis: &Diagnosis<'_>,
    waiting: Option<&Waiting>,
    objects: &BTreeMap<&ObjectRef, &Value>,
) -> Result<Option<(Lingering, bool)>, Error> {
    let workload = &diagnosis.history.workload;
    let (mut explanation, Some(cause)) = assess(diagnosis, waiting)? else { return Ok(None) };
    let is_stuck = explanation.state == State::Stuck;
    let cause = if is_stuck { Some(cause) } else { suspicion(diagnosis, cause) };
    let Some(cause) = cause.filter(|cause| !is_scripted(workload, cause)) else { return Ok(None) };

    let new = AnyWorkload::read(workload.name.kind, &objects[&workload.name].to_string())?;
    let effect = Edit::new(diagnosis, &new, objects).effect(&cause)?;
    let may_be_played = explanation.lacks_room
        || effect == Effect::Unclear
            && matches!(cause, Cause::Refused(..) | Cause::Unbound(..) | Cause::Unschedulable(..));
    if effect == Effect::Removes {
        return Ok(None);
    }
    if explanation.lacks_room {
        explanation.take_room(diagnosis, &cause);
        if explanation.state != State::Stuck {
            return Ok(None);
        }
    }
    let refusal = diagnosis.refusal(waiting.unwrap_or(&Waiting::Writing));
    let refusal = refusal.filter(|_| matches!(cause, Cause::Refused(..) | Cause::Quota(_)));
    let is_certain = is_stuck && effect == Effect::Leaves;
    Ok(Some((Lingering { is_certain, explanation, refusal }, may_be_played)))
}

/// A dump's clock stops at its last change, so a pod that has been held up for days looks new.
fn suspicion<'a>(diagnosis: &Diagnosis<'a>, cause: Cause<'a>) -> Option<Cause<'a>> {
    let Cause::Starting(_, holdup) = cause else { return None };
    let pod = diagnosis.staying(true).next()?;
    let is_suspect = diagnosis.snapshot.source == Source::Dump
        && diagnosis.staying(true).all(|it| !it.pod.is_ready)
        && (holdup != Holdup::Creation || !pod.spec.claims.is_empty());
    is_suspect.then_some(Cause::NotReady(pod, holdup, None))
}

/// Whether its pods fail because an annotation tells a simulated kubelet so, as it will a forecast's.
fn is_scripted(workload: &AnyWorkload, cause: &Cause<'_>) -> bool {
    let has = |name: &str, value| {
        workload.pod.metadata.annotations.get(name).is_some_and(|it| it == value)
    };
    has(FAIL, "true")
        || matches!(cause.reason(), "CrashLoop" | "NotReady")
            && (has(CRASH, "true") || has(READY, "false"))
}
