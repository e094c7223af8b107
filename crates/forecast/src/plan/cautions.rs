//! What may go otherwise for one workload than forecast, or than meant.

use std::sync::Arc;

use rollcall_objects::Kind;

use super::{Outcome, Play, Role, Verdict};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::{Meter, Simulation};
use crate::snapshot::{AnyWorkload, Needs, Presence};
use crate::words::count;

impl Play<'_> {
    pub(super) fn cautions(
        &self,
        new: &Arc<AnyWorkload>,
        run: &Simulation,
        meter: &Meter,
        outcome: &Outcome,
    ) -> Result<Vec<String>, Error> {
        let (snapshot, name) = (&self.scenario.snapshot, &new.name);
        let (before, spec, set) =
            (snapshot.workloads.get(name), &new.pod.spec, new.as_stateful_set());
        if outcome.role == Role::Pruned {
            let loses_claims = new.has_volume_claims()
                && set.is_some_and(|set| set.spec.retention.ends_with_set());
            return Ok(Vec::from_iter(
                loses_claims
                    .then(|| "its claims are deleted with it, as whenDeleted is Delete".to_owned()),
            ));
        }
        let (makes_pods, completes) = (meter.created > 0, outcome.verdict != Verdict::Stalls);
        let is_new_template =
            before.is_some_and(|before| !before.template.equal_ignore_hash(&new.template));
        let is_unseen_claim = |claim| {
            snapshot.presence(&ObjectRef::new(
                Kind::PERSISTENT_VOLUME_CLAIM,
                &name.key.namespace,
                claim,
            )) == Presence::Unseen
        };
        let is_evicted = |uid| meter.evicted.contains(uid);
        let is_job = self
            .scenario
            .scope
            .stand_ins
            .get(name)
            .is_some_and(|owner| owner.kind == Kind::JOB.name());
        let cautions = [
            (
                new.is(Kind::DAEMON_SET) && outcome.wanted_pods == 0,
                "no node suits its nodeSelector, affinity and tolerations, so it has no pod",
            ),
            (
                completes
                    && meter.missed_its_deadline
                    && before.is_none_or(|before| !before.is_past_its_deadline()),
                "it goes without progress for longer than progressDeadlineSeconds, so kubectl rollout status will fail",
            ),
            (
                self.applied.unrecorded.contains(name),
                "nothing records what was last applied to it, so a field that the manifest drops is taken to stay",
            ),
            (
                new.as_replica_set().is_some() && is_new_template,
                "this kind keeps its pods, so only later ones get the new template",
            ),
            (
                outcome.restarts > 0
                    && outcome.peak_pods > 1
                    && outcome.unknowns.is_empty()
                    && spec.claims().any(is_unseen_claim),
                "its claim was not seen. If that is ReadWriteOnce, a new pod on another node waits for the old one to go",
            ),
            (
                new.has_volume_claims()
                    && set.is_some_and(|set| set.spec.retention.ends_with_surplus_pod())
                    && before.is_some_and(|before| before.wanted > new.wanted),
                "the claims of the pods that it gives up are deleted, as whenScaled is Delete",
            ),
            (
                new.partition() > 0 && is_new_template && !new.is_held(),
                "the pods below its partition keep their old template",
            ),
            (
                makes_pods
                    && outcome.unknowns.is_empty()
                    && !(spec.readiness_gates.is_empty() && spec.scheduling_gates.is_empty()),
                "its gates are taken to open at once",
            ),
            (
                makes_pods
                    && outcome.unknowns.is_empty()
                    && spec.scheduler_name != "default-scheduler"
                    && !spec.scheduler_name.is_empty(),
                "its own scheduler is taken to act as the default one does",
            ),
            (
                outcome.role == Role::Disrupted
                    && outcome.verdict == Verdict::Completes
                    && run.waiting(name).is_some(),
                "it lacked pods before, and ends no worse; rollcall explain says why",
            ),
            (
                snapshot
                    .pods_of(&meter.history)
                    .any(|(pod, _)| pod.has_empty_dir && is_evicted(&pod.pod.meta.uid)),
                "its evicted pods lose what they keep in emptyDir volumes",
            ),
            (
                is_job && outcome.evictions > 0,
                "its evicted pods start their work again, and may count against its backoffLimit",
            ),
        ];
        let mut all: Vec<_> = cautions
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, words)| words.to_owned())
            .collect();
        all.extend(self.resize(new)?);
        all.extend(self.victims(meter));
        if makes_pods {
            all.extend(self.doubtful_needs(new, completes)?);
        }
        Ok(all)
    }

    /// Where a manifest and an autoscaler both set the size.
    fn resize(&self, new: &AnyWorkload) -> Result<Option<String>, Error> {
        let snapshot = &self.scenario.snapshot;
        let (Some(autoscaler), Some(before)) =
            (snapshot.autoscaler_of(&new.name)?, snapshot.workloads.get(&new.name))
        else {
            return Ok(None);
        };
        let (from, to, name) = (before.wanted, new.wanted, &autoscaler.name.key.name);
        if to >= from || to == 0 {
            return Ok(None);
        }
        let remedy = match self.change.sets_replicas(&new.name) {
            true => "leave replicas out of the manifest, and out of the record of the last apply",
            false => {
                "first take replicas out of the record of the last apply, with kubectl apply edit-last-applied"
            }
        };
        Ok(Some(format!(
            "the apply resets replicas from {from} to {to}, until the autoscaler {name} raises it again; {remedy}"
        )))
    }

    /// The workloads from which this one may have preempted pods.
    fn victims(&self, meter: &Meter) -> Option<String> {
        let priority = meter
            .crowded
            .iter()
            .filter(|spec| !spec.never_preempts)
            .map(|spec| spec.priority)
            .max()?;
        let snapshot = &self.scenario.snapshot;
        let victims = self.preempted.iter().filter_map(|(&name, &pods)| {
            let is_lower = || {
                snapshot
                    .pods_of(self.scenario.histories.get(name)?)
                    .next()
                    .map(|(pod, _)| pod.spec.priority < priority)
            };
            let shown = self.scenario.scope.stand_ins.get(name);
            let shown = shown.map_or_else(
                || name.to_string(),
                |owner| format!("{} {}", owner.kind, name.key.sibling(&owner.name)),
            );
            is_lower()?.then(|| format!("{} of {shown}", count(pods, "pod")))
        });
        let victims: Vec<_> = victims.collect();
        (!victims.is_empty()).then(|| format!("it makes room by preempting {}", victims.join(", ")))
    }

    /// What is taken to exist against the evidence, or without any.
    fn doubtful_needs(&self, new: &AnyWorkload, completes: bool) -> Result<Vec<String>, Error> {
        let (snapshot, mut all) = (&self.scenario.snapshot, Vec::new());
        let before = snapshot.workloads.get(&new.name).map(|before| Needs::of_workload(before));
        let before = before.transpose()?.unwrap_or_default();
        for (name, keys) in Needs::of_workload(new)?.iter().filter(|_| completes) {
            let (kind, own) = (name.kind, &name.key.name);
            if snapshot.presence(name) == Presence::Absent && before.keys_of(name).is_some() {
                all.push(format!("the {kind} {own} was not found. It is taken to exist, as the running pods use it; new ones need it too"));
            }
            let mut new_keys = keys
                .iter()
                .filter(|key| before.keys_of(name).is_none_or(|old| !old.contains(*key)));
            if let Some(key) = new_keys
                .next()
                .filter(|_| snapshot.is_sealed(name) && !self.applied.sealed.contains(name))
            {
                all.push(format!(
                    "the Secret {own} is taken to have the key {key}, as its data is never read"
                ));
            }
        }
        Ok(all)
    }
}
