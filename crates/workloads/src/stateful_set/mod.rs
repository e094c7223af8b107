//! Keeps numbered pods, each with its own name and claims, and replaces them from the highest down.
//!
//! `roster` and `members` are the pods by ordinal, and `steps` and `update` what happens to them next. `storage`
//! makes their claims, and says through owner references when the garbage collector may take them.

mod member_pod;
mod members;
mod revisions;
mod roster;
mod steps;
mod stock;
mod storage;
mod update;

use std::collections::BTreeMap;

use rollcall_engine::{Change, Context, Controller, Setup, Verb, Wake, Write};
use rollcall_objects::apps::{
    CONTROLLER_REVISIONS, ControllerRevision, STATEFUL_SETS, StatefulSet, StatefulSetStatus,
};
use rollcall_objects::pod::{PODS, Pod, PodTemplate};
use rollcall_objects::storage::CLAIM_METADATA;
use rollcall_objects::{Kind, ObjectMeta, Source, Text};
use serde_json::json;

use self::members::Members;
pub(crate) use self::roster::ordinal_of;
use self::roster::{Roster, split_name};
use crate::Waiting;
use crate::common::history::History;
use crate::common::pods::refusal;
use crate::common::{ControllerRefManager, FailureBackoff, Owner, OwnerChanges, pods};
use crate::invalid::Invalid;
use crate::release::{Allowance, Subject};
use crate::revisions::ControllerRevisions;
use crate::waiting::Decision;

pub(crate) struct StatefulSetController {
    /// See [`crate::Settings::mimics_stock`].
    pub(crate) mimics_stock: bool,
    /// Whether the controller `rollout` runs beside it, and is to be obeyed.
    pub(crate) has_guard: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    pod_refs: ControllerRefManager,
    revision_refs: ControllerRefManager,
    roster: Option<Roster>,
    /// By ordinal, for those that have any.
    backoff: BTreeMap<u32, FailureBackoff>,
    /// The revision that the template last had, in case that is deleted.
    revision: Option<Text>,
    /// The template that those two are about.
    template: Option<PodTemplate>,
}

impl Controller for StatefulSetController {
    type Subject = StatefulSet;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "statefulset-controller"
    }

    fn subjects(&self) -> Source<StatefulSet> {
        STATEFUL_SETS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(PODS, pod_changed);
        setup.watch(CONTROLLER_REVISIONS, revision_changed);
        setup.watch(CLAIM_METADATA, claim_changed);
        setup.write(Kind::STATEFUL_SET, &[Verb::PatchStatus]);
        setup.write(Kind::CONTROLLER_REVISION, &[Verb::Create, Verb::Patch, Verb::Delete]);
        setup.write(Kind::PERSISTENT_VOLUME_CLAIM, &[Verb::Create, Verb::Patch]);
        setup.set_owners(Kind::STATEFUL_SET, Kind::CONTROLLER_REVISION);
        setup.set_owners(Kind::STATEFUL_SET, Kind::PERSISTENT_VOLUME_CLAIM);
        setup.set_owners(Kind::POD, Kind::PERSISTENT_VOLUME_CLAIM);
        pods::set_up(setup, Kind::STATEFUL_SET);
    }

    fn decide(
        &mut self,
        set: &StatefulSet,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision {
        let allowance = Allowance::of(Subject::StatefulSet(set), self.has_guard, context.cluster);
        decide(set, memory, self.mimics_stock, &allowance, context)
            .unwrap_or_else(Invalid::into_decision)
    }
}

fn decide(
    set: &StatefulSet,
    memory: &mut Memory,
    mimics_stock: bool,
    allowance: &Allowance,
    context: &Context<'_>,
) -> Result<Decision, Invalid> {
    let (spec, cluster) = (&set.spec, context.cluster);
    Invalid::check_selector(&spec.selector, &spec.template)?;
    if !matches!(&**spec.strategy(), "RollingUpdate" | "OnDelete" | "Recreate") {
        return Err(Invalid::Strategy(spec.strategy().clone()));
    }
    if memory.template.replace(spec.template.clone()).is_some_and(|old| old != spec.template) {
        memory.backoff.clear();
        memory.revision = None;
    }
    let owner = Owner { kind: Kind::STATEFUL_SET, meta: &set.meta, selector: &spec.selector };
    let history =
        History::new(owner, cluster, |all| ControllerRevisions::of_stateful_set(set, all));
    let roster = Roster::refresh(&mut memory.roster, set, context);
    let members = Members::read(set, owner, roster, &history, context)?;
    if set.meta.deleting {
        let status =
            members.and_then(|it| Write::status(owner.kind, &set.meta, &set.status, &it.status()));
        return Ok(Decision { status, ..Decision::default() });
    }
    let Some(members) = members else {
        let mut record = revisions::record(set, memory.revision.as_ref(), &history, context)?;
        let refused = refusal(context, Kind::CONTROLLER_REVISION);
        record.waiting.get_or_insert(refused.unwrap_or(Waiting::Writing));
        return Ok(record);
    };

    let members = match allowance {
        Allowance::Any | Allowance::Finishing(_) => Some(members),
        Allowance::Undecided => None,
        Allowance::Only(limit) => members.within(limit),
    };
    let Some(members) = members else {
        // The release gets its record only once its revision has the highest number.
        let mut tidying = history.tidy(None, |_| true, context.now);
        let revisions =
            memory.revision_refs.claim_objects(owner, cluster, CONTROLLER_REVISIONS, |_| true);
        tidying.writes.extend(revisions.all());
        return Ok(Decision { waiting: Some(Waiting::Held), ..tidying });
    };

    let is_member = |pod: &Pod| Some(ordinal_of(set, &pod.meta).is_some());
    let OwnerChanges { adoptions, releases } =
        memory.pod_refs.claim_objects_with(owner, cluster, PODS, is_member, |_, _| json!({}));
    // An orphan counts in the order of the pods, so it is adopted before any comes or goes.
    let mut decision = if adoptions.is_empty() {
        steps::next(&members, &memory.backoff, mimics_stock)?
    } else {
        Decision::write(adoptions)
    };
    decision.writes.extend(releases);
    let revisions =
        memory.revision_refs.claim_objects(owner, cluster, CONTROLLER_REVISIONS, |_| true);
    decision.writes.extend(revisions.all());
    if !decision.writes.is_empty() {
        let refused = [Kind::POD, Kind::PERSISTENT_VOLUME_CLAIM]
            .into_iter()
            .find_map(|kind| refusal(context, kind));
        decision.waiting = refused.or(Some(Waiting::Writing));
    }
    let status = members.status();
    memory.revision = Some(status.update_revision.clone());
    let summary =
        |it: &StatefulSetStatus| (it.observed_generation, it.ready_replicas, it.available_replicas);
    let is_used = |revision: &str| {
        set.status.current_revision == revision
            || members.has_pod_of(revision)
            || allowance.keeps(revision)
    };
    let tidying = history.tidy(spec.revision_history_limit, is_used, context.now);
    decision.writes.extend(tidying.writes);
    roster.unchecked = steps::still_unchecked(&members);
    Ok(Decision {
        status: Write::status(owner.kind, &set.meta, &set.status, &status)
            .map(|write| write.routine_if(summary(&set.status) == summary(&status))),
        revisit: roster
            .next_available()
            .into_iter()
            .chain(decision.revisit)
            .chain(tidying.revisit)
            .min(),
        ..decision
    })
}

fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, StatefulSetController>) {
    ControllerRefManager::route(
        change,
        wake,
        |set| &set.spec.selector,
        |memory| &mut memory.pod_refs,
    );
    let (Some(pod), now) = (change.states().next(), wake.now) else { return };
    for (state, step) in
        [(&change.old, Roster::remove as fn(&mut _, _, &_)), (&change.new, Roster::add)]
    {
        if let Some(state) = state
            && let Some((set, Memory { roster: Some(roster), .. })) =
                wake.controller_of(&state.meta)
            && let Some(ordinal) = ordinal_of(set, &state.meta)
        {
            step(roster, ordinal, state);
        }
    }
    // Whoever owns it, it may hold the name that a set is waiting for.
    let key = split_name(&pod.meta.key.name).map(|(name, _)| pod.meta.key.sibling(name));
    if let Some(set) = key.and_then(|key| wake.subjects.get(&key)) {
        let memory = wake.subject(set);
        let wanted = ordinal_of(set, &pod.meta).filter(|it| set.spec.ordinals().contains(it));
        if let Some(ordinal) = wanted.filter(|_| pod.meta.is_controlled_by(&set.meta)) {
            let mut backoff = memory.backoff.remove(&ordinal).unwrap_or_default();
            backoff.observe(change, &set.spec.selector, now);
            if !backoff.is_clear() {
                memory.backoff.insert(ordinal, backoff);
            }
        }
    }
}

fn revision_changed(
    change: &Change<ControllerRevision>,
    wake: &mut Wake<'_, StatefulSetController>,
) {
    ControllerRefManager::route(
        change,
        wake,
        |set| &set.spec.selector,
        |memory| &mut memory.revision_refs,
    );
    for revision in change.states() {
        wake.controller_of(&revision.meta);
    }
}

/// A claim is named `<template>-<set>-<ordinal>`, and either of the first two may hold dashes.
fn claim_changed(change: &Change<ObjectMeta>, wake: &mut Wake<'_, StatefulSetController>) {
    let Some(key) = change.states().next().map(|claim| &claim.key) else { return };
    let Some((stem, ordinal)) = split_name(&key.name) else { return };
    for (dash, _) in stem.match_indices('-') {
        if let Some(set) = wake.subjects.get(&key.sibling(&stem[dash + 1..])) {
            wake.subject(set).roster.iter_mut().for_each(|roster| roster.touch(ordinal));
        }
    }
}
