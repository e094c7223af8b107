//! Required pod affinity and anti-affinity.

use std::collections::BTreeMap;
use std::slice;

use rollcall_objects::ObjectMeta;
use rollcall_objects::pod::{PodAffinityTerm, PodSchedulingSpec};

use crate::cache::{Cache, NodeUsage};
use crate::fit_error::UnschedulableReason;
use crate::topology::DomainCounts;

pub(crate) struct InterPodAffinity {
    /// For each required term, the pods that match every one of those terms.
    affinity: Vec<DomainCounts>,
    /// Whether no such pod exists yet and this is one, so that it may go anywhere.
    is_first_of_its_group: bool,
    anti_affinity: Vec<DomainCounts>,
    /// For each topology, the pods whose own anti-affinity selects this one.
    existing_anti_affinity: Vec<DomainCounts>,
}

impl InterPodAffinity {
    pub(crate) fn new<'a>(
        pod: &'a ObjectMeta,
        spec: &'a PodSchedulingSpec,
        cache: &'a Cache,
    ) -> Self {
        let (namespace, terms) = (&pod.key.namespace, &spec.constraints.affinity);
        let count = |term: &'a PodAffinityTerm, all_of: &'a [PodAffinityTerm]| {
            let groups = cache.groups().selected_by(term).filter(|(group, _)| {
                all_of
                    .iter()
                    .all(|term| cache.selects(term, namespace, &group.namespace, &group.labels))
            });
            DomainCounts::new(&term.topology_key, groups.map(|(_, pods)| pods), cache, |_| true)
        };
        let count_one = |term| count(term, slice::from_ref(term));
        let selects_pod = |term, owner| cache.selects(term, owner, namespace, &pod.labels);

        let required = &terms.pod_affinity.required;
        let affinity: Vec<_> = required.iter().map(|term| count(term, required)).collect();
        let mut shy = BTreeMap::<_, Vec<_>>::new();
        for (group, pods) in cache.groups().concerned_with(&pod.labels) {
            let terms = group.anti_affinity.iter().filter(|it| selects_pod(it, &group.namespace));
            terms.for_each(|term| shy.entry(&term.topology_key).or_default().push(pods));
        }
        let existing_anti_affinity = shy
            .into_iter()
            .map(|(key, pods)| DomainCounts::new(key, pods, cache, |_| true))
            .collect();
        Self {
            is_first_of_its_group: affinity.iter().flat_map(|it| &it.counts).all(|pods| *pods == 0)
                && required.iter().all(|term| selects_pod(term, namespace)),
            affinity,
            anti_affinity: spec.anti_affinity().iter().map(count_one).collect(),
            existing_anti_affinity,
        }
    }

    pub(crate) fn filter(&self, node: &NodeUsage) -> Result<(), UnschedulableReason> {
        let is_met = |domains: &DomainCounts| {
            domains.near(node).is_some_and(|pods| pods > 0 || self.is_first_of_its_group)
        };
        let is_clear = |all: &[DomainCounts]| !all.iter().any(|it| it.has_any_near(node));
        UnschedulableReason::PodAffinity.unless(self.affinity.iter().all(is_met))?;
        UnschedulableReason::PodAntiAffinity.unless(is_clear(&self.anti_affinity))?;
        UnschedulableReason::ExistingAntiAffinity.unless(is_clear(&self.existing_anti_affinity))
    }
}
