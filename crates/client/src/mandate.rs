//! Whether this process may write. Every request of a controller passes this one gate.

use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

use rollcall_objects::Version;
use tokio::sync::watch;

/// For each resource, such as `replicasets.apps`, the latest version that a leader wrote.
pub type Marks = BTreeMap<String, Version>;

/// The right to write. Clones share it.
#[derive(Clone, Debug)]
pub struct Mandate(watch::Sender<State>);

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    term: Term,
    /// What the caches must show before the first decision; none if only fresh lists will do.
    pub(crate) inherited: Option<Marks>,
    pub(crate) is_stopping: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Term {
    #[default]
    NotBegun,
    /// By two clocks: the first stops while the machine is suspended, and the second can be set.
    Until(Instant, SystemTime),
    Endless,
}

impl Mandate {
    /// For a process that has no rival.
    pub fn unconditional() -> Self {
        Self(watch::Sender::new(State {
            term: Term::Endless,
            inherited: Some(Marks::new()),
            is_stopping: false,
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

    pub(crate) fn has_led(&self) -> bool {
        self.0.borrow().term != Term::NotBegun
    }

    pub(crate) fn has_lapsed(&self) -> bool {
        matches!(self.0.borrow().term, Term::Until(end, time) if end <= Instant::now() || time <= SystemTime::now())
    }

    /// Ends at the instant when it lapses.
    pub(crate) async fn lapse(&self) {
        let mut state = self.subscribe();
        while !self.has_lapsed() {
            let term = state.borrow_and_update().term;
            match term {
                Term::Until(end, _) => tokio::time::sleep_until(end.into()).await,
                _ if state.changed().await.is_ok() => {}
                _ => return,
            }
        }
    }

    /// A mandate that has lapsed stays so: another copy may have led meanwhile.
    pub(crate) fn extend(&self, until: Instant, inherited: Option<Marks>) {
        let term =
            Term::Until(until, SystemTime::now() + until.saturating_duration_since(Instant::now()));
        match (self.has_led(), self.has_lapsed()) {
            (false, _) => {
                self.0.send_modify(|state| (state.term, state.inherited) = (term, inherited))
            }
            (true, false) => self.0.send_modify(|state| state.term = term),
            (true, true) => {}
        }
    }

    pub(crate) fn subscribe(&self) -> watch::Receiver<State> {
        self.0.subscribe()
    }
}
