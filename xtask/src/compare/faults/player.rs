//! Plays a script on one side, and waits for the manager to recover from it.

use std::cell::Cell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp, Unit};
use serde_json::{Value, json};
use tokio::time::{sleep, sleep_until};

use super::harm::{self, Harms};
use super::kubelet;
use super::object::{Object, active_pods, unless_overtaken};
use super::schedule::{FAULTY_PERIOD, MAX_DELAY};
use super::script::{MAX_SIZE, Script, Step};
use crate::api::Kind;
use crate::compare::canonical::wake_up_patch;
use crate::compare::mirror::Mirror;
use crate::compare::story::{NodeShape, StorySettings, WORKLOAD, budget, merge};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// For how long a converged state must last.
const CONVERGED_SILENCE: Duration = Duration::from_secs(2);
/// After this much silence stock is woken, since its back-offs may last for minutes.
const WAKE_UP_SILENCE: Duration = Duration::from_secs(10);
/// Longer than a back-off that has doubled throughout the faulty period, or after two failed pods.
const STRANDED_SILENCE: Duration = Duration::from_secs(45);
/// A manager that still writes by then, and has not converged, is stranded too.
const RUNAWAY: Duration = Duration::from_secs(180);

pub(super) struct Player<'a> {
    mirror: &'a Mirror,
    script: &'a Script,
    namespace: String,
    /// The workload as the story has last asked for it.
    manifest: Value,
    /// The UIDs of the pods that the story itself has deleted or failed.
    disrupted: HashSet<String>,
}

impl<'a> Player<'a> {
    /// Makes what the workload needs.
    pub(super) async fn open(
        mirror: &'a Mirror,
        script: &'a Script,
        namespace: String,
    ) -> Result<Self> {
        mirror.create_namespace(&namespace).await?;
        let manifest = StorySettings { kind: script.kind, pods_linger: true }.workload(&namespace);
        let mut player = Self { mirror, script, namespace, manifest, disrupted: HashSet::new() };
        merge(&mut player.manifest["spec"], &script.spec);
        match script.kind {
            Kind::DaemonSet => {
                for (name, mut node) in player.nodes(script.size) {
                    merge(&mut node, &json!({"metadata": {"name": name}}));
                    mirror.api.create(&Kind::Node.everywhere(), &node).await?;
                }
            }
            Kind::StatefulSet => {
                let path = Kind::PodDisruptionBudget.collection(&player.namespace);
                mirror.api.create(&path, &budget("maxUnavailable", &json!(1))).await?;
            }
            _ => {}
        }
        Ok(player)
    }

    /// Gives the harm done. Once `may_stop` is set, it does not wait for the manager to converge.
    pub(super) async fn play(mut self, start: Instant, may_stop: &Cell<bool>) -> Result<Harms> {
        let (mirror, namespace, seed) = (self.mirror, self.namespace.clone(), self.script.seed);
        let story = async {
            self.perform_all(start).await?;
            self.until_converged(start, may_stop).await
        };
        let stranded = tokio::select! {
            Err(error) = kubelet::run(mirror, &namespace, seed) => return Err(error),
            stranded = story => stranded?,
        };
        let history = self.mirror.history(&self.namespace);
        let mut harms = harm::in_history(self.script, &history, &self.disrupted);
        harms.extend(stranded);
        Ok(harms)
    }

    async fn perform_all(&mut self, start: Instant) -> Result<()> {
        for (time, step) in &self.script.steps {
            sleep_until((start + *time).into()).await;
            while !self.perform(step).await? {
                ensure!(start.elapsed() < RUNAWAY, "{step:?} cannot be done");
                sleep(POLL_INTERVAL).await;
            }
        }
        Ok(())
    }

    /// Gives what is still stranded when it has waited long enough.
    async fn until_converged(&self, start: Instant, may_stop: &Cell<bool>) -> Result<Harms> {
        let healed = Instant::now().max(start + FAULTY_PERIOD + MAX_DELAY);
        let mut may_wake = self.mirror.runs_stock;
        while !may_stop.get() {
            sleep(POLL_INTERVAL).await;
            let changed = self.mirror.last_change(&self.namespace).unwrap_or(start);
            let silence = changed.max(healed).elapsed();
            let is_over = silence >= STRANDED_SILENCE || healed.elapsed() >= RUNAWAY;
            if silence >= CONVERGED_SILENCE || is_over {
                let stranded = harm::stranded(self.script, &self.mirror.objects(&self.namespace));
                if stranded.is_empty() || is_over {
                    return Ok(stranded);
                }
            }
            if silence >= WAKE_UP_SILENCE && std::mem::take(&mut may_wake) {
                self.wake_stock().await?;
            }
        }
        Ok(Harms::new())
    }

    /// Says whether the step is done, or must be tried again.
    async fn perform(&mut self, step: &Step) -> Result<bool> {
        let (api, kind) = (&self.mirror.api, self.script.kind);
        match *step {
            Step::Create => return self.create().await,
            Step::Scale(size) if kind == Kind::DaemonSet => {
                for (name, node) in self.nodes(size) {
                    api.patch(&Kind::Node.object("", &name), &node).await?;
                }
            }
            Step::Scale(size) if kind == Kind::Job => {
                self.edit(json!({"parallelism": size})).await?
            }
            Step::Scale(size) => self.edit(json!({"replicas": size})).await?,
            Step::SetImage(image) => {
                let containers = json!([{"name": "main", "image": image}]);
                self.edit(json!({"template": {"spec": {"containers": containers}}})).await?;
            }
            Step::Suspend(is_on) if kind == Kind::Deployment => {
                self.edit(json!({"paused": is_on})).await?;
            }
            Step::Suspend(is_on) => self.edit(json!({"suspend": is_on})).await?,
            Step::DeletePod(number) | Step::FailPod(number) => {
                let objects = self.mirror.objects(&self.namespace);
                let running: Vec<_> =
                    active_pods(&objects).filter(|pod| pod.phase() == "Running").collect();
                let Some(pod) = running.iter().cycle().nth(number) else { return Ok(true) };
                let result = if matches!(step, Step::FailPod(_)) {
                    kubelet::report(api, pod, "Failed").await
                } else {
                    let unchanged = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
                    api.delete(&pod.path(Kind::Pod), &json!({"preconditions": unchanged})).await
                };
                self.disrupted.extend(unless_overtaken(result)?.map(|_| pod.uid().to_owned()));
            }
            Step::Delete(policy) => {
                api.delete(&self.path(), &json!({"propagationPolicy": policy})).await?;
            }
        }
        Ok(true)
    }

    /// Fails to, while the garbage collector has not let the one before go.
    async fn create(&self) -> Result<bool> {
        let (api, kind) = (&self.mirror.api, self.script.kind);
        let created = api.create(&kind.collection(&self.namespace), &self.manifest).await;
        if kind == Kind::CronJob {
            // No story can wait for a minute, so the CronJob has missed a run.
            let last_run = Timestamp::now().round(Unit::Minute)? - SignedDuration::from_mins(3);
            let status = json!({"status": {"lastScheduleTime": last_run.to_string()}});
            api.patch(&format!("{}/status", self.path()), &status).await?;
        }
        Ok(unless_overtaken(created)?.is_some())
    }

    async fn edit(&mut self, spec: Value) -> Result<()> {
        merge(&mut self.manifest["spec"], &spec);
        self.mirror.api.patch(&self.path(), &json!({"spec": spec})).await.map(drop)
    }

    /// Only what stock would never mend may excuse the subject, so stock need not back off.
    async fn wake_stock(&self) -> Result<()> {
        for ((kind, _), object) in &self.mirror.objects(&self.namespace) {
            if object.get("status").is_some() && !matches!(kind, Kind::Pod | Kind::Node) {
                unless_overtaken(
                    self.mirror.api.patch(&object.path(*kind), &wake_up_patch()).await,
                )?;
            }
        }
        Ok(())
    }

    /// A DaemonSet's nodes by name, of which `size` suit it.
    fn nodes(&self, size: i64) -> Vec<(String, Value)> {
        let node = |number| {
            let shape = if number < size { NodeShape::Plain } else { NodeShape::OtherPool };
            (format!("{}-node-{number}", &self.namespace), shape.manifest(&self.namespace))
        };
        (0..MAX_SIZE).map(node).collect()
    }

    fn path(&self) -> String {
        self.script.kind.object(&self.namespace, WORKLOAD)
    }
}
