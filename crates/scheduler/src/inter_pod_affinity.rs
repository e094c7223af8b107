//! Required pod affinity and anti-affinity.

use std::slice;

use rollcall_objects::ObjectMeta;
use rollcall_objects::node::Node;
use rollcall_objects::pod::{PodAffinityTerm, PodSchedulingSpec};

use crate::cache::Cache;
use crate::fit_error::UnschedulableReason;
use crate::topology::DomainCounts;

pub(crate) struct InterPodAffinity<'a> {
    /// For each required term, the pods that match every one of those terms.
    affinity: Vec<DomainCounts<'a>>,
    /// Whether no such pod exists yet and this is one, so that it may go anywhere.
    is_first_of_its_group: bool,
    anti_affinity: Vec<DomainCounts<'a>>,
    /// The pods whose own anti-affinity selects this one.
    existing_anti_affinity: Vec<DomainCounts<'a>>,
}

impl<'a> InterPodAffinity<'a> {
    pub(crate) fn new(pod: &'a ObjectMeta, spec: &'a PodSchedulingSpec, cache: &'a Cache) -> Self {
        let (namespace, terms) = (&pod.key.namespace, &spec.constraints.affinity);
        let count = |term: &'a PodAffinityTerm, all_of: &'a [PodAffinityTerm]| {
            let groups = cache.groups().filter(|(group, _)| {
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
        let mut existing_anti_affinity = Vec::new();
        for (group, pods) in cache.groups_with_terms() {
            for term in
                group.anti_affinity.iter().filter(|term| selects_pod(term, &group.namespace))
            {
                existing_anti_affinity.push(DomainCounts::new(
                    &term.topology_key,
                    [pods],
                    cache,
                    |_| true,
                ));
            }
        }
        Self {
            is_first_of_its_group: affinity.iter().all(|domains| domains.counts.is_empty())
                && required.iter().all(|term| selects_pod(term, namespace)),
            affinity,
            anti_affinity: spec.anti_affinity().iter().map(count_one).collect(),
            existing_anti_affinity,
        }
    }

    pub(crate) fn filter(&self, node: &Node) -> Result<(), UnschedulableReason> {
        let is_met = |domains: &DomainCounts<'_>| {
            domains.near(node).is_some_and(|pods| pods > 0 || self.is_first_of_its_group)
        };
        let is_clear = |all: &[DomainCounts<'_>]| !all.iter().any(|it| it.has_any_near(node));
        UnschedulableReason::PodAffinity.unless(self.affinity.iter().all(is_met))?;
        UnschedulableReason::PodAntiAffinity.unless(is_clear(&self.anti_affinity))?;
        UnschedulableReason::ExistingAntiAffinity.unless(is_clear(&self.existing_anti_affinity))
    }
}
