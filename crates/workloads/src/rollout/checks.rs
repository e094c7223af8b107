//! The queries that releases want asked, and their answers. A driver carries both.

use std::collections::BTreeMap;

use rollcall_engine::Engine;
use rollcall_objects::apps::{DaemonSet, Deployment, StatefulSet};
use rollcall_objects::{Key, Kind, Time};

use super::controller::{Guard, Guarded};

/// How often a check is asked while a step holds.
const PERIOD_SECONDS: u32 = 10;
/// What has not been asked again for this long is of a workload that has gone.
const LONGEST_SILENCE_SECONDS: u32 = 600;

/// One question to Prometheus.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    /// The kind of the workload that asks.
    pub kind: Kind,
    /// That workload.
    pub key: Key,
    /// PromQL, with its placeholders filled in.
    pub text: String,
    asked: Time,
}

/// What comes of a [`Query`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It has values, and none is 0.
    Passed,
    /// A value is 0.
    Failed,
    /// There is no data or no answer, for this cause.
    Missing(String),
}

#[derive(Default)]
pub(super) struct Checks {
    unsent: BTreeMap<Key, Query>,
    exchanges: BTreeMap<Key, Exchange>,
    pruned: Time,
}

struct Exchange {
    text: String,
    asked: Time,
    /// The latest, and when it was asked for.
    answer: Option<(Time, Answer)>,
}

impl Checks {
    /// The latest answer to this text that was asked for no earlier than `since`.
    pub(super) fn answer(&self, key: &Key, text: &str, since: Time) -> Option<&Answer> {
        let exchange = self.exchanges.get(key).filter(|exchange| exchange.text == text)?;
        exchange.answer.as_ref().filter(|(asked, _)| *asked >= since).map(|(_, answer)| answer)
    }

    /// Asks, unless that was done lately and no earlier than `since`. Says when to ask next.
    pub(super) fn ask(
        &mut self,
        kind: Kind,
        key: &Key,
        text: String,
        since: Time,
        now: Time,
    ) -> Time {
        if now > self.pruned.plus_seconds(LONGEST_SILENCE_SECONDS) {
            let limit = std::mem::replace(&mut self.pruned, now);
            self.exchanges.retain(|_, exchange| exchange.asked >= limit);
            self.unsent.retain(|_, query| query.asked >= limit);
        }
        let earlier = self.exchanges.remove(key).filter(|exchange| exchange.text == text);
        let is_fresh = |asked: &Time| *asked >= since && now < asked.plus_seconds(PERIOD_SECONDS);
        let asked = earlier.as_ref().map(|exchange| exchange.asked).filter(is_fresh);
        if asked.is_none() {
            let query = Query { kind, key: key.clone(), text: text.clone(), asked: now };
            self.unsent.insert(key.clone(), query);
        }
        let (asked, answer) = (asked.unwrap_or(now), earlier.and_then(|exchange| exchange.answer));
        self.exchanges.insert(key.clone(), Exchange { text, asked, answer });
        asked.plus_seconds(PERIOD_SECONDS)
    }

    fn note(&mut self, query: &Query, answer: &Answer) {
        let exchange = self.exchanges.get_mut(&query.key).filter(|exchange| {
            exchange.text == query.text
                && exchange.answer.as_ref().is_none_or(|(asked, _)| *asked <= query.asked)
        });
        if let Some(exchange) = exchange {
            exchange.answer = Some((query.asked, answer.clone()));
        }
    }
}

/// The queries that have come up since the last call. Each workload has one at most.
pub fn take_queries(engine: &mut Engine) -> Vec<Query> {
    let mut queries = Vec::new();
    visit(engine, |_, checks| {
        queries.extend(std::mem::take(&mut checks.unsent).into_values());
        Vec::new()
    });
    queries
}

/// Tells the workload that asked.
pub fn answer_query(engine: &mut Engine, query: &Query, answer: &Answer) {
    visit(engine, |kind, checks| {
        if kind != query.kind {
            return Vec::new();
        }
        checks.note(query, answer);
        vec![query.key.clone()]
    });
}

fn visit(engine: &mut Engine, mut visitor: impl FnMut(Kind, &mut Checks) -> Vec<Key>) {
    fn one<W: Guarded>(
        engine: &mut Engine,
        visitor: &mut impl FnMut(Kind, &mut Checks) -> Vec<Key>,
    ) {
        engine.visit(|guard: &mut Guard<W>| visitor(W::SOURCE.kind, &mut guard.checks));
    }
    one::<Deployment>(engine, &mut visitor);
    one::<DaemonSet>(engine, &mut visitor);
    one::<StatefulSet>(engine, &mut visitor);
}
