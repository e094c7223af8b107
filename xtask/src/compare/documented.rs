//! The differences from stock that rollcall has on purpose.
//!
//! Each predicate asks both for stock's fault and for rollcall's remedy, so that some other wrong
//! answer in the same situation is still reported.

use std::collections::BTreeMap;

use serde_json::Value;

use super::diff::{Difference, differences};
use super::state::{Health, State, size_of, template_of};
use crate::api::{Fields, Kind};

const DESIRED_REPLICAS: &str = "/metadata/annotations/deployment.kubernetes.io~1desired-replicas";

/// The last state on which the sides agreed, and where one step took each of them.
pub(super) struct Fork<'a> {
    pub(super) before: &'a State,
    pub(super) stock: &'a State,
    pub(super) subject: &'a State,
}

type Predicate = fn(&Fork) -> bool;

const DOCUMENTED: [(&str, Predicate); 10] = [
    ("claims follow the retention policy while a pod is awaited", claims_waited_for_a_pod),
    ("the only active ReplicaSet learns of a scaling", only_active_set_is_stale),
    ("Recreate goes on after a scaling in mid-rollout", recreate_is_stuck_scaling),
    ("Recreate goes on when the last old pod is gone", recreate_missed_its_wake_up),
    ("Recreate grows no set beside another's pods", recreate_grew_too_early),
    ("a rollback under Recreate starts no pod on its way", rollback_started_pods),
    ("scaling makes no pods only to remove them", scaling_overshot),
    ("scaling keeps available pods", scaling_took_available_pods),
    ("going back to a ReplicaSet restarts Progressing", progress_did_not_restart),
    ("a ready pod goes only within the budget", just_ready_pods_were_removed),
];

impl Fork<'_> {
    /// The name of the documented difference that this is.
    pub(super) fn documented_as(&self) -> Option<&'static str> {
        let found = DOCUMENTED.iter().find(|(_, applies)| applies(self));
        found.map(|(name, _)| *name)
    }

    fn differs_only_in(&self, kind: Kind, path: &str) -> bool {
        let found = differences(self.stock, self.subject);
        found.iter().all(|it| it.kind == kind && it.path.starts_with(path))
    }

    /// Whether all that differs is the trace of pods that stock made and removed again.
    fn only_stock_had_passing_pods(&self) -> bool {
        let deleted = |reasons: &Option<Value>| {
            reasons.iter().flat_map(|it| it.items("")).any(|it| it == "Normal SuccessfulDelete")
        };
        let found = differences(self.stock, self.subject);
        self.differs_only_in(Kind::ReplicaSet, " events")
            && found.iter().all(|it| deleted(&it.stock) && !deleted(&it.subject))
    }

    fn replicas(&self) -> i64 {
        size_of(self.stock.workload())
    }

    fn uses(&self, strategy: &str) -> bool {
        self.stock.workload().text("/spec/strategy/type") == strategy
    }

    fn is_paused(&self) -> bool {
        self.stock.workload()["spec"]["paused"] == true
    }

    /// Stock takes such a set for a scaling in progress, and does nothing else until it is gone.
    fn has_stale_set(&self, state: &State) -> bool {
        let replicas = self.replicas().to_string();
        active_sets(state).any(|set| set.text(DESIRED_REPLICAS) != replicas)
    }
}

fn claims_waited_for_a_pod(fork: &Fork) -> bool {
    let spec = &fork.stock.workload()["spec"];
    let policy = &spec["persistentVolumeClaimRetentionPolicy"];
    let follows = |(name, claim): (&str, &Value)| {
        let ordinal = name.rsplit('-').next().and_then(|it| it.parse::<i64>().ok());
        let start = spec.number("/ordinals/start");
        let is_surplus = ordinal.is_some_and(|it| !(start..start + fork.replicas()).contains(&it));
        match claim.text("/metadata/ownerReferences/0/kind") {
            "Pod" => is_surplus && policy["whenScaled"] == "Delete",
            "StatefulSet" => policy["whenDeleted"] == "Delete",
            _ => policy["whenDeleted"] == "Retain",
        }
    };
    let owners = |claim: &Value| claim["metadata"]["ownerReferences"].clone();
    let stocks: BTreeMap<_, _> = fork.stock.of_kind(Kind::PersistentVolumeClaim).collect();
    let mut disputed = fork
        .subject
        .of_kind(Kind::PersistentVolumeClaim)
        .filter(|(name, it)| stocks.get(name).is_none_or(|stock| owners(stock) != owners(it)))
        .peekable();
    let is_of_claims =
        |it: &Difference| it.path.starts_with(".metadata.ownerReferences") || it.path == " events";
    spec["podManagementPolicy"] == "OrderedReady"
        && disputed.peek().is_some()
        && disputed.all(follows)
        && differences(fork.stock, fork.subject).iter().all(is_of_claims)
}

fn only_active_set_is_stale(fork: &Fork) -> bool {
    fork.stock.is_about(Kind::Deployment)
        && active_sets(fork.stock).map(size_of).eq([fork.replicas()])
        && fork.has_stale_set(fork.stock)
        && !fork.has_stale_set(fork.subject)
}

fn recreate_is_stuck_scaling(fork: &Fork) -> bool {
    let current = fork.subject.current_template();
    fork.uses("Recreate")
        && !fork.is_paused()
        && active_sets(fork.stock).count() > 1
        && fork.has_stale_set(fork.stock)
        && active_sets(fork.subject).all(|set| template_of(set) == current)
}

fn recreate_missed_its_wake_up(fork: &Fork) -> bool {
    let current = fork.stock.current_template();
    fork.uses("Recreate")
        && !fork.is_paused()
        && has_pods_besides(fork.before, current)
        && !has_pods_besides(fork.stock, current)
        && size(fork.stock, current) < fork.replicas()
        && size(fork.subject, current) == fork.replicas()
}

fn recreate_grew_too_early(fork: &Fork) -> bool {
    fork.uses("Recreate")
        && active_sets(fork.stock).map(template_of).any(|template| {
            let before = size(fork.before, template);
            size(fork.stock, template) > before
                && size(fork.subject, template) <= before
                && has_pods_besides(fork.subject, template)
        })
}

fn rollback_started_pods(fork: &Fork) -> bool {
    let went_back = fork.stock.current_template() != fork.before.current_template();
    fork.uses("Recreate") && went_back && fork.only_stock_had_passing_pods()
}

fn scaling_overshot(fork: &Fork) -> bool {
    fork.uses("RollingUpdate")
        && fork.replicas() != size_of(fork.before.workload())
        && active_sets(fork.before).count() > 1
        && fork.only_stock_had_passing_pods()
}

fn scaling_took_available_pods(fork: &Fork) -> bool {
    let available = |state: &State| state.workload().number("/status/availableReplicas");
    let unavailable = &fork.stock.workload()["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"];
    let floor =
        (fork.replicas() - rounded_down(unavailable, fork.replicas())).min(available(fork.before));
    // A paused Deployment is scaled on every look, whatever changed.
    let scaled = fork.replicas() != size_of(fork.before.workload()) || fork.is_paused();
    fork.uses("RollingUpdate")
        && scaled
        && active_sets(fork.before).count() > 1
        && available(fork.stock) < floor
        && available(fork.subject) > available(fork.stock)
}

fn progress_did_not_restart(fork: &Fork) -> bool {
    let current = fork.stock.current_template();
    let went_back = current != fork.before.current_template()
        && fork.before.replica_sets().any(|set| template_of(set) == current);
    let names_current = |state: &State| {
        let message = state.workload().text("/status/conditions/Progressing/message");
        message.contains(&format!("<{current}>"))
    };
    let reason =
        |state: &State| state.workload().text("/status/conditions/Progressing/reason").to_owned();
    // Stock's verdict is still that on the rollout before, even where it names this set.
    let stock_is_stale = !names_current(fork.stock)
        || (reason(fork.stock) == "NewReplicaSetAvailable"
            && reason(fork.subject) == "ReplicaSetUpdated");
    went_back
        && stock_is_stale
        && names_current(fork.subject)
        && fork.differs_only_in(Kind::Deployment, ".status.conditions.Progressing.")
}

fn just_ready_pods_were_removed(fork: &Fork) -> bool {
    let current = fork.stock.current_template();
    let outdated_just_ready = |state: &State| {
        let just_ready = state.pods().filter(|pod| pod.health == Health::JustReady);
        (just_ready.filter(|pod| pod.is_active() && pod.template != current)).count()
    };
    let rolls = fork.uses("RollingUpdate") || fork.stock.is_about(Kind::DaemonSet);
    rolls && outdated_just_ready(fork.subject) > outdated_just_ready(fork.stock)
}

fn active_sets(state: &State) -> impl Iterator<Item = &Value> {
    state.replica_sets().filter(|set| size_of(set) > 0)
}

fn size(state: &State, template: &str) -> i64 {
    let sets = state.replica_sets();
    (sets.filter(|set| template_of(set) == template).map(size_of)).sum()
}

/// Whether a pod of another template may still be running.
fn has_pods_besides(state: &State, template: &str) -> bool {
    let mut pods = state.pods();
    pods.any(|pod| pod.owned && !pod.health.has_ended() && pod.template != template)
}

/// A count, or a percentage of `total`.
fn rounded_down(limit: &Value, total: i64) -> i64 {
    let percent = limit.as_str().and_then(|text| text.strip_suffix('%'));
    match percent.map(str::parse::<i64>) {
        Some(Ok(percent)) => total * percent / 100,
        _ => limit.number(""),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A Deployment on its way from `v1`, whose pods are available, to a broken `v2`.
    fn rollout(replicas: i64, annotated: i64, [old, new]: [i64; 2]) -> State {
        let template = |tag| json!({"spec": {"containers": [{"image": format!("app:{tag}")}]}});
        let set = |tag, size| {
            let desired = annotated.to_string();
            json!({
                "metadata": {"annotations": {"deployment.kubernetes.io/desired-replicas": desired}},
                "spec": {"replicas": size, "template": template(tag)},
            })
        };
        let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%"}});
        let deployment = json!({
            "spec": {"replicas": replicas, "strategy": strategy, "template": template("v2")},
            "status": {"availableReplicas": old},
        });
        State::default()
            .with(Kind::Deployment, "app", deployment)
            .with(Kind::ReplicaSet, "v1", set("v1", old))
            .with(Kind::ReplicaSet, "v2", set("v2", new))
    }

    fn name(before: &State, stock: &State, subject: &State) -> Option<&'static str> {
        let fork = Fork { before, stock, subject };
        fork.documented_as()
    }

    #[test]
    fn keeping_available_pods_is_documented_but_losing_them_is_not() {
        let before = rollout(4, 4, [3, 2]);
        let (loses, keeps) = (rollout(3, 3, [2, 2]), rollout(3, 3, [3, 1]));
        assert_eq!(name(&before, &loses, &keeps), Some("scaling keeps available pods"));
        assert_eq!(name(&before, &keeps, &loses), None);
    }

    #[test]
    fn another_proportion_within_the_budget_is_not_documented() {
        let before = rollout(4, 4, [3, 2]);
        assert_eq!(name(&before, &rollout(8, 8, [5, 4]), &rollout(8, 8, [6, 3])), None);
    }

    #[test]
    fn getting_past_a_stale_annotation_is_documented_but_keeping_it_is_not() {
        let before = rollout(5, 5, [4, 0]);
        let (stuck, moving) = (rollout(4, 5, [4, 0]), rollout(4, 4, [3, 1]));
        assert!(name(&before, &stuck, &moving).is_some());
        assert_eq!(name(&before, &moving, &stuck), None);
        assert_eq!(name(&before, &stuck, &rollout(4, 5, [3, 1])), None);
    }
}
