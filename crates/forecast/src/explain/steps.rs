//! Where a release with canary steps stands, and what its user may do about it.

use rollcall_objects::Time;
use rollcall_workloads::rollout::{self, Awaited, Failure, Standing};
use serde::Serialize;

use super::{Explanation, State};
use crate::diagnosis::{Diagnosis, Fix, Outlook, kubectl, rollcall};
use crate::words::{count, span};

/// A release that the controller `rollout` has in hand.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Steps {
    /// The number of its revision.
    pub revision: i64,
    /// That of the last good one.
    pub stable_revision: Option<i64>,
    /// `Step`, `Finishing`, `Aborted` or `Stopped`.
    pub phase: &'static str,
    /// The step that it is at, or last was at, from 1.
    pub step: u32,
    /// How many steps it has.
    pub steps: u32,
    /// How many pods may be new.
    pub allowed_pods: u32,
    /// When the hold ends, if it is timed.
    pub hold_ends: Option<Time>,
    /// Why it has failed, in one word.
    pub failure: Option<&'static str>,
}

impl Explanation {
    /// Overrules what the workload's own controller says, which knows nothing of steps.
    pub(super) fn take_steps(&mut self, diagnosis: &Diagnosis<'_>, standing: Option<&Standing>) {
        self.warnings.extend(diagnosis.history.workload.idle_policy());
        let Some(release) = diagnosis.history.release() else { return };
        if let Some((revision, failure)) = release.undone() {
            self.warnings.push(format!("revision {revision} was aborted and undone, as {failure}"));
            self.undone_revision = Some(revision);
        }
        let Some(standing) = standing else {
            self.warnings.extend(
                release
                    .mistake()
                    .map(|mistake| format!("no release will go on, because of {mistake}")),
            );
            let is_ignored = release.progress().is_none()
                && diagnosis.is_overdue(diagnosis.history.workload.edited);
            let words = "it asks for a guarded rollout, but the controller rollout has not taken it in hand";
            return self.warnings.extend(is_ignored.then(|| words.to_owned()));
        };
        self.rollout = Some(Steps::of(standing));
        let Standing { revision, step, steps, .. } = standing;
        match &standing.state {
            rollout::State::Finishing => {}
            rollout::State::Step(awaited) => {
                self.standing = format!("step {step} of {steps}, {}", self.standing);
                self.take_step(diagnosis, standing, awaited);
            }
            rollout::State::Invalid(mistake) => {
                self.overrule(
                    State::Stuck,
                    "InvalidPolicy",
                    format!("no release goes on, because of {mistake}"),
                );
                self.fixes = vec![Fix::unproved("mend that annotation, or remove it", None)];
            }
            rollout::State::Aborted(_) | rollout::State::Stopped(_) => {
                let phase = standing.state.phase().name();
                self.standing =
                    format!("revision {revision} is {}, {}", phase.to_lowercase(), self.standing);
                self.overrule(State::Stuck, phase, standing.to_string());
                let is_requested = standing.state == rollout::State::Aborted(Failure::Requested);
                self.evidence = last_word(diagnosis, &format!("Rollout{phase}"), *revision)
                    .filter(|_| !is_requested);
                self.fixes = vec![Fix::unproved(
                    "release a template that mends it, or the last good one",
                    None,
                )];
                let is_stopped = matches!(standing.state, rollout::State::Stopped(_));
                self.fixes
                    .extend(is_stopped.then(|| command(diagnosis, "abort", "take its pods back")));
            }
        }
    }

    fn take_step(&mut self, diagnosis: &Diagnosis<'_>, standing: &Standing, awaited: &Awaited) {
        let pods = count(standing.allowed_pods as usize, "new pod");
        let (reason, cause) = match awaited {
            Awaited::Resumption
                if diagnosis.is_paused_by_user() && self.reason != Some("Paused") =>
            {
                let resume = ["rollout", "resume", &diagnosis.history.workload.name.for_kubectl()];
                let resume = kubectl(diagnosis.options, &self.namespace, &resume);
                if self.state != State::Stuck {
                    self.overrule(State::Stuck, "Paused", "the rollout is paused".to_owned());
                    self.fixes = vec![Fix::unproved("resume it", resume)];
                }
                return;
            }
            // The pods say more.
            Awaited::Pods | Awaited::Resumption if self.state != State::Complete => return,
            Awaited::Controller if diagnosis.is_overdue(diagnosis.last_change()) => {
                let cause = "its next move is due, and the controller rollout has not made it";
                return self.overrule(State::Stuck, "NoController", cause.to_owned());
            }
            Awaited::Time(end) => {
                let left = span(end.whole_seconds().since(diagnosis.snapshot.now));
                ("Holding", format!("it holds at {pods} for another {left}"))
            }
            Awaited::Promotion | Awaited::Impossible(_) => {
                ("Promotion", format!("it holds at {pods}, and waits for {awaited}"))
            }
            Awaited::Check(_) => ("Check", format!("it holds at {pods} until its check passes")),
            Awaited::Pods | Awaited::Resumption | Awaited::Controller => {
                ("Working", standing.to_string())
            }
        };
        self.overrule(State::Progressing, reason, cause);
        self.waiting = Some(awaited.to_string());
        if reason == "Check" {
            self.evidence = last_word(diagnosis, "CheckUnanswered", standing.revision);
        }
        if matches!(reason, "Promotion" | "Check") {
            self.fixes = vec![
                command(diagnosis, "promote", "go on to the next step"),
                command(diagnosis, "abort", "take its pods back"),
            ];
        }
    }

    fn overrule(&mut self, state: State, reason: &'static str, cause: String) {
        (self.state, self.reason, self.cause) = (state, Some(reason), Some(cause));
        (self.waiting, self.evidence, self.fixes) = (None, None, Vec::new());
        (self.outlook, self.may_pass, self.lacks_room) = (Outlook::Settled, false, false);
        self.warnings.retain(|warning| warning != super::workload::PAST_DEADLINE);
    }

    /// For someone who has followed it since `earlier`: a release that was undone meanwhile has failed.
    #[must_use]
    pub fn since(mut self, earlier: &Self) -> Self {
        let followed = earlier.rollout.as_ref().map(|steps| steps.revision);
        let followed =
            followed.or(earlier.undone_revision.filter(|_| earlier.reason == Some("Aborted")));
        if let Some(revision) = self.undone_revision.filter(|undone| Some(*undone) == followed) {
            self.overrule(
                State::Stuck,
                "Aborted",
                format!("revision {revision} was aborted, and its template undone"),
            );
        }
        self
    }
}

impl Steps {
    fn of(standing: &Standing) -> Self {
        let Standing { revision, stable_revision, step, steps, allowed_pods, .. } = *standing;
        let (hold_ends, failure) = match standing.state {
            rollout::State::Step(Awaited::Time(end)) => (Some(end), None),
            rollout::State::Aborted(failure) | rollout::State::Stopped(failure) => {
                (None, Some(failure))
            }
            rollout::State::Invalid(_) => (None, Some(Failure::InvalidPolicy)),
            rollout::State::Step(_) | rollout::State::Finishing => (None, None),
        };
        let (phase, failure) = (standing.state.phase().name(), failure.map(Failure::name));
        Self { revision, stable_revision, phase, step, steps, allowed_pods, hold_ends, failure }
    }
}

/// The controller's latest event of this reason, if it is about this revision.
fn last_word(diagnosis: &Diagnosis<'_>, reason: &str, revision: i64) -> Option<String> {
    let event = diagnosis.snapshot.last_event(&diagnosis.history.workload.meta.uid, reason)?;
    event.message.starts_with(&format!("Revision {revision} ")).then(|| event.message.clone())
}

fn command(diagnosis: &Diagnosis<'_>, verb: &str, change: &str) -> Fix {
    let name = &diagnosis.history.workload.name;
    Fix::unproved(
        change,
        rollcall(diagnosis.options, &name.key.namespace, &[verb, &name.for_kubectl()]),
    )
}
