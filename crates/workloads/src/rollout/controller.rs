//! The controller `rollout`. It runs once for each of the three kinds.

use std::marker::PhantomData;

use rollcall_engine::{
    Change, Context, Controller, Decision, Engine, Event, Setup, Verb, Wake, Write,
};
use rollcall_objects::apps::{
    CONTROLLER_REVISIONS, DAEMON_SETS, DEPLOYMENTS, DaemonSet, Deployment, REPLICA_SETS,
    STATEFUL_SETS, StatefulSet,
};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::{Key, Kind, ObjectMeta, Source, Time, View};

use super::beside;
use super::checks::Checks;
use super::judge::{Judge, Judgement};
use super::standing::Standing;
use crate::competing_manager::Contest;
use crate::release::{
    Census, OnFailure, Phase, Policy, Record, Release, Subject, is_guarded, is_recorded,
};

/// One of the three kinds.
pub(super) trait Guarded: View {
    const SOURCE: Source<Self>;
    const QUEUE: &'static str;

    fn subject(&self) -> Subject<'_>;
}

macro_rules! guarded {
    ($kind:ident, $source:expr, $queue:literal) => {
        impl Guarded for $kind {
            const SOURCE: Source<Self> = $source;
            const QUEUE: &'static str = $queue;

            fn subject(&self) -> Subject<'_> {
                Subject::$kind(self)
            }
        }
    };
}

guarded!(Deployment, DEPLOYMENTS, "rollout_deployment");
guarded!(DaemonSet, DAEMON_SETS, "rollout_daemonset");
guarded!(StatefulSet, STATEFUL_SETS, "rollout_statefulset");

pub(super) struct Guard<W> {
    /// None unless our own controller of the kind runs in this process.
    contest: Option<Contest>,
    pub(super) checks: Checks,
    /// When it first decided.
    began: Option<Time>,
    kind: PhantomData<W>,
}

/// `contest_of` has a value for each kind whose controller goes by the allowance.
pub(crate) fn add(engine: &mut Engine, contest_of: impl Fn(Kind) -> Option<Contest>) {
    fn one<W: Guarded>(engine: &mut Engine, contest_of: &impl Fn(Kind) -> Option<Contest>) {
        let (contest, checks) = (contest_of(W::SOURCE.kind), Checks::default());
        engine.add(Guard::<W> { contest, checks, began: None, kind: PhantomData });
    }
    one::<Deployment>(engine, &contest_of);
    one::<DaemonSet>(engine, &contest_of);
    one::<StatefulSet>(engine, &contest_of);
}

/// Where the release of a workload stands, unless it is complete or not guarded.
pub fn standing<'a>(engine: &'a Engine, kind: Kind, key: &Key) -> Option<&'a Standing> {
    match kind {
        Kind::DEPLOYMENT => engine.waiting::<Guard<Deployment>>(kind, key),
        Kind::DAEMON_SET => engine.waiting::<Guard<DaemonSet>>(kind, key),
        Kind::STATEFUL_SET => engine.waiting::<Guard<StatefulSet>>(kind, key),
        _ => None,
    }
}

/// Every release that has a [`standing`], in no order.
pub fn standings(engine: &Engine) -> impl Iterator<Item = (Kind, &Key, &Standing)> {
    fn of<W: Guarded>(engine: &Engine) -> impl Iterator<Item = (Kind, &Key, &Standing)> {
        engine.all_waiting::<Guard<W>>().map(|(key, standing)| (W::SOURCE.kind, key, standing))
    }
    of::<Deployment>(engine).chain(of::<DaemonSet>(engine)).chain(of::<StatefulSet>(engine))
}

impl<W: Guarded> Controller for Guard<W> {
    type Subject = W;
    type Memory = ();
    type Wait = Standing;

    fn name(&self) -> &'static str {
        "rollout-controller"
    }

    fn queue(&self) -> &'static str {
        W::QUEUE
    }

    fn subjects(&self) -> Source<W> {
        W::SOURCE
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        let kind = W::SOURCE.kind;
        setup.watch(PODS, pod_changed);
        setup.write(kind, &[Verb::Patch]);
        if kind == Kind::DEPLOYMENT {
            setup.watch(REPLICA_SETS, revision_changed);
            setup.write(Kind::REPLICA_SET, &[Verb::Patch]);
        } else {
            setup.watch(CONTROLLER_REVISIONS, revision_changed);
            setup.write(Kind::CONTROLLER_REVISION, &[Verb::Patch]);
        }
        beside::set_up(setup, kind);
    }

    fn decide(&mut self, workload: &W, (): &mut (), context: &Context<'_>) -> Decision<Standing> {
        let (subject, watched) = (workload.subject(), *self.began.get_or_insert(context.now));
        if subject.meta().deleting {
            return Decision::default();
        }
        if !is_guarded(subject.annotations()) {
            return Decision::write(withdraw(subject, context));
        }
        let (release, policy) = (Release::read(subject, context.cluster), Policy::of(subject));
        let (census, now) = (Census::of(subject, context.cluster, context.now), context.now);
        let is_beside = self.contest.as_ref().is_none_or(Contest::is_on);
        let invalid = policy.as_ref().err();
        let mut decision = Decision {
            warning: invalid.map(|invalid| {
                Event::warning("InvalidRolloutPolicy", format!("No release goes on: {invalid}"))
            }),
            revisit: census.next_available(),
            ..Decision::default()
        };
        // Another workload may yet adopt an orphan, record and all.
        if let Some(current) =
            release.current.filter(|current| current.meta.is_controlled_by(subject.meta()))
        {
            let judge = Judge {
                release: &release,
                current,
                policy: &policy,
                census: &census,
                is_beside,
                watched,
                now,
            };
            match judge.judge(&mut self.checks) {
                Judgement::Store(record, event) => {
                    let patch = Record::patch(Some(&record));
                    let write = Write::patch(subject.revision_kind(), current.meta, patch);
                    decision.writes.push(event.into_iter().fold(write, Write::on_success));
                    // Every moment that stock is not held takes the release further.
                    let is_limited = matches!(record.phase, Phase::Step | Phase::Stopped);
                    decision.writes.extend(subject.seizure().filter(|_| is_beside && is_limited));
                    decision.waiting = judge.stored_state().and_then(|state| judge.standing(state));
                    return decision;
                }
                Judgement::Wait(state, revisit) => {
                    decision.revisit = decision.revisit.into_iter().chain(revisit).min();
                    decision.waiting = state.and_then(|state| judge.standing(state));
                }
            }
        }
        decision.warning = decision.warning.take().or_else(|| decision.waiting.as_ref()?.caution());
        let undoes = policy.is_ok_and(|policy| policy.on_failure == OnFailure::Undo);
        let allowance = release.allowance();
        match undo(&release, &census, undoes, is_beside) {
            Some(write) => decision.writes.push(write),
            None if is_beside => {
                decision.writes = beside::impose(&release, &allowance, &census, context);
            }
            // The guard that ran beside stock may have left a hold.
            None => decision.writes.extend(subject.letting_go().map(|patch| subject.patch(patch))),
        }
        decision
    }
}

/// Restores the template of an aborted release, if the policy asks for that or nothing else will do.
fn undo(
    release: &Release<'_>,
    census: &Census<'_>,
    is_asked: bool,
    is_beside: bool,
) -> Option<Write> {
    release.record.as_ref().filter(|record| record.phase == Phase::Aborted)?;
    let (subject, stable) = (release.subject, release.stable()?);
    let restored = format!("The template of revision {} is restored", stable.number);
    let event = match is_asked {
        true => Event::normal("RolloutUndone", restored),
        false => {
            let cause = beside::need_to_undo(release, census).filter(|_| is_beside)?;
            Event::warning("RolloutUndone", format!("{restored}, since {cause}"))
        }
    };
    Some(subject.patch(subject.restoration(&stable)?).on_success(event))
}

/// Takes away all that the controller has written.
fn withdraw(subject: Subject<'_>, context: &Context<'_>) -> Vec<Write> {
    let (cluster, owner) = (context.cluster, subject.meta());
    let revisions: Vec<&ObjectMeta> = match subject {
        Subject::Deployment(_) => {
            cluster.objects(REPLICA_SETS).controlled_by(owner).map(|set| &set.meta).collect()
        }
        _ => cluster
            .objects(CONTROLLER_REVISIONS)
            .controlled_by(owner)
            .map(|revision| &revision.meta)
            .collect(),
    };
    let recorded = revisions.into_iter().filter(|revision| is_recorded(revision));
    let erasures = recorded
        .map(|revision| Write::patch(subject.revision_kind(), revision, Record::patch(None)));
    erasures.chain(subject.letting_go().map(|patch| subject.patch(patch))).collect()
}

fn pod_changed<W: Guarded>(change: &Change<Pod>, wake: &mut Wake<'_, Guard<W>>) {
    for pod in change.states() {
        let dependent = match W::SOURCE.kind {
            Kind::DEPLOYMENT => {
                wake.cluster.objects(REPLICA_SETS).controller_of(&pod.meta).map(|set| &set.meta)
            }
            _ => Some(&pod.meta),
        };
        let owner = dependent.and_then(|dependent| wake.subjects.controller_of(dependent));
        if let Some(owner) = owner.filter(|owner| is_guarded(owner.subject().annotations())) {
            wake.subject(owner);
        }
    }
}

fn revision_changed<W: Guarded, V: View>(change: &Change<V>, wake: &mut Wake<'_, Guard<W>>) {
    for revision in change.states().map(|revision| revision.meta()) {
        let owner = wake
            .subjects
            .controller_of(revision)
            .filter(|owner| is_guarded(owner.subject().annotations()) || is_recorded(revision));
        if let Some(owner) = owner {
            wake.subject(owner);
        }
    }
}
