//! What a forecast has taken for granted, in words.

use std::collections::BTreeSet;

use rollcall_objects::Kind;

use super::{Outcome, Play};
use crate::environment::assumes_default_class;
use crate::error::Error;
use crate::simulation::{Basis, DEFAULT_NODES, Injection, JOIN_SECONDS, duration};
use crate::snapshot::Source;
use crate::words::{count, span};

impl Play<'_> {
    pub(super) fn assumptions(&self, outcomes: &[Outcome]) -> Result<Vec<String>, Error> {
        let (snapshot, options, events) =
            (&self.scenario.snapshot, self.options, &self.options.node_events);
        let moving = outcomes.iter().filter(|outcome| outcome.timeline.len() > 1);
        let mut all: Vec<_> = moving.map(timing_in_words).collect();
        for (name, injection) in &self.scenario.behaviour.injections {
            if let Injection::Sidecars(_, containers) = injection {
                all.push(format!(
                    "new pods of {name} get {}, as its live pods did",
                    containers.join(" and ")
                ));
            }
        }
        if snapshot.nodes.is_empty() && !snapshot.hides_nodes(options) {
            let named: BTreeSet<_> =
                snapshot.pods.values().filter_map(|pod| pod.bound_node()).collect();
            let nodes = named.len().max(options.nodes.unwrap_or(DEFAULT_NODES) as usize);
            all.push(format!(
                "no node is known, so there are {} with room for anything; --nodes sets how many",
                count(nodes, "node")
            ));
        }
        all.extend(
            options
                .broken_images
                .iter()
                .map(|glob| format!("images that match {glob} cannot be pulled")),
        );
        let has_claims =
            self.scenario.histories.values().map(|history| &history.workload).any(|workload| {
                workload.has_volume_claims() || workload.pod.spec.claims().next().is_some()
            });
        let lacks_budgets = snapshot.source == Source::Dump
            && snapshot.all_of(Kind::POD_DISRUPTION_BUDGET).next().is_none();
        let general = [
            (has_claims && assumes_default_class(snapshot)?, "a default StorageClass makes a volume for any claim that names no class".to_owned()),
            (events.drain.is_some(), "the drain is kubectl's, with --ignore-daemonsets and --delete-emptydir-data: it cordons every node first, and none comes back".to_owned()),
            (events.drain.is_some() && lacks_budgets, "the cluster has no PodDisruptionBudget, as the dump holds none".to_owned()),
            (events.lose.is_some(), "the lost nodes are deleted at once. Until they are, pods are replaced only after about 6 minutes, and a StatefulSet's never".to_owned()),
            (events.max_new_nodes.is_some(), format!("a new node is asked for when pods are at rest without one, and joins in {JOIN_SECONDS}s")),
            (self.stalls.has_sampled.get(), "a fix of one workload is tried with its closest competitors for room, while the others stay as they end; plan again with it to be sure".to_owned()),
            (self.change.has_hooks(), "Helm's hooks succeed, and leave the pods alone".to_owned()),
        ];
        all.extend(general.into_iter().filter_map(|(applies, words)| applies.then_some(words)));
        all.extend(self.assumptions_of_steps());
        if !self.applied.unchecked.is_empty() {
            let kinds: Vec<_> = self
                .applied
                .unchecked
                .iter()
                .map(|(kind, objects)| format!("{objects} {kind}"))
                .collect();
            all.push(format!(
                "these are valid, though their definitions were not seen: {}",
                kinds.join(", ")
            ));
        }
        all.push(match snapshot.source {
            Source::Cluster => "the load stays as it is, new containers work, and the API server answers at once",
            _ => "the files hold every quota, limit and policy that applies, the load stays as it is, and new containers work",
        }.to_owned());
        Ok(all)
    }
}

fn timing_in_words(Outcome { kind, namespace, name, timing, .. }: &Outcome) -> String {
    let source = |basis, flag: &str| match basis {
        Basis::Flag => format!("by {flag}"),
        Basis::Annotation => "by its annotation".to_owned(),
        Basis::LivePods => "as its live pods did".to_owned(),
        Basis::Probes => "by its probes".to_owned(),
        Basis::PreStop => "by its preStop hook".to_owned(),
        Basis::Default => format!("a guess; see {flag}"),
    };
    format!(
        "pods of {kind} {namespace}/{name} turn ready in {} ({}) and end in {} ({})",
        span(duration(timing.startup_seconds)),
        source(timing.startup_from, "--startup"),
        span(duration(timing.shutdown_seconds)),
        source(timing.shutdown_from, "--shutdown"),
    )
}
