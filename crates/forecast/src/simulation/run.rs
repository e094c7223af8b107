//! Plays a scenario: applies its workloads, lets them settle, and then does to nodes what it asks.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rollcall_api::{Api, Subresource, WriteOptions};
use rollcall_objects::{Kind, Time};
use rollcall_world::World;
use serde_json::json;

use super::actors::{
    Autoscalers, Drain, NodeAutoscaler, Releases, collect_claims, keep_failures, lose_nodes, prune,
};
use super::meters::Meters;
use super::{IDLE_TIMEOUT, Meter, Scenario, Simulation};
use crate::environment::restore;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::snapshot::{AnyWorkload, SnapshotNode};

/// Cluster Autoscaler looks for pending pods this often.
const SCAN_PERIOD: Duration = Duration::from_secs(10);
/// No rollout or drain comes near this many writes for each pod that it has had.
const MOST_WORK_PER_POD: usize = 2000;

struct Run<'a> {
    scenario: &'a Scenario,
    world: World,
    meters: Meters,
    autoscalers: Autoscalers,
    node_autoscaler: NodeAutoscaler,
    drain: Drain,
    releases: Releases,
    work: usize,
    most_work: usize,
    /// When a pod or an actor last got further.
    progressed: Time,
    /// The `progressed` as of which the node autoscaler has looked.
    scanned: Option<Time>,
}

impl Scenario {
    /// Applies the objects, and goes on until no pod has changed for longer than any should take.
    pub(crate) fn run(&self, wanted: &[Object], tie_break: u64) -> Result<Simulation, Error> {
        self.run_with(wanted, tie_break, self.node_events.max_new_nodes.unwrap_or(0))
    }

    /// As [`Scenario::run`], with another limit on new nodes.
    pub(crate) fn run_with(
        &self,
        wanted: &[Object],
        tie_break: u64,
        max_new_nodes: u32,
    ) -> Result<Simulation, Error> {
        let mut world = self.world(tie_break)?;
        wanted.iter().try_for_each(|object| world.act(|api, now| self.apply(api, object, now)))?;
        let (mut meters, mut pods) = (BTreeMap::new(), self.size());
        for (name, history) in &self.histories {
            let stored = world.api().read(name.kind, &name.key)?;
            let workload = Arc::new(AnyWorkload::read(name.kind, &stored.json.text())?);
            pods += (workload.wanted as usize).max(self.nodes.len());
            meters.insert(name.clone(), Meter::new(history.with(workload)?, self));
        }
        let mut run = Run {
            scenario: self,
            meters: Meters::new(meters, world.api()),
            autoscalers: Autoscalers::new(self, wanted, &world)?,
            node_autoscaler: NodeAutoscaler::new(max_new_nodes, self.joined_nodes),
            drain: Drain::default(),
            releases: Releases::new(self, wanted),
            work: self.size(),
            most_work: pods.saturating_mul(MOST_WORK_PER_POD),
            progressed: self.now,
            scanned: None,
            world,
        };
        prune(self, &mut run.world)?;
        run.follow()?;
        if self.node_events.disrupts() {
            let follows_a_rollout =
                wanted.iter().any(|object| AnyWorkload::is_kind(object.name.kind));
            run.disrupt(follows_a_rollout, tie_break)?;
        }
        run.settle()?;
        while run.drain.give_up(run.world.now()) {
            run.progressed = run.world.now();
            run.settle()?;
        }
        Ok(run.finish())
    }
}

impl Run<'_> {
    fn disrupt(&mut self, follows_a_rollout: bool, tie_break: u64) -> Result<(), Error> {
        if follows_a_rollout {
            self.settle()?;
        }
        // Budgets must have their status.
        while self.step(self.world.now())? {}
        let Scenario { lost, drained, node_events, .. } = self.scenario;
        lose_nodes(lost, tie_break, &mut self.world, &mut self.meters)?;
        self.drain = Drain::begin(drained, node_events.parallel, &mut self.world)?;
        self.progressed = self.world.now();
        self.follow()
    }

    /// Goes on until nothing has got further for longer than anything should take.
    fn settle(&mut self) -> Result<(), Error> {
        loop {
            let limit = self.progressed + self.scenario.slowest + IDLE_TIMEOUT;
            let actors = [
                self.autoscalers.due(),
                self.node_autoscaler.due(),
                self.drain.due(),
                self.next_scan(),
            ];
            let due = actors.into_iter().flatten().min().filter(|due| *due <= limit);
            if self.step(due.unwrap_or(limit))? {
                continue;
            }
            let Some(due) = due else {
                let Some(end) = self.releases.due(&self.world) else { return Ok(()) };
                self.world.skip_to(end);
                self.progressed = end;
                continue;
            };
            self.world.skip_to(due);
            self.act()?;
        }
    }

    fn step(&mut self, limit: Time) -> Result<bool, Error> {
        if self.work > self.most_work {
            return Err(Error::TooLarge(
                "the controllers never come to rest; they undo each other's work".to_owned(),
            ));
        }
        // Releases are looked at when an instant has nothing else left, and not after every write.
        let has_stepped = !self.releases.is_empty()
            && (self.world.step(self.world.now()) || self.promote()?)
            || self.world.step(limit);
        self.work += usize::from(has_stepped);
        self.follow().map(|()| has_stepped)
    }

    fn promote(&mut self) -> Result<bool, Error> {
        let has_promoted = self.releases.promote(&mut self.world)?;
        if has_promoted {
            self.progressed = self.world.now();
        }
        Ok(has_promoted)
    }

    fn follow(&mut self) -> Result<(), Error> {
        self.releases.pass_checks(&mut self.world);
        if self.meters.follow(self.world.api(), self.world.now())? {
            self.progressed = self.world.now();
        }
        self.drain.follow(self.world.api(), self.world.now())?;
        collect_claims(std::mem::take(&mut self.meters.unused_claims), &mut self.world)
    }

    /// A node is asked for only once the pods are at rest, so that none is added for a passing need.
    fn next_scan(&self) -> Option<Time> {
        let may_scan = self.node_autoscaler.has_room()
            && self.node_autoscaler.due().is_none()
            && self.scanned != Some(self.progressed);
        may_scan.then(|| {
            self.progressed + SCAN_PERIOD.max(self.scenario.slowest + Duration::from_secs(1))
        })
    }

    fn act(&mut self) -> Result<(), Error> {
        let now = self.world.now();
        let is_due = |due: Option<Time>| due.is_some_and(|due| due <= now);
        let mut has_progressed = false;
        if is_due(self.autoscalers.due()) {
            self.autoscalers.act(&mut self.world)?;
            has_progressed = true;
        }
        if is_due(self.node_autoscaler.due()) {
            self.node_autoscaler.join(&mut self.world)?;
            has_progressed = true;
        } else if is_due(self.next_scan()) {
            self.scanned = Some(self.progressed);
            has_progressed |= self.meters.all.values().any(Meter::has_pending_pod)
                && self.node_autoscaler.scan(self.scenario, &self.world)?;
        }
        if is_due(self.drain.due()) {
            has_progressed |= self.drain.act(&mut self.world, &self.meters)?;
        }
        if has_progressed {
            self.progressed = now;
        }
        self.follow()
    }

    fn finish(self) -> Simulation {
        let Self { world, meters: Meters { all: mut meters, lost_pods, .. }, mut drain, .. } = self;
        let end = self.progressed + self.scenario.slowest + IDLE_TIMEOUT;
        meters.values_mut().for_each(|meter| meter.advance(end));
        drain.finish();
        Simulation { meters, lost_pods, drain, new_nodes: self.node_autoscaler.added, world }
    }
}

impl Scenario {
    fn apply(
        &self,
        api: &mut Api,
        Object { name, value }: &Object,
        now: Time,
    ) -> Result<(), Error> {
        let (ObjectRef { kind, key }, options) = (name, WriteOptions::default());
        let mut value = match *kind {
            Kind::HORIZONTAL_POD_AUTOSCALER => return Ok(()),
            Kind::NODE => SnapshotNode::read(&value.to_string())?.object().value,
            Kind::POD => return restore(api, name, value.clone()),
            _ => value.clone(),
        };
        if !self.is_bring_up {
            keep_failures(&mut value);
        }
        let version = api.get(*kind, key).map(|stored| stored.version);
        json_patch::merge(
            &mut value,
            &json!({"metadata": {"uid": null, "resourceVersion": version}}),
        );
        let written = match version {
            Some(_) => api.replace(*kind, key, Subresource::None, value, options, now),
            None => api.create(*kind, &key.namespace, value, options, now),
        };
        written.map(drop).map_err(|cause| Error::of(name, cause))
    }
}
