//! The smallest changes that end a stall, each found by playing the forecast again.

use std::cell::Cell;

use rollcall_objects::Kind;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_objects::status::{AdmissionError, ExceededQuota, QuotaCharge};
use rollcall_scheduler::UnschedulableReason::{TopologyLabelMissing, TopologySpread};
use rollcall_workloads::Waiting;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Cause, Diagnosis, Fix};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::{Scenario, Simulation};
use crate::snapshot::{SnapshotNode, SnapshotPod};
use crate::words::count;

/// In objects and writes, for all the searches of one forecast.
pub(crate) const WORK_FOR_FIXES: usize = 40_000;

/// Plays a scenario with one edit after another, for as long as its work allows.
pub(crate) struct FixSearch<'a> {
    pub(crate) scenario: &'a Scenario,
    pub(crate) wanted: &'a [Object],
    /// The tie-breaks under which a fix must hold, first one that stalled.
    pub(crate) tie_breaks: &'a [u64],
    /// Shared by all the searches of one forecast.
    pub(crate) work_left: &'a Cell<usize>,
}

/// A change to try.
#[derive(Default)]
struct Edit {
    change: String,
    /// Merge patches.
    patches: Vec<(ObjectRef, Value)>,
    additions: Vec<Object>,
}

type Found = Result<Option<Fix>, Error>;

impl FixSearch<'_> {
    pub(crate) fn fixes(
        &self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
    ) -> Result<Vec<Fix>, Error> {
        let workload = &diagnosis.history.workload;
        let own = |change: &str, spec: Value| Edit {
            change: change.to_owned(),
            patches: vec![(workload.name.clone(), json!({"spec": spec}))],
            ..Edit::default()
        };
        let mut found = Vec::new();
        match cause {
            Cause::Paused => {
                found.push(self.prove(diagnosis, own("resume it", json!({"paused": false})))?)
            }
            Cause::OnDelete(_) => {
                let spec = json!({"updateStrategy": {"type": "RollingUpdate"}});
                found.push(self.prove(diagnosis, own("use the RollingUpdate strategy", spec))?);
            }
            _ if cause.is_lack_of_room() => {
                found.push(self.loosen_budget(diagnosis, own)?);
                found.push(match cause {
                    Cause::Quota(ExceededQuota { quota: name, shortages: lacks }) => {
                        self.raise_quota(diagnosis, name, lacks)?
                    }
                    _ => self.add_nodes(diagnosis)?,
                });
                if matches!(cause, Cause::Unschedulable(_, error) if error.reasons().any(|it| matches!(it, TopologySpread | TopologyLabelMissing)))
                {
                    found.push(self.spread_by_revision(diagnosis, own)?);
                }
                // Fewer pods are a last resort, unless more pods were the change.
                let before = diagnosis
                    .pods
                    .iter()
                    .filter(|(it, _)| it.pod.meta.created < self.scenario.now)
                    .count();
                if workload.name.kind != Kind::DAEMON_SET
                    && (before < workload.wanted as usize || found.iter().all(Option::is_none))
                {
                    let fewer = |by| {
                        own(
                            &format!("set replicas to {}", workload.wanted - by),
                            json!({"replicas": workload.wanted - by}),
                        )
                    };
                    found.push(self.least(
                        diagnosis,
                        1,
                        workload.wanted.saturating_sub(1),
                        fewer,
                    )?);
                }
            }
            _ => {}
        }
        Ok(found.into_iter().flatten().collect())
    }

    fn loosen_budget(&self, diagnosis: &Diagnosis<'_>, own: impl Fn(&str, Value) -> Edit) -> Found {
        let workload = &diagnosis.history.workload;
        let Some(present) =
            workload.max_unavailable().filter(|_| diagnosis.staying(false).next().is_some())
        else {
            return Ok(None);
        };
        let is_daemon = workload.name.kind == Kind::DAEMON_SET;
        let keep_surge = |pods| {
            let spec = json!({"strategy": {"rollingUpdate": {"maxUnavailable": pods}}});
            own(&format!("set maxUnavailable to {pods}"), spec)
        };
        let drop_surge = |pods| {
            let field = if is_daemon { "updateStrategy" } else { "strategy" };
            let spec = json!({field: {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": pods}}});
            own(&format!("set maxSurge to 0 and maxUnavailable to {pods}"), spec)
        };
        // A DaemonSet may not have both.
        let kept = if is_daemon {
            None
        } else {
            self.least(diagnosis, present + 1, workload.wanted, keep_surge)?
        };
        if kept.is_some() {
            Ok(kept)
        } else {
            self.least(diagnosis, 1, workload.wanted, drop_surge)
        }
    }

    /// By room for as few more pods as will do. Room in one resource may show that another is short.
    fn raise_quota(&self, diagnosis: &Diagnosis<'_>, quota: &str, lacks: &[QuotaCharge]) -> Found {
        let (workload, mut lacks) =
            (&diagnosis.history.workload, vec![(quota.to_owned(), lacks.to_vec())]);
        let most = workload.wanted.saturating_mul(2).max(1);
        let raise = |lacks: &[(String, Vec<QuotaCharge>)], pods| {
            let (mut edit, mut raises) = (Edit::default(), Vec::new());
            for (quota, shortages) in lacks {
                let limits =
                    shortages.iter().map(|it| (&it.resource, it.used + it.requested.times(pods)));
                raises.extend(
                    limits
                        .clone()
                        .map(|(name, limit)| format!("{name} to {limit} in the quota {quota}")),
                );
                let hard: Value = limits.map(|(name, limit)| (name, limit.to_string())).collect();
                let name = ObjectRef {
                    kind: Kind::RESOURCE_QUOTA,
                    key: workload.name.key.sibling(&**quota),
                };
                edit.patches.push((name, json!({"spec": {"hard": hard}})));
            }
            Edit { change: format!("raise {}", raises.join(", and ")), ..edit }
        };
        while let Some(run) = self.run(&raise(&lacks, most), self.tie_breaks[0])?
            && let Some(Waiting::Refused(error)) = run.waiting(&workload.name)
            && let Some(AdmissionError::ExceededQuota(ExceededQuota {
                quota,
                shortages: mut further,
            })) = error.admission()
        {
            let is_known = |it: &QuotaCharge| {
                lacks.iter().any(|(name, known)| {
                    *name == quota && known.iter().any(|k| k.resource == it.resource)
                })
            };
            further.retain(|it| !is_known(it));
            match lacks.iter_mut().find(|(name, _)| *name == quota) {
                _ if further.is_empty() => break,
                Some((_, known)) => known.extend(further),
                None => lacks.push((quota, further)),
            }
        }
        self.least(diagnosis, 1, most, |pods| raise(&lacks, pods))
    }

    fn add_nodes(&self, diagnosis: &Diagnosis<'_>) -> Found {
        let workload = &diagnosis.history.workload;
        let open = || self.scenario.nodes.iter().filter(|it| it.is_open());
        let hosts: Vec<_> = diagnosis.pods.iter().filter_map(|(it, _)| it.bound_node()).collect();
        let model = open()
            .find(|it| hosts.contains(&it.name()))
            .or_else(|| open().max_by_key(|it| it.info.allocatable.get("cpu")));
        let Some(model) = model.filter(|_| workload.name.kind != Kind::DAEMON_SET) else {
            return Ok(None);
        };
        // A new node gets the same daemons. Those of the change come by themselves.
        let mut model = SnapshotNode::clone(model);
        let is_played = |it: &SnapshotPod| {
            self.scenario.histories.values().any(|l| l.revision(&it.pod).is_some())
        };
        for it in diagnosis.snapshot.pods.values() {
            let is_daemon =
                it.pod.meta.controller().is_some_and(|it| it.kind == Kind::DAEMON_SET.name());
            if is_daemon && it.bound_node() == Some(model.name()) && !is_played(it) {
                model.subtract(&it.spec.resources);
            }
        }
        self.least(diagnosis, 1, workload.wanted, |nodes| Edit {
            change: format!("add {} like {}", count(nodes as usize, "node"), model.name()),
            additions: (0..nodes)
                .map(|index| model.copy_named(&format!("added-node-{index}")).object())
                .collect(),
            ..Edit::default()
        })
    }

    fn spread_by_revision(
        &self,
        diagnosis: &Diagnosis<'_>,
        own: impl Fn(&str, Value) -> Edit,
    ) -> Found {
        #[derive(Deserialize)]
        struct Template {
            spec: Spec,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            #[serde(default)]
            topology_spread_constraints: Vec<Value>,
        }
        let Template { spec } = diagnosis.history.workload.template.decode()?;
        let (mut constraints, keys) =
            (spec.topology_spread_constraints, json!({"matchLabelKeys": [TEMPLATE_HASH_LABEL]}));
        constraints.iter_mut().for_each(|constraint| json_patch::merge(constraint, &keys));
        let change = "spread each revision by itself, with matchLabelKeys: [pod-template-hash]";
        self.prove(
            diagnosis,
            own(change, json!({"template": {"spec": {"topologySpreadConstraints": constraints}}})),
        )
    }

    /// The edit of the least size that completes, if more never does worse.
    fn least(
        &self,
        diagnosis: &Diagnosis<'_>,
        mut low: u32,
        most: u32,
        edit: impl Fn(u32) -> Edit,
    ) -> Found {
        if low > most {
            return Ok(None);
        }
        // Nearly always the smallest will do.
        let Some(mut best) = (match self.prove(diagnosis, edit(low))? {
            None if low < most => self.prove(diagnosis, edit(most))?,
            first => return Ok(first),
        }) else {
            return Ok(None);
        };
        let mut high = most;
        while high - low > 1 {
            let middle = low.midpoint(high);
            match self.prove(diagnosis, edit(middle))? {
                Some(fix) => (best, high) = (fix, middle),
                None => low = middle,
            }
        }
        Ok(Some(best))
    }

    fn prove(&self, diagnosis: &Diagnosis<'_>, edit: Edit) -> Found {
        let (name, mut min_available) = (&diagnosis.history.workload.name, u32::MAX);
        for tie_break in self.tie_breaks {
            let run = self.run(&edit, *tie_break)?.filter(|run| run.waiting(name).is_none());
            let Some(meter) = run.as_ref().and_then(|run| run.meters.get(name)) else {
                return Ok(None);
            };
            min_available = min_available.min(meter.min_available);
        }
        let commands = edit.patches.iter().map(|(name, patch)| {
            diagnosis.kubectl(&[
                "patch",
                &name.for_kubectl(),
                "--type",
                "merge",
                "-p",
                &patch.to_string(),
            ])
        });
        let command = commands
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
            .map(|it| it.join(" && "));
        Ok(Some(Fix {
            change: edit.change,
            command,
            is_proved: true,
            min_available: Some(min_available),
            is_outage: min_available == 0,
        }))
    }

    /// None if the work is spent, or the API would refuse the edit.
    fn run(&self, edit: &Edit, tie_break: u64) -> Result<Option<Simulation>, Error> {
        if self.work_left.get() == 0 {
            return Ok(None);
        }
        let mut wanted: Vec<_> = edit.additions.iter().chain(self.wanted).cloned().collect();
        for (name, patch) in &edit.patches {
            if wanted.iter().all(|it| it.name != *name) {
                wanted.splice(..0, self.scenario.object(name).cloned());
            }
            wanted
                .iter_mut()
                .filter(|it| it.name == *name)
                .for_each(|it| json_patch::merge(&mut it.value, patch));
        }
        let run = match self.scenario.run(&wanted, tie_break) {
            Err(Error::Object { .. }) => return Ok(None),
            run => run?,
        };
        self.work_left.set(self.work_left.get().saturating_sub(run.work));
        Ok(Some(run))
    }
}
