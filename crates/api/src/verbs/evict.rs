//! Eviction: deleting a pod, if its disruption budget allows.

use std::sync::Arc;

use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, Time};
use serde_json::{Value, json};

use super::commit::{created, is_ready_for_removal, set_condition};
use super::preconditions::check_deletion;
use crate::errors::Result;
use crate::json::Edit;
use crate::{Api, ApiResponse, Fields, Subresource, WriteOptions};

const BUDGET: Kind = Kind::POD_DISRUPTION_BUDGET;

impl Api {
    /// Evicts a pod.
    pub fn evict(
        &mut self,
        key: &Key,
        mut eviction: Value,
        delete_options: &DeleteOptions,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        if eviction["metadata"]["name"] != *key.name {
            return Err(StatusError::bad_request(
                "name in URL does not match name in Eviction object",
            ));
        }
        if eviction["apiVersion"] == "policy/v1beta1" {
            eviction.set("apiVersion", "policy/v1");
        }
        self.admit(Kind::POD, key, Subresource::Eviction, eviction, options, now)?;
        let stored = Arc::clone(self.state.store.find(Kind::POD, key)?);
        let mut pod = stored.value_without_spec()?;
        check_deletion(Kind::POD, &delete_options.preconditions, &stored)?;
        let is_running =
            !matches!(pod["status"]["phase"].text(), "Pending" | "Succeeded" | "Failed")
                && pod["metadata"]["deletionTimestamp"].is_null();
        let mut budgets = Vec::new();
        for budget in self.state.store.in_namespace(BUDGET, &key.namespace).filter(|_| is_running) {
            let selector = &budget.view::<PodDisruptionBudget>()?.spec.selector;
            if selector.as_ref().is_some_and(|selector| selector.matches(&stored.labels)) {
                budgets.push((budget.key.clone(), budget.value()?));
            }
        }
        if budgets.len() > 1 {
            let message = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(StatusError::internal(message));
        }
        if let Some((budget_key, mut budget)) =
            budgets.pop().filter(|(_, budget)| !skips_budget(&pod, budget))
        {
            charge(&mut budget, &key.name, now)?;
            self.commit(BUDGET, &budget_key, &mut budget, options)?;
        }

        let target = json!({
            "type": "DisruptionTarget", "status": "True", "lastTransitionTime": now,
            "reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting",
        });
        set_condition(&mut pod, &target);
        let is_gone = is_ready_for_removal(Kind::POD, &pod);
        self.persist(Kind::POD, key, &mut pod, Some(&stored), is_gone, options)?;
        self.delete_admitted(Kind::POD, key, delete_options, options, now)?;
        Ok(created().into())
    }
}

/// A pod that is not ready is evicted without using the budget, if enough others are healthy.
fn skips_budget(pod: &Value, budget: &Value) -> bool {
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

fn charge(budget: &mut Value, pod: &str, now: Time) -> Result<()> {
    let (metadata, status) = (&budget["metadata"], &budget["status"]);
    let (name, allowed) = (metadata["name"].text(), status["disruptionsAllowed"].int());
    let reason = if status["observedGeneration"].int() < metadata["generation"].int() {
        Some("is still being processed by the server.".to_owned())
    } else {
        let [healthy, wanted] = ["currentHealthy", "desiredHealthy"].map(|it| status[it].int());
        (allowed <= 0).then(|| format!("needs {wanted} healthy pods and has {healthy} currently"))
    };
    if let Some(reason) = reason {
        let message = "Cannot evict pod as it would violate the pod's disruption budget.";
        let error = StatusError::new(429, "TooManyRequests", message);
        let detail = format!("The disruption budget {name} {reason}");
        return Err(error.because("DisruptionBudget", "", detail));
    }
    budget["status"]["disruptionsAllowed"] = json!(allowed - 1);
    if allowed == 1 {
        let exhausted = json!({
            "type": "DisruptionAllowed", "status": "False", "reason": "InsufficientPods", "message": "",
            "observedGeneration": budget["status"]["observedGeneration"], "lastTransitionTime": now,
        });
        set_condition(budget, &exhausted);
    }
    budget["status"]["disruptedPods"][pod] = json!(now);
    Ok(())
}
