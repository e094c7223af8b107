//! A cause, in the terms of whoever wrote the manifest.

use std::time::Duration;

use rollcall_api::Fields;
use rollcall_objects::apps::Strategy;
use rollcall_objects::pod::PodPhase;
use rollcall_objects::{IntOrPercent, Kind, Rounding, Time};
use serde_json::Value;

use super::refusal::{Refusal, Shortage};
use super::{Case, Cause};
use crate::survey::{Breed, HOSTNAME, Resident, Trouble};

impl Case<'_> {
    /// One sentence, without its full stop.
    pub(crate) fn describe(&self, cause: &Cause<'_>) -> String {
        let name = |it: &Resident| it.pod.meta.key.name.clone();
        let root = match cause {
            Cause::Paused => "the rollout is paused".to_owned(),
            Cause::Suspended => "it is suspended".to_owned(),
            Cause::Failed(message) => format!("it has failed for good: {message}"),
            Cause::Running(words) => words.clone(),
            Cause::Blocking(it) => {
                format!(
                    "the old pod {} is not ready, and an ordered StatefulSet replaces no pod until it is",
                    name(it)
                )
            }
            Cause::Occupied(kind, name) => {
                format!("the {kind} {name} must go before a pod can take its place")
            }
            Cause::OnDelete(old) => {
                format!(
                    "its strategy is OnDelete, so nothing replaces the {}",
                    count(*old as usize, "old pod")
                )
            }
            Cause::Invalid(cause) => format!("its spec cannot be carried out: {cause}"),
            Cause::Refused(Refusal::Quota(quota, shortages)) => {
                let lacks: Vec<_> = shortages.iter().map(shortage).collect();
                format!("the quota {quota} is full: {}", lacks.join("; "))
            }
            Cause::Refused(Refusal::Webhook(webhook, message))
                if message.contains("failed calling") =>
            {
                format!(
                    "the admission webhook {webhook} does not answer, so nothing can be created"
                )
            }
            Cause::Refused(Refusal::Webhook(webhook, message)) => {
                let verdict = message.split_once("denied the request: ").map_or("", |(_, why)| why);
                format!("the admission webhook {webhook} refuses: {verdict}")
            }
            Cause::Refused(Refusal::Other(message)) => {
                let why = message.split_once(" is forbidden: ").map_or(&**message, |(_, why)| why);
                format!("the API server refuses: {why}")
            }
            Cause::Troubled(it, trouble) => self.trouble(it, trouble),
            Cause::Overdue(it, _) => {
                let state = if it.pod.phase == PodPhase::Running {
                    "runs but is not ready"
                } else {
                    "has not started"
                };
                format!(
                    "the pod {} {state} after {}",
                    name(it),
                    self.age(it.unready_since.unwrap_or_default())
                )
            }
            Cause::DeadNode(it, node) => {
                let cannot = if it.pod.meta.deleting { "end" } else { "turn ready" };
                format!("the node {node} is not ready, so the pod {} cannot {cannot}", name(it))
            }
            Cause::Lingering(it) => match &*it.finalizers {
                [] => format!(
                    "the pod {} is still terminating, long after its grace period",
                    name(it)
                ),
                finalizers => format!(
                    "the old pod {} is held by the finalizer {}",
                    name(it),
                    finalizers.join(", ")
                ),
            },
            Cause::Unscheduled(it) => {
                format!(
                    "no scheduler has looked at the pod {} in {}",
                    name(it),
                    self.age(it.pod.meta.created)
                )
            }
            Cause::PodsFail => "its pods fail as soon as they are made".to_owned(),
            Cause::NoController if self.lineage.workload.is_observed => format!(
                "its controller has not taken the next step in {}: it is down, is being refused, or has stalled",
                self.age(self.last_change())
            ),
            Cause::NoController => {
                format!(
                    "no controller has acted on the edit of {} ago",
                    self.age(self.lineage.workload.edited)
                )
            }
            Cause::Starting(pods) => format!("{} still starting", are(*pods, "new pod")),
            Cause::NodeComing => "an autoscaler is adding a node for a new pod".to_owned(),
            Cause::Maturing(until) => format!(
                "a pod counts as available after minReadySeconds {}; the next does in {}",
                self.lineage.workload.min_ready_seconds,
                span(until.since(self.snapshot.now))
            ),
            Cause::Ending(pods) => format!("{} still ending", are(*pods, "pod")),
            Cause::Working => "its controller has the next step to take".to_owned(),
        };
        root + &self.budget().filter(|_| cause.is_lack_of_room()).unwrap_or_default()
    }

    fn trouble(&self, it: &Resident, trouble: &Trouble) -> String {
        match trouble {
            Trouble::Unschedulable(message) => self.obstacle(it, message),
            Trouble::Gated => {
                "the new pod has scheduling gates, which another controller must remove".to_owned()
            }
            Trouble::ImagePull { image, .. } => format!("the image {image} cannot be pulled"),
            Trouble::CrashLoop { container, exit, is_init } => {
                let how = exit.as_ref().map(|it| match &*it.reason {
                    "OOMKilled" => ", killed for using more than its memory limit".to_owned(),
                    _ => format!(", with exit code {}", it.exit_code),
                });
                let kind = if *is_init { "init container" } else { "container" };
                format!("the {kind} {container} keeps crashing{}", how.unwrap_or_default())
            }
            Trouble::Configuration { container, message } => {
                format!("the container {container} cannot be created: {message}")
            }
        }
    }

    /// The scheduler names each node's first objection. The last in its order is about the best nodes.
    fn obstacle(&self, it: &Resident, verdict: &str) -> String {
        let says = |words: &str| verdict.contains(words);
        let (pod, old): (Value, _) =
            (it.json.parse().unwrap_or_default(), self.staying(false).count());
        let place = match &it.pod.node {
            Some(node) => format!("the node {node} has no"),
            None => "no node has".to_owned(),
        };
        let short: Vec<_> = it
            .footprint
            .requests
            .iter()
            .filter(|(name, _)| says(&format!("Insufficient {name}")))
            .collect();
        if says("anti-affinity") {
            self.anti_affinity(it, &pod, old)
        } else if says("pod affinity") {
            "the new pod must be near certain other pods, and no node with room is".to_owned()
        } else if says("topology spread") && !says("missing required label") {
            let counted = if old > 0 { ", which counts the old pods too" } else { "" };
            format!("every node with room would break the topology spread constraint{counted}")
        } else if !short.is_empty() {
            let needs: Vec<_> =
                short.iter().map(|(name, amount)| format!("{amount} {name}")).collect();
            format!("{place} room for the {} that the new pod requests", needs.join(" and "))
        } else if says("Too many pods") {
            format!("{place} place for one more pod")
        } else if says("free ports") {
            let ports = pod["spec"]["containers"].items().iter().flat_map(|it| it["ports"].items());
            let ports: Vec<_> = ports
                .map(|it| it["hostPort"].int())
                .filter(|it| *it > 0)
                .map(|it| it.to_string())
                .collect();
            format!("{place} free host port {} for the new pod", ports.join(" and "))
        } else if says("olume") {
            "the new pod's volume is not bound, or cannot be had on any node with room".to_owned()
        } else if says("missing required label") {
            "no node has the label that the topology spread constraint goes by".to_owned()
        } else if says("node affinity/selector") {
            "no open node matches the new pod's nodeSelector or node affinity".to_owned()
        } else if says("taint") {
            "every open node has a taint that the new pod does not tolerate".to_owned()
        } else if says("were unschedulable") {
            "every node is cordoned".to_owned()
        } else {
            format!("the new pod fits nowhere: {}", verdict.trim_end_matches('.'))
        }
    }

    fn anti_affinity(&self, it: &Resident, pod: &Value, old: usize) -> String {
        let terms = &pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let domain = match terms[0]["topologyKey"].text() {
            HOSTNAME | "" => "node",
            "topology.kubernetes.io/zone" => "zone",
            other => other,
        };
        let shuns = |one: &Resident, other: &Resident| {
            one.shuns.iter().any(|it| it.matches(&other.pod.meta.labels))
        };
        let placed = self.staying(true).filter(|it| it.pod.is_bound).count();
        if self.staying(false).any(|old| shuns(it, old) || shuns(old, it)) {
            let others = if old == 1 { "old one".to_owned() } else { format!("{old} old ones") };
            format!("the new pod must not share a {domain} with the {others}")
        } else if shuns(it, it) {
            let wanted = self.lineage.workload.wanted;
            format!(
                "no two of its pods may share a {domain}, and only {placed} of {wanted} find one"
            )
        } else {
            format!(
                "anti-affinity with other workloads' pods keeps the new pod from every {domain} with room"
            )
        }
    }

    /// Why no old pod goes to make room.
    fn budget(&self) -> Option<String> {
        let workload = &self.lineage.workload;
        let Some(Strategy::RollingUpdate(limits)) = &workload.strategy else { return None };
        self.staying(false).next()?;
        Some(match (&limits.max_unavailable, self.max_unavailable()?) {
            (IntOrPercent::Percent(share), 0) if *share != "0%" => {
                format!(", and maxUnavailable {share} of {} rounds to 0", workload.wanted)
            }
            (_, 0) => ", and maxUnavailable is 0".to_owned(),
            (_, pods) => format!(
                ", and the {} that maxUnavailable lets go made too little room",
                count(pods as usize, "old pod")
            ),
        })
    }

    /// In pods, under a rolling update.
    pub(super) fn max_unavailable(&self) -> Option<u32> {
        let workload = Some(&self.lineage.workload).filter(|it| it.breed != Breed::StatefulSet)?;
        let Some(Strategy::RollingUpdate(limits)) = &workload.strategy else { return None };
        let rounding =
            if workload.name.kind == Kind::DAEMON_SET { Rounding::Up } else { Rounding::Down };
        let least = u32::from(limits.max_surge.of(workload.wanted, Rounding::Up) == Ok(0));
        limits.max_unavailable.of(workload.wanted, rounding).ok().map(|it| it.max(least))
    }

    fn age(&self, since: Time) -> String {
        span(self.snapshot.now.since(since))
    }
}

impl Cause<'_> {
    /// What Kubernetes itself said, where the description does not quote it.
    pub(crate) fn evidence(&self) -> Option<String> {
        let said = match self {
            Self::Troubled(_, Trouble::Unschedulable(message)) => &**message,
            Self::Troubled(_, Trouble::ImagePull { message, .. }) => message,
            Self::Refused(Refusal::Webhook(_, message)) if message.contains("failed calling") => {
                message
            }
            Self::Overdue(_, complaint) => (*complaint)?,
            _ => return None,
        };
        Some(said.to_owned()).filter(|it| !it.is_empty())
    }
}

fn shortage(Shortage { resource, requested, used, limit }: &Shortage) -> String {
    format!("it has {used} of {limit} {resource} in use, and {requested} more is needed")
}

/// `1 pod`, `2 pods`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn are(number: usize, noun: &str) -> String {
    format!("{} {}", count(number, noun), if number == 1 { "is" } else { "are" })
}

/// As kubectl writes ages: `45s`, `2m30s`, `3h5m`.
pub fn span(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let both = |unit: u64, large, part: u64, small| match seconds % unit / part {
        0 => format!("{}{large}", seconds / unit),
        rest => format!("{}{large}{rest}{small}", seconds / unit),
    };
    match seconds {
        0..120 => format!("{seconds}s"),
        120..3600 => both(60, 'm', 1, 's'),
        3600..172_800 => both(3600, 'h', 60, 'm'),
        _ => both(86_400, 'd', 3600, 'h'),
    }
}
