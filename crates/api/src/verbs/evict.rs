//! Eviction: deleting a pod, if its disruption budget allows.

use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, LabelSelector, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{check_preconditions, success};
use crate::json::Edit;
use crate::{Answer, Api, Fields, Options};

const BUDGET: Kind = Kind::POD_DISRUPTION_BUDGET;

impl Api {
    /// Evicts a pod.
    pub fn evict(
        &mut self,
        key: &Key,
        how: &DeleteOptions,
        options: Options,
        now: Time,
    ) -> Result<Answer, StatusError> {
        let stored = self.store.find(Kind::POD, key)?;
        let mut pod = stored.value()?;
        check_preconditions(Kind::POD, &json!(how.preconditions), &pod)?;
        let is_running =
            !matches!(pod["status"]["phase"].text(), "Pending" | "Succeeded" | "Failed")
                && pod["metadata"]["deletionTimestamp"].is_null();
        let mut budgets = Vec::new();
        for budget in self.all(BUDGET).filter(|it| is_running && it.key.namespace == key.namespace)
        {
            let object = budget.value()?;
            let selector = Option::<LabelSelector>::deserialize(&object["spec"]["selector"])
                .map_err(StatusError::internal)?;
            budgets.extend(
                selector
                    .is_some_and(|it| it.matches(&stored.labels))
                    .then(|| (budget.key.clone(), object)),
            );
        }
        if budgets.len() > 1 {
            let message = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(StatusError::internal(message));
        }
        if let Some((budget_key, mut budget)) =
            budgets.pop().filter(|(_, budget)| !is_free(&pod, budget))
        {
            charge(&mut budget, &key.name, now)?;
            self.commit(BUDGET, &budget_key, &mut budget, options);
        }

        let target = json!({
            "type": "DisruptionTarget", "status": "True", "lastTransitionTime": now,
            "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting",
        });
        let others =
            pod["status"]["conditions"].items().iter().filter(|it| it["type"] != target["type"]);
        let conditions: Value = others.chain([&target]).cloned().collect();
        pod["status"].set("conditions", conditions);
        self.commit(Kind::POD, key, &mut pod, options);
        let how = DeleteOptions { preconditions: Default::default(), ..how.clone() };
        self.delete(Kind::POD, key, &how, options, now)?;
        Ok(success(json!({})).into())
    }
}

/// A pod that is not ready costs nothing, unless the others are too few as well.
fn is_free(pod: &Value, budget: &Value) -> bool {
    let is_ready = pod["status"]["conditions"]
        .items()
        .iter()
        .any(|it| it["type"] == "Ready" && it["status"] == "True");
    let [healthy, wanted] =
        ["currentHealthy", "desiredHealthy"].map(|it| budget["status"][it].int());
    !is_ready
        && (budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
            || healthy >= wanted && wanted > 0)
}

fn charge(budget: &mut Value, pod: &str, now: Time) -> Result<(), StatusError> {
    let (metadata, status) = (&budget["metadata"], &budget["status"]);
    let (name, allowed) = (metadata["name"].text(), status["disruptionsAllowed"].int());
    let objection = if status["observedGeneration"].int() < metadata["generation"].int() {
        Some("is still being processed by the server.".to_owned())
    } else {
        let [healthy, wanted] = ["currentHealthy", "desiredHealthy"].map(|it| status[it].int());
        (allowed <= 0).then(|| format!("needs {wanted} healthy pods and has {healthy} currently"))
    };
    if let Some(objection) = objection {
        let refusal = StatusError::new(
            429,
            "TooManyRequests",
            "Cannot evict pod as it would violate the pod's disruption budget.",
        );
        return Err(refusal.because(
            "DisruptionBudget",
            "",
            format!("The disruption budget {name} {objection}"),
        ));
    }
    budget["status"]["disruptionsAllowed"] = json!(allowed - 1);
    budget["status"]["disruptedPods"][pod] = json!(now);
    Ok(())
}
