//! Moves a Deployment's pods from one template to the next, by sizing its ReplicaSets.
//!
//! Each decision takes the first of these steps that has something to write:
//!
//! 1. adopt and release ReplicaSets;
//! 2. bring the current set's revision and annotations up to date;
//! 3. roll back, if the deprecated annotation asks for it;
//! 4. spread a change of `replicas` over the sets (all that a paused Deployment does);
//! 5. follow the strategy.
//!
//! Only when no step is left does it report a status, so whoever sees `observedGeneration` also
//! sees that generation's ReplicaSets.

mod annotations;
mod budget;
mod evidence;
mod recreate;
mod revisions;
mod rollback;
mod rolling;
mod scaling;
mod status;
mod writes;

use rollcall_engine::{Change, Context, Controller, Notice, Setup, Verb, Wake, Write};
use rollcall_objects::{
    DEPLOYMENTS, DeleteOptions, Deployment, Kind, PODS, Pod, REPLICA_SETS, ReplicaSet, Source,
    Strategy, TEMPLATE_HASH_LABEL,
};

use self::budget::Budget;
use self::revisions::Revisions;
use crate::Waiting;
use crate::common::{Claims, Decision, Invalid, Owner, naming, pods};

pub(crate) struct Deployments;

/// Everything that a decision about one Deployment rests on.
struct Rollout<'a> {
    deployment: &'a Deployment,
    owner: Owner<'a>,
    budget: Budget,
    sets: Revisions<'a>,
    context: &'a Context<'a>,
}

/// What a Deployment does next.
enum Step {
    Write(Vec<Write>),
    Wait(Waiting),
    /// The ReplicaSets have their final sizes.
    Rest,
}

impl Controller for Deployments {
    type Subject = Deployment;
    type Memory = Claims;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "deployment-controller"
    }

    fn subjects(&self) -> Source<Deployment> {
        DEPLOYMENTS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(REPLICA_SETS, set_changed);
        setup.watch(PODS, pod_changed);
        pods::watch_quotas(setup);
        setup.write(Kind::DEPLOYMENT, &[Verb::Patch, Verb::PatchStatus]);
        setup.write(Kind::REPLICA_SET, &[Verb::Create, Verb::Patch, Verb::Delete]);
    }

    fn decide(
        &mut self,
        deployment: &Deployment,
        claims: &mut Claims,
        context: &Context<'_>,
    ) -> Decision {
        Rollout::new(deployment, context)
            .map_or_else(Invalid::into_decision, |it| it.decide(claims))
    }
}

impl<'a> Rollout<'a> {
    fn new(deployment: &'a Deployment, context: &'a Context<'a>) -> Result<Self, Invalid> {
        let spec = &deployment.spec;
        Invalid::check_selector(&spec.selector, &spec.template)?;
        let owner =
            Owner { kind: Kind::DEPLOYMENT, meta: &deployment.meta, selector: &spec.selector };
        let sets = Revisions::read(deployment, owner, context.cluster);
        Invalid::check_hash(&spec.selector, &spec.template, TEMPLATE_HASH_LABEL, &sets.hash)?;
        Ok(Self { deployment, owner, budget: Budget::of(spec)?, sets, context })
    }

    fn decide(&self, claims: &mut Claims) -> Decision {
        let claims = claims.writes(self.owner, self.context.cluster, REPLICA_SETS, |_| true);
        if let Some(pause) = self.collision_pause().filter(|_| claims.is_empty()) {
            return pause;
        }
        let step = if claims.is_empty() { self.next_step() } else { Step::Write(claims) };
        let waiting = match step {
            Step::Write(writes) => return self.while_writing(writes),
            Step::Wait(waiting) => Some(waiting),
            Step::Rest => None,
        };

        // If it is our view of the pods that is behind, no change of a set will end the wait.
        let recount = matches!(waiting, Some(Waiting::ReplicaSetStatus))
            .then(|| self.context.now.plus_seconds(1));
        let report = status::report(self);
        let (available, wanted) = (report.status.available_replicas, self.budget.replicas);
        let unfinished =
            (!report.is_complete).then_some(Waiting::Availability { available, wanted });
        let refused = report.replica_failure().map(|cause| Waiting::Refused(cause.to_string()));
        Decision {
            writes: if self.may_prune(report.is_complete) { self.prune() } else { Vec::new() },
            status: writes::status(self, &report.status),
            waiting: refused.or(waiting).or(unfinished),
            revisit: report.deadline.into_iter().chain(recount).min(),
            warning: self.drift(),
        }
    }

    fn collision_pause(&self) -> Option<Decision> {
        let name = self.sets.current.is_none().then(|| writes::key_for_current(self))?;
        let holder = self.context.cluster.objects(REPLICA_SETS).get(&name)?;
        naming::collision_pause(
            &holder.meta,
            self.deployment.status.collision_count,
            self.context.now,
        )
    }

    /// A set that is current by its hash alone was altered, by a webhook or by hand.
    fn drift(&self) -> Option<Notice> {
        let template = &self.deployment.spec.template;
        let set = self.sets.current.filter(|set| !set.spec.template.means_the_same_as(template))?;
        let name = &set.meta.key.name;
        let message = format!(
            "The template of replica set {name} was altered; unless a webhook does that, restart the rollout to restore it"
        );
        Some(Notice::warning("TemplateAltered", message))
    }

    fn while_writing(&self, writes: Vec<Write>) -> Decision {
        let refusal = self.context.creation_refusal(Kind::REPLICA_SET);
        Decision {
            status: refusal.and_then(|failure| status::creation_refused(self, failure)),
            waiting: Some(
                refusal.map_or(Waiting::Writing, |it| Waiting::Refused(it.message.clone())),
            ),
            warning: self.drift(),
            ..Decision::write(writes)
        }
    }

    fn next_step(&self) -> Step {
        let spec = &self.deployment.spec;
        if self.deployment.meta.deleting {
            return Step::Rest;
        }
        if let Some(write) = writes::refresh_current(self) {
            return Step::Write(vec![write]);
        }
        if spec.paused {
            return scaling::step(self).unwrap_or(Step::Wait(Waiting::Paused));
        }
        if let Some(write) = rollback::step(self) {
            return Step::Write(vec![write]);
        }
        if self.recreates() {
            // It sizes the current set outright and empties the rest, so there is nothing to spread.
            return recreate::step(self);
        }
        let scaling = scaling::is_pending(self).then(|| scaling::step(self));
        scaling.flatten().unwrap_or_else(|| rolling::step(self))
    }

    fn recreates(&self) -> bool {
        self.deployment.spec.strategy == Strategy::Recreate
    }

    fn may_prune(&self, is_complete: bool) -> bool {
        // A rollback that waits for the pause to end may need any of the old sets.
        let awaits_rollback = rollback::target(self.deployment).is_some();
        (is_complete || self.deployment.spec.paused)
            && !awaits_rollback
            && !self.deployment.meta.deleting
    }

    fn prune(&self) -> Vec<Write> {
        let expired = self.sets.expired(self.deployment.spec.revision_history_limit);
        expired
            .iter()
            .map(|set| {
                Write::delete_unchanged(Kind::REPLICA_SET, &set.meta, DeleteOptions::default())
            })
            .collect()
    }
}

fn set_changed(change: &Change<ReplicaSet>, wake: &mut Wake<'_, Deployments>) {
    Claims::route(change, wake, |deployment| &deployment.spec.selector, |claims| claims);
    for set in change.states() {
        wake.controller_of(&set.meta);
    }
}

/// A pod that is being deleted has left its ReplicaSet's status, yet Recreate waits for its end.
fn pod_changed(change: &Change<Pod>, wake: &mut Wake<'_, Deployments>) {
    let Some(old) = change.old.as_ref().filter(|old| !old.is_finished()) else { return };
    let has_left = change
        .new
        .as_ref()
        .is_none_or(|new| new.is_finished() || new.meta.owners != old.meta.owners);
    if has_left
        && let Some(set) = wake.cluster.objects(REPLICA_SETS).controller_of(&old.meta)
        && let Some(deployment) = wake.subjects.controller_of(&set.meta)
        && deployment.spec.strategy == Strategy::Recreate
    {
        wake.subject(deployment);
    }
}
