//! What a cluster must look like once it has come to rest.

use std::collections::BTreeSet;

use rollcall_objects::{Kind, Time};

use super::daemon_set::{pods_on, wanted_nodes};
use super::replica_set::active_pods;
use super::stateful_set::members;
use super::{ClusterState, Object, Rule, Verdict, count};

/// Judges every object that passes the test.
pub(crate) fn judge_rest(
    truth: &ClusterState,
    now: Time,
    test: impl Fn(&Object) -> bool,
) -> Verdict {
    for workload in truth.iter().filter(|it| test(it)) {
        let require = |holds, what: &str| {
            Rule::Convergence
                .require(holds, format_args!("{} {}: {what}", workload.kind, workload.name()))
        };
        require(!workload.is_deleting(), "it is still being deleted")?;
        let (dependent, pods) = match workload.kind {
            Kind::DEPLOYMENT => (Kind::REPLICA_SET, deployment(truth, workload, &require)?),
            Kind::DAEMON_SET => (Kind::POD, daemon_set(truth, workload, &require)?),
            Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER => {
                let pods: Vec<_> = active_pods(truth, workload).collect();
                require(
                    count(pods.iter()) == workload.replicas(),
                    "it has not the pods that it asks for",
                )?;
                (Kind::POD, pods)
            }
            Kind::STATEFUL_SET => {
                (Kind::CONTROLLER_REVISION, stateful_set(truth, workload, &require)?)
            }
            _ => {
                task_or_budget(truth, workload, &require)?;
                continue;
            }
        };
        for it in truth.all(dependent).filter(|it| it.is_active()) {
            require(
                workload.selects(it) || !workload.controls(it),
                "it keeps what it does not select",
            )?;
            require(!workload.selects(it) || it.controller().is_some(), "it leaves an orphan")?;
        }
        let status = &workload.status;
        let ready = pods.iter().filter(|pod| pod.is_ready());
        let available = pods.iter().filter(|pod| pod.is_available(workload, now));
        require(
            status.observed_generation == workload.metadata.generation,
            "its generation is not observed",
        )?;
        require(
            [status.replicas, status.ready_replicas, status.available_replicas]
                == [count(pods.iter()), count(ready), count(available)],
            "its status miscounts its pods",
        )?;
        let is_well =
            |it: &super::object::Condition| it.status == "True" && it.r#type != "ReplicaFailure";
        require(status.conditions.iter().all(is_well), "a condition reports trouble")?;
    }
    Ok(())
}

/// A set that cannot have all its pods still says truly how many it has.
pub(crate) fn judge_status(truth: &ClusterState, set: &Object) -> Verdict {
    let is_counted =
        matches!(set.kind, Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER | Kind::STATEFUL_SET);
    let ready = count(truth.of(set, Kind::POD).filter(|pod| pod.is_ready()));
    let told = (set.status.observed_generation, set.status.ready_replicas);
    Rule::Convergence.require(
        !is_counted || told == (set.metadata.generation, ready),
        format_args!("{} {}: its status is out of date", set.kind, set.name()),
    )
}

/// By the label that Kubernetes also goes by, a pod of another template can count as current.
pub(crate) fn is_current_daemon(set: &Object, pod: &Object) -> bool {
    let generation = set.metadata.annotations.get("deprecated.daemonset.template.generation");
    pod.image() == set.image() || pod.label("pod-template-generation") == generation
}

type Require<'a> = &'a dyn Fn(bool, &str) -> Verdict;
type Pods<'a> = Result<Vec<&'a Object>, super::Violation>;

fn deployment<'a>(truth: &'a ClusterState, it: &'a Object, require: Require<'_>) -> Pods<'a> {
    let (active, idle): (Vec<_>, Vec<_>) =
        truth.of(it, Kind::REPLICA_SET).partition(|set| set.replicas() > 0);
    let is_current = |set: &&Object| set.image() == it.image() && set.replicas() == it.replicas();
    require(
        active.len() == usize::from(it.replicas() > 0) && active.iter().all(is_current),
        "its rollout is unfinished",
    )?;
    require(
        active.len() + idle.len() <= it.spec.revision_history_limit + 1,
        "its history is too long",
    )?;
    let pods: Vec<_> = active.into_iter().flat_map(|set| active_pods(truth, set)).collect();
    require(pods.iter().all(|pod| pod.is_ready()), "a pod is not ready")?;
    Ok(pods)
}

fn daemon_set<'a>(truth: &'a ClusterState, set: &'a Object, require: Require<'_>) -> Pods<'a> {
    for node in truth.all(Kind::NODE) {
        let ((may_stay, may_come), pods) =
            (set.may_stay_and_come(node), count(pods_on(truth, set, node.name())));
        require(
            (i64::from(may_come)..=may_stay.into()).contains(&pods),
            "a node has too many or too few pods",
        )?;
    }
    let pods: Vec<_> =
        wanted_nodes(truth, set).flat_map(|node| pods_on(truth, set, node)).collect();
    let is_updated = pods.iter().all(|pod| is_current_daemon(set, pod));
    require(is_updated || set.spec.strategy.r#type == "OnDelete", "its rollout is unfinished")?;
    Ok(pods)
}

fn stateful_set<'a>(truth: &'a ClusterState, set: &'a Object, require: Require<'_>) -> Pods<'a> {
    let mut pods: Vec<_> = members(truth, set).collect();
    pods.sort_by_key(|pod| pod.ordinal());
    require(
        pods.iter().map(|pod| pod.ordinal()).eq(0..set.replicas()),
        "it has not the pods that it asks for",
    )?;
    let is_updated = pods.iter().all(|pod| pod.image() == set.image());
    require(is_updated || set.spec.strategy.r#type == "OnDelete", "its rollout is unfinished")?;
    let status = &set.status;
    let has_rolled = pods.iter().all(|pod| pod.revision() == Some(&status.update_revision));
    require(
        !has_rolled || status.current_revision == status.update_revision,
        "its current revision is out of date",
    )?;
    for (pod, claim) in pods.iter().filter_map(|pod| Some((pod, truth.claim_of(pod)?))) {
        require(
            claim.is_owned_by(set) == set.deletes_claims("whenDeleted") && !claim.is_owned_by(pod),
            "a claim's owners are not as the retention policy says",
        )?;
    }
    Ok(pods)
}

fn task_or_budget(truth: &ClusterState, it: &Object, require: Require<'_>) -> Verdict {
    match it.kind {
        Kind::POD => {
            let is_marked = it.is_active() && it.holding(&["DisruptionTarget"]).is_some();
            require(!is_marked, "it stays marked for an eviction that never came")?;
            require(!it.is_tracked(), "it keeps its finalizer")
        }
        Kind::JOB => {
            require(it.holding(&["Complete", "Failed"]).is_some(), "it has not finished")?;
            require(it.spec.ttl_seconds_after_finished.is_none(), "it outlives its time")
        }
        Kind::POD_DISRUPTION_BUDGET => {
            let pods: Vec<_> =
                truth.all(Kind::POD).filter(|pod| it.selects(pod) && !pod.is_finished()).collect();
            let owners: BTreeSet<_> =
                pods.iter().filter_map(|pod| Some(&pod.controller()?.uid)).collect();
            // One owner without a size, and nothing may be disrupted.
            let sizes = owners.into_iter().map(|uid| {
                truth.with_uid(uid).filter(|owner| owner.kind != Kind::JOB)?.spec.replicas
            });
            let size = sizes.sum::<Option<i64>>().unwrap_or(0);
            let wanted =
                (size - super::object::amount(&it.spec.max_unavailable, size, true)).max(0);
            let spare = if size == 0 {
                0
            } else {
                count(pods.iter().filter(|pod| pod.is_ready())) - wanted
            };
            require(it.status.disruptions_allowed == spare.max(0), "it allows too many or too few")
        }
        _ => Ok(()),
    }
}
