//! Leader election on a Lease.
//!
//! The leader writes until the renew deadline has passed since it *sent* its last successful
//! renewal. The others count the longer lease duration from when they *see* that renewal. So the
//! leader has stopped before another can begin, however slow the server is.
//!
//! It goes on trying a little longer, as long as client-go would. If the Lease then still names it,
//! nobody else has led, and it resumes.

mod machine;

use std::time::{Duration, Instant};

use http::Method;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, Reply, Request};
use tokio::time::sleep;

use self::machine::{Elector, Lease, Move};
use crate::api_client::JSON_PATCH;
use crate::paths::object_path;
use crate::status::{broken, is_transient, within};
use crate::{ApiClient, Leadership, ResourceVersions, wall_clock};

/// A standby looks this often, so that it acts within a second of a release. A request that
/// has failed is tried again as soon.
const SHORT_PERIOD: Duration = Duration::from_millis(400);
/// Time for a read and a write that are as slow as a leader can bear.
const RELEASE_TIMEOUT: Duration = Duration::from_secs(12);

/// How copies of rollcall choose the one that writes.
#[derive(Clone, Debug)]
pub struct LeaderElection {
    /// The Lease.
    pub lease: Key,
    /// What tells this copy from any other.
    pub identity: String,
    /// How long the others wait after a renewal.
    pub lease_duration: Duration,
    /// How long the leader goes on writing after one. It must be shorter.
    pub renew_deadline: Duration,
    /// How often it renews.
    pub retry_period: Duration,
}

/// One copy's part in an election.
struct Candidate<'a> {
    election: &'a LeaderElection,
    elector: Elector,
    server: ApiClient,
    leadership: &'a Leadership,
    last_logged: String,
}

/// How an attempt to take or renew the Lease has ended.
enum Renewal {
    /// By a write that was sent at this time.
    Won(Instant),
    HeldBy(String),
}

impl LeaderElection {
    /// Takes the Lease when it can, and keeps it. Ends, with the cause, when it has lost it.
    pub async fn campaign(&self, server: &ApiClient, leadership: &Leadership) -> String {
        let mut candidate = Candidate {
            election: self,
            elector: Elector::new(self.clone()),
            server: server.with_own_connections(),
            leadership,
            last_logged: String::new(),
        };
        let sent = candidate.acquire().await;
        match candidate.keep(sent).await {
            Some(holder) if !holder.is_empty() => format!("{holder:?} has taken it"),
            _ => format!("it was not renewed within {:?}", self.renew_deadline),
        }
    }

    /// Gives the Lease up, if this copy holds it, with the versions of a clean drain.
    pub async fn release(
        &self,
        server: &ApiClient,
        versions: Option<&ResourceVersions>,
    ) -> Result<(), StatusError> {
        let (elector, server) = (Elector::new(self.clone()), server.with_own_connections());
        let attempt = async || match self
            .read(&server)
            .await?
            .and_then(|lease| elector.release(&lease, versions))
        {
            Some(action) => self.send(&server, action).await.map(drop),
            None => Ok(()),
        };
        within(RELEASE_TIMEOUT, async {
            loop {
                match attempt().await {
                    // A renewal was still on its way.
                    Err(failure) if failure.is_conflict() => {}
                    Err(failure) if is_transient(&failure) && !failure.was_not_sent() => {
                        sleep(self.pause_after(&failure)).await;
                    }
                    outcome => return outcome,
                }
            }
        })
        .await
    }

    async fn read(&self, server: &ApiClient) -> Result<Option<Lease>, StatusError> {
        match self.send(server, Action::Get).await {
            Err(failure) if failure.is_not_found() => Ok(None),
            reply => serde_json::from_str(&reply?).map_err(broken),
        }
    }

    async fn send(&self, server: &ApiClient, action: Action) -> Reply {
        let request = Request { kind: Kind::LEASE, key: self.lease.clone(), action };
        within(self.request_timeout(), server.execute(request)).await
    }

    /// As in client-go: a request that hangs must leave time for another.
    fn request_timeout(&self) -> Duration {
        (self.renew_deadline / 2).max(Duration::from_secs(1))
    }

    /// No `Retry-After` is worth the Lease.
    fn pause_after(&self, failure: &StatusError) -> Duration {
        failure.retry_after.unwrap_or_default().max(SHORT_PERIOD).min(self.retry_period)
    }
}

impl Candidate<'_> {
    /// Gives the time at which the winning write was sent.
    async fn acquire(&mut self) -> Instant {
        loop {
            let outcome = self.claim().await;
            self.note(&outcome);
            let pause = match outcome {
                Ok(Renewal::Won(sent)) => return sent,
                Ok(Renewal::HeldBy(_)) => self.election.retry_period.min(SHORT_PERIOD),
                Err(failure) => self.election.pause_after(&failure),
            };
            sleep(pause).await;
        }
    }

    /// Ends when the Lease is lost, with its holder if that is known.
    async fn keep(&mut self, mut sent: Instant) -> Option<String> {
        let LeaderElection { retry_period, renew_deadline, .. } = *self.election;
        loop {
            let give_up = Instant::now() + retry_period + renew_deadline;
            let time_left = || give_up.checked_duration_since(Instant::now());
            sleep(retry_period.saturating_sub(sent.elapsed())).await;
            sent = loop {
                let outcome = within(time_left()?, self.renew()).await;
                // A process that was frozen wakes to an old answer.
                let time_left = time_left()?;
                self.note(&outcome);
                match outcome {
                    Ok(Renewal::Won(sent)) => break sent,
                    Ok(Renewal::HeldBy(holder)) => return Some(holder),
                    // However long the pause, there is one more try shortly before the end.
                    Err(failure) => {
                        let before_the_end = time_left.saturating_sub(SHORT_PERIOD);
                        let pause = before_the_end.max(SHORT_PERIOD / 4);
                        sleep(self.election.pause_after(&failure).min(pause)).await;
                    }
                }
            };
        }
    }

    async fn renew(&mut self) -> Result<Renewal, StatusError> {
        let path = object_path(Kind::LEASE, &self.election.lease);
        let (sent, patch) = (Instant::now(), self.elector.renewal(wall_clock()));
        let renewal = self.server.fetch_as(Method::PATCH, &path, JSON_PATCH, patch);
        match within(self.election.request_timeout(), renewal).await {
            // It is gone, or does not name us.
            Err(StatusError { code: Some(400 | 404 | 409 | 422), .. }) => self.claim().await,
            reply => Ok(self.win(&reply?, sent, None)),
        }
    }

    /// Reads the Lease, and takes it if it can.
    async fn claim(&mut self) -> Result<Renewal, StatusError> {
        let lease = self.election.read(&self.server).await?;
        lease.iter().for_each(|lease| self.observe(lease));
        let (sent, holder) = (Instant::now(), lease.as_ref().map_or("", Lease::holder));
        // Another copy may have led, and released it, since our leadership lapsed.
        if self.leadership.has_lapsed() && holder != self.election.identity {
            return Ok(Renewal::HeldBy(holder.to_owned()));
        }
        match self.elector.consider(lease.as_ref(), sent, wall_clock()) {
            Move::Yield(holder) => Ok(Renewal::HeldBy(holder)),
            Move::Claim(action, versions) => {
                let reply = self.election.send(&self.server, action).await?;
                Ok(self.win(&reply, sent, versions))
            }
        }
    }

    fn win(&mut self, reply: &str, sent: Instant, versions: Option<ResourceVersions>) -> Renewal {
        match serde_json::from_str(reply) {
            Ok(lease) => self.observe(&lease),
            Err(cause) => tracing::debug!("cannot read the lease that was written: {cause}"),
        }
        self.leadership.extend(sent + self.election.renew_deadline, versions);
        Renewal::Won(sent)
    }

    fn observe(&mut self, lease: &Lease) {
        if self.elector.observe(lease, Instant::now()) {
            self.leadership.note_restore();
        }
    }

    fn note(&mut self, outcome: &Result<Renewal, StatusError>) {
        let LeaderElection { identity, lease, .. } = self.election;
        let news = match outcome {
            Ok(Renewal::Won(_)) => format!("leading, as {identity}"),
            Ok(Renewal::HeldBy(_)) if self.leadership.has_led() => return,
            Ok(Renewal::HeldBy(holder)) => format!("standing by while {holder:?} leads"),
            Err(failure) => format!("cannot read or write the lease {lease}: {failure}"),
        };
        // The connection may be dead, and a ping would take too long to tell.
        if outcome.as_ref().is_err_and(|failure| failure.code.is_none()) {
            self.server = self.server.with_own_connections();
        }
        match outcome {
            _ if news == self.last_logged => {}
            Ok(_) => tracing::info!("{news}"),
            Err(_) => tracing::warn!("{news}"),
        }
        self.last_logged = news;
    }
}
