//! Fixes for a pod that has no room: on the nodes, in a quota, or at its volume.

use std::collections::BTreeMap;

use rollcall_objects::Kind;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_scheduler::UnschedulableReason::{TopologyLabelMissing, TopologySpread};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Edit, FixSearch, Found};
use crate::diagnosis::{Cause, Diagnosis, Fix};
use crate::error::Error;
use crate::simulation::NewNode;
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
            Cause::Quota(exceeded) => self.raise_quota(diagnosis, exceeded)?,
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

    /// The nodes that an autoscaler with no limit would add.
    pub(super) fn add_nodes(&self, diagnosis: &Diagnosis<'_>) -> Found {
        let (workload, whole) = (&diagnosis.history.workload, self.stalls.stage(&None));
        if workload.is(Kind::DAEMON_SET) {
            return Ok(None);
        }
        let edit = self.stalls.new_nodes.get(self.tie_breaks[0], || {
            let run = whole.run(&Edit::default(), self.tie_breaks[0], Some(MOST_NEW_NODES))?;
            Ok(addition(&run.map(|run| run.new_nodes).unwrap_or_default()))
        })?;
        let mut worst = None;
        for tie_break in self.tie_breaks.iter().filter(|_| !edit.nodes.is_empty()) {
            let play = || whole.play(&edit, *tie_break);
            let completions =
                self.stalls.with_new_nodes.get((edit.change.clone(), *tie_break), play)?;
            let Some(own) = completions.get(&workload.name) else { return Ok(None) };
            worst = Some(own.worst(worst.unwrap_or(*own)));
        }
        self.fix(diagnosis, &edit, worst)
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

fn addition(added: &[NewNode]) -> Edit {
    let mut models = BTreeMap::<_, usize>::new();
    added.iter().for_each(|new| *models.entry(&new.model).or_default() += 1);
    let kinds: Vec<_> = models
        .iter()
        .map(|(model, nodes)| format!("{} like {model}", count(*nodes, "node")))
        .collect();
    let nodes = added.iter().map(|new| new.node.object()).collect();
    Edit { change: format!("add {}", kinds.join(" and ")), nodes, ..Edit::default() }
}
