//! What admission, authorization and strategies know of a write, like Kubernetes'
//! `admission.Attributes`.

use rollcall_objects::{Key, Kind, Time};
use serde_json::Value;

use crate::schema::ResourceSchema;
use crate::state::State;
use crate::{Stored, Subresource, UserInfo, WriteOptions};

/// What a write does, as admission names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Create,
    Update,
    Delete,
}

impl Operation {
    /// Its name in rules and reviews.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// One write. The new object is passed beside it.
#[derive(Clone, Copy)]
pub(crate) struct Attributes<'a> {
    pub(crate) state: &'a State,
    pub(crate) operation: Operation,
    /// The resource in the URL. For `scale`, `binding`, `eviction` and `token`, the object is of
    /// another kind.
    pub(crate) kind: Kind,
    pub(crate) schema: &'a ResourceSchema,
    pub(crate) subresource: Subresource,
    /// Until mutating admission is over, a name that is to be generated is empty.
    pub(crate) key: &'a Key,
    /// The stored object, for an update or a deletion.
    pub(crate) old: Option<&'a Value>,
    /// A deletion or a status write leaves a pod's or a workload's spec unread, unless a webhook or a
    /// policy may see it. It is then that of this state, and both objects have only its `nodeName`.
    pub(crate) unread_spec: Option<&'a Stored>,
    pub(crate) options: WriteOptions<'a>,
    pub(crate) now: Time,
}

impl<'a> Attributes<'a> {
    /// Whether it creates an object of the main resource.
    pub(crate) fn is_creation(&self) -> bool {
        self.operation == Operation::Create && self.subresource == Subresource::None
    }

    /// Who asks.
    pub(crate) fn user(&self) -> &'a UserInfo {
        self.options.context.map_or(UserInfo::api_server(), |context| &context.user)
    }

    /// Adds a `Warning` header to the response, even if the write is then refused.
    pub(crate) fn warn(&self, text: impl Into<String>) {
        self.options.warn([text.into()]);
    }

    pub(crate) fn old_spec(&self) -> Option<&'a Value> {
        self.old.map(|old| &old["spec"])
    }
}
