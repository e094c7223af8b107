//! What the runs of a simulation say of one workload.

use std::cell::Cell;

use rollcall_objects::{Kind, Rounding};
use rollcall_workloads::Waiting;

use super::{Outcome, Verdict};
use crate::diagnosis::{Cause, Diagnosis, FixSearch, stock_faults};
use crate::error::Error;
use crate::object::Object;
use crate::options::Options;
use crate::simulation::{Meter, Scenario, Simulation};
use crate::snapshot::{AnyWorkload, Snapshot, WorkloadHistory};

pub(super) struct Runs<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) scenario: &'a Scenario,
    pub(super) wanted: &'a [Object],
    pub(super) runs: &'a [Simulation],
    pub(super) options: &'a Options,
    pub(super) work_left: &'a Cell<usize>,
}

impl Runs<'_> {
    pub(super) fn outcome(
        &self,
        history: &WorkloadHistory,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Outcome>, Error> {
        let name = &history.workload.name;
        let played = self
            .runs
            .iter()
            .zip(0..)
            .filter_map(|(run, tie_break)| Some((run, run.meters.get(name)?, tie_break)));
        let played: Vec<(&Simulation, &Meter, u64)> = played.collect();
        let worst = played
            .iter()
            .min_by_key(|(run, meter, _)| (run.waiting(name).is_none(), meter.min_available));
        let (Some(&(run, meter, tie_break)), Some(&timing)) =
            (worst, self.scenario.behaviour.timings.get(name))
        else {
            return Ok(None);
        };
        let most =
            |figure: fn(&Meter) -> u32| played.iter().map(|it| figure(it.1)).max().unwrap_or(0);
        let (before, start) = (self.snapshot.workloads.get(name), meter.start());
        let min_available = played.iter().map(|it| it.1.min_available).min().unwrap_or(0);
        let wanted_pods = run.workload(name)?.wanted;
        let floor = self.options.min_available.as_ref().zip(before);
        let floor = floor.and_then(|(floor, before)| {
            // A DaemonSet that fits no node was hardly meant to shrink to that.
            let is_lost = name.kind == Kind::DAEMON_SET && wanted_pods == 0;
            let size = if is_lost { before.wanted } else { wanted_pods.min(before.wanted) };
            floor.of(size, Rounding::Up).ok()
        });
        let mut timeline = meter.timeline.clone();
        timeline.dedup();
        let outages = timeline
            .windows(2)
            .filter(|pair| pair[0].available == 0 && start.available > 0 && wanted_pods > 0);
        let mut outcome = Outcome {
            kind: name.kind.name().into(),
            role: super::Role::Applied,
            evictions: 0,
            template_changes: Vec::new(),
            unknowns: Vec::new(),
            webhooks: Vec::new(),
            warnings: Vec::new(),
            namespace: name.key.namespace.clone(),
            name: name.key.name.clone(),
            verdict: Verdict::Completes,
            stalled_runs: played.iter().filter(|it| it.0.waiting(name).is_some()).count() as u32,
            is_new: before.is_none(),
            wanted_pods,
            // A partition keeps some old pods for good.
            restarts: (start.old - run.waiting(name).map_or(meter.end().old.min(start.old), |_| 0))
                .min(wanted_pods),
            seconds: meter.end().seconds,
            min_available,
            peak_pods: most(|it| it.peak_pods),
            peak_terminating: most(|it| it.peak_terminating),
            peak_requests: meter.peak_requests,
            downtime_seconds: outages
                .fold(0.0, |sum, pair| sum + pair[1].seconds - pair[0].seconds),
            breaks_min_available: floor.filter(|floor| min_available < *floor),
            reason: None,
            cause: None,
            evidence: None,
            fixes: Vec::new(),
            stock_faults: stock_faults(self.snapshot, meter, history, run.waiting(name).is_none()),
            timing,
            timeline,
        };
        let mut may_preempt = false;
        if let Some(waiting) = run.waiting(name) {
            let mut tie_breaks = vec![tie_break];
            if (outcome.stalled_runs as usize) < played.len() {
                tie_breaks.extend(played.iter().map(|it| it.2).filter(|it| *it != tie_break));
            }
            let is_unschedulable =
                self.diagnose(run, history, waiting, &tie_breaks, &mut outcome)?;
            may_preempt =
                is_unschedulable && history.workload.pod.spec.priority_class_name.is_some();
            outcome.fixes.sort_by_key(|fix| fix.min_available < floor);
            for fix in outcome.fixes.iter_mut().filter(|fix| fix.min_available < floor) {
                fix.change += ", which breaks --min-available";
            }
        }
        let cautions = self.cautions(&history.workload, meter, &outcome, may_preempt);
        warnings.extend(cautions.map(|caution| format!("{name}: {caution}")));
        Ok(Some(outcome))
    }

    /// Fills in the cause of a stall and its fixes, and says whether a pod found no node.
    fn diagnose(
        &self,
        run: &Simulation,
        history: &WorkloadHistory,
        waiting: &Waiting,
        tie_breaks: &[u64],
        outcome: &mut Outcome,
    ) -> Result<bool, Error> {
        let Self { scenario, wanted, work_left, .. } = *self;
        let after = run.snapshot_after(scenario, self.snapshot)?;
        let history = WorkloadHistory::of(&run.workload(&history.workload.name)?, &after)?;
        let diagnosis = Diagnosis::new(&after, &history, self.options);
        let cause = diagnosis.cause(waiting);
        outcome.fixes =
            FixSearch { scenario, wanted, tie_breaks, work_left }.fixes(&diagnosis, &cause)?;
        (outcome.verdict, outcome.reason) = (Verdict::Stalls, Some(cause.reason()));
        (outcome.cause, outcome.evidence) = (Some(diagnosis.describe(&cause)), cause.evidence());
        Ok(matches!(
            cause,
            Cause::Unschedulable(..) | Cause::SchedulingGated(_) | Cause::Unscheduled(_)
        ))
    }

    /// What may go otherwise than forecast, or than meant.
    fn cautions(
        &self,
        new: &AnyWorkload,
        meter: &Meter,
        outcome: &Outcome,
        may_preempt: bool,
    ) -> impl Iterator<Item = &'static str> {
        let (before, spec) = (self.snapshot.workloads.get(&new.name), &new.pod.spec);
        let (moves, completes) =
            (outcome.timeline.len() > 1, outcome.verdict == Verdict::Completes);
        let is_rolling = outcome.restarts > 0 && new.has_rolling_update();
        let cautions = [
            (
                new.name.kind == Kind::DAEMON_SET && outcome.wanted_pods == 0,
                "no node suits its nodeSelector, affinity and tolerations, so it has no pod",
            ),
            (
                completes
                    && meter.missed_its_deadline
                    && before.is_none_or(|it| !it.is_past_its_deadline()),
                "it goes without progress for longer than progressDeadlineSeconds, so kubectl rollout status will fail",
            ),
            (
                new.as_replica_set().is_some()
                    && before.is_some_and(|it| !it.template.equal_ignore_hash(&new.template)),
                "this kind keeps its pods, so only later ones get the new template",
            ),
            (
                is_rolling && spec.claims().next().is_some(),
                "volumes are not simulated. If its claim is ReadWriteOnce, a new pod on another node waits for the old one to go",
            ),
            (
                moves && new.has_volume_claims(),
                "volumes are not simulated, so its pods may be put where their volumes cannot follow",
            ),
            (
                new.has_volume_claims()
                    && new
                        .as_stateful_set()
                        .is_some_and(|set| set.spec.retention.ends_with_surplus_pod())
                    && before.is_some_and(|it| it.wanted > new.wanted),
                "the claims of the pods that it gives up are deleted, as whenScaled is Delete",
            ),
            (
                new.partition() > 0
                    && before.is_some_and(|it| !it.template.equal_ignore_hash(&new.template)),
                "the pods below its partition keep their old template",
            ),
            (
                may_preempt,
                "preemption is not simulated, and its priority may let it evict other pods",
            ),
            (
                moves && !spec.readiness_gates.is_empty(),
                "its readiness gates are taken to open at once",
            ),
            (
                moves && spec.scheduler_name != "default-scheduler",
                "its own scheduler is taken to act as the default one does",
            ),
        ];
        cautions.into_iter().filter_map(|(applies, caution)| applies.then_some(caution))
    }
}
