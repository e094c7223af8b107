//! The pool of connections to a server.
//!
//! A balancer that forgets its connections leaves them all open and silent. Trying the idle ones
//! in turn would cost a timeout each, so the first timeout gives up the whole pool.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use kube::{Client, Config};
use rollcall_objects::Failure;

use crate::error::with_causes;

pub(crate) struct Connections {
    config: Config,
    /// With the time since which it is in use.
    pool: Mutex<(Client, Instant)>,
}

impl Connections {
    pub(crate) fn new(config: Config) -> Result<Self, kube::Error> {
        Ok(Self { pool: Mutex::new((config.clone().try_into()?, Instant::now())), config })
    }

    pub(crate) fn client(&self) -> Client {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    /// Gives `work` a time limit. If that passes, later requests go on new connections.
    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        tokio::time::timeout(limit, work).await.unwrap_or_else(|_elapsed| {
            self.replace_pool_older_than(began);
            Err(Failure::unanswered(format!("no answer within {limit:.1?}")))
        })
    }

    fn replace_pool_older_than(&self, instant: Instant) {
        let mut pool = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        if pool.1 <= instant {
            match self.config.clone().try_into() {
                Ok(client) => pool.0 = client,
                Err(error) => tracing::warn!("cannot connect afresh: {}", with_causes(&error)),
            }
            pool.1 = Instant::now();
        }
    }
}
