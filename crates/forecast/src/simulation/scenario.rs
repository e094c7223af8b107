//! The part of a cluster that a change can touch. Leaving the rest out makes a large cluster quick
//! to simulate.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rollcall_api::{AdmissionPlugins, ApiConfig, HookStage, WriteOptions};
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, LabelSelector, ResourceList, Text, Time};
use rollcall_scheduler::Cache;
use rollcall_support::{SupportConfig, SupportController};
use rollcall_workloads::{Settings, WorkloadController};
use rollcall_world::{World, WorldConfig};

use super::foreign::{place, quota_usage, scheduler_cache};
use super::nodes::nodes;
use super::pod_behaviour::PodBehaviour;
use super::scope::{Scope, pods_below, pods_on, rivals};
use super::surroundings::Cast;
use crate::environment::Environment;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::{NodeEvents, Options};
use crate::snapshot::{AnyWorkload, Snapshot, SnapshotNode, SnapshotPod, WorkloadHistory};

const MOST_PODS: u64 = 50_000;
/// A set makes its pods before its Deployment goes on, which gives the highest peak.
const SIMULATED: [WorkloadController; 5] = {
    use WorkloadController::{
        DaemonSet, Deployment, ReplicaSet, ReplicationController, StatefulSet,
    };
    [ReplicaSet, ReplicationController, DaemonSet, StatefulSet, Deployment]
};
/// The kinds that controllers create, beside pods, and that quotas may count.
pub(super) const COUNTED: [Kind; 6] = [
    Kind::REPLICA_SET,
    Kind::REPLICATION_CONTROLLER,
    Kind::DAEMON_SET,
    Kind::STATEFUL_SET,
    Kind::DEPLOYMENT,
    Kind::PERSISTENT_VOLUME_CLAIM,
];

/// What is done to a cluster.
#[derive(Clone, Default)]
pub(crate) struct Intent<'a> {
    /// The workloads, nodes and pods to apply. The snapshot has every other object already.
    pub(crate) wanted: &'a [Object],
    pub(crate) pruned: &'a [ObjectRef],
    pub(crate) obstacles: BTreeMap<ObjectRef, Obstacle>,
    pub(crate) node_events: NodeEvents,
    /// Whether Pod Security and policies have had their say, as in a dry run.
    pub(crate) is_admitted: bool,
    /// Whether all that the workloads refer to is taken to exist.
    pub(crate) assumes_all: bool,
}

/// What holds a workload's new pods up, though no simulation would show it.
#[derive(Clone)]
pub(crate) enum Obstacle {
    Unready,
    Refused(StatusError),
}

pub(crate) struct Scenario {
    pub(crate) now: Time,
    /// The cluster, with stand-ins for the owners that are not simulated.
    pub(crate) snapshot: Arc<Snapshot>,
    /// Of each played workload, with its new spec.
    pub(crate) histories: BTreeMap<ObjectRef, WorkloadHistory>,
    pub(crate) scope: Scope,
    /// The played pods.
    pub(crate) pods: Vec<Arc<SnapshotPod>>,
    /// Those of them that are played only since they compete for room or for a volume.
    pub(crate) rivals: BTreeSet<Key>,
    pub(crate) nodes: Vec<Arc<SnapshotNode>>,
    pub(crate) behaviour: Arc<PodBehaviour>,
    pub(crate) pruned: BTreeSet<ObjectRef>,
    pub(crate) node_events: NodeEvents,
    /// In order of name.
    pub(crate) drained: Vec<Text>,
    pub(crate) lost: Vec<Text>,
    /// The longest that a pod can go without changing, and yet be on its way.
    pub(super) slowest: Duration,
    pub(super) foreign_pods: Arc<Cache>,
    pub(super) foreign_usage: BTreeMap<Key, ResourceList>,
    pub(super) environment: Environment,
    pub(super) settings: Settings,
    pub(super) is_admitted: bool,
    /// How many of its nodes an autoscaler has added in an earlier run.
    pub(super) joined_nodes: usize,
    /// UIDs must differ from those of an earlier scenario whose outcome this one holds.
    pub(super) seed: u64,
    /// Whether its outcome is to stand for the cluster, and so must have the workloads as written.
    pub(super) is_bring_up: bool,
}

impl Scenario {
    /// For the application of these workloads, and nothing else.
    pub(crate) fn new(
        snapshot: &Snapshot,
        wanted: &[Object],
        options: &Options,
    ) -> Result<Self, Error> {
        Self::of(snapshot, &Intent { wanted, ..Intent::default() }, options)
    }

    pub(crate) fn of(
        snapshot: &Snapshot,
        intent: &Intent<'_>,
        options: &Options,
    ) -> Result<Self, Error> {
        let (mut snapshot, mut scope) = (Arc::new(snapshot.clone()), Scope::default());
        let workloads = workloads_among(intent.wanted)?;
        let nodes = nodes(&snapshot, &workloads, options)?;
        let drained = select(&nodes, "--drain", intent.node_events.drain.as_ref())?;
        let lost = select(&nodes, "--lose", intent.node_events.lose.as_ref())?;
        let disrupted = pods_on(&snapshot, &drained.iter().chain(&lost).collect());
        scope.widen(&mut snapshot, disrupted)?;
        if !lost.is_empty() {
            scope.take_rolling_daemon_sets(&snapshot);
        }
        if !drained.is_empty() {
            scope.guard(&mut snapshot, &workloads)?;
        }
        loop {
            let scenario = Self {
                drained: drained.clone(),
                lost: lost.clone(),
                ..Self::within(
                    Arc::clone(&snapshot),
                    scope.clone(),
                    &workloads,
                    nodes.clone(),
                    intent,
                    options,
                )?
            };
            // Only a run shows whether a pod finds no room, and so preempts others.
            if !scenario.may_preempt()? {
                return Ok(scenario);
            }
            let run = scenario.run(intent.wanted, 0)?;
            let crowded = run.meters.values().flat_map(|meter| &meter.crowded);
            let victims = pods_below(&snapshot, &crowded.map(|spec| &**spec).collect::<Vec<_>>());
            if !scope.widen(&mut snapshot, victims)? {
                return Ok(scenario);
            }
        }
    }

    fn within(
        snapshot: Arc<Snapshot>,
        scope: Scope,
        applied: &[Arc<AnyWorkload>],
        nodes: Vec<Arc<SnapshotNode>>,
        intent: &Intent<'_>,
        options: &Options,
    ) -> Result<Self, Error> {
        let present = scope
            .bystanders
            .iter()
            .chain(intent.pruned)
            .filter_map(|name| snapshot.workloads.get(name));
        let workloads: BTreeMap<_, _> =
            present.chain(applied).map(|workload| (&workload.name, workload)).collect();
        check_size(&snapshot, workloads.values().map(|workload| &***workload), &nodes)?;
        let history = |workload: &Arc<AnyWorkload>| {
            Ok((workload.name.clone(), WorkloadHistory::of(workload, &snapshot)?))
        };
        let histories =
            workloads.into_values().map(history).collect::<Result<BTreeMap<_, _>, Error>>()?;
        let behaviour = PodBehaviour::new(&snapshot, &histories, intent, options)?;

        let own = histories.values().flat_map(|history| snapshot.pods_of(history));
        let mut own: BTreeSet<_> =
            own.map(|(pod, _)| &pod.pod.meta.key).chain(&scope.loose_pods).collect();
        let is_own = |own: &BTreeSet<&Key>, pod: &SnapshotPod| own.contains(&pod.pod.meta.key);
        let (played, others): (Vec<_>, Vec<_>) =
            snapshot.pods.values().partition(|pod| is_own(&own, pod));
        let mut pods: Vec<_> = played.into_iter().cloned().collect();
        let rivals = rivals(&snapshot, &pods, &named_claims(&histories), &others);
        own.extend(rivals.iter().map(|rival| &rival.pod.meta.key));
        pods.extend(rivals.iter().copied().cloned());
        let rivals = rivals.into_iter().map(|rival| rival.pod.meta.key.clone()).collect();
        let others: Vec<_> = others
            .into_iter()
            .map(|pod| &**pod)
            .filter(|pod| pod.pod.is_active() && !is_own(&own, pod))
            .collect();

        let placed = if snapshot.hides_nodes(options) { &[][..] } else { &others };
        let mut foreign_pods = scheduler_cache(&snapshot)?;
        place(&mut foreign_pods, &histories, &BTreeSet::new(), placed);
        let cast =
            Cast { histories: &histories, pods: &pods, nodes: &nodes, budgets: &scope.budgets };
        let environment =
            cast.environment(&snapshot, intent.wanted, &behaviour, intent.assumes_all)?;
        let foreign_usage = quota_usage(&snapshot, &environment, &pods, &others)?;
        Ok(Self {
            now: snapshot.now,
            slowest: behaviour.slowest(&histories),
            behaviour: Arc::new(behaviour),
            pruned: intent.pruned.iter().cloned().collect(),
            node_events: intent.node_events.clone(),
            drained: Vec::new(),
            lost: Vec::new(),
            settings: settings(&snapshot, options),
            is_admitted: intent.is_admitted,
            is_bring_up: intent.assumes_all,
            joined_nodes: 0,
            seed: ((snapshot.workloads.len() + snapshot.pods.len()) as u64) << 32,
            foreign_pods: Arc::new(foreign_pods),
            foreign_usage,
            environment,
            histories,
            pods,
            rivals,
            nodes,
            scope,
            snapshot,
        })
    }

    /// Whether a played workload may outrank a pod that is not played.
    fn may_preempt(&self) -> Result<bool, Error> {
        let mut highest = None;
        for history in self.histories.values() {
            highest = highest.max(Some(self.snapshot.priority_of(&history.workload)?));
        }
        let is_foreign = |pod: &SnapshotPod| {
            !self
                .environment
                .0
                .contains_key(&ObjectRef { kind: Kind::POD, key: pod.pod.meta.key.clone() })
        };
        let mut lower = self.snapshot.pods.values().filter(|pod| Some(pod.spec.priority) < highest);
        Ok(!self.snapshot.nodes.is_empty()
            && lower.any(|pod| pod.bound_node().is_some() && is_foreign(pod)))
    }

    /// Whether the controller of this kind is played with the faults of kube-controller-manager.
    pub(crate) fn mimics_stock(&self, kind: Kind) -> bool {
        self.settings.mimics_stock.iter().any(|controller| controller.kind() == kind)
    }

    pub(super) fn size(&self) -> usize {
        self.environment.0.len()
    }

    /// An object as it is before the change.
    pub(crate) fn object(&self, name: &ObjectRef) -> Result<Option<Object>, Error> {
        let value = self.snapshot.json(name).map(|json| json.parse()).transpose()?;
        Ok(value.map(|value| Object { name: name.clone(), value }))
    }

    pub(super) fn world(&self, tie_break: u64) -> Result<World, Error> {
        let judged = ["PodSecurity", "ValidatingAdmissionPolicy"];
        let plugins =
            AdmissionPlugins::default().without(if self.is_admitted { &judged } else { &[] });
        let budgets = (!self.scope.budgets.is_empty()).then_some(WorkloadController::Disruption);
        // It goes first, so that stock is held in the write that makes a release.
        let is_guarded = self.histories.values().any(|history| history.workload.is_guarded());
        let guard = is_guarded.then_some(WorkloadController::Rollout);
        let mut world = World::new(WorldConfig {
            seed: self.seed + tie_break,
            beginning: self.now,
            workloads: guard.into_iter().chain(SIMULATED).chain(budgets).collect(),
            settings: self.settings.clone(),
            is_in_order: true,
            api: ApiConfig { plugins, ..WorldConfig::default().api },
            support: vec![
                SupportController::ResourceQuota,
                SupportController::VolumeBinder,
                SupportController::Scheduler,
                SupportController::Kubelet,
            ],
            support_config: SupportConfig {
                kinds: COUNTED.into(),
                broken_images: self.behaviour.broken_images.clone(),
                foreign_usage: self.foreign_usage.clone(),
                foreign_pods: Arc::clone(&self.foreign_pods),
                tie_break,
                ..SupportConfig::default()
            },
            ..WorldConfig::default()
        })?;
        world.act(|api, now| {
            // The sandbox's own class is not this cluster's.
            let classes: Vec<_> =
                api.all(Kind::STORAGE_CLASS).map(|class| class.key.clone()).collect();
            for key in &classes {
                api.delete(
                    Kind::STORAGE_CLASS,
                    key,
                    &DeleteOptions::default(),
                    WriteOptions::default(),
                    now,
                )?;
            }
            self.environment.restore(api)?;
            let stages = [
                (HookStage::Submitted, PodBehaviour::submit as fn(&_, &mut _) -> _),
                (HookStage::Admitted, PodBehaviour::admit),
            ];
            for (stage, hook) in stages {
                let behaviour = Arc::clone(&self.behaviour);
                let hook = move |kind, object: &mut _| {
                    if kind == Kind::POD { hook(&behaviour, object) } else { Ok(()) }
                };
                api.set_admission_hook(stage, Some(Box::new(hook)));
            }
            Ok::<_, Error>(())
        })?;
        Ok(world)
    }
}

/// The claims that the templates of these workloads name.
pub(super) fn named_claims(histories: &BTreeMap<ObjectRef, WorkloadHistory>) -> BTreeSet<Key> {
    let workloads = histories.values().map(|history| &history.workload);
    workloads
        .flat_map(|workload| {
            workload.pod.spec.claims().map(|claim| workload.name.key.sibling(claim))
        })
        .collect()
}

fn select(
    nodes: &[Arc<SnapshotNode>],
    flag: &str,
    selector: Option<&LabelSelector>,
) -> Result<Vec<Text>, Error> {
    let Some(selector) = selector else { return Ok(Vec::new()) };
    let selected = nodes.iter().filter(|node| selector.matches(&node.info.node.meta.labels));
    let names: Vec<_> = selected.map(|node| node.name().clone()).collect();
    match (names.is_empty(), nodes.first()) {
        (true, Some(node)) => Err(Error::Question(format!(
            "{flag} selects no node; it takes labels, such as kubernetes.io/hostname={}",
            node.name()
        ))),
        _ => Ok(names),
    }
}

fn workloads_among(objects: &[Object]) -> Result<Vec<Arc<AnyWorkload>>, Error> {
    let workloads = objects.iter().filter(|object| AnyWorkload::is_kind(object.name.kind));
    let read = |object: &Object| AnyWorkload::read(object.name.kind, &object.value.to_string());
    workloads.map(|object| Ok(Arc::new(read(object)?))).collect()
}

fn check_size<'a>(
    snapshot: &Snapshot,
    workloads: impl Iterator<Item = &'a AnyWorkload>,
    nodes: &[Arc<SnapshotNode>],
) -> Result<(), Error> {
    let mut pods = 0;
    for workload in workloads {
        pods += if workload.is(Kind::DAEMON_SET) {
            let constraints = workload.template.node_constraints()?;
            nodes.iter().filter(|node| constraints.selects(&node.info.node)).count() as u64
        } else {
            let autoscaler = snapshot.autoscaler_of(&workload.name)?;
            autoscaler
                .map_or(0, |autoscaler| autoscaler.size_for(workload.wanted))
                .max(workload.wanted)
                .into()
        };
    }
    if pods > MOST_PODS {
        return Err(Error::TooLarge(format!(
            "these workloads ask for {pods} pods, and a forecast plays at most {MOST_PODS}"
        )));
    }
    Ok(())
}

/// Those of the manager that runs this cluster.
pub(crate) fn settings(snapshot: &Snapshot, options: &Options) -> Settings {
    Settings { mimics_stock: snapshot.stock_controllers(options), ..Settings::default() }
}
