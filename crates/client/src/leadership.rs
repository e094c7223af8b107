//! Whether this process may write. Every request of a controller passes this one gate.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Instant, SystemTime};

use rollcall_objects::status::StatusError;
use rollcall_objects::{Reply, ResourceVersion};
use tokio::sync::watch;

/// For each resource, such as `replicasets.apps`, the latest version that a leader wrote.
pub type ResourceVersions = BTreeMap<String, ResourceVersion>;

/// The right to write. Clones share it.
#[derive(Clone, Debug)]
pub struct Leadership(watch::Sender<State>);

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    term: Term,
    /// What the caches must show before the first decision; none if only fresh lists will do.
    pub(crate) inherited: Option<ResourceVersions>,
    pub(crate) is_stopping: bool,
    /// How often the Lease's version has gone back, as it does when etcd is restored.
    pub(crate) restores: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Term {
    #[default]
    NotBegun,
    /// By two clocks: the first stops while the machine is suspended, and the second can be set.
    Until(Instant, SystemTime),
    Endless,
}

impl Leadership {
    /// For a process that is the only copy.
    pub fn unconditional() -> Self {
        Self(watch::Sender::new(State {
            term: Term::Endless,
            inherited: Some(ResourceVersions::new()),
            ..State::default()
        }))
    }

    /// For a process that must win an election first.
    pub fn by_election() -> Self {
        Self(watch::Sender::default())
    }

    /// Lets no new request go, and has each driver wait for its replies and end.
    pub fn stop(&self) {
        self.0.send_modify(|state| state.is_stopping = true);
    }

    /// Whether it holds at this instant.
    pub fn is_in_force(&self) -> bool {
        self.has_led() && !self.has_lapsed()
    }

    /// Abandons a request once the leadership has lapsed, so that one which has waited for a
    /// connection or a credential does not leave after that.
    pub(crate) async fn guard(&self, request: impl Future<Output = Reply>) -> Reply {
        let mut request = pin!(request);
        poll_fn(|context| match self.has_lapsed() {
            true => Poll::Ready(Err(StatusError::unanswered("the lease was not renewed in time"))),
            false => request.as_mut().poll(context),
        })
        .await
    }

    pub(crate) fn has_led(&self) -> bool {
        self.0.borrow().term != Term::NotBegun
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        matches!(self.0.borrow().term, Term::Until(end, time) if end <= Instant::now() || time <= SystemTime::now())
    }

    /// Only the first term inherits versions. The caller answers for it that no other copy has led
    /// since then.
    pub(crate) fn extend(&self, until: Instant, inherited: Option<ResourceVersions>) {
        let term =
            Term::Until(until, SystemTime::now() + until.saturating_duration_since(Instant::now()));
        self.0.send_modify(|state| {
            if std::mem::replace(&mut state.term, term) == Term::NotBegun {
                state.inherited = inherited;
            }
        });
    }

    pub(crate) fn note_restore(&self) {
        self.0.send_modify(|state| state.restores = state.restores.wrapping_add(1));
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<State> {
        self.0.subscribe()
    }
}
