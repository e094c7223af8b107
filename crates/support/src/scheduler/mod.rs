//! Binds each pod to the emptiest node that its selectors, tolerations and affinities allow.
//!
//! Resources and ports are not considered, and each placement looks at every pod.

mod view;

use std::collections::HashMap;
use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Wake, Write};
use rollcall_objects::{Key, Kind, NODES, Node, Source, TaintEffect, Text};

use self::view::{PlacedPod, Term};

const PLACED_PODS: Source<PlacedPod> = Source::new(Kind::POD);

/// The scheduler.
#[derive(Debug, Default)]
pub struct Scheduler {
    /// The node chosen for each pod, by UID, until the cache shows it bound.
    assumed: HashMap<Text, Text>,
}

/// A pod that takes room, and its node.
type Resident<'a> = (&'a PlacedPod, &'a Node);

impl Controller for Scheduler {
    type Subject = PlacedPod;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "default-scheduler"
    }

    fn subjects(&self) -> Source<PlacedPod> {
        PLACED_PODS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::POD, &[Verb::Bind]);
        setup.watch(NODES, |_, wake| wake_unbound(wake));
        setup.watch(PLACED_PODS, |change, wake| {
            if change.states().any(|pod| pod.constraints.node_name.is_some()) {
                wake_unbound(wake);
            }
        });
    }

    fn decide(
        &mut self,
        pod: &PlacedPod,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        self.assumed.remove(&pod.meta.uid);
        if pod.constraints.node_name.is_some() || pod.meta.deleting {
            return Decision::default();
        }
        let residents = self.residents(context);
        let load =
            |node: &Node| residents.iter().filter(|(_, it)| it.meta.uid == node.meta.uid).count();
        let nodes = context.cluster.objects(NODES).iter();
        let Some(node) =
            nodes.filter(|node| fits(pod, node, &residents)).min_by_key(|node| load(node))
        else {
            return Decision::default();
        };
        self.assumed.insert(pod.meta.uid.clone(), node.meta.key.name.clone());
        Decision::write([Write::bind(&pod.meta, &node.meta.key.name)])
    }
}

impl Scheduler {
    fn residents<'a>(&self, context: &Context<'a>) -> Vec<Resident<'a>> {
        let pods = context.cluster.objects(PLACED_PODS).iter().filter(|pod| !pod.is_finished);
        pods.filter_map(|pod| {
            let name =
                pod.constraints.node_name.as_ref().or_else(|| self.assumed.get(&pod.meta.uid))?;
            Some((&**pod, &**context.cluster.objects(NODES).get(&Key::global(name))?))
        })
        .collect()
    }
}

fn fits(pod: &PlacedPod, node: &Node, residents: &[Resident<'_>]) -> bool {
    let has_neighbour = |term: &Term| {
        residents
            .iter()
            .any(|(other, its_node)| term.joins(node, its_node) && term.selects(pod, other))
    };
    // The first of a group that seeks its own kind has to start somewhere.
    let founds_group = |term: &Term| {
        term.selects(pod, pod) && !residents.iter().any(|(it, _)| term.selects(pod, it))
    };
    let is_shunned = |(other, its_node): &Resident<'_>| {
        other.shuns.iter().any(|term| term.joins(node, its_node) && term.selects(other, pod))
    };
    pod.constraints.selects(node)
        && !pod.constraints.is_repelled(node, TaintEffect::NoSchedule)
        && !pod.constraints.is_repelled(node, TaintEffect::NoExecute)
        && pod.seeks.iter().all(|term| has_neighbour(term) || founds_group(term))
        && !pod.shuns.iter().any(has_neighbour)
        && !residents.iter().any(is_shunned)
}

fn wake_unbound(wake: &mut Wake<'_, Scheduler>) {
    for pod in wake.subjects.iter().filter(|pod| pod.constraints.node_name.is_none()) {
        wake.subject(pod);
    }
}
