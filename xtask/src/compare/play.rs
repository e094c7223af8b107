//! Plays one story on both sides, and judges how it ended.

use std::fmt;

use anyhow::{Context, Result};

use super::diff::{Difference, differences};
use super::documented::Fork;
use super::mirror::Mirror;
use super::settle::{self, FINAL_SILENCE, SHORT_SILENCE};
use super::stage::Stage;
use super::state::{State, size_of, template_of};
use super::story::{Step, Story, StorySettings};

/// How often stock gets to show that it, too, can end where the subject did.
const RETAKES: u32 = 3;

pub(super) enum Ending {
    Agreed,
    Documented(&'static str),
    /// Played again, stock ended where the subject did.
    StockRaced(Vec<Difference>),
    Differed(Vec<Difference>),
    Broke(anyhow::Error),
}

pub(super) struct Outcome {
    pub(super) seed: u64,
    pub(super) settings: StorySettings,
    /// Each step, with the state in which it left the subject.
    pub(super) steps: Vec<(Step, State)>,
    pub(super) ending: Ending,
}

pub(super) async fn play(seed: u64, stock: &Mirror, subject: &Mirror) -> Outcome {
    let story = Story::new(seed);
    let mut outcome =
        Outcome { seed, settings: story.settings, steps: Vec::new(), ending: Ending::Agreed };
    let ending = outcome.play(story, stock, subject).await;
    outcome.ending = ending.unwrap_or_else(Ending::Broke);
    outcome
}

impl Outcome {
    async fn play(&mut self, mut story: Story, stock: &Mirror, subject: &Mirror) -> Result<Ending> {
        let namespace = format!("story-{}", self.seed);
        let mut left = Stage::open(stock, &namespace, self.settings).await?;
        let mut right = Stage::open(subject, &namespace, self.settings).await?;

        let mut before = State::default();
        let mut agree = true;
        while agree && let Some(step) = story.next_step(left.state()) {
            before = left.state().clone();
            self.steps.push((step.clone(), State::default()));
            tokio::try_join!(left.perform(&step), right.perform(&step))?;
            agree = settle::both(&mut left, &mut right, SHORT_SILENCE).await?;
            self.note(right.state());
        }
        if agree {
            agree = settle::both(&mut left, &mut right, FINAL_SILENCE).await?;
            self.note(right.state());
        }

        let (step, _) = self.steps.last().context("the story has no step")?;
        let fork = Fork { before: &before, step, stock: left.state(), subject: right.state() };
        let ending = if agree { Ending::Agreed } else { self.judge(&fork, stock).await? };
        tokio::try_join!(left.close(), right.close())?;
        Ok(ending)
    }

    fn note(&mut self, state: &State) {
        if let Some((_, after)) = self.steps.last_mut() {
            after.clone_from(state);
        }
    }

    async fn judge(&self, fork: &Fork<'_>, stock: &Mirror) -> Result<Ending> {
        if let Some(name) = fork.documented_as() {
            return Ok(Ending::Documented(name));
        }
        let found = differences(fork.stock, fork.subject);
        for take in 1..=RETAKES {
            if self.stock_can_follow(stock, take).await? {
                return Ok(Ending::StockRaced(found));
            }
        }
        Ok(Ending::Differed(found))
    }

    /// Whether stock, given the same steps again, passes through all the subject's states.
    async fn stock_can_follow(&self, stock: &Mirror, take: u32) -> Result<bool> {
        let namespace = format!("story-{}-take-{take}", self.seed);
        let mut stage = Stage::open(stock, &namespace, self.settings).await?;
        let mut follows = true;
        for (step, expected) in &self.steps {
            stage.perform(step).await?;
            follows = settle::at(&mut stage, expected).await?;
            if !follows {
                break;
            }
        }
        stage.close().await?;
        Ok(follows)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let linger = if self.settings.pods_linger { " whose pods linger" } else { "" };
        writeln!(f, "seed {}: a {}{linger}", self.seed, self.settings.kind)?;
        for (number, (step, after)) in (1..).zip(&self.steps) {
            writeln!(f, "  {number:2}. {step}\n        -> {}", sketch(after))?;
        }
        let (verdict, found) = match &self.ending {
            Ending::Agreed => return writeln!(f, "  no difference"),
            Ending::Documented(name) => return writeln!(f, "  documented: {name}"),
            Ending::Broke(error) => return writeln!(f, "  FAILED: {error:#}"),
            Ending::StockRaced(found) => ("stock gave the subject's answer on a retake", found),
            Ending::Differed(found) => ("FAILED: the sides differ", found),
        };
        writeln!(f, "  {verdict}")?;
        found.iter().try_for_each(|it| writeln!(f, "    {it}"))
    }
}

/// Set sizes and pod counts on one line, such as `v1=2 v2=1 [2 v1 Available; 1 v2 Pending]`.
fn sketch(state: &State) -> String {
    let size = |set| format!("{}={} ", template_of(set), size_of(set));
    let sets: String = state.replica_sets().map(size).collect();
    let describe = |key: &str| key.split(" #").next().unwrap_or(key).to_owned();
    let pods: Vec<_> = state.pods().map(|pod| describe(pod.key)).collect();
    let counts = pods.chunk_by(PartialEq::eq);
    let counts: Vec<_> = counts.map(|it| format!("{} {}", it.len(), it[0])).collect();
    format!("{sets}[{}]", counts.join("; "))
}
