//! A scenario's own namespace: kubectl to act on it, and the API to check what happened.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::io::{Seek, Write};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::{Stream, TryStreamExt};
use serde_json::{Value, json};

use crate::api::{Api, Fields, Kind};
use crate::cluster::Cluster;
use crate::control_plane::output_of;
use crate::wait::{TIMEOUT, eventually};

pub(crate) const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";

pub(crate) struct Namespace<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) api: Api,
    pub(crate) name: String,
}

impl<'a> Namespace<'a> {
    pub(crate) async fn create(cluster: &'a Cluster, scenario: &str) -> Result<Self> {
        let name = scenario.replace("::", "-").replace('_', "-");
        let api = cluster.plane.api().await?;
        api.create(&Kind::Namespace.everywhere(), &json!({"metadata": {"name": name}})).await?;
        Ok(Self { cluster, api, name })
    }

    /// Runs kubectl with these space-separated arguments, and returns what it printed.
    pub(crate) async fn kubectl(&self, arguments: &str) -> Result<String> {
        self.kubectl_reading(arguments, Stdio::null()).await
    }

    pub(crate) async fn apply(&self, manifest: &Value) -> Result<()> {
        self.submit("apply", manifest).await
    }

    /// Gives a manifest to a command of kubectl.
    pub(crate) async fn submit(&self, command: &str, manifest: &Value) -> Result<()> {
        let mut file = tempfile::tempfile()?;
        write!(file, "{manifest}")?;
        file.rewind()?;
        self.kubectl_reading(&format!("{command} --filename -"), file.into()).await?;
        Ok(())
    }

    pub(crate) async fn patch(&self, kind: Kind, name: &str, patch: Value) -> Result<()> {
        self.api.patch(&kind.object(&self.name, name), &patch).await.map(drop)
    }

    /// Waits with `kubectl rollout status`.
    pub(crate) async fn rolled_out(&self, workload: &str) -> Result<()> {
        let timeout = TIMEOUT.as_secs();
        self.kubectl(&format!("rollout status {workload} --timeout={timeout}s")).await?;
        Ok(())
    }

    /// The revisions that `kubectl rollout history` lists, each with its change cause.
    pub(crate) async fn history(&self, workload: &str) -> Result<Vec<String>> {
        let table = self.kubectl(&format!("rollout history {workload}")).await?;
        let rows =
            table.lines().filter(|row| row.starts_with(|letter: char| letter.is_ascii_digit()));
        Ok(rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    }

    pub(crate) async fn get(&self, kind: Kind, name: &str) -> Result<Value> {
        self.api.get(&kind.object(&self.name, name)).await
    }

    pub(crate) async fn number(&self, kind: Kind, name: &str, pointer: &str) -> Result<i64> {
        Ok(self.get(kind, name).await?.number(pointer))
    }

    pub(crate) async fn list(&self, kind: Kind) -> Result<Vec<Value>> {
        Ok(self.api.get(&kind.collection(&self.name)).await?.items("/items").to_vec())
    }

    pub(crate) async fn revision_data(&self, name: &str) -> Result<String> {
        self.api.revision_data(&self.name, name).await
    }

    /// The image of every pod that is not terminating, sorted.
    pub(crate) async fn images(&self) -> Result<Vec<String>> {
        let pods = self.live_pods().await?;
        let mut images: Vec<_> = pods.iter().map(|pod| image(pod).to_owned()).collect();
        images.sort();
        Ok(images)
    }

    pub(crate) async fn pod_names(&self) -> Result<BTreeSet<String>> {
        Ok(self.live_pods().await?.iter().map(|pod| name(pod).to_owned()).collect())
    }

    /// The size of each ReplicaSet, in order of revision.
    pub(crate) async fn sizes(&self) -> Result<Vec<i64>> {
        let mut sizes = BTreeMap::new();
        for set in self.list(Kind::ReplicaSet).await? {
            let revision: u64 = set.text(REVISION).parse().context("a set has no revision")?;
            let earlier = sizes.insert(revision, set.number("/spec/replicas"));
            ensure!(earlier.is_none(), "two sets have revision {revision}");
        }
        Ok(sizes.into_values().collect())
    }

    /// Every state that the objects of `kind` go through from now on, so that a scenario can check
    /// a rule at each instant rather than at the moments it happens to look.
    pub(crate) async fn states(
        &self,
        kind: Kind,
    ) -> Result<impl Stream<Item = Result<Vec<Value>>> + Unpin> {
        let list = self.api.get(&kind.collection(&self.name)).await?;
        let version = list.text("/metadata/resourceVersion").parse()?;
        let mut objects = list.items("/items").to_vec();
        let events = self.api.watch(kind, version).await?;
        let states = events.and_then(move |event| {
            let object = &event["object"];
            if object.text("/metadata/namespace") == self.name {
                objects.retain(|known| name(known) != name(object));
                if event["type"] != "DELETED" {
                    objects.push(object.clone());
                }
            }
            std::future::ready(match event.text("/type") {
                "ERROR" => Err(anyhow::anyhow!("the watch failed: {object}")),
                _ => Ok(objects.clone()),
            })
        });
        Ok(Box::pin(states))
    }

    /// Every object but a canary's, with its resourceVersion.
    pub(crate) async fn versions(&self) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for kind in Kind::WORKLOAD_RELATED {
            for object in self.list(kind).await? {
                let (name, version) = (name(&object), object.text("/metadata/resourceVersion"));
                if !name.starts_with("canary") {
                    found.insert(format!("{kind} {name} at {version}"));
                }
            }
        }
        Ok(found)
    }

    /// What is written in the next while.
    pub(crate) async fn changes_within(&self, period: Duration) -> Result<Vec<String>> {
        let before = self.versions().await?;
        tokio::time::sleep(period).await;
        Ok(changes(&before, &self.versions().await?))
    }

    pub(crate) async fn live_pods(&self) -> Result<Vec<Value>> {
        let mut pods = self.list(Kind::Pod).await?;
        pods.retain(|pod| !is_terminating(pod));
        Ok(pods)
    }

    async fn kubectl_reading(&self, arguments: &str, input: Stdio) -> Result<String> {
        let mut kubectl = self.cluster.plane.kubectl();
        kubectl.args(["--namespace", &self.name]).args(arguments.split(' ')).stdin(input);
        output_of(kubectl).await
    }
}

/// What is in only one of two sets.
pub(crate) fn changes(before: &BTreeSet<String>, after: &BTreeSet<String>) -> Vec<String> {
    before.symmetric_difference(after).cloned().collect()
}

/// Checks that `actual` is `expected` right now.
pub(crate) fn is<A, E>(what: &str, actual: A, expected: E) -> Result<()>
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    ensure!(actual == expected, "{what}: expected {expected:?}, found {actual:?}");
    Ok(())
}

/// Waits until `look` gives `expected`.
pub(crate) async fn becomes<A, E>(
    what: &str,
    mut look: impl AsyncFnMut() -> Result<A>,
    expected: E,
) -> Result<()>
where
    A: PartialEq<E> + Debug,
    E: Debug,
{
    eventually(what, TIMEOUT, async || {
        let actual = look().await?;
        ensure!(actual == expected, "expected {expected:?}, found {actual:?}");
        Ok(())
    })
    .await
}

pub(crate) fn name(object: &Value) -> &str {
    object.text("/metadata/name")
}

pub(crate) fn image(pod: &Value) -> &str {
    pod.text("/spec/containers/0/image")
}

pub(crate) fn is_terminating(pod: &Value) -> bool {
    !pod.text("/metadata/deletionTimestamp").is_empty()
}

/// Whether a pod serves: it is ready, and not on its way out.
pub(crate) fn is_serving(pod: &Value) -> bool {
    !is_terminating(pod) && condition(pod, "Ready").is_some_and(|it| it.starts_with("True"))
}

/// A condition's status and reason, such as `True FailedCreate`.
pub(crate) fn condition(object: &Value, kind: &str) -> Option<String> {
    let found = object.items("/status/conditions").iter().find(|it| it["type"] == kind)?;
    Some(format!("{} {}", found.text("/status"), found.text("/reason")))
}
