//! The loop between the engine and a server.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rollcall_engine::{Engine, Lane};
use rollcall_objects::Request;
use tokio::time::{Instant, interval, sleep_until, timeout_at};

use crate::informers::Informers;
use crate::rate_limiter::RateLimiter;
use crate::{ApiClient, Leadership, RateLimit, ResourceVersions, wall_clock};

const MOST_IN_FLIGHT_PER_LANE: usize = 16;
/// Deadlines are on the wall clock, which may be set while we sleep.
const TICK: Duration = Duration::from_secs(1);
/// A turn of the loop that takes this long means that the process was frozen.
const FROZEN_AFTER: Duration = Duration::from_secs(3);
/// How long a new leader waits for its watches to show its predecessor's writes.
const CATCH_UP_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the requests in flight may take after [`Leadership::stop`].
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

struct LaneClient {
    server: ApiClient,
    limiter: RateLimiter,
    in_flight: usize,
}

/// What a driver leaves behind when it stops.
#[derive(Debug)]
pub enum Handover {
    /// All its writes are settled, and these are their versions.
    Settled(ResourceVersions),
    /// A successor must list afresh.
    Unknown,
    /// A write may yet land, so no successor should begin for a while.
    WritesAdrift,
}

/// Runs the engine's controllers against the server, for as long as the leadership allows.
///
/// It outlasts any outage of the server. `visit` gets the engine after each round of decisions,
/// and at least once a second.
/// After [`Leadership::stop`] it ends, once its requests are answered or 5 s have passed.
pub async fn drive(
    mut engine: Engine,
    server: &ApiClient,
    limit: RateLimit,
    leadership: &Leadership,
    visit: impl FnMut(&mut Engine),
) -> Handover {
    let mut informers = Informers::start(&mut engine, server, leadership);
    // Lists that begin under the leadership show every write of earlier leaders.
    if !leadership.has_led() {
        match stand_by(&mut engine, &mut informers, leadership).await {
            None => return Handover::Unknown,
            Some(false) => informers.list_afresh(&mut engine),
            Some(true) => {}
        }
    }
    lead(&mut engine, &mut informers, server, limit, leadership, visit).await
}

/// Keeps the caches warm until the leadership begins, and says whether they can be relied on then.
/// Gives nothing if it is stopped first.
async fn stand_by(
    engine: &mut Engine,
    informers: &mut Informers,
    leadership: &Leadership,
) -> Option<bool> {
    let mut state = leadership.subscribe();
    while !leadership.has_led() {
        if state.borrow_and_update().is_stopping {
            return None;
        }
        tokio::select! {
            () = informers.deliver(engine) => {}
            Ok(()) = state.changed() => {}
        }
    }
    let versions = state.borrow().inherited.clone().filter(|_| engine.is_synced());
    let Some(versions) = versions else { return Some(false) };
    // The watches may be dead without our knowing yet, and the versions cannot tell.
    informers.restore_detector().doubt();
    for kind in engine.kinds() {
        engine.expect_up_to(
            kind,
            versions.get(&kind.qualified_plural()).copied().unwrap_or_default(),
        );
    }
    let catch_up = async {
        while !engine.has_caught_up() {
            informers.deliver(engine).await;
        }
    };
    Some(tokio::time::timeout(CATCH_UP_TIMEOUT, catch_up).await.is_ok())
}

async fn lead(
    engine: &mut Engine,
    informers: &mut Informers,
    server: &ApiClient,
    limit: RateLimit,
    leadership: &Leadership,
    mut visit: impl FnMut(&mut Engine),
) -> Handover {
    let new_client = || LaneClient {
        server: server.with_own_connections(),
        limiter: RateLimiter::new(limit, Instant::now()),
        in_flight: 0,
    };
    let mut clients = BTreeMap::new();
    let (mut replies, mut state, mut ticks) =
        (FuturesUnordered::new(), leadership.subscribe(), interval(TICK));
    let mut last_turn = Instant::now();
    while !state.borrow_and_update().is_stopping {
        let (now, instant) = (wall_clock(), Instant::now());
        if instant - std::mem::replace(&mut last_turn, instant) > FROZEN_AFTER {
            informers.restore_detector().doubt();
        }
        let is_in_doubt = informers.are_in_doubt();
        if !is_in_doubt {
            engine.advance(now);
        }
        visit(engine);
        informers.follow_kinds(engine);
        let lanes = engine.lanes();
        clients
            .retain(|lane, client: &mut LaneClient| client.in_flight > 0 || lanes.contains(lane));
        for lane in lanes {
            let client = clients.entry(lane).or_insert_with(new_client);
            while client.in_flight < MOST_IN_FLIGHT_PER_LANE
                && client.limiter.blocked_until(instant).is_none()
                && !is_in_doubt
                && leadership.is_in_force()
                && let Some((ticket, request)) = engine.poll_request(lane, now)
            {
                let Request { kind, key, action } = &request;
                tracing::debug!(
                    "{} {kind} {key} {}",
                    action.verb(),
                    action.subresource().unwrap_or("")
                );
                client.limiter.take(instant);
                client.in_flight += 1;
                let server = client.server.clone();
                replies.push(async move {
                    (lane, ticket, leadership.guard(server.execute(request)).await)
                });
            }
        }
        let deadline = engine.next_deadline().filter(|_| !is_in_doubt);
        let until_deadline = deadline.map_or(TICK, |deadline| deadline.since(now).min(TICK));
        let unblockings =
            clients.values().filter_map(|client| client.limiter.blocked_until(instant));
        tokio::select! {
            Some((lane, ticket, reply)) = replies.next() => {
                clients.entry(lane).and_modify(|client| client.in_flight -= 1);
                engine.handle_reply(ticket, reply, wall_clock());
            }
            () = informers.deliver(engine) => {}
            () = sleep_until(unblockings.fold(instant + until_deadline, Instant::min)) => {}
            _ = ticks.tick() => server.metrics().take_from(engine),
            Ok(()) = state.changed() => {}
        }
    }

    let deadline = Instant::now() + DRAIN_TIMEOUT;
    while let Ok(Some((lane, ticket, reply))) = timeout_at(deadline, replies.next()).await {
        clients.entry(lane).and_modify(|client| client.in_flight -= 1);
        engine.handle_reply(ticket, reply, wall_clock());
    }
    // A late event misleads no successor.
    let is_unanswered =
        |(lane, client): (&Lane, &LaneClient)| client.in_flight > 0 && *lane != Lane::EVENTS;
    if clients.iter().any(is_unanswered) { Handover::WritesAdrift } else { handover(engine) }
}

fn handover(engine: &Engine) -> Handover {
    let versions = engine.written_up_to().map(|(kind, version)| (kind.qualified_plural(), version));
    if engine.has_writes_adrift() {
        Handover::WritesAdrift
    } else if engine.has_writes_in_doubt() || !engine.is_synced() {
        Handover::Unknown
    } else {
        Handover::Settled(versions.collect())
    }
}
