//! Reads a live cluster into a snapshot, as far as it is allowed to. Of a Secret it asks only
//! whether it exists.

mod dry_run;
mod lookups;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rollcall_client::{ApiClient, ListScope, wall_clock};
use rollcall_forecast::{Change, Lookup, Options, SCALE_UP_EVENTS, Snapshot};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Text};

const UNFINISHED: &str = "status.phase!=Succeeded,status.phase!=Failed";

pub(crate) struct SnapshotReader<'a> {
    pub(crate) snapshot: Snapshot,
    /// The kinds that it may not list in one of its namespaces.
    pub(crate) denied: BTreeSet<Kind>,
    server: &'a ApiClient,
    /// An empty name stands for all.
    namespaces: &'a BTreeSet<Text>,
}

impl<'a> SnapshotReader<'a> {
    pub(crate) fn new(server: &'a ApiClient, namespaces: &'a BTreeSet<Text>) -> Self {
        let (mut snapshot, url) = (Snapshot::new(wall_clock()), server.url().trim_end_matches('/'));
        snapshot.set_name(
            server.context().map_or(url.to_owned(), |context| format!("{context} ({url})")),
        );
        Self { snapshot, denied: BTreeSet::new(), server, namespaces }
    }

    /// Reads the objects of these kinds that are in its namespaces, or in none.
    pub(crate) async fn read(&mut self, kinds: impl IntoIterator<Item = Kind>) -> Result<()> {
        let everywhere = BTreeSet::from([Text::default()]);
        for kind in kinds {
            for namespace in if kind.is_namespaced() { self.namespaces } else { &everywhere } {
                if !self.list(kind, namespace).await? && self.denied.insert(kind) {
                    self.snapshot.miss(kind);
                    if let Some(consequence) = consequence(kind) {
                        self.snapshot.warn(format!(
                            "it may not list {}, {consequence}",
                            kind.qualified_plural()
                        ));
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads all that a simulation needs beside the workloads and the nodes, which includes every
    /// other pod.
    pub(crate) async fn read_room(&mut self) -> Result<()> {
        if !self.list(Kind::POD, "").await? {
            self.read([Kind::POD]).await?;
            if !self.denied.contains(&Kind::POD) {
                self.snapshot.warn("it may not list the pods of other namespaces, so nodes may be fuller than they seem".to_owned());
            }
        }
        self.read(Snapshot::SURROUNDINGS).await?;
        self.look_up(vec![Lookup::Object(Snapshot::manager_lease())]).await
    }

    /// Reads what a change refers to, and whatever else may bear on it.
    pub(crate) async fn read_for(&mut self, change: &Change<'_>, options: &Options) -> Result<()> {
        loop {
            match change.lookups(&self.snapshot, options)? {
                none if none.is_empty() => return Ok(()),
                lookups => self.look_up(lookups).await?,
            }
        }
    }

    /// Reads the pods that have failed, which are otherwise left out.
    pub(crate) async fn read_failed_pods(&mut self) -> Result<()> {
        for namespace in self.namespaces {
            self.list_where(Kind::POD, namespace, "status.phase=Failed").await?;
        }
        Ok(())
    }

    /// Reads the pods of one namespace that have succeeded, which are otherwise left out.
    pub(crate) async fn read_succeeded_pods(&mut self, namespace: &str) -> Result<()> {
        self.list_where(Kind::POD, namespace, "status.phase=Succeeded").await.map(drop)
    }

    /// Reads the finished pods of the namespaces that have a budget, which may count them.
    pub(crate) async fn read_finished_pods(&mut self) -> Result<()> {
        for namespace in self.snapshot.namespaces_with(Kind::POD_DISRUPTION_BUDGET) {
            for phase in ["Failed", "Succeeded"] {
                self.list_where(Kind::POD, &namespace, &format!("status.phase={phase}")).await?;
            }
        }
        Ok(())
    }

    /// Reads what only StatefulSets and Jobs need, if there is one: claims, and pods that have failed.
    pub(crate) async fn read_particulars(&mut self) -> Result<()> {
        let [has_sets, has_jobs] = [Kind::STATEFUL_SET, Kind::JOB]
            .map(|kind| self.snapshot.names(false).any(|it| it.kind == kind));
        self.read(has_sets.then_some(Kind::PERSISTENT_VOLUME_CLAIM)).await?;
        if has_jobs { self.read_failed_pods().await } else { Ok(()) }
    }

    /// Reads whether an autoscaler has promised a node.
    pub(crate) async fn read_node_news(&mut self) -> Result<()> {
        for namespace in self.namespaces {
            for reason in SCALE_UP_EVENTS {
                self.list_where(Kind::EVENT, namespace, &format!("reason={reason}")).await?;
            }
        }
        Ok(())
    }

    /// Says whether it was allowed.
    async fn list(&mut self, kind: Kind, namespace: &str) -> Result<bool> {
        let fields = match kind {
            Kind::POD => UNFINISHED,
            Kind::EVENT => "type=Warning",
            _ => "",
        };
        let is_allowed = self.list_where(kind, namespace, fields).await?;
        self.snapshot.note_lookup(Lookup::List(kind, namespace.into()), is_allowed);
        Ok(is_allowed)
    }

    async fn list_where(&mut self, kind: Kind, namespace: &str, fields: &str) -> Result<bool> {
        let take = |json: &str| {
            self.snapshot
                .add(kind, json)
                .map_err(|cause| StatusError::unanswered(cause.to_string()))
        };
        match self.server.list(kind, ListScope { namespace, fields, labels: "" }, take).await {
            Err(failure) if failure.code == Some(403) => Ok(false),
            // An older server lacks the kind, and so has none of it.
            Err(failure)
                if failure.code == Some(404)
                    && !kind.group().is_empty()
                    && kind.group() != "apps" =>
            {
                Ok(true)
            }
            listed => {
                listed.map(|_| true).with_context(|| format!("cannot list {}", kind.plural()))
            }
        }
    }
}

/// The workloads and their history, owners first.
pub(crate) const WORKLOADS: [Kind; 6] = [
    Kind::DEPLOYMENT,
    Kind::STATEFUL_SET,
    Kind::DAEMON_SET,
    Kind::REPLICATION_CONTROLLER,
    Kind::REPLICA_SET,
    Kind::CONTROLLER_REVISION,
];

/// None where a forecast names the gap itself, beside each workload that it matters to.
fn consequence(kind: Kind) -> Option<&'static str> {
    Some(match kind {
        Kind::POD => "so it assumes that workloads have all their pods",
        Kind::REPLICA_SET => "so it assumes that no Deployment is in mid-rollout",
        Kind::NODE => "so it cannot tell whether they are full or down",
        Kind::NAMESPACE => "so an affinity's namespaceSelector may select too few",
        Kind::EVENT => "so a cause may lack its details",
        Kind::MUTATING_WEBHOOK_CONFIGURATION | Kind::VALIDATING_WEBHOOK_CONFIGURATION => {
            "so it cannot name those webhooks"
        }
        Kind::RESOURCE_QUOTA | Kind::LIMIT_RANGE | Kind::HORIZONTAL_POD_AUTOSCALER => {
            "so it assumes that none applies"
        }
        _ if Snapshot::SURROUNDINGS.contains(&kind) => return None,
        _ => "so it assumes that there are none",
    })
}
