//! Runs the real controllers and scheduler on a part of a cluster, in virtual time.
//!
//! ```text
//!  snapshot + intent ──> scope ──> scenario ──> run: controllers and actors ──> meters
//! ```

mod actors;
mod ending;
mod foreign;
mod injection;
mod measures;
mod meter;
mod meters;
mod nodes;
mod part;
mod pod_behaviour;
mod room;
mod run;
mod scenario;
mod scope;
mod surroundings;
mod timing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::{Key, Kind};
use rollcall_workloads::Waiting;
use rollcall_workloads::rollout::{self, Awaited, Standing, State};
use rollcall_world::World;

use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::{Manager, Options};
use crate::snapshot::{AnyWorkload, Snapshot, SnapshotPod};

pub(crate) use self::actors::{Blocker, Drain, JOIN_SECONDS, NewNode};
pub(crate) use self::ending::{Companions, Ending};
pub(crate) use self::injection::Injection;
pub use self::measures::{Basis, Moment, Requests, Timing};
pub(crate) use self::meter::Meter;
pub(crate) use self::nodes::DEFAULT_NODES;
pub(crate) use self::part::MOST_SPARE_PODS;
pub(crate) use self::scenario::{Intent, Obstacle, Scenario, settings};
pub(crate) use self::timing::{OVERDUE, duration, has_failed, timing};

/// Longer than any back-off of a controller.
const IDLE_TIMEOUT: Duration = Duration::from_secs(70);
/// What controllers write beside workloads and pods.
const WRITTEN: [Kind; 5] = [
    Kind::CONTROLLER_REVISION,
    Kind::EVENT,
    Kind::PERSISTENT_VOLUME,
    Kind::PERSISTENT_VOLUME_CLAIM,
    Kind::POD_DISRUPTION_BUDGET,
];

/// One playing of a scenario, to its end.
pub(crate) struct Simulation {
    pub(crate) meters: BTreeMap<ObjectRef, Meter>,
    /// The pods of no played workload that were preempted, or lost with their node.
    pub(crate) lost_pods: BTreeSet<Key>,
    pub(crate) drain: Drain,
    pub(crate) new_nodes: Vec<NewNode>,
    world: World,
}

impl Simulation {
    /// What the workload's controller is left waiting for. Nothing, if the rollout is complete.
    pub(crate) fn waiting(&self, name: &ObjectRef) -> Option<&Waiting> {
        let is_whole = || {
            let wanted = self.workload(name).map(|workload| workload.wanted);
            self.meters
                .get(name)
                .is_some_and(|meter| wanted.is_ok_and(|wanted| meter.is_whole(wanted)))
        };
        let waiting = self.world.waiting(name.kind, &name.key);
        match (self.standing(name).map(|standing| &standing.state), waiting) {
            (None | Some(State::Finishing | State::Step(Awaited::Resumption)), _) => {
                waiting.filter(|waiting| **waiting != Waiting::Paused || !is_whole())
            }
            // These are how stock is held.
            (_, None | Some(Waiting::Paused | Waiting::ManualDeletion(_))) => Some(&Waiting::Held),
            (_, waiting) => waiting,
        }
    }

    /// Where the controller `rollout` has left its release, unless that is complete.
    pub(crate) fn standing(&self, name: &ObjectRef) -> Option<&Standing> {
        rollout::standing(self.world.engine(), name.kind, &name.key)
    }

    /// Whether a workload ends short of its pods, or holds a drain up. One that is not `applied`
    /// counts only if it has lost pods, and ends the worse for it.
    pub(crate) fn stalls(&self, name: &ObjectRef, is_applied: bool) -> bool {
        let is_harmed = |meter: &Meter| {
            let (before, after) = (meter.start().available, meter.end().available);
            match self.workload(name) {
                // It wants no pod for a node that has gone.
                Ok(set) if set.is(Kind::DAEMON_SET) => after < before.min(set.wanted),
                _ => !meter.evicted.is_empty() && after < before,
            }
        };
        self.drain.blocker_of(name).is_some()
            || self.waiting(name).is_some()
                && (is_applied || self.meters.get(name).is_some_and(is_harmed))
    }

    /// A workload as the run has left it.
    pub(crate) fn workload(&self, name: &ObjectRef) -> Result<Arc<AnyWorkload>, Error> {
        let stored = self.world.api().read(name.kind, &name.key)?;
        Ok(Arc::new(AnyWorkload::read(name.kind, &stored.json.text())?))
    }

    /// A snapshot as the run has left it. Pods that were there keep their own story.
    pub(crate) fn snapshot_after(
        &self,
        scenario: &Scenario,
        before: &Snapshot,
    ) -> Result<Snapshot, Error> {
        let (mut after, api) = (before.clone(), self.world.api());
        after.now = self.world.now() + scenario.slowest + IDLE_TIMEOUT;
        for kind in AnyWorkload::KINDS.into_iter().chain(WRITTEN) {
            api.all(kind).try_for_each(|object| after.add(kind, &object.json.text()))?;
        }
        for pod in
            scenario.pods.iter().filter(|pod| api.get(Kind::POD, &pod.pod.meta.key).is_none())
        {
            after.pods.remove(&pod.pod.meta.key);
        }
        for stored in api.all(Kind::POD) {
            let mut pod = SnapshotPod::read(&stored.json.text())?;
            let earlier = before
                .pods
                .get(&stored.key)
                .filter(|earlier| earlier.pod.meta.uid == pod.pod.meta.uid);
            if let Some(earlier) = earlier.filter(|earlier| earlier.pod.is_bound) {
                pod.finalizers.clone_from(&earlier.finalizers);
                if earlier.failure.is_some() && !pod.pod.is_ready {
                    (pod.failure, pod.json) = (earlier.failure.clone(), earlier.json.clone());
                }
            }
            after.add_pod(stored.key.clone(), pod);
        }
        Ok(after)
    }
}

/// Gives the snapshot the pods that these objects ask for.
pub(crate) fn bring_up(
    snapshot: &mut Snapshot,
    objects: &[Object],
    options: &Options,
) -> Result<(), Error> {
    if objects.is_empty() {
        return Ok(());
    }
    // A quota or a policy may have come after the pods, and they came before any what-if or fault.
    let mut free = snapshot.clone();
    free.others.retain(|name, _| name.kind != Kind::RESOURCE_QUOTA);
    free.pod_dry_runs.clear();
    let intent =
        Intent { wanted: objects, is_admitted: true, assumes_all: true, ..Intent::default() };
    let options =
        Options { nodes: options.nodes, manager: Some(Manager::Rollcall), ..Options::default() };
    let scenario = Scenario::of(&free, &intent, &options)?;
    let run = scenario.run(objects, 0)?;
    let mut after = run.snapshot_after(&scenario, snapshot)?;
    for name in
        objects.iter().map(|object| &object.name).filter(|name| run.meters.contains_key(name))
    {
        after.simulated.insert(name.clone());
        if let Some(waiting) = run.waiting(name).filter(|waiting| **waiting != Waiting::Paused) {
            after.warn(format!(
                "{name} does not get all its pods from the files that it starts from: {waiting}"
            ));
        }
    }
    *snapshot = after;
    Ok(())
}
