//! What to do about the causes that no forecast can try out, and the kubectl commands of all fixes.

use std::time::Duration;

use rollcall_objects::Kind;

use super::refusal::Refusal;
use super::{Case, Cause};
use crate::Fix;
use crate::survey::{Breed, Trouble};

const RECENT_EDIT: Duration = Duration::from_secs(3600);

impl Case<'_> {
    pub(crate) fn advice(&self, cause: &Cause<'_>) -> Vec<Fix> {
        let workload = self.lineage.workload.name.for_kubectl();
        let breed = self.lineage.workload.breed;
        let advise = |change: &str, words: &[&str]| Fix {
            change: change.to_owned(),
            command: self.kubectl(words),
            is_proved: false,
            min_available: None,
        };
        // Going back helps only if it is the present template that is at fault.
        let is_release = self.lineage.has_history()
            && self.is_unfinished()
            && self.staying(true).all(|it| !it.pod.is_ready);
        let undo = || {
            // The last revision may have been broken too.
            let serving =
                self.pods.iter().filter(|(it, vintage)| it.pod.is_ready && !vintage.is_current);
            let good = serving.map(|(_, vintage)| vintage.revision).max().filter(|it| *it > 0);
            is_release.then(|| match good {
                Some(number) => advise(
                    &format!("go back to revision {number}"),
                    &["rollout", "undo", &workload, "--to-revision", &number.to_string()],
                ),
                None => advise("go back to the last revision", &["rollout", "undo", &workload]),
            })
        };
        let (first, second) = match cause {
            Cause::Paused => (advise("resume it", &["rollout", "resume", &workload]), None),
            Cause::Suspended => (
                advise("resume it", &["patch", &workload, "-p", r#"{"spec":{"suspend":false}}"#]),
                None,
            ),
            Cause::Failed(_) => {
                (advise("see why, and then make a new Job", &["describe", &workload]), None)
            }
            Cause::Troubled(_, Trouble::ImagePull { .. }) if breed == Breed::Job => {
                let change = "delete the Job, and make it again with an image that can be pulled";
                (advise(change, &["delete", &workload]), None)
            }
            Cause::Blocking(it) => (
                advise(
                    "delete the pod, which then comes back new",
                    &["delete", "pod", &it.pod.meta.key.name],
                ),
                None,
            ),
            Cause::Occupied(kind, name) => {
                (advise("see whose it is", &["describe", &kind.name().to_lowercase(), name]), None)
            }
            Cause::OnDelete(_) => {
                let Some(old) = self.staying(false).next() else { return Vec::new() };
                (
                    advise(
                        "delete each old pod when it suits you",
                        &["delete", "pod", &old.pod.meta.key.name],
                    ),
                    None,
                )
            }
            Cause::Troubled(_, Trouble::ImagePull { container, .. }) => {
                let change = "name an image that exists, in place of IMAGE, or give the pod imagePullSecrets";
                (
                    advise(change, &["set", "image", &workload, &format!("{container}=IMAGE")]),
                    undo(),
                )
            }
            Cause::Troubled(it, Trouble::CrashLoop { container, .. }) => (
                advise(
                    "see why it crashes",
                    &["logs", &it.pod.meta.key.name, "-c", container, "--previous"],
                ),
                undo(),
            ),
            Cause::Troubled(it, Trouble::Configuration { .. }) => (
                advise(
                    "create what it refers to, or mend the reference",
                    &["describe", "pod", &it.pod.meta.key.name],
                ),
                undo(),
            ),
            Cause::Troubled(it, _) | Cause::Unscheduled(it) => (
                advise("see what the pod asks for", &["describe", "pod", &it.pod.meta.key.name]),
                undo(),
            ),
            Cause::Overdue(it, _) => (
                advise("see its probes and events", &["describe", "pod", &it.pod.meta.key.name]),
                undo(),
            ),
            Cause::DeadNode(it, node) => {
                let change = "bring the node back, or, once it is surely off, remove";
                match self.lineage.workload.name.kind {
                    Kind::DAEMON_SET => {
                        (advise(&format!("{change} it"), &["delete", "node", node]), None)
                    }
                    _ => (
                        advise(
                            &format!("{change} the pod"),
                            &["delete", "pod", &it.pod.meta.key.name, "--force"],
                        ),
                        None,
                    ),
                }
            }
            Cause::Lingering(it) => (
                advise("see what holds the pod", &["describe", "pod", &it.pod.meta.key.name]),
                None,
            ),
            Cause::Refused(Refusal::Quota(quota, _)) => {
                (advise("raise the quota", &["edit", "resourcequota", quota]), None)
            }
            Cause::Refused(Refusal::Webhook(..)) => {
                let kinds = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
                (advise("meet the webhook's rule, or mend the webhook", &["get", kinds]), undo())
            }
            Cause::Refused(Refusal::Other(_)) | Cause::Invalid(_) => {
                (advise("mend the spec", &["edit", &workload]), undo())
            }
            Cause::PodsFail => {
                (advise("see how they end", &["events", "--for", &workload]), undo())
            }
            Cause::NoController => {
                (advise("check that kube-controller-manager or rollcall is running", &[]), None)
            }
            Cause::Starting(_)
            | Cause::Running(_)
            | Cause::NodeComing
            | Cause::Maturing(_)
            | Cause::Ending(_)
            | Cause::Working => {
                return Vec::new();
            }
        };
        let mut fixes: Vec<_> = second.into_iter().chain([first]).collect();
        // A StatefulSet does not replace a pod that is not ready, whatever its template has become.
        if let (Breed::StatefulSet, Cause::Troubled(it, _) | Cause::Overdue(it, _)) = (breed, cause)
        {
            let change = "after any change of the template, delete the pod too";
            fixes.push(advise(change, &["delete", "pod", &it.pod.meta.key.name]));
        }
        fixes
    }

    /// Whether the present template has never had all its pods, as far as can be told.
    fn is_unfinished(&self) -> bool {
        let workload = &self.lineage.workload;
        let progress = workload.conditions.get("Progressing");
        let is_recent = || self.snapshot.now.since(workload.edited) < RECENT_EDIT;
        self.staying(false).next().is_some()
            || progress.map_or_else(is_recent, |it| it.reason != "NewReplicaSetAvailable")
    }

    /// A command in the workload's namespace, quoted for a shell.
    pub(super) fn kubectl(&self, words: &[&str]) -> Option<String> {
        let flags = self.options.kubectl_flags.iter().map(String::as_str);
        let namespace = ["-n", &self.lineage.workload.name.key.namespace];
        let all =
            ["kubectl"].into_iter().chain(flags).chain(namespace).chain(words.iter().copied());
        let quoted =
            all.map(|word| match word.contains(['\'', '\\', '\n']) || !word.contains('"') {
                true => shlex::try_quote(word).ok().map(String::from),
                // JSON reads best between single quotes.
                false => Some(format!("'{word}'")),
            });
        quoted.collect::<Option<Vec<_>>>().filter(|_| !words.is_empty()).map(|it| it.join(" "))
    }
}
