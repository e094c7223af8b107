//! Runs the real controllers and scheduler on a part of a cluster, in virtual time.

mod gauge;
mod habits;
mod placement;
mod scene;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rollcall_api::{Api, Options as Writing, Part};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Time};
use rollcall_workloads::{Settings, Waiting};
use rollcall_world::World;
use serde_json::json;

use crate::change::Object;
use crate::survey::{Resident, Site, Workload};
use crate::{Error, Name, Options, Snapshot};

pub(crate) use self::gauge::Gauge;
pub(crate) use self::habits::{OVERDUE, containers, duration, has_failed, timing};
pub(crate) use self::placement::ROOMY_NODES;
pub(crate) use self::scene::Scene;

/// Longer than any back-off of a controller.
const PATIENCE: Duration = Duration::from_secs(70);
const MOST_PODS: u32 = 50_000;

/// One playing of a scene, to its end.
pub(crate) struct Run {
    pub(crate) gauges: BTreeMap<Name, Gauge>,
    /// How many objects and writes it took, which stands for its cost.
    pub(crate) work: usize,
    world: World,
}

impl Scene {
    /// Applies the objects, and goes on until no pod has changed for longer than any should take.
    pub(crate) fn play(&self, wanted: &[Object], tie_break: u64) -> Result<Run, Error> {
        let mut world = self.world(tie_break)?;
        let mut gauges = BTreeMap::new();
        for object in wanted {
            world
                .act(|api, now| apply(api, object, now))
                .map_err(|it| Error::of(&object.name, it))?;
        }
        for (name, lineage) in &self.lineages {
            let Some(stored) = world.api().get(name.kind, &name.key) else { continue };
            let workload = Arc::new(Workload::read(name.kind, &stored.json)?);
            gauges.insert(name.clone(), Gauge::new(lineage.with(workload), self));
        }
        let (mut seen, mut work, mut progressed) = (world.api().version(), self.size(), self.now);
        while world.step(progressed + self.slowest + PATIENCE) {
            work += 1;
            let (api, now) = (world.api(), world.now());
            if gauge::follow(&mut gauges, api, std::mem::replace(&mut seen, api.version()), now)? {
                progressed = now;
            }
        }
        gauges.values_mut().for_each(|gauge| gauge.advance(progressed + self.slowest + PATIENCE));
        Ok(Run { gauges, work, world })
    }
}

impl Run {
    /// What the workload's controller is left waiting for. Nothing, if the rollout is complete.
    pub(crate) fn waiting(&self, name: &Name) -> Option<&Waiting> {
        let is_whole = || self.gauges.get(name).is_some_and(Gauge::is_whole);
        let waiting = self.world.engine().waiting::<Waiting>(name.kind, &name.key);
        waiting.filter(|it| **it != Waiting::Paused || !is_whole())
    }

    /// A workload as the run has left it.
    pub(crate) fn workload(&self, name: &Name) -> Result<Arc<Workload>, Error> {
        let stored = self.world.api().read(name.kind, &name.key, Part::Main)?;
        Ok(Arc::new(Workload::read(name.kind, &stored.json)?))
    }

    /// The snapshot as the run has left it. Pods that were there keep their own story.
    pub(crate) fn aftermath(&self, scene: &Scene, before: &Snapshot) -> Result<Snapshot, Error> {
        let (mut after, api) = (before.clone(), self.world.api());
        after.now = self.world.now() + scene.slowest + PATIENCE;
        for kind in Snapshot::KINDS
            .into_iter()
            .filter(|it| Workload::is_kind(*it) || *it == Kind::CONTROLLER_REVISION)
        {
            api.all(kind).try_for_each(|object| after.add(kind, &object.json))?;
        }
        for key in scene
            .pods
            .iter()
            .map(|it| &it.pod.meta.key)
            .filter(|key| api.get(Kind::POD, key).is_none())
        {
            after.pods.remove(key);
        }
        for stored in api.all(Kind::POD) {
            let mut pod = Resident::read(&stored.json)?;
            let earlier =
                before.pods.get(&stored.key).filter(|it| it.pod.meta.uid == pod.pod.meta.uid);
            if let Some(earlier) = earlier.filter(|it| it.pod.is_bound) {
                pod.trouble = earlier.trouble.clone().filter(|_| !pod.pod.is_ready);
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
    let scene =
        Scene::new(&free, objects, &Options { nodes: options.nodes, ..Options::default() })?;
    let run = scene.play(objects, 0)?;
    let mut after = run.aftermath(&scene, snapshot)?;
    for name in run.gauges.keys() {
        after.simulated.insert(name.clone());
        if let Some(waiting) = run.waiting(name).filter(|it| **it != Waiting::Paused) {
            after.warn(format!("{name} is not whole even before the change: {waiting}"));
        }
    }
    *snapshot = after;
    Ok(())
}

fn apply(
    api: &mut Api,
    Object { name: Name { kind, key }, value }: &Object,
    now: Time,
) -> Result<(), StatusError> {
    let mut value = match *kind {
        Kind::NODE => Site::read(&value.to_string()).map_err(StatusError::bad_request)?.manifest(),
        _ => value.clone(),
    };
    json_patch::merge(&mut value["metadata"], &json!({"uid": null, "resourceVersion": null}));
    if kind.is_namespaced() && api.get(Kind::NAMESPACE, &Key::global(&key.namespace)).is_none() {
        api.create(
            Kind::NAMESPACE,
            "",
            json!({"metadata": {"name": key.namespace}}),
            Writing::default(),
            now,
        )?;
    }
    match api.get(*kind, key) {
        Some(_) => api.replace(*kind, key, Part::Main, value, Writing::default()).map(drop),
        None => api.create(*kind, &key.namespace, value, Writing::default(), now).map(drop),
    }
}

fn check_size(workloads: &[Arc<Workload>]) -> Result<(), Error> {
    let pods = workloads.iter().map(|it| u64::from(it.wanted)).sum::<u64>();
    if pods > MOST_PODS.into() {
        return Err(Error::TooLarge(format!(
            "these workloads ask for {pods} pods, and a forecast plays at most {MOST_PODS}"
        )));
    }
    Ok(())
}

/// A verdict of "completes" must hold under kube-controller-manager too.
pub(crate) fn settings() -> Settings {
    Settings { has_stocks_stateful_set_faults: true, ..Settings::default() }
}
