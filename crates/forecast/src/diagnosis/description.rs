//! A cause, in the terms of whoever wrote the manifest.

use rollcall_objects::pod::{ContainerTerminated, PodFailure};
use rollcall_objects::status::{AdmissionError, ExceededQuota, QuotaCharge, StatusError};
use rollcall_objects::{Kind, Time};

use super::cause::{MultiAttach, ProbeKill};
use super::pod_report::OOM_KILLED;
use super::volumes::the_claim;
use super::{Cause, Diagnosis, Holdup, Missing, Supply, UnboundClaim};
use crate::snapshot::SnapshotPod;
use crate::words::{are, count, span};

impl Diagnosis<'_> {
    /// One sentence, without its full stop.
    pub(crate) fn describe(&self, cause: &Cause<'_>) -> String {
        let is_paused_too =
            self.is_paused_by_user() && !matches!(cause, Cause::Paused) && !cause.passes();
        self.describe_root(cause) + if is_paused_too { "; the rollout is also paused" } else { "" }
    }

    fn describe_root(&self, cause: &Cause<'_>) -> String {
        let (workload, name) =
            (&self.history.workload, |it: &SnapshotPod| it.pod.meta.key.name.clone());
        match cause {
            Cause::Paused => "the rollout is paused".to_owned(),
            Cause::Suspended => "it is suspended".to_owned(),
            Cause::Failed(message) => format!("it has failed for good: {message}"),
            Cause::Running(words) => words.clone(),
            Cause::StockFault(fault) => fault.to_string(),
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
            Cause::Quota(exceeded) => describe_quota(exceeded) + &self.budget().unwrap_or_default(),
            Cause::Refused(error, admission) => self.describe_refusal(error, admission.as_ref()),
            Cause::Missing(missing @ Missing { key: None, .. }) => {
                format!("its pods need {}, which does not exist", missing.thing())
            }
            Cause::Missing(missing) => format!("its pods need {}, which lacks it", missing.thing()),
            Cause::Arrived(missing) => {
                format!("{} was missing, but is there for the next try", missing.thing())
            }
            Cause::Unschedulable(pod, error) => self.describe_fit(pod, error),
            Cause::Unbound(_, claim) => describe_unbound(claim),
            Cause::ClaimBinding(claim) => {
                format!("{} is being bound to a volume", the_claim(claim.name.as_ref()))
            }
            Cause::SchedulingGated(_) => {
                let gates = workload.pod.spec.scheduling_gates.iter().map(|gate| &*gate.name);
                let gates: String = gates.map(|gate| format!(" {gate}")).collect();
                format!("the new pod has the scheduling gate{gates}, which another controller must remove")
            }
            Cause::PodFailed(_, failure) => describe_failure(failure),
            Cause::KilledByProbe(_, kill) => {
                format!("the container {} keeps being restarted, {}", kill.container, kill.ground())
            }
            Cause::MultiAttach(_, MultiAttach { claim, holder, .. }) => format!(
                "the volume of {} attaches to one node at a time, and {} still has it on another node (Multi-Attach){}",
                the_claim(*claim),
                self.user_of_volume(holder),
                self.budget().unwrap_or_default()
            ),
            Cause::NotReady(pod, holdup, _) => {
                let state = match holdup {
                    Holdup::Creation | Holdup::InitContainer(_) => "has not started",
                    _ => "runs but is not ready",
                };
                let age = self.age(pod.unready_since.unwrap_or_default());
                format!("the pod {} {state} after {age}{}", name(pod), describe_holdup(holdup))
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
            Cause::Unscheduled(pod) => format!(
                "its scheduler, {}, has not looked at the pod {} in {}",
                workload.pod.spec.scheduler_name,
                name(pod),
                self.age(pod.pod.meta.created)
            ),
            Cause::PodsFail => "its pods fail as soon as they are made".to_owned(),
            Cause::NoController if workload.is_observed => format!(
                "its controller has not taken the next step in {}: it is down, is being refused, or has stalled",
                self.age(self.last_change())
            ),
            Cause::NoController => {
                format!("no controller has acted on the edit of {} ago", self.age(workload.edited))
            }
            Cause::Unseen => {
                "its status says that pods are not available, and what would show why cannot be seen".to_owned()
            }
            Cause::Starting(pods, holdup) => {
                format!("{} still starting{}", are(*pods, "new pod"), describe_holdup(holdup))
            }
            Cause::NodeComing => "an autoscaler is adding a node for a new pod".to_owned(),
            Cause::Preempting(node) => {
                format!("pods of a lower priority are leaving the node {node}, to make room")
            }
            Cause::MinReady(until) => format!(
                "a pod counts as available after minReadySeconds {}; the next does in {}",
                workload.min_ready_seconds,
                span(until.since(self.snapshot.now))
            ),
            Cause::PodsTerminating(pods) => format!("{} still ending", are(*pods, "pod")),
            Cause::Working => "its controller has the next step to take".to_owned(),
        }
    }

    fn describe_refusal(&self, error: &StatusError, admission: Option<&AdmissionError>) -> String {
        match admission {
            Some(AdmissionError::WebhookFailed(webhook)) => {
                format!(
                    "the admission webhook {webhook} does not answer, so nothing can be created"
                )
            }
            Some(AdmissionError::WebhookDenied { webhook, reason }) => {
                format!("the admission webhook {webhook} refuses: {reason}")
            }
            Some(AdmissionError::PodSecurity { level, violations }) => format!(
                "the new pod violates PodSecurity {level}, which the namespace {} enforces: {violations}",
                self.history.workload.name.key.namespace
            ),
            Some(AdmissionError::Policy { policy, reason }) => {
                format!("the ValidatingAdmissionPolicy {policy} refuses: {reason}")
            }
            Some(AdmissionError::LimitRange(reason)) => {
                format!("{} refuses the new pod: {reason}", self.limit_range())
            }
            Some(AdmissionError::UnstatedResources { quota, resources }) => {
                format!("the quota {quota} refuses the new pod, which must specify {resources}")
            }
            Some(AdmissionError::Forbidden(reason)) => format!("the API server refuses: {reason}"),
            _ => format!("the API server refuses: {error}"),
        }
    }

    /// The API server does not say which one refuses.
    pub(super) fn limit_range(&self) -> String {
        let all =
            self.snapshot.others_in(Kind::LIMIT_RANGE, &self.history.workload.name.key.namespace);
        match all.map(|(name, _)| &*name.key.name).collect::<Vec<_>>().join(" or ") {
            names if names.is_empty() => "a LimitRange".to_owned(),
            names => format!("the LimitRange {names}"),
        }
    }

    fn age(&self, since: Time) -> String {
        span(self.snapshot.now.since(since))
    }
}

impl Missing {
    /// `the Secret tls`, or `the key ca.crt of the Secret tls`.
    pub(super) fn thing(&self) -> String {
        let key = self.key.as_ref().map(|key| format!("the key {key} of ")).unwrap_or_default();
        format!("{key}the {} {}", self.object.kind, self.object.key.name)
    }
}

impl ProbeKill<'_> {
    pub(super) fn ground(&self) -> String {
        let doubt = if self.evidence.is_some() { "" } else { "probably " };
        format!("{doubt}because it fails its {}", self.probe)
    }
}

pub(super) fn describe_exit(exit: &ContainerTerminated) -> String {
    match &*exit.reason {
        OOM_KILLED => "killed for using more than its memory limit (OOMKilled)".to_owned(),
        _ => format!("with exit code {}", exit.exit_code),
    }
}

fn describe_holdup(holdup: &Holdup) -> String {
    match holdup {
        Holdup::InitContainer(name) => format!(": the init container {name} is still running"),
        Holdup::Probe(probe, name) => format!(": the container {name} has not passed its {probe}"),
        Holdup::ReadinessGate(gate) => format!(": its readiness gate {gate} is not true"),
        Holdup::Creation | Holdup::Unknown => String::new(),
    }
}

fn describe_unbound(UnboundClaim { name, supply, .. }: &UnboundClaim) -> String {
    let why = match supply {
        Supply::Class(class) => format!(": the StorageClass {class} has made none for it"),
        Supply::MissingClass(class) => format!(": its StorageClass {class} does not exist"),
        Supply::Static => ": no PersistentVolume suits it, and nothing makes one".to_owned(),
        Supply::Unseen => String::new(),
    };
    format!("{} is not bound to a volume{why}", the_claim(name.as_ref()))
}

fn describe_quota(ExceededQuota { quota, shortages }: &ExceededQuota) -> String {
    let lacks = shortages.iter().map(|QuotaCharge { resource, requested, used, limit }| {
        format!("it has {used} of {limit} {resource} in use, and {requested} more is needed")
    });
    format!("the quota {quota} is full: {}", lacks.collect::<Vec<_>>().join("; "))
}

fn describe_failure(failure: &PodFailure) -> String {
    match failure {
        PodFailure::ImagePull { image, .. } => format!("the image {image} cannot be pulled"),
        PodFailure::CrashLoop { container, exit, is_init } => {
            let how = exit.as_ref().map(|exit| format!(", {}", describe_exit(exit)));
            let kind = if *is_init { "init container" } else { "container" };
            format!("the {kind} {container} keeps crashing{}", how.unwrap_or_default())
        }
        PodFailure::Configuration { container, message } => {
            format!("the container {container} cannot be created: {message}")
        }
    }
}
