//! What ends each cause, in words that hold both for a live rollout and for a forecast.

use rollcall_objects::pod::PodFailure::{Configuration, CrashLoop, ImagePull};
use rollcall_objects::status::AdmissionError;
use rollcall_objects::{Kind, Text};
use rollcall_scheduler::{FitError, UnschedulableReason as Reason, VolumeReason};

use super::fit::nearest;
use super::pod_report::OOM_KILLED;
use super::volumes::the_claim;
use super::{Cause, Diagnosis, Holdup, Missing, Supply, UnboundClaim};
use crate::snapshot::SnapshotPod;

/// One thing to do. Only a StatefulSet's pods are named in it, since their names are foreseeable.
pub(super) struct Remedy<'a> {
    pub(super) change: String,
    /// Whether it changes the workload's manifest, and so is for its owner to make.
    pub(super) is_edit: bool,
    pub(super) command: Command<'a>,
}

/// What kubectl can do about it.
pub(super) enum Command<'a> {
    None,
    /// These words change nothing.
    Read(Vec<String>),
    /// These words change the workload, and nothing else.
    Write(Vec<String>),
    DeletePod(&'a SnapshotPod),
}

impl<'a> Diagnosis<'a> {
    /// None for a cause that passes by itself.
    pub(super) fn remedy(&self, cause: &Cause<'a>) -> Option<Remedy<'a>> {
        let (workload, name) = (&self.history.workload, &*self.history.workload.name.for_kubectl());
        Some(match cause {
            Cause::Paused => edit("resume it", write(&["rollout", "resume", name])),
            Cause::Suspended => {
                edit("resume it", write(&["patch", name, "-p", r#"{"spec":{"suspend":false}}"#]))
            }
            Cause::Failed(_) => act("see why, and then make a new Job", read(&["describe", name])),
            Cause::StockFault(fault) => act(fault.remedy(), Command::None),
            Cause::OldPodNotReady(pod) => act(
                format!("delete the pod {}, which then comes back new", pod.pod.meta.key.name),
                Command::DeletePod(pod),
            ),
            Cause::NameTaken(kind, other) => {
                act("see whose it is", read(&["describe", &kind.name().to_lowercase(), other]))
            }
            Cause::OnDelete(_) => act(
                "delete each old pod when it suits you",
                Command::DeletePod(self.staying(false).next()?),
            ),
            Cause::PodFailed(pod, ImagePull { container, .. }) => {
                let again = if workload.is(Kind::JOB) { ", in a new Job" } else { "" };
                let change = format!(
                    "give the container {container} an image that exists, or the pod imagePullSecrets{again}"
                );
                edit(change, describe(pod))
            }
            Cause::PodFailed(pod, CrashLoop { container, exit, .. }) => {
                let change = match exit.as_ref().is_some_and(|exit| exit.reason == OOM_KILLED) {
                    true => format!("raise the memory limit of the container {container}"),
                    false => format!("see why the container {container} crashes, and mend that"),
                };
                edit(change, logs(pod, container, &["--previous"]))
            }
            Cause::PodFailed(pod, Configuration { container, .. }) => {
                edit(format!("mend the spec of the container {container}"), describe(pod))
            }
            Cause::KilledByProbe(pod, kill) => edit(
                format!(
                    "check the path and port of the {} of the container {}, or give it longer",
                    kill.probe.field(),
                    kill.container
                ),
                logs(pod, &kill.container, &["--previous"]),
            ),
            Cause::NotReady(pod, holdup, _) => for_holdup(pod, holdup),
            Cause::Missing(missing) => for_missing(missing),
            Cause::Unbound(pod, claim) => for_unbound(pod, claim),
            Cause::MultiAttach(pod, conflict) => self.for_volume_in_use(pod, Some(conflict.holder)),
            Cause::Unschedulable(pod, error) => self.for_fit(pod, error),
            Cause::SchedulingGated(pod) => edit(
                "check the controller that removes the gate, or drop schedulingGates",
                describe(pod),
            ),
            Cause::Unscheduled(pod) => {
                edit("check that its scheduler runs, or mend schedulerName", describe(pod))
            }
            // Removing the pod by force, or the node, may lose data or give a volume two writers.
            Cause::DeadNode(_, node) => act(
                format!("bring the node {node} back, or remove it once it is surely off"),
                read(&["describe", "node", node]),
            ),
            Cause::StuckTerminating(pod) => act("see what holds the pod", describe(pod)),
            Cause::Quota(exceeded) => act(
                format!("raise the quota {}, or ask for less", exceeded.quota),
                read(&["describe", "resourcequota", &exceeded.quota]),
            ),
            Cause::Refused(_, admission) => self.for_refusal(admission.as_ref()),
            Cause::Invalid(_) => edit("mend the spec", write(&["edit", name])),
            Cause::PodsFail => {
                edit("see how its pods end, and mend that", read(&["events", "--for", name]))
            }
            Cause::NoController => {
                act("check that kube-controller-manager or rollcall is running", Command::None)
            }
            Cause::Unseen => act(
                "let rollcall see its pods, ReplicaSets and ControllerRevisions",
                read(&["describe", name]),
            ),
            Cause::Starting(..) | Cause::Running(_) | Cause::NodeComing => return None,
            Cause::ClaimBinding(_) | Cause::Preempting(_) | Cause::Arrived(_) => return None,
            Cause::MinReady(_) | Cause::PodsTerminating(_) | Cause::Working => return None,
        })
    }

    fn for_refusal(&self, admission: Option<&AdmissionError>) -> Remedy<'a> {
        let webhooks =
            read(&["get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"]);
        match admission {
            Some(AdmissionError::WebhookDenied { webhook, .. }) => {
                edit(format!("meet the rule of the webhook {webhook}"), webhooks)
            }
            Some(AdmissionError::WebhookFailed(webhook)) => {
                act(format!("bring back the service behind the webhook {webhook}"), webhooks)
            }
            Some(AdmissionError::PodSecurity { level, .. }) => edit(
                format!("set the fields that PodSecurity {level} asks for in the pod template"),
                read(&["describe", "namespace", &self.history.workload.name.key.namespace]),
            ),
            Some(AdmissionError::Policy { policy, .. }) => edit(
                format!("meet the rule of the ValidatingAdmissionPolicy {policy}"),
                read(&["describe", "validatingadmissionpolicy", policy]),
            ),
            Some(AdmissionError::LimitRange(_)) => edit(
                format!("bring the requests and limits within {}", self.limit_range()),
                read(&["describe", "limitranges"]),
            ),
            Some(AdmissionError::UnstatedResources { quota, resources }) => {
                edit(format!("set {resources}"), read(&["describe", "resourcequota", quota]))
            }
            _ => edit("mend the spec", write(&["edit", &self.history.workload.name.for_kubectl()])),
        }
    }

    fn for_fit(&self, pod: &'a SnapshotPod, error: &FitError) -> Remedy<'a> {
        let reason = nearest(error);
        let change = match (reason, reason.and_then(VolumeReason::of)) {
            (_, Some(VolumeReason::InUse)) => {
                return self
                    .for_volume_in_use(pod, self.exclusive_claim(pod).map(|(_, user)| user));
            }
            (_, Some(VolumeReason::OutOfReach)) => "make room, or add a node, where its volume is",
            (_, Some(VolumeReason::NoneToBind)) => "create a PersistentVolume that suits the claim",
            (_, Some(VolumeReason::TooMany)) => "add a node",
            (_, Some(_)) => "restore the claim, or name another",
            (Some(Reason::Insufficient(_)), _) => {
                "lower the pod's requests, or add a node with room"
            }
            (Some(Reason::TooManyPods | Reason::NodePorts), _) => "add a node",
            (Some(Reason::NodeUnschedulable), _) => "uncordon a node, or add one",
            (Some(Reason::UntoleratedTaint(..) | Reason::UntoleratedTaints), _) => {
                "give the pod a toleration, or add a node without the taint"
            }
            (Some(Reason::NodeAffinity | Reason::NotPinnedNode), _) => {
                "match the pod's nodeSelector, affinity and tolerations to an open node, or add one"
            }
            (Some(_), _) => {
                "relax the pod's affinity or topology spread, or add a node that meets it"
            }
            (None, _) if error.reasons().next().is_none() => "add a node",
            (None, _) => "provide what the pod asks for, or drop that from the template",
        };
        edit(change, describe(pod))
    }

    fn for_volume_in_use(&self, pod: &'a SnapshotPod, user: Option<&SnapshotPod>) -> Remedy<'a> {
        let is_old = |user: &SnapshotPod| {
            self.history.revision(&user.pod).is_some_and(|revision| !revision.is_current)
        };
        let change = match user.is_none_or(is_old) && self.history.workload.wanted <= 1 {
            true => {
                "use the Recreate strategy, or maxSurge 0, so that the old pod gives up the volume first; that is an outage until the new pod is ready"
            }
            false => {
                "give each pod a claim of its own, as a StatefulSet does, or use a ReadWriteMany volume"
            }
        };
        edit(change, describe(pod))
    }
}

fn for_holdup<'a>(pod: &'a SnapshotPod, holdup: &Holdup) -> Remedy<'a> {
    match holdup {
        Holdup::InitContainer(name) => edit(
            format!("see what the init container {name} waits for, and mend that"),
            logs(pod, name, &[]),
        ),
        Holdup::Probe(probe, name) => edit(
            format!("see why the container {name} fails its {}, or mend the probe", probe.field()),
            logs(pod, name, &[]),
        ),
        Holdup::ReadinessGate(gate) => edit(
            format!(
                "check the controller that sets the condition {gate}, or drop the readiness gate"
            ),
            describe(pod),
        ),
        Holdup::Creation => {
            edit("see what its volumes, network and image wait for, and mend that", describe(pod))
        }
        Holdup::Unknown => edit("see its probes and events, and mend what fails", describe(pod)),
    }
}

fn for_missing<'a>(missing: &Missing) -> Remedy<'a> {
    let verb = if missing.key.is_some() { "add" } else { "create" };
    let change = format!("{verb} {}, or mend the reference to it", missing.thing());
    edit(change, read(&["get", missing.object.kind.plural()]))
}

fn for_unbound<'a>(pod: &'a SnapshotPod, claim: &UnboundClaim) -> Remedy<'a> {
    let named = the_claim(claim.name.as_ref());
    let change = match &claim.supply {
        Supply::Class(class) => format!("check the provisioner of the StorageClass {class}"),
        Supply::MissingClass(class) => {
            format!("create the StorageClass {class}, or use a claim of a class that exists")
        }
        Supply::Static => format!("create a PersistentVolume that suits {named}"),
        Supply::Unseen => format!("see why {named} has no volume"),
    };
    act(change, claim.name.as_ref().map_or(describe(pod), |name| read(&["describe", "pvc", name])))
}

fn edit<'a>(change: impl Into<String>, command: Command<'a>) -> Remedy<'a> {
    Remedy { change: change.into(), is_edit: true, command }
}

pub(super) fn act<'a>(change: impl Into<String>, command: Command<'a>) -> Remedy<'a> {
    Remedy { change: change.into(), is_edit: false, command }
}

fn read<'a>(words: &[&str]) -> Command<'a> {
    Command::Read(words.iter().map(ToString::to_string).collect())
}

fn write<'a>(words: &[&str]) -> Command<'a> {
    Command::Write(words.iter().map(ToString::to_string).collect())
}

fn describe<'a>(pod: &SnapshotPod) -> Command<'a> {
    read(&["describe", "pod", &pod.pod.meta.key.name])
}

fn logs<'a>(pod: &SnapshotPod, container: &Text, flags: &[&str]) -> Command<'a> {
    read(&[&["logs", &pod.pod.meta.key.name, "-c", container], flags].concat())
}
