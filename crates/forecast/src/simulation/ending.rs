//! How a run has left each workload, and which others a fix for one of them must be tried with.
//!
//! A workload can free no more room than it has. So of a thousand others that wait for room, it
//! takes only a few to use all of that up. The rest bear only on how pods happen to be packed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::pod::PodSchedulingSpec;
use rollcall_objects::{Key, Kind, Labels};
use rollcall_scheduler::UnschedulableReason::{Insufficient, NodePorts, TooManyPods};
use rollcall_workloads::Waiting;

use super::meter::requests_of;
use super::room::{Room, anti_affinities, hard_terms};
use super::{NewNode, Scenario, Simulation};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{Budgets, SelectorIndex, Snapshot, SnapshotPod};

/// Where room is short, a fix is tried with at least this many of those that compete for it.
const FEWEST_COMPETITORS: usize = 8;

/// The others that a workload's fix is tried with.
#[derive(Default)]
pub(crate) struct Companions<'a> {
    pub(crate) names: Vec<&'a ObjectRef>,
    /// Whether room is short, and some that compete for it are left out.
    pub(crate) is_sample: bool,
}

/// The end of a run.
pub(crate) struct Ending {
    pub(super) players: BTreeMap<ObjectRef, Player>,
    /// Those that made or lack pods, the likeliest to take room from another first.
    contenders: Vec<ObjectRef>,
    /// The played pods of no workload.
    pub(super) loose_pods: Vec<Arc<SnapshotPod>>,
    /// As they were at the start.
    pub(super) budgets: Budgets,
    /// The workloads whose pods each played budget counts.
    counted: BTreeMap<ObjectRef, BTreeSet<ObjectRef>>,
    pub(super) room: Room,
    pub(super) anti_affinities: SelectorIndex<()>,
    pub(super) new_nodes: Vec<NewNode>,
    lowest_priority: Option<i32>,
    /// Whether any workload has had to wait for room.
    is_room_short: bool,
}

/// One played workload.
pub(super) struct Player {
    /// As they end.
    pub(super) pods: Vec<Arc<SnapshotPod>>,
    /// What its template and its new pods ask for.
    pub(super) specs: Vec<Arc<PodSchedulingSpec>>,
    pub(super) labels: Labels,
    /// The played budgets that count its pods.
    pub(super) budgets: BTreeSet<ObjectRef>,
    pub(super) most_pods: u32,
    claims: BTreeSet<Key>,
    /// The most that it has or wants.
    size: Size,
    /// What it would take of the room that another frees.
    appetite: Size,
}

/// Pods, CPU and memory.
type Size = [i128; 3];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Contention {
    /// It lacks room, and would keep what it gets.
    Grows,
    /// It lacks room to replace its pods.
    Waits,
    /// It lacked room for a time.
    Waited,
    /// It made pods, and room was never what they lacked.
    Moved,
}

impl Ending {
    /// `after` is the snapshot as the run has left it.
    pub(crate) fn of(
        scenario: &Scenario,
        run: &Simulation,
        after: &Snapshot,
    ) -> Result<Self, Error> {
        let before = &scenario.snapshot;
        let namespaces = scenario.scope.budgets.iter().map(|budget| &budget.key.namespace);
        let budgets = Budgets::of(before, namespaces)?;
        let (mut players, mut contenders) = (BTreeMap::new(), Vec::new());
        let mut counted = BTreeMap::<_, BTreeSet<_>>::new();
        for name in run.meters.keys().filter(|name| !scenario.pruned.contains(name)) {
            let (player, contention) = Player::of(scenario, run, after, &budgets, name)?;
            for budget in &player.budgets {
                counted.entry(budget.clone()).or_default().insert(name.clone());
            }
            contenders.extend(contention.map(|contention| (contention, player.size, name.clone())));
            players.insert(name.clone(), player);
        }
        contenders.sort();
        let owned: BTreeSet<_> =
            players.values().flat_map(|player| &player.pods).map(|pod| &pod.pod.meta.key).collect();
        let loose = run.world.api().all(Kind::POD).filter(|pod| !owned.contains(&pod.key));
        let specs = players.values().flat_map(|player| &player.specs);
        let priorities = scenario
            .pods
            .iter()
            .map(|pod| &pod.spec)
            .chain(specs.clone())
            .map(|spec| spec.priority);
        Ok(Self {
            is_room_short: contenders.first().is_some_and(|(first, ..)| *first < Contention::Moved),
            contenders: contenders.into_iter().map(|(.., name)| name).collect(),
            loose_pods: loose.filter_map(|pod| after.pods.get(&pod.key).cloned()).collect(),
            room: Room::beside(scenario, after.pods.values().map(|pod| &**pod)),
            anti_affinities: anti_affinities(after.pods.values().map(|pod| &pod.spec).chain(specs)),
            new_nodes: run.new_nodes.clone(),
            lowest_priority: priorities.min(),
            players,
            budgets,
            counted,
        })
    }

    /// Whether a workload could preempt a played pod, and so bears on all of them.
    pub(crate) fn may_preempt(&self, name: &ObjectRef) -> bool {
        let mut specs = self.players.get(name).into_iter().flat_map(|player| &player.specs);
        specs.any(|spec| !spec.never_preempts && Some(spec.priority) > self.lowest_priority)
    }

    /// The played pods of no workload that have found no node.
    pub(crate) fn pending_loose_pods(&self) -> impl Iterator<Item = ObjectRef> {
        let pending = self.loose_pods.iter().filter(|pod| !pod.pod.is_bound);
        pending.map(|pod| ObjectRef { kind: Kind::POD, key: pod.pod.meta.key.clone() })
    }

    /// These workloads, and all that share a budget with one of them.
    pub(crate) fn with_budget_mates(&self, workloads: &[&ObjectRef]) -> BTreeSet<ObjectRef> {
        let (mut names, mut budgets) = (BTreeSet::new(), BTreeSet::new());
        let mut waiting: Vec<_> = workloads.iter().copied().cloned().collect();
        while let Some(name) = waiting.pop() {
            let own = self.players.get(&name).into_iter().flat_map(|player| &player.budgets);
            let new = own.filter(|budget| budgets.insert(*budget));
            waiting.extend(new.filter_map(|budget| self.counted.get(budget)).flatten().cloned());
            names.insert(name);
        }
        names
    }

    /// The others that a workload's fix must be tried with: enough to take all the room that it
    /// could free, and as many of those that an affinity or a claim ties to it.
    pub(crate) fn companions(
        &self,
        scenario: &Scenario,
        name: &ObjectRef,
        is_in_quota: bool,
    ) -> Companions<'_> {
        let Some(own) = self.players.get(name) else { return Companions::default() };
        let hosts: BTreeSet<_> = own.pods.iter().filter_map(|pod| pod.bound_node()).collect();
        let hosts: Vec<_> =
            hosts.into_iter().filter_map(|node| scenario.snapshot.nodes.get(node)).collect();
        let shares_room = |other: &ObjectRef, player: &Player| match is_in_quota {
            true => other.key.namespace == name.key.namespace,
            false => {
                let selects = |node| player.specs.iter().any(|spec| spec.constraints.selects(node));
                hosts.is_empty() || hosts.iter().any(|host| selects(&host.info.node))
            }
        };
        let is_tied = |_: &ObjectRef, player: &Player| {
            own.selects(player) || player.selects(own) || !own.claims.is_disjoint(&player.claims)
        };
        let fewest = if self.is_room_short { FEWEST_COMPETITORS } else { 0 };
        let mut names = outweighing(own.size, fewest, self.contenders_beside(name, &shares_room));
        let is_sample = self.is_room_short
            && self.contenders_beside(name, &shares_room).nth(names.len()).is_some();
        names.extend(outweighing(own.size, 0, self.contenders_beside(name, &is_tied)));
        Companions { names, is_sample }
    }

    fn contenders_beside(
        &self,
        name: &ObjectRef,
        is_of_kind: impl Fn(&ObjectRef, &Player) -> bool,
    ) -> impl Iterator<Item = (&ObjectRef, &Player)> {
        let all = self.contenders.iter().filter_map(|other| self.players.get_key_value(other));
        all.filter(move |(other, player)| *other != name && is_of_kind(other, player))
    }
}

/// The first of these workloads, until there are `fewest`, and together they would take more than `size`.
fn outweighing<'a>(
    size: Size,
    fewest: usize,
    others: impl Iterator<Item = (&'a ObjectRef, &'a Player)>,
) -> Vec<&'a ObjectRef> {
    let (mut left, mut found) =
        (size.map(|amount| amount.saturating_add(amount.signum())), Vec::new());
    for (name, Player { appetite, .. }) in others {
        if found.len() < fewest
            || left.iter().zip(appetite).any(|(left, own)| *left > 0 && *own > 0)
        {
            left = combine(left, *appetite, i128::saturating_sub);
            found.push(name);
        } else if left.iter().all(|amount| *amount <= 0) {
            break;
        }
    }
    found
}

impl Player {
    fn of(
        scenario: &Scenario,
        run: &Simulation,
        after: &Snapshot,
        budgets: &Budgets,
        name: &ObjectRef,
    ) -> Result<(Self, Option<Contention>), Error> {
        let (meter, workload) = (&run.meters[name], run.workload(name)?);
        let old: Vec<_> = scenario.snapshot.pods_of(&meter.history).map(|(pod, _)| pod).collect();
        let pods =
            after.pods_of(&meter.history).filter_map(|(pod, _)| after.pods.get(&pod.pod.meta.key));
        let pods: Vec<_> = pods.cloned().collect();
        let mut template = workload.scheduling_spec();
        template.priority = scenario.snapshot.priority_of(&workload)?;
        let specs: Vec<_> = meter.specs.values().cloned().chain([Arc::new(template)]).collect();

        let largest =
            specs.iter().fold(Size::default(), |all, spec| combine(all, size_of(spec), Ord::max));
        let wanted = largest.map(|amount| amount.saturating_mul(workload.wanted.into()));
        let size = combine(wanted, placed(old.iter().copied()), Ord::max);
        let lacking = combine(wanted, placed(pods.iter().map(|pod| &**pod)), |wanted, has| {
            (wanted - has).max(0)
        });
        let reasons =
            || pods.iter().flat_map(|pod| &pod.fit_error).flat_map(|error| error.reasons());
        let lacks_room = matches!(run.waiting(name), Some(Waiting::Refused(_)))
            || reasons().any(|reason| matches!(reason, Insufficient(_) | TooManyPods | NodePorts));
        let contention = match lacks_room {
            true if lacking != Size::default() => Some(Contention::Grows),
            true => Some(Contention::Waits),
            false if reasons().next().is_some() => Some(Contention::Moved),
            false if meter.was_refused || !meter.crowded.is_empty() => Some(Contention::Waited),
            false => (meter.created > 0).then_some(Contention::Moved),
        };

        let labels = workload.pod_labels();
        let all_labels = old.iter().map(|pod| &pod.pod.meta.labels).chain([&labels]);
        let selecting =
            all_labels.flat_map(|labels| budgets.selecting(&name.key.namespace, labels));
        let played = selecting
            .map(|(budget, _)| budget)
            .filter(|budget| scenario.scope.budgets.contains(budget));
        let player = Self {
            budgets: played.cloned().collect(),
            claims: workload.pod.spec.claims().map(|claim| name.key.sibling(claim)).collect(),
            most_pods: workload.wanted.max(meter.peak_pods),
            appetite: if contention == Some(Contention::Grows) { lacking } else { size },
            labels,
            pods,
            specs,
            size,
        };
        Ok((player, contention))
    }

    fn selects(&self, other: &Self) -> bool {
        self.specs.iter().flat_map(|spec| hard_terms(spec)).any(|term| term.selects(&other.labels))
    }
}

fn size_of(spec: &PodSchedulingSpec) -> Size {
    let requests = requests_of(&spec.resources);
    [1, requests.cpu.nanos(), requests.memory.nanos()]
}

/// What those of these pods take that have a node.
fn placed<'a>(pods: impl Iterator<Item = &'a SnapshotPod>) -> Size {
    let sizes = pods.filter(|pod| pod.pod.is_bound).map(|pod| size_of(&pod.spec));
    sizes.fold(Size::default(), |all, size| combine(all, size, i128::saturating_add))
}

fn combine(one: Size, other: Size, how: fn(i128, i128) -> i128) -> Size {
    std::array::from_fn(|at| how(one[at], other[at]))
}
