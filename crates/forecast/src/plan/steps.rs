//! What canary steps add to a forecast.

use std::sync::Arc;

use rollcall_workloads::rollout::{
    Awaited, Failure, ON_FAILURE, Phase, Progress, STEPS, Standing, State, is_guarded,
};

use super::stall::Stall;
use super::{Play, Role};
use crate::diagnosis::{Cause, Fix};
use crate::simulation::Simulation;
use crate::snapshot::{AnyWorkload, Source, WorkloadHistory};
use crate::words::count;

impl Play<'_> {
    /// Adds to a stall how far the release gets, and what its policy does then.
    pub(super) fn with_steps(
        &self,
        run: &Simulation,
        workload: &AnyWorkload,
        cause: Option<&Cause<'_>>,
        stall: Stall,
    ) -> Stall {
        let name = &workload.name;
        let standing = run.standing(name).filter(|_| self.role(name) == Role::Applied);
        let Some(standing @ Standing { step, steps, new_pods, .. }) = standing else {
            return stall;
        };
        let own = |reason, cause, advice| Stall {
            reason,
            cause,
            evidence: None,
            fixes: vec![Fix::unproved(advice, None)],
        };
        let is_healthy =
            cause.is_none_or(|cause| cause.passes() || matches!(cause, Cause::NoController));
        let stall = match &standing.state {
            State::Step(Awaited::Resumption) => return stall,
            State::Invalid(mistake) => {
                return own(
                    "InvalidPolicy",
                    format!("no release goes on, because of {mistake}"),
                    "mend that annotation, or remove it",
                );
            }
            State::Aborted(_) => {
                return own(
                    "Aborted",
                    format!("{standing}, and this is the same template"),
                    "release a template that mends it, or the last good one",
                );
            }
            State::Stopped(Failure::ProgressDeadlineExceeded) if is_healthy => own(
                "Aborted",
                "its pods take longer to start than its progress deadline allows".to_owned(),
                "give it a longer progress deadline",
            ),
            State::Stopped(_) if is_healthy => {
                return own(
                    "Stopped",
                    format!("{standing}, and this is the same template"),
                    "release a template that mends it, or the last good one",
                );
            }
            _ => stall,
        };
        let place = match standing.state {
            _ if *steps == 0 => String::new(),
            State::Finishing => " after its last step".to_owned(),
            _ => format!(" at step {step} of {steps}"),
        };
        let end = match workload.annotations.get(ON_FAILURE).map(|action| action.trim()) {
            Some("hold") => "stopped",
            Some("undo") => "undone",
            _ => "aborted",
        };
        let reached = format!(
            "{new_pods} of {}",
            count(run.workload(name).map_or(0, |now| now.wanted) as usize, "pod")
        );
        Stall {
            cause: format!(
                "{}; the release reaches {reached}{place}, and is then {end}",
                stall.cause
            ),
            ..stall
        }
    }

    /// What a reader should know of the steps of an applied workload.
    pub(super) fn cautions_of_steps(
        &self,
        history: &WorkloadHistory,
        makes_pods: bool,
    ) -> Vec<String> {
        let (new, mut all) = (&history.workload, Vec::from_iter(history.workload.idle_policy()));
        let before = self.scenario.snapshot.workloads.get(&new.name);
        let is_same = before.is_some_and(|before| before.template.equal_ignore_hash(&new.template));
        let before = before.and_then(|before| history.with(Arc::clone(before)).ok());
        let progress = before.as_ref().and_then(|before| before.release()?.progress());
        if let Some(Progress { revision, phase: Phase::Aborted | Phase::Stopped, .. }) = progress
            && is_same
            && !is_guarded(&new.annotations)
        {
            all.push(format!("without its rollout policy, revision {revision} goes to every pod, though it has failed"));
        }
        let is_release = before.is_some()
            && makes_pods
            && (!is_same || progress.is_some_and(|at| at.phase == Phase::Step));
        if let Some((steps, manual @ 1..)) =
            history.release().filter(|_| is_release).map(|release| release.count_steps())
        {
            all.push(format!(
                "it waits for rollcall promote at {manual} of its {}; the time leaves that out",
                count(steps, "step")
            ));
        }
        all
    }

    /// What is taken for granted of guarded releases, if the change has any.
    pub(super) fn assumptions_of_steps(&self) -> Vec<String> {
        let applied =
            self.wanted.iter().filter_map(|object| self.scenario.histories.get(&object.name));
        let mut guarded =
            applied.map(|history| &history.workload).filter(|workload| workload.is_guarded());
        let (snapshot, has_any) = (&self.scenario.snapshot, guarded.clone().next().is_some());
        let has_steps = guarded.clone().any(|workload| workload.annotations.contains_key(STEPS));
        let all = [
            (has_steps, "checks pass, and each manual step is promoted at once"),
            (
                has_any
                    && (snapshot.source == Source::Manifests || !snapshot.has_rollout_controller()),
                "the controller rollout runs, though nothing shows that it does",
            ),
            (
                has_steps && guarded.any(|workload| self.scenario.mimics_stock(workload.name.kind)),
                "kube-controller-manager is held in the write that makes a release, which takes the chart's admission policy",
            ),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words.to_owned()).collect()
    }
}
