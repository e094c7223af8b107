//! The workloads that a release had, and its new manifests lack.

use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, Source};

use super::Change;

const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// What `--prune` removes.
pub(crate) fn pruned(
    snapshot: &Snapshot,
    change: &Change<'_>,
    objects: &[Object],
    options: &Options,
) -> Result<Vec<ObjectRef>, Error> {
    if !options.prunes {
        return Ok(Vec::new());
    }
    let is_plain = snapshot.source != Source::Cluster && !snapshot.declared.is_empty();
    if options.release.is_none() && !is_plain && snapshot.source != Source::Manifests {
        return Err(Error::Question(
            "--prune needs -l to say which workloads the release has, such as -l app.kubernetes.io/instance=shop".to_owned(),
        ));
    }
    let namespaces = change.namespaces();
    let is_of_release = |workload: &AnyWorkload| match &options.release {
        Some(release) => {
            release.matches(&workload.meta.labels)
                && namespaces.contains(&workload.name.key.namespace)
        }
        None => snapshot.declared.contains(&workload.name),
    };
    let pruned = snapshot.workloads.values().filter(|workload| {
        AnyWorkload::is_simulated(workload.name.kind)
            && workload.meta.controller().is_none()
            && workload.annotations.get(RESOURCE_POLICY).is_none_or(|policy| policy != "keep")
            && is_of_release(workload)
            && objects.iter().all(|object| object.name != workload.name)
    });
    Ok(pruned.map(|workload| workload.name.clone()).collect())
}
