//! Fixes for a disruption budget that holds a drain up.

use rollcall_objects::Kind;
use serde_json::json;

use super::{Edit, FixSearch, Found, ranked};
use crate::diagnosis::{Diagnosis, Fix};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::MOST_SPARE_PODS;

impl FixSearch<'_> {
    /// The least harmful first.
    pub(crate) fn unblock(
        &self,
        diagnosis: &Diagnosis<'_>,
        budget: &ObjectRef,
    ) -> Result<Vec<Fix>, Error> {
        let name = &budget.key.name;
        let mut found = vec![self.add_spare_pods(diagnosis)?];
        if diagnosis.pods.iter().any(|(pod, _)| !pod.pod.is_ready && pod.bound_node().is_some()) {
            let change =
                format!("set unhealthyPodEvictionPolicy to AlwaysAllow in the budget {name}");
            let spec = json!({"unhealthyPodEvictionPolicy": "AlwaysAllow"});
            found.push(self.prove(diagnosis, Edit::of_spec(budget, change, spec))?);
        }
        found.push(self.least(diagnosis, 1, diagnosis.history.workload.wanted, |pods| {
            let change = format!("set maxUnavailable to {pods} in the budget {name}");
            Edit::of_spec(budget, change, json!({"minAvailable": null, "maxUnavailable": pods}))
        })?);
        Ok(ranked(found))
    }

    fn add_spare_pods(&self, diagnosis: &Diagnosis<'_>) -> Found {
        let workload = &diagnosis.history.workload;
        // Another member of a database is not made by a patch.
        if workload.is(Kind::DAEMON_SET)
            || workload.has_volume_claims()
            || !self.may_edit(&workload.name)
        {
            return Ok(None);
        }
        let autoscaler = self.scenario.snapshot.autoscaler_of(&workload.name)?;
        let edit = |replicas: u32| match &autoscaler {
            Some(autoscaler) => Edit::of_spec(
                &autoscaler.name,
                format!(
                    "set minReplicas to {replicas} in the autoscaler {}",
                    autoscaler.name.key.name
                ),
                json!({"minReplicas": replicas, "maxReplicas": replicas.max(autoscaler.max_replicas)}),
            ),
            None => Edit::of_spec(
                &workload.name,
                format!("set replicas to {replicas}"),
                json!({"replicas": replicas}),
            ),
        };
        // More is not always better here, as each pod needs room. A budget that needs more than
        // a few is better loosened.
        for spare in 1..=MOST_SPARE_PODS {
            if let Some(fix) = self.prove(diagnosis, edit(workload.wanted.saturating_add(spare)))? {
                return Ok(Some(fix));
            }
        }
        Ok(None)
    }
}
