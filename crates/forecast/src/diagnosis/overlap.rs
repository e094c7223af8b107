//! Workloads that select each other's pods.

use std::collections::BTreeSet;

use rollcall_workloads::WorkloadController;

use crate::object::ObjectRef;
use crate::simulation::SIMULATED;
use crate::snapshot::{AnyWorkload, Snapshot};

/// A warning for each pair that one of `names` is in.
pub(crate) fn overlaps<'a>(
    snapshot: &Snapshot,
    names: impl IntoIterator<Item = &'a ObjectRef>,
) -> Vec<String> {
    let mut warnings = BTreeSet::new();
    for one in names.into_iter().filter_map(|name| snapshot.workloads.get(name)) {
        let kinds = SIMULATED.map(WorkloadController::kind);
        let others =
            kinds.into_iter().flat_map(|kind| snapshot.workloads_in(kind, &one.name.key.namespace));
        let is_rival = |it: &AnyWorkload| {
            it.name != one.name && !it.is_in_deployment() && !one.is_in_deployment()
        };
        for other in others.filter(|it| is_rival(it)) {
            let (first, second) = if one.name < other.name { (one, other) } else { (other, one) };
            let selects =
                |by: &AnyWorkload, of: &AnyWorkload| by.selector.matches(of.template.labels());
            let overlap = match (selects(first, second), selects(second, first)) {
                (true, true) => {
                    format!("{} and {} select each other's pods", first.name, second.name)
                }
                (true, false) => format!("{} also selects the pods of {}", first.name, second.name),
                (false, true) => format!("{} also selects the pods of {}", second.name, first.name),
                (false, false) => continue,
            };
            warnings.insert(format!(
                "selectors overlap: {overlap}. Either may adopt what the other lets go, and kubectl logs may show the wrong pod"
            ));
        }
    }
    warnings.into_iter().collect()
}
