//! Workloads that select each other's pods.

use std::collections::{BTreeMap, BTreeSet};

use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, SelectorIndex};

/// For each of `names`, a warning for each other of these workloads that it overlaps with.
pub(crate) fn overlaps<'a>(
    workloads: impl Iterator<Item = &'a AnyWorkload>,
    names: &BTreeSet<&ObjectRef>,
) -> BTreeMap<&'a ObjectRef, BTreeSet<String>> {
    let namespaces: BTreeSet<_> = names.iter().map(|name| &name.key.namespace).collect();
    let near = workloads
        .filter(|it| namespaces.contains(&it.name.key.namespace) && !it.is_in_deployment());
    let near: Vec<_> = near
        .filter(|it| AnyWorkload::is_simulated(it.name.kind) || names.contains(&it.name))
        .collect();
    let index = SelectorIndex::new(
        near.iter().map(|it| (it.name.key.namespace.clone(), it.selector.clone(), *it)),
    );
    let mut warnings = BTreeMap::<_, BTreeSet<_>>::new();
    for selected in near {
        let selecting = index.matching(&selected.name.key.namespace, &selected.pod_labels());
        for &by in selecting.into_iter().filter(|by| by.name != selected.name) {
            for (one, other) in [(by, selected), (selected, by)] {
                if names.contains(&one.name) && AnyWorkload::is_simulated(other.name.kind) {
                    warnings.entry(&one.name).or_default().insert(warning(by, selected));
                }
            }
        }
    }
    warnings
}

fn warning(by: &AnyWorkload, selected: &AnyWorkload) -> String {
    let (one, other) = (&by.name, &selected.name);
    let overlap = match selected.selector.matches(&by.pod_labels()) {
        true => format!("{} and {} select each other's pods", one.min(other), one.max(other)),
        false => format!("{one} also selects the pods of {other}"),
    };
    format!(
        "selectors overlap: {overlap}. Either may adopt what the other lets go, and kubectl logs may show the wrong pod"
    )
}
