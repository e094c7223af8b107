//! The trait that every controller implements.

mod gate;
mod setup;

pub use gate::Gate;
pub(crate) use setup::{Handlers, Memories};
pub use setup::{Permission, Setup, Wake};

use std::fmt::Display;

use rollcall_objects::apps::Scale;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, OwnerReference, Source, Time, View};

use crate::cache::Cluster;
use crate::decision::{Decision, Purpose};
use crate::workqueue::WriteState;

/// Decides what should happen to each object of one kind. It has no I/O, clock or randomness.
///
/// A decision names the next step only. Once its writes are settled, the engine asks again.
pub trait Controller: Send + Sized + 'static {
    /// The view of the objects that it decides about.
    type Subject: View;
    /// What it keeps for each subject so that work follows the change, not the cluster.
    /// It may be lost at any moment.
    type Memory: Default + Send;
    /// Why a subject is not yet as it should be.
    type Wait: Display + PartialEq + Send;

    /// Its name, which is also the source of its events.
    fn name(&self) -> &'static str;

    /// The name of its queue in kube-controller-manager's metrics.
    fn queue(&self) -> &'static str {
        self.name().trim_end_matches("-controller")
    }

    /// The objects that it decides about. A change to one always leads to a decision.
    fn subjects(&self) -> Source<Self::Subject>;

    /// Whether a subject in this state needs decisions at all. Few of a cluster's pods may.
    fn concerns(&self, _subject: &Self::Subject) -> bool {
        true
    }

    /// Whether this change of a subject calls off the unsent writes of its last decision.
    /// A new generation or a deletion always does.
    fn outdates_decision(&self, _old: &Self::Subject, _new: &Self::Subject) -> bool {
        false
    }

    /// Declares what else it reads, and what it writes.
    fn set_up(&self, setup: &mut Setup<'_, Self>);

    /// What to do next about one subject.
    fn decide(
        &mut self,
        subject: &Self::Subject,
        memory: &mut Self::Memory,
        context: &Context<'_>,
    ) -> Decision<Self::Wait>;
}

/// What a decision may depend on, beyond its subject and memory.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// What the server has told us, our own confirmed writes included.
    pub cluster: &'a Cluster,
    /// The time.
    pub now: Time,
    pub(crate) write_state: &'a WriteState,
}

impl Context<'_> {
    /// How many objects of one kind this decision may create.
    ///
    /// It starts at 1 and doubles while all goes well, so that a template that the server
    /// refuses costs a few requests, and not one for each replica.
    pub fn slow_start_batch_size(&self) -> usize {
        self.write_state.slow_start_batch_size()
    }

    /// When the creation of this slot, or of this name, was last refused, if that still stands.
    pub fn creation_refused_at(&self, kind: Kind, slot: &str) -> Option<Time> {
        self.write_state.failures.last_refused(&Purpose::Create(kind), slot)
    }

    /// Why the subject's last attempt to create an object of this kind failed, if it did.
    pub fn creation_refusal(&self, kind: Kind) -> Option<&StatusError> {
        self.write_state.failures.find(|purpose| *purpose == Purpose::Create(kind))
    }

    /// Whether admission or validation has refused the last patch of an object, which the subject still wants.
    pub fn is_patch_refused(&self, kind: Kind, key: &Key) -> bool {
        let error = self.write_state.failures.find(|it| *it == Purpose::Change(kind, key.clone()));
        error.is_some_and(|error| matches!(error.code, Some(400 | 403 | 422)))
    }

    /// Why a deletion of this kind failed, if one did that the subject still wants.
    pub fn deletion_refusal(&self, kind: Kind) -> Option<&StatusError> {
        self.write_state
            .failures
            .find(|purpose| matches!(purpose, Purpose::Delete(of, _) if *of == kind))
    }

    /// What came of reading an owner's scale, if the decision before this one asked for it.
    pub fn scale_of(&self, owner: &OwnerReference) -> Option<&Result<Scale, StatusError>> {
        self.write_state.scales.get(&owner.uid)
    }
}
