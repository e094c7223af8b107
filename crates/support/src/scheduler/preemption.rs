//! Carries a preemption out. The preemptor's decision marks each victim, and the victim's own
//! decision deletes it, so that the event is the victim's.

use std::collections::HashMap;

use rollcall_engine::{Context, Decision, Event, Setup, Verb, Write};
use rollcall_objects::pod::PodInfo;
use rollcall_objects::policy::DISRUPTION_BUDGETS;
use rollcall_objects::{Kind, Text};
use rollcall_scheduler::{Candidate, FitError};

use super::{NAME, Scheduler};
use crate::views::{KUBELET_PODS, KubeletPod};

/// The reason of a victim's `DisruptionTarget` condition.
pub(super) const PREEMPTED: &str = "PreemptionByScheduler";

/// The message of each victim's event, by the victim's UID.
#[derive(Default)]
pub(super) struct Victims(HashMap<Text, String>);

impl Victims {
    pub(super) fn set_up(setup: &mut Setup<'_, Scheduler>) {
        setup.write(Kind::POD, &[Verb::Delete]);
        setup.read(DISRUPTION_BUDGETS);
        setup.watch(KUBELET_PODS, |change, wake| {
            let Some(meta) = change.states().next().map(|pod| &pod.meta) else { return };
            let Self(victims) = &mut wake.controller.victims;
            if change.new.as_ref().is_none_or(|pod| pod.meta.deleting) {
                victims.remove(&meta.uid);
            } else if victims.contains_key(&meta.uid) {
                wake.subjects.get(&meta.key).map(|victim| wake.subject(victim));
            }
        });
    }

    /// Whether a pod has been chosen, and is not terminating yet.
    pub(super) fn contains(&self, pod: &KubeletPod) -> bool {
        self.0.contains_key(&pod.meta.uid)
    }

    /// The writes of the preemptor's decision.
    pub(super) fn mark(
        &mut self,
        preemptor: &PodInfo,
        Candidate { node, victims, .. }: &Candidate,
        context: &Context<'_>,
    ) -> Vec<Write> {
        let event = format!("Preempted by pod {} on node {node}", preemptor.meta.uid);
        let message = format!("{NAME}: preempting to accommodate a higher priority pod");
        let victims =
            victims.iter().filter_map(|key| context.cluster.objects(KUBELET_PODS).get(key));
        let writes = victims.filter(|victim| !victim.meta.deleting).filter_map(|victim| {
            let is_new = self.0.insert(victim.meta.uid.clone(), event.clone()).is_none();
            // One that an earlier scheduler has marked will not change, so nothing would wake it.
            let delete = || is_new.then(|| Write::delete(Kind::POD, &victim.meta));
            victim.mark_as_disrupted(PREEMPTED, &message, context.now).or_else(delete)
        });
        writes.collect()
    }

    /// What is left of a preemption: its victims that have yet to be deleted, if there are any.
    pub(super) fn rest_of(
        &self,
        mut candidate: Candidate,
        context: &Context<'_>,
    ) -> Option<Candidate> {
        let pods = context.cluster.objects(KUBELET_PODS);
        candidate.victims.retain(|key| pods.get(key).is_some_and(|pod| self.contains(pod)));
        (!candidate.victims.is_empty()).then_some(candidate)
    }

    /// The decision about a victim, once it has been marked.
    pub(super) fn delete_if_marked(
        &self,
        pod: &PodInfo,
        context: &Context<'_>,
    ) -> Option<Decision<FitError>> {
        let event = self.0.get(&pod.meta.uid)?;
        let victim = context.cluster.objects(KUBELET_PODS).get(&pod.meta.key)?;
        victim.is_disrupted_for(PREEMPTED).then(|| Decision {
            warning: Some(Event::normal("Preempted", event.clone())),
            ..Decision::write([Write::delete(Kind::POD, &pod.meta)])
        })
    }
}
