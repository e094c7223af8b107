//! Tells a hiccup from a restore of etcd, after which the caches hold what never happened.
//!
//! Versions cannot tell. A watch from the future is silent, and once the restored etcd has
//! overtaken us the same watch works, or expires like any other. But a restore breaks every watch.
//! So when the oldest breaks, we ask the server to replay a change that we saw:
//!
//! ```text
//! we saw:    pod A changes at version 70
//! we ask:    watch pods, from version 69
//! the same:  pod A changes at version 70     the caches stand, and the watches go on
//! any other: silence, 410, another change    everything is listed afresh
//! ```
//!
//! The newest change decides, since an older one may be in the backup too.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use rollcall_engine::Backoff;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Identity, Kind, ResourceVersion};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::ApiClient;
use crate::decoding::Watcher;
use crate::status::{is_expired, is_from_the_future, within};

/// More than one, since the watch of one kind may be refused, or have a short history.
const CHANGES_ASKED: usize = 3;
const OPEN_TIMEOUT: Duration = Duration::from_secs(15);
/// A server that has the change sends it at once.
const REPLAY_TIMEOUT: Duration = Duration::from_secs(3);
/// A server that refuses all watches for this long may still answer lists.
const REFUSAL_TIMEOUT: Duration = Duration::from_secs(15);
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), cap: Duration::from_secs(2) };

/// The history from which one set of caches was filled. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct RestoreDetector(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// The latest change of each kind.
    last_changes: BTreeMap<Kind, Identity>,
    doubts_raised: u64,
    doubts_settled: u64,
    /// Numbered in the order of their opening.
    open_watches: BTreeSet<u64>,
    watches_opened: u64,
}

/// While it lives, a restore cannot pass unnoticed.
pub(crate) struct OpenWatch(RestoreDetector, u64);

impl State {
    fn is_in_doubt(&self) -> bool {
        self.doubts_settled < self.doubts_raised
    }
}

impl RestoreDetector {
    /// Notes a change. One that comes while in doubt may be from another history.
    pub(crate) fn remember(&self, kind: Kind, change: Identity) {
        // A watch from version 0 would replay nothing, and make up a change for every object.
        if change.version > ResourceVersion(1) && !self.is_in_doubt() {
            self.quietly(|state| drop(state.last_changes.insert(kind, change)));
        }
    }

    pub(crate) fn doubt(&self) {
        self.0.send_modify(|state| state.doubts_raised += 1);
    }

    /// For a watch that cannot be opened. Any other that is open would break in a restore.
    pub(crate) fn doubt_unless_watched(&self) {
        if self.0.borrow().open_watches.is_empty() {
            self.doubt();
        }
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.0.borrow().is_in_doubt()
    }

    /// Ends once there is no doubt.
    pub(crate) async fn settled(&self) {
        self.until(|state| !state.is_in_doubt()).await;
    }

    pub(crate) fn open_watch(&self) -> OpenWatch {
        let number = self.0.borrow().watches_opened;
        self.quietly(|state| {
            state.open_watches.insert(number);
            state.watches_opened += 1;
        });
        OpenWatch(self.clone(), number)
    }

    /// Settles each doubt that is raised. Ends with the first that the server cannot dispel.
    pub(crate) async fn settle_doubts(self, server: ApiClient) {
        loop {
            self.until(State::is_in_doubt).await;
            let raised = self.0.borrow().doubts_raised;
            if !self.is_continued_by(&server).await {
                // A server that breaks every watch at once must not be listed in a tight loop.
                return sleep(BACKOFF.first).await;
            }
            self.0.send_modify(|state| state.doubts_settled = raised);
        }
    }

    async fn is_continued_by(&self, server: &ApiClient) -> bool {
        let mut last_changes: Vec<_> = self.0.borrow().last_changes.clone().into_iter().collect();
        last_changes.sort_by_key(|(_, change)| Reverse(change.version));
        last_changes.truncate(CHANGES_ASKED);
        let mut refused_since = None;
        for round in 1..u32::MAX {
            // The connections that we have may be dead.
            let server = server.with_own_connections();
            let mut replays: FuturesOrdered<_> =
                last_changes.iter().map(|(kind, change)| replays(&server, *kind, change)).collect();
            let mut trouble = None;
            while let Some(outcome) = replays.next().await {
                match outcome {
                    Ok(is_the_same) => return is_the_same,
                    Err(failure) if is_from_the_future(&failure) => return false,
                    Err(failure) if is_expired(&failure) => {}
                    Err(failure) => trouble = Some(failure),
                }
            }
            let Some(failure) = trouble else { break };
            if !failure.was_not_sent()
                && refused_since.get_or_insert_with(Instant::now).elapsed() > REFUSAL_TIMEOUT
            {
                break;
            }
            let asked = failure.retry_after.unwrap_or_default().min(REFUSAL_TIMEOUT);
            sleep(BACKOFF.after(round).max(asked)).await;
        }
        false
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        let mut state = self.0.subscribe();
        while !holds(&state.borrow_and_update()) && state.changed().await.is_ok() {}
    }

    /// Makes a change for which nobody waits.
    fn quietly(&self, change: impl FnOnce(&mut State)) {
        self.0.send_if_modified(|state| {
            change(state);
            false
        });
    }
}

impl OpenWatch {
    /// Raises a doubt, unless an older watch is still open, which a restore would break too.
    pub(crate) fn broke(self) {
        if self.0.0.borrow().open_watches.first() == Some(&self.1) {
            self.0.doubt();
        }
    }
}

impl Drop for OpenWatch {
    fn drop(&mut self) {
        self.0.quietly(|state| {
            state.open_watches.remove(&self.1);
        });
    }
}

async fn replays(server: &ApiClient, kind: Kind, change: &Identity) -> Result<bool, StatusError> {
    let opening =
        Watcher::open(server, kind, ResourceVersion(change.version.0 - 1), OPEN_TIMEOUT.as_secs());
    let mut events = within(OPEN_TIMEOUT, opening).await?;
    let Ok(first) = timeout(REPLAY_TIMEOUT, events.next()).await else { return Ok(false) };
    let (_, replayed) = first?.ok_or_else(|| StatusError::unanswered("the watch ended at once"))?;
    Ok(replayed == *change)
}
