//! The scheduler and the kubelets of one story: pods start, a Job's pods succeed, and deleted pods go.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::object::{Object, unless_overtaken};
use super::schedule::between;
use crate::api::{Api, Fields, Kind};
use crate::compare::mirror::{Mirror, Objects};
use crate::compare::stage::LONG_AGO;
use crate::compare::state::node_of;

const TICK: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq)]
enum PodAction {
    Bind,
    Start,
    Succeed,
    Kill,
    Remove,
}

/// Ends only with an error.
pub(super) async fn run(mirror: &Mirror, namespace: &str, seed: u64) -> Result<()> {
    let mut kubelet = Kubelet { rng: Rng::with_seed(seed), next: HashMap::new() };
    let mut observed = None;
    loop {
        tokio::time::sleep(TICK).await;
        let changed = mirror.last_change(namespace);
        if std::mem::replace(&mut observed, changed) != changed {
            kubelet.observe(&mirror.objects(namespace));
        }
        kubelet.work(&mirror.api).await?;
    }
}

struct Kubelet {
    rng: Rng,
    /// By the pod's UID.
    next: HashMap<String, Next>,
}

/// What is next for a pod.
struct Next {
    pod: Rc<Value>,
    task: PodAction,
    due: Instant,
    is_tried: bool,
}

impl Kubelet {
    /// Takes note of a new state.
    fn observe(&mut self, objects: &Objects) {
        let mut earlier = std::mem::take(&mut self.next);
        for (_, pod) in objects.iter().filter(|((kind, _), _)| *kind == Kind::Pod) {
            let Some(task) = next_task(pod, objects) else { continue };
            let longest = match task {
                PodAction::Bind | PodAction::Remove => Duration::ZERO,
                PodAction::Start | PodAction::Kill => Duration::from_millis(600),
                PodAction::Succeed => Duration::from_secs(3),
            };
            let (due, is_tried) = match earlier.remove(pod.uid()).filter(|it| it.task == task) {
                Some(same) => (same.due, same.is_tried && Rc::ptr_eq(&same.pod, pod)),
                None => (Instant::now() + between(&mut self.rng, longest / 10..longest), false),
            };
            self.next.insert(pod.uid().to_owned(), Next { pod: pod.clone(), task, due, is_tried });
        }
    }

    /// Does what is due. What meets a conflict is tried again once the newer pod is observed.
    async fn work(&mut self, api: &Api) -> Result<()> {
        let due =
            self.next.values_mut().filter(|next| !next.is_tried && next.due <= Instant::now());
        let work = due.map(|next| {
            next.is_tried = true;
            perform(api, &next.pod, next.task)
        });
        try_join_all(work).await.map(drop)
    }
}

fn next_task(pod: &Value, objects: &Objects) -> Option<PodAction> {
    if pod.is_terminating() {
        let lingers = pod.number("/metadata/deletionGracePeriodSeconds") > 0;
        return if pod.has_ended() {
            lingers.then_some(PodAction::Remove)
        } else {
            Some(PodAction::Kill)
        };
    }
    let mut claims = pod.items("/spec/volumes").iter().map(|volume| {
        let name = volume.text("/persistentVolumeClaim/claimName").to_owned();
        objects.get(&(Kind::PersistentVolumeClaim, name))
    });
    match pod.phase() {
        "Pending" if pod.text("/spec/nodeName").is_empty() => claims
            .all(|claim| claim.is_some_and(|claim| !claim.is_terminating()))
            .then_some(PodAction::Bind),
        "Pending" => Some(PodAction::Start),
        "Running" if pod.text("/spec/restartPolicy") == "Never" => Some(PodAction::Succeed),
        _ => None,
    }
}

async fn perform(api: &Api, pod: &Value, task: PodAction) -> Result<()> {
    let result = match task {
        PodAction::Bind => {
            let node = Some(node_of(pod)).filter(|node| !node.is_empty()).unwrap_or("worker");
            let metadata = json!({"name": pod.name(), "uid": pod.uid()});
            let binding = json!({"metadata": metadata, "target": {"name": node}});
            api.create(&format!("{}/binding", pod.path(Kind::Pod)), &binding).await
        }
        PodAction::Start => report(api, pod, "Running").await,
        PodAction::Succeed => report(api, pod, "Succeeded").await,
        PodAction::Kill => report(api, pod, "Failed").await,
        PodAction::Remove => {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid()}});
            api.delete(&pod.path(Kind::Pod), &options).await
        }
    };
    unless_overtaken(result).map(drop)
}

/// Sets a pod's phase, unless the pod has changed. It dates the change long ago, so that a Job has
/// no back-off left to wait for.
pub(super) async fn report(api: &Api, pod: &Value, phase: &str) -> Result<Value> {
    let ready = if phase == "Running" { "True" } else { "False" };
    let patch = json!({
        "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]},
        "status": {
            "phase": phase,
            "conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": LONG_AGO}],
        },
    });
    api.patch(&format!("{}/status", pod.path(Kind::Pod)), &patch).await
}
