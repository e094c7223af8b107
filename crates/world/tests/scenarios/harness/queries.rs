//! What a story looks at: the stored objects, and what the controllers asked for.

use rollcall_objects::{Action, Kind};
use rollcall_workloads::{Waiting, WorkloadController};
use rollcall_world::RecordedRequest;
use serde_json::Value;

use super::cluster::key;
use super::{Cluster, Object};

impl Cluster {
    pub(crate) fn list(&self, kind: Kind) -> Vec<Value> {
        self.world.api().all(kind).map(|object| object.value().unwrap()).collect()
    }

    pub(crate) fn get(&self, kind: Kind, name: &str) -> Value {
        self.world.api().get(kind, &key(kind, name)).unwrap().value().unwrap()
    }

    /// The workload of that name, whatever its kind.
    pub(crate) fn workload(&self, name: &str) -> Value {
        self.get(self.kind_of(name), name)
    }

    pub(super) fn kind_of(&self, name: &str) -> Kind {
        let mut kinds = WorkloadController::ALL.into_iter().map(WorkloadController::kind);
        let found = kinds.find(|kind| self.world.api().get(*kind, &key(*kind, name)).is_some());
        found.unwrap_or_else(|| panic!("there is no workload {name}"))
    }

    /// Counts from a workload's status.
    pub(crate) fn status<const N: usize>(&self, name: &str, fields: [&str; N]) -> [u64; N] {
        let workload = self.workload(name);
        fields.map(|field| workload.count(&format!("/status/{field}")))
    }

    pub(crate) fn waiting(&self, name: &str) -> Option<&Waiting> {
        let kind = self.kind_of(name);
        self.world.waiting(kind, &key(kind, name))
    }

    /// The pods that are not terminating.
    pub(crate) fn pods(&self) -> Vec<Value> {
        self.list(Kind::POD).into_iter().filter(|pod| !pod.is_terminating()).collect()
    }

    pub(crate) fn names(&self, kind: Kind) -> Vec<String> {
        self.list(kind).iter().map(|object| object.name().to_owned()).collect()
    }

    pub(crate) fn pod_names(&self) -> Vec<String> {
        self.pods().iter().map(|pod| pod.name().to_owned()).collect()
    }

    pub(crate) fn uids(&self, kind: Kind) -> Vec<Value> {
        self.list(kind).into_iter().map(|mut object| object["metadata"]["uid"].take()).collect()
    }

    pub(crate) fn pod_on(&self, node: &str) -> Value {
        self.pods().into_iter().find(|pod| pod.node() == node).unwrap()
    }

    pub(crate) fn images(&self) -> Vec<String> {
        sorted(self.pods().iter().map(Object::image))
    }

    pub(crate) fn nodes_with_pods(&self) -> Vec<String> {
        sorted(self.pods().iter().map(Object::node))
    }

    pub(crate) fn serving(&self) -> usize {
        self.pods().iter().filter(|pod| pod.is_serving()).count()
    }

    /// The ReplicaSets with their revisions, oldest first. One without any comes first, as 0.
    pub(crate) fn sets(&self) -> Vec<(u64, Value)> {
        let revision = |set: &Value| {
            set.annotation("deployment.kubernetes.io/revision").map_or(0, |it| it.parse().unwrap())
        };
        let sets = self.list(Kind::REPLICA_SET).into_iter();
        let mut sets: Vec<_> = sets.map(|set| (revision(&set), set)).collect();
        sets.sort_by_key(|(revision, _)| *revision);
        sets
    }

    pub(crate) fn replicas_by_revision(&self) -> Vec<u64> {
        self.sets().iter().map(|(_, set)| set.count("/spec/replicas")).collect()
    }

    /// The messages of the events with this reason.
    pub(crate) fn events(&self, reason: &str) -> Vec<String> {
        let events = self.list(Kind::EVENT).into_iter().filter(|event| event["reason"] == reason);
        events.map(|event| event["message"].as_str().unwrap().to_owned()).collect()
    }

    /// The controllers' attempts to create an object of this kind.
    pub(crate) fn creations(&self, kind: Kind) -> impl Iterator<Item = &RecordedRequest> {
        let all = self.exchanges.iter().filter(move |it| it.request.kind == kind);
        all.filter(|it| matches!(it.request.action, Action::Create(_)))
    }

    /// How many pods the controllers have created, and how many deleted, since this was last asked.
    pub(crate) fn churn(&mut self) -> (usize, usize) {
        let count = |verb| {
            let done = self.exchanges.iter().filter(|it| it.reply.is_ok()).map(|it| &it.request);
            done.filter(|it| it.kind == Kind::POD && it.action.verb() == verb).count()
        };
        let churn = (count("create"), count("delete"));
        self.forget_requests();
        churn
    }

    /// The numbered pods that were created and deleted since this was last asked, as `+0 -2`.
    pub(crate) fn moves(&mut self) -> String {
        let done = self.exchanges.iter().filter(|it| it.reply.is_ok()).map(|it| &it.request);
        let moves: Vec<_> = done
            .filter(|request| request.kind == Kind::POD)
            .filter_map(|request| {
                let number = request.key.name.rsplit('-').next()?;
                match request.action {
                    Action::Create(_) => Some(format!("+{number}")),
                    Action::Delete(_) => Some(format!("-{number}")),
                    _ => None,
                }
            })
            .collect();
        self.forget_requests();
        moves.join(" ")
    }

    /// Checks what `kubectl rollout status` waits for, and that every pod has this image.
    #[track_caller]
    pub(crate) fn assert_rolled_out(&self, name: &str, image: &str) {
        let workload = self.workload(name);
        let observed = workload.count("/status/observedGeneration");
        assert_eq!(observed, workload.count("/metadata/generation"), "{workload:#}");
        let (wanted, counts) = if workload["kind"] == "DaemonSet" {
            let counts = ["currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"];
            (workload.count("/status/desiredNumberScheduled"), counts)
        } else {
            assert_eq!(workload.condition("Progressing"), "True NewReplicaSetAvailable");
            (workload.count("/spec/replicas"), ["replicas", "updatedReplicas", "availableReplicas"])
        };
        assert_eq!(self.status(name, counts), [wanted; 3], "{workload:#}");
        assert_eq!(self.images(), vec![image; wanted as usize]);
        assert_eq!(self.waiting(name), None);
    }
}

fn sorted<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut texts: Vec<_> = texts.map(str::to_owned).collect();
    texts.sort();
    texts
}
