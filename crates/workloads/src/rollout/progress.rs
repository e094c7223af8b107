//! How far a release is from its next goal, and whether it gets there in time.

use rollcall_objects::Time;

use super::judge::Judge;
use crate::release::{Amount, Headway, Policy, Record, Revision, Step, Subject};

/// Progress is stored this many times in a deadline at most, and not for each pod.
const STORES_PER_DEADLINE: u32 = 10;

pub(super) enum Striving {
    /// Nothing is to be stored before this time.
    Until(Time),
    Advanced(Record),
    Overdue,
}

impl Subject<'_> {
    /// How many pods are new at a step.
    pub(super) fn goal(self, pods: Amount, is_beside: bool) -> u32 {
        let most = self.most_held().filter(|_| is_beside).map_or(u32::MAX, |(most, _)| most);
        pods.of(self.wanted()).min(self.reach()).min(most)
    }
}

impl Judge<'_> {
    pub(super) fn goal(&self, pods: Amount) -> u32 {
        self.subject().goal(pods, self.is_beside)
    }

    /// Why a step cannot have all its pods beside stock.
    pub(super) fn obstacle(&self, pods: Amount) -> Option<&'static str> {
        let is_short = self.goal(pods) < self.subject().goal(pods, false);
        self.subject().most_held().filter(|_| is_short).map(|(_, cause)| cause)
    }

    /// Whether every pod is new, and as many are available as can be expected.
    pub(super) fn is_whole(&self) -> bool {
        let (subject, available) = (self.subject(), self.census.available(self.current.hash));
        let excused = self
            .release
            .record
            .as_ref()
            .filter(|_| available > 0)
            .map_or(0, |record| record.excused);
        let is_size_known = subject.is_observed() || !matches!(subject, Subject::DaemonSet(_));
        is_size_known
            && available >= subject.wanted().saturating_sub(excused)
            && self.census.total() == self.new_pods()
    }

    /// How many pods must yet come, turn available, or go, for a step or else for the end.
    pub(super) fn lacking(
        &self,
        record: &Record,
        step: Option<Step>,
        stable: &Revision<'_>,
    ) -> u32 {
        let (subject, new) = (self.subject(), self.new_pods());
        if subject.wanted() == 0 {
            return 1;
        }
        let goal = step.map_or(subject.reach(), |step| self.goal(step.pods));
        let others = self.census.total() - new;
        let leaving = match (subject, step) {
            (Subject::Deployment(_), Some(_)) => others - self.census.count(stable.hash),
            (_, Some(_)) => 0,
            (_, None) => others.saturating_sub(subject.wanted() - goal),
        };
        // Beside stock, only a new template takes a DaemonSet's pod back.
        let is_kept = step.is_none() || self.is_beside && matches!(subject, Subject::DaemonSet(_));
        let (surplus, goal) = match is_kept {
            true => (0, goal.max(new.min(subject.wanted()))),
            false => (new.saturating_sub(goal), goal),
        };
        // The nodes in trouble come last, so only a goal that takes them in is short of them.
        let goal = goal.min(subject.wanted().saturating_sub(record.excused).max(1));
        let available = self.census.available(self.current.hash);
        let parts = [goal.saturating_sub(new), goal.saturating_sub(available), surplus, leaving];
        parts.into_iter().fold(0, u32::saturating_add)
    }

    /// Keeps track of the way to a goal.
    pub(super) fn strive(&self, record: &Record, lacking: u32, policy: &Policy<'_>) -> Striving {
        let (wanted, now) = (self.subject().wanted(), self.now);
        let new = || self.census.troubled(self.current.hash);
        // A hold begins again if a pod that it was to prove fails, but not for a pod that scaling adds.
        let holding = record
            .holding
            .filter(|began| new().all(|pod| pod.is_ready || pod.meta.created > *began));
        let since = |at| {
            Striving::Advanced(Record {
                progress: Some(Headway { at, lacking, wanted }),
                holding,
                ..record.clone()
            })
        };
        let Some(last) = record.progress else { return since(now) };
        // Scaling is no progress, or an autoscaler would keep a release from ever failing.
        if last.wanted != wanted || holding != record.holding {
            return since(last.at);
        }
        if lacking < last.lacking {
            let due = last.at + policy.deadline / STORES_PER_DEADLINE;
            return if due <= now { since(now) } else { Striving::Until(due) };
        }
        // While no controller ran, no pod could come.
        let was_neglected =
            new().all(|pod| pod.is_ready || pod.meta.created >= self.watched.whole_seconds());
        let due = if was_neglected { last.at.max(self.watched) } else { last.at } + policy.deadline;
        if due <= now { Striving::Overdue } else { Striving::Until(due) }
    }
}
