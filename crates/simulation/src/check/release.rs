//! The checkers' own reading of a guarded release: its steps, its record, and its pods.

use std::time::Duration;

use rollcall_objects::{Kind, Time};

use super::daemon_set::wanted_nodes;
use super::{ClusterState, Object, count};

pub(crate) const STEPS: &str = "rollcall/steps";
pub(crate) const ON_FAILURE: &str = "rollcall/on-failure";
pub(crate) const CHECK: &str = "rollcall/check";
pub(crate) const PROMOTE: &str = "rollcall/promote";
pub(crate) const ABORT: &str = "rollcall/abort";
pub(super) const PHASE: &str = "rollcall/phase";

/// One step, as a story writes it.
pub(crate) struct Stage<'a> {
    pub(super) pods: &'a str,
    /// None if it is manual.
    pub(super) hold: Option<Duration>,
}

/// What the guard claims of a release. `steps` judges each claim before any rule rests on it.
#[derive(Clone, Copy)]
pub(crate) struct Record<'a> {
    pub(crate) release: i64,
    pub(crate) phase: &'a str,
    pub(crate) step: usize,
    pub(super) pods: &'a str,
    pub(super) stable: Option<&'a str>,
    pub(super) holding: Option<Time>,
    pub(super) failure: Option<&'a str>,
    /// How many of a DaemonSet's nodes had no ready pod as it began.
    pub(super) excused: i64,
}

/// A workload in some state. In these stories, a template is known by its image.
#[derive(Clone, Copy)]
pub(crate) struct Release<'a> {
    pub(super) state: &'a ClusterState,
    pub(super) workload: &'a Object,
}

/// A count, or a percentage rounded up.
pub(super) fn share(pods: &str, wanted: i64) -> i64 {
    let percent = pods.strip_suffix('%').or(pods.strip_suffix("pct"));
    let number: i64 = percent.unwrap_or(pods).parse().unwrap_or(0);
    if percent.is_some() { (number * wanted + 99) / 100 } else { number.min(wanted) }
}

impl<'a> Record<'a> {
    /// None if the revision has been given another number since.
    pub(super) fn of(revision: &'a Object) -> Option<Self> {
        Self::however_stale(revision).filter(|record| record.release == revision.number())
    }

    pub(super) fn however_stale(revision: &'a Object) -> Option<Self> {
        let label = |name| revision.label(name).map(String::as_str);
        let holding = label("rollcall/holding-since").and_then(|since| since.parse().ok());
        Some(Self {
            release: label("rollcall/release")?.parse().ok()?,
            phase: label(PHASE)?,
            step: label("rollcall/step")?.parse().ok()?,
            pods: label("rollcall/new-pods")?,
            stable: label("rollcall/stable"),
            holding: holding.map(Time::from_unix_ms),
            failure: label("rollcall/failure"),
            excused: label("rollcall/excused").and_then(|count| count.parse().ok()).unwrap_or(0),
        })
    }

    /// Whether the release has yet to prove itself, or has failed to.
    pub(crate) fn is_on_trial(&self) -> bool {
        !matches!(self.phase, "Unguarded" | "Complete")
    }

    /// How many pods it may have, if there is a limit.
    pub(super) fn most(&self, wanted: i64) -> Option<i64> {
        match self.phase {
            "Aborted" => Some(0),
            "Step" | "Stopped" => Some(share(self.pods, wanted)),
            _ => None,
        }
    }
}

impl<'a> Release<'a> {
    pub(crate) fn of(state: &'a ClusterState, workload: &'a Object) -> Self {
        Self { state, workload }
    }

    pub(super) fn annotation(self, name: &str) -> Option<&'a str> {
        self.workload.metadata.annotations.get(name).map(String::as_str)
    }

    pub(crate) fn is_guarded(self) -> bool {
        [STEPS, ON_FAILURE, CHECK].iter().any(|name| self.annotation(name).is_some())
    }

    /// None if the policy lets no release through.
    pub(crate) fn stages(self) -> Option<Vec<Stage<'a>>> {
        let strategy = &*self.workload.spec.strategy.r#type;
        let Some(steps) = self.annotation(STEPS) else {
            return (strategy != "OnDelete" && self.annotation(CHECK).is_none()).then(Vec::new);
        };
        let stage = |text: &'a str| {
            let (pods, hold) = text.split_once(':').filter(|_| strategy == "RollingUpdate")?;
            let hold = match hold {
                "manual" => None,
                time => Some(Duration::from_secs(time.strip_suffix('s')?.parse().ok()?)),
            };
            Some(Stage { pods, hold })
        };
        steps.split(", ").map(stage).collect()
    }

    /// How many of `wanted` pods the steps up to this one, from 1, make new.
    pub(super) fn goal(self, step: usize, wanted: i64) -> i64 {
        let stages = self.stages().unwrap_or_default();
        let asked = stages.iter().take(step).map(|stage| share(stage.pods, wanted)).max();
        asked.unwrap_or(0)
    }

    pub(super) fn wanted(self) -> i64 {
        match self.workload.kind {
            Kind::DAEMON_SET => count(wanted_nodes(self.state, self.workload)),
            _ => self.workload.replicas(),
        }
    }

    /// The guard watches no nodes, and has a DaemonSet's size from its status.
    pub(super) fn reported_size(self) -> i64 {
        match self.workload.kind {
            Kind::DAEMON_SET => self.workload.status.desired_number_scheduled,
            _ => self.workload.replicas(),
        }
    }

    pub(super) fn revisions(self) -> impl Iterator<Item = &'a Object> {
        let is_deployment = self.workload.kind == Kind::DEPLOYMENT;
        let kind = if is_deployment { Kind::REPLICA_SET } else { Kind::CONTROLLER_REVISION };
        self.state.of(self.workload, kind)
    }

    pub(super) fn with_hash(self, hash: &str) -> Option<&'a Object> {
        self.revisions().find(|revision| revision.hash() == Some(hash))
    }

    /// That of the present template, once none has a higher number.
    pub(super) fn current(self) -> Option<&'a Object> {
        let highest = self.revisions().map(Object::number).max()?;
        self.revisions().find(|it| it.number() == highest && it.image() == self.workload.image())
    }

    pub(crate) fn record(self) -> Option<Record<'a>> {
        Record::of(self.current()?).filter(|_| self.is_guarded())
    }

    /// What the present release would go back to.
    pub(super) fn stable(self) -> Option<&'a Object> {
        self.with_hash(self.record().filter(Record::is_on_trial)?.stable?)
    }

    /// Those that have not ended, and are not being deleted.
    pub(super) fn pods(self) -> impl Iterator<Item = &'a Object> {
        self.state.all(Kind::POD).filter(move |pod| {
            let set = self.state.controller_of(pod);
            pod.is_active()
                && (self.workload.controls(pod) || set.is_some_and(|it| self.workload.controls(it)))
        })
    }

    pub(super) fn pods_of(self, revision: &'a Object) -> impl Iterator<Item = &'a Object> {
        self.pods().filter(move |pod| pod.image() == revision.image())
    }

    pub(super) fn available(self, revision: &'a Object, now: Time) -> i64 {
        count(self.pods_of(revision).filter(|pod| pod.is_available(self.workload, now)))
    }
}
