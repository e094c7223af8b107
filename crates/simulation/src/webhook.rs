//! Admission that gives one passing error, and then refuses one kind of the controllers' writes.

use fastrand::Rng;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Kind, Request, Time};

use crate::check::{ClusterState, Object, Rule, Verdict, judge_rest, judge_status};

#[derive(Debug)]
pub(crate) struct Webhook {
    pub(crate) target: RefusedWrite,
    /// What the next write gets, before the lasting refusal begins.
    passing: Option<StatusError>,
    lasting: StatusError,
}

#[derive(Debug)]
pub(crate) enum RefusedWrite {
    /// The creation of pods with this image.
    Image(String),
    /// The deletion of the pod with this UID.
    Pod(String),
    ClaimPatches,
    Creations(Kind),
    Patches(Kind),
}

impl Webhook {
    /// Aims at something that the cluster has.
    pub(crate) fn pick(truth: &ClusterState, rng: &mut Rng) -> Option<Self> {
        let is_written = |object: &&Object| {
            object.controller().is_some() || object.kind == Kind::PERSISTENT_VOLUME_CLAIM
        };
        let object =
            rng.choice(truth.iter().map(|it| &**it).filter(is_written).collect::<Vec<_>>())?;
        let target = match (object.kind, rng.u8(..6)) {
            (Kind::POD, ..4) => RefusedWrite::Image(object.image().to_owned()),
            (Kind::POD, 4) => RefusedWrite::Pod(object.uid().to_owned()),
            (Kind::PERSISTENT_VOLUME_CLAIM, ..5) => RefusedWrite::ClaimPatches,
            (kind @ (Kind::POD | Kind::REPLICA_SET), 4..) => RefusedWrite::Patches(kind),
            (kind, _) => RefusedWrite::Creations(kind),
        };
        let passing = match rng.u8(..3) {
            0 => None,
            1 => Some(StatusError::new(503, "ServiceUnavailable", "the server is shutting down")),
            _ => Some(StatusError::unanswered("no answer")),
        };
        let lasting = match rng.bool() {
            true => StatusError::new(500, "InternalError", "failed calling webhook"),
            false => StatusError::new(403, "Forbidden", "admission webhook denied the request"),
        };
        Some(Self { target, passing, lasting })
    }

    /// Its answer to a request for the object that is `stored`, unless it lets that pass.
    pub(crate) fn refusal(
        &mut self,
        request: &Request,
        stored: Option<&Object>,
    ) -> Option<StatusError> {
        let is_target = match (&self.target, &request.action, stored) {
            (RefusedWrite::Image(image), Action::Create(json), _) => {
                request.kind == Kind::POD && json.contains(&format!(r#""image":"{image}""#))
            }
            (RefusedWrite::Pod(uid), Action::Delete(_), Some(pod)) => pod.uid() == uid,
            (RefusedWrite::ClaimPatches, Action::Patch(_), Some(it)) => {
                it.kind == Kind::PERSISTENT_VOLUME_CLAIM
            }
            (RefusedWrite::Creations(kind), Action::Create(_), _)
            | (RefusedWrite::Patches(kind), Action::Patch(_), Some(_)) => request.kind == *kind,
            _ => false,
        };
        is_target.then(|| self.passing.take().unwrap_or_else(|| self.lasting.clone()))
    }

    /// All that needs no refused write is at rest, and the others have done what they can.
    pub(crate) fn judge_progress(&self, truth: &ClusterState, now: Time) -> Verdict {
        judge_rest(truth, now, |object| !self.holds_up(object, truth))?;
        if matches!(
            self.target,
            RefusedWrite::Image(_) | RefusedWrite::Pod(_) | RefusedWrite::ClaimPatches
        ) {
            truth.iter().try_for_each(|object| judge_status(truth, object))?;
        }
        let sets = truth.all(Kind::STATEFUL_SET);
        for set in sets.filter(|_| matches!(self.target, RefusedWrite::ClaimPatches)) {
            let pod = |ordinal| truth.named(Kind::POD, &format!("{}-{ordinal}", set.name()));
            // An ordered set stops at a pod that is down, and its claim may hold that pod's replacement up.
            let is_reached = |ordinal| {
                set.spec.mode == "Parallel"
                    || (0..ordinal).all(|lower| pod(lower).is_some_and(Object::is_ready))
            };
            Rule::Progress.require(
                (0..set.replicas()).all(|ordinal| pod(ordinal).is_some() || !is_reached(ordinal)),
                format_args!("StatefulSet {}: a pod is not replaced", set.name()),
            )?;
        }
        Ok(())
    }

    /// Whether an object may need a write that it refuses, to come to rest.
    fn holds_up(&self, object: &Object, truth: &ClusterState) -> bool {
        let is_above = |pod: &Object| {
            std::iter::successors(Some(pod), |child| truth.controller_of(child))
                .any(|owner| owner.uid() == object.uid())
        };
        match &self.target {
            // A failed pod may keep its finalizer until the next one has taken over its count.
            RefusedWrite::Image(image) => {
                object.image() == image
                    && (object.kind != Kind::POD || object.status.phase == "Failed")
            }
            RefusedWrite::Pod(uid) => truth.with_uid(uid).is_some_and(is_above),
            RefusedWrite::ClaimPatches | RefusedWrite::Creations(Kind::PERSISTENT_VOLUME_CLAIM) => {
                object.kind == Kind::STATEFUL_SET
            }
            RefusedWrite::Creations(Kind::CONTROLLER_REVISION) => {
                matches!(object.kind, Kind::STATEFUL_SET | Kind::DAEMON_SET)
            }
            RefusedWrite::Creations(Kind::JOB) => object.kind == Kind::CRON_JOB,
            RefusedWrite::Creations(Kind::REPLICA_SET)
            | RefusedWrite::Patches(Kind::REPLICA_SET) => object.kind == Kind::DEPLOYMENT,
            RefusedWrite::Creations(_) | RefusedWrite::Patches(_) => true,
        }
    }
}
