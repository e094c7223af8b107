//! Fixes for a pod that has no room: on the nodes, in a quota, or at its volume.

use std::collections::BTreeMap;

use rollcall_objects::Kind;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_objects::status::{AdmissionError, ExceededQuota, QuotaCharge};
use rollcall_scheduler::UnschedulableReason::{TopologyLabelMissing, TopologySpread};
use rollcall_workloads::Waiting;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Edit, FixSearch, Found};
use crate::diagnosis::{Cause, Diagnosis, Fix};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::words::count;

/// More than this is no fix, but another cluster.
const MOST_NEW_NODES: u32 = 5000;

impl FixSearch<'_> {
    pub(super) fn make_room(
        &self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
    ) -> Result<Vec<Option<Fix>>, Error> {
        let name = &diagnosis.history.workload.name;
        if cause.is_volume_in_use() && self.may_edit(name) {
            return Ok(vec![self.loosen_limits(diagnosis, false)?]);
        }
        if !cause.is_lack_of_room() {
            return Ok(Vec::new());
        }
        let more_room = match cause {
            Cause::Quota(ExceededQuota { quota, shortages }) => {
                self.raise_quota(diagnosis, quota, shortages)?
            }
            _ => self.add_nodes(diagnosis)?,
        };
        if !self.may_edit(name) {
            return Ok(vec![more_room]);
        }
        let mut found = vec![self.loosen_limits(diagnosis, true)?, more_room];
        let is_spread = |reason: &_| matches!(reason, &TopologySpread | &TopologyLabelMissing);
        if matches!(cause, Cause::Unschedulable(_, error) if error.reasons().any(is_spread))
            && name.kind == Kind::DEPLOYMENT
            && diagnosis.staying(false).next().is_some()
        {
            found.push(self.spread_by_revision(diagnosis)?);
        }
        // Fewer pods are a last resort, unless more pods were the change.
        if self.grows(diagnosis) || found.iter().all(Option::is_none) {
            found.push(self.shrink(diagnosis)?);
        }
        Ok(found)
    }

    /// Whether it is to have more pods than it ever had on nodes.
    fn grows(&self, diagnosis: &Diagnosis<'_>) -> bool {
        let placed =
            self.scenario.snapshot.pods_of(diagnosis.history).filter(|(pod, _)| pod.pod.is_bound);
        placed.count() < diagnosis.history.workload.wanted as usize
    }

    fn shrink(&self, diagnosis: &Diagnosis<'_>) -> Found {
        let workload = &diagnosis.history.workload;
        let deletes_claims = workload.has_volume_claims()
            && workload
                .as_stateful_set()
                .is_some_and(|set| set.spec.retention.ends_with_surplus_pod());
        let is_autoscaled = self.scenario.snapshot.autoscaler_of(&workload.name)?.is_some();
        if workload.is(Kind::DAEMON_SET) || deletes_claims || is_autoscaled {
            return Ok(None);
        }
        self.least(diagnosis, 1, workload.wanted.saturating_sub(1), |fewer| {
            let replicas = workload.wanted - fewer;
            Edit::of_spec(
                &workload.name,
                format!("set replicas to {replicas}"),
                json!({"replicas": replicas}),
            )
        })
    }

    fn loosen_limits(&self, diagnosis: &Diagnosis<'_>, may_surge: bool) -> Found {
        let workload = &diagnosis.history.workload;
        let Some(present) =
            workload.max_unavailable().filter(|_| diagnosis.staying(false).next().is_some())
        else {
            return Ok(None);
        };
        let (name, is_daemon) = (&workload.name, workload.is(Kind::DAEMON_SET));
        let keep_surge = |pods| {
            let spec = json!({"strategy": {"rollingUpdate": {"maxUnavailable": pods}}});
            Edit::of_spec(name, format!("set maxUnavailable to {pods}"), spec)
        };
        let drop_surge = |pods| {
            let field = if is_daemon { "updateStrategy" } else { "strategy" };
            let spec = json!({field: {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": pods}}});
            Edit::of_spec(name, format!("set maxSurge to 0 and maxUnavailable to {pods}"), spec)
        };
        // A DaemonSet may not have both.
        if may_surge
            && !is_daemon
            && let Some(fix) = self.least(diagnosis, present + 1, workload.wanted, keep_surge)?
        {
            return Ok(Some(fix));
        }
        self.least(diagnosis, 1, workload.wanted, drop_surge)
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
        while let Some(run) = self.run(&raise(&lacks, most), self.tie_breaks[0], None)?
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

    /// The nodes that an autoscaler with no limit would add.
    pub(super) fn add_nodes(&self, diagnosis: &Diagnosis<'_>) -> Found {
        if diagnosis.history.workload.is(Kind::DAEMON_SET) {
            return Ok(None);
        }
        let run = self.run(&Edit::default(), self.tie_breaks[0], Some(MOST_NEW_NODES))?;
        let Some(added) = run.map(|run| run.new_nodes).filter(|added| !added.is_empty()) else {
            return Ok(None);
        };
        let mut models = BTreeMap::<_, usize>::new();
        added.iter().for_each(|new| *models.entry(&new.model).or_default() += 1);
        let kinds: Vec<_> = models
            .iter()
            .map(|(model, nodes)| format!("{} like {model}", count(*nodes, "node")))
            .collect();
        let nodes = added.iter().map(|new| new.node.object()).collect();
        self.prove(
            diagnosis,
            Edit { change: format!("add {}", kinds.join(" and ")), nodes, ..Edit::default() },
        )
    }

    fn spread_by_revision(&self, diagnosis: &Diagnosis<'_>) -> Found {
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
            Edit::of_spec(
                &diagnosis.history.workload.name,
                change,
                json!({"template": {"spec": {"topologySpreadConstraints": constraints}}}),
            ),
        )
    }
}
