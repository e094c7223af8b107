//! The rules that hold of the truth, however the watches lag.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind, ResourceVersion};

use super::daemon_set::pods_on;
use super::deployment::recreates;
use super::replica_set::active_pods;
use super::{AppliedWrite, ClusterState, Judged, Object, Rule, Verdict, count};

/// What has been true so far. Objects are known by their UIDs.
#[derive(Clone, Default)]
pub(super) struct WriteHistory {
    /// The most replicas that each set has asked for.
    peaks: BTreeMap<String, i64>,
    /// When each object's deletion began.
    deletions: BTreeMap<String, ResourceVersion>,
    /// Pods that a user has made or relabelled, or whose owner has changed.
    moved: BTreeSet<String>,
    /// Objects that a user has made, relabelled or given to another owner.
    meddled: BTreeSet<String>,
    /// Deployments that have adopted a set, or have ever rolled.
    mixed: BTreeSet<String>,
    /// Pods whose creation or adoption landed when nobody expected it, or a second time, and those
    /// that were written on the strength of what a restore had undone.
    strays: BTreeSet<String>,
    names: BTreeSet<String>,
    /// Whether any write but a status has landed when its sender no longer expected that.
    has_late_writes: bool,
}

impl WriteHistory {
    pub(super) fn observe(&mut self, old: Option<&Object>, new: &Object, is_deletion: bool) {
        let uid = || new.metadata.uid.clone();
        if is_deletion || new.is_deleting() {
            self.deletions.entry(uid()).or_insert(new.metadata.resource_version);
        }
        let has_moved = old.is_some_and(|old| {
            old.controller() != new.controller() || old.metadata.labels != new.metadata.labels
        });
        if old.is_none() && new.controller().is_none() {
            self.note_meddling(new);
        }
        match new.kind {
            Kind::POD if has_moved || new.controller().is_none() => self.moved.extend([uid()]),
            Kind::DEPLOYMENT if !recreates(new) => self.mixed.extend([uid()]),
            Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER | Kind::JOB | Kind::STATEFUL_SET => {
                let peak = self.peaks.entry(uid()).or_default();
                *peak = new.replicas().max(*peak);
                self.mixed.extend(new.controller().filter(|_| has_moved).map(|it| it.uid.clone()));
            }
            _ => {}
        }
    }

    pub(super) fn note_meddling(&mut self, object: &Object) {
        self.meddled.insert(object.uid().to_owned());
    }

    /// Whether a controller may fairly not know of it, or whose it is.
    pub(super) fn is_excused(&self, object: &Object) -> bool {
        self.meddled.contains(object.uid()) || self.is_stray(object.uid())
    }

    pub(super) fn is_stray(&self, uid: &str) -> bool {
        self.strays.contains(uid)
    }

    pub(super) fn note(&mut self, write: &AppliedWrite<'_>) {
        let is_late = !write.is_expected || write.predates_restore;
        self.has_late_writes |= is_late && write.action.subresource().is_none();
        let Some(pod) = write.new.filter(|it| it.kind == Kind::POD) else { return };
        // Recreate does not wait for a creation that timed out, once its set wants no pods.
        let is_unwanted = write.truth.controller_of(pod).is_some_and(|set| set.replicas() == 0);
        self.has_late_writes |= write.has_timed_out && write.old.is_none() && is_unwanted;
        let is_stray = match write.old {
            Some(old) => write.predates_restore || is_late && old.controller() != pod.controller(),
            None if write.writer == Kind::STATEFUL_SET => is_late,
            None => !self.names.insert(pod.name().to_owned()) || is_late,
        };
        self.strays.extend(is_stray.then(|| pod.uid().to_owned()));
    }

    pub(super) fn judge(
        &self,
        &AppliedWrite { writer, action, old, new, truth, .. }: &AppliedWrite<'_>,
    ) -> Judged {
        match (action, old, new) {
            // The ownership of claims and Jobs has rules of its own.
            (_, Some(old), _) if matches!(old.kind, Kind::PERSISTENT_VOLUME_CLAIM | Kind::JOB) => {}
            (Action::Create(_), _, Some(pod)) if pod.kind == Kind::POD => {
                self.judge_pod(truth, pod)?
            }
            (Action::Delete(_), Some(old), _) => Self::judge_deletion(writer, old)?,
            (Action::Patch(_), Some(old), Some(new)) => return self.judge_patch(writer, old, new),
            _ => {}
        }
        Ok(None)
    }

    /// Judges a pod that has just been created.
    fn judge_pod(&self, truth: &ClusterState, pod: &Object) -> Verdict {
        let Some(owner) = truth.controller_of(pod) else { return Ok(()) };
        let is_plain = |pod: &&Object| {
            !self.moved.contains(&pod.metadata.uid) && !self.strays.contains(&pod.metadata.uid)
        };
        let name = owner.name();
        if owner.kind == Kind::DAEMON_SET {
            let pods = pods_on(truth, owner, pod.node().unwrap_or_default());
            let alike =
                pods.filter(|it| it.is_active() && it.metadata.labels == pod.metadata.labels);
            let alike = count(alike.filter(is_plain));
            return Rule::OnePerNode
                .require(alike <= 1, format_args!("{name} has {alike} like pods on a node"));
        }
        let pods = count(active_pods(truth, owner).filter(is_plain));
        let peak = self.peaks.get(&owner.metadata.uid).copied().unwrap_or(0);
        Rule::NoExtraPod.require(
            pods <= peak,
            format_args!("{name} has {pods} pods, and never asked for over {peak}"),
        )?;

        let deployment =
            truth.controller_of(owner).filter(|it| !self.mixed.contains(&it.metadata.uid));
        let Some(deployment) = deployment.filter(|_| !self.has_late_writes) else { return Ok(()) };
        let others = truth.of(deployment, Kind::REPLICA_SET).filter(|set| set.name() != name);
        let mut pods = others.flat_map(|set| truth.of(set, Kind::POD)).filter(is_plain);
        Rule::Exclusion.require(
            pods.all(Object::is_finished),
            format_args!("{} runs beside a pod of another set", pod.name()),
        )
    }

    /// Judges a deletion by the controller of this kind, given what its object was.
    fn judge_deletion(writer: Kind, object: &Object) -> Verdict {
        let (name, owner) = (object.name(), object.controller().map_or("nobody", |it| &it.kind));
        Rule::Ownership.require(
            owner == writer.name(),
            format_args!("the controller of {writer} deletes {name}, which {owner} owns"),
        )?;
        Rule::Availability
            .require(object.replicas() == 0, format_args!("{name} is deleted while in use"))
    }

    /// Judges a patch by the controller of this kind.
    fn judge_patch(&self, writer: Kind, old: &Object, new: &Object) -> Judged {
        let name = old.name();
        match (old.controller(), new.controller()) {
            _ if old.kind == writer => {}
            (Some(before), after) => Rule::Ownership.require(
                before.kind == writer.name() && after.is_none_or(|after| after == before),
                format_args!(
                    "the controller of {writer} writes {name}, which a {} owns",
                    before.kind
                ),
            )?,
            (None, Some(adopter)) => {
                // Whoever had seen this state of the orphan could have read that its owner was going.
                let deleted = self.deletions.get(&adopter.uid);
                Rule::Ownership.require(
                    deleted.is_none_or(|deleted| *deleted > old.metadata.resource_version),
                    format_args!("{name} is adopted by a {writer} that had been deleted"),
                )?;
                return Ok(Some("judged: adoption"));
            }
            (None, None) => {}
        }
        Ok(None)
    }
}
