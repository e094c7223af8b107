//! What to do about the causes that no forecast can try out, with commands that are safe to paste.
//!
//! A command has no placeholder, deletes no data, and does not write to an object that has an owner.

use rollcall_objects::Kind;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::remedy::{Command, Remedy, act};
use super::{Cause, Diagnosis, Fix, Owner, kubectl};
use crate::snapshot::SnapshotPod;

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithVolumes {
    spec: Volumes,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Volumes {
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    empty_dir: Option<IgnoredAny>,
    ephemeral: Option<IgnoredAny>,
}

impl<'a> Diagnosis<'a> {
    /// For a rollout that is stuck now.
    pub(crate) fn advice(&self, cause: &Cause<'a>) -> Vec<Fix> {
        if self.snapshot.simulated.contains(&self.history.workload.name) {
            return self.advice_for_forecast(cause);
        }
        let owner = self.owner();
        let undo = self.undo(owner.as_ref()).filter(|_| may_be_the_template(cause));
        let remedies = self.remedies(cause).map(|remedy| self.fix(remedy, owner.as_ref()));
        undo.into_iter().chain(remedies).collect()
    }

    /// What to change in the manifests. It has no command, since a forecast's pods do not exist.
    pub(crate) fn advice_for_forecast(&self, cause: &Cause<'a>) -> Vec<Fix> {
        let owner = self.owner();
        let fix = self.remedy(cause).map(|remedy| self.fix(remedy, owner.as_ref()));
        fix.map(|fix| Fix { command: None, ..fix }).into_iter().collect()
    }

    /// A command in the workload's namespace, quoted for a shell.
    pub(super) fn kubectl(&self, words: &[&str]) -> Option<String> {
        kubectl(self.options, &self.history.workload.name.key.namespace, words)
    }

    /// A Job is changed where its CronJob is.
    fn owner(&self) -> Option<Owner> {
        // The workload was read from this same metadata.
        let owner_of = |json: &str| Owner::of(json).ok().flatten();
        let workload = &self.history.workload;
        let cron_job =
            workload.meta.controller().filter(|owner| owner.kind == Kind::CRON_JOB.name());
        let cron_job =
            cron_job.and_then(|it| self.snapshot.json(&self.sibling(Kind::CRON_JOB, &it.name)));
        cron_job.and_then(|json| owner_of(&json)).or_else(|| owner_of(&workload.json))
    }

    /// An ordered StatefulSet does not replace a pod that is not ready, whatever its template becomes.
    fn remedies(&self, cause: &Cause<'a>) -> impl Iterator<Item = Remedy<'a>> {
        let set = self.history.workload.as_stateful_set();
        let pod = cause.pod().or_else(|| self.staying(true).find(|it| !it.pod.is_ready));
        let is_left = may_be_the_template(cause) && set.is_some_and(|set| set.spec.is_ordered());
        let deletion = pod.filter(|_| is_left).map(|pod| {
            let name = &pod.pod.meta.key.name;
            let change = format!("after any change of the template, delete the pod {name} too");
            act(change, Command::DeletePod(pod))
        });
        self.remedy(cause).into_iter().chain(deletion)
    }

    fn fix(
        &self,
        Remedy { mut change, is_edit, command }: Remedy<'_>,
        owner: Option<&Owner>,
    ) -> Fix {
        let words = match command {
            Command::DeletePod(pod) if self.has_data_that_goes_with(pod) => {
                change += "; first save what its volumes hold, since some go with the pod";
                None
            }
            Command::Read(words) => Some(words),
            _ if owner.is_some() => None,
            Command::Write(words) => Some(words),
            Command::DeletePod(pod) => {
                Some(["delete", "pod", &pod.pod.meta.key.name].map(str::to_owned).into())
            }
            Command::None => None,
        };
        if let Some(owner) = owner.filter(|_| is_edit) {
            change += &format!("; change it in {owner}");
        }
        let words =
            words.as_ref().map(|words| words.iter().map(String::as_str).collect::<Vec<_>>());
        Fix::unproved(&change, words.and_then(|words| self.kubectl(&words)))
    }

    /// Whether it has an emptyDir, an ephemeral volume, or a claim that it may own.
    fn has_data_that_goes_with(&self, it: &SnapshotPod) -> bool {
        let is_scratch = |volume: &Volume| volume.empty_dir.or(volume.ephemeral).is_some();
        let has_scratch = serde_json::from_str::<WithVolumes>(&it.json)
            .map_or(true, |pod| pod.spec.volumes.iter().any(is_scratch));
        let is_surplus = self.history.workload.as_stateful_set().is_some_and(|set| {
            set.spec.retention.ends_with_surplus_pod()
                && it.ordinal().is_none_or(|ordinal| !set.spec.ordinals().contains(&ordinal))
        });
        let mut claims = it.spec.claims.iter().filter_map(|name| self.claim(name));
        has_scratch
            || is_surplus
            || claims
                .any(|claim| claim.meta.owners.iter().any(|owner| owner.uid == it.pod.meta.uid))
    }
}

impl SnapshotPod {
    /// Its number, if it is a StatefulSet's.
    pub(crate) fn ordinal(&self) -> Option<u32> {
        self.pod.meta.key.name.rsplit_once('-')?.1.parse().ok()
    }
}

fn may_be_the_template(cause: &Cause<'_>) -> bool {
    match cause {
        Cause::PodFailed(..) | Cause::KilledByProbe(..) | Cause::NotReady(..) => true,
        Cause::Unschedulable(..) | Cause::SchedulingGated(_) | Cause::Unscheduled(_) => true,
        Cause::Missing(_) | Cause::Unbound(..) | Cause::MultiAttach(..) => true,
        other => matches!(other, Cause::Refused(..) | Cause::Invalid(_) | Cause::PodsFail),
    }
}
