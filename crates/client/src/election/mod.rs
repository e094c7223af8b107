//! Leader election on a Lease.

mod machine;

use std::time::{Duration, Instant};

use rollcall_objects::{Action, Failure, Key, Kind, Reply, Request};
use tokio::time::sleep;

use self::machine::{Elector, Lease, Move};
use crate::server::{broken, within};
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
        let (mut elector, mut last_news) = (Elector::new(self.clone()), String::new());
        loop {
            // A request on a dead connection must leave time for another.
            let news =
                match within(self.renew_deadline / 3, self.round(&mut elector, server, mandate))
                    .await
                {
                    Ok(None) => format!("leading, as {}", self.identity),
                    Ok(Some(holder)) if mandate.has_led() => {
                        return format!("{holder:?} has taken it");
                    }
                    Ok(Some(holder)) => format!("standing by while {holder:?} leads"),
                    Err(failure) => {
                        format!("cannot read or write the lease {}: {failure}", self.lease)
                    }
                };
            if mandate.has_lapsed() {
                return format!("it was not renewed within {:?}", self.renew_deadline);
            }
            if std::mem::replace(&mut last_news, news) != last_news {
                tracing::info!("{last_news}");
            }
            sleep(if mandate.has_led() {
                self.retry_period
            } else {
                self.retry_period.min(STANDBY_PERIOD)
            })
            .await;
        }
    }

    /// Gives the Lease up, if this copy holds it, with the marks of a clean drain.
    pub async fn release(&self, server: &Server, marks: Option<&Marks>) -> Result<(), Failure> {
        within(RELEASE_PATIENCE, async {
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
        server.execute(Request { kind: Kind::LEASE, key: self.lease.clone(), action }).await
    }
}
