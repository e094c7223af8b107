//! Where a DaemonSet differs from stock's on purpose.

use super::deployment::outdated_just_ready;
use super::rollout::rounded_up;
use super::scope::POD_EVENTS;
use super::{Documented, Fork};
use crate::api::{Fields, Kind};
use crate::compare::diff::Difference;
use crate::compare::settle::has_caught_up;
use crate::compare::state::{Pod, State};

pub(super) const DOCUMENTED: &[Documented] = &[Documented {
    name: "a ready daemon pod goes only within the budget",
    applies: just_ready_pods_were_removed,
    scope: follows_from_pods,
}];

fn follows_from_pods(difference: &Difference) -> bool {
    let counts = ["updatedNumberScheduled", "numberReady"];
    match difference.kind {
        Kind::Pod => true,
        Kind::ControllerRevision => difference.is_of_existence(),
        Kind::DaemonSet => difference.is_in_status(&counts) || difference.is_in_events(&POD_EVENTS),
        _ => false,
    }
}

fn just_ready_pods_were_removed(fork: &Fork) -> bool {
    let (set, current) = (fork.subject.workload(), fork.subject.current_template());
    let count = |state: &State, fits: &dyn Fn(&Pod) -> bool| {
        state.pods().filter(|pod| pod.is_active() && fits(pod)).map(|_| 1).sum::<i64>()
    };
    let old_ready = |state| count(state, &|pod| pod.template != current && pod.health.is_ready());
    let updated = count(fork.subject, &|pod| pod.template == current);
    let new_available =
        count(fork.subject, &|pod| pod.template == current && pod.health.is_available(true));

    let desired = set.number("/status/desiredNumberScheduled");
    let misscheduled = set.number("/status/numberMisscheduled");
    let down = desired + misscheduled - old_ready(fork.subject) - new_available;
    let budget =
        rounded_up(&set["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"], desired);
    let took_none = old_ready(fork.subject) + fork.step.pods_disrupted() >= old_ready(fork.before);

    fork.stock.is_about(Kind::DaemonSet)
        && outdated_just_ready(fork.subject) > outdated_just_ready(fork.stock)
        && (down == budget || down > budget && took_none)
        && (updated - misscheduled..=updated)
            .contains(&set.number("/status/updatedNumberScheduled"))
        && fork.pods_differ_only_in_number()
        && fork.keeps_history(Kind::ControllerRevision)
        && has_caught_up(fork.subject)
}
