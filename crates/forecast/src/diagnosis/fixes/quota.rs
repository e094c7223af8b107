//! The least raise of a quota that lets the workloads which wait for it complete.

use rollcall_objects::Kind;
use rollcall_objects::status::{AdmissionError, ExceededQuota, QuotaCharge};
use rollcall_workloads::Waiting;
use serde_json::{Value, json};

use super::stage::{Completions, Edit, least};
use super::{FixSearch, Found};
use crate::diagnosis::Diagnosis;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::Simulation;

/// An edit of quotas, and the workloads that complete with it.
pub(super) type Raise = (Edit, Completions);

/// For each quota, the resources that it lacks, with the largest request of each that it has refused.
#[derive(Default)]
struct Shortages(Vec<(String, Vec<QuotaCharge>)>);

impl FixSearch<'_> {
    pub(super) fn raise_quota(&self, diagnosis: &Diagnosis<'_>, exceeded: &ExceededQuota) -> Found {
        let name = &diagnosis.history.workload.name;
        let key =
            (diagnosis.sibling(Kind::RESOURCE_QUOTA, &exceeded.quota), self.tie_breaks.to_vec());
        let raise = self.stalls.raises.get(key, || self.least_raise(diagnosis, exceeded))?;
        let Some((edit, completions)) = &*raise else { return Ok(None) };
        self.fix(diagnosis, edit, completions.get(name).copied())
    }

    /// By room for as few more pods as will do. Room in one resource may show that another is short.
    fn least_raise(
        &self,
        diagnosis: &Diagnosis<'_>,
        exceeded: &ExceededQuota,
    ) -> Result<Option<Raise>, Error> {
        let (workload, tie_break) = (&diagnosis.history.workload, self.tie_breaks[0]);
        let (name, run) = (&workload.name, self.stalls.run(tie_break));
        let neighbours = self.scenario.histories.keys().filter(|other| {
            other.key.namespace == name.key.namespace && !self.scenario.pruned.contains(other)
        });
        let (mut shortages, mut waiting, mut pods) =
            (Shortages::default(), vec![name], workload.wanted);
        shortages.add(exceeded.clone());
        for other in
            neighbours.clone().filter(|other| *other != name && self.stalls.stalled.contains(other))
        {
            if let Some(refusal) = refusal(run, other).filter(|own| own.quota == exceeded.quota) {
                shortages.add(refusal);
                waiting.push(other);
                pods = pods.saturating_add(run.workload(other)?.wanted);
            }
        }
        let mut has_left_out = false;
        let part = self.stalls.part(name, tie_break, |ending| {
            // The pods that a raise lets in take room from other namespaces too.
            let mut names: Vec<_> = neighbours.collect();
            for own in &waiting {
                let companions = ending.companions(self.scenario, own, false);
                has_left_out |= companions.is_sample;
                names.extend(companions.names);
            }
            vec![ending.with_budget_mates(&names)]
        })?;
        self.stalls.has_sampled.update(|before| before || has_left_out && part.is_some());
        let (stage, most) = (self.stalls.stage(&part), pods.saturating_mul(2).max(1));
        while let Some(run) = stage.run(&shortages.raise(diagnosis, most), tie_break, None)? {
            let further = waiting.iter().filter_map(|name| refusal(&run, name));
            if further.map(|refusal| shortages.add_new(refusal)).sum::<usize>() > 0 {
                continue;
            }
            // Those that stall even so have a further cause, which must not cost the others their fix.
            let completes = |name: &&ObjectRef| !run.stalls(name, self.stalls.is_wanted(name));
            if waiting.iter().any(completes) {
                waiting.retain(completes);
            }
            break;
        }
        least(1, most, |pods| {
            let edit = shortages.raise(diagnosis, pods);
            Ok(stage
                .prove(&edit, self.tie_breaks, &waiting)?
                .map(|completions| (edit, completions)))
        })
    }
}

/// How a quota refuses a workload's pods at the end of a run.
fn refusal(run: &Simulation, name: &ObjectRef) -> Option<ExceededQuota> {
    let Waiting::Refused(error) = run.waiting(name)? else { return None };
    let AdmissionError::ExceededQuota(exceeded) = error.admission()? else { return None };
    Some(exceeded)
}

impl Shortages {
    fn add(&mut self, exceeded: ExceededQuota) {
        let known = self.0.iter_mut().filter(|(quota, _)| *quota == exceeded.quota);
        for known in known.flat_map(|(_, charges)| charges) {
            let same = exceeded.shortages.iter().filter(|charge| charge.resource == known.resource);
            known.requested = same.map(|charge| charge.requested).fold(known.requested, Ord::max);
        }
        self.add_new(exceeded);
    }

    /// Takes only the resources that were not known to be short, and says how many there were.
    fn add_new(&mut self, ExceededQuota { quota, mut shortages }: ExceededQuota) -> usize {
        let Some((_, known)) = self.0.iter_mut().find(|(name, _)| *name == quota) else {
            let count = shortages.len();
            self.0.push((quota, shortages));
            return count;
        };
        shortages.retain(|charge| known.iter().all(|known| known.resource != charge.resource));
        let count = shortages.len();
        known.extend(shortages);
        count
    }

    fn raise(&self, diagnosis: &Diagnosis<'_>, pods: u32) -> Edit {
        let (mut edit, mut raises) = (Edit::default(), Vec::new());
        for (quota, charges) in &self.0 {
            let limits =
                charges.iter().map(|it| (&it.resource, it.used + it.requested.times(pods)));
            raises.extend(
                limits
                    .clone()
                    .map(|(name, limit)| format!("{name} to {limit} in the quota {quota}")),
            );
            let hard: Value = limits.map(|(name, limit)| (name, limit.to_string())).collect();
            edit.patches.push((
                diagnosis.sibling(Kind::RESOURCE_QUOTA, quota),
                json!({"spec": {"hard": hard}}),
            ));
        }
        Edit { change: format!("raise {}", raises.join(", and ")), ..edit }
    }
}
