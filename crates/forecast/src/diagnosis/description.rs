//! A cause, in the terms of whoever wrote the manifest.

use rollcall_objects::apps::Strategy;
use rollcall_objects::node::HOSTNAME_LABEL;
use rollcall_objects::pod::{PodFailure, PodPhase};
use rollcall_objects::status::{AdmissionError, ExceededQuota, QuotaCharge, StatusError};
use rollcall_objects::{IntOrPercent, Time};
use rollcall_scheduler::{FitError, UnschedulableReason as Reason};

use super::{Cause, Diagnosis};
use crate::snapshot::SnapshotPod;
use crate::words::{are, count, span};

impl Diagnosis<'_> {
    /// One sentence, without its full stop.
    pub(crate) fn describe(&self, cause: &Cause<'_>) -> String {
        let (workload, name) =
            (&self.history.workload, |it: &SnapshotPod| it.pod.meta.key.name.clone());
        let root = match cause {
            Cause::Paused => "the rollout is paused".to_owned(),
            Cause::Suspended => "it is suspended".to_owned(),
            Cause::Failed(message) => format!("it has failed for good: {message}"),
            Cause::Running(words) => words.clone(),
            Cause::OldPodNotReady(pod) => format!(
                "the old pod {} is not ready, and an ordered StatefulSet replaces no pod until it is",
                name(pod)
            ),
            Cause::NameTaken(kind, name) => {
                format!("the {kind} {name} must go before a pod can take its place")
            }
            Cause::OnDelete(old) => format!(
                "its strategy is OnDelete, so nothing replaces the {}",
                count(*old as usize, "old pod")
            ),
            Cause::Invalid(cause) => format!("its spec cannot be carried out: {cause}"),
            Cause::Quota(exceeded) => describe_quota(exceeded),
            Cause::Refused(error, admission) => describe_refusal(error, admission.as_ref()),
            Cause::Unschedulable(pod, error) => self.describe_fit(pod, error),
            Cause::SchedulingGated(_) => {
                "the new pod has scheduling gates, which another controller must remove".to_owned()
            }
            Cause::PodFailed(_, failure) => describe_failure(failure),
            Cause::NotReady(pod, _) => {
                let is_running = pod.pod.phase == PodPhase::Running;
                let state = if is_running { "runs but is not ready" } else { "has not started" };
                let age = self.age(pod.unready_since.unwrap_or_default());
                format!("the pod {} {state} after {age}", name(pod))
            }
            Cause::DeadNode(pod, node) => {
                let cannot = if pod.pod.meta.deleting { "end" } else { "turn ready" };
                format!("the node {node} is not ready, so the pod {} cannot {cannot}", name(pod))
            }
            Cause::StuckTerminating(pod) => match (name(pod), pod.finalizers.join(", ")) {
                (pod, none) if none.is_empty() => {
                    format!("the pod {pod} is still terminating, long after its grace period")
                }
                (pod, held) => format!("the old pod {pod} is held by the finalizer {held}"),
            },
            Cause::Unscheduled(pod) => {
                let age = self.age(pod.pod.meta.created);
                format!("no scheduler has looked at the pod {} in {age}", name(pod))
            }
            Cause::PodsFail => "its pods fail as soon as they are made".to_owned(),
            Cause::NoController if workload.is_observed => format!(
                "its controller has not taken the next step in {}: it is down, is being refused, or has stalled",
                self.age(self.last_change())
            ),
            Cause::NoController => {
                format!("no controller has acted on the edit of {} ago", self.age(workload.edited))
            }
            Cause::Starting(pods) => format!("{} still starting", are(*pods, "new pod")),
            Cause::NodeComing => "an autoscaler is adding a node for a new pod".to_owned(),
            Cause::MinReady(until) => format!(
                "a pod counts as available after minReadySeconds {}; the next does in {}",
                workload.min_ready_seconds,
                span(until.since(self.snapshot.now))
            ),
            Cause::PodsTerminating(pods) => format!("{} still ending", are(*pods, "pod")),
            Cause::Working => "its controller has the next step to take".to_owned(),
        };
        root + &self.budget().filter(|_| cause.is_lack_of_room()).unwrap_or_default()
    }

    /// Each node gives the first filter that it fails, so the last reason is about the best nodes.
    fn describe_fit(&self, pod: &SnapshotPod, error: &FitError) -> String {
        let (old, resources) = (self.staying(false).count(), &pod.spec.resources);
        let place = pod
            .pod
            .node
            .as_ref()
            .map_or("no node has".to_owned(), |node| format!("the node {node} has no"));
        // A reason that is not known here may be the one that matters.
        let unknown = error.reasons().find(|reason| matches!(reason, Reason::Other(_)));
        match unknown.or(error.reasons().max()) {
            Some(Reason::PodAntiAffinity | Reason::ExistingAntiAffinity) => {
                self.describe_anti_affinity(pod, old)
            }
            Some(Reason::PodAffinity) => {
                "the new pod must be near certain other pods, and no node with room is".to_owned()
            }
            Some(Reason::TopologySpread) => {
                let counted = if old > 0 { ", which counts the old pods too" } else { "" };
                format!("every node with room would break the topology spread constraint{counted}")
            }
            Some(Reason::Insufficient(_)) => {
                let is_short = |name| {
                    error
                        .reasons()
                        .any(|it| matches!(it, Reason::Insufficient(short) if short == name))
                };
                let short = resources.requests.iter().filter(|(name, _)| is_short(*name));
                let needs: Vec<_> =
                    short.map(|(name, amount)| format!("{amount} {name}")).collect();
                format!("{place} room for the {} that the new pod requests", needs.join(" and "))
            }
            Some(Reason::TooManyPods) => format!("{place} place for one more pod"),
            Some(Reason::NodePorts) => {
                let ports: Vec<_> =
                    resources.host_ports.iter().map(|it| it.host_port.to_string()).collect();
                format!("{place} free host port {} for the new pod", ports.join(" and "))
            }
            Some(Reason::Volume(_)) => {
                "the new pod's volume is not bound, or cannot be had on any node with room"
                    .to_owned()
            }
            Some(Reason::TopologyLabelMissing) => {
                "no node has the label that the topology spread constraint goes by".to_owned()
            }
            Some(Reason::NodeAffinity | Reason::NotPinnedNode) => {
                "no open node matches the new pod's nodeSelector or node affinity".to_owned()
            }
            Some(Reason::UntoleratedTaint(..) | Reason::UntoleratedTaints) => {
                "every open node has a taint that the new pod does not tolerate".to_owned()
            }
            Some(Reason::NodeUnschedulable) => "every node is cordoned".to_owned(),
            Some(Reason::ResourceClaim(_) | Reason::Other(_)) | None => {
                format!("the new pod fits nowhere: {}", error.to_string().trim_end_matches('.'))
            }
        }
    }

    fn describe_anti_affinity(&self, pod: &SnapshotPod, old: usize) -> String {
        let domain = match pod.spec.anti_affinity().first().map_or("", |term| &term.topology_key) {
            HOSTNAME_LABEL | "" => "node",
            "topology.kubernetes.io/zone" => "zone",
            other => other,
        };
        if self.staying(false).any(|old| pod.avoids(old) || old.avoids(pod)) {
            let others = if old == 1 { "old one".to_owned() } else { format!("{old} old ones") };
            format!("the new pod must not share a {domain} with the {others}")
        } else if pod.avoids(pod) {
            let (placed, wanted) = (
                self.staying(true).filter(|it| it.pod.is_bound).count(),
                self.history.workload.wanted,
            );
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
        let workload = &self.history.workload;
        let Some(Strategy::RollingUpdate(limits)) = workload.strategy() else { return None };
        self.staying(false).next()?;
        Some(match (&limits.max_unavailable, workload.max_unavailable()?) {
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

    fn age(&self, since: Time) -> String {
        span(self.snapshot.now.since(since))
    }
}

impl Cause<'_> {
    /// What Kubernetes itself said, where the description does not quote it.
    pub(crate) fn evidence(&self) -> Option<String> {
        let said = match self {
            Self::Unschedulable(_, error) => error.to_string(),
            Self::PodFailed(_, PodFailure::ImagePull { message, .. }) => message.clone(),
            Self::Refused(error, Some(AdmissionError::WebhookFailed(_))) => error.message.clone(),
            Self::NotReady(_, last_event) => (*last_event)?.to_owned(),
            _ => return None,
        };
        Some(said).filter(|it| !it.is_empty())
    }
}

fn describe_quota(ExceededQuota { quota, shortages }: &ExceededQuota) -> String {
    let lacks = shortages.iter().map(|QuotaCharge { resource, requested, used, limit }| {
        format!("it has {used} of {limit} {resource} in use, and {requested} more is needed")
    });
    format!("the quota {quota} is full: {}", lacks.collect::<Vec<_>>().join("; "))
}

fn describe_refusal(error: &StatusError, admission: Option<&AdmissionError>) -> String {
    match admission {
        Some(AdmissionError::WebhookFailed(webhook)) => {
            format!("the admission webhook {webhook} does not answer, so nothing can be created")
        }
        Some(AdmissionError::WebhookDenied { webhook, reason }) => {
            format!("the admission webhook {webhook} refuses: {reason}")
        }
        Some(AdmissionError::Forbidden(reason)) => format!("the API server refuses: {reason}"),
        _ => format!("the API server refuses: {error}"),
    }
}

fn describe_failure(failure: &PodFailure) -> String {
    match failure {
        PodFailure::ImagePull { image, .. } => format!("the image {image} cannot be pulled"),
        PodFailure::CrashLoop { container, exit, is_init } => {
            let how = exit.as_ref().map(|exit| match &*exit.reason {
                "OOMKilled" => ", killed for using more than its memory limit".to_owned(),
                _ => format!(", with exit code {}", exit.exit_code),
            });
            let kind = if *is_init { "init container" } else { "container" };
            format!("the {kind} {container} keeps crashing{}", how.unwrap_or_default())
        }
        PodFailure::Configuration { container, message } => {
            format!("the container {container} cannot be created: {message}")
        }
    }
}
