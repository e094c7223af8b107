//! Plays a round of stories at once on both sides, under the same faults.

use std::cell::Cell;
use std::fmt::{self, Write};
use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesOrdered;

use super::harm::{Harm, Harms};
use super::object::Object;
use super::player::Player;
use super::schedule::{RequestFaults, WatchFaults};
use super::script::Script;
use super::side::{Side, watched_kinds};
use crate::api::{Fields, Kind};
use crate::compare::mirror::Change;

/// This many consecutive seeds share the faults of their watches.
const ROUND_SIZE: u64 = 20;
/// Harm comes of races, so stock gets this many more chances to do what the subject did.
const RETAKES: u32 = 1;

pub(super) fn round_of(seed: u64) -> u64 {
    seed.div_ceil(ROUND_SIZE)
}

pub(super) struct Outcome {
    pub(super) script: Script,
    pub(super) subject: Harms,
    pub(super) stock: Harms,
    /// What stock did when it played the story again.
    stock_on_retakes: Harms,
}

impl Outcome {
    /// Whether the subject did a kind of harm that stock did not.
    pub(super) fn has_failed(&self) -> bool {
        self.subject.keys().any(|harm| !self.is_shared(*harm))
    }

    fn is_shared(&self, harm: Harm) -> bool {
        self.stock.contains_key(&harm) || self.stock_on_retakes.contains_key(&harm)
    }
}

/// Plays seeds of one round.
pub(super) async fn play(seeds: &[u64], stock: &Side, subject: &Side) -> Result<Vec<Outcome>> {
    let scripts: Vec<_> = seeds.iter().copied().map(Script::new).collect();
    // Stock is waited for only where the subject needs its verdict.
    let unharmed = vec![Cell::new(false); scripts.len()];
    let stories: Vec<_> = scripts.iter().zip(&unharmed).collect();
    let (by_stock, by_subject) = tokio::try_join!(
        Attempt { side: stock, number: 0, is_subject: false }.play(&stories),
        Attempt { side: subject, number: 0, is_subject: true }.play(&stories),
    )?;
    let mut outcomes: Vec<_> = (scripts.into_iter().zip(by_subject).zip(by_stock))
        .map(|((script, subject), stock)| Outcome {
            script,
            subject,
            stock,
            stock_on_retakes: Harms::new(),
        })
        .collect();

    let never = Cell::new(false);
    for number in 1..=RETAKES {
        let disputed: Vec<_> = outcomes.iter_mut().filter(|it| it.has_failed()).collect();
        let stories: Vec<_> = disputed.iter().map(|outcome| (&outcome.script, &never)).collect();
        let harms = Attempt { side: stock, number, is_subject: false }.play(&stories).await?;
        for (outcome, harms) in disputed.into_iter().zip(harms) {
            outcome.stock_on_retakes.extend(harms);
        }
    }
    Ok(outcomes)
}

/// One playing of a round on one side.
struct Attempt<'a> {
    side: &'a Side,
    number: u32,
    is_subject: bool,
}

impl Attempt<'_> {
    /// Each script comes with a flag that is set once the subject has played it without harm.
    async fn play(self, stories: &[(&Script, &Cell<bool>)]) -> Result<Vec<Harms>> {
        let Some((first, _)) = stories.first() else { return Ok(Vec::new()) };
        let (round, mirror) = (round_of(first.seed), &self.side.mirror);
        let mut requests = vec![(String::new(), RequestFaults::of_lists(round))];
        let mut players = Vec::new();
        for (script, _) in stories {
            let faults = RequestFaults::of_story(script.seed, script.kind);
            requests.push((self.namespace(script), faults));
            players.push(Player::open(mirror, script, self.namespace(script)));
        }
        let players = try_join_all(players).await?;

        let (start, watches) = (Instant::now(), WatchFaults::new(round, &watched_kinds()));
        let heading = watches.to_string();
        self.side.proxy.injector.begin(start, watches, requests.into_iter().collect());
        let plays = players.into_iter().zip(stories).map(async |(player, (script, unharmed))| {
            let harms = player.play(start, unharmed).await;
            let harms = harms.with_context(|| format!("seed {}", script.seed))?;
            if self.is_subject && harms.is_empty() {
                unharmed.set(true);
            }
            self.write_trace(script, start, &heading)?;
            mirror.clear_namespace(&self.namespace(script), script.kind).await?;
            Ok(harms)
        });
        plays.collect::<FuturesOrdered<_>>().try_collect().await
    }

    fn namespace(&self, script: &Script) -> String {
        match self.number {
            0 => format!("story-{}", script.seed),
            number => format!("story-{}-take-{number}", script.seed),
        }
    }

    /// Puts the manager's requests, their faults and the server's writes beside its log.
    fn write_trace(&self, script: &Script, start: Instant, heading: &str) -> Result<()> {
        let namespace = self.namespace(script);
        let mut lines = self.side.proxy.injector.log(&namespace);
        let history = self.side.mirror.history(&namespace);
        lines.extend(history.iter().map(|change| (change.seen, sketch(change))));
        lines.sort_by_key(|(time, _)| *time);
        let mut trace = format!("{script}\n{heading}\n");
        for (time, line) in lines {
            writeln!(trace, "{:7.3} {line}", time.saturating_duration_since(start).as_secs_f64())?;
        }
        Ok(fs::write(self.side.plane.logs().join(format!("{namespace}.trace")), trace)?)
    }
}

fn sketch(Change { kind, object, is_removal, version, .. }: &Change) -> String {
    let life = match (is_removal, object.is_terminating()) {
        (true, _) => " gone",
        (_, true) => " terminating",
        _ => "",
    };
    let state = match kind {
        Kind::Pod => format!("{} {}", object.text("/spec/containers/0/image"), object.phase()),
        Kind::Node => format!("in pool: {}", object.is_in_pool()),
        _ => format!("generation {} {}", object["metadata"]["generation"], object["status"]),
    };
    format!(
        "= {version} {kind} {} {:.4}{life}, owner {:.4}, finalizers {}: {state}",
        object.name(),
        object.uid(),
        object.owner("uid"),
        object.items("/metadata/finalizers").len(),
    )
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.script)?;
        for (harm, evidence) in &self.subject {
            let verdict = if self.is_shared(*harm) { "the subject, like stock" } else { "FAILED" };
            writeln!(f, "  {verdict}: {harm}: {evidence}")?;
        }
        (self.stock.iter().chain(&self.stock_on_retakes))
            .try_for_each(|(harm, evidence)| writeln!(f, "  stock: {harm}: {evidence}"))
    }
}
