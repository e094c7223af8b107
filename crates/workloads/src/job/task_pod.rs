//! How a Job's pod differs from its template, and how its finalizer comes and goes.

use rollcall_engine::Write;
use rollcall_objects::{FailureAction, Job, JobPod, Kind, Text};
use serde_json::{Value, json};

use super::failure_policy;
use crate::common::Owner;
use crate::common::pods::{self, Blueprint};

/// A generated name has 63 characters at most, and the last 5 are random.
const LONGEST_PREFIX: usize = 58;
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

pub(super) fn create(job: &Job, owner: Owner<'_>) -> Write {
    blueprint(job, owner).create(Text::default())
}

/// `failed` is the pod that it replaces, under `backoffLimitPerIndex`.
pub(super) fn create_indexed(
    job: &Job,
    owner: Owner<'_>,
    index: u32,
    failed: Option<&JobPod>,
) -> Write {
    let (name, suffix) = (&job.meta.key.name, format!("-{index}-"));
    let stem: String = name.chars().take(LONGEST_PREFIX - suffix.len()).collect();
    let (failures, ignored) = failed.map_or((0, 0), |pod| {
        let is_ignored = failure_policy::action(job, pod) == FailureAction::Ignore;
        let run = &pod.run;
        (
            run.earlier_failures.saturating_add((!is_ignored).into()),
            run.earlier_ignored_failures.saturating_add(is_ignored.into()),
        )
    });
    let mark = |metadata: &mut Value| {
        metadata["labels"][JobPod::INDEX] = index.to_string().into();
        metadata["annotations"][JobPod::INDEX] = index.to_string().into();
        if job.spec.backoff_limit_per_index.is_some() {
            metadata["annotations"][JobPod::FAILURES] = failures.to_string().into();
        }
        if ignored > 0 {
            metadata["annotations"][JobPod::IGNORED_FAILURES] = ignored.to_string().into();
        }
    };
    blueprint(job, owner)
        .with_metadata(mark)
        .with_field("hostname", |it| *it = format!("{name}-{index}").into())
        .with_field("containers", tell_index)
        .with_field("initContainers", tell_index)
        .create_after(stem + &suffix, index.to_string().into())
}

/// Removes a pod that is one too many. Its finalizer goes first, so that it is no failure.
pub(super) fn dismiss(pod: &JobPod) -> Write {
    if pod.is_tracked() { untrack(pod) } else { pods::delete(&pod.meta) }
}

pub(super) fn untrack(pod: &JobPod) -> Write {
    Write::patch(Kind::POD, &pod.meta, on_claim(pod, false))
}

/// The patch of its finalizers as it is adopted or released. A finished pod may have been counted.
pub(super) fn on_claim(pod: &JobPod, is_adoption: bool) -> Value {
    let others = pod.run.finalizers.iter().map(|it| &**it).filter(|it| *it != JobPod::FINALIZER);
    let is_tracked = is_adoption && (pod.is_tracked() || pod.run.pod.is_active());
    let finalizers: Value = others.chain(is_tracked.then_some(JobPod::FINALIZER)).collect();
    json!({"metadata": {"finalizers": finalizers}})
}

fn blueprint<'a>(job: &'a Job, owner: Owner<'a>) -> Blueprint<'a> {
    let template = &job.spec.template;
    Blueprint::new(owner, template, template.labels()).with_metadata(|metadata| {
        let others = metadata["finalizers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| *it != JobPod::FINALIZER);
        metadata["finalizers"] = others.cloned().chain([JobPod::FINALIZER.into()]).collect();
    })
}

fn tell_index(containers: &mut Value) {
    for container in containers.as_array_mut().into_iter().flatten().filter(|it| it.is_object()) {
        let mut variables = container["env"].as_array().cloned().unwrap_or_default();
        if variables.iter().all(|it| it["name"] != INDEX_VARIABLE) {
            let source =
                json!({"fieldRef": {"fieldPath": format!("metadata.labels['{}']", JobPod::INDEX)}});
            variables.push(json!({"name": INDEX_VARIABLE, "valueFrom": source}));
            container["env"] = variables.into();
        }
    }
}
