//! Makes up a story for a faulty cluster.
//!
//! The two sides do not pass through the same states, so every step is fixed beforehand, with its
//! time, and means something in any state.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::schedule::{FAULTY_PERIOD, REFUSED_IMAGE, between};
use crate::api::{Fields, Kind};
use crate::compare::story::{WORKLOAD, claim_templates};

pub(super) const MAX_SIZE: i64 = 5;
/// By seed. Any seven seeds from 1 cover every kind, and those that keep data or run work come more often.
const KINDS: [Kind; 10] = [
    Kind::Job,
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::ReplicationController,
    Kind::DaemonSet,
    Kind::StatefulSet,
    Kind::Job,
    Kind::CronJob,
    Kind::StatefulSet,
    Kind::Job,
];
/// A Job waits 10 s after the first failure of a pod, and twice as long after each further one.
const MAX_DISRUPTIONS: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    /// Creates the workload, as it last was if it has been deleted.
    Create,
    /// Sets the replicas, a Job's parallelism, or the number of nodes that suit a DaemonSet.
    Scale(i64),
    SetImage(&'static str),
    /// Suspends a Job or a CronJob, or pauses a Deployment.
    Suspend(bool),
    /// Deletes one of the running pods, which are counted round.
    DeletePod(usize),
    FailPod(usize),
    /// Deletes the workload with this `propagationPolicy`.
    Delete(&'static str),
}

pub(super) struct Script {
    pub(super) seed: u64,
    pub(super) kind: Kind,
    /// Merged into the plain workload's spec.
    pub(super) spec: Value,
    /// What [`Step::Scale`] sets, at first.
    pub(super) size: i64,
    /// Each with its time after the start of the round.
    pub(super) steps: Vec<(Duration, Step)>,
}

pub(super) fn kind_of(seed: u64) -> Kind {
    KINDS[(seed % KINDS.len() as u64) as usize]
}

impl Script {
    pub(super) fn new(seed: u64) -> Self {
        let (mut rng, kind) = (Rng::with_seed(seed), kind_of(seed));
        let size = rng.i64(2..=MAX_SIZE);
        let spec = first_spec(&mut rng, kind, size);
        let mut script = Self { seed, kind, spec, size, steps: Vec::new() };
        script.then(&mut rng, 0..1500, Step::Create);
        if kind == Kind::CronJob {
            script.then(&mut rng, 0..8000, Step::Suspend(false));
        }
        let only_rolls = script.rolls() && rng.u32(..3) == 0;
        while script.end() < FAULTY_PERIOD * 3 / 4 {
            script.add_move(&mut rng, only_rolls);
        }
        if let Some(policy) = ["Orphan", "Background", "Foreground"].get(rng.usize(..12)) {
            script.then(&mut rng, 500..2000, Step::Delete(policy));
        }
        script
    }

    /// How many pods must stay ready, where only the manager takes any away.
    pub(super) fn min_available(&self) -> Option<i64> {
        let is_disturbed = self.disruptions() > 0
            || self.steps.iter().any(|(_, step)| matches!(step, Step::Scale(_)));
        let unavailable = match self.kind {
            Kind::Deployment => {
                self.spec.pointer("/strategy/rollingUpdate/maxUnavailable")?.as_i64()?
            }
            Kind::DaemonSet => self.spec.number("/updateStrategy/rollingUpdate/maxUnavailable"),
            Kind::StatefulSet => 1,
            _ => return None,
        };
        (!is_disturbed).then_some(self.size - unavailable)
    }

    fn add_move(&mut self, rng: &mut Rng, only_rolls: bool) {
        let usual = 700..4000;
        let image = Step::SetImage(["app:v1", "app:v2", "app:v3"][rng.usize(..3)]);
        let is_batch = matches!(self.kind, Kind::Job | Kind::CronJob);
        let may_disrupt = !only_rolls && self.disruptions() < MAX_DISRUPTIONS;
        match rng.u32(..16) {
            0..4 if !only_rolls && self.kind != Kind::CronJob => {
                let size = rng.i64(i64::from(is_batch)..=MAX_SIZE);
                self.then(rng, usual, Step::Scale(size));
            }
            4..7 if !is_batch => self.then(rng, usual, image),
            7 if self.rolls() => {
                self.then(rng, usual.clone(), Step::SetImage(REFUSED_IMAGE));
                self.then(rng, usual, image);
            }
            4..9 if is_batch || self.kind == Kind::Deployment => {
                self.then(rng, usual, Step::Suspend(true));
                let pause = if rng.bool() { 50..500 } else { 500..2000 };
                self.then(rng, pause, Step::Suspend(false));
            }
            9..11 if may_disrupt => {
                let pod = rng.usize(..10);
                self.then(rng, usual, Step::DeletePod(pod));
            }
            11 if may_disrupt => {
                let pod = rng.usize(..10);
                self.then(rng, usual, Step::FailPod(pod));
            }
            // A new CronJob knows nothing of the runs of the old one.
            12..14 if self.kind != Kind::CronJob => {
                self.then(rng, usual, Step::Delete("Orphan"));
                self.then(rng, 100..4000, Step::Create);
            }
            _ => {}
        }
    }

    fn then(&mut self, rng: &mut Rng, pause_ms: std::ops::Range<u64>, step: Step) {
        let pause = Duration::from_millis(pause_ms.start)..Duration::from_millis(pause_ms.end);
        self.steps.push((self.end() + between(rng, pause), step));
    }

    fn end(&self) -> Duration {
        self.steps.last().map_or(Duration::ZERO, |(time, _)| *time)
    }

    /// Whether a new template replaces the pods.
    pub(super) fn rolls(&self) -> bool {
        matches!(self.kind, Kind::Deployment | Kind::DaemonSet | Kind::StatefulSet)
    }

    fn disruptions(&self) -> usize {
        let steps = self.steps.iter();
        steps.filter(|(_, step)| matches!(step, Step::DeletePod(_) | Step::FailPod(_))).count()
    }
}

fn first_spec(rng: &mut Rng, kind: Kind, size: i64) -> Value {
    let surge = rng.i64(0..=1);
    let rolling = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}});
    let history = rng.choice([0, 1, 10]);
    match kind {
        Kind::Deployment => json!({
            "replicas": size,
            "revisionHistoryLimit": history,
            "strategy": if rng.u32(..4) == 0 { json!({"type": "Recreate"}) } else { rolling },
        }),
        Kind::DaemonSet => json!({"revisionHistoryLimit": history, "updateStrategy": rolling}),
        Kind::StatefulSet => json!({
            "replicas": size,
            "revisionHistoryLimit": history,
            "serviceName": "peers",
            "podManagementPolicy": rng.choice(["OrderedReady", "Parallel"]),
            "volumeClaimTemplates": claim_templates(),
            "persistentVolumeClaimRetentionPolicy": {
                "whenScaled": rng.choice(["Retain", "Delete"]),
                "whenDeleted": rng.choice(["Retain", "Delete", "Delete"]),
            },
        }),
        // With a selector of its own, a Job that is made again adopts the old one's pods.
        Kind::Job => json!({
            "parallelism": size,
            "completions": size * rng.i64(2..=4),
            "completionMode": rng.choice(["Indexed", "Indexed", "NonIndexed"]),
            "podReplacementPolicy": rng.choice(["TerminatingOrFailed", "Failed"]),
            "backoffLimit": 100,
            "manualSelector": true,
            "selector": {"matchLabels": {"app": WORKLOAD}},
        }),
        Kind::CronJob => json!({
            "schedule": "* * * * *",
            "suspend": true,
            "concurrencyPolicy": rng.choice(["Allow", "Forbid", "Replace"]),
            "successfulJobsHistoryLimit": history,
            "jobTemplate": {"spec": {"backoffLimit": 100}},
        }),
        _ => json!({"replicas": size}),
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "seed {}: a {} of size {} with {}",
            self.seed, self.kind, self.size, self.spec
        )?;
        self.steps.iter().try_for_each(|(time, step)| writeln!(f, "  {time:>7.1?} {step:?}"))
    }
}
