//! Carries the checks of releases to Prometheus and back. The controllers never wait for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;

use anyhow::{Result, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rollcall_client::Prometheus;
use rollcall_objects::{Key, Kind};
use rollcall_workloads::WorkloadController;
use rollcall_workloads::rollout::{Answer, Query};
use tokio::sync::Notify;

/// Prometheus runs 20 queries at once by default, and has other users.
const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub(crate) struct CheckFlags {
    /// The Prometheus that answers the annotation rollcall/check. It may have a path, and USER:PASSWORD@
    // It stays text here, since clap would quote a value that it refuses, password and all.
    #[arg(long, value_name = "URL")]
    prometheus_url: Option<String>,
}

/// By default it has no server to ask.
#[derive(Default)]
pub(crate) struct Checker {
    prometheus: Option<Prometheus>,
    unsent: RefCell<Unsent>,
    answers: RefCell<Vec<(Query, Answer)>>,
    asked: Notify,
    answered: Notify,
}

/// A workload's later query takes the place of its earlier one, so a slow server starves none.
#[derive(Default)]
struct Unsent {
    order: VecDeque<(Kind, Key)>,
    queries: BTreeMap<(Kind, Key), Query>,
}

impl CheckFlags {
    /// For a process that runs these controllers.
    pub(crate) fn checker(&self, controllers: &[WorkloadController]) -> Result<Checker> {
        let connect = |url| match controllers.contains(&WorkloadController::Rollout) {
            true => Prometheus::new(url).map_err(|cause| anyhow!("--prometheus-url: {cause}")),
            false => Err(anyhow!(
                "--prometheus-url: only the controller rollout asks it; add that to --controllers"
            )),
        };
        let prometheus = self.prometheus_url.as_deref().map(connect).transpose()?;
        Ok(Checker { prometheus, ..Checker::default() })
    }
}

impl Checker {
    /// The server's address, without credentials.
    pub(crate) fn url(&self) -> Option<&str> {
        self.prometheus.as_ref().map(Prometheus::url)
    }

    /// Takes new queries, and gives the answers that have come since the last call.
    pub(crate) fn exchange(&self, queries: Vec<Query>) -> Vec<(Query, Answer)> {
        for query in queries {
            self.unsent.borrow_mut().push(query);
            self.asked.notify_one();
        }
        self.answers.take()
    }

    /// Ends when an answer has come.
    pub(crate) async fn answered(&self) {
        self.answered.notified().await;
    }

    /// Asks the queries, until the future is dropped.
    pub(crate) async fn run(&self) -> Infallible {
        let (mut asking, next) = (FuturesUnordered::new(), || self.unsent.borrow_mut().pop());
        loop {
            let room = AT_ONCE - asking.len();
            asking.extend(std::iter::from_fn(next).take(room).map(|query| self.ask(query)));
            tokio::select! {
                Some(answer) = asking.next() => {
                    self.answers.borrow_mut().push(answer);
                    self.answered.notify_one();
                }
                () = self.asked.notified() => {}
            }
        }
    }

    async fn ask(&self, query: Query) -> (Query, Answer) {
        let samples = match &self.prometheus {
            Some(prometheus) => prometheus.query(&query.text).await,
            None => Err("--prometheus-url is not set".to_owned()),
        };
        let answer = samples.map_or_else(Answer::Missing, |samples| verdict(&samples));
        tracing::debug!(
            "{} {}: the check {:?} gives {answer:?}",
            query.kind,
            query.key,
            query.text
        );
        (query, answer)
    }
}

impl Unsent {
    fn push(&mut self, query: Query) {
        let workload = (query.kind, query.key.clone());
        if self.queries.insert(workload.clone(), query).is_none() {
            self.order.push_back(workload);
        }
    }

    fn pop(&mut self) -> Option<Query> {
        self.queries.remove(&self.order.pop_front()?)
    }
}

/// NaN is what a ratio gives without traffic, which proves nothing.
fn verdict(samples: &[f64]) -> Answer {
    match samples {
        [] => Answer::Missing("it gives no data".to_owned()),
        _ if samples.contains(&0.0) => Answer::Failed,
        _ if samples.iter().all(|it| it.is_nan()) => {
            Answer::Missing("it gives only NaN".to_owned())
        }
        _ => Answer::Passed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_zero_fails_and_nan_counts_for_nothing() {
        assert_eq!(verdict(&[1.0, f64::NAN, -0.0]), Answer::Failed);
        assert_eq!(verdict(&[f64::NAN, -1.0]), Answer::Passed);
        assert!(matches!(verdict(&[f64::NAN]), Answer::Missing(_)));
        assert!(matches!(verdict(&[]), Answer::Missing(_)));
    }
}
