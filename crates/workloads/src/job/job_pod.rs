//! How a Job's pod differs from its template, and how its finalizer comes and goes.

use rollcall_engine::{Context, Write};
use rollcall_objects::batch::{Job, JobPod, PodFailureAction};
use rollcall_objects::{Kind, Text};
use serde_json::{Value, json};

use super::failure_policy;
use crate::common::pods::PodBuilder;
use crate::common::{Owner, pods};

/// A generated name has 63 characters at most, and the last 5 are random.
const LONGEST_PREFIX: usize = 58;
/// In the selector and on the pods of a Job, unless it has `manualSelector`.
pub(super) const JOB_UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

pub(super) fn create(job: &Job, owner: Owner<'_>) -> Write {
    builder(job, owner).create(Text::default())
}

/// `failed` is the pod that it replaces, under `backoffLimitPerIndex`.
pub(super) fn create_indexed(
    job: &Job,
    owner: Owner<'_>,
    index: u32,
    failed: Option<&JobPod>,
) -> Write {
    let name = &job.meta.key.name;
    let (failures, ignored) = failed.map_or((0, 0), |pod| {
        let is_ignored = failure_policy::action(job, pod) == PodFailureAction::Ignore;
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
    builder(job, owner)
        .with_metadata(mark)
        .with_field("hostname", |it| *it = format!("{name}-{index}").into())
        .with_field("containers", tell_index)
        .with_field("initContainers", tell_index)
        .create_after(name_prefix(job, Some(index)), index.to_string().into())
}

/// The next step in removing a pod that is one too many. First a mark takes its finalizer's place,
/// so that its deletion is no failure, and so that it is still counted if it succeeds before that.
pub(super) fn remove_surplus(pod: &JobPod, context: &Context<'_>) -> Write {
    if !pod.is_tracked() {
        return pods::delete(&pod.meta);
    }
    let mut patch = tracking(pod, false);
    // Admission may forbid new annotations, and the pod must go all the same.
    if !context.is_patch_refused(Kind::POD, &pod.meta.key) {
        patch["metadata"]["annotations"][JobPod::SURPLUS] = json!("true");
    }
    Write::patch(Kind::POD, &pod.meta, patch)
}

/// Gives the finalizer back to a running pod that is wanted after all.
pub(super) fn track(pod: &JobPod) -> Write {
    Write::patch(Kind::POD, &pod.meta, tracking(pod, true))
}

pub(super) fn untrack(pod: &JobPod) -> Write {
    Write::patch(Kind::POD, &pod.meta, tracking(pod, false))
}

/// The patch of its finalizers as it is adopted or released.
///
/// An adopted pod counts even if it has finished, or its work would be done again. One of the
/// Job's own that comes back without the finalizer has been counted already.
pub(super) fn on_ownership_change(job: &Job, pod: &JobPod, is_adoption: bool) -> Value {
    let is_own = pod.meta.labels.get(JOB_UID_LABEL) == Some(&job.meta.uid)
        || pod.meta.created >= job.meta.created && is_named_after(job, pod);
    let was_counted = is_own && pod.run.pod.is_finished() && !pod.is_tracked();
    tracking(pod, is_adoption && !was_counted)
}

fn is_named_after(job: &Job, pod: &JobPod) -> bool {
    let (name, index) = (&pod.meta.key.name, pod.run.index.filter(|_| job.spec.is_indexed()));
    name.strip_prefix(&name_prefix(job, index)).is_some_and(|random| random.len() == 5)
}

/// What the names of a Job's pods, or of those of one index, begin with.
fn name_prefix(job: &Job, index: Option<u32>) -> String {
    let name = &job.meta.key.name;
    let Some(suffix) = index.map(|index| format!("-{index}-")) else {
        return format!("{name}-").chars().take(LONGEST_PREFIX).collect();
    };
    let stem: String = name.chars().take(LONGEST_PREFIX - suffix.len()).collect();
    format!("{}{suffix}", stem.trim_end_matches('.'))
}

fn tracking(pod: &JobPod, is_tracked: bool) -> Value {
    let others = pod.run.finalizers.iter().map(|it| &**it).filter(|it| *it != JobPod::FINALIZER);
    let finalizers: Value = others.chain(is_tracked.then_some(JobPod::FINALIZER)).collect();
    let mut patch = json!({"metadata": {"finalizers": finalizers}});
    if pod.run.is_surplus {
        patch["metadata"]["annotations"][JobPod::SURPLUS] = Value::Null;
    }
    patch
}

fn builder<'a>(job: &'a Job, owner: Owner<'a>) -> PodBuilder<'a> {
    let template = &job.spec.template;
    PodBuilder::new(owner, template, template.labels()).with_metadata(|metadata| {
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
