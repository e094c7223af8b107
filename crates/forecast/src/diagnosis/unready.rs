//! Why a pod that has a node is not ready.

use rollcall_objects::Text;
use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::{PodFailure, PodReferences};

use super::cause::{Missing, MultiAttach, ProbeKill};
use super::kubelet_messages::{self, Lack};
use super::{Cause, Diagnosis, Holdup, PodReport, Probe};
use crate::simulation::{has_failed, timing};
use crate::snapshot::SnapshotPod;

/// The reasons of the events that say why a pod's containers are not created.
const CREATION_EVENTS: [&str; 3] = ["FailedAttachVolume", "FailedMount", "FailedCreatePodSandBox"];

impl<'a> Diagnosis<'a> {
    /// The clearest cause among the pods of the present template, or among the others.
    pub(super) fn failed_pod(&self, is_current: bool) -> Option<Cause<'a>> {
        self.first_failure(self.staying(is_current).collect())
    }

    /// Resuming is no cure if the pods that it would make are failing already.
    pub(super) fn failure_behind_pause(&self) -> Option<Cause<'a>> {
        let newest = self.pods.iter().map(|(_, revision)| revision.number).max()?;
        let template = self.history.workload.pod.spec.all_containers();
        let is_alike =
            |it: &SnapshotPod| template.clone().all(|new| it.images.contains(&new.image));
        let pods = self.pods.iter().filter(|(it, revision)| {
            !it.pod.meta.deleting
                && (revision.is_current
                    || self.history.current_number == 0
                        && revision.number == newest
                        && is_alike(it))
        });
        self.first_failure(pods.map(|(it, _)| *it).collect()).filter(|cause| !cause.passes())
    }

    /// Whether a pod is held up by its own spec, on a node or before it has one.
    pub(super) fn will_not_be_ready(&self, it: &'a SnapshotPod) -> bool {
        let cause = match it.pod.is_bound {
            true => self.first_failure(vec![it]),
            false => it.has_lasting_failure().then(|| self.unscheduled_pod(it)),
        };
        cause.is_some_and(|cause| !cause.passes())
    }

    /// The probe for which a container was last restarted, if it was for one.
    pub(super) fn probe_kill(
        &self,
        it: &SnapshotPod,
        report: &PodReport,
        container: &Text,
    ) -> Option<ProbeKill<'a>> {
        let failed = self.probe_failure(it, container, |probe| probe != Probe::Readiness);
        let probe = report.killing_probe(container, failed.map(|(probe, _)| probe))?;
        let evidence = failed.map(|(_, message)| message);
        Some(ProbeKill { container: container.clone(), probe, evidence })
    }

    fn first_failure(&self, mut pods: Vec<&'a SnapshotPod>) -> Option<Cause<'a>> {
        pods.retain(|it| !it.pod.is_ready && it.pod.is_bound && self.dead_node_of(it).is_none());
        pods.sort_by_key(|it| it.failure.is_none());
        let timing = timing(self.snapshot, self.history, self.options);
        pods.into_iter().find_map(|it| {
            let report = PodReport::of(it);
            let has_failed = has_failed(it, &timing, self.snapshot.now);
            self.blocked_volume(it, &report)
                .or_else(|| has_failed.then(|| self.failure(it, &report)))
        })
    }

    fn failure(&self, it: &'a SnapshotPod, report: &PodReport) -> Cause<'a> {
        let killed = |container: &Text| {
            self.probe_kill(it, report, container).map(|kill| Cause::KilledByProbe(it, kill))
        };
        if let Some(failure) = &it.failure {
            let closer = match failure {
                PodFailure::CrashLoop { container, .. } => killed(container),
                PodFailure::Configuration { message, .. } => self.lack(it, message),
                PodFailure::ImagePull { .. } => None,
            };
            return closer.unwrap_or(Cause::PodFailed(it, failure));
        }
        let mut restarted =
            report.statuses().filter(|status| !status.ready && status.restart_count > 0);
        let closer = restarted.find_map(|status| killed(&status.name));
        let closer =
            closer.or_else(|| self.unreported_multi_attach(it).filter(|_| report.is_uncreated()));
        closer.unwrap_or_else(|| {
            let holdup = report.holdup();
            let evidence = self.last_word_on(it, &holdup);
            Cause::NotReady(it, holdup, evidence)
        })
    }

    /// These two need no waiting out, since an event says that they will not pass.
    fn blocked_volume(&self, it: &'a SnapshotPod, report: &PodReport) -> Option<Cause<'a>> {
        if !report.is_uncreated() || it.failure.is_some() {
            return None;
        }
        let events = |reason| self.snapshot.events(&it.pod.meta.uid, reason);
        let lack = events("FailedMount").find_map(|event| self.lack(it, &event.message));
        lack.or_else(|| {
            events("FailedAttachVolume").find_map(|event| self.multi_attach(it, &event.message))
        })
    }

    fn lack(&self, it: &SnapshotPod, message: &str) -> Option<Cause<'a>> {
        let Lack { kind, name, key } = kubelet_messages::lack(message)?;
        let key = key.map(Text::from);
        let asks_for_the_key = || {
            let references = PodReferences::of(&Decoder::new(&it.json)).ok()?;
            let mut mounted = references.volumes.iter().flat_map(|volume| &volume.references);
            let key = key.as_ref()?;
            Some(mounted.find(|it| it.kind == kind && it.keys.contains(key))?.name.clone())
        };
        let object = self.sibling(kind, &name.map(Text::from).or_else(asks_for_the_key)?);
        Some(self.missing(Missing { object, key, evidence: message.to_owned() }))
    }

    /// None once the volume's user is on its way out.
    fn multi_attach(&self, it: &'a SnapshotPod, evidence: &'a str) -> Option<Cause<'a>> {
        let (volume, users) = kubelet_messages::multi_attach(evidence)?;
        let has_the_volume = |name: &&Text| {
            let claim = self.claim(name);
            claim.is_some_and(|claim| claim.spec.volume_name.as_deref() == Some(volume))
        };
        let claims = &it.spec.claims;
        let claim =
            claims.iter().find(has_the_volume).or(claims.first().filter(|_| claims.len() == 1));
        let holder = self.elsewhere(it).find(|other| {
            users.contains(&&*other.pod.meta.key.name)
                || other.pod.is_ready && claim.is_some_and(|it| other.spec.claims.contains(it))
        })?;
        Some(Cause::MultiAttach(it, MultiAttach { claim, holder, evidence: Some(evidence) }))
    }

    /// The event comes only once, and is gone after an hour.
    fn unreported_multi_attach(&self, it: &'a SnapshotPod) -> Option<Cause<'a>> {
        let is_for_one_node = |name: &&Text| {
            self.claim(name).is_some_and(|claim| claim.spec.access_modes == ["ReadWriteOnce"])
        };
        it.spec.claims.iter().filter(is_for_one_node).find_map(|claim| {
            let has_it =
                |other: &&SnapshotPod| other.pod.is_ready && other.spec.claims.contains(claim);
            let holder = self.elsewhere(it).find(has_it)?;
            Some(Cause::MultiAttach(it, MultiAttach { claim: Some(claim), holder, evidence: None }))
        })
    }

    /// The pods of its namespace that are staying on other nodes.
    fn elsewhere(&self, it: &'a SnapshotPod) -> impl Iterator<Item = &'a SnapshotPod> {
        let all = self.snapshot.pods_in(&it.pod.meta.key.namespace).map(|other| &**other);
        all.filter(|other| {
            other.pod.is_active() && other.pod.is_bound && other.pod.node != it.pod.node
        })
    }

    /// The latest failure of one of a container's probes, with its message.
    fn probe_failure(
        &self,
        it: &SnapshotPod,
        container: &Text,
        is_wanted: impl Fn(Probe) -> bool,
    ) -> Option<(Probe, &'a str)> {
        let events = self.snapshot.events(&it.pod.meta.uid, "Unhealthy").filter(|event| {
            kubelet_messages::container_at(event.field_path()).is_none_or(|name| *container == name)
        });
        let failures = events
            .filter_map(|event| Some((kubelet_messages::failed_probe(&event.message)?, event)));
        let latest = failures
            .filter(|(probe, _)| is_wanted(*probe))
            .max_by_key(|(_, event)| event.last_timestamp);
        latest.map(|(probe, event)| (probe, &*event.message))
    }

    fn last_word_on(&self, it: &SnapshotPod, holdup: &Holdup) -> Option<&'a str> {
        let reasons: &[_] = match holdup {
            Holdup::Probe(probe, container) => {
                return Some(self.probe_failure(it, container, |failed| failed == *probe)?.1);
            }
            Holdup::Creation => &CREATION_EVENTS,
            Holdup::Unknown => &["Unhealthy"],
            Holdup::InitContainer(_) | Holdup::ReadinessGate(_) => &[],
        };
        let events =
            reasons.iter().filter_map(|reason| self.snapshot.last_event(&it.pod.meta.uid, reason));
        events.max_by_key(|event| event.last_timestamp).map(|event| &*event.message)
    }
}
