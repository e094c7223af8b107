//! The loop between the engine and a server. The clock is read here, and nowhere below.

use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use rollcall_engine::{Engine, Lane};
use rollcall_objects::{Identity, Kind, Request, Time};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep_until, timeout_at};

use crate::feed::{Feed, News};
use crate::limiter::Limiter;
use crate::{Mandate, Marks, RateLimit, Server};

/// When the engine falls this far behind, the watches wait.
const NEWS_BACKLOG: usize = 64;
const MOST_IN_FLIGHT_PER_LANE: usize = 16;
/// Deadlines are on the wall clock, which may be set while we sleep.
const TICK: Duration = Duration::from_secs(1);
/// How long a new leader waits for its watches to show its predecessor's writes.
const CATCH_UP_PATIENCE: Duration = Duration::from_secs(2);
/// How long the requests in flight may take after [`Mandate::stop`].
const DRAIN_PATIENCE: Duration = Duration::from_secs(5);

struct Outlet {
    lane: Lane,
    limiter: Limiter,
    in_flight: usize,
}

/// What a driver leaves behind when it stops.
#[derive(Debug)]
pub enum Legacy {
    /// All its writes are settled, and these are their marks.
    Marks(Marks),
    /// A successor must list afresh.
    Unknown,
    /// A write may yet land, so no successor should begin for a while.
    WritesAdrift,
}

/// Runs the engine's controllers against the server, for as long as the mandate allows.
///
/// It outlasts any outage of the server. `visit` gets the engine after each round of decisions.
/// After [`Mandate::stop`] it ends, once its requests are answered or 5 s have passed.
pub async fn drive(
    mut engine: Engine,
    server: &Server,
    limit: RateLimit,
    mandate: &Mandate,
    visit: impl FnMut(&mut Engine),
) -> Legacy {
    let mut feeds = Feeds::start(&mut engine, server);
    // Lists that begin under the mandate show every write of earlier leaders.
    if !mandate.has_led() {
        match stand_by(&mut engine, &mut feeds, mandate).await {
            None => return Legacy::Unknown,
            Some(false) => feeds = Feeds { marks_lists: true, ..Feeds::start(&mut engine, server) },
            Some(true) => {}
        }
    }
    lead(&mut engine, &mut feeds, server, limit, mandate, visit).await
}

/// The lists and watches of all the kinds that an engine reads.
struct Feeds {
    running: futures_util::future::BoxFuture<'static, Vec<()>>,
    news: mpsc::Receiver<(Kind, News)>,
    batch: Vec<(Kind, News)>,
    /// After a leader that left no marks, what we list stands for its writes in those that we leave.
    marks_lists: bool,
}

impl Feeds {
    fn start(engine: &mut Engine, server: &Server) -> Self {
        let (sender, news) = mpsc::channel(NEWS_BACKLOG);
        let feeds = engine.kinds().into_iter().map(|kind| {
            engine.handle_update(kind, rollcall_engine::Update::ListBegan, wall_clock());
            Feed::new(server.clone(), kind, sender.clone()).run()
        });
        Self { running: Box::pin(join_all(feeds)), news, batch: Vec::new(), marks_lists: false }
    }

    /// Waits for news, and hands it to the engine.
    async fn deliver(&mut self, engine: &mut Engine) {
        tokio::select! {
            1.. = self.news.recv_many(&mut self.batch, NEWS_BACKLOG) => {}
            // Only an engine that reads nothing has feeds that end.
            _ = &mut self.running => self.running = Box::pin(std::future::pending()),
        }
        let was_synced = engine.is_synced();
        for (kind, news) in self.batch.drain(..) {
            engine.handle_update(kind, news.update(), wall_clock());
            if self.marks_lists
                && let News::Listed(object) = &news
                && let Ok(Identity { version, .. }) = object.encoded().identity()
            {
                engine.expect_up_to(kind, version);
            }
            if let News::ListBegins(confirm) = news
                && confirm.send(()).is_err()
            {
                tracing::debug!("the feed of {} has stopped", kind.plural());
            }
        }
        if !was_synced && engine.is_synced() {
            self.marks_lists = false;
            tracing::info!("caches are filled");
        }
    }
}

/// Keeps the caches warm until the mandate begins, and says whether they can be relied on then.
/// Gives nothing if it is stopped first.
async fn stand_by(engine: &mut Engine, feeds: &mut Feeds, mandate: &Mandate) -> Option<bool> {
    let mut state = mandate.subscribe();
    while !mandate.has_led() {
        if state.borrow_and_update().is_stopping {
            return None;
        }
        tokio::select! {
            () = feeds.deliver(engine) => {}
            Ok(()) = state.changed() => {}
        }
    }
    let Some(marks) = state.borrow().inherited.clone() else { return Some(false) };
    for kind in engine.kinds() {
        engine.expect_up_to(kind, marks.get(&kind.qualified_plural()).copied().unwrap_or_default());
    }
    let catch_up = async {
        while !engine.has_caught_up() {
            feeds.deliver(engine).await;
        }
    };
    Some(tokio::time::timeout(CATCH_UP_PATIENCE, catch_up).await.is_ok())
}

async fn lead(
    engine: &mut Engine,
    feeds: &mut Feeds,
    server: &Server,
    limit: RateLimit,
    mandate: &Mandate,
    mut visit: impl FnMut(&mut Engine),
) -> Legacy {
    let outlet = |lane| Outlet { lane, limiter: Limiter::new(limit, Instant::now()), in_flight: 0 };
    let mut outlets: Vec<_> = engine.lanes().into_iter().map(outlet).collect();
    let (mut replies, mut state, mut ticks) =
        (FuturesUnordered::new(), mandate.subscribe(), interval(TICK));
    while !state.borrow_and_update().is_stopping {
        let (now, instant) = (wall_clock(), Instant::now());
        engine.advance(now);
        visit(engine);
        for (index, outlet) in outlets.iter_mut().enumerate() {
            while outlet.in_flight < MOST_IN_FLIGHT_PER_LANE
                && outlet.limiter.blocked_until(instant).is_none()
                && mandate.is_in_force()
                && let Some((ticket, request)) = engine.poll_request(outlet.lane, now)
            {
                let Request { kind, key, action } = &request;
                tracing::debug!(
                    "{} {kind} {key} {}",
                    action.verb(),
                    action.subresource().unwrap_or("")
                );
                outlet.limiter.take(instant);
                outlet.in_flight += 1;
                replies.push(async move { (index, ticket, server.execute(request).await) });
            }
        }
        let until_deadline = engine.next_deadline().map_or(TICK, |it| it.since(now).min(TICK));
        let unblockings = outlets.iter().filter_map(|outlet| outlet.limiter.blocked_until(instant));
        tokio::select! {
            Some((index, ticket, reply)) = replies.next() => {
                outlets[index].in_flight -= 1;
                engine.handle_reply(ticket, reply, wall_clock());
            }
            () = feeds.deliver(engine) => {}
            () = sleep_until(unblockings.fold(instant + until_deadline, Instant::min)) => {}
            _ = ticks.tick() => server.metrics().take_from(engine),
            Ok(()) = state.changed() => {}
        }
    }

    let deadline = Instant::now() + DRAIN_PATIENCE;
    while let Ok(Some((index, ticket, reply))) = timeout_at(deadline, replies.next()).await {
        outlets[index].in_flight -= 1;
        engine.handle_reply(ticket, reply, wall_clock());
    }
    // A late event misleads no successor.
    let is_unanswered = |it: &Outlet| it.in_flight > 0 && it.lane != Lane::EVENTS;
    if outlets.iter().any(is_unanswered) { Legacy::WritesAdrift } else { legacy(engine) }
}

fn legacy(engine: &Engine) -> Legacy {
    let marks = engine.written_up_to().map(|(kind, version)| (kind.qualified_plural(), version));
    if engine.has_writes_adrift() {
        Legacy::WritesAdrift
    } else if engine.has_writes_in_doubt() || !engine.is_synced() {
        Legacy::Unknown
    } else {
        Legacy::Marks(marks.collect())
    }
}

/// The time of day.
pub fn wall_clock() -> Time {
    Time::default() + SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
