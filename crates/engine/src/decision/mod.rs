//! A decision, as a value.

mod write;

pub(crate) use write::{LiveRead, Operation, Purpose};
pub use write::{Unnamed, Verb, Write};

use std::borrow::Cow;

use rollcall_objects::{Key, OwnerReference, Time};

/// What should happen next to one subject.
#[derive(Debug)]
pub struct Decision<Wait> {
    /// Writes that are safe in any order, and if only some of them succeed.
    ///
    /// Name a refused write again for as long as it is wanted: the engine spaces the retries.
    pub writes: Vec<Write>,
    /// The subject's status, if it differs from the stored one.
    pub status: Option<Write>,
    /// Owners in the subject's namespace whose `scale` the next decision needs.
    pub scales_to_read: Vec<OwnerReference>,
    /// Why the subject is not yet as it should be.
    pub waiting: Option<Wait>,
    /// When to decide again even if nothing changes.
    pub revisit: Option<Time>,
    /// A standing problem. It becomes an event when it first appears.
    pub warning: Option<Event>,
    /// Other subjects that are due for a decision because of this one.
    pub others: Vec<Key>,
}

impl<Wait> Default for Decision<Wait> {
    fn default() -> Self {
        let (writes, scales_to_read, others) = Default::default();
        Self {
            writes,
            status: None,
            scales_to_read,
            waiting: None,
            revisit: None,
            warning: None,
            others,
        }
    }
}

impl<Wait> Decision<Wait> {
    /// Only these writes.
    pub fn write(writes: impl IntoIterator<Item = Write>) -> Self {
        Self { writes: writes.into_iter().collect(), ..Self::default() }
    }

    /// Nothing until the given time.
    pub fn revisit_at(time: Time) -> Self {
        Self { revisit: Some(time), ..Self::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EventType {
    Normal,
    Warning,
}

/// Something to tell the subject's users, as an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub(crate) event_type: EventType,
    pub(crate) reason: &'static str,
    pub(crate) message: Cow<'static, str>,
    pub(crate) lists_names: bool,
}

impl Event {
    /// News of the usual course of things.
    pub fn normal(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { event_type: EventType::Normal, reason, message: message.into(), lists_names: false }
    }

    /// News of a problem.
    pub fn warning(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { event_type: EventType::Warning, ..Self::normal(reason, message) }
    }

    /// Ends the message with the name of the object written. Writes close in time share one
    /// event, which lists their names.
    pub fn followed_by_name(self) -> Self {
        Self { lists_names: true, ..self }
    }
}
