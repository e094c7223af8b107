//! The answer to a question, and how a live cluster is read for it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use rollcall_client::ApiClient;
use rollcall_forecast::{Explanation, Lookup, Options, Snapshot, State, explain};
use rollcall_objects::{Key, Kind};
use serde::Serialize;

use super::Question;
use crate::snapshot::{SnapshotReader, WORKLOADS};

/// The kind and the key of each workload that is shown even if it is complete.
type Followed<'a> = BTreeSet<(&'a str, Key)>;

#[derive(PartialEq, Serialize)]
pub(super) struct Answer {
    /// That of the worst workload.
    pub(super) state: State,
    pub(super) workloads: Vec<Explanation>,
    /// How many more were looked at, and are whole.
    pub(super) healthy: usize,
    /// Those that allow no eviction. They hold up no rollout, so they have no part in `state`.
    pub(super) budgets: Vec<Explanation>,
    pub(super) warnings: Vec<String>,
}

impl Answer {
    pub(super) fn new(
        snapshot: &Snapshot,
        question: &Question,
        all: Vec<Explanation>,
        followed: &Followed<'_>,
        options: &Options,
    ) -> Result<Self> {
        let (workloads, healthy): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| {
            question.is_particular()
                || it.state != State::Complete
                || followed.contains(&(it.kind, Key::new(&it.namespace, &it.name)))
        });
        // Restarts and overlaps are worth knowing of before they do harm.
        let mut hidden: BTreeSet<_> = healthy.iter().flat_map(|it| &it.warnings).collect();
        workloads.iter().flat_map(|it| &it.warnings).for_each(|shown| _ = hidden.remove(shown));
        let mut budgets = explain(snapshot, &question.budgets(snapshot)?, false, options)?;
        budgets.retain(|budget| budget.state != State::Complete);
        Ok(Self {
            state: worst(&workloads),
            warnings: snapshot.warnings().iter().chain(hidden).cloned().collect(),
            healthy: healthy.len(),
            workloads,
            budgets,
        })
    }

    /// As it is for someone who waits for the end of the rollouts.
    pub(super) fn watched(self, has_timeout: bool, last: Option<&Self>) -> Self {
        let earlier = last.iter().flat_map(|last| &last.workloads);
        let earlier: BTreeMap<_, _> =
            earlier.map(|old| ((old.kind, old.namespace.clone(), old.name.clone()), old)).collect();
        let watched = |new: Explanation| match earlier.get(&(
            new.kind,
            new.namespace.clone(),
            new.name.clone(),
        )) {
            Some(old) => new.watched(has_timeout).since(old),
            None => new.watched(has_timeout),
        };
        let workloads: Vec<_> = self.workloads.into_iter().map(watched).collect();
        Self { state: worst(&workloads), workloads, ..self }
    }
}

fn worst(workloads: &[Explanation]) -> State {
    workloads.iter().map(|workload| workload.state).max().unwrap_or(State::Complete)
}

/// A live cluster, and what is asked of it.
pub(super) struct Cluster {
    pub(super) server: ApiClient,
    pub(super) question: Question,
    pub(super) options: Options,
    /// About the files that name the workloads.
    pub(super) warnings: Vec<String>,
}

impl Cluster {
    /// It reads little at first, and then what the causes that it finds call for.
    pub(super) async fn ask(&self, followed: &Followed<'_>) -> Result<Answer> {
        let Self { question, options, .. } = self;
        let mut reader = self.read_workloads().await?;
        let names = question.workloads(&reader.snapshot)?;
        let mut all = explain(&reader.snapshot, &names, false, options)?;
        // Pods that have finished may be failing in turn, or hold the name of a StatefulSet's next.
        let lacks_pods = |it: &Explanation| {
            it.state != State::Complete
                && it.revisions.iter().any(|own| own.is_current && own.ready < it.wanted_pods)
        };
        if all.iter().any(lacks_pods) {
            reader.read_failed_pods().await?;
            let sets =
                all.iter().filter(|it| it.kind == Kind::STATEFUL_SET.name() && lacks_pods(it));
            for namespace in sets.map(|set| &set.namespace).collect::<BTreeSet<_>>() {
                reader.read_succeeded_pods(namespace).await?;
            }
            all = explain(&reader.snapshot, &names, false, options)?;
        }
        while let lookups @ [_, ..] =
            &*all.iter().flat_map(|it| it.lookups.clone()).collect::<Vec<_>>()
        {
            reader.look_up(lookups.to_vec()).await?;
            all = explain(&reader.snapshot, &names, false, options)?;
        }
        if all.iter().any(|it| it.reason == Some("Unschedulable") || it.lacks_room) {
            if all.iter().any(|it| it.lacks_room) {
                reader.read_room().await?;
            }
            reader.read_node_news().await?;
            all = explain(&reader.snapshot, &names, true, options)?;
        }
        Answer::new(&reader.snapshot, question, all, followed, options)
    }

    async fn read_workloads(&self) -> Result<SnapshotReader<'_>> {
        let question = &self.question;
        let mut reader = SnapshotReader::new(&self.server, &question.namespaces);
        self.warnings.iter().for_each(|warning| reader.snapshot.warn(warning.clone()));
        let optional =
            [Kind::CRON_JOB, Kind::JOB, Kind::POD_DISRUPTION_BUDGET].into_iter().filter(|kind| {
                question.covers(*kind)
                    || *kind == Kind::JOB && question.covers(Kind::CRON_JOB)
                    || *kind == Kind::POD_DISRUPTION_BUDGET && question.has_budgets
            });
        reader
            .read(WORKLOADS.into_iter().chain(optional).chain([Kind::POD, Kind::EVENT, Kind::NODE]))
            .await?;
        reader.read_particulars().await?;
        if question.has_budgets || question.covers(Kind::POD_DISRUPTION_BUDGET) {
            reader.read_finished_pods().await?;
            reader.look_up(vec![Lookup::Object(Snapshot::manager_lease())]).await?;
        }
        let is_needed = |kind: &&Kind| {
            let is_named = question.kind.is_some() || question.listed.is_some();
            **kind == Kind::POD
                || **kind == Kind::REPLICA_SET && question.covers(Kind::DEPLOYMENT)
                || is_named && question.covers(**kind)
        };
        if let Some(kind) = reader.denied.iter().find(is_needed) {
            bail!(
                "permission refused: these credentials may not list {} {}",
                kind.qualified_plural(),
                question.place()
            );
        }
        Ok(reader)
    }
}
