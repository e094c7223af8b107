//! What a failed pod means under a `podFailurePolicy`.

use rollcall_objects::batch::{Job, JobPod, PodFailureAction, PodFailureRule};
use rollcall_objects::pod::PodPhase;

/// The action of the first rule that matches, and in words why it does.
pub(super) fn consult(job: &Job, pod: &JobPod) -> Option<(PodFailureAction, String)> {
    if pod.run.pod.phase != PodPhase::Failed {
        return None;
    }
    let rules = job.spec.failure_rules().iter().enumerate();
    rules.filter(|(_, rule)| rule.action != PodFailureAction::Unknown).find_map(|(index, rule)| {
        let evidence = evidence(rule, pod)?;
        Some((rule.action, format!("{evidence} matching {:?} rule at index {index}", rule.action)))
    })
}

pub(super) fn action(job: &Job, pod: &JobPod) -> PodFailureAction {
    consult(job, pod).map_or(PodFailureAction::Count, |(action, _)| action)
}

fn evidence(rule: &PodFailureRule, pod: &JobPod) -> Option<String> {
    let key = &pod.meta.key;
    if let Some(test) = &rule.on_exit_codes {
        let (container, code) = pod.run.exits.iter().find(|(container, code)| {
            *code != 0
                && test.container_name.as_ref().is_none_or(|name| name == container)
                && test.operator == if test.values.contains(code) { "In" } else { "NotIn" }
        })?;
        return Some(format!("Container {container} for pod {key} failed with exit code {code}"));
    }
    let condition = pod.run.conditions.iter().find(|it| {
        rule.on_pod_conditions
            .iter()
            .any(|wanted| wanted.r#type == it.r#type && wanted.status == it.status)
    })?;
    Some(format!("Pod {key} has condition {}", condition.r#type))
}
