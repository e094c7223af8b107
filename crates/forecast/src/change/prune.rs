//! What a release had, and its new manifests lack.

use std::collections::BTreeSet;

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Annotations, Kind, ObjectMeta, WireMeta};

use super::Change;
use super::apply::LAST_APPLIED;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, Source};

const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
const RELEASE_NAME: &str = "meta.helm.sh/release-name";
/// Beside workloads, the kinds whose loss bears on a rollout.
const SUPPORTS: [Kind; 5] = [
    Kind::CONFIG_MAP,
    Kind::HORIZONTAL_POD_AUTOSCALER,
    Kind::POD_DISRUPTION_BUDGET,
    Kind::SECRET,
    Kind::SERVICE_ACCOUNT,
];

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
    let wanted: BTreeSet<_> = objects.iter().map(|object| &object.name).collect();
    let is_pruned = |name: &ObjectRef, meta: &ObjectMeta, annotations: &Annotations| {
        let is_of_release = match &options.release {
            Some(release) => {
                release.matches(&meta.labels) && namespaces.contains(&name.key.namespace)
            }
            None => snapshot.declared.contains(name),
        };
        is_of_release
            && meta.controller().is_none()
            && annotations.get(RESOURCE_POLICY).is_none_or(|policy| policy != "keep")
            && !wanted.contains(name)
            && !change.has_hook(name)
    };
    let workloads = snapshot.workloads.values().filter(|workload| {
        AnyWorkload::is_simulated(workload.name.kind)
            && is_pruned(&workload.name, &workload.meta, &workload.annotations)
    });
    let mut pruned: Vec<_> = workloads.map(|workload| workload.name.clone()).collect();
    for (name, json) in SUPPORTS.into_iter().flat_map(|kind| snapshot.all_of(kind)) {
        let WireMeta::<Annotations> { annotations, .. } = Encoded::json(json).metadata()?;
        // Programs copy a release's labels to what they make themselves.
        let is_deployed =
            [RELEASE_NAME, LAST_APPLIED].iter().any(|record| annotations.contains_key(*record));
        if is_deployed && is_pruned(name, &Encoded::json(json).metadata()?, &annotations) {
            pruned.push(name.clone());
        }
    }
    Ok(pruned)
}
