//! Lists one kind and then watches it, for ever.

use std::ops::Range;
use std::time::Duration;

use rollcall_engine::{Backoff, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Identity, Kind, ResourceVersion};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use crate::api_client::REQUEST_TIMEOUT;
use crate::decoding::{RawObject, WatchEvent, Watcher, best_format};
use crate::list::Pager;
use crate::restore::RestoreDetector;
use crate::status::{broken, is_expired, is_from_the_future, within};
use crate::{ApiClient, ListScope};

/// As in client-go. They differ, so that the watches of all kinds never end together.
const WATCH_SECONDS: Range<u64> = 300..600;
/// How far from its time a watch may end, and still have been ended by the server's timer.
const ON_TIME: Duration = Duration::from_secs(2);
/// As in client-go, a watch that ends this soon and brings nothing has failed.
const VERY_SHORT_WATCH: Duration = Duration::from_secs(1);
/// After so many failures in a row, a watch or a later page is given up for a new list.
const FAILURES_PER_RELIST: u32 = 6;
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), cap: Duration::from_secs(5) };

/// An [`Update`] on its way to the engine.
pub(crate) enum Delta {
    /// The list is requested only once the engine has confirmed that it knows.
    ListBegins {
        is_relist: bool,
        confirm: oneshot::Sender<()>,
    },
    /// With its identity, unless that cannot be read.
    Listed(RawObject, Option<Identity>),
    /// With the version of the list, and the highest of its objects.
    ListEnded {
        version: ResourceVersion,
        newest: ResourceVersion,
    },
    Changed(RawObject, Identity),
    Deleted(RawObject, Identity),
    Bookmark(ResourceVersion),
}

impl Delta {
    pub(crate) fn update(&self) -> Update<'_> {
        match self {
            Self::ListBegins { is_relist: false, .. } => Update::ListBegan,
            Self::ListBegins { is_relist: true, .. } => Update::RelistBegan,
            Self::Listed(object, identity) => {
                Update::Listed(identity.iter().fold(object.encoded(), Encoded::known_as))
            }
            Self::ListEnded { version, .. } => Update::ListEnded(*version),
            Self::Changed(object, identity) => Update::Changed(object.encoded().known_as(identity)),
            Self::Deleted(object, identity) => Update::Deleted(object.encoded().known_as(identity)),
            Self::Bookmark(version) => Update::Bookmark(*version),
        }
    }
}

pub(crate) struct Reflector {
    server: ApiClient,
    kind: Kind,
    restore_detector: RestoreDetector,
    engine: mpsc::Sender<(Kind, Delta)>,
    /// How far the list and the watch have come.
    last_sync_resource_version: ResourceVersion,
    failures: u32,
    /// Lists in a row that no working watch has followed.
    relists: u32,
    /// Whether the server may have been away since the last list or watch.
    has_lost_touch: bool,
    is_up: bool,
    /// Whether the log says that it is down.
    is_reported: bool,
}

impl Reflector {
    pub(crate) fn new(
        server: &ApiClient,
        kind: Kind,
        restore_detector: RestoreDetector,
        engine: mpsc::Sender<(Kind, Delta)>,
    ) -> Self {
        server.metrics().reflectors.inc();
        let mut reflector = Self {
            server: server.with_own_connections(),
            kind,
            restore_detector,
            engine,
            last_sync_resource_version: ResourceVersion::default(),
            failures: 0,
            relists: 0,
            has_lost_touch: false,
            is_up: true,
            is_reported: false,
        };
        reflector.set_up(false);
        reflector
    }

    /// Ends only when the engine has gone.
    pub(crate) async fn run(mut self) {
        let mut is_relist = false;
        while self.list(is_relist).await.is_ok() {
            is_relist = self.watch_until_expiry().await;
        }
    }

    async fn list(&mut self, is_relist: bool) -> Result<(), StatusError> {
        let (kind, engine) = (self.kind, self.engine.clone());
        let mut pager = Pager::new(kind, ListScope::default(), best_format(kind));
        let mut newest = Identity::default();
        let version = loop {
            // What came before a first page may since have been deleted.
            if pager.is_at_start() {
                newest = Identity::default();
                let (confirm, confirmed) = oneshot::channel();
                self.tell(Delta::ListBegins { is_relist, confirm }).await?;
                confirmed.await.map_err(broken)?;
            }
            let page = pager.next_page(&self.server, |item| {
                // The engine reports an object that cannot be read.
                let identity = item.encoded().identity().ok();
                if let Some(identity) = identity.as_ref().filter(|it| it.version > newest.version) {
                    newest = identity.clone();
                }
                async { engine.send((kind, Delta::Listed(item, identity))).await.map_err(broken) }
            });
            match page.await {
                Ok(Some(version)) => break version,
                Ok(None) => self.failures = 0,
                Err(failure) => {
                    self.back_off(&failure).await;
                    // The token may be from before a restore, which no error would say.
                    if !failure.is_throttling() && self.failures >= FAILURES_PER_RELIST {
                        pager.start_over();
                    }
                }
            }
        };
        (self.last_sync_resource_version, self.failures, self.has_lost_touch) = (version, 0, false);
        self.tell(Delta::ListEnded { version, newest: newest.version }).await?;
        self.restore_detector.remember(kind, newest);
        Ok(())
    }

    /// Says whether the cache can be trusted during the list that must follow.
    async fn watch_until_expiry(&mut self) -> bool {
        loop {
            let Err(failure) = self.watch().await else { continue };
            self.set_up(false);
            if is_expired(&failure) || is_from_the_future(&failure) {
                tracing::debug!("listing {} again: {failure}", self.kind.plural());
                if is_from_the_future(&failure) {
                    self.restore_detector.doubt();
                }
                self.rule_out_restore().await;
                self.relists = self.relists.saturating_add(1);
                sleep(BACKOFF.after(self.relists)).await;
                return is_expired(&failure);
            }
            if !failure.is_throttling() {
                self.has_lost_touch = true;
                self.restore_detector.doubt_unless_watched();
            }
            self.back_off(&failure).await;
            let list_may_help = !failure.was_not_sent() && !failure.is_throttling();
            if list_may_help && self.failures >= FAILURES_PER_RELIST {
                self.rule_out_restore().await;
                return true;
            }
        }
    }

    /// Opens a watch, or resumes one, from the last version that was seen.
    async fn watch(&mut self) -> Result<(), StatusError> {
        let (sent, lifetime) = (Instant::now(), Duration::from_secs(fastrand::u64(WATCH_SECONDS)));
        let opening = Watcher::open(
            &self.server,
            self.kind,
            self.last_sync_resource_version,
            lifetime.as_secs(),
        );
        let events = within(REQUEST_TIMEOUT, opening).await?;
        let opened = Instant::now();
        self.rule_out_restore().await;
        let (open, start) = (self.restore_detector.open_watch(), self.last_sync_resource_version);
        self.set_up(true);
        if std::mem::take(&mut self.is_reported) {
            tracing::info!("following {} again", self.kind.plural());
        }
        let outcome = within(lifetime + REQUEST_TIMEOUT, self.forward(events)).await;
        if self.last_sync_resource_version == start && opened.elapsed() < VERY_SHORT_WATCH {
            return outcome.and(Err(StatusError::unanswered("the watch ended at once")));
        }
        (self.failures, self.relists) = (0, 0);
        let on_time = sent + lifetime - ON_TIME..opened + lifetime + ON_TIME;
        if outcome.as_ref().map_or_else(is_expired, |()| on_time.contains(&Instant::now())) {
            return outcome;
        }
        open.broke();
        self.set_up(false);
        outcome?;
        // A server that is shutting down ends each watch at once.
        sleep(BACKOFF.first.saturating_sub(opened.elapsed())).await;
        Ok(())
    }

    async fn forward(&mut self, mut events: Watcher) -> Result<(), StatusError> {
        while let Some((event, identity)) = events.next().await? {
            let version = identity.version;
            if !matches!(event, WatchEvent::Bookmark) {
                self.restore_detector.remember(self.kind, identity.clone());
            }
            self.tell(match event {
                WatchEvent::Changed(object) => Delta::Changed(object, identity),
                WatchEvent::Deleted(object) => Delta::Deleted(object, identity),
                WatchEvent::Bookmark => Delta::Bookmark(version),
            })
            .await?;
            self.last_sync_resource_version = version;
        }
        Ok(())
    }

    /// Ends once the server that has just answered is known to go on from our caches.
    async fn rule_out_restore(&mut self) {
        if std::mem::take(&mut self.has_lost_touch) {
            self.restore_detector.doubt_unless_watched();
        }
        self.restore_detector.settled().await;
    }

    async fn back_off(&mut self, failure: &StatusError) {
        if !std::mem::replace(&mut self.is_reported, true) {
            tracing::warn!("cannot follow {}, and will keep trying: {failure}", self.kind.plural());
        }
        self.failures = self.failures.saturating_add(1);
        sleep(BACKOFF.after(self.failures).max(failure.retry_after.unwrap_or_default())).await;
    }

    fn set_up(&mut self, is_up: bool) {
        let metrics = self.server.metrics();
        metrics.broken_reflectors.inc_by(i64::from(self.is_up) - i64::from(is_up));
        metrics.set_following(self.kind, is_up);
        self.is_up = is_up;
    }

    async fn tell(&self, delta: Delta) -> Result<(), StatusError> {
        self.engine.send((self.kind, delta)).await.map_err(broken)
    }
}

impl Drop for Reflector {
    fn drop(&mut self) {
        self.server.metrics().broken_reflectors.dec_by((!self.is_up).into());
        self.server.metrics().reflectors.dec();
    }
}
