//! A DaemonSet's pods per node, and its budgets.

use rollcall_objects::Kind;

use super::object::amount;
use super::{ClusterState, Object, Rule, Step, Verdict, count};

pub(super) fn wanted_nodes<'a>(
    state: &'a ClusterState,
    set: &'a Object,
) -> impl Iterator<Item = &'a str> {
    state.all(Kind::NODE).filter(|node| set.may_stay_and_come(node).1).map(Object::name)
}

pub(super) fn pods_on<'a>(
    state: &'a ClusterState,
    set: &'a Object,
    node: &'a str,
) -> impl Iterator<Item = &'a Object> {
    state.of(set, Kind::POD).filter(move |pod| pod.node() == Some(node) && !pod.is_finished())
}

/// How many nodes may have two pods, and how many none that is available.
fn limits(state: &ClusterState, set: &Object) -> (i64, i64) {
    let (nodes, limits) = (count(wanted_nodes(state, set)), &set.spec.strategy.rolling_update);
    match (&*set.spec.strategy.r#type, amount(&limits.max_surge, nodes, true)) {
        ("OnDelete", _) => (0, 0),
        (_, 0) => (0, amount(&limits.max_unavailable, nodes, true).max(1)),
        (_, surge) => (surge, 0),
    }
}

pub(super) fn judge_creation(&Step { before, after, owner, object, now }: &Step<'_>) -> Verdict {
    let (name, node) = (owner.name(), object.node().unwrap_or_default());
    let is_wanted = wanted_nodes(before, owner).any(|it| it == node);
    Rule::NoExtraPod.require(is_wanted, format_args!("{name} gets a pod on {node}"))?;

    let (surge, _) = limits(before, owner);
    // Without a surge, a pod that is terminating still holds its node.
    let there: Vec<_> =
        pods_on(before, owner, node).filter(|it| surge == 0 || it.is_active()).collect();
    let is_alike = |pod: &Object| {
        let labels = ["controller-revision-hash", "pod-template-generation"];
        // A pod of the stable revision that is made during a step has no generation.
        labels.iter().any(|name| object.label(name).is_some_and(|it| pod.label(name) == Some(it)))
    };
    match there[..] {
        [] => Ok(()),
        // Where the old pod is not available, there is nothing for the surge to protect.
        [old] if surge > 0 && !is_alike(old) && !old.is_available(owner, now) => Ok(()),
        [old] if surge > 0 && !is_alike(old) => {
            let is_protected = |node: &&str| {
                let pods: Vec<_> =
                    pods_on(after, owner, node).filter(|pod| pod.is_active()).collect();
                pods.len() > 1
                    && pods.iter().any(|pod| !is_alike(pod) && pod.is_available(owner, now))
            };
            let doubled = count(wanted_nodes(after, owner).filter(is_protected));
            Rule::Surge.require(
                doubled <= surge,
                format_args!("{name} surges on {doubled} nodes, over {surge}"),
            )
        }
        _ => Err(Rule::OnePerNode.broken(format!("{name} gets another pod on {node}"))),
    }
}

pub(super) fn judge_deletion(&Step { before, after, owner, now, .. }: &Step<'_>) -> Verdict {
    let (name, (_, most)) = (owner.name(), limits(before, owner));
    let judge = |sort, serves: &dyn Fn(&Object) -> bool| {
        // A node that no longer qualifies is in neither count.
        let [was, is] = [before, after].map(|state| {
            count(
                wanted_nodes(state, owner).filter(|node| !pods_on(state, owner, node).any(serves)),
            )
        });
        Rule::Availability.require(
            is <= was.max(most),
            format_args!("{name} leaves {is} nodes with no {sort} pod, over {most}"),
        )
    };
    judge("ready", &Object::is_ready)?;
    judge("available", &|pod| pod.is_available(owner, now))
}
