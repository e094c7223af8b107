//! Lists one kind and then watches it, for ever.

use std::time::Duration;

use http::Method;
use rollcall_engine::{Backoff, Update};
use rollcall_objects::{Failure, Kind, Version};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep};

use crate::Server;
use crate::reading::{Event, Events, Received, Scope, best_format};
use crate::server::{broken, collection_path};

/// A server sends no bookmark while nothing changes. But it ends a watch on time, so one that is
/// silent for longer is dead.
const WATCH_SECONDS: u32 = 30;
const LONGEST_SILENCE: Duration = Duration::from_secs(45);
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), cap: Duration::from_secs(5) };

/// An [`Update`] on its way to the engine.
pub(crate) enum News {
    /// The list is requested only once the engine has confirmed that it knows.
    ListBegins(oneshot::Sender<()>),
    Listed(Received),
    ListEnded(Version),
    Changed(Received),
    Deleted(Received),
    Bookmark(Version),
}

impl News {
    pub(crate) fn update(&self) -> Update<'_> {
        match self {
            Self::ListBegins(_) => Update::ListBegan,
            Self::Listed(object) => Update::Listed(object.encoded()),
            Self::ListEnded(version) => Update::ListEnded(*version),
            Self::Changed(object) => Update::Changed(object.encoded()),
            Self::Deleted(object) => Update::Deleted(object.encoded()),
            Self::Bookmark(version) => Update::Bookmark(*version),
        }
    }
}

pub(crate) struct Feed {
    server: Server,
    kind: Kind,
    engine: mpsc::Sender<(Kind, News)>,
    /// Where the watch goes on from; none if a list is needed first.
    reached: Option<Version>,
    failures: u32,
    is_up: bool,
    /// Whether the log says that it is down.
    is_reported: bool,
}

impl Feed {
    pub(crate) fn new(server: Server, kind: Kind, engine: mpsc::Sender<(Kind, News)>) -> Self {
        server.metrics().feeds.inc();
        let mut feed = Self {
            server,
            kind,
            engine,
            reached: None,
            failures: 0,
            is_up: true,
            is_reported: false,
        };
        feed.set_up(false);
        feed
    }

    fn set_up(&mut self, is_up: bool) {
        let metrics = self.server.metrics();
        metrics.broken_feeds.inc_by(i64::from(self.is_up) - i64::from(is_up));
        metrics.set_following(self.kind, is_up);
        self.is_up = is_up;
    }

    pub(crate) async fn run(mut self) {
        while !self.engine.is_closed() {
            let result = match self.reached {
                None => self.list().await,
                Some(version) => self.watch(version).await,
            };
            if let Err(failure) = result {
                self.set_up(false);
                let delay = self.note(&failure);
                sleep(delay).await;
            }
        }
    }

    /// Takes note of a failure, and says how long to wait.
    fn note(&mut self, failure: &Failure) -> Duration {
        let is_out_of_reach = failure.code == Some(410)
            || failure.causes.iter().any(|it| *it == "ResourceVersionTooLarge");
        if is_out_of_reach {
            self.reached = None;
            tracing::debug!("listing {} again: {failure}", self.kind.plural());
            return BACKOFF.first;
        }
        if !std::mem::replace(&mut self.is_reported, true) {
            tracing::warn!("cannot follow {}, and will keep trying: {failure}", self.kind.plural());
        }
        self.failures = self.failures.saturating_add(1);
        BACKOFF.after(self.failures).max(failure.retry_after.unwrap_or_default())
    }

    async fn list(&mut self) -> Result<(), Failure> {
        let (confirm, confirmed) = oneshot::channel();
        self.tell(News::ListBegins(confirm)).await?;
        confirmed.await.map_err(broken)?;
        let (kind, engine) = (self.kind, self.engine.clone());
        let deliver = move |item| {
            let engine = engine.clone();
            async move { engine.send((kind, News::Listed(item))).await.map_err(broken) }
        };
        let version =
            self.server.list_in(best_format(kind), kind, Scope::default(), deliver).await?;
        self.reached = Some(version);
        self.tell(News::ListEnded(version)).await
    }

    async fn watch(&mut self, from: Version) -> Result<(), Failure> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={WATCH_SECONDS}&resourceVersion={from}",
            collection_path(self.kind, ""),
        );
        let connections = self.server.connections.clone();
        let opening = self.server.open(Method::GET, &path, best_format(self.kind), String::new());
        let mut events =
            Events::new(self.kind, connections.within(LONGEST_SILENCE, opening).await?);
        let began = Instant::now();
        self.set_up(true);
        if std::mem::take(&mut self.is_reported) {
            tracing::info!("following {} again", self.kind.plural());
        }
        while let Some((event, version)) =
            connections.within(LONGEST_SILENCE, events.next()).await?
        {
            self.tell(match event {
                Event::Changed(object) => News::Changed(object),
                Event::Deleted(object) => News::Deleted(object),
                Event::Bookmark => News::Bookmark(version),
            })
            .await?;
            self.reached = Some(version);
            self.failures = 0;
        }
        // A server that is shutting down ends each watch at once.
        sleep(BACKOFF.first.saturating_sub(began.elapsed())).await;
        Ok(())
    }

    async fn tell(&self, news: News) -> Result<(), Failure> {
        self.engine.send((self.kind, news)).await.map_err(broken)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.server.metrics().broken_feeds.dec_by((!self.is_up).into());
        self.server.metrics().feeds.dec();
    }
}
