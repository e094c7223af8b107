//! Keeps one pod on each node that qualifies, and replaces them node by node.
//!
//! `node_state` works out what one node needs. `node_states` keeps that for every node, and works
//! it out again only for those that changed. `update` picks the pods to replace, within the limits.

mod canary;
mod daemon_pod;
mod node_state;
mod node_states;
mod stock;
mod update;

use std::sync::Arc;

use rollcall_engine::{Change, Context, Controller, Setup, Verb, Wake, Write};
use rollcall_objects::apps::{
    CONTROLLER_REVISIONS, ControllerRevision, DAEMON_SETS, DaemonSet, DaemonSetStatus,
};
use rollcall_objects::node::{NODES, Node, RUNTIME_CLASSES, RuntimeClass};
use rollcall_objects::pod::{PODS, Pod, PodTemplate};
use rollcall_objects::{Key, Kind, Source};

use self::canary::{Canary, Choice};
use self::node_state::NodeRules;
use self::node_states::NodeStates;
use self::update::{Moves, Update};
use crate::Waiting;
use crate::common::history::History;
use crate::common::pods::{LARGEST_DELETION_BATCH, refusal};
use crate::common::{ControllerRefManager, Owner, OwnerChanges, pods};
use crate::invalid::Invalid;
use crate::limits::RollingLimits;
use crate::release::{Allowance, Subject};
use crate::revisions::ControllerRevisions;
use crate::waiting::Decision;

pub(crate) struct DaemonSetController {
    /// See [`crate::Settings::mimics_stock`].
    pub(crate) mimics_stock: bool,
    /// Whether the controller `rollout` runs beside it, and is to be obeyed.
    pub(crate) has_guard: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pod_refs: ControllerRefManager,
    revision_refs: ControllerRefManager,
    nodes: Option<NodeStates>,
    choice: Option<Choice>,
    /// The RuntimeClass that this template names.
    runtime_class: Option<(PodTemplate, Option<Key>)>,
}

impl Memory {
    fn runtime_class(&mut self, template: &PodTemplate) -> Result<Option<Key>, Invalid> {
        if self.runtime_class.as_ref().is_none_or(|(known, _)| known != template) {
            let name = template.node_constraints()?.runtime_class_name;
            self.runtime_class = Some((template.clone(), name.map(Key::cluster_scoped)));
        }
        Ok(self.runtime_class.as_ref().and_then(|(_, class)| class.clone()))
    }
}

impl Controller for DaemonSetController {
    type Subject = DaemonSet;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "daemonset-controller"
    }

    fn subjects(&self) -> Source<DaemonSet> {
        DAEMON_SETS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(PODS, pod_changed);
        setup.watch(NODES, node_changed);
        setup.watch(CONTROLLER_REVISIONS, revision_changed);
        // A DaemonSet that names no class must not wait for their list.
        setup.listen(RUNTIME_CLASSES, runtime_class_changed);
        setup.write(Kind::RUNTIME_CLASS, &[]);
        setup.set_owners(Kind::DAEMON_SET, Kind::CONTROLLER_REVISION);
        setup.write(Kind::DAEMON_SET, &[Verb::PatchStatus]);
        setup.write(Kind::CONTROLLER_REVISION, &[Verb::Create, Verb::Patch, Verb::Delete]);
        pods::set_up(setup, Kind::DAEMON_SET);
    }

    fn decide(&mut self, set: &DaemonSet, memory: &mut Memory, context: &Context<'_>) -> Decision {
        if set.meta.deleting {
            return Decision::default();
        }
        let allowance = Allowance::of(Subject::DaemonSet(set), self.has_guard, context.cluster);
        decide(set, memory, self.mimics_stock, &allowance, context)
            .unwrap_or_else(Invalid::into_decision)
    }
}

fn decide(
    set: &DaemonSet,
    memory: &mut Memory,
    mimics_stock: bool,
    allowance: &Allowance,
    context: &Context<'_>,
) -> Result<Decision, Invalid> {
    let (spec, cluster) = (&set.spec, context.cluster);
    Invalid::check_selector(&spec.selector, &spec.template)?;
    let owner = Owner { kind: Kind::DAEMON_SET, meta: &set.meta, selector: &spec.selector };
    let history = History::new(owner, cluster, |all| ControllerRevisions::of_daemon_set(set, all));
    let current = history.revisions.current();
    if current.hashes.is_empty() {
        let mut record = history.record(None, &set.annotations, context.now)?;
        let refused = refusal(context, Kind::CONTROLLER_REVISION);
        record.waiting.get_or_insert(refused.unwrap_or(Waiting::Writing));
        return Ok(record);
    }

    let class_key = memory.runtime_class(&spec.template)?;
    let class = class_key.as_ref().and_then(|key| cluster.objects(RUNTIME_CLASSES).get(key));
    let (obeyed, ignored) = if mimics_stock { (None, class) } else { (class, None) };
    let scheduling = obeyed.map(|class| class.scheduling.clone()).unwrap_or_default();
    let mut rules = NodeRules::of(set, current, scheduling)?;
    memory.choice.take_if(|_| allowance.limit().is_none());
    if let Some(limit) = allowance.limit() {
        rules.canary =
            Canary::of(set, &rules, limit, &history.revisions, &mut memory.choice, cluster)?
                .map(Box::new);
    }
    if rules.canary.is_none() && matches!(allowance, Allowance::Undecided | Allowance::Only(_)) {
        // The release gets its record only once its revision has the highest number.
        let mut tidying = history.tidy(None, |_| true, context.now);
        let revisions =
            memory.revision_refs.claim_objects(owner, cluster, CONTROLLER_REVISIONS, |_| true);
        tidying.writes.extend(revisions.all());
        return Ok(Decision { waiting: Some(Waiting::Held), ..tidying });
    }
    let nodes = NodeStates::refresh(&mut memory.nodes, rules, owner, context)?;
    let limits = RollingLimits::of_daemon_set(&spec.update_strategy, nodes.counts().desired)?;
    let OwnerChanges { adoptions: mut writes, releases } =
        memory.pod_refs.claim_objects(owner, cluster, PODS, |_| true);
    // The class may only be too new for its watch, and would have us choose other nodes.
    let unseen_class = class_key.as_ref().filter(|_| class.is_none());
    let after_reading_class = |write: Write| match unseen_class {
        Some(key) => write.after_reading(Kind::RUNTIME_CLASS, key.clone()),
        None => write,
    };
    // Until it is settled which pods are ours, we might double one.
    let mut limit = None;
    if writes.is_empty() {
        let update = if mimics_stock { stock::update } else { Update::of }(nodes, limits);
        writes = pod_writes(nodes.rules(), owner, update::moves(nodes, update), context);
        writes = writes.into_iter().map(after_reading_class).collect();
        // While pods are going, an older revision may be about to fall out of use.
        limit = spec.revision_history_limit.filter(|_| writes.is_empty());
    }
    let tidying =
        history.tidy(limit, |hash| nodes.has_pod_of(hash) || allowance.keeps(hash), context.now);
    writes.extend(tidying.writes);
    writes.extend(releases);
    writes.extend(
        memory.revision_refs.claim_objects(owner, cluster, CONTROLLER_REVISIONS, |_| true).all(),
    );

    let (stored, status) = (&set.status, status(set, nodes));
    let summary =
        |it: &DaemonSetStatus| (it.observed_generation, it.number_ready, it.number_available);
    let is_routine = summary(stored) == summary(&status);
    let writing = (!writes.is_empty()).then_some(Waiting::Writing);
    Ok(Decision {
        status: Write::status(owner.kind, &set.meta, &set.status, &status)
            .map(|write| after_reading_class(write.routine_if(is_routine))),
        waiting: refusal(context, Kind::POD)
            .filter(|_| writing.is_some())
            .or(writing)
            .or_else(|| {
                stock::pod_without_runtime(set, ignored?, &history.revisions.current(), context)
            })
            .or_else(|| update::waiting(nodes, limits)),
        revisit: nodes.next_deadline().into_iter().chain(tidying.revisit).min(),
        writes,
        ..Decision::default()
    })
}

fn pod_writes(
    rules: &NodeRules,
    owner: Owner<'_>,
    Moves { deletions, creations }: Moves<'_>,
    context: &Context<'_>,
) -> Vec<Write> {
    // The remembered copy of a pod misses changes that no view keeps, and so has an old version.
    let fresh = deletions
        .filter_map(|(pod, node)| Some((context.cluster.objects(PODS).get(&pod.meta.key)?, node)));
    let deletions =
        fresh.take(LARGEST_DELETION_BATCH).map(|(pod, node)| daemon_pod::delete(pod, node));
    let nodes = pods::next_batch(creations, context.slow_start_batch_size(), |node| {
        context.creation_refused_at(Kind::POD, node)
    });
    let (new, stable): (Vec<_>, Vec<_>) =
        nodes.into_iter().partition(|node| rules.stable_for(node).is_none());
    let stable =
        rules.canary.iter().flat_map(|canary| daemon_pod::create(&canary.stable, owner, &stable));
    deletions.chain(daemon_pod::create(rules, owner, &new)).chain(stable).collect()
}

fn status(set: &DaemonSet, nodes: &NodeStates) -> DaemonSetStatus {
    let counts = nodes.counts();
    DaemonSetStatus {
        observed_generation: set.meta.generation,
        desired_number_scheduled: counts.desired,
        current_number_scheduled: counts.scheduled,
        updated_number_scheduled: counts.updated,
        number_ready: counts.ready,
        number_available: counts.available,
        number_unavailable: counts.desired - counts.available,
        number_misscheduled: counts.misscheduled,
        collision_count: set.status.collision_count,
    }
}

fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, DaemonSetController>) {
    ControllerRefManager::route(
        change,
        wake,
        |set| &set.spec.selector,
        |memory| &mut memory.pod_refs,
    );
    for pod in change.states() {
        if let Some((_, memory)) = wake.controller_of(&pod.meta) {
            memory.choice.take_if(|choice| choice.is_outdated_by(change));
        }
    }
    let now = wake.now;
    if let Some(old) = &change.old
        && let Some((_, Memory { nodes: Some(nodes), .. })) = wake.controller_of(&old.meta)
    {
        nodes.remove(old);
        if change.new.is_none() {
            nodes.observe(change, now);
        }
    }
    if let Some(new) = &change.new
        && let Some((_, Memory { nodes: Some(nodes), .. })) = wake.controller_of(&new.meta)
    {
        nodes.add(new);
        nodes.observe(change, now);
    }
}

fn node_changed(change: &Change<Node>, wake: &mut Wake<'_, DaemonSetController>) {
    let Some(node) = change.states().next() else { return };
    for set in wake.subjects.iter() {
        let memory = wake.subject(set);
        memory.choice = None;
        if let Some(nodes) = &mut memory.nodes {
            nodes.touch(&node.meta.key.name);
        }
    }
}

fn runtime_class_changed(change: &Change<RuntimeClass>, wake: &mut Wake<'_, DaemonSetController>) {
    if change.states().any(|class| class.scheduling != Default::default()) {
        wake.subjects.iter().for_each(|set| _ = wake.subject(set));
    }
}

fn revision_changed(change: &Change<ControllerRevision>, wake: &mut Wake<'_, DaemonSetController>) {
    ControllerRefManager::route(
        change,
        wake,
        |set| &set.spec.selector,
        |memory| &mut memory.revision_refs,
    );
    for revision in change.states() {
        // Like stock, leave a new copy of the current revision for a later decision: clients that
        // make one expect both to stay for a moment.
        let is_copy = |set: &&Arc<DaemonSet>| {
            change.old.is_none()
                && revision
                    .template
                    .as_ref()
                    .is_some_and(|it| it.equal_ignore_hash(&set.spec.template))
        };
        if let Some(set) = wake.subjects.controller_of(&revision.meta).filter(|set| !is_copy(set)) {
            wake.subject(set);
        }
    }
}
