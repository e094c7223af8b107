//! A workload and its revisions, as the server has them now.

use anyhow::{Context, Result};
use rollcall_client::{ApiClient, ListScope};
use rollcall_objects::apps::{ControllerRevision, DaemonSet, Deployment, ReplicaSet, StatefulSet};
use rollcall_objects::codec::{Decoder, Encoded};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Key, Kind, LabelSelector, ObjectMeta, Reply, Request, View};
use rollcall_workloads::revisions::revision;
use rollcall_workloads::rollout::{Progress, Release, Subject};
use serde_json::{Value, json};

/// One of [`Subject::KINDS`].
pub(super) enum Workload {
    Deployment(Deployment),
    DaemonSet(DaemonSet),
    StatefulSet(StatefulSet),
}

#[derive(Default)]
pub(super) struct Revisions {
    sets: Vec<ReplicaSet>,
    others: Vec<ControllerRevision>,
}

impl Workload {
    /// None if there is none.
    pub(super) async fn read(server: &ApiClient, kind: Kind, key: &Key) -> Result<Option<Self>> {
        let workload = match server.get(kind, key).await {
            Err(failure) if failure.is_not_found() => return Ok(None),
            reply => reply.and_then(|json| Self::decode(kind, &json)),
        };
        workload.map(Some).with_context(|| format!("cannot read {kind} {key}"))
    }

    pub(super) fn decode(kind: Kind, json: &str) -> Result<Self, StatusError> {
        match kind {
            Kind::DEPLOYMENT => decode(json).map(Self::Deployment),
            Kind::DAEMON_SET => decode(json).map(Self::DaemonSet),
            _ => decode(json).map(Self::StatefulSet),
        }
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        match self {
            Self::Deployment(deployment) => Subject::Deployment(deployment),
            Self::DaemonSet(set) => Subject::DaemonSet(set),
            Self::StatefulSet(set) => Subject::StatefulSet(set),
        }
    }

    pub(super) async fn revisions(&self, server: &ApiClient) -> Result<Revisions> {
        let (kind, meta) = (self.subject().revision_kind(), self.subject().meta());
        let (labels, mut revisions) = (self.selector().to_string(), Revisions::default());
        let scope = ListScope { namespace: &meta.key.namespace, labels: &labels, fields: "" };
        let listed = server.list(kind, scope, |json| {
            match kind {
                Kind::REPLICA_SET => revisions.sets.push(decode(json)?),
                _ => revisions.others.push(decode(json)?),
            }
            Ok(())
        });
        listed.await.with_context(|| format!("cannot list {}", kind.plural()))?;
        Ok(revisions)
    }

    pub(super) fn release<'a>(&'a self, revisions: &'a Revisions) -> Release<'a> {
        Release::among(self.subject(), revisions.sets.iter(), revisions.others.iter())
    }

    /// That of its template under this number, even if later revisions have come since it was read.
    pub(super) fn progress_of(&self, number: i64, revisions: &Revisions) -> Option<Progress> {
        let sets = revisions.sets.iter().filter(|set| revision(set) == number);
        let others = revisions.others.iter().filter(|other| other.revision == number);
        Release::among(self.subject(), sets, others).progress()
    }

    fn selector(&self) -> &LabelSelector {
        match self {
            Self::Deployment(deployment) => &deployment.spec.selector,
            Self::DaemonSet(set) => &set.spec.selector,
            Self::StatefulSet(set) => &set.spec.selector,
        }
    }
}

/// Sends a merge patch to this very object, never to a later one of its name.
pub(super) async fn patch(
    server: &ApiClient,
    kind: Kind,
    target: &ObjectMeta,
    mut patch: Value,
) -> Reply {
    patch["metadata"]["uid"] = json!(target.uid);
    let (key, action) = (target.key.clone(), Action::Patch(patch.to_string()));
    server.execute(Request { kind, key, action }).await
}

fn decode<V: View>(json: &str) -> Result<V, StatusError> {
    V::decode(&Decoder::new(Encoded::json(json)), None).map_err(StatusError::unanswered)
}
