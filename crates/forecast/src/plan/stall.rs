//! Why a workload stalls, and what ends that.

use rollcall_api::Reviewers;
use rollcall_objects::Kind;

use super::prepare::Held;
use super::{Outcome, Play, Unknown, Verdict};
use crate::diagnosis::{Cause, Diagnosis, Fix};
use crate::error::Error;
use crate::explain::State;
use crate::object::ObjectRef;
use crate::simulation::Simulation;
use crate::snapshot::WorkloadHistory;

/// The reason of a workload whose pod a drain may not evict.
pub(super) const NO_DISRUPTION: &str = "NoDisruption";

pub(super) struct Stall {
    pub(super) reason: &'static str,
    pub(super) cause: String,
    pub(super) evidence: Option<String>,
    pub(super) fixes: Vec<Fix>,
}

impl Outcome {
    pub(super) fn stall(&mut self, Stall { reason, cause, evidence, fixes }: Stall) {
        (self.verdict, self.reason, self.cause) = (Verdict::Stalls, Some(reason), Some(cause));
        (self.evidence, self.fixes) = (evidence, fixes);
    }
}

impl Play<'_> {
    /// Says whether that settles the verdict.
    pub(super) fn report_held(&self, held: &Held, outcome: &mut Outcome) -> bool {
        let stall = match held {
            Held::Stuck(stuck) => {
                let (now, cause) =
                    (&stuck.explanation, stuck.explanation.cause.clone().unwrap_or_default());
                if !stuck.is_certain {
                    outcome.unknowns.push(Unknown {
                        what: if now.state != State::Stuck { format!("it may be stuck now, as a dump does not show how long this has lasted: {cause}") } else { format!("it is stuck now, and only trying can tell whether this change ends that: {cause}") },
                        remedy: "apply it, and follow it with rollcall explain --watch".to_owned(),
                    });
                    return false;
                }
                Stall {
                    reason: now.reason.unwrap_or("NotReady"),
                    cause: format!("it is stuck now, and this change leaves the cause: {cause}"),
                    evidence: now.evidence.clone(),
                    fixes: now.fixes.clone(),
                }
            }
            Held::NoResourceClaim(claim) => Stall {
                reason: "Unschedulable",
                cause: format!(
                    "the {} {} does not exist, so no new pod gets a node",
                    claim.kind, claim.key.name
                ),
                evidence: None,
                fixes: vec![Fix::unproved("add it to the manifests, or mend the reference", None)],
            },
        };
        outcome.stall(stall);
        outcome.stalled_runs = self.runs.len() as u32;
        true
    }

    /// Fills in the cause and the fixes, unless the stall itself rests on something unseen.
    pub(super) fn report_stall(
        &self,
        run: &Simulation,
        name: &ObjectRef,
        tie_breaks: &[u64],
        reviewers: &Reviewers,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let (scenario, after) = (self.scenario, self.stalls.after(tie_breaks[0])?);
        let history = WorkloadHistory::of(&run.workload(name)?, &after)?;
        let diagnosis = Diagnosis::new(&after, &history, self.options);
        let search = self.stalls.search(tie_breaks);

        let cause = run.waiting(name).map(|waiting| diagnosis.cause(waiting));
        let stall = match &cause {
            // How a simulated pod is made to fail says nothing of the real ones.
            Some(Cause::NotReady(..)) if scenario.behaviour.keeps_failing(name) => Some(Stall {
                reason: "NotReady",
                cause: "its newest pods are not ready now, and the next would be no better"
                    .to_owned(),
                evidence: None,
                fixes: vec![Fix::unproved(
                    "mend its rollout first; rollcall explain says how",
                    None,
                )],
            }),
            Some(cause) => {
                let mut fixes = search.fixes(&diagnosis, cause)?;
                if fixes.is_empty() && matches!(cause, Cause::Paused) {
                    let advice = "leave it paused, as it would stall if it went on; a plan with paused: false says why";
                    fixes.push(Fix::unproved(advice, None));
                } else if fixes.is_empty() {
                    fixes = diagnosis.advice_for_forecast(cause);
                }
                let is_pod_unseen = self.options.asks_server
                    && !reviewers.mutating_webhooks.is_empty()
                    && !scenario.snapshot.pod_dry_runs.contains_key(name);
                for fix in fixes.iter_mut().filter(|fix| fix.is_proved && is_pod_unseen) {
                    let change = format!("{}, and allow for what the webhooks add", fix.change);
                    *fix = Fix::unproved(&change, None);
                }
                Some(Stall {
                    reason: cause.reason(),
                    cause: diagnosis.describe(cause),
                    evidence: cause.evidence(),
                    fixes,
                })
            }
            None => None,
        };
        let stall = match self.blockage(tie_breaks[0], &diagnosis, &search, stall)? {
            Some(stall) => stall,
            None => return Ok(()),
        };
        let stall = match scenario.histories.get(name) {
            Some(played) => self.with_steps(run, &played.workload, cause.as_ref(), stall),
            None => stall,
        };
        match self.doubt(name, cause.as_ref(), &stall, reviewers) {
            Some(unknown) => (outcome.stalled_runs, outcome.unknowns) = (0, vec![unknown]),
            None => outcome.stall(stall),
        }
        Ok(())
    }

    /// What may keep a simulated stall from being a real one.
    fn doubt(
        &self,
        name: &ObjectRef,
        cause: Option<&Cause<'_>>,
        stall: &Stall,
        reviewers: &Reviewers,
    ) -> Option<Unknown> {
        let snapshot = &self.scenario.snapshot;
        if let Some(owner) = self.scenario.scope.stand_ins.get(name) {
            let is_job = owner.kind == Kind::JOB.name();
            return (!is_job || stall.reason == NO_DISRUPTION).then(|| Unknown {
                what: format!(
                    "it stalls unless {}: {}",
                    if is_job { "the Job ends first" } else { "its own controller steps in" },
                    stall.cause
                ),
                remedy: "move its pods off these nodes first".to_owned(),
            });
        }
        let is_refused_now = snapshot.workloads.get(name).is_some_and(|present| {
            present.conditions.get("ReplicaFailure").is_some()
                || present.tells_of_trouble()
                    && snapshot.last_event(&present.meta.uid, "FailedCreate").is_some()
        });
        let webhook = reviewers.mutating_webhooks.first().filter(|_| {
            matches!(cause, Some(Cause::Refused(..)))
                && !is_refused_now
                && !snapshot.pod_dry_runs.contains_key(name)
        })?;
        Some(Unknown {
            what: format!("it stalls unless the webhook {webhook} mends its pods: {}", stall.cause),
            remedy: "ask the live server, with --server-dry-run".to_owned(),
        })
    }
}
