//! Makes up a story from a seed, one step at a time.
//!
//! Each step is drawn from the state on which both sides agreed, so it has something to act on,
//! and so that steps to which stock's answer is a coin toss can be left out.

mod cron_job;
mod daemon_set;
mod deployment;
mod manifests;
mod opt_in;
mod pods;
mod step;

use fastrand::Rng;
use serde_json::{Value, json};

use super::state::State;
use crate::api::{Fields, Kind};
pub(crate) use manifests::merge;
pub(super) use manifests::{NodeShape, StorySettings, Template, WORKLOAD, budget, claim_templates};
pub(super) use step::Step;

/// Longer than any story, and shorter than the default progress deadline.
const MIN_READY_SECONDS: i64 = 500;
const MAX_REPLICAS: i64 = 7;

/// A way to go on, or `None` where it does not apply.
type Move = fn(&mut Story, &State) -> Option<Step>;

pub(super) struct Story {
    pub(super) settings: StorySettings,
    rng: Rng,
    moves_left: u32,
    /// Further rounds of making every current pod available, as on a healthy cluster.
    healthy_rounds: u32,
    pods_ended: u32,
    has_awaited_run: bool,
}

impl Story {
    pub(super) fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let kind = match rng.u32(..10) {
            0..5 if is_opt_in(seed) => Kind::StatefulSet,
            5..9 if is_opt_in(seed) => Kind::Job,
            _ if is_opt_in(seed) => Kind::CronJob,
            0 => Kind::ReplicaSet,
            1 => Kind::ReplicationController,
            2..5 => Kind::DaemonSet,
            _ => Kind::Deployment,
        };
        Self {
            settings: StorySettings {
                kind,
                pods_linger: rng.u32(..4) == 0 && !matches!(kind, Kind::Job | Kind::CronJob),
            },
            moves_left: rng.u32(8..=12),
            healthy_rounds: u32::from(rng.u32(..5) > 0),
            pods_ended: 0,
            has_awaited_run: false,
            rng,
        }
    }

    pub(super) fn next_step(&mut self, state: &State) -> Option<Step> {
        if state.objects.is_empty() {
            return Some(self.opening());
        }
        if let Some(step) = pods::healthy_round(self, state) {
            return Some(step);
        }
        self.moves_left = self.moves_left.checked_sub(1)?;
        let (own_moves, pod_moves) = match self.settings.kind {
            Kind::Deployment => (deployment::MOVES, pods::MOVES),
            Kind::DaemonSet => (daemon_set::MOVES, pods::MOVES),
            Kind::StatefulSet => (opt_in::STATEFUL_SET_MOVES, pods::KUBELET_MOVES),
            Kind::Job => (opt_in::JOB_MOVES, &[][..]),
            Kind::CronJob => (cron_job::MOVES, &[][..]),
            _ => (REPLICA_MOVES, pods::MOVES),
        };
        let moves: Vec<Move> = (own_moves.iter().chain(pod_moves))
            .flat_map(|&(weight, make)| std::iter::repeat_n(make, weight))
            .collect();
        // Annotating always applies, so this ends.
        loop {
            if let Some(step) = self.pick(&moves)?(self, state) {
                return Some(step);
            }
        }
    }

    fn opening(&mut self) -> Step {
        if self.settings.kind == Kind::CronJob
            && let Some(patch) = cron_job::opening(self)
        {
            return Step::Create { nodes: Vec::new(), patch };
        }
        if let Some(spec) = opt_in::opening(self) {
            return Step::Create { nodes: Vec::new(), patch: json!({"spec": spec}) };
        }
        let mut nodes = Vec::new();
        let mut patch = match self.settings.kind {
            Kind::Deployment => deployment::strategy(self),
            Kind::DaemonSet => {
                nodes = daemon_set::first_nodes(self);
                daemon_set::strategy(self)
            }
            _ => json!({}),
        };
        if self.settings.kind != Kind::DaemonSet {
            patch["spec"]["replicas"] = json!(self.rng.i64(1..=MAX_REPLICAS));
        }
        if self.one_in(5) {
            patch["spec"]["minReadySeconds"] = json!(MIN_READY_SECONDS);
        }
        Step::Create { nodes, patch }
    }

    fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).cloned()
    }

    fn other_template(&mut self, state: &State) -> Option<Template> {
        let template = self.pick(&Template::ALL)?;
        (template.name() != state.current_template()).then_some(template)
    }

    /// A surge or unavailability limit that is not zero.
    fn limit(&mut self) -> Value {
        match self.rng.u32(..8) {
            0..3 => json!(1),
            3 => json!(2),
            4 => json!(3),
            5 => json!("25%"),
            6 => json!("50%"),
            _ => json!(format!("{}%", self.rng.u32(1..=100))),
        }
    }
}

const REPLICA_MOVES: &[(usize, Move)] =
    &[(14, scale), (5, replica_template), (1, annotate), (2, toggle_min_ready)];

/// Stock picks among unbound pods at random, so those must never differ in their template.
fn replica_template(story: &mut Story, state: &State) -> Option<Step> {
    let template = story.other_template(state)?;
    state
        .pods()
        .all(|pod| pod.bound)
        .then(|| Step::Edit { template: Some(template), patch: json!({}) })
}

fn scale(story: &mut Story, state: &State) -> Option<Step> {
    let replicas = story.rng.i64(0..=MAX_REPLICAS);
    let changes = replicas != state.workload().number("/spec/replicas");
    changes.then(|| edit(json!({"spec": {"replicas": replicas}})))
}

fn annotate(story: &mut Story, _: &State) -> Option<Step> {
    let key = story.pick(&[
        "kubernetes.io/change-cause",
        "example.com/owner",
        "kubectl.kubernetes.io/last-applied-configuration",
    ])?;
    let value = story.pick(&[Some("one"), Some("two"), Some("<three>"), None])?;
    Some(edit(json!({"metadata": {"annotations": {key: value}}})))
}

fn limit_history(story: &mut Story, _: &State) -> Option<Step> {
    let limit = story.rng.u32(0..=2);
    Some(edit(json!({"spec": {"revisionHistoryLimit": limit}})))
}

fn toggle_min_ready(_: &mut Story, state: &State) -> Option<Step> {
    let seconds = MIN_READY_SECONDS - state.workload().number("/spec/minReadySeconds");
    Some(edit(json!({"spec": {"minReadySeconds": seconds}})))
}

fn edit(patch: Value) -> Step {
    Step::Edit { template: None, patch }
}

/// Whether a seed's story is about a kind whose controller is opt-in.
pub(super) fn is_opt_in(seed: u64) -> bool {
    seed.is_multiple_of(4)
}
