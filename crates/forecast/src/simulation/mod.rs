//! Runs the real controllers and scheduler on a part of a cluster, in virtual time.

mod measures;
mod meter;
mod nodes;
mod pod_behaviour;
mod scenario;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rollcall_api::{Api, Subresource, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Time};
use rollcall_workloads::Waiting;
use rollcall_world::World;
use serde_json::json;

use crate::change::create;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Snapshot, SnapshotNode, SnapshotPod};

pub use self::measures::{Basis, Moment, Requests, Timing};
pub(crate) use self::meter::Meter;
pub(crate) use self::nodes::DEFAULT_NODES;
pub(crate) use self::pod_behaviour::{OVERDUE, duration, has_failed, timing};
pub(crate) use self::scenario::{SIMULATED, Scenario, settings};

/// Longer than any back-off of a controller.
const IDLE_TIMEOUT: Duration = Duration::from_secs(70);

/// One playing of a scenario, to its end.
pub(crate) struct Simulation {
    pub(crate) meters: BTreeMap<ObjectRef, Meter>,
    /// How many objects and writes it took, which stands for its cost.
    pub(crate) work: usize,
    world: World,
}

impl Scenario {
    /// Applies the objects, and goes on until no pod has changed for longer than any should take.
    pub(crate) fn run(&self, wanted: &[Object], tie_break: u64) -> Result<Simulation, Error> {
        let mut world = self.world(tie_break)?;
        let mut meters = BTreeMap::new();
        for object in wanted {
            world
                .act(|api, now| apply(api, object, now))
                .map_err(|it| Error::of(&object.name, it))?;
        }
        for (name, history) in &self.histories {
            let Some(stored) = world.api().get(name.kind, &name.key) else { continue };
            let workload = Arc::new(AnyWorkload::read(name.kind, &stored.json)?);
            meters.insert(name.clone(), Meter::new(history.with(workload)?, self));
        }
        let (mut seen, mut work, mut progressed) = (world.api().version(), self.size(), self.now);
        while world.step(progressed + self.slowest + IDLE_TIMEOUT) {
            work += 1;
            let (api, now) = (world.api(), world.now());
            if meter::follow(&mut meters, api, std::mem::replace(&mut seen, api.version()), now)? {
                progressed = now;
            }
        }
        meters
            .values_mut()
            .for_each(|meter| meter.advance(progressed + self.slowest + IDLE_TIMEOUT));
        Ok(Simulation { meters, work, world })
    }
}

impl Simulation {
    /// What the workload's controller is left waiting for. Nothing, if the rollout is complete.
    pub(crate) fn waiting(&self, name: &ObjectRef) -> Option<&Waiting> {
        let is_whole = || self.meters.get(name).is_some_and(Meter::is_whole);
        let waiting = self.world.waiting(name.kind, &name.key);
        waiting.filter(|it| **it != Waiting::Paused || !is_whole())
    }

    /// A workload as the run has left it.
    pub(crate) fn workload(&self, name: &ObjectRef) -> Result<Arc<AnyWorkload>, Error> {
        let stored = self.world.api().read(name.kind, &name.key)?;
        Ok(Arc::new(AnyWorkload::read(name.kind, &stored.json)?))
    }

    /// The snapshot as the run has left it. Pods that were there keep their own story.
    pub(crate) fn snapshot_after(
        &self,
        scenario: &Scenario,
        before: &Snapshot,
    ) -> Result<Snapshot, Error> {
        let (mut after, api) = (before.clone(), self.world.api());
        after.now = self.world.now() + scenario.slowest + IDLE_TIMEOUT;
        for kind in Snapshot::KINDS
            .into_iter()
            .filter(|it| AnyWorkload::is_kind(*it) || *it == Kind::CONTROLLER_REVISION)
        {
            api.all(kind).try_for_each(|object| after.add(kind, &object.json))?;
        }
        for key in scenario
            .pods
            .iter()
            .map(|it| &it.pod.meta.key)
            .filter(|key| api.get(Kind::POD, key).is_none())
        {
            after.pods.remove(key);
        }
        for stored in api.all(Kind::POD) {
            let mut pod = SnapshotPod::read(&stored.json)?;
            let earlier =
                before.pods.get(&stored.key).filter(|it| it.pod.meta.uid == pod.pod.meta.uid);
            if let Some(earlier) = earlier.filter(|it| it.pod.is_bound) {
                pod.failure = earlier.failure.clone().filter(|_| !pod.pod.is_ready);
            }
            after.pods.insert(stored.key.clone(), Arc::new(pod));
        }
        Ok(after)
    }
}

/// Gives the snapshot roomy nodes if it has none, and the pods that these objects ask for.
pub(crate) fn bring_up(
    snapshot: &mut Snapshot,
    objects: &[Object],
    options: &Options,
) -> Result<(), Error> {
    if objects.is_empty() {
        return Ok(());
    }
    // A quota may have come after the pods, and they came before any what-if.
    let mut free = snapshot.clone();
    free.others.retain(|name, _| name.kind != Kind::RESOURCE_QUOTA);
    let scenario =
        Scenario::new(&free, objects, &Options { nodes: options.nodes, ..Options::default() })?;
    let run = scenario.run(objects, 0)?;
    let mut after = run.snapshot_after(&scenario, snapshot)?;
    for name in run.meters.keys() {
        after.simulated.insert(name.clone());
        if let Some(waiting) = run.waiting(name).filter(|it| **it != Waiting::Paused) {
            after.warn(format!(
                "{name} does not have all its pods even before the change: {waiting}"
            ));
        }
    }
    *snapshot = after;
    Ok(())
}

fn apply(
    api: &mut Api,
    Object { name: ObjectRef { kind, key }, value }: &Object,
    now: Time,
) -> Result<(), StatusError> {
    let mut value = match *kind {
        Kind::NODE => {
            SnapshotNode::read(&value.to_string()).map_err(StatusError::bad_request)?.object().value
        }
        _ => value.clone(),
    };
    json_patch::merge(&mut value, &json!({"metadata": {"uid": null, "resourceVersion": null}}));
    match api.get(*kind, key) {
        Some(_) => api
            .replace(*kind, key, Subresource::None, value, WriteOptions::default(), now)
            .map(drop),
        None => create(api, *kind, key, value, WriteOptions::default(), now).map(drop),
    }
}
