//! Fills a ClusterRole that has an `aggregationRule` with the rules of the roles that it selects.

use std::collections::HashSet;
use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::rbac::PolicyRule;
use rollcall_objects::{Kind, LabelSelector, ObjectMeta, Source, impl_view, null_as_default};
use serde::Deserialize;
use serde_json::json;

const ROLES: Source<ClusterRole> = Source::new(Kind::CLUSTER_ROLE);

pub(crate) struct ClusterRoleAggregation;

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClusterRole {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    #[serde(default, deserialize_with = "null_as_default")]
    rules: Vec<PolicyRule>,
    aggregation_rule: Option<AggregationRule>,
}

impl_view!(ClusterRole);

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct AggregationRule {
    #[serde(default, deserialize_with = "null_as_default")]
    cluster_role_selectors: Vec<LabelSelector>,
}

impl ClusterRole {
    fn selectors(&self) -> impl Iterator<Item = &LabelSelector> {
        self.aggregation_rule.iter().flat_map(|rule| &rule.cluster_role_selectors)
    }
}

impl Controller for ClusterRoleAggregation {
    type Subject = ClusterRole;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "clusterrole-aggregation-controller"
    }

    fn subjects(&self) -> Source<ClusterRole> {
        ROLES
    }

    fn concerns(&self, role: &ClusterRole) -> bool {
        role.aggregation_rule.is_some()
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(ROLES.kind, &[Verb::Patch]);
        setup.watch(ROLES, |change, wake| {
            let is_touched = |selector: &LabelSelector| {
                change.states().any(|role| selector.matches(&role.meta.labels))
            };
            for role in wake.subjects.iter().filter(|role| role.selectors().any(is_touched)) {
                wake.subject(role);
            }
        });
    }

    fn decide(
        &mut self,
        role: &ClusterRole,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let others = || {
            context.cluster.objects(ROLES).iter().filter(|other| other.meta.key != role.meta.key)
        };
        let selected = role
            .selectors()
            .flat_map(|selector| others().filter(|other| selector.matches(&other.meta.labels)));
        let mut seen = HashSet::new();
        let rules: Vec<_> =
            selected.flat_map(|other| &other.rules).filter(|rule| seen.insert(*rule)).collect();
        // Roles that select each other would otherwise reorder their rules for ever.
        let is_current = rules.len() == role.rules.len() && seen == role.rules.iter().collect();
        Decision::write(
            (!is_current).then(|| Write::patch(ROLES.kind, &role.meta, json!({"rules": rules}))),
        )
    }
}
