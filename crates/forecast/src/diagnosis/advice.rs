//! What to do about the causes that no forecast can try out, and the kubectl commands of all fixes.

use std::time::Duration;

use rollcall_objects::Kind;
use rollcall_objects::apps::DeploymentStatus;
use rollcall_objects::pod::PodFailure::{Configuration, CrashLoop, ImagePull};
use rollcall_objects::status::AdmissionError::{WebhookDenied, WebhookFailed};

use super::kubectl::helm;
use super::{Cause, Diagnosis, Fix, Owner, kubectl};
use crate::snapshot::SnapshotPod;

const RECENT_EDIT: Duration = Duration::from_secs(3600);

impl Diagnosis<'_> {
    pub(crate) fn advice(&self, cause: &Cause<'_>) -> Vec<Fix> {
        let workload = &self.history.workload;
        let may_be_the_template = match cause {
            Cause::PodFailed(_, ImagePull { .. }) => !workload.is(Kind::JOB),
            Cause::PodFailed(..) | Cause::NotReady(..) | Cause::PodsFail => true,
            Cause::Unschedulable(..) | Cause::SchedulingGated(_) | Cause::Unscheduled(_) => true,
            other => matches!(other, Cause::Refused(..) | Cause::Invalid(_)),
        };
        let undo = self.undo().filter(|_| may_be_the_template);
        let mut fixes: Vec<_> = undo.into_iter().chain(self.remedy(cause)).collect();
        // A StatefulSet does not replace a pod that is not ready, whatever its template has become.
        if let Cause::PodFailed(pod, _)
        | Cause::NotReady(pod, _)
        | Cause::Unschedulable(pod, _)
        | Cause::SchedulingGated(pod) = cause
            && workload.is(Kind::STATEFUL_SET)
        {
            fixes.push(self.on_pod(
                "after any change of the template, delete the pod too",
                "delete",
                pod,
            ));
        }
        fixes
    }

    /// None for a cause that passes by itself.
    fn remedy(&self, cause: &Cause<'_>) -> Option<Fix> {
        let (workload, name) = (&self.history.workload, &*self.history.workload.name.for_kubectl());
        let advise = |change, words: &[&str]| Fix::unproved(change, self.kubectl(words));
        Some(match cause {
            Cause::Paused => advise("resume it", &["rollout", "resume", name]),
            Cause::Suspended => {
                advise("resume it", &["patch", name, "-p", r#"{"spec":{"suspend":false}}"#])
            }
            Cause::Failed(_) => advise("see why, and then make a new Job", &["describe", name]),
            Cause::OldPodNotReady(pod) => {
                self.on_pod("delete the pod, which then comes back new", "delete", pod)
            }
            Cause::NameTaken(kind, other) => {
                advise("see whose it is", &["describe", &kind.name().to_lowercase(), other])
            }
            Cause::OnDelete(_) => self.on_pod(
                "delete each old pod when it suits you",
                "delete",
                self.staying(false).next()?,
            ),
            Cause::PodFailed(_, ImagePull { .. }) if workload.is(Kind::JOB) => advise(
                "delete the Job, and make it again with an image that can be pulled",
                &["delete", name],
            ),
            Cause::PodFailed(_, ImagePull { container, .. }) => advise(
                "name an image that exists, in place of IMAGE, or give the pod imagePullSecrets",
                &["set", "image", name, &format!("{container}=IMAGE")],
            ),
            Cause::PodFailed(pod, CrashLoop { container, .. }) => advise(
                "see why it crashes",
                &["logs", &pod.pod.meta.key.name, "-c", container, "--previous"],
            ),
            Cause::PodFailed(pod, Configuration { .. }) => {
                self.on_pod("create what it refers to, or mend the reference", "describe", pod)
            }
            Cause::Unschedulable(pod, _)
            | Cause::SchedulingGated(pod)
            | Cause::Unscheduled(pod) => self.on_pod("see what the pod asks for", "describe", pod),
            Cause::NotReady(pod, _) => self.on_pod("see its probes and events", "describe", pod),
            Cause::DeadNode(_, node) if workload.is(Kind::DAEMON_SET) => advise(
                "bring the node back, or, once it is surely off, remove it",
                &["delete", "node", node],
            ),
            Cause::DeadNode(pod, _) => advise(
                "bring the node back, or, once it is surely off, remove the pod",
                &["delete", "pod", &pod.pod.meta.key.name, "--force"],
            ),
            Cause::StuckTerminating(pod) => self.on_pod("see what holds the pod", "describe", pod),
            Cause::Quota(exceeded) => {
                advise("raise the quota", &["edit", "resourcequota", &exceeded.quota])
            }
            Cause::Refused(_, Some(WebhookDenied { .. } | WebhookFailed(_))) => advise(
                "meet the webhook's rule, or mend the webhook",
                &["get", "validatingwebhookconfigurations,mutatingwebhookconfigurations"],
            ),
            Cause::Refused(..) | Cause::Invalid(_) => advise("mend the spec", &["edit", name]),
            Cause::PodsFail => advise("see how they end", &["events", "--for", name]),
            Cause::NoController => {
                advise("check that kube-controller-manager or rollcall is running", &[])
            }
            Cause::Starting(_) | Cause::Running(_) | Cause::NodeComing => return None,
            Cause::MinReady(_) | Cause::PodsTerminating(_) | Cause::Working => return None,
        })
    }

    /// Going back helps only if it is the present template that is at fault.
    fn undo(&self) -> Option<Fix> {
        let name = &self.history.workload.name.for_kubectl();
        let is_release = self.history.can_undo()
            && self.is_unfinished()
            && self.staying(true).all(|it| !it.pod.is_ready);
        if let Ok(Some(Owner::Helm { release, namespace })) = Owner::of(&self.history.workload.json)
        {
            let history = helm(self.options, &namespace, &["history", &release]);
            return is_release.then(|| Fix::unproved("go back with helm rollback", history));
        }
        // The last revision may have been broken too.
        let serving =
            self.pods.iter().filter(|(it, revision)| it.pod.is_ready && !revision.is_current);
        is_release.then(|| match serving.map(|(_, revision)| revision.number).max() {
            Some(number @ 1..) => {
                let command =
                    self.kubectl(&["rollout", "undo", name, "--to-revision", &number.to_string()]);
                Fix::unproved(&format!("go back to revision {number}"), command)
            }
            _ => Fix::unproved(
                "go back to the last revision",
                self.kubectl(&["rollout", "undo", name]),
            ),
        })
    }

    fn on_pod(&self, change: &str, verb: &str, pod: &SnapshotPod) -> Fix {
        Fix::unproved(change, self.kubectl(&[verb, "pod", &pod.pod.meta.key.name]))
    }

    /// Whether the present template has never had all its pods, as far as can be told.
    fn is_unfinished(&self) -> bool {
        let workload = &self.history.workload;
        let progress = workload.conditions.get("Progressing");
        let is_recent = || self.snapshot.now.since(workload.edited) < RECENT_EDIT;
        self.staying(false).next().is_some()
            || progress.map_or_else(is_recent, |it| {
                it.reason != DeploymentStatus::NEW_REPLICA_SET_AVAILABLE
            })
    }

    /// A command in the workload's namespace, quoted for a shell.
    pub(super) fn kubectl(&self, words: &[&str]) -> Option<String> {
        let namespace = &self.history.workload.name.key.namespace;
        kubectl(self.options, namespace, words).filter(|_| !words.is_empty())
    }

    /// What to change in the manifests. It names no pod, since those of a forecast do not exist.
    #[allow(dead_code, reason = "for plan")]
    pub(crate) fn advice_for_forecast(&self, cause: &Cause<'_>) -> Vec<Fix> {
        self.remedy(cause).map(|fix| Fix { command: None, ..fix }).into_iter().collect()
    }
}
