//! How soon things happen: a lone rollout, and a ready pod showing in its Deployment's status.

use std::cell::Cell;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use futures_util::future::try_join;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::report::Target;
use super::testbed::{Contender, Limit, Testbed};
use super::{Bench, manifests, median, report, rollouts};
use crate::api::{Fields, Kind};
use crate::e2e::namespace::name;
use crate::wait::{TIMEOUT, eventually};

const NODES: usize = 40;
/// So many Deployments of 10 pods roll at once.
const BURST: usize = 40;
/// Of the Deployments whose statuses are timed. They take no part in the rollouts.
const TIMED_NAMESPACE: &str = "timed";
/// Pods turn ready at this pace, whether or not the last one has shown.
const PACE: Duration = Duration::from_millis(500);
const IDLE_SAMPLES: usize = 11;
/// The most that a burst gives.
const BURST_SAMPLES: usize = 40;
/// They take turns, so each rests for 2 s between changes: longer than a status is debounced.
const SELDOM: [&str; 4] = ["seldom-0", "seldom-1", "seldom-2", "seldom-3"];
/// Changed at every beat, so that the debounce of a status counts too.
const OFTEN: [&str; 1] = ["often"];

pub(super) async fn run(bench: &Bench) -> Result<()> {
    eprintln!("making {NODES} nodes, and the pods to roll");
    let testbed = Testbed::new(bench, NODES).await?;
    let lone = [manifests::deployment("lone", 30).surge(1).unavailable(0)];
    let burst: Vec<_> =
        (0..BURST).map(|index| manifests::deployment(&format!("app-{index}"), 10)).collect();
    create_timed(&testbed).await?;
    rollouts::bring_up(&testbed, Kind::Deployment, &[&lone[..], &burst].concat()).await?;
    let seldom = TimedPods::of(&testbed, &SELDOM).await?;
    let often = TimedPods::of(&testbed, &OFTEN).await?;

    let mut release = 0;
    let job = async |contender: Contender| {
        release += 1;
        rollouts::forget_idle_sets(&testbed).await?;
        let mut manager = testbed.start(contender, Limit::Lifted)?;
        seldom.reset().await?;
        often.reset().await?;
        manager.once_quiet().await?;
        let idle = seldom.delay_ms(|samples| samples < IDLE_SAMPLES).await?;
        seldom.reset().await?;
        let alone = rollouts::release(&testbed, Kind::Deployment, &lone, release).await?;

        let is_rolling = Cell::new(true);
        let roll = async {
            rollouts::release(&testbed, Kind::Deployment, &burst, release).await?;
            is_rolling.set(false);
            Ok(())
        };
        let go_on = |_| is_rolling.get();
        let delays = try_join(seldom.delay_ms(go_on), often.delay_ms(go_on));
        let ((), (seldom_delay, often_delay)) = try_join(roll, delays).await?;
        Ok([alone.as_secs_f64(), idle, seldom_delay, often_delay])
    };
    let outcome = bench.contest(bench.repeats.get(), job).await?;
    let figures = [
        ("roll 30 pods one at a time, s", Target::Ratio(0.9)),
        ("ready pod to status when idle, ms", Target::Within(10.0)),
        ("the same in a burst of rollouts, ms", Target::Ratio(0.5)),
        ("in a burst at 2 pods a second, ms", Target::Ratio(0.5)),
    ];
    report::print("promptness", &outcome, figures);
    Ok(())
}

async fn create_timed(testbed: &Testbed<'_>) -> Result<()> {
    testbed.add_namespace(TIMED_NAMESPACE).await?;
    let deployments = [&SELDOM[..], &OFTEN].into_iter().flat_map(|names| {
        names.iter().map(|name| {
            let deployment = manifests::deployment(name, BURST_SAMPLES / names.len());
            // No kubelet runs there, so the benchmark knows when each pod turns ready.
            deployment
                .pod_spec(json!({"nodeName": "without-a-kubelet"}))
                .namespace(TIMED_NAMESPACE)
                .json
        })
    });
    testbed.create_all(Kind::Deployment, deployments).await
}

/// The pods of some Deployments, in the order in which they turn ready.
struct TimedPods<'a> {
    testbed: &'a Testbed<'a>,
    deployments: &'static [&'static str],
    pods: Vec<TimedPod>,
}

struct TimedPod {
    name: String,
    deployment: &'static str,
    /// Its Deployment's `readyReplicas`, once that counts it.
    rank: i64,
}

impl<'a> TimedPods<'a> {
    async fn of(testbed: &'a Testbed<'a>, deployments: &'static [&'static str]) -> Result<Self> {
        let all = testbed.api.get(&Kind::Pod.collection(TIMED_NAMESPACE)).await?;
        let mut pods = Vec::new();
        for &deployment in deployments {
            let is_own = |pod: &&Value| pod.text("/metadata/labels/app") == deployment;
            let own = all.items("/items").iter().filter(is_own).zip(1..);
            pods.extend(own.map(|(pod, rank)| TimedPod {
                name: name(pod).to_owned(),
                deployment,
                rank,
            }));
        }
        ensure!(pods.len() == BURST_SAMPLES, "{deployments:?} have {} pods", pods.len());
        pods.sort_by_key(|pod| pod.rank);
        Ok(Self { testbed, deployments, pods })
    }

    /// Makes them all unready, and waits until the statuses say so.
    async fn reset(&self) -> Result<()> {
        for pod in &self.pods {
            self.set_ready(pod, "False").await?;
        }
        for deployment in self.deployments {
            let path = Kind::Deployment.object(TIMED_NAMESPACE, deployment);
            eventually(&format!("{deployment} to have no ready pod"), TIMEOUT, async || {
                let ready = self.testbed.api.get(&path).await?.number("/status/readyReplicas");
                ensure!(ready == 0, "it has {ready}");
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    /// Makes pods ready for as long as `go_on` likes the number of samples. Returns the median
    /// time from the reply to that write until a watch shows the pod in its Deployment's status.
    async fn delay_ms(&self, go_on: impl Fn(usize) -> bool) -> Result<f64> {
        let mut events = pin!(self.testbed.watch(Kind::Deployment).await?);
        let mut statuses = Vec::new();
        let note = |event: Option<Value>| {
            let deployment = &event.context("the watch ended")?["object"];
            let ready = deployment.number("/status/readyReplicas");
            anyhow::Ok((name(deployment).to_owned(), ready, Instant::now()))
        };
        let mut turning = pin!(self.turn_ready(go_on));
        let turned = loop {
            tokio::select! {
                turned = &mut turning => break turned?,
                event = events.try_next() => statuses.push(note(event?)?),
            }
        };
        let mut delays = Vec::new();
        for (pod, ready_at) in self.pods.iter().zip(turned) {
            let shown_at = loop {
                let mut own = statuses.iter().filter(|(name, ..)| name == pod.deployment);
                if let Some((.., time)) = own.find(|(_, ready, _)| *ready >= pod.rank) {
                    break *time;
                }
                let event = tokio::time::timeout(TIMEOUT, events.try_next()).await;
                statuses.push(note(event.with_context(|| format!("{} never showed", pod.name))??)?);
            };
            delays.push([shown_at.saturating_duration_since(ready_at).as_secs_f64() * 1000.0]);
        }
        ensure!(!delays.is_empty(), "the burst was over before a pod could turn ready");
        Ok(median(delays)[0])
    }

    /// Returns when each turned ready.
    async fn turn_ready(&self, go_on: impl Fn(usize) -> bool) -> Result<Vec<Instant>> {
        let mut times = Vec::new();
        for pod in &self.pods {
            tokio::time::sleep(PACE).await;
            if !go_on(times.len()) {
                break;
            }
            self.set_ready(pod, "True").await?;
            times.push(Instant::now());
        }
        Ok(times)
    }

    async fn set_ready(&self, pod: &TimedPod, status: &str) -> Result<()> {
        let since = format!("{:.0}", Timestamp::now());
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": since});
        let patch = json!({"status": {"phase": "Running", "conditions": [ready]}});
        let path = Kind::Pod.object(TIMED_NAMESPACE, &format!("{}/status", pod.name));
        self.testbed.api.patch(&path, &patch).await.map(drop)
    }
}
