//! The one decision for all three kinds: does a release go on, hold, or fail?

use rollcall_engine::Event;
use rollcall_objects::Time;

use self::Judgement::{Store, Wait};
use super::checks::{Answer, Checks};
use super::progress::Striving;
use super::standing::{Awaited, State};
use crate::release::{
    ABORT, Amount, Census, Failure, InvalidPolicy, OnFailure, PROMOTE, Phase, Policy, Record,
    Release, Revision, Step, Subject,
};

const MOST_RESTARTS: u32 = 5;

/// All that a judgement rests on.
pub(super) struct Judge<'a> {
    pub(super) release: &'a Release<'a>,
    pub(super) current: Revision<'a>,
    pub(super) policy: &'a Result<Policy<'a>, InvalidPolicy>,
    pub(super) census: &'a Census<'a>,
    /// Whether kube-controller-manager runs the workload.
    pub(super) is_beside: bool,
    /// Since when this process has watched the release.
    pub(super) watched: Time,
    pub(super) now: Time,
}

pub(super) enum Judgement {
    /// The record changes.
    Store(Record, Option<Event>),
    /// It stays, until the cluster changes or the time comes.
    Wait(Option<State>, Option<Time>),
}

impl Judge<'_> {
    pub(super) fn judge(&self, checks: &mut Checks) -> Judgement {
        let Some(record) = &self.release.record else { return self.begin() };
        let stable = match (record.phase, self.release.stable()) {
            (Phase::Complete, _) => return Wait(None, None),
            // Without a pod, it has not shown that it is good.
            (Phase::Unguarded, _) if self.is_whole() && self.new_pods() > 0 => {
                return Store(record.enter(Phase::Complete), None);
            }
            (Phase::Unguarded, _) => return Wait(None, None),
            (_, None) => return self.without_stable(record),
            (_, Some(stable)) => stable,
        };
        if record.phase != Phase::Aborted && self.is_asked(ABORT, &record.release.to_string()) {
            return self.abort(
                record,
                &stable,
                Failure::Requested,
                &Failure::Requested.to_string(),
            );
        }
        let failure = record.failure.unwrap_or(Failure::Requested);
        match (record.phase, self.policy) {
            (Phase::Aborted, _) => Wait(Some(State::Aborted(failure)), None),
            (Phase::Stopped, _) if failure != Failure::InvalidPolicy => {
                Wait(Some(State::Stopped(failure)), None)
            }
            (Phase::Stopped, Err(invalid)) => Wait(Some(State::Invalid(invalid.to_string())), None),
            (Phase::Stopped, Ok(policy)) => self.go_to(record, record.step, policy),
            (_, Err(_)) => Store(self.stopped(record, Failure::InvalidPolicy), None),
            (_, Ok(policy)) => self.go_on(record, &stable, policy, checks),
        }
    }

    /// Someone has deleted the stable revision. Whatever has failed stays so.
    fn without_stable(&self, record: &Record) -> Judgement {
        let other = self.release.last_good(self.census).filter(|other| !other.is_current);
        match (other, record.failure.filter(|_| record.has_failed())) {
            (Some(other), _) => {
                Store(Record { stable: Some(other.hash.into()), ..record.clone() }, None)
            }
            (None, Some(failure)) => Wait(Some(State::Stopped(failure)), None),
            (None, None) => {
                let message = format!(
                    "Revision {} goes straight through, as the last good one is gone",
                    record.release
                );
                Store(
                    Record::new(record.release, Phase::Unguarded, None),
                    Some(Event::warning("RolloutUnguarded", message)),
                )
            }
        }
    }

    fn begin(&self) -> Judgement {
        let (number, wanted) = (self.current.number, self.subject().wanted());
        let let_through = |stable: Option<&str>, event| {
            Store(Record::new(number, Phase::Unguarded, stable.map(Into::into)), event)
        };
        let unguarded = |why: String| {
            Some(Event::normal(
                "RolloutUnguarded",
                format!("Revision {number} goes straight through, as {why}"),
            ))
        };
        let Some(stable) = self.release.last_good(self.census) else {
            let has_old_pods = self.census.total() > self.new_pods();
            return let_through(
                None,
                unguarded("no earlier revision works".into()).filter(|_| has_old_pods),
            );
        };
        if stable.is_current {
            return let_through(Some(stable.hash), unguarded("it is the last good one".into()));
        }
        if self.census.is_broken(stable.hash) {
            return let_through(None, unguarded(format!("revision {} is broken", stable.number)));
        }
        if wanted == 0 && self.census.total() == 0 {
            return let_through(Some(stable.hash), None);
        }
        let is_daemon_set = matches!(self.subject(), Subject::DaemonSet(_));
        let vacant = wanted.saturating_sub(self.census.total());
        let excused = if is_daemon_set { self.census.failing(stable.hash) + vacant } else { 0 };
        let record =
            Record { excused, ..Record::new(number, Phase::Step, Some(stable.hash.into())) };
        // Its abort had to restore the template, and a tool that applies manifests has put it back.
        let repeated =
            Record::last(&self.current.meta.labels).filter(|last| last.phase == Phase::Aborted);
        let repeated =
            repeated.and_then(|last| last.failure).filter(|_| is_daemon_set && self.is_beside);
        match self.policy {
            Ok(policy) if policy.on_failure != OnFailure::Undo && repeated.is_some() => self.abort(
                &record,
                &stable,
                repeated.unwrap_or(Failure::Requested),
                "its template was aborted before",
            ),
            _ if self.is_whole() => self.missed(&record),
            Ok(policy) => self.go_to(&record, 1, policy),
            Err(_) => {
                let failure = Some(Failure::InvalidPolicy);
                Store(Record { failure, ..record.enter(Phase::Stopped) }, None)
            }
        }
    }

    fn missed(&self, record: &Record) -> Judgement {
        let message =
            format!("Revision {} reached every pod before it could be held", record.release);
        let has_steps = self.policy.as_ref().map_or(true, |policy| !policy.steps.is_empty());
        Store(
            record.enter(Phase::Complete),
            has_steps.then(|| Event::warning("RolloutMissed", message)),
        )
    }

    /// To the step of this number, or past the last.
    fn go_to(&self, record: &Record, number: u32, policy: &Policy<'_>) -> Judgement {
        let (release, wanted, steps) =
            (record.release, self.subject().wanted(), policy.steps.len());
        let Some(step) = policy.step(number, wanted) else {
            let message = format!("Revision {release} has passed its steps, and goes to all pods");
            let event = (steps > 0).then(|| Event::normal("RolloutFinishing", message));
            return Store(record.enter(Phase::Finishing), event);
        };
        let pods = self.goal(step.pods);
        let message =
            format!("Revision {release} goes to step {number} of {steps}: {pods} of {wanted} pods");
        let record = Record { step: number, pods: step.pods, ..record.enter(Phase::Step) };
        Store(record, Some(Event::normal("RolloutStep", message)))
    }

    fn go_on(
        &self,
        record: &Record,
        stable: &Revision<'_>,
        policy: &Policy<'_>,
        checks: &mut Checks,
    ) -> Judgement {
        let (subject, is_step) = (self.subject(), record.phase == Phase::Step);
        let new = self.census.troubled(self.current.hash);
        let crashing = new.filter(|pod| pod.restarts.max(pod.sidecar_restarts) > MOST_RESTARTS);
        if let Some(pod) = crashing.min_by_key(|pod| &pod.meta.key) {
            let cause = format!(
                "its pod {} has restarted more than {MOST_RESTARTS} times",
                pod.meta.key.name
            );
            return self.fail(record, stable, policy, Failure::CrashLoop, &cause);
        }
        let step = policy.step(record.step, subject.wanted()).filter(|_| is_step);
        match step {
            None if is_step => return self.go_to(record, record.step, policy),
            None if self.is_whole() && self.new_pods() > 0 => {
                let message = format!("Revision {} is on every pod", record.release);
                return Store(
                    record.enter(Phase::Complete),
                    Some(Event::normal("RolloutComplete", message)),
                );
            }
            // The workload's size or its steps have changed.
            Some(step) if step.pods != record.pods => {
                return Store(Record { pods: step.pods, ..record.clone() }, None);
            }
            Some(step)
                if self.is_beside && self.goal(step.pods) < subject.wanted() && self.is_whole() =>
            {
                return self.missed(record);
            }
            _ => {}
        }
        let state = |awaited| Some(if is_step { State::Step(awaited) } else { State::Finishing });
        // A DaemonSet without a node is more likely mistyped than scaled down.
        let is_scaled_down = subject.wanted() == 0 && !matches!(subject, Subject::DaemonSet(_));
        if subject.is_paused_by_user() || is_scaled_down {
            let idle = record.enter(record.phase);
            return if idle == *record {
                Wait(state(Awaited::Resumption), None)
            } else {
                Store(idle, None)
            };
        }
        match (self.lacking(record, step, stable), step) {
            (0, Some(step)) => self.hold(record, step, stable, policy, checks),
            // Its user's partition keeps the rest.
            (0, None) if record.progress.is_some() => Store(record.enter(record.phase), None),
            (0, None) => Wait(state(Awaited::Pods), None),
            (lacking, _) => match self.strive(record, lacking, policy) {
                Striving::Until(due) => Wait(state(Awaited::Pods), Some(due)),
                Striving::Advanced(record) => Store(record, None),
                Striving::Overdue => {
                    let cause =
                        format!("it has made no progress for {} s", policy.deadline.as_secs());
                    self.fail(record, stable, policy, Failure::ProgressDeadlineExceeded, &cause)
                }
            },
        }
    }

    fn hold(
        &self,
        record: &Record,
        step: Step,
        stable: &Revision<'_>,
        policy: &Policy<'_>,
        checks: &mut Checks,
    ) -> Judgement {
        let (subject, now, number) = (self.subject(), self.now, record.step);
        if self.is_asked(PROMOTE, &format!("{}:{number}", record.release)) {
            return self.go_to(record, number.saturating_add(1), policy);
        }
        let obstacle = self.obstacle(step.pods);
        let hold = step.hold.filter(|_| obstacle.is_none());
        let Some(began) = record.holding else {
            let length = hold.map_or("until it is promoted".to_owned(), |hold| {
                format!("for {} s", hold.as_secs())
            });
            let message = format!("Revision {} holds at step {number} {length}", record.release);
            let record = Record { progress: None, holding: Some(now), ..record.clone() };
            return Store(record, Some(Event::normal("RolloutHolding", message)));
        };
        if record.progress.is_some() {
            return Store(Record { progress: None, ..record.clone() }, None);
        }
        let (key, end) = (&subject.meta().key, hold.map(|hold| began + hold));
        let ended = end.filter(|end| *end <= now);
        let mut awaited = match (end, obstacle) {
            (Some(end), _) => Awaited::Time(end),
            (None, Some(cause)) => Awaited::Impossible(cause),
            (None, None) => Awaited::Promotion,
        };
        let mut revisit = end.filter(|end| *end > now);
        if let Some(query) = policy.query([&key.namespace, &key.name, self.current.hash]) {
            let answer = checks.answer(key, &query, began).cloned();
            if answer == Some(Answer::Failed) {
                return self.fail(record, stable, policy, Failure::CheckFailed, "its check gave 0");
            }
            // Only an answer from the end of the hold speaks for all of it.
            if ended.is_some_and(|end| checks.answer(key, &query, end) == Some(&Answer::Passed)) {
                return self.go_to(record, number.saturating_add(1), policy);
            }
            let next = checks.ask(subject.kind(), key, query, ended.unwrap_or(began), now);
            revisit = revisit.into_iter().chain([next]).min();
            if ended.is_some() {
                let cause =
                    if let Some(Answer::Missing(cause)) = answer { Some(cause) } else { None };
                awaited = Awaited::Check(cause);
            }
        } else if ended.is_some() {
            return self.go_to(record, number.saturating_add(1), policy);
        }
        Wait(Some(State::Step(awaited)), revisit)
    }

    fn fail(
        &self,
        record: &Record,
        stable: &Revision<'_>,
        policy: &Policy<'_>,
        failure: Failure,
        cause: &str,
    ) -> Judgement {
        let is_broken = self.census.is_broken(stable.hash);
        if policy.on_failure != OnFailure::Hold && !is_broken {
            return self.abort(record, stable, failure, cause);
        }
        let mut message = format!("Revision {} stops where it is, as {cause}", record.release);
        if policy.on_failure != OnFailure::Hold {
            message += &format!("; revision {} is broken too", stable.number);
        }
        Store(self.stopped(record, failure), Some(Event::warning("RolloutStopped", message)))
    }

    fn abort(
        &self,
        record: &Record,
        stable: &Revision<'_>,
        failure: Failure,
        cause: &str,
    ) -> Judgement {
        let message = format!(
            "Revision {} is aborted, as {cause}; its pods go back to revision {}",
            record.release, stable.number
        );
        let record = Record { failure: Some(failure), ..record.enter(Phase::Aborted) };
        Store(record, Some(Event::warning("RolloutAborted", message)))
    }

    fn stopped(&self, record: &Record, failure: Failure) -> Record {
        let most = if record.phase == Phase::Step { self.goal(record.pods) } else { u32::MAX };
        let pods = Amount::Count(self.new_pods().min(most));
        // A policy that is mended takes it on from the step that it was yet to pass.
        let is_past = record.phase == Phase::Finishing && failure == Failure::InvalidPolicy;
        let step = record.step.saturating_add(is_past.into());
        Record { pods, step, failure: Some(failure), ..record.enter(Phase::Stopped) }
    }

    fn is_asked(&self, annotation: &str, value: &str) -> bool {
        self.subject().annotations().get(annotation).is_some_and(|own| own.trim() == value)
    }

    pub(super) fn new_pods(&self) -> u32 {
        self.census.count(self.current.hash)
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        self.release.subject
    }
}
