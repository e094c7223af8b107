//! One story on one control plane: carries out its steps, and reads back its state.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::canonical::{Canonicalizer, wake_up_patch};
use super::heartbeat;
use super::mirror::Mirror;
use super::state::{Health, State, node_of};
use super::story::{NodeShape, Step, StorySettings, WORKLOAD, budget, merge};
use crate::api::{Fields, Kind, is_not_found};
use crate::wait::eventually;

pub(super) const LONG_AGO: &str = "2020-01-01T00:00:00Z";
const WATCH_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Stage<'a> {
    mirror: &'a Mirror,
    namespace: String,
    settings: StorySettings,
    canonicalizer: Canonicalizer,
    /// The state as last read, and the time of the last change that it includes.
    state: State,
    read_up_to: Option<Instant>,
    opened: Timestamp,
    /// Numbers the nodes and pods that the story makes or reports on.
    serial: i64,
    /// The resourceVersion of the story's last write.
    written: Option<(Kind, u64)>,
}

impl<'a> Stage<'a> {
    pub(super) async fn open(
        mirror: &'a Mirror,
        name: &str,
        settings: StorySettings,
    ) -> Result<Self> {
        mirror.create_namespace(name).await?;
        Ok(Self {
            mirror,
            namespace: name.to_owned(),
            settings,
            canonicalizer: Canonicalizer::new(name),
            state: State::default(),
            read_up_to: None,
            opened: Timestamp::now(),
            serial: 0,
            written: None,
        })
    }

    pub(super) async fn close(self) -> Result<()> {
        self.mirror.clear_namespace(&self.namespace, self.settings.kind).await
    }

    pub(super) fn state(&self) -> &State {
        &self.state
    }

    /// For how long after `start` the manager is known to have had nothing more to write.
    pub(super) fn silence_since(&self, start: Instant) -> Duration {
        let changed = self.mirror.last_change(&self.namespace).unwrap_or(start).max(start);
        let caught_up = self.mirror.caught_up_to(heartbeat::carrier(self.settings.kind));
        caught_up.map_or(Duration::ZERO, |time| time.saturating_duration_since(changed))
    }

    /// Brings [`Self::state`] up to date.
    pub(super) async fn read(&mut self) -> Result<()> {
        let changed = self.mirror.last_change(&self.namespace);
        if changed == self.read_up_to {
            return Ok(());
        }
        let objects = self.mirror.objects(&self.namespace);
        for ((kind, name), object) in &objects {
            let uid = object.text("/metadata/uid");
            let known = &mut self.canonicalizer.revision_data;
            if *kind == Kind::ControllerRevision && !known.contains_key(uid) {
                let data = self.mirror.api.revision_data(&self.namespace, name).await;
                known.extend(unless_gone(data)?.map(|data| (uid.to_owned(), data)));
            }
        }
        self.state = self.canonicalizer.state(&objects);
        self.read_up_to = changed;
        Ok(())
    }

    /// Carries out `step`, and returns once the mirror shows it.
    pub(super) async fn perform(&mut self, step: &Step) -> Result<()> {
        self.leave_the_second_of_the_last_creation().await?;
        self.write(step).await?;
        if self.mirror.runs_stock {
            self.wake_stock(step).await?;
        }
        let Some((kind, version)) = self.written.take() else {
            return Ok(());
        };
        eventually("the watch to show a step", WATCH_TIMEOUT, async || {
            let reached = self.mirror.version(kind);
            ensure!(reached >= version, "{kind} is at {reached} of {version}");
            Ok(())
        })
        .await
    }

    /// Stock 1.34 misses a change to a node unless a pod must be made for it or a bound one deleted,
    /// a run that a new schedule makes overdue, and the resizing of a workload under a budget.
    /// A label that states leave out has it look, once it knows of the change.
    async fn wake_stock(&mut self, step: &Step) -> Result<()> {
        let sleeper = match (step, self.settings.kind) {
            (Step::ReshapeNode { .. } | Step::RemoveNode { .. }, _) => Kind::DaemonSet,
            (Step::Edit { .. } | Step::AwaitRun { .. }, Kind::CronJob) => Kind::CronJob,
            (Step::Edit { .. }, Kind::StatefulSet) => Kind::PodDisruptionBudget,
            _ => return Ok(()),
        };
        let changed = Instant::now();
        eventually("stock to hear of a change", WATCH_TIMEOUT, async || {
            ensure!(
                self.mirror.caught_up_to(Kind::DaemonSet) > Some(changed),
                "it has no heartbeat"
            );
            Ok(())
        })
        .await?;
        self.patch(sleeper, WORKLOAD, &wake_up_patch()).await
    }

    /// Age is kept in whole seconds, and a tie goes by name, which differs between the sides.
    async fn leave_the_second_of_the_last_creation(&self) -> Result<()> {
        let objects = self.mirror.objects(&self.namespace);
        let aged = objects.iter().filter(|((kind, _), _)| match kind {
            Kind::Pod => self.settings.kind == Kind::DaemonSet,
            kind => *kind == Kind::ReplicaSet,
        });
        let times = aged.map(|(_, object)| object.text("/metadata/creationTimestamp"));
        if let Some(newest) = times.max() {
            sleep_until(newest.parse::<Timestamp>()? + SignedDuration::from_secs(1)).await;
        }
        Ok(())
    }

    async fn write(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Create { nodes, patch } => {
                for shape in nodes {
                    self.add_node(*shape).await?;
                }
                let mut workload = self.settings.workload(&self.namespace);
                merge(&mut workload, patch);
                self.create(self.settings.kind, &workload).await?;
                self.accompany(patch).await
            }
            Step::Edit { template, patch } => {
                let mut patch = patch.clone();
                if let Some(template) = template {
                    patch["spec"]["template"] = template.manifest(self.settings, &self.namespace);
                }
                self.patch(self.settings.kind, WORKLOAD, &patch).await
            }
            Step::AwaitRun { schedule, due } => {
                let patch = json!({"spec": {"schedule": schedule}});
                self.patch(Kind::CronJob, WORKLOAD, &patch).await?;
                sleep_until(*due).await;
                Ok(())
            }
            Step::Report { pods, health } => {
                for pod in self.find_all(pods)? {
                    unless_gone(self.report(&pod, *health).await)?;
                }
                Ok(())
            }
            Step::Reap { pods } => {
                for pod in self.find_all(pods)? {
                    self.delete(Kind::Pod, name(&pod), Some(0)).await?;
                }
                Ok(())
            }
            Step::DeletePod { pod } => {
                let pod = self.find(Kind::Pod, pod)?;
                self.delete(Kind::Pod, name(&pod), None).await
            }
            Step::PatchPod { pod, metadata } => {
                let pod = self.find(Kind::Pod, pod)?;
                let patch = json!({"metadata": metadata});
                self.patch(Kind::Pod, name(&pod), &patch).await
            }
            Step::CopyPod { pod } => {
                let pod = self.find(Kind::Pod, pod)?;
                let metadata =
                    json!({"generateName": "copy-", "labels": pod["metadata"]["labels"]});
                let copy = json!({"metadata": metadata, "spec": pod["spec"]});
                self.create(Kind::Pod, &copy).await
            }
            Step::AddNode { shape } => self.add_node(*shape).await,
            Step::ReshapeNode { node, shape } => {
                let node = self.find(Kind::Node, node)?;
                let patch = shape.manifest(&self.namespace);
                self.patch(Kind::Node, name(&node), &patch).await
            }
            Step::RemoveNode { node } => {
                let node = self.find(Kind::Node, node)?;
                self.remove_node(name(&node)).await
            }
        }
    }

    /// A StatefulSet gets a disruption budget, and a CronJob a past in which it has missed runs.
    async fn accompany(&mut self, patch: &Value) -> Result<()> {
        if self.settings.kind == Kind::CronJob {
            let status = json!({"status": patch["status"]});
            self.patch(Kind::CronJob, &format!("{WORKLOAD}/status"), &status).await?;
        }
        if self.settings.kind == Kind::StatefulSet {
            let limits = [
                ("minAvailable", json!(2)),
                ("maxUnavailable", json!("34%")),
                ("minAvailable", json!("50%")),
            ];
            let (field, limit) =
                &limits[patch.number("/spec/replicas").unsigned_abs() as usize % limits.len()];
            self.create(Kind::PodDisruptionBudget, &budget(field, limit)).await?;
        }
        Ok(())
    }

    /// Each pod gets a restart count of its own, and all share two ready times. Stock's order of
    /// victims then has no tie left to break by UID. Daemon pods stay alike instead.
    async fn report(&mut self, pod: &Value, health: Health) -> Result<()> {
        self.serial += 1;
        let (node, restarts) = match self.settings.kind {
            Kind::DaemonSet => (node_of(pod).to_owned(), 0),
            // Crowding ranks a Deployment's pods, by a count that races with its other sets.
            Kind::Deployment => ("worker".to_owned(), self.serial),
            _ => (format!("worker-{}", self.serial % 3), self.serial),
        };
        if pod.text("/spec/nodeName").is_empty() {
            let binding = json!({"metadata": {"name": name(pod)}, "target": {"name": node}});
            let path = Kind::Pod.object(&self.namespace, name(pod)) + "/binding";
            self.mirror.api.create(&path, &binding).await?;
        }
        let since = match health {
            Health::JustReady => format!("{:.0}", self.opened),
            _ => LONG_AGO.to_owned(),
        };
        let ready = if health.is_ready() { "True" } else { "False" };
        let status = json!({"status": {
            "phase": if health.has_ended() { health.name() } else { "Running".to_owned() },
            "message": health.name(),
            "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": since}],
            "containerStatuses": [{"name": "main", "restartCount": restarts}],
        }});
        let subresource = format!("{}/status", name(pod));
        self.patch(Kind::Pod, &subresource, &status).await
    }

    async fn add_node(&mut self, shape: NodeShape) -> Result<()> {
        self.serial += 1;
        let name = format!("{}-node-{:03}", self.namespace, self.serial);
        let mut node = json!({"metadata": {"name": name}});
        merge(&mut node, &shape.manifest(&self.namespace));
        self.create(Kind::Node, &node).await
    }

    /// Also does the pod garbage collector's part.
    async fn remove_node(&mut self, node: &str) -> Result<()> {
        self.delete(Kind::Node, node, None).await?;
        for ((kind, name), object) in self.mirror.objects(&self.namespace) {
            if kind == Kind::Pod && object.text("/spec/nodeName") == node {
                self.delete(kind, &name, Some(0)).await?;
            }
        }
        Ok(())
    }

    fn find(&self, kind: Kind, key: &str) -> Result<Rc<Value>> {
        let known = self.state.objects.get(&(kind, key.to_owned()));
        let mut objects = self.mirror.objects(&self.namespace);
        let object = known.and_then(|known| objects.remove(&(kind, known.real_name.clone())));
        object.with_context(|| format!("{kind} {key} went after the state had settled"))
    }

    fn find_all(&self, pods: &[String]) -> Result<Vec<Rc<Value>>> {
        pods.iter().map(|pod| self.find(Kind::Pod, pod)).collect()
    }

    async fn create(&mut self, kind: Kind, object: &Value) -> Result<()> {
        let path = kind.collection(&self.namespace);
        let reply = self.mirror.api.create(&path, object).await?;
        self.note_write(kind, &reply)
    }

    async fn patch(&mut self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        let path = kind.object(&self.namespace, name);
        let reply = self.mirror.api.patch(&path, patch).await?;
        self.note_write(kind, &reply)
    }

    async fn delete(&mut self, kind: Kind, name: &str, grace_seconds: Option<u32>) -> Result<()> {
        let path = kind.object(&self.namespace, name);
        let options = json!({"gracePeriodSeconds": grace_seconds});
        let key = (kind, name.to_owned());
        let uid = |it: &Value| it["metadata"]["uid"].clone();
        let doomed = self.mirror.objects(&self.namespace).get(&key).map(|it| uid(it));
        unless_gone(self.mirror.api.delete(&path, &options).await)?;
        // The reply need not carry a resourceVersion, so wait for the object itself.
        eventually("the watch to show a deletion", WATCH_TIMEOUT, async || {
            // A StatefulSet's pod comes back under its name.
            let left = self
                .mirror
                .objects(&self.namespace)
                .remove(&key)
                .filter(|pod| Some(uid(pod)) == doomed);
            let lingers = |pod: Rc<Value>| pod.number("/metadata/deletionGracePeriodSeconds") > 0;
            let shown = left.is_none_or(|pod| grace_seconds.is_none() && lingers(pod));
            ensure!(shown, "{kind} {name} is still there");
            Ok(())
        })
        .await
    }

    fn note_write(&mut self, kind: Kind, reply: &Value) -> Result<()> {
        self.written = Some((kind, reply.text("/metadata/resourceVersion").parse()?));
        Ok(())
    }
}

async fn sleep_until(time: Timestamp) {
    let left = Timestamp::now().duration_until(time);
    tokio::time::sleep(left.max(SignedDuration::ZERO).unsigned_abs()).await;
}

fn name(object: &Value) -> &str {
    object.text("/metadata/name")
}

/// For objects that a manager may delete while the story acts on them.
fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if is_not_found(&error) => Ok(None),
        result => result.map(Some),
    }
}
