//! Every rule that is judged against the truth, behind one face. A backup holds a copy.

use rollcall_objects::{Action, Kind, ResourceVersion, Time};

use super::aborts::GoodImages;
use super::claims::Claims;
use super::history::WriteHistory;
use super::revisions::Revisions;
use super::tasks::Tasks;
use super::work::Work;
use super::{ClusterState, Object, Verdict};
use crate::{ControllerSet, Journal};

#[derive(Clone, Default)]
pub(crate) struct Audit {
    history: WriteHistory,
    tasks: Tasks,
    work: Work,
    claims: Claims,
    revisions: Revisions,
    /// Only in stories of guarded releases.
    good_images: Option<GoodImages>,
}

/// A request of the controllers that the server has carried out.
pub(crate) struct AppliedWrite<'a> {
    /// The kind whose controller sent it.
    pub(crate) writer: Kind,
    pub(crate) action: &'a Action,
    pub(crate) old: Option<&'a Object>,
    pub(crate) new: Option<&'a Object>,
    /// The cluster after it, and its version.
    pub(crate) truth: &'a ClusterState,
    pub(crate) version: ResourceVersion,
    /// What its sender has been told, if that is alive.
    pub(crate) told: Option<&'a ClusterState>,
    /// Whether its sender is alive, and still waits to learn what came of it.
    pub(crate) is_expected: bool,
    /// Whether its sender was told that it timed out.
    pub(crate) has_timed_out: bool,
    /// Whether it was decided on what a restore has undone.
    pub(crate) predates_restore: bool,
    pub(crate) now: Time,
}

impl Audit {
    pub(crate) fn new(controllers: ControllerSet) -> Self {
        let good_images = (controllers == ControllerSet::Guarded).then(GoodImages::default);
        Self { good_images, ..Self::default() }
    }

    /// Judges a change by anyone, given the truth before it.
    pub(crate) fn observe(
        &mut self,
        truth: &ClusterState,
        new: &Object,
        is_deletion: bool,
        journal: &mut Journal,
    ) -> Verdict {
        let old = truth.with_uid(new.uid());
        self.history.observe(old, new, is_deletion);
        self.revisions.observe(old, new);
        self.good_images.iter_mut().for_each(|good| good.observe(truth));
        self.tasks.observe(truth, new)?;
        self.work.observe(truth, old, new, &self.history)?;
        self.claims.observe(new, is_deletion, journal)
    }

    /// A user is about to change or delete this object.
    pub(crate) fn note_user_write(&mut self, action: &Action, object: &Object) {
        match action {
            Action::Delete(_) => {
                self.claims.note_user_deletion(object);
                self.tasks.note_user_deletion(object);
                self.work.note_user_deletion(object);
            }
            Action::Patch(json) if json.contains("labels") || json.contains("ownerReferences") => {
                self.history.note_meddling(object);
                self.tasks.note_meddling(object);
            }
            _ => {}
        }
    }

    pub(crate) fn judge(&mut self, write: &AppliedWrite<'_>, journal: &mut Journal) -> Verdict {
        self.claims.note(write);
        if write.action.verb() == "get" {
            return Ok(());
        }
        journal.count("writes");
        self.history.note(write);
        if write.predates_restore {
            self.tasks.note_misled(write);
            return Ok(());
        }
        let sorts = [
            self.tasks.judge(write)?,
            self.work.judge(write, &self.history)?,
            self.revisions.judge(write, &self.history)?,
            self.history.judge(write)?,
            self.good_images.as_mut().map_or(Ok(None), |good| good.judge(write))?,
        ];
        sorts.into_iter().flatten().for_each(|sort| journal.count(sort));
        Ok(())
    }
}
