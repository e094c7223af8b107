//! Turns a snapshot and a change into what a simulation starts from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::pod::PodFailure;
use serde_json::Value;

use crate::change::{Applied, Change, pruned};
use crate::error::Error;
use crate::explain::{Lingering, lingering};
use crate::object::{Object, ObjectRef};
use crate::options::{NodeEvents, Options};
use crate::simulation::{Obstacle, bring_up};
use crate::snapshot::{
    AnyWorkload, Autoscaler, Needs, Presence, SelectorIndex, Snapshot, WorkloadHistory,
};

/// What a pod that cannot start may be waiting for.
const SUPPLIES: [Kind; 6] = [
    Kind::CONFIG_MAP,
    Kind::PERSISTENT_VOLUME,
    Kind::PERSISTENT_VOLUME_CLAIM,
    Kind::SECRET,
    Kind::SERVICE_ACCOUNT,
    Kind::STORAGE_CLASS,
];

pub(super) struct Prepared {
    /// With all of the change but `wanted`.
    pub(super) snapshot: Snapshot,
    pub(super) applied: Applied,
    /// The workloads, nodes and new pods.
    pub(super) wanted: Vec<Object>,
    pub(super) pruned: Vec<ObjectRef>,
    pub(super) held: BTreeMap<ObjectRef, Held>,
    /// Whether the server has judged a pod of every workload, by the rules that will hold.
    pub(super) is_admitted: bool,
}

/// Why a workload is known to be held up before anything is played.
pub(super) enum Held {
    /// It is stuck now.
    Stuck(Box<Lingering>),
    /// This ResourceClaim, or template of one, does not exist. No simulated pod waits for those.
    NoResourceClaim(ObjectRef),
}

impl Held {
    pub(super) fn obstacle(&self) -> Option<Obstacle> {
        match self {
            Self::Stuck(lingering) if !lingering.is_certain => None,
            Self::Stuck(lingering) => {
                Some(lingering.refusal.clone().map_or(Obstacle::Unready, Obstacle::Refused))
            }
            Self::NoResourceClaim(_) => Some(Obstacle::Unready),
        }
    }
}

pub(super) fn prepare(
    mut snapshot: Snapshot,
    change: &Change<'_>,
    options: &Options,
) -> Result<Prepared, Error> {
    if options.node_events.disrupts() && snapshot.unlisted_kinds.contains(&Kind::NODE) {
        let cause = "permission refused: these credentials may not list nodes, which --drain and --lose select";
        return Err(Error::Question(cause.to_owned()));
    }
    let mut applied = change.apply(&snapshot)?;
    let mut objects = std::mem::take(&mut applied.objects);
    let (pruned, removed): (Vec<_>, Vec<_>) = pruned(&snapshot, change, &objects, options)?
        .into_iter()
        .partition(|name| AnyWorkload::is_simulated(name.kind));
    objects.extend(scaled_workloads(&snapshot, &objects, &pruned)?);

    let as_it_is = Options {
        broken_images: Vec::new(),
        node_events: NodeEvents::default(),
        ..options.clone()
    };
    let stuck = lingering(&snapshot, &objects, &as_it_is)?;
    let mut held: BTreeMap<_, _> =
        stuck.into_iter().map(|(name, stuck)| (name, Held::Stuck(Box::new(stuck)))).collect();
    let is_supplied = objects.iter().any(|object| is_new_supply(&snapshot, object));
    let is_admitted = !change.changes_rules(&snapshot) && !options.node_events.disrupts();
    simulate_unlisted_pods(&mut snapshot, &objects, options)?;
    // Without its pods, a workload only seems stuck, unless it says that they are refused.
    held.retain(|name, held| {
        !snapshot.assumed_whole.contains_key(name)
            || matches!(held.obstacle(), Some(Obstacle::Refused(_)))
    });

    let (wanted, others): (Vec<_>, Vec<_>) =
        objects.into_iter().partition(|Object { name, .. }| {
            AnyWorkload::is_simulated(name.kind)
                || name.kind == Kind::NODE
                || name.kind == Kind::POD && !snapshot.pods.contains_key(&name.key)
        });
    for object in others.iter().filter(|object| !matches!(object.name.kind, Kind::JOB | Kind::POD))
    {
        snapshot.apply(object)?;
    }
    removed.into_iter().for_each(|name| snapshot.remove(name));
    let workloads = wanted.iter().filter(|object| AnyWorkload::is_kind(object.name.kind));
    for Object { name, value } in workloads.clone() {
        let workload = Arc::new(AnyWorkload::read(name.kind, &value.to_string())?);
        if let Some(claim) = expect_needs(&mut snapshot, &workload, change)? {
            held.entry(name.clone()).or_insert(Held::NoResourceClaim(claim));
        }
        // Under another strategy, an old pod may give up the volume that a new one waits for.
        let has_new_strategy =
            snapshot.workloads.get(name).is_some_and(|old| old.strategy() != workload.strategy());
        if held.get(name).map_or(is_supplied || has_new_strategy, |held| held.obstacle().is_none())
        {
            restart_failed_pods(&mut snapshot, &workload)?;
        }
    }
    let is_admitted = is_admitted
        && workloads.clone().all(|object| snapshot.pod_dry_runs.contains_key(&object.name));
    Ok(Prepared { snapshot, applied, wanted, pruned, held, is_admitted })
}

/// The workloads whose autoscalers the manifests have, and that they lack themselves.
fn scaled_workloads(
    snapshot: &Snapshot,
    objects: &[Object],
    pruned: &[ObjectRef],
) -> Result<Vec<Object>, Error> {
    let mut scaled = BTreeMap::new();
    let named: BTreeSet<_> = objects.iter().map(|object| &object.name).chain(pruned).collect();
    for object in
        objects.iter().filter(|object| object.name.kind == Kind::HORIZONTAL_POD_AUTOSCALER)
    {
        let target = Autoscaler::read(&object.value.to_string())?.target;
        let target = target.filter(|target| !named.contains(target));
        if let Some(workload) = target.and_then(|target| snapshot.workloads.get(&target)) {
            scaled.insert(workload.name.clone(), workload.json.parse()?);
        }
    }
    Ok(scaled.into_iter().map(|(name, value)| Object { name, value }).collect())
}

fn is_new_supply(snapshot: &Snapshot, Object { name, value }: &Object) -> bool {
    let is_same = |before: Value| {
        ["data", "binaryData", "spec", "imagePullSecrets"]
            .iter()
            .all(|field| before.get(field) == value.get(field))
    };
    SUPPLIES.contains(&name.kind)
        && !snapshot.json(name).is_some_and(|json| json.parse().is_ok_and(is_same))
}

/// Notes the missing objects that a hook or an operator may create, and returns a ResourceClaim
/// that nothing will.
fn expect_needs(
    snapshot: &mut Snapshot,
    workload: &AnyWorkload,
    change: &Change<'_>,
) -> Result<Option<ObjectRef>, Error> {
    let mut missing_claim = None;
    for (name, _) in Needs::of_workload(workload)?.with_classes(snapshot)?.iter() {
        if snapshot.presence(name) != Presence::Absent {
            continue;
        }
        if change.has_hook(name) || change.likely_creator_of(name).is_some() {
            snapshot.expect(name.clone());
        } else if matches!(name.kind, Kind::RESOURCE_CLAIM | Kind::RESOURCE_CLAIM_TEMPLATE) {
            missing_claim.get_or_insert_with(|| name.clone());
        }
    }
    Ok(missing_claim)
}

/// Gives the pods of a template another chance, as what they lacked may have come. A lone failure
/// among ready pods has a cause of its own, unless it is one of configuration.
fn restart_failed_pods(snapshot: &mut Snapshot, workload: &Arc<AnyWorkload>) -> Result<(), Error> {
    let history = WorkloadHistory::of(workload, snapshot)?;
    let current: Vec<_> = snapshot
        .pods_of(&history)
        .filter(|(_, revision)| revision.is_current)
        .map(|(pod, _)| pod)
        .collect();
    let all_fail = current.iter().all(|pod| !pod.pod.is_ready);
    let failed = current.iter().filter(|pod| {
        !pod.pod.is_ready
            && (all_fail || matches!(pod.failure, Some(PodFailure::Configuration { .. })))
    });
    let (keys, now): (Vec<_>, _) =
        (failed.map(|pod| pod.pod.meta.key.clone()).collect(), snapshot.now);
    for key in &keys {
        if let Some(pod) = snapshot.pods.get_mut(key).map(Arc::make_mut) {
            (pod.unready_since, pod.failure) = (Some(now), None);
        }
    }
    Ok(())
}

/// Where its pods or ReplicaSets could not be seen, a workload is assumed to have all its pods.
fn simulate_unlisted_pods(
    snapshot: &mut Snapshot,
    objects: &[Object],
    options: &Options,
) -> Result<(), Error> {
    let is_blind = |name: &ObjectRef| {
        let revisions = || snapshot.others_in(Kind::CONTROLLER_REVISION, &name.key.namespace);
        snapshot.unlisted_kinds.contains(&Kind::POD)
            || name.kind == Kind::STATEFUL_SET && revisions().next().is_none()
            || name.kind == Kind::DEPLOYMENT && snapshot.unlisted_kinds.contains(&Kind::REPLICA_SET)
    };
    let named: BTreeSet<_> = objects.iter().map(|object| &object.name).collect();
    let is_concerned =
        |name: &ObjectRef| options.prunes || options.node_events.disrupts() || named.contains(name);
    let hidden = snapshot.workloads.values().filter(|workload| {
        let name = &workload.name;
        AnyWorkload::is_simulated(name.kind)
            && !workload.is_in_deployment()
            && !snapshot.simulated.contains(name)
            && is_blind(name)
            && is_concerned(name)
    });
    let (hidden, mut objects): (Vec<_>, _) = (hidden.cloned().collect(), Vec::new());
    // Whatever pods they have cannot be told from others', and must not count twice.
    let selectors = hidden
        .iter()
        .map(|workload| (workload.name.key.namespace.clone(), workload.selector.clone(), ()));
    let selectors = SelectorIndex::new(selectors);
    if !hidden.is_empty() {
        snapshot
            .pods
            .retain(|key, pod| selectors.matching(&key.namespace, &pod.pod.meta.labels).is_empty());
    }
    for workload in hidden {
        snapshot.assumed_whole.insert(workload.name.clone(), workload.tells_of_trouble());
        objects.push(Object { name: workload.name.clone(), value: workload.json.parse()? });
    }
    bring_up(snapshot, &objects, options)
}
