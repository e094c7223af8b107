//! Where a Deployment differs from stock's on purpose.

use serde_json::Value;

use super::rollout::{Limits, Sizes, has_pods_besides, resting_sizes, revision_of, sizes};
use super::scope::{POD_EVENTS, reasons};
use super::{Documented, Fork};
use crate::api::{Fields, Kind};
use crate::compare::diff::Difference;
use crate::compare::settle::has_caught_up;
use crate::compare::state::{Health, State, size_of, template_of};

const ANNOTATIONS: &str = ".metadata.annotations.deployment.kubernetes.io/";
const COUNTS: [&str; 6] = [
    "replicas",
    "fullyLabeledReplicas",
    "updatedReplicas",
    "readyReplicas",
    "availableReplicas",
    "unavailableReplicas",
];

pub(super) const DOCUMENTED: &[Documented] = &[
    resizing("the only active ReplicaSet learns of a scaling", only_active_set_is_stale),
    resizing("Recreate goes on after a scaling in mid-rollout", recreate_is_stuck_scaling),
    resizing("Recreate goes on when the last old pod is gone", recreate_missed_its_wake_up),
    resizing("Recreate grows no set beside another's pods", recreate_grew_too_early),
    resizing("scaling keeps available pods", scaling_took_available_pods),
    resizing("a ready pod goes only within the budget", just_ready_pods_were_removed),
    Documented {
        name: "a rollback under Recreate starts no pod on its way",
        applies: rollback_started_pods,
        scope: is_trace_of_passing_pods,
    },
    Documented {
        name: "scaling makes no pods only to remove them",
        applies: scaling_overshot,
        scope: is_trace_of_passing_pods,
    },
    Documented {
        name: "going back to a ReplicaSet restarts Progressing",
        applies: progress_did_not_restart,
        scope: |it| it.kind == Kind::Deployment && it.is_in_condition("Progressing"),
    },
];

/// A difference in the sizes of the sets. Its predicate asks for [`Fork::is_resized_to`].
const fn resizing(name: &'static str, applies: fn(&Fork) -> bool) -> Documented {
    Documented { name, applies, scope: follows_from_sizes }
}

fn follows_from_sizes(difference: &Difference) -> bool {
    let annotation = difference.path.strip_prefix(ANNOTATIONS);
    match difference.kind {
        Kind::Pod => true,
        Kind::ReplicaSet => {
            difference.is_of_existence()
                || difference.path == ".spec.replicas"
                || matches!(annotation, Some("desired-replicas" | "max-replicas"))
                || difference.is_in_status(&COUNTS)
                || difference.is_in_events(&POD_EVENTS)
        }
        // A new set's revision is noted in an annotation, which is a new generation.
        Kind::Deployment => {
            annotation == Some("revision")
                || difference.path == ".metadata.generation"
                || difference.is_in_status(&COUNTS)
                || difference.is_in_condition("Available")
                || difference.is_in_condition("Progressing")
                || difference.is_in_events(&["Normal ScalingReplicaSet"])
        }
        _ => false,
    }
}

/// The events of pods that stock alone made and removed again.
fn is_trace_of_passing_pods(difference: &Difference) -> bool {
    let [stock, subject] = [&difference.stock, &difference.subject].map(|it| reasons(it.as_ref()));
    difference.kind == Kind::ReplicaSet
        && difference.is_in_events(&POD_EVENTS)
        && stock.is_superset(&subject)
        && !subject.contains("Normal SuccessfulDelete")
        && stock.contains("Normal SuccessfulDelete")
}

impl Fork<'_> {
    /// Whether the subject's sets have these sizes, and all that follows from sizes is true to them.
    fn is_resized_to(&self, expected: &Sizes) -> bool {
        sizes(self.subject) == *expected
            && self.pods_differ_only_in_number()
            && self.keeps_history(Kind::ReplicaSet)
            && has_caught_up(self.subject)
            && status_is_true(self.subject)
    }

    /// Whether the subject has gone on with the rollout from where stock stopped.
    fn goes_on_from_stock(&self) -> bool {
        self.is_resized_to(&resting_sizes(self.stock, self.subject)) && !has_stale_set(self.subject)
    }

    fn is_at_rest(&self) -> bool {
        self.is_resized_to(&resting_sizes(self.subject, self.subject))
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
}

fn status_is_true(state: &State) -> bool {
    let (deployment, current) = (state.workload(), state.current_template());
    let current_set = state.replica_sets().find(|set| template_of(set) == current);
    let available = deployment.number("/status/availableReplicas");
    let holds = |name| deployment["status"]["conditions"][name]["status"] == "True";
    let counts_available = |set: &Value| {
        let waits = set.number("/spec/minReadySeconds") > 0;
        let pods = state.pods().filter(|pod| pod.is_active() && pod.template == template_of(set));
        let available = pods.filter(|pod| pod.health.is_available(waits));
        set.number("/status/availableReplicas") == available.map(|_| 1).sum::<i64>()
    };
    state.replica_sets().all(counts_available)
        && deployment.number("/status/updatedReplicas") == current_set.map_or(0, size_of)
        && deployment.number("/status/unavailableReplicas") == total(state) - available
        && holds("Available") == (available >= Limits::of(deployment).min_available)
        && holds("Progressing") != (deployment["spec"]["paused"] == true)
        && current_set.is_none_or(|set| revision_of(set) == revision_of(deployment))
}

/// Stock takes such a set for a scaling in progress, and does nothing else until it is gone.
fn has_stale_set(state: &State) -> bool {
    let replicas = size_of(state.workload()).to_string();
    state.replica_sets().any(|set| {
        let desired = set.text("/metadata/annotations/deployment.kubernetes.io~1desired-replicas");
        size_of(set) > 0 && desired != replicas
    })
}

fn only_active_set_is_stale(fork: &Fork) -> bool {
    fork.stock.is_about(Kind::Deployment)
        && sizes(fork.stock).into_values().eq([fork.replicas()])
        && has_stale_set(fork.stock)
        && fork.goes_on_from_stock()
}

fn recreate_is_stuck_scaling(fork: &Fork) -> bool {
    fork.uses("Recreate")
        && !fork.is_paused()
        && sizes(fork.stock).len() > 1
        && has_stale_set(fork.stock)
        && fork.is_resized_to(&resting_sizes(fork.stock, fork.subject))
}

fn recreate_missed_its_wake_up(fork: &Fork) -> bool {
    let current = fork.stock.current_template();
    fork.uses("Recreate")
        && !fork.is_paused()
        && has_pods_besides(fork.before, current)
        && !has_pods_besides(fork.stock, current)
        && size(fork.stock, current) < fork.replicas()
        && fork.goes_on_from_stock()
}

fn recreate_grew_too_early(fork: &Fork) -> bool {
    let grew_beside_others = |(template, grown): (String, i64)| {
        grown > size(fork.before, &template) && has_pods_besides(fork.subject, &template)
    };
    fork.uses("Recreate")
        && sizes(fork.stock).into_iter().any(grew_beside_others)
        && fork.is_resized_to(&resting_sizes(fork.before, fork.subject))
}

fn rollback_started_pods(fork: &Fork) -> bool {
    fork.uses("Recreate") && fork.stock.current_template() != fork.before.current_template()
}

fn scaling_overshot(fork: &Fork) -> bool {
    let is_rolling = sizes(fork.before).keys().any(|old| old != fork.stock.current_template());
    fork.uses("RollingUpdate") && fork.replicas() != size_of(fork.before.workload()) && is_rolling
}

fn scaling_took_available_pods(fork: &Fork) -> bool {
    let available = |state: &State| state.workload().number("/status/availableReplicas");
    let Limits { max_pods, min_available } = Limits::of(fork.stock.workload());
    let floor = min_available.min(available(fork.before));
    // A paused Deployment is scaled on every look, whatever changed.
    let is_scaled = fork.replicas() != size_of(fork.before.workload()) || fork.is_paused();
    fork.uses("RollingUpdate")
        && is_scaled
        && sizes(fork.before).len() > 1
        && available(fork.stock) < floor
        && available(fork.subject) == floor
        && (total(fork.subject) == total(fork.stock)
            || !fork.is_paused() && total(fork.subject) <= max_pods)
        && fork.is_at_rest()
}

fn just_ready_pods_were_removed(fork: &Fork) -> bool {
    let ready = |state: &State| state.workload().number("/status/readyReplicas");
    let Limits { max_pods, min_available } = Limits::of(fork.stock.workload());
    fork.uses("RollingUpdate")
        && outdated_just_ready(fork.subject) > outdated_just_ready(fork.stock)
        && ready(fork.subject) >= min_available.min(ready(fork.before) - fork.step.pods_disrupted())
        && total(fork.subject) <= max_pods.max(total(fork.before))
        && fork.is_at_rest()
}

pub(super) fn outdated_just_ready(state: &State) -> usize {
    let just_ready = state.pods().filter(|pod| pod.is_active() && pod.health == Health::JustReady);
    just_ready.filter(|pod| pod.template != state.current_template()).count()
}

fn progress_did_not_restart(fork: &Fork) -> bool {
    let current = fork.stock.current_template();
    let went_back = current != fork.before.current_template()
        && fork.before.replica_sets().any(|set| template_of(set) == current);
    let deployment = fork.subject.workload();
    let is_complete = ["replicas", "updatedReplicas", "availableReplicas"]
        .iter()
        .all(|count| deployment["status"].number(&format!("/{count}")) == fork.replicas());
    let is_up_to_date = |state: &State| {
        let condition = &state.workload()["status"]["conditions"]["Progressing"];
        let reason = if is_complete { "NewReplicaSetAvailable" } else { "ReplicaSetUpdated" };
        condition["status"] == "True"
            && condition["reason"] == reason
            && condition.text("/message").contains(&format!("<{current}>"))
    };
    went_back && !is_up_to_date(fork.stock) && is_up_to_date(fork.subject)
}

fn size(state: &State, template: &str) -> i64 {
    sizes(state).get(template).copied().unwrap_or(0)
}

fn total(state: &State) -> i64 {
    sizes(state).values().sum()
}
