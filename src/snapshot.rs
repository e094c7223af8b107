//! Reads a live cluster into a snapshot, as far as it is allowed to. It never asks for a Secret.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use rollcall_client::{ApiClient, ListScope, wall_clock};
use rollcall_forecast::{SCALE_UP_EVENTS, Snapshot};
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
        Self { snapshot: Snapshot::new(wall_clock()), denied: BTreeSet::new(), server, namespaces }
    }

    /// Reads the objects of these kinds that are in its namespaces, or in none.
    pub(crate) async fn read(&mut self, kinds: impl IntoIterator<Item = Kind>) -> Result<()> {
        let everywhere = BTreeSet::from([Text::default()]);
        for kind in kinds {
            for namespace in if kind.is_namespaced() { self.namespaces } else { &everywhere } {
                if !self.list(kind, namespace).await? && self.denied.insert(kind) {
                    self.snapshot.miss(kind);
                    self.snapshot.warn(format!(
                        "it may not list {}, {}",
                        kind.qualified_plural(),
                        consequence(kind)
                    ));
                }
            }
        }
        Ok(())
    }

    /// Reads all that decides whether a pod finds room, which includes every other pod.
    pub(crate) async fn read_room(&mut self) -> Result<()> {
        if !self.list(Kind::POD, "").await? {
            self.read([Kind::POD]).await?;
            if !self.denied.contains(&Kind::POD) {
                self.snapshot.warn("it may not list the pods of other namespaces, so nodes may be fuller than they seem".to_owned());
            }
        }
        self.read([Kind::NAMESPACE, Kind::PRIORITY_CLASS, Kind::RESOURCE_QUOTA, Kind::LIMIT_RANGE])
            .await
    }

    /// Reads what only StatefulSets and Jobs need, if there is one: claims, and pods that have failed.
    pub(crate) async fn read_particulars(&mut self) -> Result<()> {
        let [has_sets, has_jobs] = [Kind::STATEFUL_SET, Kind::JOB]
            .map(|kind| self.snapshot.names(false).any(|it| it.kind == kind));
        self.read(has_sets.then_some(Kind::PERSISTENT_VOLUME_CLAIM)).await?;
        for namespace in self.namespaces.iter().filter(|_| has_jobs) {
            self.list_where(Kind::POD, namespace, "status.phase=Failed").await?;
        }
        Ok(())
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
        self.list_where(kind, namespace, fields).await
    }

    async fn list_where(&mut self, kind: Kind, namespace: &str, fields: &str) -> Result<bool> {
        let take = |json: &str| {
            self.snapshot
                .add(kind, json)
                .map_err(|cause| StatusError::unanswered(cause.to_string()))
        };
        match self.server.list(kind, ListScope { namespace, fields }, take).await {
            Err(failure) if failure.code == Some(403) => Ok(false),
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

fn consequence(kind: Kind) -> &'static str {
    match kind {
        Kind::POD => "so it assumes that workloads have all their pods, and that nodes are empty",
        Kind::REPLICA_SET => "so it assumes that no Deployment is in mid-rollout",
        Kind::NODE => "so it cannot tell whether they are full or down",
        Kind::RESOURCE_QUOTA | Kind::LIMIT_RANGE => "so it assumes that none applies",
        Kind::NAMESPACE => "so an affinity's namespaceSelector selects none",
        Kind::PRIORITY_CLASS => "so it assumes that any which a pod names exists",
        Kind::EVENT => "so a cause may lack its details",
        _ => "so it assumes that there are none",
    }
}
