//! What the runs of a simulation say of one workload.

use rollcall_objects::{Kind, Rounding, Text};

use super::prepare::Held;
use super::template_changes::template_changes;
use super::unknowns::Admission;
use super::{Outcome, Play, Role, Verdict};
use crate::diagnosis::stock_faults;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::{Basis, Meter, Requests, Simulation, Timing};
use crate::snapshot::WorkloadHistory;

impl Play<'_> {
    pub(super) fn outcome(
        &self,
        history: &WorkloadHistory,
        admission: &mut Admission,
    ) -> Result<Option<Outcome>, Error> {
        let (new, snapshot) = (&history.workload, &self.scenario.snapshot);
        let (name, role, before) =
            (&new.name, self.role(&new.name), snapshot.workloads.get(&new.name));
        let played = self
            .runs
            .iter()
            .zip(0..)
            .filter_map(|(run, tie_break)| Some((run, run.meters.get(name)?, tie_break)));
        let played: Vec<(&Simulation, &Meter, u64)> = played.collect();
        let worst = played
            .iter()
            .min_by_key(|(run, meter, _)| (!self.stalls(run, name), meter.min_available));
        let (Some(&(run, meter, tie_break)), Some(&timing)) =
            (worst, self.scenario.behaviour.timings.get(name))
        else {
            return Ok(None);
        };
        let most = |figure: fn(&Meter) -> u32| {
            played.iter().map(|(_, meter, _)| figure(meter)).max().unwrap_or(0)
        };
        let (start, end) = (meter.start(), meter.end());
        let min_available =
            played.iter().map(|(_, meter, _)| meter.min_available).min().unwrap_or(0);
        let wanted_pods = if role == Role::Pruned { 0 } else { run.workload(name)?.wanted };
        let floor = self.floor(name, wanted_pods)?.filter(|_| role != Role::Pruned);
        let mut timeline = meter.timeline.clone();
        timeline.dedup();
        let outages = timeline
            .windows(2)
            .filter(|pair| pair[0].available == 0 && start.available > 0 && wanted_pods > 0);
        // A partition keeps some old pods for good.
        let kept = if run.waiting(name).is_some() && role == Role::Applied {
            0
        } else {
            end.old.min(start.old)
        };
        let is_stock = role != Role::Pruned && self.scenario.mimics_stock(name.kind);
        let changes = before
            .filter(|_| role == Role::Applied)
            .map(|before| template_changes(&before.template, &new.template));
        let (kind, shown_name) = match self.scenario.scope.stand_ins.get(name) {
            Some(owner) => (owner.kind.clone(), owner.name.clone()),
            None => (name.kind.name().into(), name.key.name.clone()),
        };
        let mut outcome = Outcome {
            role,
            stalled_runs: played.iter().filter(|(run, ..)| self.stalls(run, name)).count() as u32,
            is_new: before.is_none(),
            wanted_pods,
            restarts: (start.old - kept).min(wanted_pods),
            evictions: most(|meter| meter.evicted.len() as u32),
            template_changes: changes.transpose()?.unwrap_or_default(),
            seconds: end.seconds,
            min_available,
            peak_pods: most(|meter| meter.peak_pods),
            peak_terminating: most(|meter| meter.peak_terminating),
            peak_requests: meter.peak_requests,
            downtime_seconds: outages
                .fold(0.0, |sum, pair| sum + pair[1].seconds - pair[0].seconds),
            breaks_min_available: floor.filter(|floor| min_available < *floor),
            stock_faults: if is_stock {
                stock_faults(snapshot, meter, history, run.waiting(name).is_none())
            } else {
                Vec::new()
            },
            timing,
            timeline,
            ..Outcome::of(kind, name.key.namespace.clone(), shown_name)
        };
        let makes_pods = most(|meter| meter.created) > 0 || outcome.stalled_runs > 0;
        let reviewers = admission.of_pods(new)?;
        if makes_pods {
            let webhooks = reviewers.mutating_webhooks.iter().chain(&reviewers.validating_webhooks);
            outcome.webhooks = webhooks.map(Text::to_string).collect();
        }
        let held = self.held.get(name).filter(|held| matches!(held, Held::Stuck(_)) || makes_pods);
        if !held.is_some_and(|held| self.report_held(held, &mut outcome))
            && outcome.stalled_runs > 0
        {
            let others =
                played.iter().map(|(.., other)| *other).filter(|other| *other != tie_break);
            let varies = (outcome.stalled_runs as usize) < played.len()
                || self.scenario.node_events.disrupts();
            let tie_breaks: Vec<_> =
                [tie_break].into_iter().chain(others.filter(|_| varies)).collect();
            self.report_stall(run, name, &tie_breaks, &reviewers, &mut outcome)?;
            for fix in
                outcome.fixes.iter_mut().filter(|fix| fix.is_proved && fix.min_available < floor)
            {
                fix.change += ", which breaks --min-available";
            }
        }
        if role != Role::Pruned {
            outcome
                .unknowns
                .extend(self.unknowns(new, &outcome, makes_pods, &reviewers, admission)?);
        }
        if !outcome.unknowns.is_empty() {
            outcome.verdict = outcome.verdict.max(Verdict::Unknown);
        }
        outcome.warnings = self.cautions(new, run, meter, &outcome)?;
        if role == Role::Applied {
            outcome.warnings.extend(self.cautions_of_steps(history, makes_pods));
            // The rest of its pods never will.
            let reached = run.standing(name).filter(|_| outcome.verdict == Verdict::Stalls);
            outcome.restarts =
                outcome.restarts.min(reached.map_or(u32::MAX, |standing| standing.new_pods));
        }
        Ok(Some(outcome))
    }

    /// What `--min-available` comes to for a workload that exists.
    fn floor(&self, name: &ObjectRef, wanted_pods: u32) -> Result<Option<u32>, Error> {
        let snapshot = &self.scenario.snapshot;
        let (Some(floor), Some(before)) =
            (&self.options.min_available, snapshot.workloads.get(name))
        else {
            return Ok(None);
        };
        let meant = match snapshot.autoscaler_of(name)? {
            // A DaemonSet that fits no node was hardly meant to shrink to that.
            _ if name.kind == Kind::DAEMON_SET && wanted_pods == 0 => before.wanted,
            // The autoscaler chose the present size, and no manifest means to overrule it.
            Some(autoscaler) if wanted_pods > 0 => autoscaler.size_for(before.wanted),
            _ => wanted_pods,
        };
        Ok(floor.of(meant.min(before.wanted), Rounding::Up).ok())
    }
}

impl Outcome {
    /// Of a disrupted workload that has no pod, and completes.
    pub(super) fn of(kind: Text, namespace: Text, name: Text) -> Self {
        let basis = Basis::Default;
        Self {
            kind,
            namespace,
            name,
            verdict: Verdict::Completes,
            role: Role::Disrupted,
            stalled_runs: 0,
            is_new: false,
            wanted_pods: 0,
            restarts: 0,
            evictions: 0,
            template_changes: Vec::new(),
            seconds: 0.0,
            min_available: 0,
            peak_pods: 0,
            peak_terminating: 0,
            peak_requests: Requests::default(),
            downtime_seconds: 0.0,
            breaks_min_available: None,
            reason: None,
            cause: None,
            evidence: None,
            fixes: Vec::new(),
            unknowns: Vec::new(),
            webhooks: Vec::new(),
            warnings: Vec::new(),
            stock_faults: Vec::new(),
            timing: Timing {
                startup_seconds: 0.0,
                startup_from: basis,
                shutdown_seconds: 0.0,
                shutdown_from: basis,
                longest_start: 0.0,
            },
            timeline: Vec::new(),
        }
    }
}
