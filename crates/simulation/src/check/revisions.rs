//! No revision in use is pruned, and no pod is replaced unless its template was edited.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Action, Kind};

use super::history::WriteHistory;
use super::{AppliedWrite, Judged, Object, Rule};

/// What has been true so far. Objects are known by their UIDs.
#[derive(Clone, Default)]
pub(super) struct Revisions {
    /// The StatefulSets whose template or size was edited.
    edited: BTreeSet<String>,
    /// Those with any other edit of their spec.
    touched: BTreeSet<String>,
    /// The owner that each pod was made for.
    makers: BTreeMap<String, String>,
}

impl Revisions {
    pub(super) fn observe(&mut self, old: Option<&Object>, new: &Object) {
        let uid = || new.uid().to_owned();
        match (new.kind, old) {
            (Kind::POD, None) => {
                self.makers.extend(new.controller().map(|it| (uid(), it.uid.clone())))
            }
            (Kind::STATEFUL_SET, Some(old))
                if old.image() != new.image() || old.replicas() > new.replicas() =>
            {
                self.edited.insert(uid());
            }
            (Kind::STATEFUL_SET, Some(old))
                if old.metadata.generation != new.metadata.generation =>
            {
                self.touched.insert(uid());
            }
            _ => {}
        }
    }

    pub(super) fn judge(&self, write: &AppliedWrite<'_>, history: &WriteHistory) -> Judged {
        let (Action::Delete(_), Some(old)) = (write.action, write.old) else { return Ok(None) };
        let Some(owner) = write.truth.controller_of(old) else { return Ok(None) };
        let name = old.name();
        let has_twin =
            || write.truth.of(owner, old.kind).any(|other| other.revision() == old.revision());
        if old.kind == Kind::CONTROLLER_REVISION && write.is_expected && !has_twin() {
            // An orphan that the owner selects is about to be its own.
            let uses = |pod: &&Object| {
                pod.revision() == old.revision()
                    && pod.is_active()
                    && owner.selects(pod)
                    && (owner.controls(pod) || pod.controller().is_none())
                    && !history.is_excused(pod)
                    && write.told.is_some_and(|told| told.with_uid(pod.uid()).is_some())
            };
            let user = write.truth.all(Kind::POD).find(uses);
            if let Some(user) = user.or((owner.status.current_revision == name).then_some(owner)) {
                return Err(Rule::RevisionInUse
                    .broken(format!("{name} is pruned while {} uses it", user.name())));
            }
            return Ok(Some("judged: revision pruned"));
        }
        // With a lost revision whose hash cannot be worked out, any edit may have been the template's.
        let is_untraceable = self.touched.contains(owner.uid())
            && old.revision().is_some_and(|name| {
                name.ends_with("-stock")
                    && write.truth.named(Kind::CONTROLLER_REVISION, name).is_none()
            });
        let is_untouched = owner.kind == Kind::STATEFUL_SET
            && !is_untraceable
            && !self.edited.contains(owner.uid())
            && self.makers.get(old.uid()).is_some_and(|maker| maker == owner.uid())
            && !history.is_excused(old);
        Rule::Restart.require(
            !is_untouched || !old.is_active(),
            format_args!("{name} is replaced, though its template was never edited"),
        )?;
        Ok(None)
    }
}
