//! What becomes of a drain, and of the pods that nothing replaces.

use std::collections::BTreeSet;

use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, Kind, Time};

use super::stall::{NO_DISRUPTION, Stall};
use super::{DrainOutcome, DrainedNode, Outcome, Play, Verdict};
use crate::diagnosis::{Diagnosis, Fix, FixSearch, kubectl};
use crate::error::Error;
use crate::simulation::{Blocker, Simulation};
use crate::snapshot::Budgets;
use crate::words::count;

impl Play<'_> {
    pub(super) fn drain_outcome(&self, workloads: &[Outcome]) -> Option<DrainOutcome> {
        self.options.node_events.drain.as_ref()?;
        let drains = self.runs.iter().map(|run| &run.drain);
        let drain = drains
            .max_by_key(|drain| (!drain.is_complete(), drain.last_step.since(drain.began)))?;
        let seconds = |time: Time| time.since(drain.began).as_secs_f64();
        let nodes = drain.nodes.iter().map(|node| {
            let blocking = node.pods.iter().filter(|(_, pod)| pod.blocker.is_some());
            DrainedNode {
                name: node.name.clone(),
                seconds: node.emptied.map(seconds),
                evictions: node.evictions,
                blocking_pods: blocking.map(|(key, _)| key.to_string()).collect(),
            }
        });
        let is_surely_blocked = workloads.iter().any(|outcome| outcome.verdict == Verdict::Stalls);
        let verdict = match (drain.is_complete(), self.unseen_by_disruption().is_empty()) {
            (true, true) => Verdict::Completes,
            (false, _) if is_surely_blocked => Verdict::Stalls,
            _ => Verdict::Unknown,
        };
        Some(DrainOutcome { verdict, nodes: nodes.collect(), seconds: seconds(drain.last_step) })
    }

    /// How a workload holds the drain up, if it does, together with its own stall, if it has one.
    pub(super) fn blockage(
        &self,
        tie_break: u64,
        diagnosis: &Diagnosis<'_>,
        search: &FixSearch<'_>,
        own: Option<Stall>,
    ) -> Result<Option<Stall>, Error> {
        let name = &diagnosis.history.workload.name;
        let Some((node, key, blocker)) = self.runs[tie_break as usize].drain.blocker_of(name)
        else {
            return Ok(own);
        };
        let (namespace, pod) = (&key.namespace, diagnosis.snapshot.pods.get(key));
        let budgets = self.budgets.get((namespace.clone(), tie_break), || {
            Ok(Budgets::of(diagnosis.snapshot, [namespace])?)
        })?;
        let budgets = pod.iter().flat_map(|pod| budgets.selecting(namespace, &pod.pod.meta.labels));
        let budgets: Vec<_> = budgets.map(|(name, budget)| (name, &budget.view)).collect();
        Ok(Some(match (blocker, &*budgets) {
            (Blocker::Budget(refusal), [(budget, PodDisruptionBudget { status, .. }), ..]) => {
                let budget_name = &budget.key.name;
                let evidence = refusal.causes.first().map(|cause| cause.message.to_string());
                match own {
                    Some(own) if own.fixes.iter().any(|fix| fix.is_proved) => Stall {
                        cause: format!(
                            "{}; so the budget {budget_name} lets no more pods go, and {node} is not drained",
                            own.cause
                        ),
                        ..own
                    },
                    own => {
                        let needs = format!(
                            "it needs {} and has {}",
                            count(status.desired_healthy as usize, "healthy pod"),
                            status.current_healthy
                        );
                        let needs = if status.expected_pods == 0 {
                            "it cannot tell how many there should be".to_owned()
                        } else {
                            needs
                        };
                        let root = own
                            .as_ref()
                            .map(|own| format!(", since {}", own.cause))
                            .unwrap_or_default();
                        let mut fixes = search.unblock(diagnosis, budget)?;
                        fixes.extend(own.into_iter().flat_map(|own| own.fixes));
                        if fixes.is_empty() {
                            let advice = "loosen the budget, and see that evicted pods have room";
                            fixes.push(Fix::unproved(advice, None));
                        }
                        let cause = format!(
                            "the budget {budget_name} lets no pod leave {node}: {needs}{root}"
                        );
                        Stall { reason: NO_DISRUPTION, cause, evidence, fixes }
                    }
                }
            }
            (Blocker::Budget(refusal) | Blocker::Refused(refusal), _) => {
                let names: Vec<_> = budgets.iter().map(|(budget, _)| &*budget.key.name).collect();
                let (cause, advice) = match names.len() {
                    0 | 1 => (
                        format!("the API server refuses to evict its pod from {node}"),
                        "meet the rule that the refusal names",
                    ),
                    _ => (
                        format!(
                            "the budgets {} select its pod on {node}, and the API server evicts no pod that has two",
                            names.join(" and ")
                        ),
                        "narrow one selector, or delete one budget",
                    ),
                };
                let evidence = Some(refusal.message.to_string());
                Stall {
                    reason: NO_DISRUPTION,
                    cause,
                    evidence,
                    fixes: vec![Fix::unproved(advice, None)],
                }
            }
            (Blocker::Terminating | Blocker::Unmanaged, _) => {
                let is_dead = self
                    .scenario
                    .snapshot
                    .nodes
                    .get(node)
                    .is_some_and(|node| node.info.is_not_ready);
                let (reason, why, advice) = match pod.and_then(|pod| pod.finalizers.first()) {
                    _ if is_dead => (
                        "DeadNode",
                        "the node is not ready".to_owned(),
                        "bring the node back, or remove it once it is surely off",
                    ),
                    Some(finalizer) => (
                        "Terminating",
                        format!("the finalizer {finalizer} holds it"),
                        "see that the finalizer's controller runs",
                    ),
                    None => (
                        "Terminating",
                        "it is long past its grace period".to_owned(),
                        "see what holds the pod on its node",
                    ),
                };
                let cause = format!("its pod {} never leaves {node}, as {why}", key.name);
                Stall { reason, cause, evidence: None, fixes: vec![Fix::unproved(advice, None)] }
            }
        }))
    }

    /// The pods of no workload that hold a drain up, or are lost for good.
    pub(super) fn bare_pods(&self) -> Vec<Outcome> {
        let blocking = |run: &'_ Simulation| -> BTreeSet<Key> {
            let blockers = run.drain.blockers().filter(|(_, _, pod, _)| pod.workload.is_none());
            blockers.map(|(_, key, ..)| key.clone()).collect()
        };
        let keys: BTreeSet<_> =
            self.runs.iter().flat_map(|run| &blocking(run) | &run.lost_pods).collect();
        let pods = keys.iter().filter_map(|key| self.scenario.snapshot.pods.get(key));
        let pods = pods.filter(|pod| {
            pod.bound_node().is_some()
                && !pod.belongs_to_its_node()
                && !self.scenario.rivals.contains(&pod.pod.meta.key)
        });
        let outcomes = pods.map(|pod| {
            let (key, node) = (&pod.pod.meta.key, pod.bound_node().cloned().unwrap_or_default());
            let lost_runs =
                self.runs.iter().filter(|run| run.lost_pods.contains(key)).count() as u32;
            let (reason, cause) = match (lost_runs, pod.pod.meta.deleting) {
                (_, true) => ("Terminating", format!("it is terminating, and never leaves {node}")),
                (0, _) => (
                    "Unmanaged",
                    format!("it has no controller, so kubectl drain leaves {node} alone"),
                ),
                _ => (
                    "Unmanaged",
                    format!("it is taken from {node}, and has no controller to replace it"),
                ),
            };
            let look = kubectl(self.options, &key.namespace, &["describe", "pod", &key.name]);
            let fixes = vec![Fix::unproved(
                "see whose it is, and have it moved or given a controller first",
                look,
            )];
            let mut outcome = Outcome {
                wanted_pods: 1,
                peak_pods: 1,
                evictions: lost_runs.min(1),
                min_available: u32::from(pod.pod.is_ready && lost_runs == 0),
                stalled_runs: if lost_runs > 0 { lost_runs } else { self.runs.len() as u32 },
                ..Outcome::of(Kind::POD.name().into(), key.namespace.clone(), key.name.clone())
            };
            outcome.stall(Stall { reason, cause, evidence: None, fixes });
            outcome
        });
        outcomes.collect()
    }
}
