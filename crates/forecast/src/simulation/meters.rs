//! Gives each change of a simulated cluster to the meter of its workload.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rollcall_api::Api;
use rollcall_objects::apps::ControllerRevision;
use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::{Pod, PodInfo, PodSpec};
use rollcall_objects::{Key, Kind, ResourceVersion, Text, Time, View};

use super::meter::{ChangedWorkload, Meter, requests_of};
use crate::error::Error;
use crate::object::ObjectRef;

/// The reason of a victim's `DisruptionTarget` condition.
const PREEMPTED: &str = "PreemptionByScheduler";

/// The meters of all played workloads.
pub(super) struct Meters {
    pub(super) all: BTreeMap<ObjectRef, Meter>,
    /// The workload behind each controller's UID.
    owners: HashMap<Text, ObjectRef>,
    /// The pods of no played workload that were on a node, and have been taken from it.
    pub(super) lost_pods: BTreeSet<Key>,
    /// The claims of the pods that have gone, each with that pod's UID.
    pub(super) unused_claims: Vec<(Key, Text)>,
    seen: ResourceVersion,
}

impl Meters {
    pub(super) fn new(all: BTreeMap<ObjectRef, Meter>, api: &Api) -> Self {
        let mut owners = HashMap::new();
        for (name, Meter { history, .. }) in &all {
            for uid in history.sets.keys().chain([&history.workload.meta.uid]) {
                owners.entry(uid.clone()).or_insert_with(|| name.clone());
            }
        }
        Self {
            all,
            owners,
            lost_pods: BTreeSet::new(),
            unused_claims: Vec::new(),
            seen: api.version(),
        }
    }

    /// Takes in every change since the last call, and says whether a pod has moved on.
    pub(super) fn follow(&mut self, api: &Api, now: Time) -> Result<bool, Error> {
        let seen = std::mem::replace(&mut self.seen, api.version());
        for kind in [Kind::REPLICA_SET, Kind::DEPLOYMENT] {
            for change in api.changes_since(kind, seen)? {
                self.update_workload(kind, &change.object.json.text())?;
            }
        }
        for change in api.changes_since(Kind::CONTROLLER_REVISION, seen)? {
            self.update_revision(&change.object.json.parse()?)?;
        }
        let mut has_progressed = false;
        for change in api.changes_since(Kind::POD, seen)? {
            let object = Decoder::new(&change.object.json);
            let pod = Pod::decode(&object, None)?;
            if change.is_deletion {
                let claims = PodInfo::decode(&object, None)?
                    .spec
                    .claim_keys(&pod.meta.key)
                    .collect::<Vec<_>>();
                self.unused_claims
                    .extend(claims.into_iter().map(|claim| (claim, pod.meta.uid.clone())));
            }
            let is_disrupted = pod.conditions_if_disrupted.is_some();
            let Some(meter) = self.meter_of(&pod) else {
                self.lost_pods.extend(is_disrupted.then_some(pod.meta.key));
                continue;
            };
            let known = meter.pods.get(&pod.meta.uid).map(|counted| counted.requests);
            // The scheduler binds a pod at once if it can, so any other news of one is its refusal.
            if known.is_some() && !pod.is_bound && !change.is_deletion {
                meter.note_crowding(PodInfo::decode(&object, None)?.spec);
            }
            let is_new = known.is_none() && pod.is_active() && !change.is_deletion;
            meter.created += u32::from(is_new);
            if let Some(owner) = pod.meta.controller().filter(|_| is_new)
                && !meter.specs.contains_key(&owner.uid)
            {
                meter.specs.insert(owner.uid.clone(), PodInfo::decode(&object, None)?.spec);
            }
            let target =
                pod.conditions_if_disrupted.iter().flat_map(|all| all.get(Pod::DISRUPTION_TARGET));
            meter.preempted.extend(
                target.filter(|target| target.reason == PREEMPTED).map(|_| pod.meta.uid.clone()),
            );
            meter.evicted.extend(is_disrupted.then(|| pod.meta.uid.clone()));
            let requests = known.map_or_else(
                || PodSpec::of(&object).map(|spec| requests_of(&spec.resources())),
                Ok,
            )?;
            has_progressed |= meter.count_pod(&pod, requests, change.is_deletion, now);
        }
        Ok(has_progressed)
    }

    fn update_workload(&mut self, kind: Kind, json: &str) -> Result<(), Error> {
        let changed: ChangedWorkload = serde_json::from_str(json)?;
        let meta = changed.metadata.meta();
        let name = match meta.controller().filter(|owner| owner.kind == Kind::DEPLOYMENT.name()) {
            Some(owner) => ObjectRef { kind: Kind::DEPLOYMENT, key: meta.key.sibling(&owner.name) },
            None => ObjectRef { kind, key: meta.key.clone() },
        };
        let Some(meter) = self.all.get_mut(&name) else { return Ok(()) };
        meter.update_workload(kind, &changed, json)?;
        if meter.history.sets.contains_key(&meta.uid) {
            self.owners.entry(meta.uid).or_insert(name);
        }
        Ok(())
    }

    fn update_revision(&mut self, revision: &ControllerRevision) -> Result<(), serde_json::Error> {
        let add = |meter: &mut Meter| meter.history.add_revision(revision);
        match revision.meta.controller() {
            Some(owner) => self
                .owners
                .get(&owner.uid)
                .and_then(|name| self.all.get_mut(name))
                .map_or(Ok(()), add),
            None => self.all.values_mut().try_for_each(add),
        }
    }

    /// The workload of a pod, if that is played.
    pub(super) fn workload_of(&self, pod: &Pod) -> Option<ObjectRef> {
        let Some(owner) = pod.meta.controller() else {
            let adopter = self.all.iter().find(|(_, meter)| meter.history.revision(pod).is_some());
            return adopter.map(|(name, _)| name.clone());
        };
        self.owners.get(&owner.uid).cloned()
    }

    /// Notes that a pod is about to go with its node.
    pub(super) fn note_loss(&mut self, pod: &Pod) {
        match self.meter_of(pod) {
            Some(meter) => meter.evicted.insert(pod.meta.uid.clone()),
            None => self.lost_pods.insert(pod.meta.key.clone()),
        };
    }

    fn meter_of(&mut self, pod: &Pod) -> Option<&mut Meter> {
        let name = self.workload_of(pod)?;
        self.all.get_mut(&name)
    }
}
