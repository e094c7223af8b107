//! Signs that the question is not the one that the user meant to ask.

use rollcall_objects::{Key, Kind};
use wildmatch::WildMatch;

use crate::change::Change;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::simulation::Scenario;
use crate::snapshot::Snapshot;

pub(crate) fn mistakes(
    snapshot: &Snapshot,
    change: &Change<'_>,
    wanted: &[Object],
    scenario: &Scenario,
    options: &Options,
) -> Vec<String> {
    let mut all = Vec::new();
    let knows_namespaces = snapshot.others.keys().any(|it| it.kind == Kind::NAMESPACE);
    for namespace in change.namespaces() {
        let name = ObjectRef { kind: Kind::NAMESPACE, key: Key::cluster_scoped(&namespace) };
        let is_used = snapshot.workloads.keys().any(|it| it.key.namespace == namespace);
        if knows_namespaces
            && !is_used
            && snapshot.json(&name).is_none()
            && wanted.iter().all(|it| it.name != name)
        {
            all.push(format!("there is no namespace {namespace}, so kubectl apply would fail"));
        }
    }
    for name in wanted.iter().map(|it| &it.name).filter(|it| !snapshot.workloads.contains_key(it)) {
        let namesake = snapshot
            .workloads
            .keys()
            .find(|it| it.kind == name.kind && it.key.name == name.key.name);
        all.extend(
            namesake.map(|it| format!("{name} is new, and {it} exists; -n names a namespace")),
        );
    }
    all.extend(change.never_applied(snapshot).iter().map(|name| {
        format!("nothing records what was last applied to {name}, so a field that the manifest drops is taken to stay")
    }));
    let containers =
        scenario.histories.values().flat_map(|it| it.workload.pod.spec.all_containers());
    let images: Vec<_> = containers.map(|container| &container.image).collect();
    for pattern in &options.broken_images {
        if let Some(image) =
            images.first().filter(|_| !images.iter().any(|it| WildMatch::new(pattern).matches(it)))
        {
            all.push(format!("--broken-image {pattern} matches no image; it must match a whole one, such as {image}"));
        }
    }
    if options.nodes.is_some() && !snapshot.nodes.is_empty() {
        all.push("--nodes is ignored, as the cluster's own nodes are known".to_owned());
    }
    all
}
