//! Pods that keep restarting, even if they are ready at the moment.

use std::time::Duration;

use rollcall_objects::pod::ContainerStatus;

use super::description::describe_exit;
use super::pod_report::last_exit;
use super::{Diagnosis, PodReport};
use crate::snapshot::SnapshotPod;
use crate::words::{count, span};

/// A container keeps restarting if it has done so this often, and last did within this time.
const HABITS: [(u32, Duration); 2] =
    [(3, Duration::from_secs(3600)), (10, Duration::from_secs(86_400))];

impl Diagnosis<'_> {
    /// It names the workload, since it is shown even if that is complete and left out.
    pub(crate) fn restart_warning(&self) -> Option<String> {
        let staying = self.pods.iter().map(|(it, _)| *it).filter(|it| !it.pod.meta.deleting);
        let restless: Vec<_> =
            staying.filter_map(|it| Some((it, self.restless_container(it)?))).collect();
        let (pod, status) = restless.iter().max_by_key(|(_, status)| status.restart_count)?;
        let exit = last_exit(status);
        let when = exit.and_then(|exit| exit.finished_at);
        let when = when.map(|time| format!(", last {} ago", span(self.snapshot.now.since(time))));
        let kill = self.probe_kill(pod, &PodReport::of(pod), &status.name);
        let how = kill.map(|kill| kill.ground()).or(exit.map(describe_exit));
        let (pods, workload) = (restless.len(), &self.history.workload.name);
        Some(format!(
            "{} of {workload} {} restarting: the container {} of {} has restarted {} times{}{}",
            count(pods, "pod"),
            if pods == 1 { "keeps" } else { "keep" },
            status.name,
            pod.pod.meta.key.name,
            status.restart_count,
            when.unwrap_or_default(),
            how.map(|how| format!(", {how}")).unwrap_or_default(),
        ))
    }

    pub(crate) fn restless_container(&self, it: &SnapshotPod) -> Option<ContainerStatus> {
        if it.pod.restarts.max(it.pod.sidecar_restarts) == 0 {
            return None;
        }
        let keeps_restarting = |status: &&ContainerStatus| {
            let last = last_exit(status).and_then(|exit| exit.finished_at);
            let quiet = self.snapshot.now.since(last.unwrap_or(it.last_change()));
            HABITS
                .iter()
                .any(|(restarts, within)| status.restart_count >= *restarts && quiet < *within)
        };
        let report = PodReport::of(it);
        report
            .statuses()
            .filter(keeps_restarting)
            .max_by_key(|status| status.restart_count)
            .cloned()
    }
}
