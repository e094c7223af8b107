//! Which disruption budgets select which pods.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::policy::PodDisruptionBudget;
use rollcall_objects::{Key, Kind, Labels, Text};

use super::{SelectorIndex, Snapshot};
use crate::object::ObjectRef;

/// The budgets of some namespaces.
pub(crate) struct Budgets {
    pub(crate) all: BTreeMap<ObjectRef, Budget>,
    index: SelectorIndex<ObjectRef>,
}

pub(crate) struct Budget {
    pub(crate) view: PodDisruptionBudget,
    /// The pods that it selects, finished or not, in order of name.
    pub(crate) pods: Vec<Key>,
}

impl Budgets {
    pub(crate) fn of<'a>(
        snapshot: &Snapshot,
        namespaces: impl IntoIterator<Item = &'a Text>,
    ) -> Result<Self, serde_json::Error> {
        let mut all = BTreeMap::new();
        for namespace in namespaces.into_iter().collect::<BTreeSet<_>>() {
            for (name, json) in snapshot.others_in(Kind::POD_DISRUPTION_BUDGET, namespace) {
                all.insert(
                    name.clone(),
                    Budget { view: serde_json::from_str(json)?, pods: Vec::new() },
                );
            }
        }
        let index = SelectorIndex::new(all.iter().filter_map(|(name, budget)| {
            Some((name.key.namespace.clone(), budget.view.spec.selector.clone()?, name.clone()))
        }));
        let guarded: BTreeSet<_> = all.keys().map(|name| name.key.namespace.clone()).collect();
        for pod in guarded.iter().flat_map(|namespace| snapshot.pods_in(namespace)) {
            let pod = &pod.pod.meta;
            for name in index.matching(&pod.key.namespace, &pod.labels) {
                all.entry(name.clone()).and_modify(|budget| budget.pods.push(pod.key.clone()));
            }
        }
        Ok(Self { all, index })
    }

    /// Those that select a pod with these labels, in order of name.
    pub(crate) fn selecting(
        &self,
        namespace: &Text,
        labels: &Labels,
    ) -> impl Iterator<Item = (&ObjectRef, &Budget)> + use<'_> {
        let names = self.index.matching(namespace, labels);
        names.into_iter().filter_map(|name| self.all.get_key_value(name))
    }
}
