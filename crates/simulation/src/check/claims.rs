//! No claim is lost. The garbage collector deletes them, so each is judged by the owners that it had.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind, ResourceVersion};

use super::{AppliedWrite, Object, Rule, Verdict};
use crate::Journal;

/// What has been true so far. Objects are known by their UIDs.
#[derive(Clone, Default)]
pub(super) struct Claims {
    /// For each StatefulSet, its smallest size under `whenScaled: Delete`.
    smallest: BTreeMap<String, i64>,
    /// Every StatefulSet that has controlled each pod.
    sets: BTreeMap<String, BTreeSet<String>>,
    /// The StatefulSets that have had `whenDeleted: Delete`.
    deleting: BTreeSet<String>,
    /// The StatefulSets that were deleted without their dependents.
    orphaning: BTreeSet<String>,
    /// When a controller last read each StatefulSet, and found it alive.
    reads: BTreeMap<String, ResourceVersion>,
    /// Claims that a user deleted, or whose new owner was orphaned between its read and the write.
    excused: BTreeSet<String>,
}

impl Claims {
    pub(super) fn note_user_deletion(&mut self, object: &Object) {
        self.excused.insert(object.uid().to_owned());
        // A second deletion replaces the policy of the first.
        self.orphaning.remove(object.uid());
    }

    pub(super) fn note(&mut self, write: &AppliedWrite<'_>) {
        let Some(new) = write.new else { return };
        if *write.action == Action::Get {
            self.reads.extend((!new.is_deleting()).then(|| (new.uid().to_owned(), write.version)));
        } else if let Some(owner) = new.controller()
            && new.kind == Kind::PERSISTENT_VOLUME_CLAIM
            && write.truth.with_uid(&owner.uid).is_none_or(Object::is_deleting)
        {
            let seen = write.old.map(|old| old.metadata.resource_version).unwrap_or_default();
            let was_read = self.reads.get(&owner.uid).is_some_and(|read| *read >= seen);
            self.excused.extend((was_read || write.predates_restore).then(|| new.uid().to_owned()));
        }
    }

    pub(super) fn observe(
        &mut self,
        new: &Object,
        is_deletion: bool,
        journal: &mut Journal,
    ) -> Verdict {
        let uid = || new.uid().to_owned();
        match new.kind {
            Kind::STATEFUL_SET => {
                if new.deletes_claims("whenScaled") {
                    let smallest = self.smallest.entry(uid()).or_insert(i64::MAX);
                    *smallest = new.replicas().min(*smallest);
                }
                self.deleting.extend(new.deletes_claims("whenDeleted").then(uid));
                self.orphaning.extend(
                    (!is_deletion && new.metadata.finalizers.iter().any(|it| it == "orphan"))
                        .then(uid),
                );
            }
            Kind::POD => self
                .sets
                .entry(uid())
                .or_default()
                .extend(new.controller().map(|it| it.uid.clone())),
            Kind::PERSISTENT_VOLUME_CLAIM if is_deletion && !self.excused.contains(new.uid()) => {
                journal.count("judged: claim collected");
                return Rule::Storage
                    .require(self.may_go(new), format_args!("the claim {} is lost", new.name()));
            }
            _ => {}
        }
        Ok(())
    }

    fn may_go(&self, claim: &Object) -> bool {
        let was_surplus = |set| self.smallest.get(set).is_some_and(|size| claim.ordinal() >= *size);
        claim.controller().is_some_and(|owner| match self.sets.get(&owner.uid) {
            Some(sets) => sets.iter().any(was_surplus),
            None => self.deleting.contains(&owner.uid) && !self.orphaning.contains(&owner.uid),
        })
    }
}
