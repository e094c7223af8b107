//! Where a StatefulSet and its disruption budget differ from stock's on purpose.

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;

use super::scope::POD_EVENTS;
use super::{Documented, Fork};
use crate::api::{Fields, Kind};
use crate::compare::diff::Difference;
use crate::compare::state::{Health, Pod, State, size_of, template_named};
use crate::compare::story::WORKLOAD;

pub(super) const DOCUMENTED: &[Documented] = &[
    Documented {
        name: "an ordered StatefulSet replaces the unready pod of a rollout that was given up",
        applies: abandoned_pod_was_awaited,
        scope: follows_from_pods,
    },
    Documented {
        name: "a Parallel StatefulSet replaces the pods that are down, and meanwhile no other",
        applies: parallel_update_went_by_ordinal,
        scope: follows_from_pods,
    },
    Documented {
        name: "under OnDelete, currentRevision moves once all pods are new",
        applies: current_revision_stayed,
        scope: |it| match it.kind {
            Kind::StatefulSet => it.is_in_status(&["currentRevision", "currentReplicas"]),
            kind => kind == Kind::ControllerRevision && it.is_of_existence(),
        },
    },
    Documented {
        name: "claims follow the retention policy while a pod is awaited",
        applies: claims_waited_for_a_pod,
        scope: |it| {
            it.kind == Kind::PersistentVolumeClaim && it.path == ".metadata.ownerReferences"
        },
    },
    Documented {
        name: "a budget does not expect a finished pod",
        applies: finished_pod_was_expected,
        scope: |it| it.kind == Kind::PodDisruptionBudget && it.is_in_status(&["expectedPods"]),
    },
];

fn follows_from_pods(difference: &Difference) -> bool {
    let counts = ["readyReplicas", "availableReplicas", "currentReplicas", "updatedReplicas"];
    match difference.kind {
        Kind::Pod => true,
        Kind::ControllerRevision => difference.is_of_existence(),
        Kind::StatefulSet => {
            difference.is_in_status(&counts) || difference.is_in_events(&POD_EVENTS)
        }
        Kind::PodDisruptionBudget => {
            difference.is_in_status(&["currentHealthy", "disruptionsAllowed"])
                || difference.is_in_condition("DisruptionAllowed")
        }
        _ => false,
    }
}

/// One side's StatefulSet.
struct Set<'a> {
    state: &'a State,
    spec: &'a Value,
    /// By ordinal, each with its whole body.
    pods: BTreeMap<i64, (Pod<'a>, &'a Value)>,
}

impl<'a> Set<'a> {
    fn of(state: &'a State) -> Self {
        let pods = state.pods().filter_map(|pod| {
            let object = state.objects.get(&(Kind::Pod, pod.key.to_owned()))?;
            Some((ordinal_of(&object.real_name), (pod, &object.body)))
        });
        Self { state, spec: &state.workload()["spec"], pods: pods.collect() }
    }

    fn has(&self, policy: &str, strategy: &str) -> bool {
        self.spec["podManagementPolicy"] == policy
            && self.spec["updateStrategy"]["type"] == strategy
    }

    fn ordinals(&self) -> Range<i64> {
        let start = self.spec.number("/ordinals/start");
        start..start + size_of(self.state.workload())
    }

    fn is_available(&self, pod: &Pod) -> bool {
        pod.is_active() && pod.health.is_available(self.spec.number("/minReadySeconds") > 0)
    }

    /// The lowest ordinal that has no available pod.
    fn first_down(&self) -> Option<i64> {
        let is_up =
            |ordinal: &i64| self.pods.get(ordinal).is_some_and(|pod| self.is_available(&pod.0));
        self.ordinals().find(|ordinal| !is_up(ordinal))
    }

    /// The pod at `ordinal`, if a rolling update has yet to replace it.
    fn outdated(&self, ordinal: i64) -> Option<&Pod<'a>> {
        let Range { start, end } = self.ordinals();
        let partition = self.spec.number("/updateStrategy/rollingUpdate/partition");
        let (pod, _) = self.pods.get(&ordinal)?;
        let is_outdated = pod.is_active() && pod.template != self.state.current_template();
        (is_outdated && (start + partition..end).contains(&ordinal)).then_some(pod)
    }

    /// Whether the pod at `ordinal` is `old` on its way out, or its successor.
    fn has_replaced(&self, ordinal: i64, old: &Pod) -> bool {
        self.pods.get(&ordinal).is_some_and(|(pod, _)| match pod.terminating {
            true => (pod.template, pod.health) == (old.template, old.health),
            false => (pod.template, pod.health) == (self.state.current_template(), Health::Pending),
        })
    }

    /// The template of the revision that the status names as current.
    fn rolled_out(&self) -> &str {
        template_named(self.state.workload().text("/status/currentRevision"))
    }

    fn count(&self, fits: impl Fn(&Pod) -> bool) -> i64 {
        self.pods.values().map(|(pod, _)| i64::from(fits(pod))).sum()
    }

    fn statuses_are_true(&self) -> bool {
        let waits = self.spec.number("/minReadySeconds") > 0;
        let of = |template| self.count(|pod| !pod.terminating && pod.template == template);
        let counts = [
            ("/status/readyReplicas", self.count(|pod| pod.health.is_ready())),
            ("/status/availableReplicas", self.count(|pod| pod.health.is_available(waits))),
            ("/status/updatedReplicas", of(self.state.current_template())),
            ("/status/currentReplicas", of(self.rolled_out())),
        ];
        let healthy = self.count(|pod| pod.is_active() && pod.health.is_ready());
        let budget_is_true = |(_, budget): (&str, &Value)| {
            let allowed = (healthy - budget.number("/status/desiredHealthy")).max(0);
            budget.number("/status/currentHealthy") == healthy
                && budget.number("/status/disruptionsAllowed") == allowed
                && (budget.text("/status/conditions/DisruptionAllowed/status") == "True")
                    == (allowed > 0)
        };
        counts.iter().all(|(field, count)| self.state.workload().number(field) == *count)
            && self.state.of_kind(Kind::PodDisruptionBudget).all(budget_is_true)
    }
}

fn ordinal_of(name: &str) -> i64 {
    name.rsplit('-').next().and_then(|ordinal| ordinal.parse().ok()).unwrap_or(-1)
}

impl Fork<'_> {
    /// The ordinals whose pods differ, if all that follows from the subject's pods is true to them.
    fn disputed_ordinals(&self) -> Option<Vec<i64>> {
        let (stock, subject) = (Set::of(self.stock), Set::of(self.subject));
        let is_sound = stock.pods.keys().eq(subject.pods.keys())
            && subject.statuses_are_true()
            && self.pods_differ_only_in_number()
            && self.keeps_history(Kind::ControllerRevision);
        let pairs = stock.pods.iter().zip(subject.pods.values());
        let disputed = pairs.filter(|((_, stock), subject)| stock.1 != subject.1);
        is_sound.then(|| disputed.map(|((ordinal, _), _)| *ordinal).collect())
    }
}

fn abandoned_pod_was_awaited(fork: &Fork) -> bool {
    let (stock, subject) = (Set::of(fork.stock), Set::of(fork.subject));
    let Some(ordinal) = stock.first_down() else { return false };
    stock.has("OrderedReady", "RollingUpdate")
        && stock.outdated(ordinal).is_some_and(|pod| {
            !pod.health.is_ready()
                && pod.template != stock.rolled_out()
                && subject.has_replaced(ordinal, pod)
        })
        && fork.disputed_ordinals() == Some(vec![ordinal])
}

fn parallel_update_went_by_ordinal(fork: &Fork) -> bool {
    let (stock, subject) = (Set::of(fork.stock), Set::of(fork.subject));
    let is_remedied = |ordinal: &i64| match (stock.outdated(*ordinal), subject.outdated(*ordinal)) {
        (Some(awaiting), None) => {
            !awaiting.health.is_ready() && subject.has_replaced(*ordinal, awaiting)
        }
        (None, Some(kept)) => stock.has_replaced(*ordinal, kept) && subject.first_down().is_some(),
        _ => false,
    };
    let mut outdated = subject.ordinals().filter_map(|ordinal| subject.outdated(ordinal));
    let before = Set::of(fork.before);
    let serves = |set: &Set, ordinal| {
        set.pods.get(&ordinal).is_some_and(|(pod, _)| pod.is_active() && pod.health.is_ready())
    };
    let taken_down =
        subject.ordinals().map(|it| i64::from(serves(&before, it) && !serves(&subject, it)));
    stock.has("Parallel", "RollingUpdate")
        && taken_down.sum::<i64>() <= fork.step.pods_disrupted()
        && outdated.all(|pod| pod.health.is_ready())
        && fork.disputed_ordinals().is_some_and(|it| !it.is_empty() && it.iter().all(is_remedied))
}

fn current_revision_stayed(fork: &Fork) -> bool {
    let (stock, subject) = (Set::of(fork.stock), Set::of(fork.subject));
    let template = fork.stock.current_template();
    let updated = subject.count(|pod| !pod.terminating && pod.template == template);
    stock.spec["updateStrategy"]["type"] == "OnDelete"
        && [updated, subject.count(|_| true)] == [size_of(fork.stock.workload()); 2]
        && stock.rolled_out() != template
        && subject.rolled_out() == template
        && fork.disputed_ordinals().is_some()
}

fn claims_waited_for_a_pod(fork: &Fork) -> bool {
    let stock = Set::of(fork.stock);
    let policy = &stock.spec["persistentVolumeClaimRetentionPolicy"];
    let follows_policy = |name, claim: &Value| {
        let owners = claim.items("/metadata/ownerReferences").iter();
        let owners: Vec<_> = owners.map(|owner| owner.text("/name")).collect();
        let ordinal = ordinal_of(name);
        if policy["whenScaled"] == "Delete" && !stock.ordinals().contains(&ordinal) {
            owners == [format!("{WORKLOAD}-{ordinal}")]
        } else if policy["whenDeleted"] == "Delete" {
            owners == [WORKLOAD]
        } else {
            owners.is_empty()
        }
    };
    let stocks: BTreeMap<_, _> = fork.stock.of_kind(Kind::PersistentVolumeClaim).collect();
    let mut claims = fork.subject.of_kind(Kind::PersistentVolumeClaim);
    stock.spec["podManagementPolicy"] == "OrderedReady"
        && stock.count(|pod| !stock.is_available(pod)) > 0
        && claims
            .all(|(name, claim)| stocks.get(name) == Some(&claim) || follows_policy(name, claim))
}

fn finished_pod_was_expected(fork: &Fork) -> bool {
    let expects = |state: &State, pods| {
        let mut budgets = state.of_kind(Kind::PodDisruptionBudget);
        budgets.any(|(_, budget)| {
            budget["spec"]["minAvailable"].is_number()
                && budget.number("/status/expectedPods") == pods
        })
    };
    expects(fork.stock, Set::of(fork.stock).count(|_| true))
        && expects(fork.subject, Set::of(fork.subject).count(|pod| !pod.health.has_ended()))
}
