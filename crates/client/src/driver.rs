//! The loop between the engine and a server. The clock is read here, and nowhere below.

use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use rollcall_engine::{Engine, Lane};
use rollcall_objects::{Kind, Request, Time};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use crate::feed::{Feed, News};
use crate::limiter::Limiter;
use crate::{RateLimit, Server};

/// When the engine falls this far behind, the watches wait.
const NEWS_BACKLOG: usize = 256;
const MOST_IN_FLIGHT_PER_LANE: usize = 16;
/// Deadlines are on the wall clock, which may be set while we sleep.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

struct Outlet {
    lane: Lane,
    limiter: Limiter,
    in_flight: usize,
}

/// Runs the engine's controllers against the server until the future is dropped.
///
/// It outlasts any outage of the server, and logs when one begins and ends.
/// `visit` gets the engine after each round of decisions.
pub async fn drive(
    engine: Engine,
    server: Server,
    limit: RateLimit,
    visit: impl FnMut(&mut Engine),
) {
    let (sender, news) = mpsc::channel(NEWS_BACKLOG);
    let feeds = engine
        .kinds()
        .into_iter()
        .map(|kind| Feed::new(server.clone(), kind, sender.clone()).run());
    tokio::join!(join_all(feeds), turn(engine, &server, news, limit, visit));
}

async fn turn(
    mut engine: Engine,
    server: &Server,
    mut news: mpsc::Receiver<(Kind, News)>,
    limit: RateLimit,
    mut visit: impl FnMut(&mut Engine),
) {
    let outlet = |lane| Outlet { lane, limiter: Limiter::new(limit, Instant::now()), in_flight: 0 };
    let mut outlets: Vec<_> = engine.lanes().into_iter().map(outlet).collect();
    let mut replies = FuturesUnordered::new();
    let (mut batch, mut was_synced) = (Vec::new(), false);
    loop {
        let (now, instant) = (wall_clock(), Instant::now());
        engine.advance(now);
        visit(&mut engine);
        if !was_synced && engine.is_synced() {
            was_synced = true;
            tracing::info!("caches are filled, and every controller is at work");
        }
        for (index, outlet) in outlets.iter_mut().enumerate() {
            while outlet.in_flight < MOST_IN_FLIGHT_PER_LANE
                && outlet.limiter.blocked_until(instant).is_none()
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

        let until_deadline =
            engine.next_deadline().map_or(LONGEST_SLEEP, |it| it.since(now).min(LONGEST_SLEEP));
        let unblockings = outlets.iter().filter_map(|outlet| outlet.limiter.blocked_until(instant));
        tokio::select! {
            Some((index, ticket, reply)) = replies.next() => {
                outlets[index].in_flight -= 1;
                engine.handle_reply(ticket, reply, wall_clock());
            }
            1.. = news.recv_many(&mut batch, NEWS_BACKLOG) => {
                batch.drain(..).for_each(|(kind, news)| deliver(&mut engine, kind, news));
            }
            () = sleep_until(unblockings.fold(instant + until_deadline, Instant::min)) => {}
        }
    }
}

fn deliver(engine: &mut Engine, kind: Kind, news: News) {
    engine.handle_update(kind, news.update(), wall_clock());
    if let News::ListBegins(confirm) = news
        && confirm.send(()).is_err()
    {
        tracing::debug!("the feed of {} has stopped", kind.plural());
    }
}

/// The time of day.
pub fn wall_clock() -> Time {
    Time::default() + SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
