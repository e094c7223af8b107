//! Moves a Deployment's pods from one template to the next, by sizing its ReplicaSets.
//!
//! Each decision takes the first of these steps that has something to write:
//!
//! 1. adopt ReplicaSets;
//! 2. bring the current set's revision and annotations up to date;
//! 3. roll back, if the deprecated annotation asks for it;
//! 4. size the sets for a canary step, if the controller `rollout` sets one;
//! 5. spread a change of `replicas` over the sets (all that a paused Deployment does);
//! 6. follow the strategy.
//!
//! Only when no step is left does it report on a new generation, so whoever sees
//! `observedGeneration` also sees that generation's ReplicaSets.

mod annotations;
mod availability;
mod canary;
mod paused;
mod recreate;
mod replica_sets;
mod rollback;
mod rolling;
mod scaling;
mod status;
mod stock;
mod watches;
mod writes;

use std::collections::BTreeSet;

use rollcall_engine::{Context, Controller, Event, Setup, Verb, Write};
use rollcall_objects::apps::{DEPLOYMENTS, Deployment, REPLICA_SETS, Strategy};
use rollcall_objects::pod::{PODS, TEMPLATE_HASH_LABEL};
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Kind, Source, Text};

pub(crate) use self::paused::{report_failure, size_while_paused};
use self::replica_sets::ReplicaSets;
use self::stock::Stock;
use crate::Waiting;
use crate::common::{ControllerRefManager, Owner, OwnerChanges, naming, pods};
use crate::invalid::Invalid;
use crate::limits::RollingLimits;
use crate::release::{Allowance, Subject, hash_of};
use crate::waiting::Decision;

pub(crate) struct DeploymentController {
    /// See [`crate::Settings::mimics_stock`].
    pub(crate) mimics_stock: bool,
    /// Whether the controller `rollout` runs beside it, and is to be obeyed.
    pub(crate) has_guard: bool,
}

#[derive(Default)]
pub(crate) struct Memory {
    replica_set_refs: ControllerRefManager,
    /// The UIDs of the sets whose template was seen to be edited. `managedFields` show most such
    /// edits for good, but not one that only removes something.
    edited: BTreeSet<Text>,
    /// See [`Stock::has_set_changed`].
    has_set_changed: bool,
}

/// Everything that a decision about one Deployment rests on.
struct Rollout<'a> {
    deployment: &'a Deployment,
    owner: Owner<'a>,
    limits: RollingLimits,
    sets: ReplicaSets<'a>,
    context: &'a Context<'a>,
    /// Present if kube-controller-manager is being mimicked.
    stock: Option<Stock>,
    allowance: Allowance,
}

/// What a Deployment does next.
enum Step {
    Write(Vec<Write>),
    Wait(Waiting),
    /// The ReplicaSets have their final sizes.
    Rest,
}

impl Controller for DeploymentController {
    type Subject = Deployment;
    type Memory = Memory;
    type Wait = Waiting;

    fn name(&self) -> &'static str {
        "deployment-controller"
    }

    fn subjects(&self) -> Source<Deployment> {
        DEPLOYMENTS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.watch(REPLICA_SETS, watches::set_changed);
        setup.watch(PODS, watches::pod_changed);
        pods::watch_quotas(setup);
        setup.set_owners(Kind::DEPLOYMENT, Kind::REPLICA_SET);
        setup.write(Kind::DEPLOYMENT, &[Verb::Patch, Verb::PatchStatus]);
        setup.write(Kind::REPLICA_SET, &[Verb::Create, Verb::Patch, Verb::Delete]);
    }

    fn decide(
        &mut self,
        deployment: &Deployment,
        memory: &mut Memory,
        context: &Context<'_>,
    ) -> Decision {
        let has_set_changed = std::mem::take(&mut memory.has_set_changed);
        let stock = self.mimics_stock.then_some(Stock { has_set_changed });
        let allowance =
            Allowance::of(Subject::Deployment(deployment), self.has_guard, context.cluster);
        let rollout = match Rollout::new(deployment, &memory.edited, context) {
            Ok(rollout) => Rollout { stock, allowance, ..rollout },
            Err(invalid) => return invalid.into_decision(),
        };
        let OwnerChanges { adoptions, releases } = memory.replica_set_refs.claim_objects(
            rollout.owner,
            context.cluster,
            REPLICA_SETS,
            |_| true,
        );
        let mut decision = if adoptions.is_empty() {
            rollout.decide()
        } else {
            Decision { waiting: Some(Waiting::Writing), ..Decision::write(adoptions) }
        };
        decision.writes.extend(releases);
        decision
    }
}

impl<'a> Rollout<'a> {
    fn new(
        deployment: &'a Deployment,
        edited: &BTreeSet<Text>,
        context: &'a Context<'a>,
    ) -> Result<Self, Invalid> {
        let spec = &deployment.spec;
        Invalid::check_selector(&spec.selector, &spec.template)?;
        let owner =
            Owner { kind: Kind::DEPLOYMENT, meta: &deployment.meta, selector: &spec.selector };
        let sets = ReplicaSets::read(deployment, owner, edited, context.cluster);
        Invalid::check_hash(&spec.selector, &spec.template, TEMPLATE_HASH_LABEL, &sets.hash)?;
        Ok(Self {
            deployment,
            owner,
            limits: RollingLimits::of_deployment(spec)?,
            sets,
            context,
            stock: None,
            allowance: Allowance::Any,
        })
    }

    fn decide(&self) -> Decision {
        if let Some(pause) = self.collision_pause() {
            return pause;
        }
        let waiting = match self.next_step() {
            Step::Write(writes) => return self.while_writing(writes),
            Step::Wait(waiting) => Some(waiting),
            Step::Rest => None,
        };

        // If it is our view of the pods that is behind, no change of a set will end the wait.
        let recount = matches!(waiting, Some(Waiting::ReplicaSetStatus))
            .then(|| self.context.now.plus_seconds(1));
        let report = status::report(self);
        let (available, wanted) = (report.status.available_replicas, self.limits.replicas);
        let unfinished =
            (!report.is_complete).then_some(Waiting::Availability { available, wanted });
        let refused =
            report.replica_failure().map(|cause| Waiting::Refused(StatusError::unanswered(cause)));
        Decision {
            writes: if self.may_prune(report.is_complete) { self.prune() } else { Vec::new() },
            status: writes::status(self, &report.status),
            waiting: refused.or(waiting).or(unfinished),
            revisit: report.deadline.into_iter().chain(recount).min(),
            warning: self.drift(),
            ..Decision::default()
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

    /// A set that is current by its hash alone was altered by a webhook.
    fn drift(&self) -> Option<Event> {
        let template = &self.deployment.spec.template;
        let set = self.sets.current.filter(|set| !set.spec.template.equal_ignore_hash(template))?;
        let name = &set.meta.key.name;
        let message = format!(
            "The template of replica set {name} was altered, as by an admission webhook; it stays the current one"
        );
        Some(Event::warning("TemplateAltered", message))
    }

    fn while_writing(&self, writes: Vec<Write>) -> Decision {
        // The refusal of an earlier template's set says nothing of this one's.
        let name = writes::key_for_current(self).name;
        let refused_at = self.context.creation_refused_at(Kind::REPLICA_SET, &name);
        let refusal = refused_at.and(self.context.creation_refusal(Kind::REPLICA_SET));
        Decision {
            status: match refusal {
                Some(failure) => status::creation_refused(self, failure),
                None => self.readiness_news(),
            },
            waiting: Some(refusal.map_or(Waiting::Writing, |it| Waiting::Refused(it.clone()))),
            warning: self.drift(),
            ..Decision::write(writes)
        }
    }

    /// A pod that turns ready lets the rollout go on, and the news of it does not wait for that.
    fn readiness_news(&self) -> Option<Write> {
        let Deployment { meta, status: stored, .. } = self.deployment;
        self.sets.current.filter(|_| stored.observed_generation == meta.generation)?;
        let status = status::report(self).status;
        status::has_readiness_changed(stored, &status).then(|| writes::status(self, &status))?
    }

    fn next_step(&self) -> Step {
        let spec = &self.deployment.spec;
        if self.deployment.meta.deleting {
            return Step::Rest;
        }
        if let Some(write) = writes::refresh_current(self) {
            return Step::Write(vec![write]);
        }
        if let Some(stock) = self.stock {
            return stock.step(self);
        }
        if let Some(write) = rollback::step(self).filter(|_| !spec.paused) {
            return Step::Write(vec![write]);
        }
        if let Some(step) = canary::step(self) {
            return step;
        }
        if spec.paused {
            return scaling::step(self).unwrap_or(Step::Wait(Waiting::Paused));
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
            .filter(|set| !self.allowance.keeps(hash_of(set)))
            .map(|set| {
                Write::delete_unchanged(Kind::REPLICA_SET, &set.meta, DeleteOptions::default())
            })
            .collect()
    }
}
