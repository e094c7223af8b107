//! A pod, cut down to what decides where it goes and why it is not ready.

use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::codec::{Decoder, Encoded};
use rollcall_objects::manifest::ItemReader;
use rollcall_objects::pod::{Pod, PodFailure, PodSchedulingSpec, PodSpec, WirePod};
use rollcall_objects::{ConditionStatus, Kind, ObjectMeta, OwnerReference, Text, Time};
use rollcall_scheduler::FitError;

use super::AnyWorkload;
use super::slim::{DumpedPod, Slim, Volume};

#[derive(Clone)]
pub(crate) struct SnapshotPod {
    pub(crate) pod: Pod,
    pub(crate) spec: Arc<PodSchedulingSpec>,
    /// A valid pod. It is whole if it is not ready, has restarted, or has a controller that is not
    /// simulated. Any other has lost its variables, its probes and most of its volumes.
    pub(crate) json: Box<str>,
    pub(crate) has_empty_dir: bool,
    pub(crate) images: Vec<Text>,
    pub(crate) finalizers: Vec<Text>,
    /// When the grace period of its deletion ends.
    pub(crate) grace_ends: Option<Time>,
    /// When its node took it on.
    started: Option<Time>,
    /// Since when it has been on a node without being ready.
    pub(crate) unready_since: Option<Time>,
    /// Why the scheduler has not placed it.
    pub(crate) fit_error: Option<FitError>,
    /// Why its containers do not run.
    pub(crate) failure: Option<PodFailure>,
}

/// Reads pods. Those of one template follow each other in a dump, and share what they have in common.
#[derive(Default)]
pub(crate) struct PodReader {
    last: Option<Template>,
    buffer: Vec<u8>,
}

struct Template {
    /// The slim spec, without its node.
    json: String,
    spec: Arc<PodSpec>,
    meta: ObjectMeta,
    scheduling: Arc<PodSchedulingSpec>,
}

impl ItemReader for PodReader {
    type Object = SnapshotPod;

    /// It takes the pods that a server has stored.
    fn read(&mut self, json: &str) -> Option<(SnapshotPod, usize)> {
        let mut values = serde_json::Deserializer::from_str(json).into_iter();
        let DumpedPod { metadata, spec, status, .. } = values.next()?.ok()?;
        let whole = json.get(..values.byte_offset()).filter(|whole| whole.starts_with('{'))?;
        let pod = self.pod(Slim { metadata, spec, status }, whole).ok()?;
        (!pod.pod.meta.uid.is_empty()).then_some((pod, whole.len()))
    }
}

impl PodReader {
    /// Gives the pod the namespace, the labels and the owners of the last one, if they are equal.
    fn template(
        &mut self,
        json: String,
        slim: &str,
        meta: &mut ObjectMeta,
    ) -> Result<&Template, serde_json::Error> {
        let last = self.last.take();
        if let Some(last) = &last {
            share(&mut meta.key.namespace, &last.meta.key.namespace);
            share(&mut meta.labels, &last.meta.labels);
            share(&mut meta.owners, &last.meta.owners);
        }
        let spec = match last.filter(|last| last.json == json) {
            Some(last) if last.meta.labels == meta.labels => return Ok(self.last.insert(last)),
            Some(last) => last.spec,
            None => PodSpec::of(&Decoder::new(slim))?,
        };
        let scheduling = Arc::new(PodSchedulingSpec::new(&spec, &meta.labels));
        Ok(self.last.insert(Template { json, spec, meta: meta.clone(), scheduling }))
    }

    /// The fields that are passed through have kubectl's indentation, which is most of their size.
    fn unindented(&mut self, slim: &Slim<'_>) -> Result<String, serde_json::Error> {
        self.buffer.clear();
        serde_json::to_writer(&mut self.buffer, slim)?;
        let text = str::from_utf8(&self.buffer).map_err(serde::ser::Error::custom)?;
        // No string of JSON holds the end of a line.
        Ok(text.split('\n').map(str::trim_ascii_start).collect::<Vec<_>>().concat())
    }

    fn pod(&mut self, mut slim: Slim<'_>, whole: &str) -> Result<SnapshotPod, serde_json::Error> {
        slim.spec.volumes.retain(Volume::holds_data);
        let json = self.unindented(&slim)?;
        let wire: WirePod = serde_json::from_str(&json)?;
        let (mut pod, status) = (Pod::from(&wire), &wire.status);
        slim.spec.node_name = None;
        let Template { spec, scheduling, .. } =
            self.template(serde_json::to_string(&slim.spec)?, &json, &mut pod.meta)?;
        let unready = status.conditions.get("Ready").and_then(|it| it.last_transition_time);
        let scheduled = status.conditions.get("PodScheduled");
        let unscheduled =
            scheduled.filter(|it| it.status == ConditionStatus::False && !pod.is_ready);
        // Few pods are not ready, and only these need the states of their containers.
        let unabridged =
            (!pod.is_ready).then(|| Encoded::json(whole).decode::<WirePod>()).transpose()?;
        let is_simulated = |owner: &OwnerReference| {
            AnyWorkload::KINDS.iter().any(|kind| *kind != Kind::JOB && owner.kind == kind.name())
        };
        let is_plain = pod.is_ready
            && pod.restarts + pod.sidecar_restarts == 0
            && pod.meta.controller().is_none_or(is_simulated);
        Ok(SnapshotPod {
            has_empty_dir: slim.spec.volumes.iter().any(|volume| volume.empty_dir.is_some()),
            spec: Arc::clone(scheduling),
            images: spec.all_containers().map(|container| container.image.clone()).collect(),
            finalizers: wire.metadata.finalizers.clone(),
            grace_ends: wire.metadata.deletion_timestamp,
            started: status.start_time,
            unready_since: unready.max(status.start_time).filter(|_| !pod.is_ready),
            fit_error: unscheduled
                .filter(|_| spec.scheduling_gates.is_empty())
                .map(|it| FitError::from(&*it.message)),
            failure: unabridged.and_then(|it| PodFailure::of(spec, &it.status)),
            json: if is_plain { json.into() } else { whole.into() },
            pod,
        })
    }
}

fn share<T: Clone + PartialEq>(value: &mut T, other: &T) {
    if value == other {
        value.clone_from(other);
    }
}

impl SnapshotPod {
    pub(crate) fn read(json: &str) -> Result<Self, serde_json::Error> {
        PodReader::default().pod(serde_json::from_str(json)?, json)
    }

    /// How long it took to turn ready, unless it has restarted since.
    pub(crate) fn startup(&self) -> Option<Duration> {
        Some(self.pod.ready_since?.since(self.started?)).filter(|_| self.pod.restarts == 0)
    }

    /// The latest time that it tells of, bar the end of a grace period.
    pub(crate) fn last_change(&self) -> Time {
        self.pod.ready_since.max(self.unready_since).unwrap_or_default().max(self.pod.meta.created)
    }

    /// Whether it is held up by something that waiting is unlikely to end.
    pub(crate) fn has_lasting_failure(&self) -> bool {
        self.spec.is_gated
            || self.fit_error.is_some()
            || self.failure.as_ref().is_some_and(|it| !it.is_transient())
    }

    /// The node on which it takes room.
    pub(crate) fn bound_node(&self) -> Option<&Text> {
        self.pod.node.as_ref().filter(|_| self.pod.is_bound && !self.pod.is_finished())
    }

    /// Whether it comes and goes with its node, as a DaemonSet's pod or a static one does.
    pub(crate) fn belongs_to_its_node(&self) -> bool {
        belongs_to_its_node(&self.pod)
    }

    /// Whether its required anti-affinity selects another pod.
    pub(crate) fn avoids(&self, other: &Self) -> bool {
        self.spec.anti_affinity().iter().any(|term| term.selects(&other.pod.meta.labels))
    }
}

/// For kubectl, another group's DaemonSet is an owner like any other.
pub(crate) fn belongs_to_its_node(pod: &Pod) -> bool {
    let kind =
        pod.meta.controller().and_then(|owner| Kind::built_in(&owner.api_version, &owner.kind));
    matches!(kind, Some(Kind::DAEMON_SET | Kind::NODE))
}
