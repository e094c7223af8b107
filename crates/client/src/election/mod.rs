//! Leader election on a Lease.

mod machine;

use std::time::{Duration, Instant};

use rollcall_objects::{Action, Failure, Key, Kind, Reply, Request};
use tokio::time::sleep;

use self::machine::{Elector, Lease, Move};
use crate::server::broken;
use crate::{Mandate, Marks, Server, wall_clock};

/// A standby looks this often, so that it acts within a second of a release.
const STANDBY_PERIOD: Duration = Duration::from_millis(400);
const RELEASE_PATIENCE: Duration = Duration::from_secs(3);

/// How copies of rollcall choose the one that writes.
#[derive(Clone, Debug)]
pub struct Election {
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

impl Election {
    /// Takes the Lease when it can, and keeps it. Ends, with the cause, when it has lost it.
    pub async fn campaign(&self, server: &Server, mandate: &Mandate) -> String {
        tokio::select! {
            biased;
            () = mandate.lapse() => format!("it was not renewed within {:?}", self.renew_deadline),
            holder = self.contend(server, mandate) => format!("{holder:?} has taken it"),
        }
    }

    /// Ends, with the new holder, if the Lease is taken from us.
    async fn contend(&self, server: &Server, mandate: &Mandate) -> String {
        let (mut elector, mut last_outcome) = (Elector::new(self.clone()), None);
        loop {
            let outcome = self.round(&mut elector, server, mandate).await;
            let asked_pause = outcome.as_ref().err().and_then(|failure| failure.retry_after);
            let outcome = outcome.map_err(|failure| failure.to_string());
            match &outcome {
                Ok(Some(holder)) if mandate.has_led() => return holder.clone(),
                _ if last_outcome.as_ref() == Some(&outcome) => {}
                Ok(None) => tracing::info!("leading, as {}", self.identity),
                Ok(Some(holder)) => tracing::info!("standing by while {holder:?} leads"),
                Err(cause) => {
                    tracing::warn!("cannot read or write the lease {}: {cause}", self.lease)
                }
            }
            last_outcome = Some(outcome);
            let period = if mandate.has_led() {
                self.retry_period
            } else {
                self.retry_period.min(STANDBY_PERIOD)
            };
            sleep(period.max(asked_pause.unwrap_or_default())).await;
        }
    }

    /// Gives the Lease up, if this copy holds it, with the marks of a clean drain.
    pub async fn release(&self, server: &Server, marks: Option<&Marks>) -> Result<(), Failure> {
        server
            .connections
            .within(RELEASE_PATIENCE, async {
                let elector = Elector::new(self.clone());
                // A renewal may still be on its way.
                while let Some(action) =
                    self.read(server).await?.and_then(|lease| elector.release(&lease, marks))
                {
                    match self.send(server, action).await {
                        Err(failure) if failure.is_conflict() => {}
                        reply => return reply.map(drop),
                    }
                }
                Ok(())
            })
            .await
    }

    /// Returns who leads, if another copy does.
    async fn round(
        &self,
        elector: &mut Elector,
        server: &Server,
        mandate: &Mandate,
    ) -> Result<Option<String>, Failure> {
        let lease = self.read(server).await?;
        // Others count from when they see the write, which is later than this.
        let sent = Instant::now();
        match elector.consider(lease.as_ref(), sent, wall_clock()) {
            Move::Yield(holder) => return Ok(Some(holder)),
            // It would only keep the others waiting for a copy that is about to exit.
            Move::Claim(..) if mandate.has_lapsed() => {}
            Move::Claim(action, marks) => {
                self.send(server, action).await?;
                mandate.extend(sent + self.renew_deadline, marks);
            }
        }
        Ok(None)
    }

    async fn read(&self, server: &Server) -> Result<Option<Lease>, Failure> {
        match self.send(server, Action::Get).await {
            Err(failure) if failure.is_not_found() => Ok(None),
            reply => serde_json::from_str(&reply?).map_err(broken),
        }
    }

    async fn send(&self, server: &Server, action: Action) -> Reply {
        let request = Request { kind: Kind::LEASE, key: self.lease.clone(), action };
        // A request on a dead connection must leave time for another.
        server.connections.within(self.renew_deadline / 3, server.execute(request)).await
    }
}
